//! Learning which node of a cluster owns each slot.

use super::link::Link;
use super::network::Network;
use super::node::Node;
use super::routes::Claim;
use super::target::{Address, sibling};
use crate::{Error, ErrorKind, Reply, Result};
use futures_util::future::select_ok;
use parking_lot::Mutex;
use std::sync::Arc;

const QUESTION: &[&str] = &["CLUSTER", "SLOTS"];

#[derive(Default)]
pub(super) struct Cluster {
    /// Whom else to ask when every primary is gone.
    replicas: Mutex<Vec<Address>>,
}

impl Cluster {
    /// Takes the map from the first seed or replica that answers.
    pub(super) async fn discover(&self, network: &Arc<Network>) -> Result<()> {
        let patience = network.timing.timeout;
        let mut addresses = network.target.seeds.clone();
        addresses.extend(self.replicas.lock().iter().cloned());
        let maps = addresses.iter().map(|address| {
            Box::pin(async move {
                let link = Link::open(network.target.server(address), patience, drop).await?;
                self.read_map(address, link.ask(address, patience, QUESTION).await?)
            })
        });
        let (claims, _) = select_ok(maps).await?;
        network.assign(&claims, Node::is_down);
        Ok(())
    }

    /// Believes `node` about the slots that it had, and about those of nodes that are down.
    pub(super) async fn consult(
        &self,
        network: &Arc<Network>,
        node: &Node,
        link: &Link,
    ) -> Result<()> {
        let claims = self.read_map(&node.address, network.ask(node, link, QUESTION).await?)?;
        network.assign(&claims, |owner| std::ptr::eq(owner, node) || owner.is_down());
        Ok(())
    }

    fn read_map(&self, teller: &Address, ranges: Vec<Vec<Reply>>) -> Result<Vec<Claim>> {
        let (mut claims, mut replicas) = (Vec::new(), Vec::new());
        for range in ranges {
            let mut parts = range.into_iter();
            let (first, last, owner): (u16, u16, _) =
                (next(&mut parts)?.decode()?, next(&mut parts)?.decode()?, next(&mut parts)?);
            claims
                .push(Claim { slots: first.into()..=last.into(), owner: address(teller, owner)? });
            for replica in parts {
                let replica = address(teller, replica)?;
                if !replicas.contains(&replica) {
                    replicas.push(replica);
                }
            }
        }
        *self.replicas.lock() = replicas;
        Ok(claims)
    }
}

fn next(parts: &mut impl Iterator<Item = Reply>) -> Result<Reply> {
    parts.next().ok_or_else(|| Error::new(ErrorKind::Decode, "CLUSTER SLOTS gave a short entry"))
}

fn address(teller: &Address, node: Reply) -> Result<Address> {
    let mut parts = node.decode::<Vec<Reply>>()?.into_iter();
    let host: Option<String> = next(&mut parts)?.decode()?;
    Ok(sibling(teller, &host.unwrap_or_default(), next(&mut parts)?.decode()?))
}

/// The slot and the node in the text of a `MOVED` or `ASK`, which is like `3999 127.0.0.1:6381`.
pub(super) fn redirection(teller: &Address, details: &str) -> Option<(usize, Address)> {
    let (slot, address) = details.split_once(' ')?;
    let (host, port) = address.rsplit_once(':')?;
    Some((slot.parse::<u16>().ok()?.into(), sibling(teller, host, port.parse().ok()?)))
}
