//! Building a store from an image and the commits after it.

use super::{Journal, Malformed};
use crate::features::Feature;
use crate::keyspace::Held;
use crate::slot::{Ledger, Replay, reclaim};
use crate::{Clock, Limits, Store, StoreBuilder, Timestamp};
use larder_collections::portable::Source;
use std::sync::Arc;

/// A store in which nothing expires and nothing is evicted until it is finished.
#[derive(Debug)]
pub struct Loader {
    store: Store,
    limits: Limits,
    tolerates_missing_keys: bool,
    reached: Timestamp,
}

impl Loader {
    /// An empty store.
    pub fn new(settings: StoreBuilder) -> Self {
        let store = settings.build();
        let limits = store.limits();
        store.set_limits(Limits::default());
        Self { store, limits, tolerates_missing_keys: false, reached: Timestamp::EPOCH }
    }

    /// The store's clock.
    pub fn clock(&self) -> &Clock {
        self.store.clock()
    }

    /// Whether an image's records may be loaded by several threads. That makes the order of
    /// iteration a matter of chance, which a seed promises that it is not.
    pub fn allows_any_order(&self) -> bool {
        !self.store.0.is_seeded()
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
        let mut replay = Replay { shared, input, tolerates_missing_keys, changes: 0 };
        replay.run().map(|()| replay.changes)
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

    /// Keys have been lost, so changes to them are passed over from now on.
    pub fn tolerate_missing_keys(&mut self) {
        self.tolerates_missing_keys = true;
    }

    /// The store's clock has once shown `time`, and must never show an earlier one.
    pub fn reach(&mut self, time: Timestamp) {
        self.reached = self.reached.max(time);
    }

    /// Connects `journal`, and only then removes what has expired or is over the limits.
    pub fn finish(self, journal: Option<Arc<dyn Journal>>) -> Store {
        let shared = &*self.store.0;
        shared.clock.reach(self.reached);
        if let Some(journal) = journal {
            shared.journal.get_or_init(|| journal);
            shared.features.turn_on(Feature::Journal);
        }
        for (index, shard) in shared.shards.iter().enumerate() {
            if shard.next_due() != Timestamp::NEVER {
                let (mut held, mut ledger) =
                    (Held::lock(shared, index), Ledger::for_upkeep(shared));
                reclaim(shared, shard, &mut held.stripe, &mut ledger, usize::MAX);
                ledger.commit_and_finish(shared, held);
            }
        }
        if shared.shards.iter().any(|shard| shard.next_due() != Timestamp::NEVER) {
            shared.upkeep.ring(shared);
        }
        self.store.set_limits(self.limits);
        self.store
    }
}
