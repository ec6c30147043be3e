//! The optional parts of a store that are turned on. A call tests for all of them in one branch.

use crate::base::sync::atomic::{AtomicU8, Ordering};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Feature {
    Limit = 1,
    Events = 1 << 1,
    SlowLog = 1 << 2,
    Journal = 1 << 3,
    /// Readers keep upkeep out of some stripe, and must help.
    Starvation = 1 << 4,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Features(u8);

impl Features {
    #[inline]
    pub(crate) fn any(self) -> bool {
        self.0 != 0
    }

    #[inline]
    pub(crate) fn has_either(self, one: Feature, other: Feature) -> bool {
        self.0 & (one as u8 | other as u8) != 0
    }

    #[inline]
    pub(crate) fn has(self, feature: Feature) -> bool {
        self.0 & feature as u8 != 0
    }
}

#[derive(Debug, Default)]
pub(crate) struct Switches(AtomicU8);

impl Switches {
    #[inline]
    pub(crate) fn get(&self) -> Features {
        Features(self.0.load(Ordering::Acquire))
    }

    pub(crate) fn turn_on(&self, feature: Feature) {
        self.0.fetch_or(feature as u8, Ordering::AcqRel);
    }

    /// Writes only if the switch differs, since every call reads its cache line.
    pub(crate) fn set(&self, feature: Feature, is_on: bool) {
        match (self.get().has(feature), is_on) {
            (false, true) => self.turn_on(feature),
            (true, false) => self.turn_off(feature),
            _ => {}
        }
    }

    pub(crate) fn turn_off(&self, feature: Feature) {
        self.0.fetch_and(!(feature as u8), Ordering::AcqRel);
    }
}
