//! A call on the store itself: lock, run, commit, unlock.

use super::access::{count_reads, write_each_with_undo};
use super::batch::{Batch, warm};
use super::txn::{Outcome, Room, Want};
use super::{Access, ExpiredKey};
use crate::base::Moment;
use crate::engine::{
    Ending, Entered, ExpiredMembers, Feature, Found, Intent, Shared, Slot, Stopwatch, StripeGuard,
    StripeLock, View, WriteSet, assist,
};
use crate::keyspace::{Entry, KeyName, Life, Name, Stripe, Usage};
use crate::notify::Delivery;
use crate::{CallKind, Result, Store, Txn};
use smallvec::SmallVec;
use std::ops::ControlFlow;

/// A read has found members that have expired, and must come back once they are removed.
pub(crate) struct MembersDue;

#[inline(always)]
pub(super) fn find_live<'a>(
    shared: &Shared,
    lock: &StripeLock,
    stripe: &'a Stripe,
    name: Name<'_>,
    now: &Moment,
    expired: ExpiredMembers,
) -> Result<Option<&'a Entry>, MembersDue> {
    let Some(entry) = stripe.find(name) else { return Ok(None) };
    match entry.life(now, &shared.clock) {
        Life::Alive => Ok(Some(entry)),
        Life::MembersDue if expired == ExpiredMembers::Remove => Err(MembersDue),
        Life::MembersDue => {
            lock.see_passed(now.steady(&shared.clock));
            Ok(Some(entry))
        }
        Life::Dead(deadline) => {
            lock.see_passed(deadline);
            Ok(None)
        }
    }
}

/// A look that leaves expired members where they are.
pub(super) fn find_entry<'a>(
    shared: &Shared,
    stripe: &'a Stripe,
    name: Name<'_>,
    now: &Moment,
    expired: ExpiredKey,
) -> Option<&'a Entry> {
    let lock = shared.lock_of(name.hash);
    match expired {
        ExpiredKey::Include => stripe.find(name),
        ExpiredKey::Skip => {
            find_live(shared, lock, stripe, name, now, ExpiredMembers::Skip).ok()?
        }
    }
}

/// Locks, runs, commits and unlocks. It continues with the room that it has made, if that was needed.
#[inline(always)]
fn try_write<R>(
    shared: &Shared,
    name: Name<'_>,
    intent: Intent,
    credit: Usage,
    operation: &mut (impl FnMut(&mut Slot<'_>) -> Result<R> + ?Sized),
) -> ControlFlow<Result<R>, Usage> {
    let index = shared.stripe_of(name.hash);
    let (lock, mut writes) = (&shared.stripes[index], WriteSet::default());
    let mut stripe = lock.write();
    let found = stripe.locate(name);
    let loan = writes.prepare(
        shared,
        (name.bytes, found.map(|(_, entry)| entry), &stripe),
        intent,
        credit,
    );
    let found = Found::new(shared, &mut writes, found);
    let result = Slot::run_on(shared, lock, &mut stripe, &mut writes, name, found, operation);
    if let Some(loan) = loan {
        writes.spend(loan);
    }
    if writes.is_blank() {
        // It owns nothing, which the compiler cannot tell from here.
        std::mem::forget(writes);
        return ControlFlow::Break(result);
    }
    let ending = if result.is_ok() { Ending::Commit } else { Ending::RollBack };
    match writes.end_call(shared, StripeGuard { index, stripe }, ending, name.bytes) {
        Ok(Some(reserved)) => ControlFlow::Continue(reserved),
        ended => ControlFlow::Break(ended.and(result)),
    }
}

/// A write that must first start a stopwatch, or has had to make room.
#[cold]
#[inline(never)]
fn write_after_chores<R>(
    shared: &Shared,
    key: &KeyName,
    intent: Intent,
    credit: Usage,
    mut operation: impl FnMut(&mut Slot<'_>) -> Result<R>,
) -> Result<R> {
    let mut reply = None;
    let operation = &mut |slot: &mut Slot<'_>| operation(slot).map(|last| reply = Some(last));
    write_until_it_fits(shared, key.checked()?, intent, credit, operation)?;
    Ok(reply.expect("a write that succeeds has replied"))
}

/// One copy of this serves every operation.
fn write_until_it_fits(
    shared: &Shared,
    name: Name<'_>,
    intent: Intent,
    mut credit: Usage,
    operation: &mut dyn FnMut(&mut Slot<'_>) -> Result<()>,
) -> Result<()> {
    let _stopwatch =
        Stopwatch::start(shared, shared.features.get(), CallKind::Write, Some(name.bytes));
    loop {
        match try_write(shared, name, intent, credit, operation) {
            ControlFlow::Break(result) => return result,
            ControlFlow::Continue(reserved) => credit = reserved,
        }
    }
}

impl Store {
    /// A read that must first start a stopwatch, help upkeep, or remove members that have expired.
    #[cold]
    #[inline(never)]
    fn read_after_chores<R>(
        &self,
        key: &KeyName,
        expired: ExpiredMembers,
        operation: impl FnOnce(View<'_>) -> Result<R>,
    ) -> Result<R> {
        self.read_many_with(std::slice::from_ref(key), expired, |views| {
            operation(views[0]).map_err(|error| error.on_key(key.bytes()))
        })
    }

    /// The reader keeps its instant, so however fast members expire, it does not come back twice.
    #[cold]
    fn purge(&self, name: Name<'_>) {
        let (shared, held) =
            (self.shared(), StripeGuard::lock(&self.0, self.0.stripe_of(name.hash)));
        WriteSet::for_upkeep(shared, held, |stripe, writes| {
            Slot::purge(shared, stripe, writes, name, usize::MAX)
        });
    }
}

impl Access for Store {
    #[inline]
    fn shared(&self) -> &Shared {
        &self.0
    }

    fn with_entry<R>(
        &self,
        key: &KeyName,
        expired: ExpiredKey,
        look: impl FnOnce(Option<&Entry>) -> R,
    ) -> Result<R> {
        let (shared, name) = (self.shared(), key.checked()?);
        Entered::refuse(shared);
        let stripe = shared.lock_of(name.hash).read();
        Ok(look(find_entry(shared, &stripe, name, &Moment::default(), expired)))
    }

    #[inline(always)]
    fn read_with<R>(
        &self,
        key: &KeyName,
        expired: ExpiredMembers,
        operation: impl FnOnce(View<'_>) -> Result<R>,
    ) -> Result<R> {
        let (shared, name) = (self.shared(), key.checked()?);
        Entered::refuse(shared);
        let (features, now) = (shared.features.get(), Moment::default());
        if !features.has_either(Feature::SlowLog, Feature::Starvation) {
            let lock = shared.lock_of(name.hash);
            let stripe = lock.read_alone();
            if let Ok(entry) = find_live(shared, lock, &stripe, name, &now, expired) {
                shared.count_read(entry, features);
                return operation(View::new(shared, &now, entry))
                    .map_err(|error| error.on_key(key.bytes()));
            }
        }
        self.read_after_chores(key, expired, operation)
    }

    #[inline(always)]
    fn write_with<R>(
        &self,
        key: &KeyName,
        intent: Intent,
        mut operation: impl FnMut(&mut Slot<'_>) -> Result<R>,
    ) -> Result<R> {
        let (shared, name) = (self.shared(), key.checked()?);
        Entered::refuse(shared);
        let mut credit = Usage::default();
        if !shared.features.get().has(Feature::SlowLog) {
            match try_write(shared, name, intent, credit, &mut operation) {
                ControlFlow::Break(result) => return result,
                ControlFlow::Continue(reserved) => credit = reserved,
            }
        }
        write_after_chores(shared, key, intent, credit, operation)
    }

    fn read_many_with<R>(
        &self,
        keys: &[KeyName],
        expired: ExpiredMembers,
        operation: impl FnOnce(&[View<'_>]) -> Result<R>,
    ) -> Result<R> {
        let (shared, now) = (self.shared(), Moment::default());
        let (batch, features) = (Batch::new(shared, keys)?, shared.features.get());
        Entered::refuse(shared);
        let _stopwatch =
            Stopwatch::start(shared, features, CallKind::Read, keys.first().map(KeyName::bytes));
        if features.has(Feature::Starvation) {
            batch.stripes.iter().for_each(|&index| assist(shared, index));
        }
        loop {
            let stripes: SmallVec<[_; 4]> =
                batch.stripes.iter().map(|&index| shared.stripes[index].read()).collect();
            let mut views = SmallVec::<[_; 4]>::with_capacity(keys.len());
            let (held, indexes, mut due) = (&stripes[..], &batch.stripes[..], Vec::new());
            for run in batch.runs() {
                warm(run, |place| &held[place]);
                for &(name, place) in run {
                    let lock = &shared.stripes[indexes[place]];
                    match find_live(shared, lock, &held[place], name, &now, expired) {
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
            due.into_iter().for_each(|name| self.purge(name));
        }
    }

    fn write_many<R>(
        &self,
        keys: &[KeyName],
        mut operation: impl FnMut(&Txn<'_>) -> Result<R>,
    ) -> Result<R> {
        let plan = Want::Keys(Batch::new(self.shared(), keys)?).into();
        let ending =
            |reply: &Result<R>| if reply.is_ok() { Ending::Commit } else { Ending::RollBack };
        let mut room = Room::default();
        loop {
            let (reply, outcome) =
                Txn::run(self.shared(), &plan, &mut room, &mut operation, ending);
            if let Outcome::Done = outcome? {
                return reply;
            }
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
                batch.stripes.iter().map(|&index| StripeGuard::lock(shared, index)).collect();
            if !shared.features.get().any() {
                let (mut writes, mut numbers, mut sum) = (WriteSet::default(), 0.., 0);
                for run in batch.runs() {
                    let held = &mut held[..];
                    warm(run, |place| &held[place].stripe);
                    for (&(name, place), number) in run.iter().zip(&mut numbers) {
                        let (stripe, change) = (&mut held[place].stripe, |slot: &mut Slot<'_>| {
                            Ok(change(number, slot))
                        });
                        sum += Slot::run(shared, stripe, &mut writes, name, change)?;
                    }
                }
                return writes.end(shared, &mut held, None, Ending::Commit).map(|_| sum);
            }
        }
        write_each_with_undo(self, keys, change)
    }

    fn send(&self, deliveries: Vec<Delivery>) {
        let mut waiting = Vec::new();
        self.shared().family.broker.deliver(deliveries, &mut waiting);
        waiting.iter().for_each(|signal| signal.raise_and_wake());
    }
}
