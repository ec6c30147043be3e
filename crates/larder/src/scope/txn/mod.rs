//! A running transaction, as seen from one of the stores that it uses.

mod access;
mod namespace;
mod nested;
mod start;
mod state;

pub(super) use namespace::check_within;
pub(super) use start::{Outcome, Plan, Room, Want};
pub(crate) use state::Share;

use super::wait::Reads;
use crate::base::{Deadline, Reading};
use crate::engine::{Pins, Shared, reclaim};
use crate::keyspace::Name;
use crate::notify::Signal;
use crate::{Result, SteadyTime, Time, Timestamp};
use state::State;
use std::cell::{OnceCell, RefCell, RefMut};
use std::fmt;
use typed_arena::Arena;

/// A transaction, lent to the closure of [`Store::transact`](crate::Store::transact) and its kin.
///
/// It has the same handles as a store. Nobody sees its changes until it commits.
pub struct Txn<'s> {
    run: &'s Run<'s>,
    shared: &'s Shared,
    /// The number of its [`Share`].
    share: usize,
}

/// One run of a transaction.
struct Run<'s> {
    state: RefCell<State<'s>>,
    pins: &'s Pins,
    /// The views of namespaces that have been lent out.
    views: &'s OnceCell<Box<Arena<Txn<'s>>>>,
}

impl<'s> Txn<'s> {
    /// The date at the transaction's one instant.
    pub fn now(&self) -> Timestamp {
        self.reading().date()
    }

    /// The steady time at the transaction's one instant.
    pub fn steady_now(&self) -> SteadyTime {
        self.state().share(self.share).writes.now.steady(&self.shared.clock)
    }

    pub(crate) fn reading(&self) -> Reading {
        self.state().share(self.share).writes.now.reading(&self.shared.clock)
    }

    #[inline]
    fn state(&self) -> RefMut<'s, State<'s>> {
        self.run.state.try_borrow_mut().unwrap_or_else(|_| {
            panic!("a transaction was used from inside one of its own `read` closures")
        })
    }

    /// Makes sure that the transaction may use `name` and holds its stripe, whose place it gives.
    #[inline]
    pub(crate) fn lock(&self, name: Name<'_>) -> Result<(RefMut<'s, Share<'s>>, usize)> {
        if self.share == 0 { self.lock_in(0, name) } else { self.lock_in_another(name) }
    }

    #[inline(never)]
    fn lock_in_another(&self, name: Name<'_>) -> Result<(RefMut<'s, Share<'s>>, usize)> {
        self.lock_in(self.share, name)
    }

    #[inline(always)]
    fn lock_in(&self, share: usize, name: Name<'_>) -> Result<(RefMut<'s, Share<'s>>, usize)> {
        let mut state = self.state();
        let place = state.acquire_key(share, name)?;
        if let Some(stopwatch) = &mut state.stopwatch {
            stopwatch.note_key(name.bytes);
        }
        if state.reads.is_some() {
            state.note_read(share, name);
        }
        Ok((RefMut::map(state, |state| state.touch(share)), place))
    }

    /// [`lock_all`](Self::lock_all), if that is allowed and has no lock to take.
    pub(crate) fn if_all_is_held(&self) -> Option<RefMut<'s, Share<'s>>> {
        let held = self.state().share(self.share).held.len();
        (held == self.shared.stripes.len()).then(|| self.lock_all().ok()).flatten()
    }

    /// Makes sure that the transaction may use every key of its store, and holds every stripe.
    pub(crate) fn lock_all(&self) -> Result<RefMut<'s, Share<'s>>> {
        let mut state = self.state();
        state.acquire_all(self.share)?;
        if let Some(mut reads) = state.reads.take_if(|reads| reads.add_every_key(self.shared)) {
            let Share { held, writes, .. } = state.touch(self.share);
            for (held, lock) in held.iter_mut().zip(&self.shared.stripes) {
                reclaim(self.shared, lock, &mut held.stripe, writes, usize::MAX);
                reads.add_deadline(self.shared, held.stripe.next_due());
            }
            state.reads = Some(reads);
        }
        Ok(RefMut::map(state, |state| state.touch(self.share)))
    }

    /// Inside [`Store::wait_for`](crate::Store::wait_for), asks for another run at `time` even if
    /// no key changes. The earliest such time counts. Elsewhere there is no next run to ask for.
    pub fn retry_at(&self, time: impl Into<Time>) {
        let time = Deadline::from(time.into()).into();
        self.state().reads.iter_mut().for_each(|reads| reads.add_deadline(self.shared, time));
    }

    /// Lets the whole transaction use the store's allowance, if its limits would refuse it.
    ///
    /// It serves a step that must grow a little before a later one can free more, such as the claim
    /// of a job. All transactions share one allowance: a sixteenth of each limit, but at least 1 MiB
    /// and 1,024 keys. Past that they are refused like any other.
    pub fn use_allowance(&self) {
        self.state().first.writes.uses_allowance = true;
    }

    /// Lets the whole transaction return without waiting for a sync, whatever the store's
    /// durability. It outlives the process, and becomes durable with the next sync.
    ///
    /// It serves changes that a crash makes pointless, such as the renewal of a lease, in a
    /// [timer](crate::Store::schedule) that must not hold up the others.
    pub fn defer_sync(&self) {
        self.state().first.writes.defers_sync = true;
    }

    pub(crate) fn raise_at_commit(&self, signal: std::sync::Arc<Signal>) {
        self.state().touch(0).writes.raise_at_commit(signal);
    }

    /// Starts or stops noting what is used, and returns what had been noted.
    pub(crate) fn track_reads(&self, reads: Option<Box<Reads>>) -> Option<Box<Reads>> {
        std::mem::replace(&mut self.state().reads, reads)
    }

    /// The store in which the transaction was started.
    pub(crate) fn base(&self) -> &'s Shared {
        self.state().first.shared
    }
}

impl fmt::Debug for Txn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Txn").finish_non_exhaustive()
    }
}
