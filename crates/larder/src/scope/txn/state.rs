//! The stripes that a transaction holds, and its undo logs.

use super::nested::Nesting;
use crate::base::sync::RwLockWriteGuard;
use crate::engine::{
    Entered, ExpiredMembers, Part, Savepoint, Shared, Slot, Stopwatch, StripeGuard, StripeGuards,
    StripeLock, UndoFrame, WriteSet,
};
use crate::keyspace::{Entry, Life, Name, Stripe, Usage};
use crate::scope::direct::find_live;
use crate::scope::wait::Reads;
use crate::{Error, ErrorKind, Result};
use larder_collections::blob::eq_short;
use smallvec::SmallVec;
use std::collections::BTreeMap;

pub(super) struct State<'s> {
    /// Its share of the store in which it was started, which has the number 0.
    pub(super) first: Share<'s>,
    /// Made once it uses another store.
    pub(super) others: Option<Box<Others<'s>>>,
    /// Set until the transaction has ended.
    pub(super) entered: Option<Entered>,
    /// Set once the transaction can only run again.
    pub(super) conflict: Option<Conflict>,
    /// Whether it locks stripes as it meets them, and so may have a conflict.
    pub(super) may_conflict: bool,
    /// What it has used, if it is to run again when that changes.
    pub(super) reads: Option<Box<Reads>>,
    pub(super) stopwatch: Option<Box<Stopwatch<'s>>>,
    pub(super) nesting: Nesting,
}

#[derive(Default)]
pub(super) struct Others<'s> {
    /// From the number 1 on.
    pub(super) shares: Vec<Share<'s>>,
    /// The numbers of the shares, by the ids of their stores.
    pub(super) numbers: BTreeMap<u64, usize>,
    /// For the address of each clock but that of the first share, the share that has its instant.
    timekeepers: BTreeMap<usize, usize>,
    /// The highest id of a store in which a stripe is held.
    highest_id: u64,
}

/// What a transaction holds and has done in one store.
pub(crate) struct Share<'s> {
    pub(crate) shared: &'s Shared,
    pub(crate) held: StripeGuards<'s>,
    pub(crate) writes: WriteSet,
    pub(super) frame: UndoFrame,
    pub(super) reach: Reach<'s>,
    /// The nested transaction for which `frame` is.
    pub(super) level: u64,
}

/// Which keys a transaction may use.
pub(super) enum Reach<'s> {
    /// Any, locking stripes as it meets them.
    Any,
    /// Any, since it holds every stripe, but none in a namespace inside that is not declared.
    Own,
    /// These, in order of hash, each with the place of its stripe among those held.
    Declared(SmallVec<[(Name<'s>, usize); 4]>),
    /// None, since the share stands for a namespace that cannot be had.
    Refused(Error),
}

/// What a transaction needed and could not have, in the share of some number.
#[derive(Clone, Copy)]
pub(super) enum Conflict {
    Stripe(usize, usize),
    EveryStripe(usize),
    /// Those of the namespaces inside too.
    Tree(usize),
}

#[cold]
fn conflict_error() -> Error {
    Error::new(ErrorKind::Conflict, "the transaction met another and will run again")
}

fn declared_place(names: &[(Name<'_>, usize)], name: Name<'_>) -> Result<usize> {
    let from = &names[names.partition_point(|(other, _)| other.hash < name.hash)..];
    let mut alike = from.iter().take_while(|(other, _)| other.hash == name.hash);
    alike
        .find(|(other, _)| eq_short(other.bytes, name.bytes))
        .map(|&(_, place)| place)
        .ok_or_else(|| undeclared().on_key(name.bytes))
}

#[cold]
pub(super) fn undeclared() -> Error {
    Error::new(
        ErrorKind::UndeclaredKey,
        "it is not among the keys that were given to `transact_on`",
    )
}

impl<'s> State<'s> {
    #[inline]
    pub(super) fn new(first: Share<'s>) -> Self {
        let (others, entered, conflict, reads, stopwatch, nesting) = Default::default();
        Self { first, others, entered, conflict, may_conflict: false, reads, stopwatch, nesting }
    }

    /// Whether dropping it would do nothing, as after most commits.
    #[inline]
    pub(super) fn is_spent(&self) -> bool {
        let Self {
            first,
            others,
            entered,
            conflict: _,
            may_conflict: _,
            reads,
            stopwatch,
            nesting,
        } = self;
        let Share { shared: _, held, writes, frame: _, reach, level: _ } = first;
        let owns_names = match reach {
            Reach::Any | Reach::Own => false,
            Reach::Declared(names) => names.spilled(),
            Reach::Refused(_) => true,
        };
        (others.is_none() && entered.is_none() && reads.is_none() && stopwatch.is_none())
            && (held.is_empty() && !held.spilled() && !owns_names)
            && !(writes.has_records() || nesting.owns_memory())
    }

    /// For a look. A change needs `touch`.
    #[inline(always)]
    pub(super) fn share(&mut self, number: usize) -> &mut Share<'s> {
        match (number.checked_sub(1), &mut self.others) {
            (Some(at), Some(others)) => &mut others.shares[at],
            _ => &mut self.first,
        }
    }

    pub(super) fn shares(&mut self) -> impl Iterator<Item = &mut Share<'s>> {
        let others = self.others.iter_mut().flat_map(|others| &mut others.shares);
        std::iter::once(&mut self.first).chain(others)
    }

    pub(super) fn parts(&mut self) -> SmallVec<[Part<'_, 's>; 2]> {
        self.shares()
            .map(|Share { shared, writes, held, .. }| Part { shared, writes, held })
            .collect()
    }

    pub(super) fn number_of(&self, shared: &Shared) -> Option<usize> {
        let other = || self.others.as_ref()?.numbers.get(&shared.id).copied();
        std::ptr::eq(shared, self.first.shared).then_some(0).or_else(other)
    }

    /// Adds a share of `shared`, which holds `held`, and returns its number.
    pub(super) fn add(
        &mut self,
        shared: &'s Shared,
        held: StripeGuards<'s>,
        reach: Reach<'s>,
    ) -> usize {
        let (is_real, has_locks) = (!matches!(reach, Reach::Refused(_)), !held.is_empty());
        let others = self.others.get_or_insert_default();
        others.shares.push(Share { held, reach, ..Share::new(shared, Usage::default()) });
        if is_real {
            others.numbers.insert(shared.id, others.shares.len());
        }
        if has_locks {
            others.highest_id = others.highest_id.max(shared.id);
        }
        others.shares.len()
    }

    /// Fixes the instant of the share `number`, as that of the others on its clock.
    pub(super) fn align_instant(&mut self, number: usize) {
        let shared = self.share(number).shared;
        let clock = std::sync::Arc::as_ptr(&shared.clock).addr();
        let is_firsts = std::sync::Arc::ptr_eq(&shared.clock, &self.first.shared.clock);
        let others = self.others.as_mut().filter(|_| !is_firsts);
        let model = others.map_or(0, |others| *others.timekeepers.entry(clock).or_insert(number));
        let now = &self.share(model).writes.now;
        now.reading(&shared.clock);
        let now = now.clone();
        self.share(number).writes.now = now;
    }

    #[inline(always)]
    pub(super) fn acquire_key(&mut self, number: usize, name: Name<'_>) -> Result<usize> {
        let Share { shared, reach, .. } = self.share(number);
        match reach {
            Reach::Any => {
                let index = shared.stripe_of(name.hash);
                self.acquire(number, index, |lock| Some(lock.write()))
            }
            Reach::Own => Ok(shared.stripe_of(name.hash)),
            Reach::Declared(names) => declared_place(names, name),
            Reach::Refused(error) => Err(error.clone().on_key(name.bytes)),
        }
    }

    pub(super) fn acquire_all(&mut self, number: usize) -> Result<()> {
        let Share { shared, reach, held, .. } = self.share(number);
        match reach {
            Reach::Own => Ok(()),
            Reach::Any if held.len() == shared.stripes.len() => Ok(()),
            // It runs again sooner than hold most of the store while it waits.
            Reach::Any => (0..shared.stripes.len())
                .try_for_each(|at| self.acquire(number, at, StripeLock::write_or_give_up).map(drop))
                .inspect_err(|_| self.conflict = Some(Conflict::EveryStripe(number))),
            Reach::Declared(_) => {
                let cause =
                    "a call on the whole keyspace needs `transact_on(AllKeys, ..)` or `OwnKeys`";
                Err(Error::new(ErrorKind::UndeclaredKey, cause))
            }
            Reach::Refused(error) => Err(error.clone()),
        }
    }

    /// `lock_last` takes the stripe if it comes after all those that are held.
    #[inline(always)]
    pub(super) fn acquire(
        &mut self,
        number: usize,
        index: usize,
        lock_last: impl FnOnce(&'s StripeLock) -> Option<RwLockWriteGuard<'s, Stripe>>,
    ) -> Result<usize> {
        if self.conflict.is_some() {
            return Err(conflict_error());
        }
        let highest_id = self.others.as_ref().map_or(0, |others| others.highest_id);
        let Share { shared, held, writes, .. } = self.share(number);
        let at = match held.binary_search_by_key(&index, |held| held.index) {
            Ok(at) => return Ok(at),
            Err(at) => at,
        };
        let (lock, id) = (&shared.stripes[index], shared.id);
        // Waiting only in ascending order keeps two transactions from waiting for each other.
        let is_last = at == held.len() && id >= highest_id;
        let stripe = if is_last { lock_last(lock) } else { lock.write_or_give_up() };
        let behind = writes.now.is_behind(lock.seen_passed(), &shared.clock);
        let Some(stripe) = stripe.filter(|_| !behind) else {
            self.conflict = Some(Conflict::Stripe(number, index));
            return Err(conflict_error());
        };
        held.insert(at, StripeGuard { index, stripe });
        self.others.iter_mut().for_each(|others| others.highest_id = highest_id.max(id));
        Ok(at)
    }

    /// Notes a key at its first use, when its deadline is still not the transaction's own.
    #[cold]
    pub(super) fn note_read(&mut self, number: usize, name: Name<'_>) {
        let shared = self.share(number).shared;
        if self.reads.as_mut().is_some_and(|reads| reads.add(shared, name)) {
            let share = self.share(number);
            let now = share.writes.now.reading(&shared.clock);
            let due = share.find(name).map(|entry| entry.due_after(now));
            self.reads.iter_mut().zip(due).for_each(|(reads, due)| reads.add_deadline(shared, due));
        }
    }
}

impl<'s> Share<'s> {
    #[inline]
    pub(super) fn new(shared: &'s Shared, credit: Usage) -> Self {
        let (writes, frame) = (WriteSet::with_undo(shared, credit), UndoFrame::default());
        Self { shared, held: StripeGuards::new(), writes, frame, reach: Reach::Any, level: 0 }
    }

    /// The entry of `name`, whose stripe is held, if it is alive.
    pub(super) fn find(&self, name: Name<'_>) -> Option<&Entry> {
        let (shared, now) = (self.shared, &self.writes.now);
        let stripe = StripeGuard::find(&self.held, shared.stripe_of(name.hash));
        find_live(shared, shared.lock_of(name.hash), stripe, name, now, ExpiredMembers::Skip)
            .ok()
            .flatten()
    }

    #[inline]
    pub(super) fn compact_if_due(&mut self) {
        self.writes.compact_if_due(self.shared, &self.held, &mut self.frame);
    }

    pub(super) fn roll_back(&mut self, savepoint: Savepoint) {
        self.writes.roll_back(self.shared, &mut self.held, savepoint);
    }

    /// Removes what has expired from `name`, whose stripe is held.
    #[inline]
    pub(super) fn purge(&mut self, name: Name<'_>) {
        let Self { shared, held, writes, .. } = self;
        let stripe = StripeGuard::find_mut(held, shared.stripe_of(name.hash));
        let life = stripe.find(name).map(|entry| entry.life(&writes.now, &shared.clock));
        if life.is_some_and(|life| life != Life::Alive) {
            Slot::purge(shared, stripe, writes, name, usize::MAX);
        }
    }
}
