//! One run of a transaction: the locks that it starts with, and how it ends.

use super::state::{Conflict, Reach, Share, State};
use super::{Run, Txn};
use crate::engine::{
    Ending, Entered, Feature, Pin, Pins, Reservations, Shared, Stopwatch, StripeGuard,
    StripeGuards, due_namespaces, end_together, reclaim, would_be_refused,
};
use crate::keyspace::{Name, Usage};
use crate::scope::batch::{Batch, StripeList, warm};
use crate::{CallKind, Result};
use smallvec::SmallVec;
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;

/// What a transaction takes in one store before it starts.
pub(in crate::scope) enum Want<'k> {
    /// These stripes, in ascending order, and others as it needs them.
    Stripes(StripeList),
    /// These keys, and no others.
    Keys(Batch<'k>),
    /// Every key, and none of the namespaces inside.
    Own,
    /// Every key, and every key of the namespaces inside.
    Tree,
}

pub(in crate::scope) struct Plan<'k> {
    /// In the store in which it is started.
    pub(in crate::scope) first: Want<'k>,
    /// In namespaces inside that, each once.
    pub(in crate::scope) others: Vec<(Pin, Want<'k>)>,
}

impl<'k> From<Want<'k>> for Plan<'k> {
    #[inline]
    fn from(first: Want<'k>) -> Self {
        Self { first, others: Vec::new() }
    }
}

impl Plan<'_> {
    /// The stripes that it names in the store in which it is started.
    pub(in crate::scope) fn own_stripes(&self) -> &[usize] {
        self.first.stripes().unwrap_or_default()
    }
}

impl Want<'_> {
    /// `None` for all.
    #[inline]
    fn stripes(&self) -> Option<&[usize]> {
        match self {
            Self::Stripes(stripes) | Self::Keys(Batch { stripes, .. }) => Some(stripes),
            Self::Own | Self::Tree => None,
        }
    }
}

/// What has been reserved for the next run.
#[derive(Default)]
pub(in crate::scope) struct Room {
    /// For one that has used a single store.
    credit: Usage,
    levels: Option<Box<Reservations>>,
}

/// How a run has ended.
pub(in crate::scope) enum Outcome {
    /// It has committed, or has rolled back as it asked to.
    Done,
    /// It did not fit, and room has been made.
    MadeRoom,
    /// It has met another transaction, and should start with these locks next time.
    Conflict(Box<Plan<'static>>),
}

/// Rolls back what has not ended, and frees what the run owns.
struct Cleanup<'s>(&'s Run<'s>);

impl Drop for Cleanup<'_> {
    #[inline]
    fn drop(&mut self) {
        if !self.0.state.borrow().is_spent() {
            self.roll_back_and_free();
        }
    }
}

impl Cleanup<'_> {
    #[inline(never)]
    fn roll_back_and_free(&self) {
        /// Runs even if a user's `Drop` panics during the rollback.
        struct Free<'a, 's>(&'a mut State<'s>);
        impl Drop for Free<'_, '_> {
            #[inline]
            fn drop(&mut self) {
                *self.0 = State::new(Share::new(self.0.first.shared, Usage::default()));
            }
        }
        let mut state = self.0.state.borrow_mut();
        let state = Free(&mut state);
        if state.0.entered.is_some() {
            _ = state.0.end(Ending::RollBack, &mut Room::default());
        }
    }
}

impl Txn<'_> {
    /// Runs `body` once, and ends as `ending` says of its reply. That is dropped after the locks.
    #[inline]
    pub(in crate::scope) fn run<R>(
        shared: &Shared,
        plan: &Plan<'_>,
        room: &mut Room,
        body: impl FnOnce(&Txn<'_>) -> R,
        ending: impl FnOnce(&R) -> Ending,
    ) -> (R, Result<Outcome>) {
        Entered::refuse(shared);
        let reply;
        let (pins, views) = (Pins::default(), OnceCell::new());
        let state = State::new(Share::new(shared, std::mem::take(&mut room.credit)));
        // Its views borrow it for as long as its locks borrow the stores, so `Cleanup` frees it.
        let run = ManuallyDrop::new(Run { state: RefCell::new(state), pins: &pins, views: &views });
        let cleanup = Cleanup(&run);
        run.state.borrow_mut().start(plan, &pins);
        reply = body(&Txn { run: &run, shared, share: 0 });
        let outcome = run.state.borrow_mut().finish(ending(&reply), room, &pins);
        drop(cleanup);
        (reply, outcome)
    }
}

impl<'s> State<'s> {
    #[inline(always)]
    fn start(&mut self, plan: &'s Plan<'_>, pins: &'s Pins) {
        let shared = self.first.shared;
        self.stopwatch =
            Stopwatch::start(shared, shared.features.get(), CallKind::Transaction, None);
        self.entered = Some(Entered::new(shared));
        self.may_conflict = matches!(plan.first, Want::Stripes(_));
        if !matches!(plan.first, Want::Tree) {
            take(shared, &plan.first, &mut self.first.held, &mut self.first.reach);
        }
        if matches!(plan.first, Want::Tree) || !plan.others.is_empty() {
            self.start_in_namespaces(plan, pins);
        }
    }

    #[inline(never)]
    fn start_in_namespaces(&mut self, plan: &'s Plan<'_>, pins: &'s Pins) {
        if let Want::Tree = plan.first {
            let mut tree = self.first.shared.write_tree(pins).into_iter();
            self.first.held = tree.next().map_or_else(StripeGuards::new, |(_, held)| held.into());
            tree.for_each(|(inner, held)| _ = self.add(inner, held.into(), Reach::Any));
        } else {
            self.take_others(&plan.others, pins);
        }
        // Only now, so that the instant comes after all that was done under those locks.
        let others = self.others.as_ref().map_or(0, |others| others.shares.len());
        (1..=others).for_each(|share| self.align_instant(share));
    }

    fn take_others(&mut self, others: &'s [(Pin, Want<'_>)], pins: &'s Pins) {
        let mut wanted: BTreeMap<_, _> =
            others.iter().map(|(inner, want)| (inner.id, (&**inner, want))).collect();
        while let Some((_, (inner, want))) = wanted.pop_first() {
            let (mut held, mut reach) = (StripeGuards::new(), Reach::Any);
            take(inner, want, &mut held, &mut reach);
            self.add(inner, held, reach);
            if let Want::Tree = want {
                wanted.extend(
                    inner.children().into_iter().map(|child| (child.id, (pins.keep(child), want))),
                );
            }
        }
    }

    #[inline(always)]
    fn finish(&mut self, ending: Ending, room: &mut Room, pins: &'s Pins) -> Result<Outcome> {
        if let Some(conflict) = self.conflict {
            *room = Room::default();
            return Ok(Outcome::Conflict(self.plan_after(conflict).into()));
        }
        let may_lack_room =
            self.others.is_some() || self.first.shared.features.get().has(Feature::Limit);
        if ending == Ending::CommitOnce && may_lack_room && would_be_refused(&self.parts()) {
            self.reclaim_within_reach(pins);
        }
        Ok(if self.end(ending, room)? { Outcome::MadeRoom } else { Outcome::Done })
    }

    /// Returns whether it is to run again.
    #[inline(always)]
    fn end(&mut self, ending: Ending, room: &mut Room) -> Result<bool> {
        let entered = self.entered.take();
        if self.others.is_some() || room.levels.is_some() {
            return end_together(
                &mut self.parts(),
                entered,
                ending,
                room.levels.get_or_insert_default(),
            );
        }
        let Share { shared, held, writes, .. } = &mut self.first;
        Ok(writes.end(shared, held, entered, ending)?.map(|credit| room.credit = credit).is_some())
    }

    #[cold]
    fn plan_after(&mut self, conflict: Conflict) -> Plan<'static> {
        let mut wants = self.shares().enumerate().filter_map(|(number, share)| {
            let mut stripes: StripeList = share.held.iter().map(|held| held.index).collect();
            match conflict {
                Conflict::Tree(at) if at == number => return Some((share.shared, Want::Tree)),
                Conflict::EveryStripe(at) if at == number => {
                    stripes = (0..share.shared.stripes.len()).collect()
                }
                Conflict::Stripe(at, index) if at == number => stripes.push(index),
                _ => {}
            }
            stripes.sort_unstable();
            (number == 0 || !stripes.is_empty()).then_some((share.shared, Want::Stripes(stripes)))
        });
        let (_, first) = wants.next().expect("the first share is always there");
        Plan { first, others: wants.map(|(inner, want)| (Pin::again(inner), want)).collect() }
    }

    /// Reclaims what has expired in every stripe of the family that can be had without waiting.
    #[cold]
    fn reclaim_within_reach(&mut self, pins: &'s Pins) {
        let base = self.first.shared;
        let stores = due_namespaces(base).into_iter().chain([base.family.root.clone()]);
        for store in stores.filter_map(|store| Pin::upgrade(&store)) {
            if self.number_of(&store).is_none() {
                let number = self.add(
                    pins.keep(store),
                    StripeGuards::new(),
                    Reach::Declared(SmallVec::new()),
                );
                self.align_instant(number);
            }
        }
        for Share { shared, held, writes, .. } in
            self.shares().filter(|share| !matches!(share.reach, Reach::Refused(_)))
        {
            let (now, stripes) =
                (writes.now.reading(&shared.clock), shared.stripes.iter().enumerate());
            for (index, lock) in stripes.filter(|(_, lock)| now.has_reached(lock.next_due())) {
                if let Err(at) = held.binary_search_by_key(&index, |held| held.index) {
                    let Some(stripe) = lock.write_or_give_up() else { continue };
                    held.insert(at, StripeGuard { index, stripe });
                }
                reclaim(shared, lock, StripeGuard::find_mut(held, index), writes, usize::MAX);
            }
        }
    }
}

/// Locks what is wanted in `shared` itself.
#[inline]
fn take<'s>(
    shared: &'s Shared,
    want: &'s Want<'_>,
    held: &mut StripeGuards<'s>,
    reach: &mut Reach<'s>,
) {
    match want.stripes().filter(|stripes| stripes.len() < shared.stripes.len().max(2)) {
        Some(stripes) => stripes.iter().for_each(|&at| held.push(StripeGuard::lock(shared, at))),
        None => *held = shared.write_all().into(),
    }
    if let Want::Keys(batch) = want {
        warm(&batch.keys, |place| &held[place].stripe);
        let mut names: SmallVec<[(Name<'s>, usize); 4]> = batch.keys.iter().copied().collect();
        names.sort_unstable_by_key(|(name, _)| name.hash);
        *reach = Reach::Declared(names);
    } else if let Want::Own = want {
        *reach = Reach::Own;
    }
}
