//! Reclaiming a stripe that readers never leave free.
//!
//! A tick waits for no lock, so readers that overlap would keep it out for ever. When it has found
//! a stripe busy for a while, it asks the next reader to wait for the write lock in its place. That
//! keeps new readers out, so the wait has a limit, which doubles until it outlasts those inside.

use super::reclaim_held;
use crate::base::sync::Mutex;
use crate::engine::features::Feature;
use crate::engine::shared::Shared;
use crate::engine::stripe_lock::StripeGuard;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

const FIRST_PATIENCE: Duration = Duration::from_micros(250);
/// The pause after a wait that failed is this many times as long, so one slow reader stalls little.
const PAUSE_FACTOR: u32 = 4;
/// More than a step of upkeep handles, since the lock is dear.
const REMINDERS_AN_ASSIST: usize = 128;

/// The stripes that have work, and that upkeep found busy when it last tried them.
#[derive(Default)]
pub(crate) struct Starvation(Mutex<BTreeMap<usize, Starved>>);

struct Starved {
    ask_at: Instant,
    patience: Duration,
}

impl Starvation {
    pub(super) fn note_busy(&self, shared: &Shared, index: usize) {
        let (now, mut stripes) = (Instant::now(), self.0.lock());
        let starved = stripes.entry(index).or_insert(Starved {
            ask_at: now + FIRST_PATIENCE * PAUSE_FACTOR,
            patience: FIRST_PATIENCE,
        });
        if starved.ask_at <= now {
            starved.patience *= 2;
            starved.ask_at = now + starved.patience * PAUSE_FACTOR;
            shared.stripes[index].needs_assist.store(true, Ordering::Relaxed);
            shared.features.set(Feature::Starvation, true);
        }
    }

    pub(super) fn note_free(&self, index: usize) {
        self.0.lock().remove(&index);
    }

    /// Forgets the stripes that have no work left.
    pub(super) fn review(&self, shared: &Shared) {
        let mut stripes = self.0.lock();
        stripes
            .retain(|&index, _| shared.clock.read().has_reached(shared.stripes[index].next_due()));
        if stripes.is_empty() {
            shared.features.set(Feature::Starvation, false);
        }
    }
}

/// Reclaims a little from the stripe `index`, if upkeep has asked for that. No lock is held.
#[cold]
pub(crate) fn assist(shared: &Shared, index: usize) {
    let (lock, stripes) = (&shared.stripes[index], &shared.starvation.0);
    let is_asked = &lock.needs_assist;
    if !is_asked.load(Ordering::Relaxed) || !is_asked.swap(false, Ordering::Relaxed) {
        return;
    }
    let patience = stripes.lock().get(&index).map(|starved| starved.patience);
    let Some(patience) = patience else { return };
    let Some(stripe) = lock.write_within(patience) else { return };
    reclaim_held(shared, StripeGuard { index, stripe }, REMINDERS_AN_ASSIST);
    // That patience was enough, so the next tick may ask for the same at once.
    stripes.lock().insert(index, Starved { ask_at: Instant::now(), patience: patience / 2 });
}
