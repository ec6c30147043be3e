//! The two kinds of node in the skip list, and the searches within one.
//!
//! Searches read a fixed number of slots and don't branch on what they find. So their cache misses
//! overlap, and there is nothing to mispredict.

use std::hint::black_box;

use triomphe::Arc;

use crate::blob::Blob;
use crate::sorted::Cut;

/// The slots in a node.
pub(super) const WIDTH: usize = 64;

/// Marks a slot without a member, and the lane above the root.
pub(super) const NONE: u32 = u32::MAX;

/// Where a node's link is in the lane above.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Parent {
    pub(super) lane: u32,
    pub(super) slot: u8,
}

impl Parent {
    pub(super) const OF_ROOT: Self = Self { lane: NONE, slot: 0 };

    /// The lane and the slot.
    #[inline]
    pub(super) fn get(self) -> (u32, usize) {
        (self.lane, self.slot.into())
    }
}

/// A run of members in the bottom lane.
#[derive(Clone)]
#[repr(C)]
pub(super) struct Block<S> {
    len: u8,
    pub(super) ids: [u32; WIDTH],
    pub(super) scores: [S; WIDTH],
}

impl<S: Copy> Block<S> {
    /// `filler` is any score: empty slots have to hold one.
    pub(super) fn new(filler: S) -> Self {
        Self { len: 0, ids: [NONE; WIDTH], scores: [filler; WIDTH] }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len.into()
    }

    /// The slot of `id`, which is in this block.
    #[inline]
    pub(super) fn slot_of(&self, id: u32) -> usize {
        let slots = self.ids.iter().zip(0_u32..);
        slots.fold(0, |found, (&other, slot)| found | if other == id { slot } else { 0 }) as usize
    }

    #[inline]
    pub(super) fn insert(&mut self, slot: usize, score: S, id: u32) {
        let len = self.len();
        self.len += 1;
        self.ids.copy_within(slot..len, slot + 1);
        self.scores.copy_within(slot..len, slot + 1);
        (self.ids[slot], self.scores[slot]) = (id, score);
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: usize) {
        let len = self.len();
        self.len -= 1;
        self.ids.copy_within(slot + 1..len, slot);
        self.scores.copy_within(slot + 1..len, slot);
        self.ids[len - 1] = NONE;
    }

    /// Replaces the contents.
    pub(super) fn fill(&mut self, ids: &[u32], scores: &[S]) {
        self.len = ids.len() as u8;
        self.ids[..ids.len()].copy_from_slice(ids);
        self.ids[ids.len()..].fill(NONE);
        self.scores[..ids.len()].copy_from_slice(scores);
    }
}

/// Starts to load `slots` into the cache, by reading one from each cache line.
#[inline(always)]
pub(super) fn warm<T: Copy>(slots: &[T; WIDTH]) {
    let stride = (64 / size_of::<T>().max(1)).max(1);
    for slot in (0..WIDTH / stride).map(|line| line * stride + stride / 2) {
        black_box(slots[slot]);
    }
}

/// A node of an upper lane.
#[derive(Clone)]
pub(super) struct Node<S> {
    pub(super) body: Arc<Lane<S>>,
    pub(super) parent: Parent,
    len: u8,
}

/// A run of links in an upper lane. Slot `i` of each array describes link `i`.
///
/// `scores` and `names` make up the fences. The first link needs none, and its name is empty.
#[derive(Clone)]
#[repr(C)]
pub(super) struct Lane<S> {
    pub(super) spans: [u32; WIDTH],
    pub(super) children: [u32; WIDTH],
    pub(super) scores: [S; WIDTH],
    pub(super) names: [Blob; WIDTH],
}

/// A key above every member before its link, and not above any member under it.
pub(super) struct Fence<S> {
    pub(super) score: S,
    pub(super) name: Blob,
}

impl<S> Fence<S> {
    /// The fence below every member that has `score`.
    pub(super) fn below(score: S) -> Self {
        Self { score, name: Blob::default() }
    }
}

/// One slot of a [`Lane`], taken out of it.
pub(super) struct Link<S> {
    pub(super) fence: Fence<S>,
    pub(super) child: u32,
    pub(super) span: u32,
}

impl<S: Copy> Lane<S> {
    /// How many members the links before `slot` skip.
    #[inline]
    pub(super) fn span_before(&self, slot: usize) -> usize {
        let slot = slot as i32;
        let spans = self.spans.iter().zip(0_i32..);
        spans.map(|(&span, other)| if other < slot { span } else { 0 }).sum::<u32>() as usize
    }

    pub(super) fn replace_fence(&mut self, slot: usize, fence: Fence<S>) -> Fence<S> {
        Fence {
            score: std::mem::replace(&mut self.scores[slot], fence.score),
            name: std::mem::replace(&mut self.names[slot], fence.name),
        }
    }

    pub(super) fn take_fence(&mut self, slot: usize) -> Fence<S> {
        self.replace_fence(slot, Fence::below(self.scores[slot]))
    }
}

impl<S: Copy> Node<S> {
    /// `filler` is any score: empty slots have to hold one.
    pub(super) fn new(filler: S) -> Self {
        let lane = Lane {
            spans: [0; WIDTH],
            children: [NONE; WIDTH],
            scores: [filler; WIDTH],
            names: std::array::from_fn(|_| Blob::default()),
        };
        Self { body: Arc::new(lane), parent: Parent::OF_ROOT, len: 0 }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len.into()
    }

    #[inline]
    pub(super) fn body_mut(&mut self) -> &mut Lane<S> {
        Arc::make_mut(&mut self.body)
    }

    pub(super) fn insert(&mut self, slot: usize, link: Link<S>) {
        let len = self.len();
        self.len += 1;
        let lane = self.body_mut();
        lane.spans.copy_within(slot..len, slot + 1);
        lane.children.copy_within(slot..len, slot + 1);
        lane.scores.copy_within(slot..len, slot + 1);
        lane.names[slot..=len].rotate_right(1);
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
        lane.scores.copy_within(slot + 1..len, slot);
        lane.names[slot..len].rotate_left(1);
        Link { fence, child, span }
    }
}

/// How many of a node's first `len` keys come before the `cut` at `score`.
///
/// The first `SKIP` keys count as before it, whatever they are. `name_at` is called for ties only.
#[inline(always)]
pub(super) fn count_before<'a, S: Copy + Ord, const SKIP: usize>(
    scores: &[S; WIDTH],
    len: usize,
    score: S,
    cut: Cut<'_>,
    name_at: impl Fn(usize) -> &'a [u8],
) -> usize {
    let below = || count_while::<S, SKIP>(scores, len, |other| other < score);
    let through = || count_while::<S, SKIP>(scores, len, |other| other <= score);
    let name = match cut {
        Cut::Below => return below(),
        Cut::Above => return through(),
        Cut::After(name) => name,
    };
    let mut low = below();
    if low == len || scores[low] != score {
        return low;
    }
    let mut high = through();
    while low < high {
        let middle = low.midpoint(high);
        if name_at(middle) <= name {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// A partition point in two steps: first among groups of eight scores, then within one.
#[inline(always)]
fn count_while<S: Copy, const SKIP: usize>(
    scores: &[S; WIDTH],
    len: usize,
    holds: impl Fn(S) -> bool,
) -> usize {
    const GROUP: usize = 8;
    let counts = |slot: usize| usize::from((slot < SKIP) | (slot < len) & holds(scores[slot]));
    let groups: usize = (1..WIDTH / GROUP).map(|group| counts(group * GROUP - 1)).sum();
    let start = groups * GROUP;
    start + (0..GROUP).map(|offset| counts(start + offset)).sum::<usize>()
}
