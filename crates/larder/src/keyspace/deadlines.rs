//! A stripe's index of deadlines: reminders to look at a key, in a heap for steady times and one
//! for dates.
//!
//! Every timed entry has a reminder at or before the time that it is due. Putting a deadline off
//! adds none: the old reminder finds the key alive and is set again. Reminders of keys that have
//! gone stay until they outnumber the rest, when the stripe builds the heap anew.

use super::Tag;
use super::heap::Heap;
use crate::base::{Deadline, Due, Reading};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
struct Reminder {
    at: Deadline,
    tag: Tag,
}

/// Most stripes of a small store have no deadlines, and pay one word.
#[derive(Default)]
pub(super) struct Deadlines(Option<Box<[Heap<Reminder>; 2]>>);

impl Deadlines {
    /// What a reminder costs on average, spare room included.
    pub(super) const BYTES_EACH: usize = size_of::<Reminder>() + 1;

    #[inline]
    fn heaps(&self) -> &[Heap<Reminder>] {
        self.0.as_deref().map_or(&[], |heaps| heaps)
    }

    pub(super) fn len(&self) -> usize {
        self.heaps().iter().map(Heap::len).sum()
    }

    #[inline]
    pub(super) fn earliest(&self) -> Due {
        self.heaps().iter().filter_map(|heap| Some(heap.least()?.at)).collect()
    }

    #[inline]
    pub(super) fn remind(&mut self, due: Due, tag: Tag) {
        due.deadlines().for_each(|at| {
            self.0.get_or_insert_default()[usize::from(at.is_date())].push(Reminder { at, tag })
        });
    }

    /// Takes out a reminder that has come.
    pub(super) fn pop(&mut self, now: Reading) -> Option<Tag> {
        let has_come = |first: Reminder| now.has_reached(first.at);
        let heap = self.0.as_mut()?.iter_mut().find(|heap| heap.least().is_some_and(has_come))?;
        heap.pop().map(|first| first.tag)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Due, Tag)> {
        self.heaps().iter().flat_map(Heap::iter).map(|Reminder { at, tag }| (at.into(), tag))
    }

    pub(super) fn check_invariants(&self) {
        self.heaps().iter().for_each(Heap::check_invariants);
    }
}

impl FromIterator<(Due, Tag)> for Deadlines {
    fn from_iter<I: IntoIterator<Item = (Due, Tag)>>(reminders: I) -> Self {
        let mut deadlines = Self::default();
        reminders.into_iter().for_each(|(due, tag)| deadlines.remind(due, tag));
        deadlines
    }
}
