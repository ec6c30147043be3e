//! Copying and moving a key's whole value, in one namespace or to another.

use crate::base::Action;
use crate::engine::{ExpiredMembers, Feature, Slot};
use crate::keyspace::{Entry, KeyName};
use crate::scope::{Access, check_same_clock};
use crate::{Error, ErrorKind, EventKind, Key, Kind, Result, Scope, ToBytes, Txn};

/// What a copy or a rename does when its target exists.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Replace,
    Keep,
}

#[expect(clippy::missing_errors_doc, reason = "each is as the method above it")]
impl<S: Scope> Key<'_, S> {
    /// Moves the value, with its deadlines and retention, to `target`, replacing what is there.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if this key is missing.
    #[doc(alias = "RENAME")]
    pub fn rename(&self, target: impl ToBytes) -> Result<()> {
        rename(self.scope(), &self.and([target]), Target::Replace).map(drop)
    }

    /// [`rename`](Self::rename), unless `target` exists. Returns whether it moved.
    #[doc(alias = "RENAMENX")]
    pub fn rename_if_absent(&self, target: impl ToBytes) -> Result<bool> {
        rename(self.scope(), &self.and([target]), Target::Keep)
    }

    /// Copies the value, with its deadlines and retention, to `target`, replacing what is there.
    ///
    /// Returns whether this key exists. The two share memory until they are written to.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] if `target` is this key.
    #[doc(alias = "COPY")]
    pub fn copy_to(&self, target: impl ToBytes) -> Result<bool> {
        copy(self.scope(), &self.and([target]), Target::Replace)
    }

    /// [`copy_to`](Self::copy_to), unless `target` exists. Returns whether it copied.
    pub fn copy_to_if_absent(&self, target: impl ToBytes) -> Result<bool> {
        copy(self.scope(), &self.and([target]), Target::Keep)
    }
}

#[expect(clippy::missing_errors_doc, reason = "each is as the first")]
impl Key<'_, Txn<'_>> {
    /// [`copy_to`](Self::copy_to) a key in any [namespace](Txn::namespace) of this transaction.
    ///
    /// A durable store logs the whole value, if the namespace is another.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] if `target` is this key, or is on another clock.
    pub fn copy_into(&self, target: &Key<'_, Txn<'_>>) -> Result<bool> {
        self.copy_across(target, Target::Replace)
    }

    /// [`copy_into`](Self::copy_into), unless `target` exists. Returns whether it copied.
    pub fn copy_into_if_absent(&self, target: &Key<'_, Txn<'_>>) -> Result<bool> {
        self.copy_across(target, Target::Keep)
    }

    /// Moves the value, with its deadlines and retention, to a key in any [namespace](Txn::namespace)
    /// of this transaction, unless that exists. Returns whether it moved.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.hash("ann").set("gold", 5)?;
    /// store.transact(|tx| tx.key("ann").move_into_if_absent(&tx.namespace("room").key("ann")))?;
    /// assert_eq!((store.len(), store.namespace("room").len()), (0, 1));
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "MOVE")]
    pub fn move_into_if_absent(&self, target: &Key<'_, Txn<'_>>) -> Result<bool> {
        self.scope().transact(|_| {
            let Some(source) = self.source_for(target)? else { return Ok(false) };
            let put = |slot: &mut Slot<'_>| {
                Ok(place(slot, Target::Keep, |slot| slot.put_foreign_copy(&source)))
            };
            let Some(placed) = target.write(put)? else { return Ok(false) };
            self.write(|slot| Ok(leave(slot, Action::MoveFrom)))?;
            placed.notify(target.scope(), &target.name, Action::MoveTo)
        })
    }

    fn copy_across(&self, target: &Key<'_, Txn<'_>>, how: Target) -> Result<bool> {
        if std::ptr::eq(self.scope().shared(), target.scope().shared()) {
            return copy(self.scope(), &[self.name.clone(), target.name.clone()], how);
        }
        let Some(source) = self.source_for(target)? else { return Ok(false) };
        let placed =
            target.write(|slot| Ok(place(slot, how, |slot| slot.put_foreign_copy(&source))))?;
        placed
            .map_or(Ok(false), |placed| placed.notify(target.scope(), &target.name, Action::CopyTo))
    }

    fn source_for(&self, target: &Key<'_, Txn<'_>>) -> Result<Option<Entry>> {
        let (ours, theirs) = (self.scope().shared(), target.scope().shared());
        self.about(check_same_clock(ours, theirs))?;
        if std::ptr::eq(ours, theirs) && self.name() == target.name() {
            return Err(onto_itself(self.name()));
        }
        self.read(|view| Ok(view.entry().cloned()))
    }
}

/// What `key` holds. Its expired members come along, unless each needs its event under this name.
fn source(scope: &impl Access, key: &KeyName) -> Result<Option<Entry>> {
    let is_announced = scope.shared().features.get().has(Feature::Events)
        && scope.shared().events.is_subscribed(EventKind::Expired, key.bytes());
    let expired = if is_announced { ExpiredMembers::Remove } else { ExpiredMembers::Skip };
    scope.read_with(key, expired, |view| Ok(view.entry().cloned()))
}

/// A copy that has been made, and the type of what it replaced.
#[derive(Clone, Copy)]
struct Placed(Option<Kind>);

impl Placed {
    /// A step of its own, since Redis tells of a move's source before its target. Gives `true`.
    fn notify(self, tx: &Txn<'_>, key: &KeyName, action: Action) -> Result<bool> {
        if tx.shared().features.get().has(Feature::Events) {
            tx.write(key, |slot| {
                slot.notify(action);
                self.0.inspect(|&old| slot.notify_replaced(old));
                Ok(())
            })?;
        }
        Ok(true)
    }
}

fn place(slot: &mut Slot<'_>, target: Target, put: impl FnOnce(&mut Slot<'_>)) -> Option<Placed> {
    let old = slot.entry().map(Entry::kind);
    (target == Target::Replace || old.is_none()).then(|| put(slot)).map(|()| Placed(old))
}

fn leave(slot: &mut Slot<'_>, action: Action) -> bool {
    slot.stand_for(action);
    slot.remove()
}

fn onto_itself(key: &[u8]) -> Error {
    Error::new(ErrorKind::InvalidArgument, "it cannot be copied to itself").on_key(key)
}

fn rename(scope: &impl Access, keys: &[KeyName], target: Target) -> Result<bool> {
    scope.write_many(keys, |tx| {
        let missing = || Error::new(ErrorKind::NotFound, "it does not exist");
        let source = source(tx, &keys[0])?.ok_or_else(|| missing().on_key(keys[0].bytes()))?;
        if keys[0].bytes() == keys[1].bytes() {
            return Ok(target == Target::Replace);
        }
        let placed =
            tx.write(&keys[1], |slot| Ok(place(slot, target, |slot| slot.put_copy(&source))))?;
        let Some(placed) = placed else { return Ok(false) };
        tx.write(&keys[0], |slot| Ok(leave(slot, Action::RenameFrom)))?;
        placed.notify(tx, &keys[1], Action::RenameTo)
    })
}

fn copy(scope: &impl Access, keys: &[KeyName], target: Target) -> Result<bool> {
    scope.write_many(keys, |tx| {
        if keys[0].bytes() == keys[1].bytes() {
            return Err(onto_itself(keys[0].bytes()));
        }
        let Some(source) = source(tx, &keys[0])? else {
            return Ok(false);
        };
        let placed =
            tx.write(&keys[1], |slot| Ok(place(slot, target, |slot| slot.put_copy(&source))))?;
        placed.map_or(Ok(false), |placed| placed.notify(tx, &keys[1], Action::CopyTo))
    })
}
