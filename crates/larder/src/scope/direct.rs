//! A call on the store itself: lock, run, commit, unlock.

use super::transact::ascending_stripes;
use super::{Access, Entered, Txn, WARMED_AT_ONCE, check_all, warm};
use crate::keyspace::{Entry, KeyName, Life, Name, Shard, Stripe};
use crate::slot::{Ledger, Slot, View};
use crate::store::Shared;
use crate::time::Moment;
use crate::{Result, Store};
use smallvec::SmallVec;

/// A read has found members that have expired, and must come back once they are removed.
struct MembersDue;

#[inline]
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
    fn purge(&self, key: &KeyName) -> Result<()> {
        self.write(key, |_| Ok(()))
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
        let shard = shared.shard(name.hash);
        loop {
            let stripe = shard.read();
            if let Ok(entry) = find_live(shared, shard, &stripe, name, &now) {
                return operation(View::new(shared, &now, entry))
                    .map_err(|error| error.on_key(name.bytes));
            }
            drop(stripe);
            self.purge(key)?;
        }
    }

    #[inline]
    fn write<R>(
        &self,
        key: &KeyName,
        operation: impl FnMut(&mut Slot<'_>) -> Result<R>,
    ) -> Result<R> {
        let (shared, name) = (self.shared(), key.checked()?);
        Entered::refuse(shared);
        let mut ledger = Ledger::default();
        let mut stripe = shared.shard(name.hash).write();
        let result = Slot::run(shared, &mut stripe, &mut ledger, name, operation);
        if !ledger.is_blank() {
            ledger.commit();
            drop(stripe);
            ledger.finish(shared);
        }
        result
    }

    fn read_many<R>(
        &self,
        keys: &[KeyName],
        operation: impl FnOnce(&[View<'_>]) -> Result<R>,
    ) -> Result<R> {
        let (shared, names, now) = (self.shared(), check_all(keys)?, Moment::default());
        Entered::refuse(shared);
        let indexes = ascending_stripes(shared, &names);
        loop {
            let stripes: SmallVec<[_; 4]> =
                indexes.iter().map(|&index| shared.shards[index].read()).collect();
            let stripe_of = |name: Name<'_>| {
                let index = shared.stripe_of(name.hash);
                &*stripes[indexes.partition_point(|&other| other < index)]
            };
            let mut views = SmallVec::<[_; 4]>::with_capacity(names.len());
            let mut due = Vec::new();
            for (batch, keys) in names.chunks(WARMED_AT_ONCE).zip(keys.chunks(WARMED_AT_ONCE)) {
                warm(batch, stripe_of);
                for (&name, key) in batch.iter().zip(keys) {
                    match find_live(shared, shared.shard(name.hash), stripe_of(name), name, &now) {
                        Ok(entry) => views.push(View::new(shared, &now, entry)),
                        Err(MembersDue) => due.push(key),
                    }
                }
            }
            if due.is_empty() {
                return operation(&views);
            }
            drop(views);
            drop(stripes);
            due.into_iter().try_for_each(|key| self.purge(key))?;
        }
    }

    fn write_many<R>(
        &self,
        keys: &[KeyName],
        mut operation: impl FnMut(&Txn<'_>) -> Result<R>,
    ) -> Result<R> {
        let txn = Txn::on_keys(self.shared(), check_all(keys)?);
        let result = operation(&txn);
        txn.end(result)
    }
}
