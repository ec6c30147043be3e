//! One slice of upkeep.

use crate::Store;
use crate::keyspace::Held;
use crate::scope::Entered;
use crate::slot::{Ledger, reclaim};
use crate::store::Shared;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// How many reminders are handled under one lock, between two looks at the budget.
const REMINDERS_A_STEP: usize = 32;

/// What a [`Store::tick`] did.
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

impl Store {
    /// Runs timers, reclaims what has expired and frees big values, for about `budget` of real time.
    ///
    /// It works in steps of some microseconds, makes at least one, and never waits for a lock.
    /// Under [`Maintenance::Manual`](crate::Maintenance::Manual), call it regularly.
    ///
    /// # Examples
    /// ```
    /// use larder::{ManualClock, Store};
    /// use std::time::Duration;
    ///
    /// let clock = ManualClock::new();
    /// let store = Store::builder().clock(clock.clone()).build();
    /// store.string("buff").set_with("haste", Duration::from_secs(1))?;
    /// clock.advance(Duration::from_secs(1));
    /// assert_eq!(store.tick(Duration::from_micros(500)).expired, 1);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn tick(&self, budget: Duration) -> Tick {
        let shared = &*self.0;
        Entered::refuse(shared);
        let (start, mut tick) = (Instant::now(), Tick::default());
        shared.upkeep.work.has_ticked.store(true, Ordering::Relaxed);
        let (timers, mark) = (shared.upkeep.timers(), shared.upkeep.timers().mark());
        loop {
            let ran = timers.run_one(self, mark);
            tick.timers += u64::from(ran);
            let worked = ran | reclaim_step(shared, &mut tick) | free_step(shared, &mut tick);
            if !worked || start.elapsed() >= budget {
                tick.more = is_work_due(shared);
                return tick;
            }
        }
    }
}

fn is_work_due(shared: &Shared) -> bool {
    let (now, work) = (shared.clock.now(), &shared.upkeep.work);
    shared.shards.iter().any(|shard| shard.next_due() <= now)
        || work.timers.next_due() <= now
        || !work.junk.lock().is_empty()
}

/// Reclaims a little from the next stripe that has work and is free, and says if there was one.
pub(crate) fn reclaim_step(shared: &Shared, tick: &mut Tick) -> bool {
    let (now, cursor) = (shared.clock.now(), &shared.upkeep.work.next_stripe);
    let first = cursor.load(Ordering::Relaxed);
    for index in (first..shared.shards.len()).chain(0..first) {
        let shard = &shared.shards[index];
        if shard.next_due() > now {
            continue;
        }
        let Some(stripe) = shard.write_or_give_up() else {
            continue;
        };
        cursor.store(index + 1, Ordering::Relaxed);
        let (mut held, mut ledger) = (Held { index, stripe }, Ledger::for_upkeep(shared));
        reclaim(shared, shard, &mut held.stripe, &mut ledger, REMINDERS_A_STEP);
        tick.expired += ledger.tally().expired_keys;
        tick.expired_members += ledger.tally().expired_members;
        ledger.commit_and_finish(shared, held);
        return true;
    }
    false
}

fn free_step(shared: &Shared, tick: &mut Tick) -> bool {
    let pile = &shared.upkeep.work.junk;
    let Some(junk) = pile.lock().pop() else { return false };
    let left = junk.shed();
    pile.lock().extend(left.into_iter().flatten());
    tick.freed_slices += 1;
    true
}
