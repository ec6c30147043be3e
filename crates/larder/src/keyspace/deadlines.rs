//! A stripe's index of deadlines: a heap of reminders to look at a key.
//!
//! Every timed entry has a reminder at or before the time that it is due. Putting a deadline off
//! adds none: the old reminder finds the key alive and is set again. Reminders of keys that have
//! gone stay until they outnumber the rest, when the stripe builds the heap anew.

use super::Tag;
use super::heap::Heap;
use crate::Timestamp;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
struct Reminder {
    at: Timestamp,
    tag: Tag,
}

#[derive(Default)]
pub(super) struct Deadlines(Heap<Reminder>);

impl Deadlines {
    /// What a reminder costs on average, spare room included.
    pub(super) const BYTES_EACH: usize = size_of::<Reminder>() + 1;

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(super) fn earliest(&self) -> Timestamp {
        self.0.least().map_or(Timestamp::NEVER, |first| first.at)
    }

    #[inline]
    pub(super) fn remind(&mut self, at: Timestamp, tag: Tag) {
        self.0.push(Reminder { at, tag });
    }

    pub(super) fn pop(&mut self) -> Option<Tag> {
        self.0.pop().map(|first| first.tag)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Timestamp, Tag)> {
        self.0.iter().map(|reminder| (reminder.at, reminder.tag))
    }

    pub(super) fn check_invariants(&self) {
        self.0.check_invariants();
    }
}

impl FromIterator<(Timestamp, Tag)> for Deadlines {
    fn from_iter<I: IntoIterator<Item = (Timestamp, Tag)>>(reminders: I) -> Self {
        let mut deadlines = Self::default();
        reminders.into_iter().for_each(|(at, tag)| deadlines.remind(at, tag));
        deadlines
    }
}
