//! Locking the stripes of several keys, and overlapping the cache misses of their lookups.

use crate::Result;
use crate::engine::Shared;
use crate::keyspace::{KeyName, Name, Stripe};
use smallvec::SmallVec;

pub(super) type StripeList = SmallVec<[usize; 8]>;

/// How many lookups `warm` overlaps: about what the first cache level holds on to.
const WARMED_AT_ONCE: usize = 64;
/// With fewer, the processor overlaps them as well by itself.
const FEWEST_WARMED: usize = 4;

/// The keys of one call.
pub(super) struct Batch<'k> {
    /// Each with the place of its stripe in `stripes`.
    pub(super) keys: SmallVec<[(Name<'k>, usize); 4]>,
    /// In ascending order, which keeps callers on `["a", "b"]` and `["b", "a"]` from deadlocking,
    /// and each once, since a lock is not reentrant.
    pub(super) stripes: StripeList,
}

impl<'k> Batch<'k> {
    pub(super) fn new(shared: &Shared, names: &'k [KeyName]) -> Result<Self> {
        /// A key's stripe and number in one word sort twice as fast as a pair.
        const NUMBER_BITS: u32 = 48;
        let mut keys = SmallVec::<[_; 4]>::with_capacity(names.len());
        let mut order = SmallVec::<[u64; 4]>::with_capacity(names.len());
        for (number, name) in (0..).zip(names) {
            keys.push((name.checked()?, 0));
            order.push((shared.stripe_of(name.hash()) as u64) << NUMBER_BITS | number);
        }
        order.sort_unstable();
        let mut stripes = StripeList::with_capacity(names.len().min(shared.stripes.len()));
        for &word in &order {
            let stripe = (word >> NUMBER_BITS) as usize;
            if stripes.last() != Some(&stripe) {
                stripes.push(stripe);
            }
            keys[(word % (1 << NUMBER_BITS)) as usize].1 = stripes.len() - 1;
        }
        Ok(Self { keys, stripes })
    }

    /// The keys, in runs that are short enough to `warm`.
    pub(super) fn runs(&self) -> impl Iterator<Item = &[(Name<'k>, usize)]> {
        self.keys.chunks(WARMED_AT_ONCE)
    }
}

/// Starts loading the entries of the first `keys`, whose stripes `held` finds by their places.
///
/// Each pass makes one step of every lookup, and no step of a pass waits for another.
#[inline]
pub(super) fn warm<'a>(keys: &[(Name<'_>, usize)], held: impl Fn(usize) -> &'a Stripe) {
    if keys.len() < FEWEST_WARMED {
        return;
    }
    let mut lookups = [None; WARMED_AT_ONCE];
    for (lookup, &(name, place)) in lookups.iter_mut().zip(keys) {
        let hash = name.hash.tag().table_hash();
        *lookup = held(place).table().segment_for(hash).map(|segment| (segment, hash));
    }
    let lookups = || lookups.iter().take(keys.len()).flatten();
    lookups().for_each(|(segment, hash)| segment.warm(*hash));
    let mut entries = [None; WARMED_AT_ONCE];
    for (entry, (segment, hash)) in entries.iter_mut().zip(lookups()) {
        *entry = segment.find(*hash, |_| true);
    }
    entries.iter().take(keys.len()).flatten().for_each(|entry| entry.warm());
}
