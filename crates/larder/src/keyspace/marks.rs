//! An entry's deadline and marks, in one word.

use super::order::Queue;
use crate::base::{Deadline, Due};
use crate::{Eviction, Retention, SteadyTime, Timestamp};
use std::sync::atomic::{AtomicU64, Ordering};

const PINNED: u64 = 1;
const EVICTABLE: u64 = 1 << 1;
const MEMBER_DEADLINES: u64 = 1 << 2;
const IN_MAIN_QUEUE: u64 = 1 << 3;
/// Two bits count recent uses, up to three.
const ONE_USE: u64 = 1 << 4;
const USES: u64 = 3 * ONE_USE;
const IS_DATE: u64 = 1 << 6;
const MARK_BITS: u32 = 8;
const DEADLINE: u64 = u64::MAX << MARK_BITS;

/// The deadline lies above the marks, inverted so that none reads as zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Marks(u64);

impl Marks {
    pub(crate) const NONE: Self = Self(0);

    #[inline]
    fn with(self, mask: u64, bits: u64) -> Self {
        Self(self.0 & !mask | bits)
    }

    #[inline]
    pub(super) fn due(self) -> Due {
        let millis = !self.0 >> MARK_BITS;
        match self.0 & IS_DATE {
            0 => SteadyTime::from_stored(millis).into(),
            _ => Deadline::date(Timestamp::from_stored(millis)).into(),
        }
    }

    #[inline]
    pub(super) fn deadline(self) -> Option<Deadline> {
        let millis = !self.0 >> MARK_BITS;
        (self.0 & DEADLINE != 0).then(|| match self.0 & IS_DATE {
            0 => Deadline::steady(SteadyTime::from_stored(millis)),
            _ => Deadline::date(Timestamp::from_stored(millis)),
        })
    }

    #[inline]
    pub(super) fn with_deadline(self, deadline: Option<Deadline>) -> Self {
        let bits =
            |at: Deadline| !at.millis() << MARK_BITS | if at.is_date() { IS_DATE } else { 0 };
        self.with(DEADLINE | IS_DATE, deadline.map_or(0, bits))
    }

    #[inline]
    pub(super) fn retention(self) -> Retention {
        match self.0 & (PINNED | EVICTABLE) {
            PINNED => Retention::Pinned,
            EVICTABLE => Retention::Evictable,
            _ => Retention::Normal,
        }
    }

    #[inline]
    pub(super) fn with_retention(self, retention: Retention) -> Self {
        let bits = match retention {
            Retention::Normal => 0,
            Retention::Evictable => EVICTABLE,
            Retention::Pinned => PINNED,
        };
        self.with(PINNED | EVICTABLE, bits)
    }

    /// It spares reads a look inside the value.
    #[inline]
    pub(super) fn has_member_deadlines(self) -> bool {
        self.0 & MEMBER_DEADLINES != 0
    }

    #[inline]
    pub(super) fn with_member_deadlines(self, any: bool) -> Self {
        self.with(MEMBER_DEADLINES, if any { MEMBER_DEADLINES } else { 0 })
    }

    #[inline]
    pub(super) fn is_timed(self) -> bool {
        self.0 & (DEADLINE | MEMBER_DEADLINES) != 0
    }

    #[inline]
    pub(super) fn is_covered_by(self, policy: Eviction) -> bool {
        let covered = match policy {
            Eviction::Marked => self.0 & EVICTABLE != 0,
            Eviction::Expiring => self.0 & (EVICTABLE | DEADLINE) != 0,
            Eviction::AnyKey => true,
            Eviction::Refuse => false,
        };
        covered && self.0 & PINNED == 0
    }

    #[inline]
    pub(super) fn queue(self) -> Queue {
        if self.0 & IN_MAIN_QUEUE == 0 { Queue::Small } else { Queue::Main }
    }

    /// In the main queue, with its uses spent.
    #[inline]
    pub(super) fn promoted(self) -> Self {
        self.with(IN_MAIN_QUEUE | USES, IN_MAIN_QUEUE)
    }

    #[inline]
    pub(super) fn uses(self) -> u64 {
        (self.0 & USES) / ONE_USE
    }

    /// Without what readers change.
    #[inline]
    pub(super) fn settled(self) -> Self {
        self.with(USES, 0)
    }
}

/// [`Marks`] whose count of uses a reader can raise. All else changes only through `&mut`.
#[derive(Default)]
pub(super) struct SharedMarks(AtomicU64);

impl SharedMarks {
    #[inline]
    pub(super) fn get(&self) -> Marks {
        Marks(self.0.load(Ordering::Relaxed))
    }

    #[inline]
    pub(super) fn update(&mut self, change: impl FnOnce(Marks) -> Marks) {
        let word = self.0.get_mut();
        *word = change(Marks(*word)).0;
    }

    /// Readers that race may lose a use, which is cheaper than a locked instruction.
    #[inline]
    pub(super) fn count_use(&self) {
        let marks = self.get();
        if marks.0 & USES != USES {
            self.0.store(marks.0 + ONE_USE, Ordering::Relaxed);
        }
    }

    #[inline]
    pub(super) fn spend_use(&self) {
        let marks = self.get();
        if marks.0 & USES != 0 {
            self.0.store(marks.0 - ONE_USE, Ordering::Relaxed);
        }
    }
}

impl Clone for SharedMarks {
    #[inline]
    fn clone(&self) -> Self {
        Self(AtomicU64::new(self.get().0))
    }
}
