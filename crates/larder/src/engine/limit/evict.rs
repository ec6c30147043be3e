//! Making room: from which stripes, and how much.

use super::Lack;
use super::sweep::Turn;
use crate::Blob;
use crate::engine::namespace::Pin;
use crate::engine::shared::Shared;
use crate::engine::slot::{Slot, WriteSet};
use crate::engine::stripe_lock::StripeGuard;
use crate::keyspace::{KeyHash, Name, Queue, Scarce, Spared, Stripe, Usage};
use larder_collections::table::crowding;
use std::collections::BTreeSet;

/// How many keys a commit evicts under its own locks, or anyone under one lock.
const VICTIMS_A_STEP: usize = 16;
/// One commit in this many checks that its stripe has its fair share.
const FAIRNESS_SAMPLE: u64 = 8;

/// Keys that may not be evicted, each after the id of its store, in ascending order.
pub(super) type Protected = [(u64, KeyHash, Blob)];

/// What a stripe may evict, scaled by how many of the keys it is meant to get.
#[inline]
fn fullness(shared: &Shared, index: usize, scarce: Scarce) -> f64 {
    let middle = (index as f64 + 0.5) / shared.stripes.len() as f64;
    scarce.of(shared.stripes[index].evictable.get()) as f64 / crowding(middle)
}

/// Whether a stripe would stay too small if it always paid for its own new keys.
#[inline]
fn is_underfed(shared: &Shared, index: usize, scarce: Scarce, dice: u64) -> bool {
    let other = (dice / FAIRNESS_SAMPLE) as usize % shared.stripes.len();
    dice.is_multiple_of(FAIRNESS_SAMPLE)
        && fullness(shared, index, scarce) * 1.5 < fullness(shared, other, scarce)
}

/// How many keys have left the small queue for the main one, since it had `small_keys`. In a round of
/// the small queues they count as given, so that all of those move at one pace.
#[inline]
fn promoted(round: Option<Queue>, small_keys: i64, stripe: &Stripe) -> usize {
    if round == Some(Queue::Small) { (small_keys - stripe.small_keys()) as usize } else { 0 }
}

/// Evicts from the stripes that a commit holds until its growth is reserved, and says if it is.
///
/// The write set keeps an undo log, so a commit that does not get there brings the victims back.
pub(crate) fn evict_nearby<'s>(
    shared: &'s Shared,
    held: &mut [StripeGuard<'_>],
    writes: &mut WriteSet,
    mut lack: Lack<'s>,
) -> bool {
    let written = writes.written_hashes();
    let dice = written.first().map_or(1, |hash| hash.0 >> 8);
    let mut victims = 0;
    for held in held {
        if is_underfed(shared, held.index, lack.scarce, dice) {
            continue;
        }
        let mut spared = Spared::new();
        let mut outcome = Err(lack);
        while outcome.is_err()
            && victims < VICTIMS_A_STEP
            && let Some(Turn { queue }) = lack.level.sweep.take_turn(shared.id)
        {
            let is_written = |hash| written.binary_search(&hash).is_ok();
            let small_keys = held.stripe.small_keys();
            let Some((hash, key)) =
                held.stripe.next_victim(lack.scarce, queue, is_written, &mut spared)
            else {
                break;
            };
            if let promoted @ 1.. = promoted(queue, small_keys, &held.stripe) {
                lack.level.sweep.note_given(shared.id, promoted);
            }
            Slot::evict(shared, &mut held.stripe, writes, Name { hash, bytes: &key });
            victims += 1;
            outcome = shared.limit.reserve(writes.growth).inspect_err(|&next| lack = next);
        }
        held.stripe.put_back(spared);
        if outcome.is_ok() {
            return true;
        }
    }
    false
}

/// Evicts while something that `growth` adds to is over the limit of `level`.
pub(super) fn evict_excess(level: &Shared, growth: Usage, protected: &Protected) {
    let excess = |change| level.limit.scarce(growth, change);
    let mut eviction = Eviction { excess, protected, exhausted: BTreeSet::new() };
    // The stores that have nothing more to give.
    let mut spent = BTreeSet::new();
    while let Some(scarce) = excess(Usage::default()) {
        let Some(turn) = level.limit.sweep.turn() else {
            if eviction.step(level, scarce, None, VICTIMS_A_STEP).is_none() {
                return;
            }
            continue;
        };
        let store = Pin::upgrade(&turn.store);
        let given =
            store.as_ref().and_then(|store| eviction.step(store, scarce, turn.queue, turn.keys));
        if given != Some(0) {
            level.limit.sweep.note_given(turn.id, given.unwrap_or(0));
        }
        if given.is_some() {
            continue;
        }
        spent.insert(turn.id);
        if let Some(store) = store.filter(|store| store.id != level.id) {
            let _stripes = store.read_all();
            if store.evictable().keys == 0 {
                store.leave_sweeps();
            }
        }
        let may_give = |store: &Shared| !spent.contains(&store.id) && store.evictable().keys > 0;
        if !may_give(level) && !level.limit.sweep.any_inside(may_give) {
            return;
        }
    }
}

struct Eviction<'a, F> {
    /// What is scarce, after a change that has not been counted yet.
    excess: F,
    protected: &'a Protected,
    /// The stripes that had no key to give, each after the id of its store.
    exhausted: BTreeSet<(u64, usize)>,
}

impl<F: Fn(Usage) -> Option<Scarce>> Eviction<'_, F> {
    /// Has the fullest stripe give about `most` keys, and counts them. `None` if no stripe is left.
    fn step(
        &mut self,
        shared: &Shared,
        scarce: Scarce,
        queue: Option<Queue>,
        most: usize,
    ) -> Option<usize> {
        let is_open = |index: &usize| !self.exhausted.contains(&(shared.id, *index));
        let candidates = (0..shared.stripes.len()).filter(is_open);
        let fullness = candidates.map(|index| (fullness(shared, index, scarce), index));
        let (_, index) =
            fullness.filter(|&(fullness, _)| fullness > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let is_protected = |hash| {
            self.protected.binary_search_by_key(&(shared.id, hash), |key| (key.0, key.1)).is_ok()
        };
        Some(WriteSet::for_upkeep(shared, StripeGuard::lock(shared, index), |stripe, writes| {
            let (mut spared, mut given) = (Spared::new(), 0);
            // A stripe gives only a part of its keys at a time, so that others give their oldest too.
            let share =
                (stripe.evictable().keys as usize / VICTIMS_A_STEP).clamp(1, VICTIMS_A_STEP);
            while given < share.min(most) {
                let Some(scarce) = (self.excess)(writes.growth) else { break };
                let small_keys = stripe.small_keys();
                let Some((hash, key)) =
                    stripe.next_victim(scarce, queue, is_protected, &mut spared)
                else {
                    self.exhausted.insert((shared.id, index));
                    break;
                };
                given += 1 + promoted(queue, small_keys, stripe);
                Slot::evict(shared, stripe, writes, Name { hash, bytes: &key });
            }
            stripe.put_back(spared);
            given
        }))
    }
}
