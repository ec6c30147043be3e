//! A cache's own bound, which is a limit on its namespace.

use crate::home::Home;
use larder::{Limits, Store};
use parking_lot::Mutex;

/// The default bounds in a store without limits, for values of unknown and of known size.
const DEFAULT_ENTRIES: usize = 10_000;
const DEFAULT_BYTES: usize = 256 << 20;
/// Under a memory limit, the default is as many values of this size as fit, and at least the second.
const ASSUMED_VALUE_BYTES: usize = 16 << 10;
const LEAST_DEFAULT_ENTRIES: usize = 1_000;

/// How much a cache may hold.
#[derive(Clone, Copy, Debug)]
pub(super) enum Capacity {
    Entries(usize),
    ForUnknownSizes,
    ForKnownSizes,
}

impl Capacity {
    /// The limits of a cache in `store`, which are none if the store's own are all that is needed.
    pub(super) fn limits_in(self, store: &Store) -> Limits {
        let mut own = Limits::default();
        match self {
            Self::Entries(entries) => own.max_keys = Some(entries),
            Self::ForUnknownSizes => {
                own.max_keys = match store.limits() {
                    Limits { max_memory: Some(bytes), .. } => {
                        Some((bytes / ASSUMED_VALUE_BYTES).max(LEAST_DEFAULT_ENTRIES))
                    }
                    Limits { max_keys, .. } => max_keys.is_none().then_some(DEFAULT_ENTRIES),
                }
            }
            Self::ForKnownSizes => {
                let Limits { max_memory, max_keys, .. } = store.limits();
                own.max_memory = max_memory.or(max_keys).is_none().then_some(DEFAULT_BYTES);
            }
        }
        own
    }
}

/// Keeps a cache's namespace under the limits that its capacity calls for.
pub(super) struct Bound {
    pub(super) capacity: Capacity,
    /// The limits that the namespace last had from this.
    given: Mutex<Limits>,
}

/// When a [`Bound`] is imposed.
#[derive(Clone, Copy)]
pub(super) enum Occasion {
    Build,
    Write,
}

impl Bound {
    pub(super) fn new(capacity: Capacity) -> Self {
        Self { capacity, given: Mutex::default() }
    }

    /// The cache's namespace, under the limits that suit its parent's as they are now.
    pub(super) fn impose<'a>(&self, home: &'a Home, occasion: Occasion) -> &'a Store {
        let wanted = self.capacity.limits_in(&home.parent);
        let namespace = home.store(|| wanted);
        let is_due = match (self.capacity, occasion) {
            // A bound that the user gave outlasts the default of another handle.
            (Capacity::Entries(_), _) => true,
            (_, Occasion::Write) => std::mem::replace(&mut *self.given.lock(), wanted) != wanted,
            // A handle that is built only to read or to invalidate must evict nothing.
            (_, Occasion::Build) => {
                let is_free = [Limits::default(), wanted].contains(&namespace.limits());
                *self.given.lock() = if is_free { wanted } else { Limits::default() };
                is_free
            }
        };
        if is_due && namespace.limits() != wanted {
            namespace.set_limits(wanted);
        }
        namespace
    }
}
