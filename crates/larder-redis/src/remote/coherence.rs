//! What an L1 must know to trust its copies: for each slot, an epoch and a time.
//!
//! A server that is no cluster has one slot. Invariants:
//! - A copy is good only in the epoch in which its fill began. A slot gets a new epoch whenever
//!   invalidations may have been missed: on a new connection, a new owner or a flush.
//! - Every change made before a slot's confirmed time has reached the observers, as far as it
//!   concerns copies of the current epoch.

use larder::{Clock, SteadyTime};
use parking_lot::RwLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

pub(super) const CLUSTER_SLOTS: usize = 16_384;

/// Set in a confirmed time while the slot's connection is down, or brings no invalidations.
const LOST: u64 = 1 << 63;

/// An L1. It is called on a connection's task, so it must be quick.
pub(crate) trait Observer: Send + Sync {
    /// `key` has changed, or may have.
    fn invalidate(&self, key: &[u8]);

    /// Some epochs have ended, and their copies only take up room.
    fn collect_garbage(self: Arc<Self>);
}

pub(crate) struct Coherence {
    only_slot: SlotState,
    /// They take its place once the server has turned out to be a cluster.
    cluster_slots: OnceLock<Box<[SlotState]>>,
    clock: Clock,
    bound_millis: u64,
    observers: RwLock<Vec<Weak<dyn Observer>>>,
}

struct SlotState {
    epoch: AtomicU32,
    confirmed_millis: AtomicU64,
}

impl SlotState {
    fn unconfirmed() -> Self {
        Self { epoch: 0.into(), confirmed_millis: LOST.into() }
    }
}

/// How far the copies of a slot can be trusted now.
#[derive(Clone, Copy)]
pub(crate) struct Freshness {
    pub(crate) epoch: u32,
    /// How far they may trail Redis, if the connection is lost or that is over the bound.
    pub(crate) staleness: Option<Duration>,
}

impl Coherence {
    pub(super) fn new(bound: Duration) -> Self {
        Self {
            only_slot: SlotState::unconfirmed(),
            cluster_slots: OnceLock::new(),
            clock: Clock::system(),
            bound_millis: bound.as_millis() as u64,
            observers: RwLock::default(),
        }
    }

    pub(super) fn become_cluster(&self) {
        self.cluster_slots
            .get_or_init(|| (0..CLUSTER_SLOTS).map(|_| SlotState::unconfirmed()).collect());
    }

    #[inline]
    pub(crate) fn is_cluster(&self) -> bool {
        self.cluster_slots.get().is_some()
    }

    fn slot(&self, slot: usize) -> &SlotState {
        self.cluster_slots.get().map_or(&self.only_slot, |slots| &slots[slot])
    }

    #[inline]
    fn slot_with(&self, key: &[u8]) -> &SlotState {
        self.cluster_slots.get().map_or(&self.only_slot, |slots| &slots[cluster_slot(key)])
    }

    pub(crate) fn bound(&self) -> Duration {
        Duration::from_millis(self.bound_millis)
    }

    #[inline]
    pub(super) fn slot_of(&self, key: &[u8]) -> usize {
        if self.is_cluster() { cluster_slot(key) } else { 0 }
    }

    #[inline]
    pub(crate) fn epoch(&self, key: &[u8]) -> u32 {
        self.slot_with(key).epoch.load(Ordering::Acquire)
    }

    #[inline]
    pub(crate) fn freshness(&self, key: &[u8]) -> Freshness {
        let slot = self.slot_with(key);
        // In this order, a new epoch's time never vouches for an old epoch's copies.
        let confirmed = slot.confirmed_millis.load(Ordering::Acquire);
        let epoch = slot.epoch.load(Ordering::Acquire);
        // In health the bound is far off, which the coarse clock can tell.
        let is_stale = confirmed & LOST != 0
            || self.clock.has_reached(SteadyTime::from_millis(confirmed + self.bound_millis));
        let age = || self.now().duration_since(SteadyTime::from_millis(confirmed & !LOST));
        Freshness { epoch, staleness: is_stale.then(age) }
    }

    pub(crate) fn observe(&self, observer: Weak<dyn Observer>) {
        let mut observers = self.observers.write();
        observers.retain(|observer| observer.strong_count() > 0);
        observers.push(observer);
    }

    /// Unlike `Instant`, it counts the time for which the machine was suspended.
    #[inline]
    pub(crate) fn now(&self) -> SteadyTime {
        self.clock.steady_now()
    }

    pub(crate) fn invalidate(&self, key: &[u8]) {
        self.observers.read().iter().filter_map(Weak::upgrade).for_each(|l1| l1.invalidate(key));
    }

    pub(super) fn collect_garbage(&self) {
        self.observers.read().iter().filter_map(Weak::upgrade).for_each(Observer::collect_garbage);
    }

    /// The new epoch has no copies yet, so it is `confirmed` as of now if invalidations will arrive.
    pub(super) fn start_epoch(&self, slot: usize, confirmed: Option<SteadyTime>) {
        let millis = confirmed.map_or(LOST, SteadyTime::as_millis);
        self.slot(slot).epoch.fetch_add(1, Ordering::AcqRel);
        self.slot(slot).confirmed_millis.store(millis, Ordering::Release);
    }

    /// Has no effect on a slot that is lost, whose mark outweighs any time.
    pub(super) fn confirm(&self, slot: usize, asked: SteadyTime) {
        self.slot(slot).confirmed_millis.fetch_max(asked.as_millis(), Ordering::AcqRel);
    }

    pub(super) fn lose(&self, slot: usize) {
        self.slot(slot).confirmed_millis.fetch_or(LOST, Ordering::AcqRel);
    }
}

/// As the cluster specification has it: only the part in the first braces counts, if there is one.
pub(crate) fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let rest = &key[key.iter().position(|&byte| byte == b'{')? + 1..];
    Some(&rest[..rest.iter().position(|&byte| byte == b'}')?]).filter(|tag| !tag.is_empty())
}

pub(crate) fn cluster_slot(key: &[u8]) -> usize {
    let hashed = hash_tag(key).unwrap_or(key);
    usize::from(crc16::State::<crc16::XMODEM>::calculate(hashed)) % CLUSTER_SLOTS
}

#[cfg(test)]
mod tests {
    use super::cluster_slot;
    use proptest::prelude::*;
    use redis::cluster_routing::Slot;

    proptest! {
        #[test]
        fn slots_are_those_of_the_redis_crate(key in "[ab{}]{0,8}") {
            let slot = Slot::new(cluster_slot(key.as_bytes()) as u16);
            prop_assert_eq!(slot, Some(Slot::for_key(&key)));
        }
    }
}
