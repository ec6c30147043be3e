//! What one call or transaction has done, kept until it commits or rolls back.

use super::change::{self, Change, Undo};
use super::recorder::OpenKey;
use crate::Timestamp;
use crate::keyspace::{Held, Name, Shard, Stripe, Value};
use crate::store::Shared;
use crate::time::Moment;
use crate::upkeep::Junk;
use crate::wait::Signal;
use std::cell::Cell;
use std::sync::Arc;

/// Freeing a string this short takes no longer than putting it aside.
const FREED_AT_ONCE_BYTES: usize = 4 << 10;
/// Lists longer than this are not kept for the thread's next call.
const POOLED_RECORDS: usize = 256;

thread_local!(static POOL: Cell<Option<Box<Records>>> = const { Cell::new(None) });

/// It ends with `commit` or `roll_back` while the stripes are held, and then `finish`.
#[derive(Default)]
pub(crate) struct Ledger {
    pub(crate) now: Moment,
    keeps_undo: bool,
    pub(super) open_key: OpenKey,
    /// Most calls record nothing, and never make this.
    records: Option<Box<Records>>,
}

#[derive(Default)]
pub(super) struct Records {
    pub(super) undo: Vec<Undo>,
    pub(super) signals: Vec<Arc<Signal>>,
    pub(super) tally: Tally,
    junk: Vec<Junk>,
    needs_upkeep: bool,
}

/// What was removed without being asked for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) expired_keys: u64,
    pub(crate) expired_members: u64,
}

/// A state to roll back to. The default is the start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Savepoint {
    undo: usize,
    signals: usize,
    tally: Tally,
}

impl Ledger {
    /// A ledger that can roll back.
    pub(crate) fn with_undo() -> Self {
        Self { keeps_undo: true, ..Self::default() }
    }

    #[inline]
    pub(super) fn keeps_undo(&self) -> bool {
        self.keeps_undo
    }

    /// Whether there is nothing to commit or finish.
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

    /// Puts `value` aside, to be dropped outside the locks.
    #[inline]
    pub(super) fn discard(&mut self, value: Value) {
        match value {
            Value::Integer(_) => {}
            Value::Bytes(bytes) if bytes.heap_bytes() <= FREED_AT_ONCE_BYTES => {}
            value => self.records().junk.push(Junk::Value(value)),
        }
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

    /// Empties a stripe in constant time.
    pub(crate) fn clear(&mut self, shared: &Shared, held: &mut Held<'_>) {
        if held.stripe.table().is_empty() {
            return;
        }
        let stripe = Box::new(std::mem::replace(&mut *held.stripe, Stripe::new(shared.seed)));
        let records = self.records();
        let observers = &shared.shards[held.index].observers;
        observers.collect_all(|name| stripe.find(name).is_some(), &mut records.signals);
        records.undo.push(Undo::Stripe { index: held.index, stripe });
    }

    #[inline]
    pub(crate) fn savepoint(&self) -> Savepoint {
        self.records.as_ref().map_or_else(Savepoint::default, |records| Savepoint {
            undo: records.undo.len(),
            signals: records.signals.len(),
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
        records.tally = savepoint.tally;
        while self.records().undo.len() > savepoint.undo {
            match self.records().undo.pop() {
                Some(Undo::Key { hash, key, change }) => {
                    let stripe = Held::find_mut(held, shared.stripe_of(hash));
                    change::apply(shared, stripe, self, Name { hash, bytes: &key }, change);
                }
                Some(Undo::Stripe { index, stripe }) => {
                    self.expect_deadline(shared, &shared.shards[index], stripe.next_due());
                    *Held::find_mut(held, index) = *stripe;
                }
                None => {}
            }
        }
    }

    /// Makes the changes final. The stripes are still held.
    pub(crate) fn commit(&mut self) {
        if let Some(records) = &self.records {
            records.signals.iter().for_each(|signal| signal.raise());
        }
    }

    /// Wakes and drops, now that no lock is held.
    pub(crate) fn finish(&mut self, shared: &Shared) {
        let Some(mut records) = self.records.take() else { return };
        records.signals.drain(..).for_each(|signal| signal.wake());
        if std::mem::take(&mut records.needs_upkeep) {
            shared.upkeep.ring(shared);
        }
        records.tally = Tally::default();
        let overwritten = records.undo.drain(..).filter_map(|undo| match undo {
            Undo::Key { change: Change::Entry(entry), .. } => entry?.into_value().map(Junk::Value),
            Undo::Key { .. } => None,
            Undo::Stripe { stripe, .. } => Some(Junk::Keys(stripe.into_table())),
        });
        for junk in records.junk.drain(..).chain(overwritten) {
            shared.upkeep.dispose(shared, junk);
        }
        if records.undo.capacity().max(records.junk.capacity()).max(records.signals.capacity())
            <= POOLED_RECORDS
        {
            _ = POOL.try_with(|pool| pool.set(Some(records)));
        }
    }
}
