//! Sequences: the handle, and the work at its ends.

mod blocking;
mod inside;
mod search;
mod view;

pub use search::ListSearch;
pub use view::ListView;

use crate::base::{Action, checked_blob, checked_blobs};
use crate::engine::Slot;
use crate::keyspace::KeyName;
use crate::scope::{Access, Pop};
use crate::{Blob, End, Kind, Result, Scope, ToBytes};
use larder_collections::blob::heap_bytes;
use larder_collections::deque::Deque;

handle! {
    /// A sequence of items, which may repeat. The key goes with its last item.
    ///
    /// Indices count from 0 at the front, or from -1 at the back. Unless a method says otherwise,
    /// it takes O(1) time for each item that goes in or comes out.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`](crate::ErrorKind::WrongType) if a key holds another type, and
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if an item to be stored is.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let recent = store.list("recent");
    /// recent.push_back_many(["a", "b", "c", "d"])?;
    /// recent.trim(-3..)?;
    /// assert_eq!(recent.pop_front()?.unwrap(), "b");
    /// assert_eq!(recent.range(..)?, ["c", "d"]);
    /// # Ok::<(), larder::Error>(())
    /// ```
    List
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the common errors")]
impl<S: Scope> List<'_, S> {
    /// Adds `item` at the front, and returns the new length.
    #[doc(alias = "LPUSH")]
    #[inline]
    pub fn push_front(&self, item: impl ToBytes) -> Result<usize> {
        self.push_one(End::Front, item)
    }

    /// Adds `item` at the back, and returns the new length.
    #[doc(alias = "RPUSH")]
    #[inline]
    pub fn push_back(&self, item: impl ToBytes) -> Result<usize> {
        self.push_one(End::Back, item)
    }

    /// Adds each of `items` at the front, so that the last comes first. Returns the new length.
    pub fn push_front_many(&self, items: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.push_all(End::Front, items, push)
    }

    /// Adds each of `items` at the back, and returns the new length.
    pub fn push_back_many(&self, items: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.push_all(End::Back, items, push)
    }

    /// Adds each of `items` at `end` if the list exists. Returns the new length, or else 0.
    #[doc(alias = "LPUSHX", alias = "RPUSHX")]
    pub fn push_many_if_present(
        &self,
        end: End,
        items: impl IntoIterator<Item: ToBytes>,
    ) -> Result<usize> {
        self.push_all(
            end,
            items,
            |slot, end, items| if slot.exists() { push(slot, end, items) } else { Ok(0) },
        )
    }

    /// Removes the first item.
    #[doc(alias = "LPOP")]
    #[inline]
    pub fn pop_front(&self) -> Result<Option<Blob>> {
        self.pop_one(End::Front)
    }

    /// Removes the last item.
    #[doc(alias = "RPOP")]
    #[inline]
    pub fn pop_back(&self) -> Result<Option<Blob>> {
        self.pop_one(End::Back)
    }

    /// Removes up to `count` items from the front.
    pub fn pop_front_many(&self, count: usize) -> Result<Vec<Blob>> {
        self.key.remove(|slot| pop_many(slot, End::Front, count))
    }

    /// Removes up to `count` items from the back, and returns the last one first.
    pub fn pop_back_many(&self, count: usize) -> Result<Vec<Blob>> {
        self.key.remove(|slot| pop_many(slot, End::Back, count))
    }

    /// Removes up to `count` items from the front of this list or, if it has none, of the first
    /// of `others` that has. Returns that list's key with them.
    #[doc(alias = "LMPOP")]
    pub fn pop_front_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Result<Option<(Blob, Vec<Blob>)>> {
        pop_from_first(self.key.scope(), &self.key.and(others), End::Front, count)
    }

    /// Like [`pop_front_or`](Self::pop_front_or), from the back.
    #[doc(alias = "LMPOP")]
    pub fn pop_back_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Result<Option<(Blob, Vec<Blob>)>> {
        pop_from_first(self.key.scope(), &self.key.and(others), End::Back, count)
    }

    /// Moves the item at this list's end `from` to the end `to` of `target`, and returns it.
    ///
    /// The target may be this list, which then rotates.
    #[doc(alias = "LMOVE", alias = "RPOPLPUSH")]
    pub fn move_to(&self, target: impl ToBytes, from: End, to: End) -> Result<Option<Blob>> {
        move_item(self.key.scope(), &self.key.and([target]), from, to)
    }

    #[inline]
    fn push_one(&self, end: End, item: impl ToBytes) -> Result<usize> {
        let item = [self.key.about(checked_blob("value", item))?];
        self.key.add(
            heap_bytes(&item[0]),
            #[inline(always)]
            |slot| push(slot, end, &item),
        )
    }

    #[inline(always)]
    fn pop_one(&self, end: End) -> Result<Option<Blob>> {
        // Handed back in the result, the item would be copied twice, each time with a stall.
        let mut item = None;
        self.key.remove(
            #[inline(always)]
            |slot| pop(slot, end).map(|popped| item = popped),
        )?;
        Ok(item)
    }

    fn push_all(
        &self,
        end: End,
        items: impl IntoIterator<Item: ToBytes>,
        push: fn(&mut Slot<'_>, End, &[Blob]) -> Result<usize>,
    ) -> Result<usize> {
        let items = self.key.about(checked_blobs("value", items))?;
        self.key.write(|slot| push(slot, end, &items))
    }
}

#[inline]
fn push(slot: &mut Slot<'_>, end: End, items: &[Blob]) -> Result<usize> {
    slot.stand_for(if end == End::Front { Action::LPush } else { Action::RPush });
    let mut list = slot.edit_or_create(|_| Deque::new())?;
    items.iter().for_each(|item| list.push(end, item));
    Ok(list.len())
}

#[inline]
pub(crate) fn pop(slot: &mut Slot<'_>, end: End) -> Result<Option<Blob>> {
    slot.stand_for(if end == End::Front { Action::LPop } else { Action::RPop });
    Ok(slot.edit::<Deque>()?.and_then(|mut list| list.pop(end)))
}

fn pop_many(slot: &mut Slot<'_>, end: End, count: usize) -> Result<Vec<Blob>> {
    slot.stand_for(if end == End::Front { Action::LPop } else { Action::RPop });
    let Some(mut list) = slot.edit::<Deque>()? else { return Ok(Vec::new()) };
    let mut items = Vec::with_capacity(count.min(list.len()));
    items.extend(std::iter::from_fn(|| list.pop(end)).take(count));
    Ok(items)
}

/// Moves an item from `keys[0]` to `keys[1]`.
pub(crate) fn move_item(
    scope: &impl Access,
    keys: &[KeyName],
    from: End,
    to: End,
) -> Result<Option<Blob>> {
    let put = |slot: &mut Slot<'_>, item: Option<Blob>| {
        if item.is_some() {
            push(slot, to, item.as_slice())?;
        }
        Ok(item)
    };
    if keys[0].bytes() == keys[1].bytes() {
        // In one slot, a list of one item is never seen empty, and so keeps its deadline.
        return scope.write(&keys[0], |slot| {
            let item = pop(slot, from)?;
            slot.notify(Action::Unnamed);
            put(slot, item)
        });
    }
    scope.write_many(keys, |tx| {
        let item = tx.write(&keys[0], |slot| pop(slot, from))?;
        tx.write(&keys[1], |slot| put(slot, item.clone()))
    })
}

/// Pops from the first of `keys` that has items.
fn pop_from_first(
    scope: &impl Access,
    keys: &[KeyName],
    end: End,
    count: usize,
) -> Result<Option<(Blob, Vec<Blob>)>> {
    Pop::at_once(keys, Kind::List).pop_first(scope, |slot| pop_many(slot, end, count))
}
