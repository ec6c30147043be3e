//! A coherent local cache under Redis or Valkey, and patterns shared between machines.
//!
//! - [`Remote`] is the way to the servers, for your own commands, messages and streams.
//! - [`Tiered`] has the verbs of a [`Store`](larder::Store)'s handles, and answers reads from local
//!   copies that Redis invalidates.
//! - [`Cache`], [`Lock`], [`RateLimiter`], [`Queue`], [`Sessions`], [`Leaderboard`], [`Once`],
//!   [`Attendance`] and [`Uniques`] are those of [`larder_patterns`], shared by all machines.
//!
//! Keys, values and options are the types of [`larder`], so depend on that crate too.
//! `docs/redis.md` in the repository states what holds under each fault.
//!
//! # Examples
//! ```
//! use larder_redis::{Remote, Tiered};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
//! // With a server: `Remote::connect("redis://127.0.0.1").await?`.
//! let remote = Remote::in_process(&larder::Store::new());
//! let l1 = Tiered::builder(&remote).build();
//! l1.zset("board").incr("ann", 5.0).await?;
//! assert_eq!(l1.zset("board").rev_rank("ann").await?, Some(0));
//! # Ok(()) }
//! ```

#[macro_use]
mod lua;

mod cache;
mod daily;
mod error;
mod eviction;
mod leaderboard;
mod limiter;
mod lock;
mod messages;
mod naming;
mod once;
mod queue;
mod remote;
mod report;
mod sessions;
mod tiered;
mod timer;
mod verbs;
mod wait;
mod wakeup;

pub use error::{Error, ErrorKind, Result};
pub use messages::{Channel, Subscription};
pub use remote::{Command, Credentials, FromReply, L1Off, Remote, RemoteBuilder, Reply, Script};
pub use tiered::{Served, Tiered, TieredBuilder, TieredStats};
pub use verbs::{
    Bitmap, ConsumerGroup, Counter, Geo, Hash, Hll, Key, List, Set, Str, Stream, Zset,
};
pub use wait::Wait;

pub use cache::{Cache, CacheBuilder, Codec, CodecError, Json, LoadError, Postcard, Refresh};
pub use daily::{Attendance, Uniques};
pub use leaderboard::{Leaderboard, PeriodBoard};
pub use limiter::RateLimiter;
pub use lock::{Lease, Lock, LockBuilder};
pub use once::{Once, OnceBuilder};
pub use queue::Queue;
pub use sessions::{Session, Sessions};

// What the shared patterns have in common with the local ones, so that they need no second dependency.
pub use larder_patterns::{
    AttendanceBuilder, CacheStats, Day, DeadLetter, Decision, Job, JobOptions, LeaderboardBuilder,
    OnceOutcome, Period, QueueBuilder, QueueCounts, Quota, Retry, SessionsBuilder, TopAndStanding,
    UniquesBuilder,
};
