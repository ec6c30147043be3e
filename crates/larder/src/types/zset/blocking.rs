//! Waiting for a sorted set's members.

use super::Zset;
use super::write::{End, Popped, pop};
use crate::scope::KeyNames;
use crate::{Blob, Kind, ToBytes, Wait};

/// These wait until there is a member. Waiters are served in the order in which they began to
/// wait, each member to one of them, though a call that does not wait can take it first.
impl Zset<'_> {
    /// Waits for [`pop_min`](Self::pop_min).
    #[doc(alias = "BZPOPMIN")]
    pub fn next_min(&self) -> Wait<(Blob, f64)> {
        self.next(End::Min)
    }

    /// Waits for [`pop_max`](Self::pop_max).
    #[doc(alias = "BZPOPMAX")]
    pub fn next_max(&self) -> Wait<(Blob, f64)> {
        self.next(End::Max)
    }

    /// Waits for [`pop_min_or`](Self::pop_min_or). A `count` of zero takes one.
    #[doc(alias = "BZMPOP")]
    pub fn next_min_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Wait<Popped> {
        self.next_from_first(self.key.and(others), End::Min, count)
    }

    /// Waits for [`pop_max_or`](Self::pop_max_or). A `count` of zero takes one.
    pub fn next_max_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Wait<Popped> {
        self.next_from_first(self.key.and(others), End::Max, count)
    }

    fn next(&self, end: End) -> Wait<(Blob, f64)> {
        self.key.scope().wait_in_line([self.key.name.clone()], Kind::Zset, move |store, attempt| {
            Ok(attempt.on_key(store, &attempt.keys[0], |slot| pop(slot, end, 1))?.pop())
        })
    }

    fn next_from_first(&self, keys: KeyNames, end: End, count: usize) -> Wait<Popped> {
        self.key.scope().wait_in_line(keys, Kind::Zset, move |store, attempt| {
            attempt.pop_first(store, |slot| pop(slot, end, count.max(1)))
        })
    }
}
