//! Counts that gather in the store and reach a database in batches.

mod batch;
mod flush;
mod flusher;
mod keys;

pub use batch::CountBatch;
pub use flusher::Flusher;

use crate::joined::Joined;
use keys::CounterKeys;
use larder::{Error, ErrorKind, Result, Scope, Store, ToBytes};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(10);

/// Write-behind counts, such as page views: many increments become one write to a database.
///
/// A flush hands your sink a [`CountBatch`], and forgets it only once the sink has succeeded. After
/// a failure or a crash the same batch comes again under the same id, so a sink that records the id
/// along with the counts applies each increment exactly once.
///
/// Clones share everything, and let only one flush run at a time. Two that were built apart under
/// one name share the counts, but may each be given the same batch.
///
/// # Examples
/// ```
/// use larder_patterns::Counters;
///
/// let views = Counters::builder(&larder::Store::new(), "views").build();
/// views.incr("/home", 1)?;
/// views.incr("/home", 1)?;
/// views.flush(|batch| {
///     assert_eq!(batch.counts(), [("/home".into(), 2)]);
///     larder::Result::Ok(())
/// })?;
/// assert_eq!(views.pending("/home")?, 0);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Counters(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    store: Store,
    keys: CounterKeys,
    interval: Duration,
    is_flushing: AtomicBool,
}

/// Settings for [`Counters`].
#[derive(Debug)]
#[must_use]
pub struct CountersBuilder(Shared);

/// [`Counters`] within a transaction.
#[derive(Debug)]
#[must_use]
pub struct CountersWithin<'a, S: Scope> {
    counters: &'a Counters,
    scope: Joined<'a, S>,
}

impl CountersBuilder {
    /// The time between flushes, for [`Counters::due`] and a [`Flusher`]. The default is 10
    /// seconds. Zero is an [`ErrorKind::InvalidArgument`] from every use.
    pub fn interval(self, interval: Duration) -> Self {
        Self(Shared { interval, ..self.0 })
    }

    /// The counters. Nothing flushes them until you do, or start a [`Flusher`].
    pub fn build(self) -> Counters {
        Counters(Arc::new(self.0))
    }
}

impl Counters {
    /// Settings for the counters called `name`.
    pub fn builder(store: &Store, name: impl ToBytes) -> CountersBuilder {
        CountersBuilder(Shared {
            store: store.clone(),
            keys: CounterKeys::new(name),
            interval: DEFAULT_INTERVAL,
            is_flushing: AtomicBool::new(false),
        })
    }

    /// The same counters, as a part of a transaction on their store.
    pub fn within<'a, S: Scope>(&'a self, scope: &'a S) -> CountersWithin<'a, S> {
        CountersWithin { counters: self, scope: Joined::new(scope, &self.0.store) }
    }

    /// Adds `delta`, which may be negative, to the count of `key`. Takes O(1) time, and never waits
    /// for the database.
    ///
    /// # Errors
    /// [`ErrorKind::Overflow`] if the sum since the last batch would not fit an `i64`, and
    /// [`ErrorKind::OutOfMemory`] at the store's limit, since counts are never evicted.
    pub fn incr(&self, key: impl ToBytes, delta: i64) -> Result<()> {
        self.within(&self.0.store).incr(key, delta)
    }

    /// The part of the count of `key` that no sink has confirmed. Takes O(1) time.
    ///
    /// Add it to the database's figure for a total, which is too high by one batch between the
    /// database's commit and the sink's success.
    ///
    /// # Errors
    /// [`ErrorKind::Overflow`] if it does not fit an `i64`.
    pub fn pending(&self, key: impl ToBytes) -> Result<i64> {
        self.within(&self.0.store).pending(key)
    }

    /// The keys, if the settings make sense.
    fn keys(&self) -> Result<&CounterKeys> {
        if self.0.interval.is_zero() {
            return Err(Error::new(ErrorKind::InvalidArgument, "the flush interval is zero"));
        }
        Ok(&self.0.keys)
    }
}

#[expect(clippy::missing_errors_doc, reason = "`Counters` documents them")]
impl<S: Scope> CountersWithin<'_, S> {
    /// As [`Counters::incr`].
    pub fn incr(&self, key: impl ToBytes, delta: i64) -> Result<()> {
        key.with_bytes(|key| self.counters.keys()?.incr(self.scope.reach()?, key, delta))
    }

    /// As [`Counters::pending`].
    pub fn pending(&self, key: impl ToBytes) -> Result<i64> {
        key.with_bytes(|key| self.counters.keys()?.pending(self.scope.reach()?, key))
    }
}
