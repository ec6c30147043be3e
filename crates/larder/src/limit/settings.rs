//! Setting a store's limits, at the start or while it runs.

use super::evict::evict_excess;
use crate::Store;
use crate::features::Feature;
use crate::keyspace::{Stripe, Usage};
use crate::scope::Entered;
use crate::store::Shared;
use crate::sync::RwLockReadGuard;

const UNLIMITED: i64 = i64::MAX / 2;

/// Which keys a full store may evict. A [pinned](crate::Retention::Pinned) one never is.
///
/// Among them the order is S3-FIFO, in which keys that are used once go before all others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Eviction {
    /// Only those [marked as evictable](crate::Retention::Evictable), so that a cache never pushes
    /// out a session or a board.
    #[default]
    Marked,
    /// Those, and any key with a deadline.
    Expiring,
    /// Any key.
    AnyKey,
    /// None: a write that does not fit is refused.
    Refuse,
}

/// A store's limits. The default is none.
///
/// A write that cannot be made to fit fails whole with
/// [`ErrorKind::OutOfMemory`](crate::ErrorKind::OutOfMemory); one that frees memory or only removes
/// things never does. A collection can keep spare room that a refused or rolled-back write made it
/// grow. If that passes `max_memory`, nothing is added to any collection until room is made.
///
/// Forks, undo logs, unread messages and values that wait to be freed are not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most bytes that keys and values may take.
    pub max_memory: Option<usize>,
    /// The most keys.
    pub max_keys: Option<usize>,
    /// Which keys may go to make room.
    pub eviction: Eviction,
}

impl Limits {
    /// Few enough that each stripe holds many keys, since each picks its own victims.
    pub(crate) fn suited_stripes(self) -> usize {
        const KEYS_A_STRIPE: usize = 1_024;
        const BYTES_A_STRIPE: usize = 512 << 10;
        let by_keys = self.max_keys.map(|keys| keys / KEYS_A_STRIPE);
        let by_memory = self.max_memory.map(|bytes| bytes / BYTES_A_STRIPE);
        by_keys.into_iter().chain(by_memory).min().unwrap_or(usize::MAX)
    }

    fn most(self) -> Option<Usage> {
        let most = |limit: Option<usize>| {
            limit
                .and_then(|limit| i64::try_from(limit).ok())
                .map_or(UNLIMITED, |limit| limit.min(UNLIMITED))
        };
        self.max_keys
            .or(self.max_memory)
            .map(|_| Usage { keys: most(self.max_keys), bytes: most(self.max_memory) })
    }
}

impl Store {
    /// The store's limits.
    pub fn limits(&self) -> Limits {
        Entered::refuse(&self.0);
        *self.0.limit.settings.lock()
    }

    /// Changes the store's limits, and evicts what is over them and may go.
    ///
    /// What may not go stays, and until deletes have made room only writes that grow, or add to a
    /// collection, are refused.
    /// A first limit or a new policy takes O(n) time for n keys, a stripe at a time.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let mut limits = store.limits();
    /// limits.max_keys = Some(1);
    /// store.set_limits(limits);
    /// store.string("a").set("fits")?;
    /// assert_eq!(store.string("b").set("?").unwrap_err().kind(), larder::ErrorKind::OutOfMemory);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn set_limits(&self, limits: Limits) {
        Entered::refuse(&self.0);
        self.0.install_limits(limits);
        evict_excess(&self.0, Usage { keys: 1, bytes: 1 }, &[]);
    }
}

fn total(stripes: &[RwLockReadGuard<'_, Stripe>]) -> Usage {
    stripes.iter().map(|stripe| stripe.usage()).sum()
}

impl Shared {
    pub(crate) fn install_limits(&self, limits: Limits) {
        let mut settings = self.limit.settings.lock();
        let was_limited = std::mem::replace(&mut *settings, limits).most().is_some();
        if !was_limited && limits.most().is_none() {
            return;
        }
        if limits.most().is_none() {
            // With every stripe held, what stays counted is the credit of calls that will run again.
            let stripes = self.read_all();
            self.limit.used.add(Usage::default() - total(&stripes));
            self.limit.most.set(Usage { keys: UNLIMITED, bytes: UNLIMITED });
            self.features.turn_off(Feature::Limit);
        }
        for shard in &self.shards {
            let mut stripe = shard.write();
            stripe.set_policy(limits.most().map(|_| limits.eviction));
            shard.evictable.set(stripe.evictable());
        }
        let Some(most) = limits.most() else { return };
        self.limit.most.set(most);
        if !was_limited {
            // With every stripe held, each commit is either in this sum or counts itself.
            let stripes = self.read_all();
            self.shards
                .iter()
                .zip(&stripes)
                .for_each(|(shard, stripe)| shard.evictable.set(stripe.evictable()));
            self.limit.used.add(total(&stripes));
            self.features.turn_on(Feature::Limit);
        }
    }
}
