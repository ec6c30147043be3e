//! A running transaction: the stripes that it holds, and its undo log.

use super::batch::{Batch, StripeList, warm};
use super::{Access, Entered, check_all, count_reads};
use crate::insight::Stopwatch;
use crate::journal::Position;
use crate::keyspace::{Entry, Held, KeyName, Life, Name, Usage};
use crate::messages::Delivery;
use crate::slot::{Ledger, Savepoint, Slot, View, reclaim};
use crate::store::Shared;
use crate::wait::Reads;
use crate::{CallKind, Error, ErrorKind, Result, Timestamp};
use larder_collections::blob::eq_short;
use smallvec::SmallVec;
use std::cell::{RefCell, RefMut};
use std::fmt;

/// A transaction, lent to the closure of [`Store::transact`](crate::Store::transact) and its kin.
///
/// It has the same handles as a store. Nobody sees its changes until it commits.
pub struct Txn<'s> {
    shared: &'s Shared,
    reach: Reach<'s>,
    state: RefCell<State<'s>>,
}

/// Which keys a transaction may use.
enum Reach<'s> {
    /// Any, locking stripes as it meets them.
    Any,
    /// These, in order of hash, each with the place of its stripe among those held.
    Declared(SmallVec<[(Name<'s>, usize); 4]>),
}

pub(crate) struct State<'s> {
    /// In ascending order.
    pub(crate) held: SmallVec<[Held<'s>; 4]>,
    pub(crate) ledger: Ledger,
    /// Set once the transaction can only run again.
    conflict: Option<Conflict>,
    /// What it has used, if it is to run again when that changes.
    reads: Option<Box<Reads>>,
    stopwatch: Option<Box<Stopwatch<'s>>>,
    /// `None` once the transaction has ended.
    entered: Option<Entered>,
}

/// What a transaction needed and could not have.
#[derive(Clone, Copy)]
enum Conflict {
    Stripe(usize),
    EveryStripe,
}

#[cold]
fn conflict_error() -> Error {
    Error::new(ErrorKind::Conflict, "the transaction met another and will run again")
}

fn declared_place(names: &[(Name<'_>, usize)], name: Name<'_>) -> Result<usize> {
    let from = &names[names.partition_point(|(other, _)| other.hash < name.hash)..];
    let mut alike = from.iter().take_while(|(other, _)| other.hash == name.hash);
    alike.find(|(other, _)| eq_short(other.bytes, name.bytes)).map(|&(_, place)| place).ok_or_else(
        || {
            let cause = "it is not among the keys that were given to `transact_on`";
            Error::new(ErrorKind::UndeclaredKey, cause).on_key(name.bytes)
        },
    )
}

impl<'s> Txn<'s> {
    /// Starts with `stripes`, which are in ascending order, and takes others as it needs them.
    #[inline]
    pub(super) fn holding(
        shared: &'s Shared,
        stripes: impl IntoIterator<Item = usize>,
        credit: Usage,
    ) -> Self {
        Entered::refuse(shared);
        let mut state = State {
            stopwatch: Stopwatch::start(shared, shared.features.get(), CallKind::Transaction, None),
            held: SmallVec::new(),
            ledger: Ledger::with_undo(shared, credit),
            conflict: None,
            reads: None,
            entered: Some(Entered::new(shared)),
        };
        stripes.into_iter().for_each(|index| state.held.push(Held::lock(shared, index)));
        Self { shared, reach: Reach::Any, state: RefCell::new(state) }
    }

    pub(super) fn on_keys(shared: &'s Shared, batch: &Batch<'s>, credit: Usage) -> Self {
        let mut txn = Self::holding(shared, batch.stripes.iter().copied(), credit);
        let held = &txn.state.get_mut().held;
        warm(&batch.keys, |place| &held[place].stripe);
        let mut names = batch.keys.clone();
        names.sort_unstable_by_key(|(name, _)| name.hash);
        txn.reach = Reach::Declared(names);
        txn
    }

    /// The transaction's one instant on the store's clock.
    pub fn now(&self) -> Timestamp {
        self.state().ledger.now.get(&self.shared.clock)
    }

    /// Runs `body` whole or not at all: an error undoes its changes, and leaves earlier ones.
    ///
    /// # Errors
    /// What `body` returns.
    pub fn transact<R>(&self, body: impl FnOnce(&Self) -> Result<R>) -> Result<R> {
        self.try_transact(body)
    }

    /// [`transact`](Self::transact) with your own error type.
    ///
    /// # Errors
    /// What `body` returns.
    pub fn try_transact<R, E>(&self, body: impl FnOnce(&Self) -> Result<R, E>) -> Result<R, E> {
        /// Rolls back unless it is forgotten, since the caller may catch a panic and go on.
        struct Undone<'a, 's>(&'a Txn<'s>, Savepoint);
        impl Drop for Undone<'_, '_> {
            fn drop(&mut self) {
                self.0.state().roll_back(self.0.shared, self.1);
            }
        }
        let undone = Undone(self, self.state().ledger.savepoint());
        let result = body(self)?;
        std::mem::forget(undone);
        Ok(result)
    }

    #[inline]
    fn state(&self) -> RefMut<'_, State<'s>> {
        self.state.try_borrow_mut().unwrap_or_else(|_| {
            panic!("a transaction was used from inside one of its own `read` closures")
        })
    }

    /// Makes sure that the transaction may use `name` and holds its stripe, whose place it gives.
    #[inline]
    pub(crate) fn lock(&self, name: Name<'_>) -> Result<(RefMut<'_, State<'s>>, usize)> {
        let mut state = self.state();
        let place = match &self.reach {
            Reach::Any => state.acquire(self.shared, self.shared.stripe_of(name.hash))?,
            Reach::Declared(names) => declared_place(names, name)?,
        };
        if let Some(stopwatch) = &mut state.stopwatch {
            stopwatch.note_key(name.bytes);
        }
        if state.reads.is_some() {
            state.note_read(self.shared, name)?;
        }
        Ok((state, place))
    }

    /// Makes sure that the transaction may use every key, and holds every stripe.
    pub(crate) fn lock_all(&self) -> Result<RefMut<'_, State<'s>>> {
        let mut state = self.state();
        if let Reach::Declared(_) = self.reach {
            let cause = "a call on the whole keyspace needs `transact_on(AllKeys, ..)`";
            return Err(Error::new(ErrorKind::UndeclaredKey, cause));
        }
        if state.held.len() < self.shared.shards.len() {
            let all = (0..self.shared.shards.len())
                .try_for_each(|index| state.acquire(self.shared, index).map(drop));
            all.inspect_err(|_| state.conflict = Some(Conflict::EveryStripe))?;
        }
        let State { held, ledger, reads, .. } = &mut *state;
        if let Some(reads) = reads
            && reads.add_every_key()
        {
            for (held, shard) in held.iter_mut().zip(&self.shared.shards) {
                reclaim(self.shared, shard, &mut held.stripe, ledger, usize::MAX);
                reads.add_deadline(held.stripe.next_due());
            }
        }
        Ok(state)
    }

    /// Inside [`Store::wait_for`](crate::Store::wait_for), asks for another run at `time` even if
    /// no key changes. The earliest such time counts. Elsewhere there is no next run to ask for.
    pub fn retry_at(&self, time: Timestamp) {
        self.state().reads.iter_mut().for_each(|reads| reads.add_deadline(time));
    }

    /// Lets the whole transaction pass the store's limits. It serves a pattern whose step must grow a
    /// little before a later one can free more.
    #[doc(hidden)]
    pub fn exempt_from_limits(&self) {
        self.state().ledger.note(crate::slot::Effect::Exempt);
    }

    /// Starts or stops noting what is used, and returns what had been noted.
    pub(crate) fn track_reads(&self, reads: Option<Box<Reads>>) -> Option<Box<Reads>> {
        std::mem::replace(&mut self.state().reads, reads)
    }

    /// If the transaction has met a conflict, the stripes that its next run should start with.
    pub(super) fn stripes_for_rerun(&self) -> Option<StripeList> {
        let state = self.state();
        let mut stripes: StripeList = match state.conflict? {
            Conflict::Stripe(index) => {
                state.held.iter().map(|held| held.index).chain([index]).collect()
            }
            Conflict::EveryStripe => (0..self.shared.shards.len()).collect(),
        };
        stripes.sort_unstable();
        Some(stripes)
    }

    #[inline]
    pub(super) fn parts(&mut self) -> (&'s Shared, &mut State<'s>) {
        (self.shared, self.state.get_mut())
    }
}

impl<'s> State<'s> {
    /// Commits whatever has not been rolled back, unlocks, and then wakes and drops.
    pub(super) fn end(&mut self, shared: &Shared) -> Option<Position> {
        let position = self.ledger.commit(shared, &self.held);
        self.held.clear();
        self.entered = None;
        self.ledger.finish(shared);
        position
    }

    #[inline]
    fn acquire(&mut self, shared: &'s Shared, index: usize) -> Result<usize> {
        if self.conflict.is_some() {
            return Err(conflict_error());
        }
        let at = match self.held.binary_search_by_key(&index, |held| held.index) {
            Ok(at) => return Ok(at),
            Err(at) => at,
        };
        let shard = &shared.shards[index];
        // Waiting only in ascending order keeps two transactions from waiting for each other.
        let stripe =
            if at == self.held.len() { Some(shard.write()) } else { shard.write_or_give_up() };
        let behind = self.ledger.now.latest() < shard.seen_passed();
        let Some(stripe) = stripe.filter(|_| !behind) else {
            self.conflict = Some(Conflict::Stripe(index));
            return Err(conflict_error());
        };
        self.held.insert(at, Held { index, stripe });
        Ok(at)
    }

    /// Notes a key at its first use, when its deadline is still not the transaction's own.
    #[cold]
    fn note_read(&mut self, shared: &Shared, name: Name<'_>) -> Result<()> {
        if self.reads.as_mut().is_some_and(|reads| reads.add(name)) {
            self.purge(shared, name)?;
            let due =
                Held::find(&self.held, shared.stripe_of(name.hash)).find(name).map(Entry::due);
            self.reads.iter_mut().zip(due).for_each(|(reads, due)| reads.add_deadline(due));
        }
        Ok(())
    }

    fn roll_back(&mut self, shared: &Shared, savepoint: Savepoint) {
        self.ledger.roll_back(shared, &mut self.held, savepoint);
    }

    /// Removes what has expired from `name`, whose stripe is held.
    #[inline]
    fn purge(&mut self, shared: &Shared, name: Name<'_>) -> Result<()> {
        let stripe = Held::find_mut(&mut self.held, shared.stripe_of(name.hash));
        match stripe.find(name).map(|entry| entry.life(&self.ledger.now, &shared.clock)) {
            None | Some(Life::Alive) => Ok(()),
            Some(_) => Slot::run(shared, stripe, &mut self.ledger, name, |_| Ok(())),
        }
    }
}

impl Access for Txn<'_> {
    #[inline]
    fn shared(&self) -> &Shared {
        self.shared
    }

    #[inline]
    fn read<R>(&self, key: &KeyName, operation: impl FnOnce(View<'_>) -> Result<R>) -> Result<R> {
        let name = key.checked()?;
        let (mut state, place) = self.lock(name)?;
        let State { held, ledger, .. } = &mut *state;
        let stripe = &mut *held[place].stripe;
        let entry = match stripe.find(name) {
            Some(entry) if entry.life(&ledger.now, &self.shared.clock) != Life::Alive => {
                Slot::run(self.shared, stripe, ledger, name, |_| Ok(()))?;
                stripe.find(name)
            }
            entry => entry,
        };
        self.shared.count_read(entry, self.shared.features.get());
        operation(View::new(self.shared, &ledger.now, entry))
            .map_err(|error| error.on_key(name.bytes))
    }

    #[inline]
    fn write<R>(
        &self,
        key: &KeyName,
        operation: impl FnMut(&mut Slot<'_>) -> Result<R>,
    ) -> Result<R> {
        let name = key.checked()?;
        let (mut state, place) = self.lock(name)?;
        let state = &mut *state;
        let (savepoint, stripe) = (state.ledger.savepoint(), &mut state.held[place].stripe);
        let result = Slot::run(self.shared, stripe, &mut state.ledger, name, operation);
        result.inspect_err(|_| state.roll_back(self.shared, savepoint))
    }

    fn read_many<R>(
        &self,
        keys: &[KeyName],
        operation: impl FnOnce(&[View<'_>]) -> Result<R>,
    ) -> Result<R> {
        let names = check_all(keys)?;
        for &name in &names {
            self.lock(name)?.0.purge(self.shared, name)?;
        }
        let state = self.state();
        let views = names.iter().map(|&name| {
            let stripe = Held::find(&state.held, self.shared.stripe_of(name.hash));
            View::new(self.shared, &state.ledger.now, stripe.find(name))
        });
        let views: SmallVec<[_; 4]> = views.collect();
        count_reads(self.shared, &views);
        operation(&views)
    }

    fn write_many<R>(
        &self,
        keys: &[KeyName],
        operation: impl FnMut(&Txn<'_>) -> Result<R>,
    ) -> Result<R> {
        for key in keys {
            self.lock(key.checked()?)?;
        }
        self.transact(operation)
    }

    fn send(&self, deliveries: Vec<Delivery>) {
        self.state().ledger.send(deliveries);
    }
}

impl Drop for Txn<'_> {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        if state.entered.is_some() {
            state.roll_back(self.shared, Savepoint::default());
            state.end(self.shared);
        }
    }
}

impl fmt::Debug for Txn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Txn").finish_non_exhaustive()
    }
}
