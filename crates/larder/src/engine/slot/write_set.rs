//! What one call or transaction has done, kept until it commits or rolls back.

use super::Intent;
use super::change::Undo;
use super::notifications::Merged;
use super::{Change, Slot, change};
use crate::base::{Due, Moment};
use crate::engine::features::Feature;
use crate::engine::features::Features;
use crate::engine::limit::Loan;
use crate::engine::shared::Shared;
use crate::engine::stripe_lock::{StripeGuard, StripeLock};
use crate::engine::upkeep::Garbage;
use crate::keyspace::{Entry, Footprint, KeyHash, Name, Stripe, Usage};
use crate::notify::{Delivery, Signal};
use crate::value::{Effect, OpenKey, Value};
use crate::{Blob, EventKind};
use smallvec::SmallVec;
use std::cell::Cell;
use std::sync::Arc;

/// Freeing a string this short takes no longer than putting it aside.
const FREED_AT_ONCE_BYTES: usize = 4 << 10;
/// Lists longer than this are not kept for the thread's next call.
const POOLED_RECORDS: usize = 256;
const POOLED_JOURNAL_BYTES: usize = 64 << 10;

thread_local!(static POOL: Cell<Option<Box<Records>>> = const { Cell::new(None) });

/// It must be given to `end` while the stripes are held, unless it is blank.
///
/// The default is for a lone call on a store with no feature on, and records next to nothing.
pub(crate) struct WriteSet {
    pub(crate) now: Moment,
    keeps_undo: bool,
    announces: bool,
    journals: bool,
    /// Any of those three.
    records_anything: bool,
    /// Whether it drops the stripes that it replaces, and does not leave that to upkeep.
    pub(super) frees_stripes: bool,
    /// Whether `end` has more to do than to unlock.
    must_end: bool,
    pub(crate) uses_allowance: bool,
    pub(crate) defers_sync: bool,
    pub(super) is_limited: bool,
    pub(super) open_key: OpenKey,
    /// The open key as its stripe's totals know it, once more than its size may differ from that.
    pub(super) before: Option<Footprint>,
    /// Kept only with an undo log.
    pub(super) effect: Effect,
    /// The net growth that the limit has not counted yet.
    pub(crate) growth: Usage,
    /// The bytes of its net growth that the limit has counted.
    pub(super) counted_bytes: i64,
    /// Most calls record nothing, and never make this.
    pub(super) records: Option<Box<Records>>,
}

#[derive(Default)]
pub(crate) struct Records {
    pub(super) undo: Vec<Undo>,
    pub(super) signals: Vec<Arc<Signal>>,
    pub(super) deliveries: Vec<Delivery>,
    /// The changes as the journal is to get them.
    pub(crate) journal: Vec<u8>,
    /// Whether any of those is more than an expiry or an eviction.
    pub(crate) is_asked_for: bool,
    pub(crate) tally: Tally,
    /// What was reserved before the call began.
    pub(super) credit: Usage,
    pub(super) garbage: Vec<Garbage>,
    /// What the objects in `garbage` weighed when the undo log was last compacted.
    pub(super) object_bytes: usize,
    needs_upkeep: bool,
    /// What the store's dice go back to, if a restore commits.
    pub(super) draws: Option<u64>,
    pub(super) merged: Option<Merged>,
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
    pub(super) undo: usize,
    signals: usize,
    deliveries: usize,
    journal_bytes: usize,
    is_asked_for: bool,
    tally: Tally,
}

impl Default for WriteSet {
    /// A constant of zeros takes a few wide stores.
    #[inline(always)]
    fn default() -> Self {
        const {
            Self {
                now: Moment::new(),
                keeps_undo: false,
                announces: false,
                journals: false,
                records_anything: false,
                frees_stripes: false,
                must_end: false,
                uses_allowance: false,
                defers_sync: false,
                is_limited: false,
                open_key: OpenKey::NEW,
                before: None,
                effect: Effect::Frees,
                growth: Usage { keys: 0, bytes: 0 },
                counted_bytes: 0,
                records: None,
            }
        }
    }
}

impl WriteSet {
    /// A write set that cannot roll back, for work that is never refused.
    #[inline]
    pub(crate) fn without_undo(shared: &Shared) -> Self {
        let mut writes = Self::default();
        writes.follow(shared.features.get());
        writes
    }

    /// Readies a default one for a lone call on `entry`, whose stripe is held.
    ///
    /// It keeps an undo log only if the call can be refused. The caller must spend the loan, if any.
    #[inline(always)]
    pub(crate) fn prepare<'s>(
        &mut self,
        shared: &'s Shared,
        (key, entry, stripe): (&[u8], Option<&Entry>, &Stripe),
        intent: Intent,
        credit: Usage,
    ) -> Option<Loan<'s>> {
        if intent.reads_clock() {
            self.now.steady(&shared.clock);
        }
        // A limit is set with every stripe held, so none can come after this look.
        let features = shared.features.get();
        if !features.any() && credit == Usage::default() {
            return None;
        }
        self.follow(features);
        let (mut loan, mut is_refusable) = (None, credit != Usage::default());
        is_refusable |= self.journals
            && shared.family.journal.get().is_some_and(|journal| journal.admit().is_err());
        if features.has(Feature::Limit) && !is_refusable {
            let most_bytes = intent.most_growth_bytes(key, entry);
            if let Some(bytes @ 1..) = most_bytes {
                let bytes = (bytes + stripe.overhead_bytes()) as i64;
                loan = shared.limit.borrow(Usage { keys: entry.is_none().into(), bytes });
            }
            is_refusable = most_bytes != Some(0) && loan.is_none();
        }
        if is_refusable {
            self.keep_undo(credit);
        }
        loan
    }

    #[inline(always)]
    fn follow(&mut self, features: Features) {
        (self.announces, self.journals) =
            (features.has(Feature::Events), features.has(Feature::Journal));
        self.records_anything = self.announces | self.journals;
        self.open_key.needs_closing = self.announces;
        self.is_limited = features.has(Feature::Limit);
    }

    #[inline]
    fn keep_undo(&mut self, credit: Usage) {
        (self.keeps_undo, self.records_anything, self.must_end) = (true, true, true);
        if credit != Usage::default() {
            (self.growth, self.records().credit) = (Usage::default() - credit, credit);
            self.counted_bytes = credit.bytes;
        }
    }

    /// Pays for its growth with `loan`, so that the limit's count need not change.
    #[inline]
    pub(crate) fn spend(&mut self, loan: Loan<'_>) {
        self.counted_bytes += self.growth.bytes;
        loan.spend(std::mem::take(&mut self.growth));
    }

    /// Notes how the stripe's totals know the open key's `entry`, unless that has been noted.
    #[inline]
    pub(super) fn note_before(&mut self, entry: &Entry) {
        self.note_footprint(|grown_bytes| {
            let now = Footprint::of(entry);
            Footprint { bytes: (now.bytes as i64 - grown_bytes) as usize, ..now }
        });
    }

    #[inline]
    pub(super) fn note_footprint(&mut self, before: impl FnOnce(i64) -> Footprint) {
        self.open_key.needs_closing = true;
        self.before.get_or_insert_with(|| before(self.open_key.grown_bytes));
    }

    #[inline]
    pub(super) fn reset_open_key(&mut self) {
        self.open_key = OpenKey { needs_closing: self.announces, ..OpenKey::NEW };
    }

    #[inline(always)]
    pub(super) fn records_anything(&self) -> bool {
        self.records_anything
    }

    /// A key's footprint has changed, by `growth` or in its marks.
    #[inline(always)]
    pub(super) fn grow(&mut self, shared: &Shared, growth: Usage) {
        /// Less cannot be a segment.
        const SEGMENT_BYTES: i64 = 2 << 10;
        self.growth += growth;
        self.must_end |= self.is_limited || shared.family.upkeep.is_behind();
        if (growth.keys > 0 || growth.bytes > SEGMENT_BYTES)
            && shared.family.upkeep.is_asked_for_a_page()
        {
            self.records().needs_upkeep = true;
        }
    }

    /// A write set whose instant is before every deadline.
    pub(crate) fn for_replay() -> Self {
        Self { now: Moment::earliest(), ..Self::default() }
    }

    /// A write set that can roll back, and has reserved `credit` already.
    #[inline]
    pub(crate) fn with_undo(shared: &Shared, credit: Usage) -> Self {
        let mut writes = Self::without_undo(shared);
        writes.keep_undo(credit);
        writes
    }

    #[inline]
    pub(crate) fn keeps_undo(&self) -> bool {
        self.keeps_undo
    }

    #[inline]
    pub(super) fn announces(&self) -> bool {
        self.announces
    }

    #[inline]
    pub(crate) fn journals(&self) -> bool {
        self.journals
    }

    /// Whether `end` would only unlock.
    #[inline(always)]
    pub(crate) fn is_blank(&self) -> bool {
        !self.must_end
    }

    #[inline]
    pub(crate) fn records(&mut self) -> &mut Records {
        self.must_end = true;
        self.records
            .get_or_insert_with(|| POOL.try_with(Cell::take).ok().flatten().unwrap_or_default())
    }

    #[inline]
    pub(crate) fn has_records(&self) -> bool {
        self.records.is_some()
    }

    pub(crate) fn tally(&self) -> Tally {
        self.savepoint().tally
    }

    /// Sends `deliveries` at the commit.
    pub(crate) fn send(&mut self, deliveries: Vec<Delivery>) {
        self.records().deliveries.extend(deliveries);
    }

    pub(crate) fn raise_at_commit(&mut self, signal: Arc<Signal>) {
        self.records().signals.push(signal);
    }

    /// Puts `value` aside, to be dropped outside the locks.
    #[inline]
    pub(super) fn discard(&mut self, value: Value) {
        match value {
            Value::Integer(_) => {}
            Value::Bytes(bytes) if bytes.heap_bytes() <= FREED_AT_ONCE_BYTES => {}
            value => self.records().garbage.push(Garbage::Value(value)),
        }
    }

    /// Makes sure that upkeep looks at `lock` once `due` has come.
    #[inline]
    pub(super) fn expect_deadline(&mut self, shared: &Shared, lock: &StripeLock, due: Due) {
        lock.set_next_due(lock.next_due().min(due));
        shared.list_by(due);
        if shared.family.upkeep.would_miss(shared, due) {
            self.records().needs_upkeep = true;
        }
    }

    /// Empties every stripe, each in constant time.
    pub(crate) fn clear(&mut self, shared: &Shared, held: &mut [StripeGuard<'_>]) {
        for held in held.iter_mut().filter(|held| !held.stripe.table().is_empty()) {
            let empty = held.stripe.emptied();
            self.replace_stripe(shared, held, empty);
        }
        if self.journals {
            self.journal_clear();
        }
        if self.announces {
            shared.events.announce_to_all(EventKind::Cleared, &mut self.records().deliveries);
        }
    }

    /// Puts `new` in the place of `held`, and wakes those on the keys that differ. It logs nothing.
    pub(super) fn replace_stripe(
        &mut self,
        shared: &Shared,
        held: &mut StripeGuard<'_>,
        new: Stripe,
    ) {
        let (index, lock) = (held.index, &shared.stripes[held.index]);
        let old = Box::new(std::mem::replace(&mut *held.stripe, new));
        self.growth += held.stripe.usage() - old.usage();
        if !held.stripe.next_due().is_never() {
            self.expect_deadline(shared, lock, held.stripe.next_due());
        }
        let differs = |name: Name<'_>| match (old.find(name), held.stripe.find(name)) {
            (Some(old), Some(new)) => !old.has_value_of(new) || old.deadline() != new.deadline(),
            (old, new) => old.or(new).is_some(),
        };
        let records = self.records();
        lock.observers.collect_all(differs, &mut records.signals);
        records.undo.push(Undo::Stripe { index, stripe: old });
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

    /// Undoes everything since `savepoint`, except the removal of many things that had expired.
    ///
    /// `held` is in ascending order.
    pub(crate) fn roll_back(
        &mut self,
        shared: &Shared,
        held: &mut [StripeGuard<'_>],
        savepoint: Savepoint,
    ) {
        let Some(records) = &mut self.records else { return };
        records.signals.truncate(savepoint.signals);
        records.deliveries.truncate(savepoint.deliveries);
        records.journal.truncate(savepoint.journal_bytes);
        records.is_asked_for = savepoint.is_asked_for;
        (records.tally, records.draws) =
            (savepoint.tally, records.draws.filter(|_| savepoint.undo > 0));
        let mut expired = Vec::new();
        while self.records().undo.len() > savepoint.undo {
            match self.records().undo.pop() {
                Some(Undo::Key { hash, key, change: Change::Expiry(most) }) => {
                    expired.push((hash, key, most));
                }
                Some(Undo::Key { hash, key, change }) => {
                    let stripe = StripeGuard::find_mut(held, shared.stripe_of(hash));
                    change::apply(shared, stripe, self, Name { hash, bytes: &key }, change);
                }
                Some(Undo::Stripe { index, mut stripe }) => {
                    self.expect_deadline(shared, &shared.stripes[index], stripe.next_due());
                    self.growth += stripe.usage();
                    std::mem::swap(StripeGuard::find_mut(held, index), &mut stripe);
                    // Compaction drops the steps that would have emptied it again.
                    self.growth = self.growth - stripe.usage();
                    if !stripe.table().is_empty() {
                        self.records().garbage.push(Garbage::keys_of(&mut stripe));
                    }
                }
                None => {}
            }
        }
        for (hash, key, most) in expired.into_iter().rev() {
            let stripe = StripeGuard::find_mut(held, shared.stripe_of(hash));
            Slot::purge(shared, stripe, self, Name { hash, bytes: &key }, most);
        }
    }

    /// Wakes and drops, now that no lock is held.
    #[inline]
    pub(super) fn finish(&mut self, shared: &Shared) {
        let deferred_bytes = self.wake_and_drop(shared) as i64;
        let allocated_bytes = self.growth.bytes + self.counted_bytes + deferred_bytes;
        if allocated_bytes > 0 {
            shared.family.upkeep.keep_pace(shared, allocated_bytes as usize);
        }
    }

    #[inline]
    pub(super) fn wake(&mut self) {
        while let Some(signal) = self.records.as_mut().and_then(|records| records.signals.pop()) {
            signal.wake();
        }
    }

    /// Returns the bytes that it leaves for upkeep to free.
    fn wake_and_drop(&mut self, shared: &Shared) -> usize {
        self.wake();
        let Some(mut records) = self.records.take() else { return 0 };
        if self.frees_stripes {
            records.undo.retain(|undo| !matches!(undo, Undo::Stripe { .. }));
        }
        if std::mem::take(&mut records.needs_upkeep) {
            shared.family.upkeep.ring(shared);
        }
        (records.tally, records.object_bytes, records.merged) = (Tally::default(), 0, None);
        let mut deferred_bytes = 0;
        for overwritten in records.undo.iter_mut().filter_map(Undo::take_garbage) {
            deferred_bytes += shared.family.upkeep.dispose(shared, overwritten);
        }
        records.undo.clear();
        while let Some(garbage) = records.garbage.pop() {
            deferred_bytes += shared.family.upkeep.dispose(shared, garbage);
        }
        let Records { undo, signals, deliveries, garbage, .. } = &*records;
        if undo.capacity() + signals.capacity() + deliveries.capacity() + garbage.capacity()
            <= POOLED_RECORDS
            && records.journal.capacity() <= POOLED_JOURNAL_BYTES
        {
            _ = POOL.try_with(|pool| pool.set(Some(records)));
        }
        deferred_bytes
    }
}
