//! What one call or transaction has done, kept until it commits or rolls back.

use super::change::{self, Undo};
use super::recorder::OpenKey;
use crate::features::Feature;
use crate::keyspace::{Held, KeyHash, Name, Shard, Stripe, Usage, Value};
use crate::messages::Delivery;
use crate::store::Shared;
use crate::time::Moment;
use crate::upkeep::Junk;
use crate::wait::Signal;
use crate::{Blob, Timestamp};
use smallvec::SmallVec;
use std::cell::Cell;
use std::sync::Arc;

/// Freeing a string this short takes no longer than putting it aside.
const FREED_AT_ONCE_BYTES: usize = 4 << 10;
/// Lists longer than this are not kept for the thread's next call.
const POOLED_RECORDS: usize = 256;
const POOLED_JOURNAL_BYTES: usize = 64 << 10;

thread_local!(static POOL: Cell<Option<Box<Records>>> = const { Cell::new(None) });

/// It ends with `commit`, after `roll_back` if need be, while the stripes are held; then `finish`.
///
/// The default is for a lone call on a store with no feature on, and records next to nothing.
#[derive(Default)]
pub(crate) struct Ledger {
    pub(crate) now: Moment,
    keeps_undo: bool,
    announces: bool,
    journals: bool,
    pub(super) open_key: OpenKey,
    /// Kept only with an undo log.
    pub(super) effect: super::Effect,
    /// The net growth that the limit has not counted yet.
    pub(crate) growth: Usage,
    /// Most calls record nothing, and never make this.
    pub(super) records: Option<Box<Records>>,
}

#[derive(Default)]
pub(super) struct Records {
    pub(super) undo: Vec<Undo>,
    pub(super) signals: Vec<Arc<Signal>>,
    pub(super) deliveries: Vec<Delivery>,
    /// The changes as the journal is to get them.
    pub(super) journal: Vec<u8>,
    /// Whether any of those is more than an expiry or an eviction.
    pub(super) is_asked_for: bool,
    pub(super) tally: Tally,
    /// What was reserved before the call began.
    pub(super) credit: Usage,
    junk: Vec<Junk>,
    needs_upkeep: bool,
}

/// What was removed without being asked for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) expired_keys: u64,
    pub(crate) expired_members: u64,
    pub(crate) evicted: u64,
}

/// A state to roll back to. The default is the start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Savepoint {
    undo: usize,
    signals: usize,
    deliveries: usize,
    journal_bytes: usize,
    is_asked_for: bool,
    tally: Tally,
}

impl Ledger {
    /// A ledger that cannot roll back, for work that is never refused.
    #[inline]
    pub(crate) fn for_upkeep(shared: &Shared) -> Self {
        let features = shared.features.get();
        let (announces, journals) = (features.has(Feature::Events), features.has(Feature::Journal));
        Self { announces, journals, ..Self::default() }
    }

    /// One for a lone call that holds its stripes, if nothing can refuse its commit.
    #[inline]
    pub(crate) fn unless_refusable(shared: &Shared) -> Option<Self> {
        let is_refusable = shared.features.get().has(Feature::Limit)
            || shared.journal.get().is_some_and(|journal| journal.admit().is_err());
        (!is_refusable).then(|| Self::for_upkeep(shared))
    }

    /// A ledger whose instant is before every deadline. It is never committed or finished.
    pub(super) fn for_replay() -> Self {
        Self { now: Moment::at(Timestamp::EPOCH), ..Self::default() }
    }

    /// A ledger that can roll back, and has reserved `credit` already.
    #[inline]
    pub(crate) fn with_undo(shared: &Shared, credit: Usage) -> Self {
        let mut ledger = Self { keeps_undo: true, ..Self::for_upkeep(shared) };
        if credit != Usage::default() {
            (ledger.growth, ledger.records().credit) = (Usage::default() - credit, credit);
        }
        ledger
    }

    #[inline]
    pub(super) fn keeps_undo(&self) -> bool {
        self.keeps_undo
    }

    #[inline]
    pub(super) fn announces(&self) -> bool {
        self.announces
    }

    #[inline]
    pub(super) fn journals(&self) -> bool {
        self.journals
    }

    #[inline]
    pub(super) fn records_anything(&self) -> bool {
        self.keeps_undo | self.announces | self.journals
    }

    /// Whether a default ledger has nothing to commit or finish.
    #[inline]
    pub(crate) fn is_blank(&self) -> bool {
        self.records.is_none()
    }

    #[inline]
    pub(super) fn records(&mut self) -> &mut Records {
        self.records
            .get_or_insert_with(|| POOL.try_with(Cell::take).ok().flatten().unwrap_or_default())
    }

    pub(crate) fn tally(&self) -> Tally {
        self.savepoint().tally
    }

    /// Sends `deliveries` at the commit.
    pub(crate) fn send(&mut self, deliveries: Vec<Delivery>) {
        self.records().deliveries.extend(deliveries);
    }

    /// Puts `value` aside, to be dropped outside the locks.
    #[inline]
    pub(super) fn discard(&mut self, value: Value) {
        match value {
            Value::Integer(_) => {}
            Value::Bytes(bytes) if bytes.heap_bytes() <= FREED_AT_ONCE_BYTES => {}
            value => self.records().junk.push(Junk::Value(value)),
        }
    }

    /// Drops at once what `discard` has put aside.
    #[inline]
    pub(super) fn drop_junk(&mut self) {
        self.records.iter_mut().for_each(|records| records.junk.clear());
    }

    /// Makes sure that upkeep looks at `shard` once `due` has come.
    #[inline]
    pub(super) fn expect_deadline(&mut self, shared: &Shared, shard: &Shard, due: Timestamp) {
        if due < shard.next_due() {
            shard.set_next_due(due);
        }
        if shared.upkeep.would_miss(due) {
            self.records().needs_upkeep = true;
        }
    }

    /// Empties every stripe, each in constant time.
    pub(crate) fn clear(&mut self, shared: &Shared, held: &mut [Held<'_>]) {
        for Held { index, stripe } in held.iter_mut().filter(|held| !held.stripe.table().is_empty())
        {
            let mut fresh = Stripe::new(shared.seed);
            fresh.set_policy(stripe.policy());
            let stripe = Box::new(std::mem::replace(&mut **stripe, fresh));
            self.growth = self.growth - stripe.usage();
            let (records, observers) = (self.records(), &shared.shards[*index].observers);
            observers.collect_all(|name| stripe.find(name).is_some(), &mut records.signals);
            records.undo.push(Undo::Stripe { index: *index, stripe });
        }
        if self.journals {
            self.journal_clear();
        }
        if self.announces {
            shared.hub.announce_clear(&mut self.records().deliveries);
        }
    }

    fn written(&self) -> impl Iterator<Item = (KeyHash, &Blob)> {
        self.records.iter().flat_map(|records| &records.undo).filter_map(|undo| match undo {
            Undo::Key { hash, key, .. } => Some((*hash, key)),
            Undo::Stripe { .. } => None,
        })
    }

    /// The hashes of the keys that have changed, in ascending order.
    #[inline]
    pub(crate) fn written_hashes(&self) -> SmallVec<[KeyHash; 4]> {
        let mut hashes: SmallVec<_> = self.written().map(|(hash, _)| hash).collect();
        hashes.sort_unstable();
        hashes
    }

    /// The keys that have changed, in ascending order and each once.
    pub(crate) fn written_keys(&self) -> Vec<(KeyHash, Blob)> {
        let mut keys: Vec<_> = self.written().map(|(hash, key)| (hash, key.clone())).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    #[inline]
    pub(crate) fn savepoint(&self) -> Savepoint {
        self.records.as_ref().map_or_else(Savepoint::default, |records| Savepoint {
            undo: records.undo.len(),
            signals: records.signals.len(),
            deliveries: records.deliveries.len(),
            journal_bytes: records.journal.len(),
            is_asked_for: records.is_asked_for,
            tally: records.tally,
        })
    }

    /// Undoes everything since `savepoint`. `held` is in ascending order.
    pub(crate) fn roll_back(
        &mut self,
        shared: &Shared,
        held: &mut [Held<'_>],
        savepoint: Savepoint,
    ) {
        let Some(records) = &mut self.records else { return };
        records.signals.truncate(savepoint.signals);
        records.deliveries.truncate(savepoint.deliveries);
        records.journal.truncate(savepoint.journal_bytes);
        records.is_asked_for = savepoint.is_asked_for;
        records.tally = savepoint.tally;
        while self.records().undo.len() > savepoint.undo {
            match self.records().undo.pop() {
                Some(Undo::Key { hash, key, change }) => {
                    let stripe = Held::find_mut(held, shared.stripe_of(hash));
                    change::apply(shared, stripe, self, Name { hash, bytes: &key }, change);
                }
                Some(Undo::Stripe { index, stripe }) => {
                    self.expect_deadline(shared, &shared.shards[index], stripe.next_due());
                    self.growth += stripe.usage();
                    *Held::find_mut(held, index) = *stripe;
                }
                None => {}
            }
        }
    }

    /// Wakes and drops, now that no lock is held.
    pub(crate) fn finish(&mut self, shared: &Shared) {
        let Some(mut records) = self.records.take() else { return };
        while let Some(signal) = records.signals.pop() {
            signal.wake();
        }
        if std::mem::take(&mut records.needs_upkeep) {
            shared.upkeep.ring(shared);
        }
        records.tally = Tally::default();
        for overwritten in records.undo.iter_mut().filter_map(Undo::take_junk) {
            shared.upkeep.dispose(shared, overwritten);
        }
        records.undo.clear();
        while let Some(junk) = records.junk.pop() {
            shared.upkeep.dispose(shared, junk);
        }
        let Records { undo, signals, deliveries, junk, .. } = &*records;
        if undo.capacity() + signals.capacity() + deliveries.capacity() + junk.capacity()
            <= POOLED_RECORDS
            && records.journal.capacity() <= POOLED_JOURNAL_BYTES
        {
            _ = POOL.try_with(|pool| pool.set(Some(records)));
        }
    }
}
