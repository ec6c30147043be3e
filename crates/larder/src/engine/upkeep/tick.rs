//! One slice of upkeep.

use crate::base::{Reading, Timed};
use crate::engine::namespace::Pin;
use crate::engine::reentry::Entered;
use crate::engine::shared::Shared;
use crate::engine::slot::{Tally, WriteSet, reclaim};
use crate::engine::stripe_lock::StripeGuard;
use larder_collections::table::prepare_huge_page;
use std::sync::Weak;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// How many reminders are handled under one lock, between two looks at the budget.
const REMINDERS_A_STEP: usize = 32;

/// A shorter tick has no time to get a huge page ready.
const HUGE_PAGE_BUDGET: Duration = Duration::from_millis(1);

/// What a [`Store::tick`](crate::Store::tick) did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tick {
    /// How many expired keys it reclaimed.
    pub expired: u64,
    /// How many expired members it removed from keys that live on.
    pub expired_members: u64,
    /// How many slices of deleted values it freed.
    pub freed_slices: u64,
    /// How many timers it ran, with those that wake waiting tasks.
    pub timers: u64,
    more: bool,
}

impl Tick {
    /// Whether work that is due was left for the next tick.
    pub fn has_more(&self) -> bool {
        self.more
    }
}

/// Works for the whole family. Of the clocks of namespaces, it runs the timers only of `shared`'s.
pub(crate) fn tick(shared: &Shared, budget: Duration) -> Tick {
    Entered::refuse(shared);
    let (start, mut tick) = (Instant::now(), Tick::default());
    let root = shared.family.root.upgrade().expect("a store keeps its root open");
    let marks = [shared, &root].map(|store| (store, store.timeline.timers.mark()));
    if budget >= HUGE_PAGE_BUDGET {
        prepare_huge_page();
    }
    loop {
        let run = |&(store, mark): &(&Shared, u64)| {
            store.timeline.timers.run_one(store.clock.read(), mark)
        };
        let ran = marks.iter().any(run);
        tick.timers += u64::from(ran);
        let reclaimed = shared.is_namespace() && reclaim_own(shared, &mut tick)
            || reclaim_step(&root, &mut tick);
        let worked = ran | reclaimed | free_step(shared, &mut tick);
        if !worked || start.elapsed() >= budget {
            root.starvation.review(&root);
            tick.more = is_work_due(&root);
            return tick;
        }
    }
}

impl Timed for Shared {
    fn time_to_next_timer(&self) -> Option<Duration> {
        let now = self.clock.read();
        let next = now.first_of(self.timeline.timers.next_due()).unless_never()?;
        Some(next.duration_since(now.steady))
    }

    fn run_timers(&self) {
        if !self.timeline.agenda.next_due().is_never() {
            // So that nothing which expires now is alive again at the next opening.
            self.journal_clocks();
            if self.family.upkeep.work.moved_clocks.add_if_due(&self.timeline) {
                self.family.upkeep.ring(self);
            }
        }
        let (timers, mark) = (&self.timeline.timers, self.timeline.timers.mark());
        while timers.run_one(self.clock.read(), mark) {}
    }

    fn reclaim_passed_dates(&self) {
        Entered::refuse(self);
        let now = self.clock.read();
        let reclaim = |shared: &Shared| {
            let has_passed = |&at: &usize| shared.stripes[at].next_due().date <= now.passed_date();
            for index in (0..shared.stripes.len()).filter(has_passed) {
                reclaim_held(shared, StripeGuard::lock(shared, index), usize::MAX);
            }
            shared.relist();
        };
        if !self.is_namespace() {
            reclaim(self);
        }
        let due = self.timeline.agenda.due(now).filter_map(|inner| Pin::upgrade(&inner));
        due.for_each(|inner| reclaim(&inner));
    }
}

fn is_work_due(root: &Shared) -> bool {
    let (now, work) = (root.clock.read(), &root.family.upkeep.work);
    root.stripes.iter().any(|lock| now.has_reached(lock.next_due()))
        || now.has_reached(root.timeline.agenda.next_due())
        || work.moved_clocks.has_work()
        || now.first_of(root.timeline.timers.next_due()) <= now.steady
        || work.deferred.has_work()
}

/// Reclaims a little in `shared` or a namespace inside, and says if it could.
///
/// If there are namespaces inside, it may work in others too.
pub(crate) fn reclaim_step(shared: &Shared, tick: &mut Tick) -> bool {
    let work = &shared.family.upkeep.work;
    let in_namespaces = |tick: &mut Tick| {
        let reclaim = &mut |inner: &Shared| {
            let has_worked = reclaim_own(inner, tick);
            inner.starvation.review(inner);
            has_worked
        };
        let root = shared
            .family
            .root
            .upgrade()
            .filter(|_| !shared.is_namespace() || shared.has_children());
        root.is_some_and(|root| {
            let on_roots_clock =
                |reclaim: &mut _| root.timeline.agenda.step(root.clock.read(), reclaim);
            match work.steps.load(Ordering::Relaxed) % 4 {
                0 | 1 => on_roots_clock(reclaim) || work.moved_clocks.step(reclaim),
                _ => work.moved_clocks.step(reclaim) || on_roots_clock(reclaim),
            }
        })
    };
    // They take turns, so that none with endless work keeps the others waiting.
    match work.steps.fetch_add(1, Ordering::Relaxed) % 2 {
        0 => reclaim_own(shared, tick) || in_namespaces(tick),
        _ => in_namespaces(tick) || reclaim_own(shared, tick),
    }
}

/// The namespaces in the family of `shared` that may have something to reclaim.
pub(crate) fn due_namespaces(shared: &Shared) -> Vec<Weak<Shared>> {
    let mut due = shared.family.upkeep.work.moved_clocks.due();
    if let Some(root) = shared.family.root.upgrade() {
        due.extend(root.timeline.agenda.due(root.clock.read()));
    }
    due
}

/// Reclaims a little from the next stripe that has work and is free, and says if there was one.
fn reclaim_own(shared: &Shared, tick: &mut Tick) -> bool {
    let (now, cursor) = (shared.clock.read(), &shared.next_stripe);
    let first = cursor.load(Ordering::Relaxed);
    for index in (first..shared.stripes.len()).chain(0..first) {
        let lock = &shared.stripes[index];
        if !now.has_reached(lock.next_due()) {
            continue;
        }
        let Some(stripe) = lock.write_or_give_up() else {
            shared.starvation.note_busy(shared, index);
            continue;
        };
        cursor.store(index + 1, Ordering::Relaxed);
        let tally = reclaim_held(shared, StripeGuard { index, stripe }, REMINDERS_A_STEP);
        shared.starvation.note_free(index);
        tick.expired += tally.expired_keys;
        tick.expired_members += tally.expired_members;
        return true;
    }
    false
}

/// Reclaims a little of what has expired by `now`, however busy its stripe is. Says if any had.
pub(crate) fn reclaim_step_waiting(shared: &Shared, now: Reading) -> bool {
    let due = shared.stripes.iter().position(|lock| now.has_reached(lock.next_due()));
    due.map(|index| reclaim_held(shared, StripeGuard::lock(shared, index), REMINDERS_A_STEP))
        .is_some()
}

/// Acts on up to `most` reminders, and unlocks.
pub(crate) fn reclaim_held<'s>(shared: &'s Shared, held: StripeGuard<'s>, most: usize) -> Tally {
    let lock = &shared.stripes[held.index];
    WriteSet::for_upkeep(shared, held, |stripe, writes| {
        reclaim(shared, lock, stripe, writes, most);
        writes.tally()
    })
}

fn free_step(shared: &Shared, tick: &mut Tick) -> bool {
    let deferred = &shared.family.upkeep.work.deferred;
    if deferred.free_slice().is_none() {
        deferred.trim_if_due();
        return false;
    }
    tick.freed_slices += 1;
    true
}
