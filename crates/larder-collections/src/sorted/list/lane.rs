//! The nodes of the upper lanes.

use std::mem;
use std::ops::{Index, IndexMut};

use triomphe::Arc;

use crate::blob::{self, Blob};
use crate::sorted::Ordinal;
use crate::sorted::paged::{arc_bytes, clone_with_capacity, unshare};
use crate::{Shed, allocation_bytes};

/// The slots in a node or a block.
pub(super) const WIDTH: usize = 64;

/// Marks the lane above the root.
pub(super) const NONE: u32 = u32::MAX;

/// Where a node's link is in the lane above.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, packed)]
pub(super) struct Parent {
    pub(super) lane: u32,
    pub(super) slot: u8,
}

impl Parent {
    pub(super) const OF_ROOT: Self = Self { lane: NONE, slot: 0 };

    /// The lane and the slot.
    #[inline]
    pub(super) fn get(self) -> (u32, usize) {
        (self.lane, usize::from(self.slot) % WIDTH)
    }
}

/// A node of an upper lane.
#[derive(Clone)]
pub(super) struct Node<S> {
    pub(super) body: Arc<Lane<S>>,
    /// How many tiers begin under each link, if the scores have tiers.
    tiers: Option<Arc<[u32; WIDTH]>>,
    pub(super) parent: Parent,
    len: u8,
}

/// A run of links in an upper lane. Slot `i` of each array describes link `i`.
///
/// `ordinals` and `ties` make up the fences. The first link has the lowest there is, and slots
/// without a link have the highest ordinal, so that a search need not know the length.
#[derive(Clone)]
#[repr(C)]
pub(super) struct Lane<S> {
    pub(super) spans: [u32; WIDTH],
    pub(super) children: [u32; WIDTH],
    pub(super) ordinals: [i64; WIDTH],
    pub(super) ties: [Option<Tie<S>>; WIDTH],
}

/// The whole key of a fence that parts members with one ordinal.
pub(super) type Tie<S> = Arc<(S, Blob)>;

/// A key above every member before its link, and not above any member under it.
pub(super) struct Fence<S> {
    pub(super) ordinal: i64,
    /// Without one, the fence is below every member that has its ordinal.
    pub(super) tie: Option<Tie<S>>,
}

impl<S> Fence<S> {
    pub(super) const LOWEST: Self = Self { ordinal: i64::MIN, tie: None };

    pub(super) fn heap_bytes(&self) -> usize {
        let bytes = |tie: &Tie<S>| arc_bytes(size_of_val(&**tie)) + blob::heap_bytes(&tie.1);
        self.tie.as_ref().map_or(0, bytes)
    }
}

/// One slot of a [`Lane`], taken out of it.
pub(super) struct Link<S> {
    pub(super) fence: Fence<S>,
    pub(super) child: u32,
    pub(super) span: u32,
}

impl<S> Lane<S> {
    /// How many members the links before `slot` skip.
    #[inline]
    pub(super) fn span_before(&self, slot: usize) -> usize {
        let slot = slot as i32;
        let spans = self.spans.iter().zip(0_i32..);
        spans.map(|(&span, other)| if other < slot { span } else { 0 }).sum::<u32>() as usize
    }

    /// How many fences are below `ordinal`: first among groups of eight, then within one.
    ///
    /// It does not branch on what it reads, so its cache misses overlap.
    #[inline(always)]
    pub(super) fn count_below(&self, ordinal: i64) -> usize {
        const GROUP: usize = 8;
        let (groups, _) = self.ordinals.as_chunks::<GROUP>();
        let below = |other: i64| usize::from(other < ordinal);
        let group: usize = groups[1..].iter().map(|group| below(group[0])).sum();
        group * GROUP + 1 + groups[group][1..].iter().copied().map(below).sum::<usize>()
    }

    pub(super) fn replace_fence(&mut self, slot: usize, fence: Fence<S>) -> Fence<S> {
        Fence {
            ordinal: mem::replace(&mut self.ordinals[slot], fence.ordinal),
            tie: mem::replace(&mut self.ties[slot], fence.tie),
        }
    }

    pub(super) fn take_fence(&mut self, slot: usize) -> Fence<S> {
        self.replace_fence(slot, Fence::LOWEST)
    }
}

const HAS_TIERS: &str = "the scores have tiers";

impl<S: Ordinal> Node<S> {
    fn new() -> Self {
        let lane = Lane {
            spans: [0; WIDTH],
            children: [NONE; WIDTH],
            ordinals: [i64::MAX; WIDTH],
            ties: [const { None }; WIDTH],
        };
        let tiers = S::HAS_TIERS.then(|| Arc::new([0; WIDTH]));
        Self { body: Arc::new(lane), tiers, parent: Parent::OF_ROOT, len: 0 }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len.into()
    }

    #[inline(always)]
    pub(super) fn body_mut(&mut self) -> &mut Lane<S> {
        unshare(&mut self.body)
    }

    #[inline]
    pub(super) fn tiers(&self) -> &[u32; WIDTH] {
        self.tiers.as_ref().expect(HAS_TIERS)
    }

    #[inline(always)]
    pub(super) fn tiers_mut(&mut self) -> &mut [u32; WIDTH] {
        unshare(self.tiers.as_mut().expect(HAS_TIERS))
    }

    /// Like `remove`, it leaves the tiers of the links from `slot` on to be counted again.
    pub(super) fn insert(&mut self, slot: usize, link: Link<S>) {
        let len = self.len();
        self.len += 1;
        let lane = self.body_mut();
        lane.spans.copy_within(slot..len, slot + 1);
        lane.children.copy_within(slot..len, slot + 1);
        lane.ordinals.copy_within(slot..len, slot + 1);
        lane.ties[slot..=len].rotate_right(1);
        (lane.spans[slot], lane.children[slot]) = (link.span, link.child);
        lane.replace_fence(slot, link.fence);
    }

    pub(super) fn remove(&mut self, slot: usize) -> Link<S> {
        let len = self.len();
        self.len -= 1;
        let lane = self.body_mut();
        let (child, span) = (lane.children[slot], lane.spans[slot]);
        let fence = lane.take_fence(slot);
        lane.spans.copy_within(slot + 1..len, slot);
        lane.children.copy_within(slot + 1..len, slot);
        lane.ordinals.copy_within(slot + 1..len, slot);
        lane.ordinals[len - 1] = i64::MAX;
        lane.ties[slot..len].rotate_left(1);
        Link { fence, child, span }
    }
}

/// The nodes of all upper lanes, by ids that never change. A removed node's id is given out again.
pub(super) struct Nodes<S> {
    nodes: Vec<Option<Node<S>>>,
    vacant: Vec<u32>,
    heap_bytes: usize,
}

impl<S: Clone> Clone for Nodes<S> {
    fn clone(&self) -> Self {
        let (nodes, vacant) = (clone_with_capacity(&self.nodes), clone_with_capacity(&self.vacant));
        Self { nodes, vacant, heap_bytes: self.heap_bytes }
    }
}

impl<S: Ordinal> Nodes<S> {
    pub(super) fn new() -> Self {
        Self { nodes: Vec::new(), vacant: Vec::new(), heap_bytes: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len() - self.vacant.len()
    }

    /// Adds an empty node and returns its id.
    pub(super) fn add(&mut self) -> u32 {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.nodes.push(None);
            self.nodes.len() as u32 - 1
        });
        self.nodes[id as usize] = Some(Node::new());
        self.count_heap_bytes();
        id
    }

    pub(super) fn remove(&mut self, id: u32) {
        self.nodes[id as usize] = None;
        self.vacant.push(id);
        self.count_heap_bytes();
    }

    /// Leaves out the ties.
    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }

    fn count_heap_bytes(&mut self) {
        let tier_bytes = if S::HAS_TIERS { arc_bytes(size_of::<[u32; WIDTH]>()) } else { 0 };
        self.heap_bytes = allocation_bytes(self.nodes.capacity() * size_of::<Option<Node<S>>>())
            + allocation_bytes(self.vacant.capacity() * size_of::<u32>())
            + self.len() * (arc_bytes(size_of::<Lane<S>>()) + tier_bytes);
    }

    pub(super) fn shed(&mut self) -> Shed {
        self.nodes.pop().map_or(Shed::Done, |_| Shed::More)
    }
}

const LIVE_ID: &str = "a link names a live node";

impl<S> Index<u32> for Nodes<S> {
    type Output = Node<S>;

    #[inline(always)]
    fn index(&self, id: u32) -> &Node<S> {
        self.nodes[id as usize].as_ref().expect(LIVE_ID)
    }
}

impl<S> IndexMut<u32> for Nodes<S> {
    #[inline(always)]
    fn index_mut(&mut self, id: u32) -> &mut Node<S> {
        self.nodes[id as usize].as_mut().expect(LIVE_ID)
    }
}
