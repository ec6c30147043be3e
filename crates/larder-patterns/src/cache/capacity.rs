//! A cache's own bound, which is a limit on its namespace.

use larder::{Limits, Store};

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
    /// For values of known size that nothing else would ever remove.
    ForLastingValues,
    ForExpiringValues,
}

impl Capacity {
    /// The limits of a cache in `store`, which are none if the store's own are all that is needed.
    pub(super) fn limits_in(self, store: &Store) -> Limits {
        let mut own = Limits::default();
        match self {
            Self::Entries(entries) => own.max_keys = Some(entries),
            Self::ForExpiringValues => {}
            Self::ForUnknownSizes => {
                own.max_keys = match store.limits() {
                    Limits { max_memory: Some(bytes), .. } => {
                        Some((bytes / ASSUMED_VALUE_BYTES).max(LEAST_DEFAULT_ENTRIES))
                    }
                    Limits { max_keys, .. } => max_keys.is_none().then_some(DEFAULT_ENTRIES),
                }
            }
            Self::ForLastingValues => {
                let Limits { max_memory, max_keys, .. } = store.limits();
                own.max_memory = max_memory.or(max_keys).is_none().then_some(DEFAULT_BYTES);
            }
        }
        own
    }

    /// Gives a cache's `namespace` its `limits`. A default leaves those of an earlier handle, so that
    /// one which is built only to read or to invalidate evicts nothing.
    pub(super) fn impose(self, namespace: &Store, limits: Limits) {
        let present = namespace.limits();
        if present != limits && (present == Limits::default() || matches!(self, Self::Entries(_))) {
            namespace.set_limits(limits);
        }
    }
}
