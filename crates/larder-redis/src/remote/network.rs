//! The servers behind a [`Remote`](crate::Remote), and the tasks that look after them.

use super::builder::Timing;
use super::cluster::Cluster;
use super::coherence::CLUSTER_SLOTS;
use super::link::{Link, within};
use super::node::{Node, Role};
use super::routes::{Claim, Routes};
use super::sentinel::Sentinels;
use super::subscriber::Subscriber;
use super::target::{Address, Target};
use crate::{Error, ErrorKind, FromReply, Result};
use futures_util::future::{join_all, select_ok, try_join_all};
use redis::{PushInfo, PushKind, Value};
use std::ops::Deref;
use std::sync::Arc;
use tokio::runtime::Handle;
use tokio::sync::watch;

pub(super) struct Network {
    pub(super) target: Target,
    pub(super) timing: Timing,
    pub(super) routes: Routes,
    pub(super) subscriber: Subscriber,
    topology: Topology,
    runtime: Handle,
    is_closed: watch::Sender<bool>,
}

enum Topology {
    Standalone,
    Sentinel(Sentinels),
    Cluster(Cluster),
}

/// Ends the network's tasks, and with them its connections, when it is dropped.
pub(super) struct OpenNetwork(Arc<Network>);

impl Deref for OpenNetwork {
    type Target = Arc<Network>;

    fn deref(&self) -> &Arc<Network> {
        &self.0
    }
}

impl Drop for OpenNetwork {
    fn drop(&mut self) {
        self.is_closed.send_replace(true);
    }
}

impl Network {
    pub(super) async fn connect(target: Target, timing: Timing) -> Result<OpenNetwork> {
        let runtime = Handle::try_current()
            .map_err(|_| Error::invalid("connecting to Redis needs a tokio runtime"))?;
        let topology = topology_of(&target, timing).await?;
        let slot_count = if matches!(topology, Topology::Cluster(_)) { CLUSTER_SLOTS } else { 1 };
        let network = OpenNetwork(Arc::new(Self {
            target,
            timing,
            routes: Routes::new(slot_count, timing.max_staleness),
            subscriber: Subscriber::default(),
            topology,
            runtime,
            is_closed: watch::Sender::new(false),
        }));
        match &network.topology {
            Topology::Standalone => network.set_primary(network.target.seeds[0].clone()),
            Topology::Sentinel(sentinels) => {
                sentinels.nodes().iter().for_each(|node| network.start(node));
                sentinels.follow(&network, timing.brief_wait()).await?;
            }
            Topology::Cluster(cluster) => cluster.discover(&network).await?,
        }
        // A cluster with a node down still serves the other nodes' slots.
        let primaries = network.routes.primaries();
        if primaries.is_empty() {
            return Err(Error::unavailable("no node of the cluster has a slot"));
        }
        let links = join_all(primaries.iter().map(|node| node.link())).await;
        links.into_iter().reduce(Result::or).transpose()?;
        Ok(network)
    }

    /// Runs `task` until the last [`Remote`](crate::Remote) is dropped.
    pub(super) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let mut is_closed = self.is_closed.subscribe();
        self.runtime.spawn(async move {
            tokio::select! {
                _ = is_closed.wait_for(|&is_closed| is_closed) => {}
                () = task => {}
            }
        });
    }

    fn start(self: &Arc<Self>, node: &Arc<Node>) {
        self.spawn(node.clone().keep_connected(self.clone()));
    }

    pub(super) fn node(self: &Arc<Self>, address: &Address) -> Arc<Node> {
        self.routes.node(address, |node| self.start(node))
    }

    pub(super) fn owner(&self, key: Option<&[u8]>) -> Result<Arc<Node>> {
        self.routes.owner(key).ok_or_else(|| Error::unavailable("no node serves the slot"))
    }

    pub(super) fn assign(self: &Arc<Self>, claims: &[Claim], yields: impl Fn(&Node) -> bool) {
        self.routes.assign(claims, yields, |node| self.start(node));
    }

    pub(super) fn set_primary(self: &Arc<Self>, owner: Address) {
        self.assign(&[Claim { slots: 0..=0, owner }], |_| true);
    }

    pub(super) fn retire_if_unused(&self, node: &Arc<Node>) -> bool {
        node.role == Role::Data && self.routes.retire_if_unused(node)
    }

    pub(super) async fn ask<T: FromReply>(
        &self,
        node: &Node,
        link: &Link,
        words: &[&str],
    ) -> Result<T> {
        link.ask(&node.address, self.timing.timeout, words).await
    }

    /// Opens the connection that carries `node`'s commands and invalidations.
    pub(super) async fn open(self: &Arc<Self>, node: &Arc<Node>) -> Result<Link> {
        let (address, patience) = (&node.address, self.timing.timeout);
        if node.role == Role::Sentinel {
            return Link::open(self.target.sentinel(address), patience, drop).await;
        }
        let (network, weak_node) = (Arc::downgrade(self), Arc::downgrade(node));
        let link = Link::open(self.target.server(address), patience, move |push| {
            if let (Some(network), Some(node)) = (network.upgrade(), weak_node.upgrade()) {
                network.on_push(&node, push);
            }
        })
        .await?;
        let is_primary = link.greet(address, patience).await?.is_primary;
        if matches!(self.topology, Topology::Sentinel(_)) && !is_primary {
            return Err(Error::unavailable(format!("{address} is no longer the primary")));
        }
        link.start_tracking(address, patience).await?;
        // A server that is still loading its data refuses this.
        self.ask::<()>(node, &link, &["PING"]).await?;
        Ok(link)
    }

    fn on_push(&self, node: &Node, push: PushInfo) {
        match (push.kind, push.data.first()) {
            (PushKind::Invalidate, Some(Value::Array(keys))) => {
                for key in keys {
                    if let Value::BulkString(key) = key {
                        self.routes.coherence.invalidate(key);
                    }
                }
            }
            (PushKind::Invalidate, _) => self.routes.flushed(node),
            _ => {}
        }
    }

    /// Checks that `node` still owns its slots, and that its invalidations so far have arrived.
    pub(super) async fn heartbeat(self: &Arc<Self>, node: &Node, link: &Link) -> Result<()> {
        let asked = self.routes.coherence.now();
        match &self.topology {
            Topology::Cluster(cluster) => cluster.consult(self, node, link).await?,
            Topology::Sentinel(sentinels) if node.role == Role::Data => {
                // Without sentinels, the last known primary is the best there is.
                let following = sentinels.follow(self, self.timing.brief_wait());
                tokio::join!(following, self.ask::<()>(node, link, &["PING"])).1?;
            }
            _ => self.ask(node, link, &["PING"]).await?,
        }
        self.routes.confirm(node, asked);
        Ok(())
    }

    /// Looks for a successor to a node that cannot be reached. Its task tries again if this fails.
    pub(super) async fn rediscover(self: &Arc<Self>) {
        match &self.topology {
            Topology::Sentinel(sentinels) => {
                _ = sentinels.follow(self, self.timing.brief_wait()).await
            }
            // The heartbeat of any node that is up brings the news.
            Topology::Cluster(cluster) if self.routes.primaries().iter().all(|n| n.is_down()) => {
                _ = cluster.discover(self).await;
            }
            _ => {}
        }
    }

    /// Returns once every change that the current primaries made before the call has arrived.
    pub(super) async fn barrier(self: &Arc<Self>) -> Result<()> {
        let rounds = async {
            if let Topology::Sentinel(sentinels) = &self.topology {
                sentinels.follow(self, self.timing.timeout / 2).await?;
            }
            // A slot that moves meanwhile starts a new epoch, which has no older copies.
            try_join_all(self.routes.primaries().iter().map(|node| self.catch_up(node))).await
        };
        let patience = self.timing.timeout;
        let late = || Error::unavailable(format!("Redis did not answer within {patience:?}"));
        within(patience, rounds).await.ok_or_else(late)?.map(drop)
    }

    async fn catch_up(self: &Arc<Self>, node: &Node) -> Result<()> {
        loop {
            let link = match node.link().await {
                Err(_) if !self.routes.is_primary(node) => return Ok(()),
                link => link?,
            };
            let asked = self.routes.coherence.now();
            let answer = match &self.topology {
                Topology::Cluster(cluster) => cluster.consult(self, node, &link).await,
                _ => self.ask(node, &link, &["PING"]).await,
            };
            if answer.is_ok() || !link.is_lost() {
                return answer.map(|()| self.routes.confirm(node, asked));
            }
        }
    }
}

/// Asks the first seed that answers what it is.
async fn topology_of(target: &Target, timing: Timing) -> Result<Topology> {
    if let Some(service) = &target.service {
        return Ok(Topology::Sentinel(Sentinels::new(service, &target.seeds)));
    }
    let greetings = target.seeds.iter().map(|address| {
        Box::pin(async move {
            let link = Link::open(target.server(address), timing.timeout, drop).await?;
            link.greet(address, timing.timeout).await
        })
    });
    match select_ok(greetings).await?.0.mode.as_str() {
        "cluster" => Ok(Topology::Cluster(Cluster::default())),
        "sentinel" => {
            Err(Error::invalid("the server is a sentinel: add ?sentinel=NAME to the URL"))
        }
        _ if target.seeds.len() > 1 => Err(Error::new(
            ErrorKind::InvalidArgument,
            "the URL has several hosts, but names neither a cluster nor sentinels",
        )),
        _ => Ok(Topology::Standalone),
    }
}
