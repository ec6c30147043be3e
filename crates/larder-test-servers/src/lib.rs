//! Private Redis and Valkey servers for Larder's tests and benchmarks, started through `scripts/redis`.
//!
//! There is a single [`Server`], a [`TlsServer`], a [`Sentinel`] group, a [`Cluster`], and a
//! [`Proxy`] that puts faults between a client and a server. All of them listen on loopback only,
//! block the calling thread, and panic when they cannot do what they are asked. They need Unix and bash.
//! [`Engine`] says which [`Release`] they run.
//!
//! A crate keeps the tests that need one in `tests/servers.rs` or `tests/servers/main.rs`. With
//! these lines in its manifest, `scripts/test --servers` runs them and a plain `cargo test` does not:
//!
//! ```toml
//! [dev-dependencies]
//! larder-test-servers.workspace = true
//!
//! [[test]]
//! name = "servers"
//! test = false
//! ```
//!
//! ```no_run
//! use larder_test_servers::{Server, redis};
//!
//! let server = Server::redis();
//! let mut connection = server.connect();
//! let added: u32 = redis::cmd("SADD").arg("k").arg("ann").query(&mut connection)?;
//! assert_eq!(added, 1);
//! # Ok::<(), redis::RedisError>(())
//! ```

mod cluster;
mod engine;
mod proxy;
mod script;
mod sentinel;
mod server;

pub use cluster::Cluster;
pub use engine::{Engine, Release};
pub use proxy::Proxy;
pub use redis;
pub use script::tool;
pub use sentinel::Sentinel;
pub use server::{Server, TlsServer};

use std::time::{Duration, Instant};

/// Polls until `condition` holds.
///
/// # Panics
/// After a minute, with a message that names `what` was awaited.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "waited a minute until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
