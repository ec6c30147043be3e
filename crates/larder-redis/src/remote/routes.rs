//! Which node owns each slot. One lock orders every change to owners, epochs and confirmed times.

use super::capabilities::{Capabilities, L1Off};
use super::coherence::{CLUSTER_SLOTS, Coherence};
use super::link::Link;
use super::node::{Node, Role};
use super::target::Address;
use larder::SteadyTime;
use parking_lot::{RwLock, RwLockWriteGuard};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a node without slots is kept, as the target of a migration is at first.
const LINGER: Duration = Duration::from_secs(5);

pub(super) struct Routes {
    pub(super) coherence: Arc<Coherence>,
    table: RwLock<Table>,
}

struct Table {
    owners: Vec<Option<Arc<Node>>>,
    /// Each node, and when it was last asked for by address.
    nodes: Vec<(Arc<Node>, Instant)>,
    /// Those of the node that connected last, which stand in for those of a node not yet reached.
    capabilities: Capabilities,
}

/// A node's word on who owns some slots.
pub(super) struct Claim {
    pub(super) slots: RangeInclusive<usize>,
    pub(super) owner: Address,
}

impl Table {
    fn slots_of<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = usize> + 'a {
        let is_node = move |owner: &Arc<Node>| std::ptr::eq(&**owner, node);
        (0..self.owners.len()).filter(move |&slot| self.owners[slot].as_ref().is_some_and(is_node))
    }

    fn node(&mut self, address: &Address, start: impl Fn(&Arc<Node>)) -> Arc<Node> {
        if let Some((node, wanted)) = self.nodes.iter_mut().find(|(n, _)| n.address == *address) {
            *wanted = Instant::now();
            return node.clone();
        }
        let node = Node::new(address.clone(), Role::Data);
        self.nodes.push((node.clone(), Instant::now()));
        start(&node);
        node
    }
}

impl Routes {
    pub(super) fn new(bound: Duration) -> Self {
        Self {
            coherence: Arc::new(Coherence::new(bound)),
            table: RwLock::new(Table {
                owners: vec![None],
                nodes: Vec::new(),
                capabilities: Capabilities::default(),
            }),
        }
    }

    /// Comes before any slot has an owner.
    pub(super) fn become_cluster(&self) {
        let mut table = self.table.write();
        table.owners = vec![None; CLUSTER_SLOTS];
        self.coherence.become_cluster();
    }

    /// No copy may be served any more, however stale the reader allows it to be.
    pub(super) fn abandon(&self) {
        let table = self.table.write();
        (0..table.owners.len()).for_each(|slot| self.coherence.start_epoch(slot, None));
        drop(table);
        self.coherence.collect_garbage();
    }

    /// The owner of `key`; with no key, an owner that is up if there is one.
    pub(super) fn owner(&self, key: Option<&[u8]>) -> Option<Arc<Node>> {
        let table = self.table.read();
        let mut owners = table.owners.iter().flatten();
        match key {
            Some(key) => table.owners[self.coherence.slot_of(key)].clone(),
            None => owners.clone().find(|node| node.is_up()).or_else(|| owners.next()).cloned(),
        }
    }

    /// Those of the owner of `key`.
    pub(super) fn capabilities(&self, key: &[u8]) -> Capabilities {
        let table = self.table.read();
        let owner = table.owners[self.coherence.slot_of(key)].as_ref();
        owner.and_then(|owner| owner.capabilities()).unwrap_or(table.capabilities)
    }

    pub(super) fn l1_off(&self) -> Option<L1Off> {
        let table = self.table.read();
        table.nodes.iter().find_map(|(node, _)| {
            node.capabilities()?.l1_off.filter(|_| table.slots_of(node).next().is_some())
        })
    }

    /// The nodes that own a slot.
    pub(super) fn primaries(&self) -> Vec<Arc<Node>> {
        let table = self.table.read();
        let nodes = table.nodes.iter().map(|(node, _)| node);
        nodes.filter(|node| table.slots_of(node).next().is_some()).cloned().collect()
    }

    pub(super) fn is_primary(&self, node: &Node) -> bool {
        self.table.read().slots_of(node).next().is_some()
    }

    /// The node at `address`. A new one is passed to `start`.
    pub(super) fn node(&self, address: &Address, start: impl Fn(&Arc<Node>)) -> Arc<Node> {
        self.table.write().node(address, start)
    }

    /// Follows `claims` for each slot that has no owner, or whose owner `yields`.
    pub(super) fn assign(
        &self,
        claims: &[Claim],
        yields: impl Fn(&Node) -> bool,
        start: impl Fn(&Arc<Node>),
    ) {
        let mut has_moved = false;
        let mut table = self.table.write();
        let now = self.coherence.now();
        for Claim { slots, owner } in claims {
            let known = table.nodes.iter().find(|(node, _)| node.address == *owner);
            let mut heir = known.map(|(node, _)| node.clone());
            for slot in *slots.start()..table.owners.len().min(slots.end() + 1) {
                let is_heir = |node| heir.as_ref().is_some_and(|heir| Arc::ptr_eq(heir, node));
                if table.owners[slot].as_ref().is_some_and(|old| is_heir(old) || !yields(old)) {
                    continue;
                }
                let heir = heir.get_or_insert_with(|| table.node(owner, &start));
                table.owners[slot] = Some(heir.clone());
                self.coherence.start_epoch(slot, heir.is_tracking().then_some(now));
                has_moved = true;
            }
        }
        if has_moved {
            drop(table);
            self.coherence.collect_garbage();
        }
    }

    pub(super) fn connected(&self, node: &Node, link: Link) {
        let mut table = self.table.write();
        if node.role == Role::Data {
            table.capabilities = link.capabilities;
        }
        let confirmed = link.capabilities.l1_off.is_none().then(|| self.coherence.now());
        self.restart_slots(table, node, confirmed, || node.set_up(link));
    }

    pub(super) fn flushed(&self, node: &Node) {
        let table = self.table.write();
        self.restart_slots(table, node, node.is_tracking().then(|| self.coherence.now()), || {});
    }

    fn restart_slots(
        &self,
        table: RwLockWriteGuard<'_, Table>,
        node: &Node,
        confirmed: Option<SteadyTime>,
        then: impl FnOnce(),
    ) {
        table.slots_of(node).for_each(|slot| self.coherence.start_epoch(slot, confirmed));
        then();
        let has_slots = table.slots_of(node).next().is_some();
        drop(table);
        if has_slots {
            self.coherence.collect_garbage();
        }
    }

    pub(super) fn disconnected(&self, node: &Node) {
        let table = self.table.write();
        table.slots_of(node).for_each(|slot| self.coherence.lose(slot));
    }

    /// `node` has answered a question sent at `asked`. An epoch begun since has a later time.
    pub(super) fn confirm(&self, node: &Node, asked: SteadyTime) {
        let table = self.table.read();
        table.slots_of(node).for_each(|slot| self.coherence.confirm(slot, asked));
    }

    /// Whether `node` is forgotten, as it is once it has had no slot and no use for a while.
    pub(super) fn retire_if_unused(&self, node: &Arc<Node>) -> bool {
        let mut table = self.table.write();
        let Some(place) = table.nodes.iter().position(|(other, _)| Arc::ptr_eq(other, node)) else {
            return true;
        };
        if table.slots_of(node).next().is_some() {
            table.nodes[place].1 = Instant::now();
        }
        let is_unused = table.nodes[place].1.elapsed() > LINGER;
        if is_unused {
            table.nodes.swap_remove(place);
        }
        is_unused
    }
}
