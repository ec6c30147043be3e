//! A key of any type, which every typed handle wraps.

#[cfg(doc)]
use crate::ErrorKind;
use crate::base::Deadline;
use crate::engine::{Entered, Feature, Intent, Slot, View};
use crate::keyspace::{Entry, KeyName};
use crate::scope::{Access, KeyNames};
use crate::{
    Blob, Expiry, FromBytes, Kind, Result, Retention, Scope, SteadyTime, Store, Timestamp, ToBytes,
    Ttl, Txn, When,
};
use std::fmt;
use std::sync::Arc;

/// A key, whatever it holds. Making a handle takes no lock, and the key need not exist.
///
/// Its methods take O(1) time. Like those of every handle, they fail with
/// [`ErrorKind::TooLarge`] if the key is over [`MAX_KEY_BYTES`](crate::MAX_KEY_BYTES).
///
/// # Examples
/// ```
/// use larder::{Kind, Store, Ttl};
/// use std::time::Duration;
///
/// let store = Store::new();
/// store.hash("draft").set("title", "Tea")?;
/// store.key("draft").rename("post:1")?;
/// assert_eq!(store.key("post:1").kind()?, Some(Kind::Hash));
/// store.key("post:1").expire(Duration::from_secs(60))?;
/// assert!(matches!(store.key("post:1").ttl()?, Ttl::In(_)));
/// # Ok::<(), larder::Error>(())
/// ```
#[must_use = "a handle does nothing until a method is called"]
pub struct Key<'a, S: Scope = Store> {
    scope: ScopeRef<'a, S>,
    pub(crate) name: KeyName,
}

enum ScopeRef<'a, S> {
    Borrowed(&'a S),
    Owned(Arc<S>),
}

impl<'a, S: Scope> Key<'a, S> {
    #[inline]
    pub(crate) fn new(scope: &'a S, key: impl ToBytes) -> Self {
        Self { name: scope.name(key), scope: ScopeRef::Borrowed(scope) }
    }

    #[inline(always)]
    pub(crate) fn scope(&self) -> &S {
        match &self.scope {
            ScopeRef::Borrowed(scope) => scope,
            ScopeRef::Owned(scope) => scope,
        }
    }

    #[inline(always)]
    pub(crate) fn read<R>(&self, operation: impl FnOnce(View<'_>) -> Result<R>) -> Result<R> {
        self.scope().read(&self.name, operation)
    }

    #[inline(always)]
    pub(crate) fn peek<R>(&self, operation: impl FnOnce(View<'_>) -> Result<R>) -> Result<R> {
        self.scope().peek(&self.name, operation)
    }

    /// `read`, for an operation that runs a user's closure.
    #[inline]
    pub(crate) fn lend<R>(&self, operation: impl FnOnce(View<'_>) -> Result<R>) -> Result<R> {
        self.read(|view| {
            let _entered = Entered::new(self.scope().shared());
            operation(view)
        })
    }

    #[inline]
    pub(crate) fn write<R>(&self, operation: impl FnMut(&mut Slot<'_>) -> Result<R>) -> Result<R> {
        self.scope().write(&self.name, operation)
    }

    /// `write`, for an operation that does no more than `intent` says.
    #[inline(always)]
    pub(crate) fn write_with<R>(
        &self,
        intent: Intent,
        operation: impl FnMut(&mut Slot<'_>) -> Result<R>,
    ) -> Result<R> {
        self.scope().write_with(&self.name, intent, operation)
    }

    /// `write`, for an operation that adds or replaces one item of so many `bytes`.
    #[inline(always)]
    pub(crate) fn add<R>(
        &self,
        bytes: usize,
        operation: impl FnMut(&mut Slot<'_>) -> Result<R>,
    ) -> Result<R> {
        self.write_with(Intent::add(bytes), operation)
    }

    /// `write`, for an operation that only removes.
    #[inline(always)]
    pub(crate) fn remove<R>(&self, operation: impl FnMut(&mut Slot<'_>) -> Result<R>) -> Result<R> {
        self.write_with(Intent::REMOVE, operation)
    }

    /// Names this key in an error that arose outside its scope.
    #[inline]
    pub(crate) fn about<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.on_key(self.name()))
    }

    /// Parses what was read from this key. It is the user's code, so no lock is held.
    pub(crate) fn parse<T: FromBytes>(&self, bytes: Option<Blob>) -> Result<Option<T>> {
        self.about(bytes.map(|bytes| T::from_bytes(&bytes)).transpose())
    }

    /// This key, and then `others`.
    pub(crate) fn and(&self, others: impl IntoIterator<Item: ToBytes>) -> KeyNames {
        let others = others.into_iter().map(|key| self.scope().name(key));
        std::iter::once(self.name.clone()).chain(others).collect()
    }
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the common error")]
impl<S: Scope> Key<'_, S> {
    /// The key's bytes.
    pub fn name(&self) -> &[u8] {
        self.name.bytes()
    }

    /// Whether the key exists.
    #[doc(alias = "EXISTS")]
    pub fn exists(&self) -> Result<bool> {
        self.peek(|view| Ok(view.entry().is_some()))
    }

    /// The type of the key's value.
    #[doc(alias = "TYPE")]
    pub fn kind(&self) -> Result<Option<Kind>> {
        self.peek(|view| Ok(view.entry().map(Entry::kind)))
    }

    /// Deletes the key, and returns whether it existed. Upkeep frees a big value afterwards.
    #[doc(alias = "DEL", alias = "UNLINK")]
    pub fn delete(&self) -> Result<bool> {
        self.remove(|slot| Ok(slot.remove()))
    }

    /// Sets when the key expires, and returns whether it exists.
    #[doc(alias = "EXPIRE", alias = "PEXPIRE", alias = "EXPIREAT", alias = "PEXPIREAT")]
    pub fn expire(&self, expiry: impl Into<Expiry>) -> Result<bool> {
        self.expire_with(expiry, When::Always)
    }

    /// Sets when the key expires if it exists and `when` allows, and returns whether it did.
    pub fn expire_with(&self, expiry: impl Into<Expiry>, when: When) -> Result<bool> {
        let expiry = expiry.into();
        self.write(|slot| Ok(expire(slot, expiry, when)))
    }

    /// Removes the key's deadline, and returns whether it had one.
    #[doc(alias = "PERSIST")]
    pub fn persist(&self) -> Result<bool> {
        self.expire_with(Expiry::Never, When::Present)
    }

    /// How long the key has left.
    #[doc(alias = "TTL", alias = "PTTL")]
    pub fn ttl(&self) -> Result<Ttl> {
        self.peek(|view| {
            Ok(view.entry().map_or(Ttl::Missing, |entry| view.ttl_until(entry.deadline())))
        })
    }

    /// The date at which the key expires, if it exists and has a deadline.
    ///
    /// If the deadline was given as a duration, this moves when the system's date is set.
    #[doc(alias = "EXPIRETIME", alias = "PEXPIRETIME")]
    pub fn deadline(&self) -> Result<Option<Timestamp>> {
        self.peek(|view| Ok(view.deadline().map(|at| view.now().date_of(at))))
    }

    /// [`deadline`](Self::deadline) in steady time.
    pub fn steady_deadline(&self) -> Result<Option<SteadyTime>> {
        self.peek(|view| Ok(view.deadline().map(|at| view.steady_of(at))))
    }

    /// Whether a memory limit may evict the key, if it exists.
    pub fn retention(&self) -> Result<Option<Retention>> {
        self.peek(|view| Ok(view.entry().map(Entry::retention)))
    }

    /// Sets whether a memory limit may evict the key, and returns whether it exists.
    ///
    /// # Errors
    /// [`ErrorKind::NotStorable`] in a durable store, for an object that was taken only because it
    /// was evictable.
    pub fn set_retention(&self, retention: Retention) -> Result<bool> {
        self.write(|slot| {
            let value = slot.entry().and_then(Entry::value);
            value.map_or(Ok(()), |value| slot.check_storable(value, retention))?;
            slot.set_retention(retention);
            Ok(slot.exists())
        })
    }

    /// Keeps the key from being evicted, and returns whether it exists.
    pub fn pin(&self) -> Result<bool> {
        self.set_retention(Retention::Pinned)
    }
}

impl Key<'_, Txn<'_>> {
    /// Runs `body`, whose writes to this key get the one [notification](Store::notify) `name` in place
    /// of their own. It serves a command that is made of several calls.
    ///
    /// # Errors
    /// What `body` returns, and then its changes are undone.
    pub fn notify_as<R>(&self, name: &str, body: impl FnOnce() -> Result<R>) -> Result<R> {
        let (tx, key) = (self.scope(), self.name.checked()?);
        if !tx.shared().features.get().has(Feature::Events) {
            return tx.transact(|_| body());
        }
        tx.transact(|_| {
            let old = self.write(|slot| Ok(slot.entry().map(Entry::kind)))?;
            let outer = tx.lock(key)?.0.writes.start_merging(key);
            let result = body();
            let merged = tx.lock(key)?.0.writes.stop_merging(outer);
            let result = result?;
            self.write(|slot| {
                merged.inspect(|&merged| slot.notify_merged(merged, name, old));
                Ok(())
            })?;
            Ok(result)
        })
    }
}

impl Key<'_> {
    /// A handle that borrows nothing, and keeps the store open.
    pub fn into_owned(self) -> Key<'static> {
        Key { scope: ScopeRef::Owned(Arc::new(self.scope().clone())), name: self.name }
    }
}

impl<S: Scope> Clone for Key<'_, S> {
    fn clone(&self) -> Self {
        let scope = match &self.scope {
            ScopeRef::Borrowed(scope) => ScopeRef::Borrowed(*scope),
            ScopeRef::Owned(scope) => ScopeRef::Owned(scope.clone()),
        };
        Self { scope, name: self.name.clone() }
    }
}

impl<S: Scope> fmt::Debug for Key<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Key").field(&self.name.to_blob()).finish()
    }
}

fn expire(slot: &mut Slot<'_>, expiry: Expiry, when: When) -> bool {
    if !slot.exists() {
        return false;
    }
    let deadline = slot.resolve(expiry);
    let allowed = when.allows_deadline(slot.view().deadline(), deadline, slot.now());
    if allowed && expiry != Expiry::Keep {
        slot.set_expiry(Deadline::expiry(deadline));
    }
    allowed
}

pub(crate) fn delete_many(scope: &impl Access, keys: &[KeyName]) -> Result<usize> {
    scope.write_each(keys, |_, slot| slot.remove().into())
}
