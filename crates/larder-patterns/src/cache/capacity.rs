//! A bound on the number or the size of a cache's entries, which go in CLOCK order: the oldest first,
//! but for a second chance if it has been read.
//!
//! Invariants, verified by `check_invariants`:
//! - `order` and `entries` have the same names, each once.
//! - `bytes` is the sum over `entries`.
//!
//! Every entry of a bounded cache is among them, unless it is being deleted. A name is added under
//! its key's lock, and stays when its entry expires or is invalidated, which may be rolled back.
//! The exception is an entry that a restore brings back after it had gone. That is deleted
//! when the next entry is dropped.

use crate::namespace::Namespace;
use hashbrown::HashMap;
use larder::{Blob, Limits, Store};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// The default bounds in a store without limits, for values of unknown and of known size.
const DEFAULT_ENTRIES: usize = 10_000;
const DEFAULT_BYTES: usize = 256 << 20;
/// About what the store and the queue take for an entry, besides its name and its value.
const ENTRY_BYTES: usize = 192;
/// Under a memory limit, the default is as many values of this size as fit, and at least the second.
const ASSUMED_VALUE_BYTES: usize = 16 << 10;
const LEAST_DEFAULT_ENTRIES: usize = 1_000;
/// Few enough entries share a flag that one seldom gets another's second chance.
const FLAGS_AN_ENTRY: usize = 8;
const FIRST_SWEEP: Duration = Duration::from_secs(60);

/// How much a cache may hold.
#[derive(Clone, Copy, Debug)]
pub(super) enum Capacity {
    Entries(usize),
    ForUnknownSizes,
    /// For values that nothing else would ever remove.
    ForKnownSizes,
}

#[derive(Clone, Copy)]
enum Bound {
    Entries(usize),
    Bytes(usize),
}

impl Default for Bound {
    fn default() -> Self {
        Self::Entries(0)
    }
}

impl Capacity {
    /// That of a cache whose values have a known size, if it needs one.
    pub(super) fn for_known_sizes(store: &Store, ttl: Option<Duration>) -> Option<Self> {
        Some(Self::ForKnownSizes).filter(|it| ttl.is_none() && it.in_store(store).is_some())
    }

    /// `None` if the store's own limits are all that is needed.
    fn in_store(self, store: &Store) -> Option<Bound> {
        if let Self::Entries(entries) = self {
            return Some(Bound::Entries(entries));
        }
        let Limits { max_memory, max_keys, .. } = store.limits();
        match (self, max_memory, max_keys) {
            (Self::ForUnknownSizes, Some(bytes), _) => {
                Some(Bound::Entries((bytes / ASSUMED_VALUE_BYTES).max(LEAST_DEFAULT_ENTRIES)))
            }
            (Self::ForUnknownSizes, None, None) => Some(Bound::Entries(DEFAULT_ENTRIES)),
            (_, None, None) => Some(Bound::Bytes(DEFAULT_BYTES)),
            _ => None,
        }
    }
}

/// What a scan finds the entries under `namespace` by.
pub(super) fn pattern_of_entries(namespace: &Namespace) -> Vec<u8> {
    [&larder::escape_pattern(namespace)[..], b":*"].concat()
}

/// The entries of the caches of one name, in the order in which they go.
#[derive(Default)]
pub(super) struct EvictionQueue {
    state: Mutex<State>,
    /// Set by a hit, at a hash of the value's address. There are none until the cache is full.
    was_read: OnceLock<Box<[AtomicBool]>>,
    /// The store's count of restores, as of the last look for what they have brought back.
    seen_restores: AtomicU64,
}

#[derive(Default)]
struct State {
    order: VecDeque<Blob>,
    entries: HashMap<Blob, Entry, ahash::RandomState>,
    bytes: usize,
    /// The bound at the last trim. A transaction cannot ask the store for its limits.
    last_bound: Bound,
    is_trim_scheduled: bool,
    is_sweep_scheduled: bool,
}

struct Entry {
    address: usize,
    bytes: usize,
}

impl EvictionQueue {
    /// Notes that `name`, whose lock the caller holds, now has `value`, which owns `weight_bytes`.
    pub(super) fn note_write<T>(&self, name: &Blob, value: &Arc<T>, weight_bytes: usize) {
        let bytes = ENTRY_BYTES + name.len() + size_of::<T>() + weight_bytes;
        let (entry, mut state) =
            (Entry { address: Arc::as_ptr(value).addr(), bytes }, self.state.lock());
        state.bytes += bytes;
        match state.entries.insert(name.clone(), entry) {
            Some(old) => state.bytes -= old.bytes,
            None => state.order.push_back(name.clone()),
        }
    }

    #[inline]
    pub(super) fn note_read<T>(&self, value: &Arc<T>) {
        // Looking first keeps a hot entry's cache line shared.
        if let Some(flag) = self.flag(Arc::as_ptr(value).addr()).filter(|flag| !flag.load(Relaxed))
        {
            flag.store(true, Relaxed);
        }
    }

    #[inline]
    fn flag(&self, address: usize) -> Option<&AtomicBool> {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let flags = self.was_read.get()?;
        let hash = (address as u64).wrapping_mul(GOLDEN_RATIO) >> 32;
        flags.get(hash as usize & (flags.len() - 1))
    }

    /// Deletes the entries that are over the bound.
    pub(super) fn trim(&self, store: &Store, namespace: &Namespace, max: Capacity) {
        let Some(bound) = max.in_store(store) else {
            let mut state = self.state.lock();
            state.order.clear();
            state.entries.clear();
            (state.bytes, state.last_bound) = (0, Bound::Entries(LEAST_DEFAULT_ENTRIES));
            return;
        };
        let (restores, mut has_dropped) = (store.restores(), false);
        while let Some(name) = self.pop_over(bound) {
            // Removing an object fails only in a store that is closed.
            _ = store.key(name).delete();
            has_dropped = true;
        }
        // A cache that has to drop nothing does not grow past its bound.
        if has_dropped && self.seen_restores.load(Relaxed) != restores {
            self.seen_restores.store(restores, Relaxed);
            self.delete_strays(store, namespace);
        }
    }

    /// Deletes the entries that a restore has brought back, and that nothing would ever drop.
    fn delete_strays(&self, store: &Store, namespace: &Namespace) {
        let is_stray = |name: &Blob| !self.state.lock().entries.contains_key(name);
        for name in store.scan(pattern_of_entries(namespace)).filter(is_stray) {
            // Under its lock, since it may just have been written.
            _ = store.transact_on([&name], |tx| Ok(is_stray(&name) && tx.key(&name).delete()?));
        }
    }

    fn pop_over(&self, bound: Bound) -> Option<Blob> {
        let state = &mut *self.state.lock();
        state.last_bound = bound;
        if !state.is_over_bound() {
            return None;
        }
        self.was_read.get_or_init(|| {
            let flags = (state.order.len() * FLAGS_AN_ENTRY).next_power_of_two();
            (0..flags).map(|_| false.into()).collect()
        });
        // The chances end before the newest entry comes to the front.
        for _ in 2..state.order.len() {
            if !self.flag(state.entries[&state.order[0]].address)?.swap(false, Relaxed) {
                break;
            }
            state.order.rotate_left(1);
        }
        state.pop()
    }

    /// Has upkeep [`trim`](Self::trim), for a transaction, whose rollback would undo that.
    pub(super) fn trim_soon(self: &Arc<Self>, store: &Store, namespace: &Namespace, max: Capacity) {
        let mut state = self.state.lock();
        if state.is_over_bound() && !std::mem::replace(&mut state.is_trim_scheduled, true) {
            drop(state);
            let (queue, namespace) = (self.clone(), namespace.clone());
            store.schedule(store.steady_now(), move |store| {
                queue.state.lock().is_trim_scheduled = false;
                queue.trim(store, &namespace, max);
            });
        }
    }

    /// Has the store keep this for as long as it has entries, so that the next cache of its name
    /// counts them too.
    pub(super) fn outlive_cache(self: &Arc<Self>, store: &Store) {
        let mut state = self.state.lock();
        if !state.order.is_empty() && !std::mem::replace(&mut state.is_sweep_scheduled, true) {
            drop(state);
            self.clone().sweep_after(store, FIRST_SWEEP);
        }
    }

    fn sweep_after(self: Arc<Self>, store: &Store, pause: Duration) {
        store.schedule(store.steady_now() + pause, move |store| {
            while self.forget_oldest_if_gone(store) {}
            let mut state = self.state.lock();
            state.is_sweep_scheduled = !state.order.is_empty();
            if state.is_sweep_scheduled {
                drop(state);
                self.sweep_after(store, pause.saturating_mul(2));
            }
        });
    }

    fn forget_oldest_if_gone(&self, store: &Store) -> bool {
        let Some(name) = self.state.lock().order.front().cloned() else { return false };
        let forgotten = store.transact_on([&name], |tx| {
            let (exists, mut state) = (tx.key(&name).exists()?, self.state.lock());
            Ok(!exists && state.order.front() == Some(&name) && state.pop().is_some())
        });
        forgotten.unwrap_or(false)
    }
}

impl State {
    fn is_over_bound(&self) -> bool {
        match self.last_bound {
            Bound::Entries(most) => self.order.len() > most,
            // A value that is larger than the bound stays until the next write.
            Bound::Bytes(most) => self.bytes > most && self.order.len() > 1,
        }
    }

    fn pop(&mut self) -> Option<Blob> {
        let name = self.order.pop_front()?;
        self.bytes -= self.entries.remove(&name)?.bytes;
        Some(name)
    }

    #[cfg(test)]
    fn check_invariants(&self) {
        let names: std::collections::BTreeSet<_> = self.order.iter().collect();
        assert_eq!((names.len(), names), (self.order.len(), self.entries.keys().collect()));
        assert_eq!(self.bytes, self.entries.values().map(|entry| entry.bytes).sum::<usize>());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{collection::vec, proptest};

    proptest! {
        /// The model asks the queue for each flag, since values can share one.
        #[test]
        fn it_agrees_with_a_plain_clock(
            by_size: bool,
            steps in vec((0..3_u8, 0..10_u8, 0..400_usize), 0..80),
        ) {
            let (queue, mut plain) = (EvictionQueue::default(), Vec::<(Blob, Arc<u8>, usize)>::new());
            let bound = if by_size { Bound::Bytes(2_000) } else { Bound::Entries(5) };
            let flag = |value: &Arc<u8>| queue.flag(Arc::as_ptr(value).addr());
            for (step, key, weight_bytes) in steps {
                let name = Blob::from(&[key][..]);
                let place = plain.iter().position(|(other, ..)| *other == name);
                if let (0, Some(place)) = (step, place) {
                    queue.note_read(&plain[place].1);
                    assert!(flag(&plain[place].1).is_none_or(|flag| flag.load(Relaxed)));
                    continue;
                }
                let entry = (name, Arc::new(key), ENTRY_BYTES + 2 + weight_bytes);
                queue.note_write(&entry.0, &entry.1, weight_bytes);
                match place {
                    Some(place) => plain[place] = entry,
                    None => plain.push(entry),
                }
                while match by_size {
                    true => plain.iter().map(|entry| entry.2).sum::<usize>() > 2_000,
                    false => plain.len() > 5,
                } {
                    let mut used = Vec::new();
                    let spared = plain[..plain.len() - 2].iter().map_while(|entry| {
                        let flag = flag(&entry.1).filter(|flag| flag.load(Relaxed))?;
                        let address = std::ptr::from_ref(flag);
                        (!used.contains(&address)).then(|| used.push(address))
                    });
                    let spared = spared.count();
                    plain.rotate_left(spared);
                    assert_eq!(queue.pop_over(bound), Some(plain.remove(0).0));
                }
                assert_eq!(queue.pop_over(bound), None);
                let state = queue.state.lock();
                state.check_invariants();
                assert!(state.order.iter().eq(plain.iter().map(|entry| &entry.0)));
            }
        }
    }
}
