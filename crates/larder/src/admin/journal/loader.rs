//! Building a store from an image and the commits after it.

use crate::base::{ClockState, StoreClock};
use crate::engine::{Feature, Journal, Replay, Shape, StripeGuard, move_key, reclaim_held};
use crate::{Blob, Limits, ManualClock, Result, Store, StoreBuilder};
use larder_collections::portable::{Malformed, Source};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A store in which nothing expires and nothing is evicted until it is finished.
#[derive(Debug)]
pub struct Loader {
    store: Store,
    limits: Limits,
    tolerates_missing_keys: bool,
    /// The latest that the files record, until the clock is started.
    clock: Option<ClockState>,
    /// The same for each namespace that has a clock of its own, by its id.
    own_clocks: Mutex<BTreeMap<u64, ClockState>>,
}

impl Loader {
    /// An empty store.
    pub fn new(settings: StoreBuilder) -> Self {
        let store = settings.build();
        store.0.family.upkeep.pause();
        let limits = store.limits();
        store.set_limits(Limits::default());
        let (clock, own_clocks) = (Some(ClockState::default()), Mutex::default());
        Self { store, limits, tolerates_missing_keys: false, clock, own_clocks }
    }

    /// Whether an image's records may be loaded by several threads. That makes the order of
    /// iteration a matter of chance, which a seed promises that it is not.
    pub fn allows_any_order(&self) -> bool {
        self.store.0.dice.is_none()
    }

    /// Loads a record of an image, or whole commits, and counts the keys or changes.
    ///
    /// `refill` puts the next piece in an empty buffer, or says that there is none.
    ///
    /// # Errors
    /// If the bytes break the format or do not fit the store. The changes before have been made.
    pub fn apply(&self, refill: &mut dyn FnMut(&mut Vec<u8>) -> bool) -> Result<u64, Malformed> {
        let (shared, tolerates_missing_keys) = (&*self.store.0, self.tolerates_missing_keys);
        let input = Source::new(refill, shared.seed);
        let mut replay =
            Replay { input, tolerates_missing_keys, clocks: &self.own_clocks, changes: 0 };
        replay.run(shared).map(|()| replay.changes)
    }

    /// [`apply`](Self::apply), from one piece.
    ///
    /// # Errors
    /// As that.
    pub fn apply_whole(&self, mut bytes: Vec<u8>) -> Result<u64, Malformed> {
        self.apply(&mut |piece| {
            *piece = std::mem::take(&mut bytes);
            !piece.is_empty()
        })
    }

    /// Moves each key of the root for which `place` gives a namespace and a new name, with its
    /// deadline and retention. It serves a change of layout between two formats.
    ///
    /// A key stays if the name of its namespace is too long.
    pub fn move_keys(&self, place: impl Fn(&[u8]) -> Option<(Blob, Blob)>) {
        let root = &*self.store.0;
        for lock in &root.stripes {
            let moves = Vec::from_iter(lock.read().table().iter().filter_map(|entry| {
                let (namespace, new_key) = place(entry.key())?;
                root.check_child(&namespace).ok()?;
                Some((Blob::from(entry.key()), namespace, new_key))
            }));
            for (key, namespace, new_key) in moves {
                move_key(root, &key, &root.open_child(&namespace), &new_key);
            }
        }
    }

    /// Keys have been lost, so changes to them are passed over from now on.
    pub fn tolerate_missing_keys(&mut self) {
        self.tolerates_missing_keys = true;
    }

    /// The files record `state` of the store's clock. The latest counts.
    pub fn note_clock(&mut self, state: ClockState) {
        self.clock.iter_mut().for_each(|latest| latest.keep_later(state));
    }

    /// Continues the store's clock from what has been noted. Nothing may be loaded afterwards.
    pub fn start_clock(&mut self) -> StoreClock {
        self.clock.take().into_iter().for_each(|recorded| self.store.0.clock.resume(recorded));
        StoreClock::clone(&self.store.0.clock)
    }

    /// Connects `journal`, and only then removes what has expired or is over the limits.
    pub fn finish(mut self, journal: Option<Arc<dyn Journal>>) -> Store {
        self.start_clock();
        self.start_own_clocks();
        let shared = &*self.store.0;
        if let Some(journal) = journal {
            shared.family.journal.get_or_init(|| journal);
            shared.for_each_inside(&mut |shared| shared.features.turn_on(Feature::Journal));
        }
        shared.for_each_inside(&mut |shared| {
            let is_timed = |&at: &usize| !shared.stripes[at].next_due().is_never();
            for index in (0..shared.stripes.len()).filter(is_timed) {
                reclaim_held(shared, StripeGuard::lock(shared, index), usize::MAX);
            }
        });
        shared.family.upkeep.resume(shared);
        self.store.set_limits(self.limits);
        self.store
    }

    /// Puts each namespace that had a clock of its own on one that stands where that did.
    fn start_own_clocks(&mut self) {
        let (clocks, mut owners) = (std::mem::take(self.own_clocks.get_mut()), Vec::new());
        self.store.0.for_each_inside(&mut |shared| {
            let place = shared.parent().zip(shared.name().cloned());
            owners.extend(place.zip(clocks.get(&shared.id)));
        });
        // Those inside come first, since a new clock makes a namespace and those inside it anew.
        for ((parent, name), &recorded) in owners.into_iter().rev() {
            let clock = Some(ManualClock::starting_at(recorded.date()));
            let shape = Shape { stripes: None, clock, recorded: Some(recorded) };
            parent.open_child_with(&name, &shape).expect("nobody else has the store yet");
        }
    }
}
