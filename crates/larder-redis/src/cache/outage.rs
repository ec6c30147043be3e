//! What the caches over one L1 share for the times when Redis fails.
//!
//! Caches of one name that were built apart thus see each other's failed writes.

use super::backlog::Backlog;
use super::layout::Layout;
use super::reserve::Reserve;
use crate::Tiered;
use larder::Blob;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

/// The reserve takes at most this, and at most an eighth as much as L1.
const MOST_RESERVE_BYTES: usize = 32 << 20;

pub(super) struct Outage {
    pub(super) reserve: Reserve,
    backlogs: Mutex<HashMap<Blob, Weak<Backlog>>>,
}

impl Outage {
    pub(super) fn of(l1: &Tiered) -> Arc<Self> {
        l1.attachment(|| {
            let eighth = l1.max_memory().unwrap_or(usize::MAX) / 8;
            Self {
                reserve: Reserve::new(eighth.min(MOST_RESERVE_BYTES)),
                backlogs: Mutex::default(),
            }
        })
    }

    pub(super) fn backlog(&self, l1: &Tiered, layout: &Layout) -> Arc<Backlog> {
        let mut backlogs = self.backlogs.lock();
        if backlogs.len() == backlogs.capacity() {
            backlogs.retain(|_, backlog| backlog.strong_count() > 0);
        }
        let known = backlogs.entry(layout.identity()).or_default();
        known.upgrade().unwrap_or_else(|| {
            let backlog = Arc::new(Backlog::new(l1.remote(), layout));
            *known = Arc::downgrade(&backlog);
            backlog
        })
    }
}
