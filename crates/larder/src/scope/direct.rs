//! A call on the store itself: lock, run, commit, unlock.

use super::batch::{Batch, warm};
use super::{Access, Entered, Txn, count_reads, put_text, write_each_with_undo};
use crate::insight::Stopwatch;
use crate::keyspace::{Entry, Held, KeyName, Life, Name, Shard, Stripe, Usage};
use crate::limit::make_room;
use crate::messages::Delivery;
use crate::slot::{Ledger, Savepoint, Slot, View, overwrite_unnoticed};
use crate::store::Shared;
use crate::time::Moment;
use crate::{Blob, CallKind, Result, SetOptions, Store};
use smallvec::SmallVec;

/// A read has found members that have expired, and must come back once they are removed.
struct MembersDue;

#[inline(always)]
fn find_live<'a>(
    shared: &Shared,
    shard: &Shard,
    stripe: &'a Stripe,
    name: Name<'_>,
    now: &Moment,
) -> Result<Option<&'a Entry>, MembersDue> {
    let Some(entry) = stripe.find(name) else { return Ok(None) };
    match entry.life(now, &shared.clock) {
        Life::Alive => Ok(Some(entry)),
        Life::MembersDue => Err(MembersDue),
        Life::Dead(deadline) => {
            shard.see_passed(deadline);
            Ok(None)
        }
    }
}

impl Store {
    /// The reader keeps its instant, so however fast members expire, it does not come back twice.
    #[cold]
    fn purge(&self, name: Name<'_>) -> Result<()> {
        let (shared, mut ledger) = (self.shared(), Ledger::for_upkeep(self.shared()));
        let mut held = Held::lock(shared, shared.stripe_of(name.hash));
        let purged = Slot::run(shared, &mut held.stripe, &mut ledger, name, |_| Ok(()));
        ledger.commit_and_finish(shared, held);
        purged
    }

    /// Runs `operation`, unless no feature is on and `shortcut` has done the same.
    #[inline(always)]
    fn write_unless<R>(
        &self,
        key: &KeyName,
        shortcut: impl FnOnce(&mut Stripe, Name<'_>) -> Option<R>,
        mut operation: impl FnMut(&mut Slot<'_>) -> Result<R>,
    ) -> Result<R> {
        let (shared, name) = (self.shared(), key.checked()?);
        Entered::refuse(shared);
        if !shared.features.get().any() {
            let mut held = Held::lock(shared, shared.stripe_of(name.hash));
            // A limit is set with every stripe held, so from here on none can come.
            if !shared.features.get().any() {
                if let Some(reply) = shortcut(&mut held.stripe, name) {
                    return Ok(reply);
                }
                let mut ledger = Ledger::default();
                let result = Slot::run(shared, &mut held.stripe, &mut ledger, name, operation);
                if !ledger.is_blank() {
                    ledger.commit_and_finish(shared, held);
                }
                return result;
            }
        }
        let mut reply = None;
        self.write_in_full(name, &mut |slot| operation(slot).map(|last| reply = Some(last)))?;
        Ok(reply.expect("a write that succeeds has replied"))
    }

    /// A write on a store with some feature on.
    fn write_in_full(
        &self,
        name: Name<'_>,
        operation: &mut dyn FnMut(&mut Slot<'_>) -> Result<()>,
    ) -> Result<()> {
        let (shared, mut credit) = (self.shared(), Usage::default());
        let _stopwatch =
            Stopwatch::start(shared, shared.features.get(), CallKind::Write, Some(name.bytes));
        loop {
            let mut held = Held::lock(shared, shared.stripe_of(name.hash));
            if credit == Usage::default()
                && let Some(mut ledger) = Ledger::unless_refusable(shared)
            {
                let result = Slot::run(shared, &mut held.stripe, &mut ledger, name, operation);
                return shared.await_journal(ledger.commit_and_finish(shared, held)).and(result);
            }
            let (mut held, mut ledger) = ([held], Ledger::with_undo(shared, credit));
            let result = Slot::run(shared, &mut held[0].stripe, &mut ledger, name, &mut *operation)
                .and_then(|()| ledger.admit(shared).map_err(|error| error.on_key(name.bytes)));
            let shortfall = if result.is_ok() {
                ledger
                    .reserve(shared, &mut held)
                    .err()
                    .map(|growth| ledger.give_up(shared, &mut held, growth + credit))
            } else {
                ledger.roll_back(shared, &mut held, Savepoint::default());
                None
            };
            let [held] = held;
            shared.await_journal(ledger.commit_and_finish(shared, held))?;
            let Some(shortfall) = shortfall else { return result };
            credit = make_room(shared, &shortfall).map_err(|error| error.on_key(name.bytes))?;
        }
    }
}

impl Access for Store {
    #[inline]
    fn shared(&self) -> &Shared {
        &self.0
    }

    #[inline]
    fn read<R>(&self, key: &KeyName, operation: impl FnOnce(View<'_>) -> Result<R>) -> Result<R> {
        let (shared, name, now) = (self.shared(), key.checked()?, Moment::default());
        Entered::refuse(shared);
        let (shard, features) = (shared.shard(name.hash), shared.features.get());
        let _stopwatch = Stopwatch::start(shared, features, CallKind::Read, Some(name.bytes));
        loop {
            let stripe = shard.read();
            if let Ok(entry) = find_live(shared, shard, &stripe, name, &now) {
                shared.count_read(entry, features);
                return operation(View::new(shared, &now, entry))
                    .map_err(|error| error.on_key(name.bytes));
            }
            drop(stripe);
            self.purge(name)?;
        }
    }

    #[inline]
    fn write<R>(
        &self,
        key: &KeyName,
        operation: impl FnMut(&mut Slot<'_>) -> Result<R>,
    ) -> Result<R> {
        self.write_unless(key, |_, _| None, operation)
    }

    #[inline]
    fn write_text(&self, key: &KeyName, text: &Blob, options: SetOptions) -> Result<()> {
        self.write_unless(
            key,
            |stripe, name| overwrite_unnoticed(self.shared(), stripe, name, text, options),
            put_text(text, options),
        )
    }

    fn read_many<R>(
        &self,
        keys: &[KeyName],
        operation: impl FnOnce(&[View<'_>]) -> Result<R>,
    ) -> Result<R> {
        let (shared, now) = (self.shared(), Moment::default());
        let (batch, features) = (Batch::new(shared, keys)?, shared.features.get());
        Entered::refuse(shared);
        let _stopwatch =
            Stopwatch::start(shared, features, CallKind::Read, keys.first().map(KeyName::bytes));
        loop {
            let stripes: SmallVec<[_; 4]> =
                batch.stripes.iter().map(|&index| shared.shards[index].read()).collect();
            let mut views = SmallVec::<[_; 4]>::with_capacity(keys.len());
            let (held, indexes, mut due) = (&stripes[..], &batch.stripes[..], Vec::new());
            for run in batch.runs() {
                warm(run, |place| &held[place]);
                for &(name, place) in run {
                    let shard = &shared.shards[indexes[place]];
                    match find_live(shared, shard, &held[place], name, &now) {
                        Ok(entry) => views.push(View::new(shared, &now, entry)),
                        Err(MembersDue) => due.push(name),
                    }
                }
            }
            if due.is_empty() {
                count_reads(shared, &views);
                return operation(&views);
            }
            drop(views);
            drop(stripes);
            due.into_iter().try_for_each(|name| self.purge(name))?;
        }
    }

    fn write_many<R>(
        &self,
        keys: &[KeyName],
        mut operation: impl FnMut(&Txn<'_>) -> Result<R>,
    ) -> Result<R> {
        let mut credit = Usage::default();
        loop {
            let mut txn = Txn::on_keys(self.shared(), &Batch::new(self.shared(), keys)?, credit);
            let reply = operation(&txn)?;
            let Some(reserved) = txn.commit_or_make_room(credit)? else { return Ok(reply) };
            credit = reserved;
        }
    }

    fn write_each(
        &self,
        keys: &[KeyName],
        change: impl Fn(usize, &mut Slot<'_>) -> usize,
    ) -> Result<usize> {
        let shared = self.shared();
        if !shared.features.get().any() {
            let batch = Batch::new(shared, keys)?;
            Entered::refuse(shared);
            let mut held: SmallVec<[_; 4]> =
                batch.stripes.iter().map(|&index| Held::lock(shared, index)).collect();
            if !shared.features.get().any() {
                let (mut ledger, mut numbers, mut sum) = (Ledger::default(), 0.., 0);
                for run in batch.runs() {
                    let held = &mut held[..];
                    warm(run, |place| &held[place].stripe);
                    for (&(name, place), number) in run.iter().zip(&mut numbers) {
                        let (stripe, change) = (&mut held[place].stripe, |slot: &mut Slot<'_>| {
                            Ok(change(number, slot))
                        });
                        sum += Slot::run(shared, stripe, &mut ledger, name, change)?;
                    }
                }
                ledger.commit(shared, &held);
                drop(held);
                ledger.finish(shared);
                return Ok(sum);
            }
        }
        write_each_with_undo(self, keys, change)
    }

    fn send(&self, deliveries: Vec<Delivery>) {
        let mut waiting = Vec::new();
        deliveries.into_iter().for_each(|delivery| delivery.deliver(&mut waiting));
        waiting.iter().for_each(|signal| signal.raise_and_wake());
    }
}
