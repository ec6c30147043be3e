//! Finding out what a URL leads to, at once or in the background.

use super::{Network, OpenNetwork, Topology};
use crate::remote::cluster::Cluster;
use crate::remote::handshake::greet;
use crate::remote::link::{Link, within};
use crate::remote::sentinel::{Follower, Sentinels};
use crate::{Error, Result, report};
use futures_util::future::{join_all, select_ok};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tokio::sync::watch;
use tokio::time::sleep;

#[derive(Default)]
pub(super) struct Startup {
    /// Spares a call the channel.
    is_over: AtomicBool,
    /// That of the latest attempt. Callers wait only for the first.
    outcome: watch::Sender<Option<Result<()>>>,
}

impl OpenNetwork {
    /// Makes one attempt.
    pub(in crate::remote) async fn start_now(self) -> Result<Self> {
        self.attempt().await?;
        Ok(self)
    }

    /// Makes attempts until one succeeds.
    pub(in crate::remote) fn start_in_background(self) -> Self {
        let network = Arc::clone(&self);
        self.spawn(async move {
            let mut failures = 0_u32;
            while let Err(error) = network.attempt().await {
                failures = failures.saturating_add(1);
                report::cannot_connect(&error, failures);
                sleep(network.timing.backoff(failures)).await;
            }
        });
        self
    }
}

impl Network {
    /// Whether a primary has been reached, so that the topology and its capabilities are known.
    #[inline]
    pub(in crate::remote) fn has_started(&self) -> bool {
        self.startup.is_over.load(Ordering::Acquire)
    }

    /// Waits for the first attempt, and fails as the latest did.
    pub(in crate::remote) async fn started(&self) -> Result<()> {
        if self.has_started() {
            return Ok(());
        }
        let (mut outcome, patience) = (self.startup.outcome.subscribe(), self.timing.timeout);
        let first = async { outcome.wait_for(Option::is_some).await.ok()?.clone() };
        within(patience, first).await.flatten().unwrap_or_else(|| {
            Err(Error::unavailable(format!("Redis did not answer within {patience:?}")))
        })
    }

    async fn attempt(self: &Arc<Self>) -> Result<()> {
        let outcome = self.reach_a_primary().await;
        self.startup.is_over.store(outcome.is_ok(), Ordering::Release);
        self.startup.outcome.send_replace(Some(outcome.clone()));
        outcome
    }

    /// It keeps what earlier attempts have found out.
    async fn reach_a_primary(self: &Arc<Self>) -> Result<()> {
        let topology = match self.topology.get() {
            Some(topology) => topology,
            None => self.adopt(self.find_topology().await?),
        };
        match topology {
            Topology::Primary | Topology::Replica => self.set_primary(self.target.seeds[0].clone()),
            Topology::Sentinel(sentinels) => {
                sentinels.follow(self, self.timing.brief_wait()).await?;
            }
            Topology::Cluster(cluster) => self.discover(cluster).await?,
        }
        // A cluster with a node down still serves the other nodes' slots.
        let primaries = self.routes.primaries();
        let links = join_all(primaries.iter().map(|node| node.link())).await;
        let no_slots = || Error::unavailable("no node of the cluster has a slot");
        links.into_iter().reduce(Result::or).ok_or_else(no_slots)?.map(drop)
    }

    fn adopt(self: &Arc<Self>, topology: Topology) -> &Topology {
        let topology = self.topology.get_or_init(|| topology);
        match topology {
            Topology::Sentinel(sentinels) => sentinels.start(self),
            Topology::Cluster(_) => self.routes.become_cluster(),
            Topology::Primary | Topology::Replica => {}
        }
        topology
    }

    /// Asks the first seed that answers what it is.
    async fn find_topology(&self) -> Result<Topology> {
        let (target, patience) = (&self.target, self.timing.timeout);
        if let Some(service) = &target.service {
            return Ok(Topology::Sentinel(Sentinels::new(service, &target.seeds, patience)));
        }
        let greetings = target.seeds.iter().map(|address| {
            Box::pin(async move {
                let link = Link::open(target.server(address), patience, drop).await?;
                greet(&link, address, patience).await
            })
        });
        let (greeting, _) = select_ok(greetings).await?;
        match greeting.mode.as_str() {
            "cluster" => Ok(Topology::Cluster(Cluster::default())),
            "sentinel" => {
                Err(Error::invalid("the server is a sentinel: add ?sentinel=NAME to the URL"))
            }
            _ if target.seeds.len() > 1 => Err(Error::invalid(
                "the URL has several hosts, but names neither a cluster nor sentinels",
            )),
            _ if greeting.is_replica => Ok(Topology::Replica),
            _ => Ok(Topology::Primary),
        }
    }
}
