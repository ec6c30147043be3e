//! `Remote` and the engine of `Tiered`, against real servers.

mod cancellation;
mod cluster;
mod commands;
mod connecting;
mod credentials;
mod failover;
mod filling;
mod lifecycle;
mod outages;
mod refusals;
#[cfg(all(feature = "metrics", feature = "tracing"))]
mod reports;
mod sentinel;
mod tour;
mod untracked;
mod versions;

use larder_test_servers::{Engine, Release, Server};

/// A server under which L1 keeps copies. `untracked` has the tests of the others.
fn tracking(engine: Engine, options: &[&str]) -> Server {
    Server::start(engine.at_least(Release::Redis7_0), options)
}
