//! A stripe's index of deadlines: a heap of reminders to look at a key.
//!
//! Every timed entry has a reminder at or before the time that it is due. Putting a deadline off
//! adds none: the old reminder finds the key alive and is set again. Reminders of keys that have
//! gone stay until they outnumber the rest, when the stripe builds the heap anew.

use super::Tag;
use crate::Timestamp;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
struct Reminder {
    at: Timestamp,
    tag: Tag,
}

#[derive(Default)]
pub(super) struct Deadlines(BinaryHeap<Reverse<Reminder>>);

impl Deadlines {
    /// What a reminder costs on average, spare room included.
    pub(super) const BYTES_EACH: usize = size_of::<Reminder>() + 1;

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(super) fn earliest(&self) -> Timestamp {
        self.0.peek().map_or(Timestamp::NEVER, |first| first.0.at)
    }

    #[inline]
    pub(super) fn remind(&mut self, at: Timestamp, tag: Tag) {
        if self.0.len() == self.0.capacity() {
            // Doubling would add a twentieth to the memory of a short key.
            self.0.reserve_exact(self.0.len() / 6 + 4);
        }
        self.0.push(Reverse(Reminder { at, tag }));
    }

    pub(super) fn pop(&mut self) -> Option<Tag> {
        let first = self.0.pop()?;
        if self.0.len() < self.0.capacity() / 4 {
            self.0.shrink_to(self.0.len() * 2);
        }
        Some(first.0.tag)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Timestamp, Tag)> {
        self.0.iter().map(|reminder| (reminder.0.at, reminder.0.tag))
    }
}

impl FromIterator<(Timestamp, Tag)> for Deadlines {
    fn from_iter<I: IntoIterator<Item = (Timestamp, Tag)>>(reminders: I) -> Self {
        let mut heap: BinaryHeap<_> =
            reminders.into_iter().map(|(at, tag)| Reverse(Reminder { at, tag })).collect();
        heap.shrink_to_fit();
        Self(heap)
    }
}
