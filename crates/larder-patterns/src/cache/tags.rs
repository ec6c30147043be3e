//! Which entries of a cache have which tags.
//!
//! An entry is listed from before it is stored until it is dropped. So the index follows expiry,
//! eviction, rollback and restores by itself, and never outgrows the entries that exist.

use larder::Blob;
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// A load during which more tags than this were invalidated is not stored, whichever they were.
const REMEMBERED_INVALIDATIONS: usize = 4_096;
/// About what the index and the entry take for a tag, besides its text and the entry's key.
const BYTES_A_TAG: usize = 112;

#[derive(Default)]
pub(super) struct TagIndex {
    state: Mutex<State>,
    hasher: ahash::RandomState,
}

#[derive(Default)]
struct State {
    /// The key of each entry, by its tag and its serial number.
    keys: BTreeMap<(Blob, u64), Blob>,
    last_serial: u64,
    /// The hashes of the latest tags that were invalidated, the newest first.
    invalidated: VecDeque<u64>,
    invalidations: u64,
}

/// How many invalidations there had been when a load began.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Began(u64);

impl Began {
    pub(super) const AT_FIRST: Self = Self(0);
}

/// An entry's tags, which stay in the index until this is dropped.
pub(super) struct Tags {
    index: Arc<TagIndex>,
    serial: u64,
    tags: Vec<Blob>,
    pub(super) weight_bytes: usize,
}

impl TagIndex {
    /// Lists an entry that is about to be stored at `key`.
    pub(super) fn list(self: &Arc<Self>, key: &[u8], tags: Vec<Blob>) -> Tags {
        let weight_bytes =
            key.len() + tags.iter().map(|tag| BYTES_A_TAG + tag.len()).sum::<usize>();
        let (key, mut state) = (Blob::from(key), self.state.lock());
        state.last_serial += 1;
        let serial = state.last_serial;
        state.keys.extend(tags.iter().map(|tag| ((tag.clone(), serial), key.clone())));
        Tags { index: self.clone(), serial, tags, weight_bytes }
    }

    pub(super) fn begin_load(&self) -> Began {
        Began(self.state.lock().invalidations)
    }

    /// Keeps the loads under way from storing a value with `tag`, and gives the keys that may have one.
    pub(super) fn invalidate(&self, tag: &Blob) -> Vec<Blob> {
        let (hash, mut state) = (self.hasher.hash_one(tag), self.state.lock());
        state.invalidations += 1;
        state.invalidated.truncate(REMEMBERED_INVALIDATIONS - 1);
        state.invalidated.push_front(hash);
        let listed = state.keys.range((tag.clone(), 0)..=(tag.clone(), u64::MAX));
        listed.map(|(_, key)| key.clone()).collect()
    }

    /// Every pair of a tag and a key is that of one of `entries`, and the reverse.
    #[cfg(test)]
    fn check_invariants<'a>(&self, entries: impl Iterator<Item = &'a (Blob, Tags)>) {
        let pairs = entries.flat_map(|(key, tags)| {
            tags.tags.iter().map(|tag| ((tag.clone(), tags.serial), key.clone()))
        });
        let state = self.state.lock();
        assert_eq!(state.keys, pairs.collect());
        assert!(state.invalidated.len() <= REMEMBERED_INVALIDATIONS);
    }
}

impl Tags {
    pub(super) fn contains(&self, tag: &Blob) -> bool {
        self.tags.contains(tag)
    }

    /// It is not if the entry came from another store, with a fork.
    #[inline]
    pub(super) fn is_listed_in(&self, index: &Arc<TagIndex>) -> bool {
        Arc::ptr_eq(&self.index, index)
    }

    pub(super) fn were_invalidated_since(&self, Began(before): Began) -> bool {
        let state = self.index.state.lock();
        let since = (state.invalidations - before) as usize;
        let is_among = |hash| state.invalidated.range(..since).any(|&other| other == hash);
        since > state.invalidated.len()
            || self.tags.iter().map(|tag| self.index.hasher.hash_one(tag)).any(is_among)
    }
}

impl Drop for Tags {
    fn drop(&mut self) {
        let mut state = self.index.state.lock();
        self.tags.drain(..).for_each(|tag| _ = state.keys.remove(&(tag, self.serial)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use larder::ToBytes;
    use proptest::{collection::vec, proptest};

    proptest! {
        #[test]
        fn it_agrees_with_a_list_of_entries(steps in vec((0..3_u8, 0..4_u8, vec(0..5_u8, 0..3)), 0..60)) {
            let (index, mut entries) = (Arc::<TagIndex>::default(), Vec::<(Blob, Tags)>::new());
            for (step, number, tags) in steps {
                let name = number.to_blob();
                match step {
                    0 => {
                        let tags = index.list(&name, tags.iter().map(u8::to_blob).collect());
                        entries.push((name, tags));
                    }
                    1 => entries.retain(|(key, _)| *key != name),
                    _ => {
                        let (began, keys) = (index.begin_load(), index.invalidate(&name));
                        let tagged = entries.iter().filter(|(_, tags)| tags.contains(&name));
                        assert!(tagged.map(|(key, _)| key).eq(&keys));
                        for (_, tags) in &entries {
                            assert_eq!(tags.were_invalidated_since(began), tags.contains(&name));
                        }
                    }
                }
                index.check_invariants(entries.iter());
            }
        }
    }

    #[test]
    fn a_load_that_outlasts_what_is_remembered_counts_as_invalidated() {
        let index = Arc::<TagIndex>::default();
        let (began, entry) =
            (index.begin_load(), (Blob::default(), index.list(b"", vec!["own".to_blob()])));
        (0..REMEMBERED_INVALIDATIONS).for_each(|other| _ = index.invalidate(&other.to_blob()));
        assert!(!entry.1.were_invalidated_since(began));
        index.invalidate(&"other".to_blob());
        assert!(entry.1.were_invalidated_since(began));
        index.check_invariants([&entry].into_iter());
    }
}
