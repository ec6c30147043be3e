//! The bound on a store's memory and keys.
//!
//! A commit reserves its net growth from one counter. If that fails it evicts a little from the
//! stripes that it holds. If that is not enough it rolls back, unlocks, reserves all the same,
//! evicts from the fullest stripes and runs again. What cannot be made to fit is refused before
//! anything is evicted.

mod evict;
mod settings;

pub(crate) use evict::{Shortfall, evict_nearby, make_room};
pub use settings::{Eviction, Limits};

use crate::keyspace::{Scarce, SharedUsage, Usage};
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicI64, Ordering};
use crate::{Error, ErrorKind};

/// Aligned, so that the counter shares its cache line with nothing else.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Limit {
    /// Locked throughout a change of them.
    settings: Mutex<Limits>,
    most: SharedUsage,
    /// What calls have reserved, and while a limit is set, what the stripes hold.
    pub(crate) used: SharedUsage,
}

impl Limit {
    /// Adds `growth` to what is used, unless a part of it that grows would pass its limit.
    #[inline]
    pub(crate) fn reserve(&self, growth: Usage) -> Result<(), Scarce> {
        let reserve = |used: &AtomicI64, most: i64, growth: i64| {
            let grown = |used| Some(used + growth).filter(|&grown| growth < 0 || grown <= most);
            growth == 0 || used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grown).is_ok()
        };
        // Looking first keeps the commits of a full cache from writing the counter.
        if let Some(scarce) = self.scarce(growth, growth) {
            return Err(scarce);
        }
        let most = self.most.get();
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
        self.used.bytes.load(Ordering::Relaxed) > self.most.bytes.load(Ordering::Relaxed)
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
        let [growth, used, most, evictable] =
            [growth, self.used.get(), self.most.get(), evictable].map(|usage| scarce.of(usage));
        let cause = format!(
            "the write needs {growth} more {unit}, but {used} are used, {limit} is {most}, \
             and only {evictable} may be evicted"
        );
        #[cfg(feature = "tracing")]
        tracing::warn!(cause, "refused a write");
        Error::new(ErrorKind::OutOfMemory, cause)
    }
}
