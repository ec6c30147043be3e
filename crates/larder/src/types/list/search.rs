//! Finding a list's items by value.

use super::List;
use crate::base::{Action, checked_blob};
use crate::engine::Slot;
use crate::{Blob, End, Result, Scope, ToBytes};
use larder_collections::blob::eq_short;
use larder_collections::deque::Deque;

/// Which of the equal items in a [`List`] are meant. By default, all of them from the front.
///
/// # Examples
/// ```
/// use larder::{End, ListSearch};
///
/// let store = larder::Store::new();
/// store.list("rolls").push_back_many([6, 1, 6, 6])?;
/// let last_two = ListSearch::new().starting_at(End::Back).limit(2);
/// assert_eq!(store.list("rolls").positions(6, last_two)?, [3, 2]);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct ListSearch {
    /// The end at which it starts.
    pub start: End,
    /// How many matches it passes over first.
    pub skip: usize,
    /// The most matches that it takes.
    pub limit: usize,
    /// The most items that it looks at.
    pub within: usize,
}

impl ListSearch {
    /// Every match, from the front.
    pub const fn new() -> Self {
        Self { start: End::Front, skip: 0, limit: usize::MAX, within: usize::MAX }
    }

    /// Searches from this end.
    pub const fn starting_at(self, end: End) -> Self {
        Self { start: end, ..self }
    }

    /// Passes over this many matches first.
    #[doc(alias = "RANK")]
    pub const fn skip(self, matches: usize) -> Self {
        Self { skip: matches, ..self }
    }

    /// Stops after this many matches.
    #[doc(alias = "COUNT")]
    pub const fn limit(self, matches: usize) -> Self {
        Self { limit: matches, ..self }
    }

    /// Looks at no more than this many items.
    #[doc(alias = "MAXLEN")]
    pub const fn within(self, items: usize) -> Self {
        Self { within: items, ..self }
    }

    fn run(self, list: &Deque, wanted: &[u8]) -> Vec<usize> {
        let mut items = list.iter().enumerate();
        let items = std::iter::from_fn(|| match self.start {
            End::Front => items.next(),
            End::Back => items.next_back(),
        });
        let matches = items.take(self.within).filter(|(_, item)| eq_short(item, wanted));
        matches.skip(self.skip).take(self.limit).map(|(index, _)| index).collect()
    }
}

impl Default for ListSearch {
    fn default() -> Self {
        Self::new()
    }
}

const FIRST: ListSearch = ListSearch::new().limit(1);

/// Each of these takes time for the items that it passes in its search.
#[expect(clippy::missing_errors_doc, reason = "the type's docs give the common errors")]
impl<S: Scope> List<'_, S> {
    /// The index of the first item that equals `item`.
    pub fn position(&self, item: impl ToBytes) -> Result<Option<usize>> {
        Ok(self.positions(item, FIRST)?.pop())
    }

    /// The indices of the items that equal `item`, in the order in which `search` meets them.
    #[doc(alias = "LPOS")]
    pub fn positions(&self, item: impl ToBytes, search: ListSearch) -> Result<Vec<usize>> {
        item.with_bytes(|item| self.look(|list| search.run(list, item)))
    }

    /// Removes every item that equals `item`, and returns how many there were.
    pub fn remove(&self, item: impl ToBytes) -> Result<usize> {
        self.remove_with(item, ListSearch::new())
    }

    /// Removes the items equal to `item` that `search` finds, and returns how many there were.
    #[doc(alias = "LREM")]
    pub fn remove_with(&self, item: impl ToBytes, search: ListSearch) -> Result<usize> {
        item.with_bytes(|item| self.key.write(|slot| remove(slot, item, search)))
    }

    /// Puts `item` before the first that equals `pivot`, if any does. Returns the new length.
    #[doc(alias = "LINSERT")]
    pub fn insert_before(&self, pivot: impl ToBytes, item: impl ToBytes) -> Result<Option<usize>> {
        self.insert_beside(pivot, End::Front, item)
    }

    /// Puts `item` after the first that equals `pivot`, if any does. Returns the new length.
    #[doc(alias = "LINSERT")]
    pub fn insert_after(&self, pivot: impl ToBytes, item: impl ToBytes) -> Result<Option<usize>> {
        self.insert_beside(pivot, End::Back, item)
    }

    fn insert_beside(
        &self,
        pivot: impl ToBytes,
        side: End,
        item: impl ToBytes,
    ) -> Result<Option<usize>> {
        let item = self.key.about(checked_blob("value", item))?;
        pivot.with_bytes(|pivot| self.key.write(|slot| insert(slot, pivot, side, &item)))
    }
}

fn remove(slot: &mut Slot<'_>, item: &[u8], search: ListSearch) -> Result<usize> {
    slot.stand_for(Action::LRem);
    let Some(mut list) = slot.edit::<Deque>()? else { return Ok(0) };
    let mut indices = search.run(&list, item);
    indices.sort_unstable();
    list.remove_equal(&indices);
    Ok(indices.len())
}

fn insert(slot: &mut Slot<'_>, pivot: &[u8], side: End, item: &Blob) -> Result<Option<usize>> {
    slot.stand_for(Action::LInsert);
    Ok(slot.edit::<Deque>()?.and_then(|mut list| {
        let index = FIRST.run(&list, pivot).pop()?;
        list.insert(index + usize::from(side == End::Back), item);
        Some(list.len())
    }))
}
