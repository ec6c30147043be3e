//! An L1's settings.

use super::copies::Copies;
use super::fetch::Caps;
use super::stats::Counts;
use super::{Shared, Tiered};
use crate::Remote;
use larder::{Eviction, Maintenance, Store, StoreBuilder};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;

const DEFAULT_BYTES: usize = 64 << 20;
const LARGE_FETCHES_AT_ONCE: usize = 4;

/// The settings of a [`Tiered`].
#[derive(Clone, Debug)]
#[must_use]
pub struct TieredBuilder {
    remote: Remote,
    store: StoreBuilder,
    caps: Caps,
    stale_window: Duration,
}

impl TieredBuilder {
    pub(super) fn new(remote: &Remote) -> Self {
        Self {
            remote: remote.clone(),
            store: Store::builder().max_memory(DEFAULT_BYTES),
            caps: Caps { members: 50_000, bytes: 4 << 20 },
            stale_window: Duration::ZERO,
        }
    }

    /// The store that holds the copies, and so L1's limits. By default, or if `store` has no
    /// limit, it takes up to 64 MiB.
    ///
    /// Any copy may be evicted, whatever the store's policy.
    pub fn store(self, store: StoreBuilder) -> Self {
        Self { store, ..self }
    }

    /// The most members of a collection that is copied. Reads of a larger one go to Redis. The
    /// default is 50,000.
    pub fn max_members(mut self, members: usize) -> Self {
        self.caps.members = members;
        self
    }

    /// The most bytes of a string or a collection that is copied. The default is 4 MiB, and it is
    /// never more than a quarter of the store's limit.
    pub fn max_value_bytes(mut self, bytes: usize) -> Self {
        self.caps.bytes = bytes;
        self
    }

    /// While Redis is down or silent, serves copies for `window` past
    /// [`max_staleness`](crate::RemoteBuilder::max_staleness). By default none is served.
    ///
    /// [`Tiered::served`] says whether a read was stale, and [`Tiered::stats`] counts such reads.
    pub fn serve_stale(self, window: Duration) -> Self {
        Self { stale_window: window, ..self }
    }

    /// An empty L1.
    pub fn build(self) -> Tiered {
        let Self { remote, store, mut caps, stale_window } = self;
        let store = store.eviction(Eviction::Marked).build();
        let mut limits = store.limits();
        if limits.max_memory.or(limits.max_keys).is_none() {
            limits.max_memory = Some(DEFAULT_BYTES);
            store.set_limits(limits);
        }
        caps.bytes = caps.bytes.min(store.limits().max_memory.unwrap_or(usize::MAX) / 4);
        Tiered(Arc::new(Shared {
            copies: remote.coherence().map(|coherence| Copies::observing(coherence, &store)),
            remote,
            store,
            empty: scratch_store(),
            counts: Counts::new(),
            caps,
            stale_window,
            large_fetches: Semaphore::new(LARGE_FETCHES_AT_ONCE),
            attachment: Default::default(),
        }))
    }
}

/// A store that is cheap to make and starts no thread.
pub(crate) fn scratch_store() -> Store {
    scratch_builder().build()
}

pub(super) fn scratch_builder() -> StoreBuilder {
    Store::builder().stripes(1).maintenance(Maintenance::Manual)
}

#[cfg(all(test, feature = "in-process"))]
mod tests {
    use super::*;

    #[test]
    fn a_store_without_limits_gets_the_default() {
        let remote = Remote::in_process(&Store::new());
        let limit =
            |store| Tiered::builder(&remote).store(store).build().0.store.limits().max_memory;
        assert_eq!(limit(Store::builder().stripes(4)), Some(DEFAULT_BYTES));
        assert_eq!(limit(Store::builder().max_memory(1 << 30)), Some(1 << 30));
        assert_eq!(limit(Store::builder().max_keys(5)), None);
    }
}
