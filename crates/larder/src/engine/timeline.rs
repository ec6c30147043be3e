//! What runs on one clock: the root's, or one that a namespace was given.

use super::upkeep::Agenda;
use crate::base::StoreClock;
use crate::notify::Timers;
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct Timeline {
    pub(crate) timers: Timers,
    /// The namespaces on this clock that have deadlines.
    pub(crate) agenda: Agenda,
    /// `None` for the root's.
    pub(super) given: Option<GivenClock>,
}

pub(super) struct GivenClock {
    pub(super) clock: Arc<StoreClock>,
    /// The namespace that was given it, as the journal names it.
    pub(super) owner_id: u64,
    pub(super) owner_path: Box<[u8]>,
    /// The timeline of that namespace's parent.
    pub(super) outer: Arc<Timeline>,
}

impl Timeline {
    #[inline]
    pub(crate) fn is_roots(&self) -> bool {
        self.given.is_none()
    }

    /// Its clock and those around it, as far as namespaces were given them.
    pub(super) fn given_clocks(&self) -> impl Iterator<Item = &GivenClock> {
        std::iter::successors(self.given.as_ref(), |given| given.outer.given.as_ref())
    }
}
