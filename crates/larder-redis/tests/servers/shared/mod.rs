//! The shared patterns on servers that are full, evict, restrict their users or are out of reach.

mod ages;
mod eviction;
mod full;
mod loads;
mod migration;
mod once;
mod outages;
mod prefix;
mod rights;
mod tags;
mod tour;
mod values;

use crate::support::{Outcome, l1_under};
use larder_redis::{Cache, CacheBuilder};
use std::io;

type Names = Cache<u64, String>;

const FIRST: &str = "larder:cache:{name:v1:1}";

/// The cache `name` on a machine of its own.
async fn names(url: &str) -> Outcome<CacheBuilder<u64, String>> {
    Ok(Cache::builder(&l1_under(url).await?, "name"))
}

async fn failing() -> io::Result<Option<String>> {
    Err(io::Error::other("the database is down"))
}

async fn load(
    names: &Names,
    id: u64,
    loader: impl Future<Output = io::Result<Option<String>>>,
) -> Outcome<String> {
    Ok(names.get_or_load(&id, loader).await?.expect("the row exists").to_string())
}

/// For what would otherwise hang.
async fn in_time<T>(work: impl Future<Output = T>) -> T {
    let patience = std::time::Duration::from_secs(30);
    tokio::time::timeout(patience, work).await.expect("it ends within half a minute")
}
