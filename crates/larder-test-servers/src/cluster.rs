//! A cluster, and the steps of moving a slot.

use crate::{Engine, Server, wait_until};

/// A cluster of three primaries, which start with a third of the slots each, in order.
#[derive(Debug)]
pub struct Cluster {
    nodes: [Server; 3],
}

impl Cluster {
    /// Starts the nodes and waits until they serve, which a new node does after two seconds.
    pub fn start(engine: Engine) -> Self {
        Self { nodes: Server::group(engine, Some("--cluster"), &[]) }
    }

    /// The three nodes. Other methods name them by their index here.
    pub fn nodes(&self) -> &[Server] {
        &self.nodes
    }

    /// The address of the first node.
    pub fn url(&self) -> &str {
        self.nodes[0].url()
    }

    /// The slot of `key`.
    pub fn slot(&self, key: &str) -> u16 {
        self.nodes[0].run(&["CLUSTER", "KEYSLOT", key])
    }

    /// The index of the node that owns `slot`.
    pub fn owner(&self, slot: u16) -> usize {
        self.owner_according_to(&self.nodes[0], slot).expect("every slot has an owner")
    }

    /// Moves `slot` and its keys to the node `to`, and waits until every node knows.
    pub fn move_slot(&self, slot: u16, to: usize) {
        if self.owner(slot) != to {
            self.begin_move(slot, to);
            self.finish_move(slot, to);
        }
    }

    /// Moves the keys of `slot` but not its ownership, so that the owner answers `ASK`.
    pub fn begin_move(&self, slot: u16, to: usize) {
        let (source, target) = (&self.nodes[self.owner(slot)], &self.nodes[to]);
        let slot = slot.to_string();
        target.run::<()>(&["CLUSTER", "SETSLOT", &slot, "IMPORTING", &id(source)]);
        source.run::<()>(&["CLUSTER", "SETSLOT", &slot, "MIGRATING", &id(target)]);
        loop {
            let keys: Vec<Vec<u8>> = source.run(&["CLUSTER", "GETKEYSINSLOT", &slot, "1000"]);
            if keys.is_empty() {
                return;
            }
            let mut migrate = redis::cmd("MIGRATE");
            migrate.arg(("127.0.0.1", target.port(), "", 0, 60_000, "REPLACE", "KEYS")).arg(keys);
            migrate.exec(&mut source.connect()).expect("the keys move");
        }
    }

    /// Completes [`Cluster::begin_move`], so that the old owner answers `MOVED`.
    pub fn finish_move(&self, slot: u16, to: usize) {
        let (target, number) = (id(&self.nodes[to]), slot.to_string());
        // The target goes first, or it and the source would send clients to each other.
        for node in self.nodes.iter().cycle().skip(to).take(self.nodes.len()) {
            node.run::<()>(&["CLUSTER", "SETSLOT", &number, "NODE", &target]);
        }
        // The next move's claim must outrank this one, so every node has to have seen its epoch.
        let epoch = |node: &Server| {
            node.run::<redis::InfoDict>(&["CLUSTER", "INFO"]).get::<u64>("cluster_current_epoch")
        };
        wait_until("the nodes agree on the slot's owner", || {
            self.nodes.iter().all(|node| {
                self.owner_according_to(node, slot) == Some(to)
                    && epoch(node) == epoch(&self.nodes[to])
            })
        });
    }

    fn owner_according_to(&self, node: &Server, slot: u16) -> Option<usize> {
        let ranges: Vec<redis::Value> = node.run(&["CLUSTER", "SLOTS"]);
        ranges.into_iter().find_map(|range| {
            // Replicas follow the owner, and newer servers say more about each node.
            let range = range.into_sequence().expect("a range is an array");
            let number = |value| redis::from_redis_value_ref::<u16>(value).expect("a number");
            let address = range[2].as_sequence().expect("a node is an array");
            let [first, last, port] = [&range[0], &range[1], &address[1]].map(number);
            let owner = self.nodes.iter().position(|node| node.port() == port);
            owner.filter(|_| (first..=last).contains(&slot))
        })
    }
}

fn id(node: &Server) -> String {
    node.run(&["CLUSTER", "MYID"])
}
