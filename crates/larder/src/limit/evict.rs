//! Making room: from which stripes, and how much.

use crate::features::Feature;
use crate::keyspace::{Held, KeyHash, Name, Scarce, Spared, Usage};
use crate::slot::{Ledger, Slot};
use crate::store::Shared;
use crate::upkeep::reclaim_step;
use crate::{Blob, Result, Tick};
use larder_collections::table::crowding;

/// How many keys a commit evicts under its own locks, or anyone under one lock.
const VICTIMS_A_STEP: usize = 16;
/// One commit in this many checks that its stripe has its fair share.
const FAIRNESS_SAMPLE: u64 = 8;

/// A commit that does not fit.
pub(crate) struct Shortfall {
    /// Its net growth.
    pub(crate) growth: Usage,
    /// The keys that it wrote, in ascending order. They may not be evicted to make room for it.
    pub(crate) written: Vec<(KeyHash, Blob)>,
    /// How much of those the policy covers.
    own: Usage,
}

impl Shortfall {
    /// For a commit that holds `held` and has written `written`.
    pub(crate) fn new(
        shared: &Shared,
        held: &[Held<'_>],
        growth: Usage,
        written: Vec<(KeyHash, Blob)>,
    ) -> Self {
        let own = written.iter().map(|(hash, key)| {
            Held::find(held, shared.stripe_of(*hash))
                .evictable_part(Name { hash: *hash, bytes: key })
        });
        Self { growth, own: own.sum(), written }
    }

    /// Refuses the commit unless evicting all that may go would make it fit.
    pub(crate) fn check(&self, shared: &Shared) -> Result<()> {
        let evictable =
            shared.shards.iter().map(|shard| shard.evictable.get()).sum::<Usage>() - self.own;
        let Some(scarce) = shared.limit.scarce(self.growth, self.growth - evictable) else {
            return Ok(());
        };
        let error = shared.limit.refusal(scarce, self.growth, evictable);
        Err(if let [(_, key)] = &self.written[..] { error.on_key(key) } else { error })
    }

    /// Evicts until what has been reserved for the commit is within the limit. No lock is held.
    pub(crate) fn evict(&self, shared: &Shared) {
        evict_excess(shared, self.growth, &self.written);
    }
}

/// What a stripe may evict, scaled by how many of the keys it is meant to get.
#[inline]
fn fullness(shared: &Shared, index: usize, scarce: Scarce) -> f64 {
    let middle = (index as f64 + 0.5) / shared.shards.len() as f64;
    scarce.of(shared.shards[index].evictable.get()) as f64 / crowding(middle)
}

/// Whether a stripe would stay too small if it always paid for its own new keys.
#[inline]
fn is_underfed(shared: &Shared, index: usize, scarce: Scarce, dice: u64) -> bool {
    let other = (dice / FAIRNESS_SAMPLE) as usize % shared.shards.len();
    dice.is_multiple_of(FAIRNESS_SAMPLE)
        && fullness(shared, index, scarce) * 1.5 < fullness(shared, other, scarce)
}

/// Evicts from the stripes that a commit holds until its growth is reserved, and says if it is.
///
/// The ledger keeps an undo log, so a commit that does not get there brings the victims back.
pub(crate) fn evict_nearby(
    shared: &Shared,
    held: &mut [Held<'_>],
    ledger: &mut Ledger,
    mut scarce: Scarce,
) -> bool {
    let written = ledger.written_hashes();
    let dice = written.first().map_or(1, |hash| hash.0 >> 8);
    let mut victims = 0;
    for held in held {
        if is_underfed(shared, held.index, scarce, dice) {
            continue;
        }
        let mut spared = Spared::new();
        let mut outcome = Err(scarce);
        while outcome.is_err() && victims < VICTIMS_A_STEP {
            let is_written = |hash| written.binary_search(&hash).is_ok();
            let Some((hash, key)) = held.stripe.next_victim(scarce, is_written, &mut spared) else {
                break;
            };
            Slot::evict(shared, &mut held.stripe, ledger, Name { hash, bytes: &key });
            victims += 1;
            outcome = shared.limit.reserve(ledger.growth).inspect_err(|&next| scarce = next);
        }
        held.stripe.put_back(spared);
        if outcome.is_ok() {
            return true;
        }
    }
    false
}

/// Reserves room for a commit that has rolled back, and returns it for the next run to spend.
///
/// Reserving before evicting keeps other writers from taking the room first.
pub(crate) fn make_room(shared: &Shared, shortfall: &Shortfall) -> Result<Usage> {
    let growth = shortfall.growth;
    while shared.limit.scarce(growth, growth).is_some()
        && reclaim_step(shared, &mut Tick::default())
    {}
    // Halfway through a change of the limits, a write that fits both the old and the new may not.
    let settled = shared.limit.settings.lock();
    shortfall.check(shared)?;
    drop(settled);
    let credit = Usage { keys: growth.keys.max(0), bytes: growth.bytes.max(0) };
    shared.limit.used.add(credit);
    let mut unspent = Unspent { shared, credit };
    shortfall.evict(shared);
    Ok(std::mem::take(&mut unspent.credit))
}

/// Gives a reservation back if a victim's `Drop` panics, since the commit then never runs again.
struct Unspent<'s> {
    shared: &'s Shared,
    credit: Usage,
}

impl Drop for Unspent<'_> {
    fn drop(&mut self) {
        if self.credit != Usage::default() {
            self.shared.limit.used.add(Usage::default() - self.credit);
        }
    }
}

/// Evicts from the fullest stripes while something that `growth` adds to is over its limit.
pub(super) fn evict_excess(shared: &Shared, growth: Usage, protected: &[(KeyHash, Blob)]) {
    let excess = |change| {
        shared.limit.scarce(growth, change).filter(|_| shared.features.get().has(Feature::Limit))
    };
    let is_protected = |hash| protected.binary_search_by_key(&hash, |(hash, _)| *hash).is_ok();
    let mut exhausted = vec![false; shared.shards.len()];
    while let Some(scarce) = excess(Usage::default()) {
        let candidates = (0..shared.shards.len()).filter(|&index| !exhausted[index]);
        let fullness = candidates.map(|index| (fullness(shared, index, scarce), index));
        let Some((_, index)) =
            fullness.filter(|&(fullness, _)| fullness > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))
        else {
            return;
        };
        let (mut held, mut ledger, mut spared) =
            (Held::lock(shared, index), Ledger::for_upkeep(shared), Spared::new());
        // A stripe gives only a part of its keys at a time, so that others give their oldest too.
        let share =
            (held.stripe.evictable().keys as usize / VICTIMS_A_STEP).clamp(1, VICTIMS_A_STEP);
        for _ in 0..share {
            let Some(scarce) = excess(ledger.growth) else { break };
            let Some((hash, key)) = held.stripe.next_victim(scarce, is_protected, &mut spared)
            else {
                exhausted[index] = true;
                break;
            };
            Slot::evict(shared, &mut held.stripe, &mut ledger, Name { hash, bytes: &key });
        }
        held.stripe.put_back(spared);
        ledger.commit_and_finish(shared, held);
    }
}
