//! The order in which a stripe gives up its keys: S3-FIFO.
//!
//! A new key joins the small queue. If it is not used there it is evicted, and a ghost remembers
//! it; if it is, or comes back while remembered, it joins the main queue, where each use buys it
//! another round. So keys that are read once never push out the others.
//!
//! Invariants, verified by `check_invariants`: the totals equal a recount, and once the queues are
//! built, the tag of each key that the policy covers is in the queue that its mark names. Tags of
//! keys that have gone stay until they outnumber the rest.

use super::marks::Marks;
use super::{Footprint, Tag, Usage};
use crate::Eviction;
use std::collections::VecDeque;

/// The small queue's share of the stripe, as its inverse.
const SMALL_SHARE: i64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Queue {
    Small,
    Main,
}

impl Queue {
    /// The one that should give up a key, when the small one holds so much of the `whole`.
    #[inline]
    pub(crate) fn to_shrink(small: i64, whole: i64) -> Self {
        if small * SMALL_SHARE >= whole { Self::Small } else { Self::Main }
    }
}

/// What a limit is short of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scarce {
    Keys,
    Bytes,
}

impl Scarce {
    #[inline]
    pub(crate) fn of(self, usage: Usage) -> i64 {
        match self {
            Self::Keys => usage.keys,
            Self::Bytes => usage.bytes,
        }
    }
}

pub(super) struct Order {
    policy: Eviction,
    /// What the policy covers, in each queue.
    totals: [Usage; 2],
    /// `None` until they are needed, in a fork or under a new policy.
    pub(super) queues: Option<[VecDeque<Tag>; 2]>,
    pub(super) ghosts: Ghosts,
}

impl Order {
    pub(super) fn new(policy: Eviction, keys: impl Iterator<Item = Footprint>) -> Self {
        let mut order =
            Self { policy, totals: Default::default(), queues: None, ghosts: Ghosts::default() };
        keys.for_each(|key| order.count(Footprint::MISSING, key));
        order.queues = (order.evictable().keys == 0).then(Default::default);
        order
    }

    pub(super) fn fork(&self) -> Self {
        Self { queues: None, ghosts: Ghosts::default(), ..*self }
    }

    pub(super) fn policy(&self) -> Eviction {
        self.policy
    }

    #[inline]
    pub(super) fn evictable(&self) -> Usage {
        self.totals[0] + self.totals[1]
    }

    /// The queue in which a key belongs, if the policy covers it.
    #[inline]
    pub(super) fn queue_of(&self, marks: Marks) -> Option<Queue> {
        marks.is_covered_by(self.policy).then(|| marks.queue())
    }

    #[inline]
    fn place_of(&self, key: Footprint) -> Option<Queue> {
        self.queue_of(key.marks).filter(|_| key.bytes > 0)
    }

    #[inline]
    fn count(&mut self, before: Footprint, after: Footprint) {
        if let Some(queue) = self.place_of(before) {
            self.totals[queue as usize] = self.totals[queue as usize] - before.usage();
        }
        if let Some(queue) = self.place_of(after) {
            self.totals[queue as usize] += after.usage();
        }
    }

    /// Follows a change to one key, and returns the queue that now has too many stale tags, if any.
    #[inline]
    pub(super) fn settle(
        &mut self,
        tag: Tag,
        before: Footprint,
        after: Footprint,
    ) -> Option<Queue> {
        self.count(before, after);
        let (from, to) = (self.place_of(before), self.place_of(after));
        let queue = to.or(from).filter(|_| from != to)?;
        let tags = &mut self.queues.as_mut()?[queue as usize];
        if to.is_some() {
            tags.push_back(tag);
        }
        (tags.len() as i64
            > self.totals[queue as usize].keys * 2 + self.totals[1 - queue as usize].keys / 8 + 16)
            .then_some(queue)
    }

    #[inline]
    pub(super) fn settle_size(&mut self, marks: Marks, grown_bytes: i64) {
        if let Some(queue) = self.queue_of(marks) {
            self.totals[queue as usize].bytes += grown_bytes;
        }
    }

    #[inline]
    pub(super) fn small_keys(&self) -> i64 {
        self.totals[Queue::Small as usize].keys
    }

    /// The oldest tag of the queue that should give up a key, which is `chosen` if that is given.
    #[inline]
    pub(super) fn pop(&mut self, scarce: Scarce, chosen: Option<Queue>) -> Option<(Queue, Tag)> {
        let [small, whole] =
            [self.totals[Queue::Small as usize], self.evictable()].map(|usage| scarce.of(usage));
        let choices = match chosen.unwrap_or(Queue::to_shrink(small, whole)) {
            Queue::Small => [Queue::Small, Queue::Main],
            Queue::Main => [Queue::Main, Queue::Small],
        };
        let queues = self.queues.as_mut()?;
        choices.into_iter().find_map(|queue| Some((queue, queues[queue as usize].pop_front()?)))
    }

    #[inline]
    pub(super) fn push(&mut self, queue: Queue, tag: Tag) {
        self.queues.iter_mut().for_each(|queues| queues[queue as usize].push_back(tag));
    }

    pub(super) fn check_invariants(&self, keys: impl Iterator<Item = (Tag, Footprint)> + Clone) {
        assert_eq!(self.totals, Self::new(self.policy, keys.clone().map(|(_, key)| key)).totals);
        let Some(queues) = &self.queues else { return };
        let queued =
            queues.each_ref().map(|tags| tags.iter().collect::<std::collections::BTreeSet<_>>());
        for (tag, key) in keys {
            assert!(self.place_of(key).is_none_or(|queue| queued[queue as usize].contains(&tag)));
        }
    }
}

const GHOSTS_A_ROW: usize = 8;

/// The tags last evicted from the small queue: rows of a few, the newest first.
#[derive(Default)]
pub(super) struct Ghosts(Vec<[Tag; GHOSTS_A_ROW]>);

impl Ghosts {
    #[inline]
    fn row(&mut self, tag: Tag) -> Option<&mut [Tag; GHOSTS_A_ROW]> {
        let index = ((tag.table_hash() >> 32) * self.0.len() as u64) >> 32;
        self.0.get_mut(index as usize)
    }

    /// Remembers about as many tags as the stripe has `keys` to evict.
    #[inline]
    pub(super) fn remember(&mut self, tag: Tag, keys: i64) {
        let rows = keys as usize / GHOSTS_A_ROW + 1;
        if rows.abs_diff(self.0.len()) > self.0.len() / 2 {
            self.0 = vec![[Tag::NONE; GHOSTS_A_ROW]; rows];
        }
        if let Some(row) = self.row(tag) {
            *row = std::array::from_fn(|at| if at == 0 { tag } else { row[at - 1] });
        }
    }

    #[inline]
    pub(super) fn forget(&mut self, tag: Tag) -> bool {
        let Some(row) = self.row(tag).filter(|row| row.contains(&tag)) else { return false };
        let at = row.iter().position(|&ghost| ghost == tag).unwrap_or(0);
        row.copy_within(at + 1.., at);
        row[GHOSTS_A_ROW - 1] = Tag::NONE;
        true
    }
}
