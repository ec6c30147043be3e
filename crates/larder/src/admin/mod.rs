//! Making a store, looking into it, and copying it.

mod big_keys;
mod builder;
mod checkpoint;
mod fork;
mod frozen;
pub mod journal;
mod limits;
#[cfg(feature = "metrics")]
mod metrics;
mod on_fork;
mod slow_log;
mod staging;
mod stats;

pub use big_keys::{KeySize, StoredSize};
pub use builder::StoreBuilder;
pub use checkpoint::Checkpoint;
pub use staging::Staging;
pub use stats::Stats;
