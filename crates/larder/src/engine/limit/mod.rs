//! The bound on a store's memory and keys.
//!
//! A write with a known bound takes room from its thread's credit. Any other reserves its net growth
//! from one counter, as does every write in a store that is nearly full. If that fails it evicts a
//! little from the stripes that it holds. If that is not enough it rolls back, unlocks, reserves all
//! the same, evicts from the fullest stripes and runs again. What cannot be made to fit is refused
//! before anything is evicted.
//!
//! A namespace counts on every *level*: in its own limit, and in that of each store around it. It
//! does so whenever any of them is set.

mod credit;
mod evict;
mod reservations;
mod settings;
mod shortfall;
mod sweep;

pub(crate) use credit::Loan;
pub(crate) use evict::evict_nearby;
pub(crate) use reservations::{Reservations, Reserve};
pub use settings::Limits;
pub(crate) use shortfall::Shortfall;

use super::per_thread::Threads;
use crate::base::sync::Mutex;
use crate::base::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, Ordering};
use crate::keyspace::{Scarce, SharedUsage, Usage};
use crate::{Error, ErrorKind, Result};
use std::sync::Arc;
use sweep::Sweep;

const UNLIMITED: Usage = Usage { keys: i64::MAX / 2, bytes: i64::MAX / 2 };

/// Aligned, so that the counter shares its cache line with nothing else.
#[repr(align(64))]
pub(crate) struct Limit {
    settings: Mutex<Limits>,
    most: SharedUsage,
    /// The most for a commit that uses the allowance.
    most_with_allowance: SharedUsage,
    /// What calls have reserved, and what the stripes hold in it and in the namespaces inside, as
    /// far as those count.
    used: SharedUsage,
    /// The next level, which is the parent's.
    outer: Option<Arc<Self>>,
    threads: Threads,
    /// Whether any of them may have credit.
    has_lent: AtomicBool,
    /// How many recalls are under way.
    recalls: AtomicU32,
    /// The root's is held while credit is taken back.
    collecting: Mutex<()>,
    sweep: Sweep,
}

/// What is scarce, and on which level.
#[derive(Clone, Copy)]
pub(crate) struct Lack<'a> {
    scarce: Scarce,
    level: &'a Limit,
}

impl Limit {
    pub(super) fn new(threads: Threads, outer: Option<Arc<Self>>) -> Self {
        let (settings, used, has_lent, recalls, collecting, sweep) = Default::default();
        let [most, most_with_allowance] = [UNLIMITED; 2].map(SharedUsage::new);
        Self {
            settings,
            most,
            most_with_allowance,
            used,
            outer,
            threads,
            has_lent,
            recalls,
            collecting,
            sweep,
        }
    }

    /// From its own to the root's.
    #[inline]
    fn levels(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |level| level.outer.as_deref())
    }

    /// Counts `growth` on every level, whatever the limits are.
    #[inline]
    pub(crate) fn add(&self, growth: Usage) {
        self.levels().for_each(|level| level.used.add(growth));
    }

    /// Adds what the levels around it count already.
    pub(in crate::engine) fn take_over(&self, usage: Usage) {
        self.used.add(usage);
    }

    /// What its own level counts, once no thread has credit.
    pub(crate) fn used(&self) -> Usage {
        let _recall = self.recall();
        self.used.get()
    }

    /// Whether `growth` fits on every level, by a look that reserves nothing.
    #[inline]
    pub(crate) fn has_room_for(&self, growth: Usage) -> bool {
        self.levels().all(|level| level.scarce(growth, growth).is_none())
    }

    /// Counts `growth`, unless a part of it that grows would pass a limit.
    #[inline]
    pub(crate) fn reserve(&self, growth: Usage) -> Result<(), Lack<'_>> {
        reserve_each(|| self.levels(), growth, |level| level.reserve_here(growth))
    }

    pub(crate) fn reserve_with_allowance(&self, growth: Usage) -> Result<(), Lack<'_>> {
        reserve_each(|| self.levels(), growth, |level| level.reserve_allowance_here(growth))
    }

    #[inline]
    fn reserve_here(&self, growth: Usage) -> Result<(), Scarce> {
        // Looking first keeps the commits of a full cache from writing the counter.
        let reserve = || {
            self.scarce(growth, growth)
                .map_or_else(|| self.reserve_up_to(self.most.get(), growth), Err)
        };
        reserve().or_else(|_| {
            // If none is out, another thread may have recalled it since the first try.
            let _recall = self.has_lent.load(Ordering::SeqCst).then(|| self.recall());
            reserve()
        })
    }

    fn reserve_allowance_here(&self, growth: Usage) -> Result<(), Scarce> {
        self.reserve_up_to(self.most_with_allowance.get(), growth)
    }

    /// The allowance lies above what is used too, so that work goes on under a lowered limit.
    fn renew_allowance(&self) {
        let (most, used) = (self.most.get(), self.used.get());
        let above = |most: i64, used: i64, least: i64| most.max(used) + (most / 16).max(least);
        let (keys, bytes) =
            (above(most.keys, used.keys, 1_024), above(most.bytes, used.bytes, 1 << 20));
        self.most_with_allowance.set(Usage { keys, bytes });
    }

    #[inline]
    fn reserve_up_to(&self, most: Usage, growth: Usage) -> Result<(), Scarce> {
        let reserve = |used: &AtomicI64, most: i64, growth: i64| {
            let grown = |used| Some(used + growth).filter(|&grown| growth < 0 || grown <= most);
            growth == 0 || used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grown).is_ok()
        };
        if !reserve(&self.used.keys, most.keys, growth.keys) {
            return Err(Scarce::Keys);
        }
        if !reserve(&self.used.bytes, most.bytes, growth.bytes) {
            self.used.add(Usage { keys: -growth.keys, bytes: 0 });
            return Err(Scarce::Bytes);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn is_overdrawn(&self) -> bool {
        self.headroom_bytes() < 0
    }

    /// How far the store is below the nearest of its limits, if it has one.
    #[inline]
    pub(crate) fn headroom_bytes(&self) -> i64 {
        let headroom = |level: &Self| (level.most.get() - level.used.get()).bytes;
        self.levels().map(headroom).fold(i64::MAX, i64::min)
    }

    #[inline]
    pub(crate) fn most_bytes(&self) -> i64 {
        self.levels().map(|level| level.most.get().bytes).fold(i64::MAX, i64::min)
    }

    /// What would be over its limit after `change`, among the things that `growth` adds to.
    #[inline]
    fn scarce(&self, growth: Usage, change: Usage) -> Option<Scarce> {
        let (used, most) = (self.used.get() + change, self.most.get());
        [Scarce::Bytes, Scarce::Keys]
            .into_iter()
            .find(|scarce| scarce.of(growth) > 0 && scarce.of(used) > scarce.of(most))
    }

    #[cold]
    fn refusal(&self, scarce: Scarce, growth: Usage, evictable: Usage) -> Error {
        let (unit, limit) = match scarce {
            Scarce::Keys => ("keys", "max_keys"),
            Scarce::Bytes => ("bytes", "max_memory"),
        };
        let whose = if self.outer.is_some() { "the namespace's " } else { "" };
        let [growth, used, most, evictable] =
            [growth, self.used.get(), self.most.get(), evictable].map(|usage| scarce.of(usage));
        let cause = format!(
            "the write needs {growth} more {unit}, but {used} are used, {whose}{limit} is {most}, \
             and only {evictable} may be evicted"
        );
        #[cfg(feature = "tracing")]
        tracing::warn!(cause, "refused a write");
        Error::new(ErrorKind::OutOfMemory, cause)
    }
}

/// Has `reserve` count `growth` on each of the `levels`, or on none.
#[inline]
fn reserve_each<'a, I: Iterator<Item = &'a Limit>>(
    levels: impl Fn() -> I,
    growth: Usage,
    reserve: impl Fn(&Limit) -> Result<(), Scarce>,
) -> Result<(), Lack<'a>> {
    levels().enumerate().try_for_each(|(done, level)| {
        reserve(level).map_err(|scarce| {
            levels().take(done).for_each(|level| level.used.add(Usage::default() - growth));
            Lack { scarce, level }
        })
    })
}
