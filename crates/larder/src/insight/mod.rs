//! Looking into a running store.

mod big_keys;
#[cfg(feature = "metrics")]
mod metrics;
mod reads;
mod slow_log;
mod stats;

pub use big_keys::KeySize;
pub(crate) use reads::{Outcome, ReadCounts};
pub use slow_log::{CallKind, SlowCall};
pub(crate) use slow_log::{SlowLog, Stopwatch};
pub use stats::Stats;
