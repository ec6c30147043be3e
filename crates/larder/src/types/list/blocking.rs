//! Waiting for a list's items.

use super::{End, List, move_item, pop, pop_many};
use crate::scope::{Access, KeyNames};
use crate::{Blob, Kind, ToBytes, Wait};

/// These wait until there is an item. Waiters are served in the order in which they began to wait,
/// each item to one of them, though a call that does not wait can take it first.
///
/// ```
/// let store = larder::Store::new();
/// let next = store.list("jobs").next_front();
/// let worker = std::thread::spawn(|| next.wait());
/// store.list("jobs").push_back("build")?;
/// assert_eq!(worker.join().unwrap()?, "build");
/// # Ok::<(), larder::Error>(())
/// ```
impl List<'_> {
    /// Waits for [`pop_front`](Self::pop_front).
    #[doc(alias = "BLPOP")]
    #[inline]
    pub fn next_front(&self) -> Wait<Blob> {
        self.next(End::Front)
    }

    /// Waits for [`pop_back`](Self::pop_back).
    #[doc(alias = "BRPOP")]
    #[inline]
    pub fn next_back(&self) -> Wait<Blob> {
        self.next(End::Back)
    }

    /// Waits for [`pop_front_or`](Self::pop_front_or). A `count` of zero takes one.
    #[doc(alias = "BLMPOP")]
    pub fn next_front_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Wait<(Blob, Vec<Blob>)> {
        self.next_from_first(self.key.and(others), End::Front, count)
    }

    /// Waits for [`pop_back_or`](Self::pop_back_or). A `count` of zero takes one.
    pub fn next_back_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Wait<(Blob, Vec<Blob>)> {
        self.next_from_first(self.key.and(others), End::Back, count)
    }

    /// Waits for [`move_to`](Self::move_to).
    #[doc(alias = "BLMOVE", alias = "BRPOPLPUSH")]
    pub fn next_move_to(&self, target: impl ToBytes, from: End, to: End) -> Wait<Blob> {
        let both = self.key.and([target]);
        self.key.scope().wait_in_line([both[0].clone()], Kind::List, move |store, attempt| {
            store.write_many(&both, |tx| {
                let is_passed = tx.write(&both[0], |slot| Ok(attempt.passes_over(slot.view())))?;
                if is_passed { Ok(None) } else { move_item(tx, &both, from, to) }
            })
        })
    }

    #[inline]
    fn next(&self, end: End) -> Wait<Blob> {
        self.key.scope().wait_in_line([self.key.name.clone()], Kind::List, move |store, attempt| {
            attempt.on_key(store, &attempt.keys[0], |slot| pop(slot, end))
        })
    }

    fn next_from_first(&self, keys: KeyNames, end: End, count: usize) -> Wait<(Blob, Vec<Blob>)> {
        self.key.scope().wait_in_line(keys, Kind::List, move |store, attempt| {
            attempt.pop_first(store, |slot| pop_many(slot, end, count.max(1)))
        })
    }
}
