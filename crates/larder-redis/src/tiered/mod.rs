//! L1: local copies of Redis's keys, which Redis invalidates.
//!
//! The typed handles build on `Tiered::read`, which takes two ways to answer, and the cache on
//! `Tiered::read_decoded`.
//!
//! - The first closure gets the copy's own `name`, which is not `key`. It may run several times,
//!   also on a missing key, and must read that one key and write nothing.
//! - The second makes any future that asks Redis the same. Mark its commands `read_only`.
//! - A write is any other command through the [`Remote`], which drops its keys from L1.
//! - A copy's deadline is only a time by which it must go. Ask Redis for a key's or a field's TTL,
//!   and for anything that concerns several keys.
//! - In process there are no copies: the first closure reads the store itself.
//! - [`Tiered::peek`] and [`Tiered::served`] work on any such future, so a verb needs no sync twin.

mod builder;
mod churn;
mod copies;
mod decoded;
mod draft;
mod fetch;
mod flight;
mod name;
mod read;
mod refill;
mod served;
mod stats;

pub use builder::TieredBuilder;
pub use served::Served;
pub use stats::TieredStats;

pub(crate) use builder::scratch_store;
pub(crate) use decoded::Decoded;
pub(crate) use fetch::Shape;

use crate::{Remote, Result};
use copies::Copies;
use fetch::Caps;
use larder::{SteadyTime, Store};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;

/// Redis, with a local copy (L1) of each key that is read.
///
/// The first read of a key fetches it whole, once however many ask. Later reads are local, until any
/// client changes the key. Writes go to Redis, and a writer reads its own writes. L1 trails Redis by
/// the time that an invalidation takes to arrive, and never by more than
/// [`max_staleness`](crate::RemoteBuilder::max_staleness).
///
/// Before Redis 7.0, or without `CLIENT TRACKING`, L1 is [off](TieredStats::off) and each read goes to
/// Redis. Clones share their L1.
///
/// # Examples
/// ```
/// use larder_redis::{Remote, Tiered};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// let l1 = Tiered::new(&Remote::in_process(&larder::Store::new()));
/// l1.hash("user:7").set("name", "Ann").await?;
/// assert_eq!(l1.hash("user:7").get("name").await?.unwrap(), "Ann");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Tiered(Arc<Shared>);

struct Shared {
    remote: Remote,
    /// `None` in process.
    copies: Option<Arc<Copies>>,
    store: Store,
    /// Answers for the keys that are absent.
    empty: Store,
    counts: stats::Counts,
    caps: Caps,
    /// How far past the bound copies are served in an outage.
    stale_window: Duration,
    /// Large collections take turns, so that refilling after an outage does not swamp Redis.
    large_fetches: Semaphore,
    attachment: std::sync::OnceLock<Arc<dyn std::any::Any + Send + Sync>>,
}

impl Tiered {
    /// An L1 under `remote`, with the default settings.
    pub fn new(remote: &Remote) -> Self {
        Self::builder(remote).build()
    }

    /// Settings for an L1 under `remote`.
    pub fn builder(remote: &Remote) -> TieredBuilder {
        TieredBuilder::new(remote)
    }

    /// The way to Redis. What is written through it is dropped from L1 too.
    #[inline]
    pub fn remote(&self) -> &Remote {
        &self.0.remote
    }

    /// Catches up: no later read is older than what Redis held when this was called.
    ///
    /// Takes a round trip to each primary, and first to the sentinels if there are any. It also
    /// waits until what dropped pops had taken has been put back.
    ///
    /// # Errors
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if a primary cannot be reached or is cut off
    /// from its cluster, or if none of the sentinels answers.
    pub async fn barrier(&self) -> Result<()> {
        self.remote().barrier().await
    }

    /// Answers `read` from L1 alone, or returns `None`. It never waits and needs no runtime.
    ///
    /// `read` is a call that has not been awaited, such as `l1.zset("board").rank("ann")`. Nothing is
    /// sent to Redis, so a miss stays a miss until the key is read with `.await`, and a write is not
    /// made.
    ///
    /// # Errors
    /// Those of `read`.
    #[inline]
    pub fn peek<T>(&self, read: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        crate::remote::peek(read).transpose()
    }

    /// The time by which the deadlines of [`Decoded`] values go.
    #[inline]
    pub(crate) fn now(&self) -> SteadyTime {
        self.remote().local_store().unwrap_or(&self.0.store).steady_now()
    }
}

impl fmt::Debug for Tiered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tiered").field("remote", self.remote()).finish_non_exhaustive()
    }
}
