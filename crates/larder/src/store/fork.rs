//! Point-in-time copies, and what is read from one.

use super::shared::{Settings, Shared};
use crate::digest::Digester;
use crate::keyspace::{Entry, Life};
use crate::time::Moment;
use crate::{Clock, Digest, Store, Timestamp};
use larder_collections::table::{Segment, Table};

/// Every key at one instant, without the locks.
pub(crate) struct Frozen<'a> {
    shared: &'a Shared,
    tables: Vec<Table<Entry>>,
    now: Moment,
}

impl<'a> Frozen<'a> {
    pub(crate) fn new(shared: &'a Shared) -> Self {
        Self::with(shared, || {})
    }

    /// Calls `at_instant` while every stripe is held.
    pub(crate) fn with(shared: &'a Shared, at_instant: impl FnOnce()) -> Self {
        let (stripes, now) = (shared.read_all(), Moment::default());
        at_instant();
        now.get(&shared.clock);
        Self { shared, tables: stripes.iter().map(|stripe| stripe.table().clone()).collect(), now }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.now.get(&self.shared.clock)
    }

    /// Every key, expired or not. Letting go of each segment at once spares writers a copy.
    pub(crate) fn into_segments(self) -> impl Iterator<Item = Segment<Entry>> {
        self.tables.into_iter().flat_map(Table::into_segments)
    }

    /// Visits the live keys.
    pub(crate) fn for_each(self, mut visit: impl FnMut(&Entry)) {
        let (now, clock) = (Moment::at(self.now()), &self.shared.clock);
        for segment in self.into_segments() {
            let is_live = |entry: &&Entry| !matches!(entry.life(&now, clock), Life::Dead(_));
            segment.iter().filter(is_live).for_each(&mut visit);
        }
    }
}

impl Store {
    /// An independent copy of every key at one instant, made in microseconds whatever the size.
    ///
    /// The two share memory until they are written to; while a fork lives, scattered writes can
    /// nearly double it. A fork has the same clock and settings, and no watches, waits,
    /// timers or subscribers.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.counter("turn").set(1)?;
    /// let saved = store.fork();
    /// store.counter("turn").incr(1)?;
    /// assert_eq!(saved.counter("turn").get()?, 1);
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[must_use]
    pub fn fork(&self) -> Self {
        self.fork_with_clock(self.clock().clone())
    }

    /// [`fork`](Self::fork) on another clock, which must not be behind this store's. It serves the
    /// test kit, whose forks each have their own time.
    #[doc(hidden)]
    pub fn fork_with_clock(&self, clock: impl Into<Clock>) -> Self {
        let stripes: Vec<_> = self.0.read_all().iter().map(|stripe| stripe.fork()).collect();
        let settings = Settings { clock: clock.into(), ..self.0.settings() };
        let fork = Shared::open(settings, stripes.into_iter());
        fork.0.install_limits(self.limits());
        fork.set_slow_threshold(self.slow_threshold());
        fork
    }

    /// A fingerprint of the live keys at one instant, with their values, deadlines and retention.
    ///
    /// Seeds, stripes, encodings and the order of writes make no difference, and objects are left
    /// out. Takes O(n) time in the size of the data, without blocking writers.
    pub fn digest(&self) -> Digest {
        let frozen = Frozen::new(&self.0);
        let mut digester = Digester::new(frozen.now());
        frozen.for_each(|entry| digester.add_entry(entry));
        digester.finish()
    }
}
