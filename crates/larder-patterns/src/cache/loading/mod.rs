//! The parts of a loading cache, for one whose values lie elsewhere, as those of `larder-redis` do.
//!
//! A cache looks a key up itself. Whatever is not fresh it passes to [`load`], which decides who
//! loads, protects the source, and asks the cache's [`Tier`] to keep the result.

mod deadlock;
mod flights;
mod lead;
mod nesting;
mod resolve;
mod settings;
mod source;

pub use super::stats::{Count, Counts};
pub use flights::{Flights, Lead};
pub use resolve::{load, load_many, refresh};
pub use settings::{Lifetime, Policy, Settings, in_whole_millis, invalid};

use larder::{Blob, SteadyTime, ToBytes};
use source::Source;
use std::sync::Arc;
use std::time::Duration;

/// A value, or `None` for a key that the source does not have.
pub type Answer<V> = Option<Arc<V>>;

/// What a lookup found.
#[derive(Debug)]
pub enum Found<V> {
    /// A value or a remembered miss that needs no load.
    Fresh(Answer<V>),
    /// Within its TTL, and due to be refreshed.
    Due(Arc<V>),
    /// Past its TTL, and served while someone reloads it.
    Stale(Arc<V>),
    /// Past its TTL, and served only if the source fails.
    Expired(Arc<V>),
    /// Nothing.
    Missing,
}

/// What comes of asking for the right to load a key.
#[derive(Debug)]
pub enum Claim<V, R> {
    /// There is an answer by now.
    Needless(Answer<V>),
    /// The right, which dropping gives up.
    Granted(R),
    /// Another machine has the right.
    Elsewhere,
}

/// What became of a loaded value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kept {
    /// It is cached, as far as the settings ask.
    Stored,
    /// An invalidation or an insert came first.
    Superseded,
    /// It could not be stored.
    Refused,
}

/// Where a cache keeps its values. A `name` is the key that an entry is stored under.
pub trait Tier: Sync {
    /// The user's key.
    type Key: ToBytes + Clone + Send + Sync;
    /// The user's value.
    type Value: Send + Sync + 'static;
    /// The right to load one key.
    type Right: Send;
    /// The cache's own error.
    type Error: From<larder::Error> + Send;

    /// The state of the loads.
    fn loads(&self) -> &Loads<Self::Value>;

    /// The name of `key`.
    fn name(&self, key: &Self::Key) -> Blob;

    /// The time that timeouts and the breaker go by.
    fn now(&self) -> SteadyTime;

    /// Ends at `time`.
    fn sleep_until(&self, time: SteadyTime) -> impl Future<Output = ()> + Send;

    /// Waits for another machine, which goes by real time.
    fn pause(&self, time: Duration) -> impl Future<Output = ()> + Send {
        self.sleep_until(self.now() + time)
    }

    /// Whether the Bloom guard lets `key` through.
    fn admits(&self, key: &Self::Key) -> impl Future<Output = Result<bool, Self::Error>> + Send;

    /// The value under `name`, however old.
    fn last_value(&self, name: &Blob) -> impl Future<Output = Answer<Self::Value>> + Send;

    /// Looks again, and if need be takes the right to load.
    fn claim(
        &self,
        name: &Blob,
    ) -> impl Future<Output = Result<Claim<Self::Value, Self::Right>, Self::Error>> + Send;

    /// The right to load a key for this machine alone, if having `waited` that long for another
    /// is enough. It is asked only while a loader needs the key, for which the other machine's
    /// loader may be waiting in turn.
    fn stop_waiting(&self, _waited: Duration) -> Option<Self::Right> {
        None
    }

    /// How long a load has its key to itself on this machine. After each such term, one of its
    /// followers loads too, and the first to finish answers the rest. By default it is for ever.
    fn term(&self) -> Option<Duration> {
        None
    }

    /// Stores what was loaded, unless the load has been superseded.
    fn keep(
        &self,
        lead: &Lead<Self::Value>,
        right: Self::Right,
        answer: Answer<Self::Value>,
    ) -> impl Future<Output = Result<Kept, Self::Error>> + Send;

    /// Passes a reload to the user's refresher, or gives it back if there is none.
    fn delegate(&self, key: &Self::Key, lead: Lead<Self::Value>) -> Option<Lead<Self::Value>>;
}

/// The loads of a cache that are under way, and what past ones have shown.
#[derive(Debug)]
pub struct Loads<V> {
    /// The loads under way.
    pub flights: Arc<Flights<V>>,
    /// The statistics.
    pub counts: Counts,
    source: Source,
    default: Answer<V>,
}

impl<V> Loads<V> {
    /// `default` is the answer when a load fails and no old value is left.
    pub fn new(settings: &Settings, flights: Arc<Flights<V>>, default: Answer<V>) -> Self {
        Self { flights, counts: Counts::default(), source: Source::new(settings), default }
    }

    /// Gives the name under which the features `metrics` and `tracing` tell of the cache.
    #[must_use]
    pub fn reported_as(self, cache: impl ToBytes) -> Self {
        Self { counts: self.counts.reported_as(cache), ..self }
    }

    /// The answer to a lookup that does not load.
    #[inline]
    pub fn within_ttl(&self, found: Found<V>) -> Answer<V> {
        let (count, answer) = match found {
            Found::Fresh(answer) => (Count::Hit, answer),
            Found::Due(value) => (Count::Hit, Some(value)),
            Found::Stale(_) | Found::Expired(_) | Found::Missing => (Count::Miss, None),
        };
        self.counts.add(count);
        answer
    }
}

impl<V> Found<V> {
    /// The value, however old.
    pub fn into_value(self) -> Answer<V> {
        match self {
            Self::Fresh(answer) => answer,
            Self::Due(value) | Self::Stale(value) | Self::Expired(value) => Some(value),
            Self::Missing => None,
        }
    }
}
