//! A primary, its replica and the sentinels that watch them.

use crate::{Engine, Server, wait_until};

/// A primary, one replica and three sentinels with a quorum of two.
///
/// The sentinels replace a primary that has been silent for five seconds. A test that need not see
/// them decide calls [`Sentinel::fail_over`].
#[derive(Debug)]
pub struct Sentinel {
    servers: [Server; 5],
}

impl Sentinel {
    /// The name under which the sentinels know the primary.
    pub const SERVICE: &str = "larder";

    /// Starts the servers, and waits until the replica is in step and the sentinels have met.
    pub fn start(engine: Engine) -> Self {
        Self { servers: Server::group(engine, Some("--sentinel"), &[]) }
    }

    /// The three sentinels.
    pub fn sentinels(&self) -> &[Server] {
        &self.servers[2..]
    }

    /// The server that the first live sentinel takes for the primary.
    pub fn primary(&self) -> &Server {
        let port = self.opinions().next().expect("a sentinel is running");
        &self.servers[usize::from(self.servers[0].port() != port)]
    }

    /// The server that is not [`Sentinel::primary`].
    pub fn replica(&self) -> &Server {
        &self.servers[usize::from(self.servers[0].port() == self.primary().port())]
    }

    /// Promotes the replica, whether the primary is running or killed (but not frozen).
    ///
    /// Returns once every live sentinel names the new primary, and the old one, if it is running,
    /// replicates it. Writes that had not reached the replica are lost.
    pub fn fail_over(&self) {
        let (old, new) = (self.primary(), self.replica());
        wait_until("the sentinels name the new primary", || {
            if self.opinions().all(|port| port == old.port()) {
                // Refused while one is under way, or the sentinel's news of the replica is old.
                let order = ["SENTINEL", "FAILOVER", Self::SERVICE];
                let leader = self.sentinels().iter().find(|it| it.try_run::<()>(&["PING"]).is_ok());
                let _ = leader.expect("a sentinel is running").try_run::<()>(&order);
            }
            self.opinions().all(|port| port == new.port())
        });
        // The sentinels would do the same, four seconds later.
        if old.try_run::<()>(&["REPLICAOF", "127.0.0.1", &new.port().to_string()]).is_ok() {
            for kind in ["normal", "pubsub"] {
                let _ = old.try_run::<()>(&["CLIENT", "KILL", "TYPE", kind]);
            }
        }
        wait_until("the old primary follows the new one", || {
            let info = old.try_run::<String>(&["INFO", "replication"]);
            match info {
                Ok(info) => info.contains("master_link_status:up"),
                Err(error) => error.is_connection_refusal(),
            }
        });
    }

    /// The primary's port according to each live sentinel.
    fn opinions(&self) -> impl Iterator<Item = u16> {
        let question = ["SENTINEL", "GET-MASTER-ADDR-BY-NAME", Self::SERVICE];
        let answers = self.sentinels().iter().map(move |it| it.try_run::<(String, u16)>(&question));
        answers.flatten().map(|(_, port)| port)
    }
}
