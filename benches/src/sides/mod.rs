//! Larder and each peer behind one trait per kind of work, with the peers' best settings.
//!
//! Every side can be shared between threads, so its locks are part of what is measured. A call that
//! fails panics, since a benchmark has nothing to go on with.

pub mod caches;
pub mod collections;
pub mod streams;
pub mod strings;
pub mod zsets;

pub const PEER_STRIPES: usize = 64;

pub fn yo() -> yo_kv::Db {
    yo_kv::Db::with_clock(yo_kv::Clock::system(), PEER_STRIPES)
}

pub fn kevy() -> kevy_embedded::Store {
    kevy_embedded::Store::open(kevy_embedded::Config::default().with_shards(PEER_STRIPES)).unwrap()
}

/// Its quick transactions need all their keys in one shard.
pub fn kevy_in_one_shard() -> kevy_embedded::Store {
    kevy_embedded::Store::open(kevy_embedded::Config::default().with_shards(1)).unwrap()
}

/// The log is synced every second, as by default.
pub fn kevy_with_log(dir: &std::path::Path) -> kevy_embedded::Store {
    let config = kevy_embedded::Config::default().with_shards(PEER_STRIPES).with_persist(dir);
    kevy_embedded::Store::open(config).unwrap()
}
