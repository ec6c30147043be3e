//! Finding the primary through sentinels.

use super::link::within;
use super::network::Network;
use super::node::{Node, Role};
use super::target::{Address, sibling};
use crate::{Error, ErrorKind, Reply, Result};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

pub(super) struct Sentinels {
    service: String,
    nodes: Vec<Arc<Node>>,
    /// The newest word so far. Each failover has a higher configuration epoch than the last.
    followed: Mutex<Option<Word>>,
}

#[derive(Clone)]
struct Word {
    epoch: u64,
    primary: Address,
}

impl Sentinels {
    pub(super) fn new(service: &str, addresses: &[Address]) -> Self {
        let nodes = addresses.iter().map(|address| Node::new(address.clone(), Role::Sentinel));
        Self { service: service.to_owned(), nodes: nodes.collect(), followed: Mutex::default() }
    }

    pub(super) fn nodes(&self) -> &[Arc<Node>] {
        &self.nodes
    }

    /// Asks them all, since only the one that leads a failover knows of it at once. After the first
    /// answer the others have `grace`, so that a silent one holds up nothing for long.
    pub(super) async fn follow(&self, network: &Arc<Network>, grace: Duration) -> Result<()> {
        let mut answers: FuturesUnordered<_> =
            self.nodes.iter().map(|node| self.ask(network, node)).collect();
        let mut failure = Error::unavailable("there is no sentinel to ask");
        loop {
            match answers.next().await {
                Some(Ok(word)) => break self.heed(network, word),
                Some(Err(error)) if failure.is_outage() => failure = error,
                Some(Err(_)) => {}
                None => return Err(failure),
            }
        }
        within(grace, async {
            while let Some(answer) = answers.next().await {
                answer.into_iter().for_each(|word| self.heed(network, word));
            }
        })
        .await;
        Ok(())
    }

    fn heed(&self, network: &Arc<Network>, word: Word) {
        let mut followed = self.followed.lock();
        // Sentinels that were set up anew count from zero again.
        let is_stranded = || network.routes.owner(None).is_none_or(|node| node.is_down());
        if followed.as_ref().is_none_or(|old| word.epoch > old.epoch || is_stranded()) {
            network.set_primary(word.primary.clone());
            *followed = Some(word);
        }
    }

    async fn ask(&self, network: &Network, node: &Node) -> Result<Word> {
        let link = node.link().await?;
        let service = self.service.as_str();
        // The epoch comes first, so that a new one is never paired with the old address.
        let facts = network.ask::<Reply>(node, &link, &["SENTINEL", "MASTER", service]).await;
        let facts: Vec<(String, Reply)> =
            facts.map_err(|error| self.explain(node, error))?.into_pairs()?;
        let epoch = facts.into_iter().find(|(name, _)| name == "config-epoch");
        let epoch = epoch.map_or(Ok(0), |(_, epoch)| epoch.decode())?;
        let question = ["SENTINEL", "GET-MASTER-ADDR-BY-NAME", service];
        let (host, port): (String, u16) = network.ask(node, &link, &question).await?;
        Ok(Word { epoch, primary: sibling(&node.address, &host, port) })
    }

    fn explain(&self, node: &Node, error: Error) -> Error {
        if error.code() != Some("ERR") {
            return error;
        }
        let (address, service) = (&node.address, &self.service);
        Error::new(
            ErrorKind::NotFound,
            format!("{address} is no sentinel of {service:?} ({error})"),
        )
    }
}
