//! The task that keeps a connection to one server.

use super::Network;
use crate::remote::link::{Link, loss};
use crate::remote::node::{Node, Role};
use crate::{Error, report};
use std::sync::Arc;
use std::time::Instant;
use tokio::time::sleep;

/// Drops a node's connections when its task ends, however that comes.
struct HangUp<'a>(&'a Node);

impl Drop for HangUp<'_> {
    fn drop(&mut self) {
        self.0.set_disconnected(Some(loss(&self.0.address)));
    }
}

/// Connects, sends heartbeats and reconnects, until the node is no longer needed.
pub(super) async fn keep_connected(node: Arc<Node>, network: Arc<Network>) {
    let (_hang_up, mut failures) = (HangUp(&node), 0);
    let (mut lost, mut failed_opens) = (None::<Instant>, 0_u32);
    while !network.retire_if_unused(&node) {
        match network.open(&node).await {
            Ok(link) => {
                let opened = Instant::now();
                network.routes.connected(&node, link.clone());
                lost.iter().for_each(|lost| report::reconnected(&node.address, lost.elapsed()));
                let silence = watch_over(&node, &network, &link).await;
                network.routes.disconnected(&node);
                (lost, failed_opens) = (Some(Instant::now()), 0);
                // It is still open if the node is no longer needed.
                if !link.is_open() {
                    report::connection_lost(&node.address);
                }
                // A server that accepts and then hangs up must not be hammered.
                if opened.elapsed() > network.timing.backoff(failures) {
                    failures = 0;
                }
                node.set_disconnected(silence);
            }
            Err(error) => {
                failed_opens = failed_opens.saturating_add(1);
                report::cannot_connect(&error, failed_opens);
                node.set_down(error);
            }
        }
        if node.role == Role::Data {
            network.rediscover().await;
        }
        if failures > 0 {
            sleep(network.timing.backoff(failures)).await;
        }
        failures = failures.saturating_add(1);
    }
}

/// Returns when `link` is of no more use: with the reason, if the server has gone silent.
async fn watch_over(node: &Arc<Node>, network: &Arc<Network>, link: &Link) -> Option<Error> {
    loop {
        tokio::select! {
            () = link.ended() => return None,
            () = sleep(network.timing.heartbeat()) => {}
        }
        if network.retire_if_unused(node) {
            return None;
        }
        let asked = Instant::now();
        if let Err(error) = network.heartbeat(node, link).await
            && !link.is_open()
        {
            return (asked.elapsed() >= network.timing.timeout).then_some(error);
        }
    }
}
