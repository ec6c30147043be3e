//! What a store shares with every namespace in it.

use super::Journal;
use super::namespace::Registry;
use super::per_thread::Threads;
use super::serials::Serials;
use super::shared::Shared;
use super::slow_log::SlowLog;
use super::upkeep::Upkeep;
use crate::Maintenance;
use crate::base::sync::Mutex;
use crate::notify::Broker;
use std::sync::{Arc, OnceLock, Weak};

pub(crate) struct Family {
    pub(crate) root: Weak<Shared>,
    pub(crate) journal: OnceLock<Arc<dyn Journal>>,
    pub(crate) upkeep: Upkeep,
    pub(super) threads: Threads,
    // These are boxed, to keep what is written often away from what every call reads.
    pub(crate) broker: Box<Broker>,
    pub(crate) slow_log: Box<SlowLog>,
    pub(crate) serials: Box<Serials>,
    pub(super) registry: Box<Registry>,
    /// Held throughout a change of any limits.
    pub(super) limit_changes: Box<Mutex<()>>,
}

impl Family {
    pub(super) fn new(root: Weak<Shared>, maintenance: Maintenance) -> Self {
        let (journal, threads, broker, slow_log, serials, registry, limit_changes) =
            Default::default();
        let upkeep = Upkeep::new(maintenance);
        Self { root, journal, upkeep, threads, broker, slow_log, serials, registry, limit_changes }
    }
}
