//! The one place where the program opens and closes its store.

use crate::directory::Files;
use crate::limits::parse_size;
use anyhow::Result;
use clap::{Args, ValueEnum};
use larder::{Eviction, Store, StoreBuilder};
use larder_command::{Service, ServiceBuilder};
use std::sync::Arc;

#[derive(Args)]
#[command(next_help_heading = "Store")]
pub(crate) struct StoreOptions {
    #[command(flatten)]
    directory: crate::directory::Options,
    /// The most memory that keys and values may take, such as 512mb or 2gb
    #[arg(long, alias = "maxmemory", value_name = "SIZE", value_parser = parse_size)]
    max_memory: Option<usize>,
    /// The most keys
    #[arg(long, value_name = "COUNT")]
    max_keys: Option<usize>,
    /// Which keys may go to make room at a limit
    #[arg(long, alias = "maxmemory-policy", value_name = "POLICY", default_value = "marked")]
    eviction: Policy,
    #[command(flatten)]
    limits: crate::limits::CommandLimits,
}

#[derive(Clone, Copy, ValueEnum)]
enum Policy {
    /// Keys that a Rust program marked as evictable
    Marked,
    /// Those, and any key with a deadline
    #[value(aliases = ["volatile-lru", "volatile-lfu"])]
    Expiring,
    /// Any key
    #[value(aliases = ["allkeys-lru", "allkeys-lfu"])]
    AnyKey,
    /// None: a write that does not fit is refused
    #[value(alias = "noeviction")]
    Refuse,
}

impl StoreOptions {
    /// Opens the store, lends it to `work`, and closes it.
    pub(crate) fn with_service(
        &self,
        work: impl FnOnce(ServiceBuilder, Arc<Files>) -> Result<()>,
    ) -> Result<()> {
        let (store, files) = self.directory.open(self.builder())?;
        let result =
            work(files.add_commands(self.limits.apply(Service::builder(&store))), files.clone());
        let closed = files.close();
        // The process is about to end, which frees a large store far sooner than dropping it.
        std::mem::forget(store);
        // Writes that may be lost matter more than why the work stopped.
        closed.and(result)
    }

    fn builder(&self) -> StoreBuilder {
        let mut builder = Store::builder().eviction(match self.eviction {
            Policy::Marked => Eviction::Marked,
            Policy::Expiring => Eviction::Expiring,
            Policy::AnyKey => Eviction::AnyKey,
            Policy::Refuse => Eviction::Refuse,
        });
        // As in Redis, 0 is no limit.
        if let Some(bytes @ 1..) = self.max_memory {
            builder = builder.max_memory(bytes);
        }
        if let Some(keys @ 1..) = self.max_keys {
            builder = builder.max_keys(keys);
        }
        builder
    }
}
