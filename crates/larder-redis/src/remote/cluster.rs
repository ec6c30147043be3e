//! Learning which node of a cluster owns each slot.

use super::link::Link;
use super::node::Node;
use super::routes::Claim;
use super::target::{Address, Target, sibling};
use crate::{Error, ErrorKind, Reply, Result};
use futures_util::future::select_ok;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

const QUESTION: &[&str] = &["CLUSTER", "SLOTS"];

#[derive(Default)]
pub(super) struct Cluster {
    /// Whom else to ask when every primary is gone.
    replicas: Mutex<Vec<Address>>,
    /// Each primary, with the nodes that it last gave as owning any slot.
    views: Mutex<Vec<(Address, Vec<Address>)>>,
}

impl Cluster {
    /// The map of the first seed or replica that answers.
    pub(super) async fn discover(&self, target: &Target, patience: Duration) -> Result<Vec<Claim>> {
        let mut addresses = target.seeds.clone();
        addresses.extend(self.replicas.lock().iter().cloned());
        let maps = addresses.iter().map(|address| {
            Box::pin(async move {
                let link = Link::open(target.server(address), patience, drop).await?;
                self.read_map(address, link.ask(address, patience, QUESTION).await?)
            })
        });
        Ok(select_ok(maps).await?.0)
    }

    /// The map of `node`, unless it is failing. A primary that is cut off from the others still
    /// claims its slots, while a successor takes their writes.
    pub(super) async fn consult(
        &self,
        node: &Node,
        link: &Link,
        patience: Duration,
    ) -> Result<Vec<Claim>> {
        let address = &node.address;
        let [map, info] =
            link.ask_each(address, patience, [QUESTION, &["CLUSTER", "INFO"]]).await?;
        let is_failing = match info.and_then(Reply::decode::<String>) {
            Ok(info) => info.contains("cluster_state:fail"),
            Err(error) if error.is_outage() => return Err(error),
            Err(_) => refuses_reads(node, link, patience).await?,
        };
        node.set_failing(is_failing);
        if is_failing {
            return Err(Error::unavailable(format!("{address} says that the cluster is down")));
        }
        let claims = self.read_map(address, map?.decode()?)?;
        let mut owners = Vec::new();
        for Claim { owner, .. } in &claims {
            if !owners.contains(owner) {
                owners.push(owner.clone());
            }
        }
        let mut views = self.views.lock();
        views.retain(|(teller, _)| teller != address);
        views.push((address.clone(), owners));
        Ok(claims)
    }

    /// Those of `primaries` that most of them no longer count as one. After a forced failover, a
    /// primary that is cut off notices nothing until `cluster-node-timeout` has passed.
    pub(super) fn deposed(&self, primaries: &[Arc<Node>]) -> Vec<Address> {
        let mut views = self.views.lock();
        views.retain(|(teller, _)| primaries.iter().any(|node| node.address == *teller));
        let is_deposed = |address: &Address| {
            let votes = views.iter().filter(|(_, owners)| !owners.contains(address)).count();
            2 * votes > primaries.len()
        };
        primaries.iter().map(|node| node.address.clone()).filter(is_deposed).collect()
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

/// For a user who may not ask for `CLUSTER INFO`. With no key to try, L1 has no copy from `node`.
async fn refuses_reads(node: &Node, link: &Link, patience: Duration) -> Result<bool> {
    let Some(key) = node.readable_key.lock().clone() else { return Ok(false) };
    let [reply] = link.ask_each(&node.address, patience, [&[&b"PTTL"[..], &key]]).await?;
    Ok(reply.is_err_and(|error| error.code() == Some("CLUSTERDOWN")))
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
