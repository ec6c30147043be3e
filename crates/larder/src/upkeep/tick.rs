//! One slice of upkeep.

use crate::Store;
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
    pub expired_keys: u64,
    /// How many expired members it removed from keys that live on.
    pub expired_members: u64,
    /// How many slices of deleted values it freed.
    pub freed_slices: u64,
    more: bool,
}

impl Tick {
    /// Whether work that is due was left for the next tick.
    pub fn has_more(&self) -> bool {
        self.more
    }
}

/// What one step found.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Nothing,
    /// Work on a stripe that someone else holds.
    Blocked,
    Worked,
}

impl Store {
    /// Reclaims what has expired and frees big deleted values, for about `budget` of real time.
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
    /// assert_eq!(store.tick(Duration::from_micros(500)).expired_keys, 1);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn tick(&self, budget: Duration) -> Tick {
        let shared = &*self.0;
        Entered::refuse(shared);
        let (start, mut tick) = (Instant::now(), Tick::default());
        loop {
            let step = reclaim_step(shared, &mut tick).max(free_step(shared, &mut tick));
            if step != Step::Worked || start.elapsed() >= budget {
                tick.more = step != Step::Nothing && is_work_due(shared);
                return tick;
            }
        }
    }
}

fn is_work_due(shared: &Shared) -> bool {
    let now = shared.clock.now();
    shared.shards.iter().any(|shard| shard.next_due() <= now)
        || !shared.upkeep.work.junk.lock().is_empty()
}

fn reclaim_step(shared: &Shared, tick: &mut Tick) -> Step {
    let (now, cursor) = (shared.clock.now(), &shared.upkeep.work.next_stripe);
    let first = cursor.load(Ordering::Relaxed);
    let mut step = Step::Nothing;
    for index in (first..shared.shards.len()).chain(0..first) {
        let shard = &shared.shards[index];
        if shard.next_due() > now {
            continue;
        }
        let Some(mut stripe) = shard.write_or_give_up() else {
            step = Step::Blocked;
            continue;
        };
        cursor.store(index + 1, Ordering::Relaxed);
        let mut ledger = Ledger::default();
        reclaim(shared, shard, &mut stripe, &mut ledger, REMINDERS_A_STEP);
        tick.expired_keys += ledger.tally().expired_keys;
        tick.expired_members += ledger.tally().expired_members;
        ledger.commit();
        drop(stripe);
        ledger.finish(shared);
        return Step::Worked;
    }
    step
}

fn free_step(shared: &Shared, tick: &mut Tick) -> Step {
    let pile = &shared.upkeep.work.junk;
    let Some(junk) = pile.lock().pop() else { return Step::Nothing };
    let left = junk.shed();
    pile.lock().extend(left.into_iter().flatten());
    tick.freed_slices += 1;
    Step::Worked
}
