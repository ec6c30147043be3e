//! The leases and places in line that a [`Remote`](crate::Remote) has to give back when it closes.

use larder::{Blob, SteadyTime};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

/// `R` says how each is given back. None is dropped under the lock, since it may own another.
pub(super) struct Holdings<R> {
    entries: Mutex<HashMap<HoldingId, Entry<R>, ahash::RandomState>>,
    numbers: AtomicU64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum HoldingId {
    /// A guard removes it.
    Guarded(u64),
    /// Its user may just forget it, so it goes when its lease has run out.
    Token(Blob),
}

struct Entry<R> {
    release: R,
    lapses: Option<SteadyTime>,
}

impl<R> Holdings<R> {
    pub(super) fn new() -> Self {
        Self { entries: Mutex::default(), numbers: AtomicU64::new(0) }
    }

    pub(super) fn add(&self, release: R) -> HoldingId {
        let id = HoldingId::Guarded(self.numbers.fetch_add(1, Ordering::Relaxed));
        self.entries.lock().insert(id.clone(), Entry { release, lapses: None });
        id
    }

    pub(super) fn add_until(&self, token: Blob, release: R, lapses: SteadyTime, now: SteadyTime) {
        let mut entries = self.entries.lock();
        let mut lapsed = Vec::new();
        if entries.len() == entries.capacity() {
            let has_lapsed = |entry: &Entry<R>| entry.lapses.is_some_and(|time| time <= now);
            lapsed.extend(entries.extract_if(|_, entry| has_lapsed(entry)));
            // As many again are added before the next look.
            let live = entries.len();
            entries.reserve(live);
        }
        let old = entries.insert(HoldingId::Token(token), Entry { release, lapses: Some(lapses) });
        drop(entries);
        drop((lapsed, old));
    }

    pub(super) fn prolong(&self, id: &HoldingId, lapses: SteadyTime) {
        if let Some(entry) = self.entries.lock().get_mut(id) {
            entry.lapses = Some(lapses);
        }
    }

    pub(super) fn take(&self, id: &HoldingId) -> Option<R> {
        self.entries.lock().remove(id).map(|entry| entry.release)
    }

    pub(super) fn take_all(&self) -> Vec<R> {
        self.entries.lock().drain().map(|(_, entry)| entry.release).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{Holdings, SteadyTime};
    use larder::ToBytes;

    #[test]
    fn forgotten_tokens_go_and_the_rest_stay() {
        let (holdings, at) = (Holdings::new(), SteadyTime::from_millis);
        let guarded = holdings.add(u64::MAX);
        (0..10_000).for_each(|now| holdings.add_until(now.to_blob(), now, at(now + 10), at(now)));
        assert_eq!(holdings.take(&guarded), Some(u64::MAX));
        let left = holdings.take_all();
        assert!(left.len() < 100 && (9_990..10_000).all(|live| left.contains(&live)), "{left:?}");
    }
}
