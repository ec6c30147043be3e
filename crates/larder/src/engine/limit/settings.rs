//! Setting a store's limits, at the start or while it runs.

use super::evict::evict_excess;
use super::{Limit, UNLIMITED};
use crate::Eviction;
use crate::base::sync::RwLockReadGuard;
use crate::engine::features::Feature;
use crate::engine::shared::Shared;
use crate::keyspace::{Stripe, Usage};
use std::collections::BTreeMap;

/// A store's limits. The default is none.
///
/// A write that cannot be made to fit fails whole with
/// [`ErrorKind::OutOfMemory`](crate::ErrorKind::OutOfMemory); one that frees memory or only removes
/// things never does.
///
/// Values that wait to be freed use only the room that is left. Unread messages have a bound of
/// their own, which a [`Subscription`](crate::Subscription) describes. A fork is a store with its
/// own count.
///
/// The limits cover the [namespaces](crate::Store::namespace) inside, which can have their own too.
/// The nearest store around a key that has limits decides whether that key may be evicted.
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
    /// How many stripes suit these limits: a power of two, and no more than `most`.
    ///
    /// Each stripe picks its own keys to evict, and picks well only among many.
    pub fn suited_stripes(self, most: usize) -> usize {
        const KEYS_A_STRIPE: usize = 1_024;
        const BYTES_A_STRIPE: usize = 512 << 10;
        let by_keys = self.max_keys.map(|keys| keys / KEYS_A_STRIPE);
        let by_memory = self.max_memory.map(|bytes| bytes / BYTES_A_STRIPE);
        1 << by_keys.into_iter().chain(by_memory).fold(most, usize::min).max(1).ilog2()
    }

    fn most(self) -> Option<Usage> {
        let most = |limit: Option<usize>| {
            limit
                .and_then(|limit| i64::try_from(limit).ok())
                .map_or(UNLIMITED.bytes, |limit| limit.min(UNLIMITED.bytes))
        };
        self.max_keys
            .or(self.max_memory)
            .map(|_| Usage { keys: most(self.max_keys), bytes: most(self.max_memory) })
    }
}

fn total(stripes: &[RwLockReadGuard<'_, Stripe>]) -> Usage {
    stripes.iter().map(|stripe| stripe.usage()).sum()
}

impl Limit {
    /// Takes `limits`, for which `follow_limits` must then ready the stripes.
    pub(crate) fn configure(&self, limits: Limits) {
        *self.settings.lock() = limits;
    }

    /// That of the nearest level which has limits.
    pub(crate) fn policy(&self) -> Option<Eviction> {
        let settings = self.levels().map(|level| *level.settings.lock());
        settings.filter(|limits| limits.most().is_some()).map(|limits| limits.eviction).next()
    }
}

impl Shared {
    pub(crate) fn limits(&self) -> Limits {
        *self.limit.settings.lock()
    }

    pub(crate) fn set_limits(&self, limits: Limits) {
        self.install_limits(limits);
        evict_excess(self, Usage { keys: 1, bytes: 1 }, &[]);
        self.limit.renew_allowance();
    }

    /// Like `set_limits`, but evicts nothing.
    pub(crate) fn install_limits(&self, limits: Limits) {
        let _changing = self.family.limit_changes.lock();
        if !self.is_namespace() {
            self.family.broker.fit_limit(limits.max_memory);
        }
        self.limit.configure(limits);
        self.follow_limits(&BTreeMap::new());
    }

    /// Has it and the namespaces inside count and evict as their levels' settings say.
    ///
    /// `counted` has what the levels already count for a namespace that does not, by its id.
    pub(in crate::engine) fn follow_limits(&self, counted: &BTreeMap<u64, Usage>) {
        let _recall = self.limit.recall();
        self.for_each_inside(&mut Self::follow_policy);
        self.for_each_inside(&mut |shared| {
            shared.start_counting(counted.get(&shared.id).copied().unwrap_or_default())
        });
        self.for_each_inside(&mut |shared| shared.limit.renew_allowance());
    }

    fn follow_policy(&self) {
        let policy = self.limit.policy();
        if policy.is_none() && self.features.get().has(Feature::Limit) {
            // With every stripe held, what stays counted is the credit of calls that will run again.
            let stripes = self.read_all();
            self.limit.add(Usage::default() - total(&stripes));
            self.features.turn_off(Feature::Limit);
        }
        for (index, lock) in self.stripes.iter().enumerate() {
            if lock.read().policy() != policy {
                let mut stripe = lock.write();
                stripe.set_policy(policy);
                self.publish_evictable(index, &stripe);
            }
        }
    }

    fn start_counting(&self, counted: Usage) {
        self.limit.most.set(self.limits().most().unwrap_or(UNLIMITED));
        if self.limit.policy().is_some() && !self.features.get().has(Feature::Limit) {
            // With every stripe held, each commit is either in this sum or counts itself.
            let stripes = self.read_all();
            (0..).zip(&stripes).for_each(|(index, stripe)| self.publish_evictable(index, stripe));
            self.limit.add(total(&stripes) - counted);
            self.features.turn_on(Feature::Limit);
        }
    }
}
