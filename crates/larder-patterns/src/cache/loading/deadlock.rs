//! The wait-for graph of loads. There is one for the process, since a loader may use any cache.
//!
//! A node is a flight or a semaphore. A wait leads from each node that its caller holds to the one
//! that it waits for. The graph never has a cycle:
//! - A wait that would close a cycle of flights is refused, since none of them could ever end.
//! - On a cycle through a semaphore, one of those who wait for a permit goes ahead without. A
//!   holder of a permit is waiting for that very load, which so runs in its place.

use event_listener::{Event, EventListener};
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};

static GRAPH: Mutex<Graph> = Mutex::new(Graph::new());

/// Something that a load can hold and another can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node(u64);

impl Node {
    pub(super) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A wait in the graph, until this is dropped.
pub(super) struct Waiting(WaitId);

impl Waiting {
    /// `None` if `flight` cannot end before the caller, who holds `held`, goes on.
    pub(super) fn for_flight(held: Vec<Node>, flight: Node) -> Option<Self> {
        Self::add(Wait { held, target: flight, go_ahead: None })
    }

    /// The listener hears when the caller must go ahead without a permit.
    pub(super) fn for_permit(held: Vec<Node>, permits: Node) -> (Option<Self>, EventListener) {
        let go_ahead = Event::new();
        let listener = go_ahead.listen();
        (Self::add(Wait { held, target: permits, go_ahead: Some(go_ahead) }), listener)
    }

    fn add(wait: Wait) -> Option<Self> {
        let (id, released) = GRAPH.lock().add(wait)?;
        // Waking runs an executor's code, so it comes after the lock.
        released.iter().for_each(|go_ahead| _ = go_ahead.notify(1));
        Some(Self(id))
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        GRAPH.lock().remove(self.0);
    }
}

/// Whether a loader is waiting for `flight`.
pub(super) fn is_awaited(flight: Node) -> bool {
    paired_with(&GRAPH.lock().by_target, flight).next().is_some()
}

type WaitId = u64;

struct Wait {
    held: Vec<Node>,
    target: Node,
    /// Only a wait for a permit has one.
    go_ahead: Option<Event>,
}

struct Graph {
    waits: BTreeMap<WaitId, Wait>,
    by_held: BTreeSet<(Node, WaitId)>,
    by_target: BTreeSet<(Node, WaitId)>,
    last_id: WaitId,
}

fn paired_with(index: &BTreeSet<(Node, WaitId)>, node: Node) -> impl Iterator<Item = WaitId> {
    index.range((node, 0)..=(node, WaitId::MAX)).map(|&(_, id)| id)
}

impl Graph {
    const fn new() -> Self {
        Self {
            waits: BTreeMap::new(),
            by_held: BTreeSet::new(),
            by_target: BTreeSet::new(),
            last_id: 0,
        }
    }

    /// Adds `wait` unless it is refused, and gives the events of the waits that end for it.
    fn add(&mut self, wait: Wait) -> Option<(WaitId, Vec<Event>)> {
        self.last_id += 1;
        let (id, mut released) = (self.last_id, Vec::new());
        self.by_held.extend(wait.held.iter().map(|&node| (node, id)));
        self.by_target.insert((wait.target, id));
        self.waits.insert(id, wait);
        if self.cycle_through(id, |wait| wait.go_ahead.is_none()).is_some() {
            self.remove(id);
            return None;
        }
        while let Some(cycle) = self.cycle_through(id, |_| true) {
            let for_permit = cycle.into_iter().find(|id| self.waits[id].go_ahead.is_some());
            let ended = self.remove(for_permit.expect("a cycle of flights has been refused"));
            released.extend(ended.and_then(|wait| wait.go_ahead));
        }
        Some((id, released))
    }

    fn remove(&mut self, id: WaitId) -> Option<Wait> {
        let wait = self.waits.remove(&id)?;
        wait.held.iter().for_each(|&node| _ = self.by_held.remove(&(node, id)));
        self.by_target.remove(&(wait.target, id));
        Some(wait)
    }

    /// The waits of a cycle that `start` is on, of which each `counts`.
    fn cycle_through(&self, start: WaitId, counts: fn(&Wait) -> bool) -> Option<Vec<WaitId>> {
        self.waits.get(&start).filter(|wait| counts(wait))?;
        let (mut reached_from, mut visited) = (BTreeMap::new(), BTreeSet::new());
        let mut open = vec![start];
        while let Some(id) = open.pop() {
            let target = self.waits[&id].target;
            if !visited.insert(target) {
                continue;
            }
            for next in paired_with(&self.by_held, target) {
                if next == start {
                    let back = std::iter::successors(Some(id), |id| reached_from.get(id).copied());
                    return Some(back.collect());
                }
                if counts(&self.waits[&next]) && !reached_from.contains_key(&next) {
                    reached_from.insert(next, id);
                    open.push(next);
                }
            }
        }
        None
    }
}
