//! The servers behind a [`Remote`](crate::Remote), and the tasks that look after them.

mod startup;
mod supervisor;

use super::cluster::Cluster;
use super::handshake::{Greeting, greet, negotiate};
use super::lifecycle::Lifecycle;
use super::link::{Link, within};
use super::node::{Node, Role};
use super::returns::Returns;
use super::routes::{Claim, Routes};
use super::sentinel::{Follower, Sentinels};
use super::subscriber::Subscriber;
use super::target::{Address, Target};
use super::timing::Timing;
use crate::{Error, Result};
use futures_util::future::try_join_all;
use redis::{PushInfo, PushKind, Value};
use startup::Startup;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use tokio::runtime::Handle;
use tokio::sync::watch;

pub(super) struct Network {
    pub(super) target: Target,
    pub(super) timing: Timing,
    pub(super) routes: Routes,
    pub(super) subscriber: Subscriber,
    pub(super) returns: Returns,
    pub(super) runtime: Handle,
    pub(super) lifecycle: Arc<Lifecycle>,
    /// Unknown until a server has answered.
    topology: OnceLock<Topology>,
    startup: Startup,
    is_closed: watch::Sender<bool>,
}

enum Topology {
    Primary,
    /// The URL named a replica from the start.
    Replica,
    Sentinel(Sentinels),
    Cluster(Cluster),
}

/// Ends the network's tasks, and with them its connections, when the last clone is dropped.
#[derive(Clone)]
pub(super) struct OpenNetwork(Arc<CloseOnDrop>);

struct CloseOnDrop(Arc<Network>);

impl Deref for OpenNetwork {
    type Target = Arc<Network>;

    fn deref(&self) -> &Arc<Network> {
        &self.0.0
    }
}

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.is_closed.send_replace(true);
    }
}

impl Network {
    /// It does nothing until it is started.
    pub(super) fn prepare(target: Target, timing: Timing) -> Result<OpenNetwork> {
        let runtime = Handle::try_current()
            .map_err(|_| Error::invalid("connecting to Redis needs a tokio runtime"))?;
        let network = Self {
            target,
            timing,
            routes: Routes::new(timing.max_staleness),
            subscriber: Subscriber::default(),
            returns: Returns::default(),
            runtime,
            lifecycle: Arc::default(),
            topology: OnceLock::new(),
            startup: Startup::default(),
            is_closed: watch::Sender::new(false),
        };
        network
            .target
            .rotations()
            .for_each(|rotation| network.spawn(rotation.clone().keep_fresh(timing)));
        Ok(OpenNetwork(Arc::new(CloseOnDrop(Arc::new(network)))))
    }

    /// Ends the tasks, and with them the connections, and puts every copy out of reach.
    pub(super) fn shut_down(&self) {
        if !self.is_closed.send_replace(true) {
            self.routes.abandon();
        }
    }

    /// Returns once every task has ended.
    pub(super) async fn stopped(&self) {
        self.is_closed.closed().await;
    }

    /// Runs `task` until the [`Remote`](crate::Remote) is closed, or its last clone dropped.
    pub(super) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let mut is_closed = self.is_closed.subscribe();
        self.runtime.spawn(async move {
            tokio::select! {
                biased;
                _ = is_closed.wait_for(|&is_closed| is_closed) => {}
                () = task => {}
            }
        });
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

    async fn discover(self: &Arc<Self>, cluster: &Cluster) -> Result<()> {
        self.assign(&cluster.discover(&self.target, self.timing.timeout).await?, Node::is_down);
        Ok(())
    }

    pub(super) fn retire_if_unused(&self, node: &Arc<Node>) -> bool {
        match self.topology.get() {
            Some(Topology::Sentinel(sentinels)) if node.role == Role::Sentinel => {
                !sentinels.knows(node)
            }
            _ => self.routes.retire_if_unused(node),
        }
    }

    /// Whether a replica is of no use. It may trail its primary by any time.
    pub(super) fn needs_primary(&self) -> bool {
        matches!(self.topology.get(), Some(Topology::Primary | Topology::Sentinel(_)))
    }

    /// Greets `node`, and gives `link` up if the server has been demoted. The address may lead to
    /// its successor by now.
    pub(super) async fn greet(&self, node: &Node, link: &Link) -> Result<Greeting> {
        let greeting = greet(link, &node.address, self.timing.timeout).await?;
        if greeting.is_replica && self.needs_primary() {
            link.drain();
            return Err(Error::unavailable(format!("{} is no longer the primary", node.address)));
        }
        Ok(greeting)
    }

    /// Opens the connection that carries `node`'s commands and invalidations.
    pub(super) async fn open(self: &Arc<Self>, node: &Arc<Node>) -> Result<Link> {
        let (address, patience) = (&node.address, self.timing.timeout);
        if node.role == Role::Sentinel {
            return Link::open(self.target.sentinel(address), patience, drop).await;
        }
        let (network, weak_node) = (Arc::downgrade(self), Arc::downgrade(node));
        let mut link = Link::open(self.target.server(address), patience, move |push| {
            if let (Some(network), Some(node)) = (network.upgrade(), weak_node.upgrade()) {
                network.on_push(&node, push);
            }
        })
        .await?;
        let greeting = self.greet(node, &link).await?;
        link.capabilities = negotiate(&link, address, patience, greeting).await?;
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

    /// Keeps up with the sentinels, and has `node` confirm its slots.
    pub(super) async fn heartbeat(self: &Arc<Self>, node: &Node, link: &Link) -> Result<()> {
        let asked = self.routes.coherence.now();
        match self.topology.get() {
            Some(Topology::Sentinel(sentinels)) if node.role == Role::Data => {
                // Without sentinels, the last known primary is the best there is.
                let following = sentinels.follow(self, self.timing.brief_wait());
                tokio::join!(following, self.check(node, link)).1?;
            }
            _ => self.check(node, link).await?,
        }
        self.routes.confirm(node, asked);
        Ok(())
    }

    /// Checks that `node` still owns its slots, and that its invalidations so far have arrived.
    async fn check(self: &Arc<Self>, node: &Node, link: &Link) -> Result<()> {
        let Some(Topology::Cluster(cluster)) = self.topology.get() else {
            return self.greet(node, link).await.map(drop);
        };
        let claims = cluster.consult(node, link, self.timing.timeout).await?;
        let deposed = cluster.deposed(&self.routes.primaries());
        // It is believed about the slots that it had, and about those of nodes that cannot serve.
        self.assign(&claims, |owner| {
            std::ptr::eq(owner, node)
                || owner.is_down()
                || owner.is_failing()
                || deposed.contains(&owner.address)
        });
        Ok(())
    }

    /// Looks for a successor to a node that cannot be reached. Its task tries again if this fails.
    pub(super) async fn rediscover(self: &Arc<Self>) {
        match self.topology.get() {
            Some(Topology::Sentinel(sentinels)) => {
                _ = sentinels.follow(self, self.timing.brief_wait()).await
            }
            // The heartbeat of any node that is up brings the news.
            Some(Topology::Cluster(cluster))
                if self.routes.primaries().iter().all(|n| n.is_down()) =>
            {
                _ = self.discover(cluster).await;
            }
            _ => {}
        }
    }

    /// Returns once every change that the current primaries made before the call has arrived.
    pub(super) async fn barrier(self: &Arc<Self>) -> Result<()> {
        let rounds = async {
            self.started().await?;
            self.returns.all_made().await;
            if let Some(Topology::Sentinel(sentinels)) = self.topology.get() {
                sentinels.follow(self, self.timing.timeout / 2).await?;
            }
            // A slot that moves meanwhile starts a new epoch, which has no older copies.
            let round = |nodes: Vec<Arc<Node>>| async move {
                try_join_all(nodes.iter().map(|node| self.catch_up(node))).await
            };
            let mut asked = self.routes.primaries();
            match round(asked.clone()).await {
                // Now that a node is known to be failing, the others may name its successor.
                Err(_) if asked.iter().any(|node| node.is_failing()) => {
                    asked.retain(|node| !node.is_failing());
                    round(asked).await?;
                    round(self.routes.primaries()).await
                }
                outcome => outcome,
            }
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
            match self.check(node, &link).await {
                // The others have named its successor while it was being asked.
                Err(_) if !self.routes.is_primary(node) => return Ok(()),
                Err(_) if !link.is_open() => {}
                answer => return answer.map(|()| self.routes.confirm(node, asked)),
            }
        }
    }
}

impl Follower for Arc<Network> {
    fn set_primary(&self, owner: Address) {
        self.assign(&[Claim { slots: 0..=0, owner }], |_| true);
    }

    fn is_stranded(&self) -> bool {
        self.routes.owner(None).is_none_or(|node| node.is_down())
    }

    fn start(&self, node: &Arc<Node>) {
        self.spawn(supervisor::keep_connected(node.clone(), self.clone()));
    }
}
