//! A stripe's choice of the next key to evict.

use super::order::{Order, Queue};
use super::{Entry, Footprint, KeyHash, Name, Scarce, Stripe, Tag, Usage};
use crate::{Blob, Eviction};
use smallvec::SmallVec;
use std::collections::{HashSet, VecDeque};

/// How often a key must be used in the small queue to join the main one.
const USES_TO_PROMOTE: u64 = 1;

/// Tags that were passed over, and must go back to their queues.
pub(crate) type Spared = SmallVec<[(Queue, Tag); 4]>;

impl Stripe {
    /// Starts keeping an order for `policy`, or stops. A new policy takes O(n) time.
    pub(crate) fn set_policy(&mut self, policy: Option<Eviction>) {
        if policy != self.policy() {
            self.order = policy
                .map(|policy| Box::new(Order::new(policy, self.table().iter().map(Footprint::of))));
        }
    }

    pub(crate) fn policy(&self) -> Option<Eviction> {
        self.order.as_ref().map(|order| order.policy())
    }

    #[inline]
    pub(crate) fn evictable(&self) -> Usage {
        self.order.as_ref().map_or_else(Usage::default, |order| order.evictable())
    }

    /// How many of the keys that it may evict are in the small queue.
    #[inline]
    pub(crate) fn small_keys(&self) -> i64 {
        self.order.as_ref().map_or(0, |order| order.small_keys())
    }

    /// What evicting `name` would free, if the policy covers it.
    pub(crate) fn evictable_part(&self, name: Name<'_>) -> Usage {
        let covered = self.find(name).filter(|entry| self.queue_of(entry).is_some());
        covered.map_or_else(Usage::default, |entry| Footprint::of(entry).usage())
    }

    #[inline]
    fn queue_of(&self, entry: &Entry) -> Option<Queue> {
        self.order.as_ref()?.queue_of(entry.marks())
    }

    /// The key to evict, which the caller must remove. It then calls `put_back` with `spared`.
    ///
    /// It looks first in the queue `chosen`, or else in the one that is too long.
    pub(crate) fn next_victim(
        &mut self,
        scarce: Scarce,
        chosen: Option<Queue>,
        is_protected: impl Fn(KeyHash) -> bool,
        spared: &mut Spared,
    ) -> Option<(KeyHash, Blob)> {
        self.build_queues();
        loop {
            let (queue, tag) = self.order.as_mut()?.pop(scarce, chosen)?;
            let mut queued =
                self.tagged(tag).filter(|(_, entry)| self.queue_of(entry) == Some(queue));
            let Some((hash, entry)) = queued.next() else { continue };
            let is_shared = queued.next().is_some();
            let (uses, key) = (entry.marks().uses(), Blob::from(entry.key()));
            entry.spend_use();
            drop(queued);
            let order = self.order.as_mut()?;
            if is_protected(hash) {
                spared.push((queue, tag));
                continue;
            }
            let goes_round = queue == Queue::Main && uses > 0;
            // Another key with the same tag must keep a place in the queue.
            if goes_round || is_shared {
                order.push(queue, tag);
            }
            match queue {
                Queue::Main if goes_round => continue,
                Queue::Main => {}
                Queue::Small if uses >= USES_TO_PROMOTE => {
                    self.promote(Name { hash, bytes: &key });
                    continue;
                }
                Queue::Small => order.ghosts.remember(tag, order.evictable().keys),
            }
            return Some((hash, key));
        }
    }

    #[inline]
    pub(crate) fn put_back(&mut self, spared: Spared) {
        if let Some(order) = &mut self.order {
            spared.into_iter().for_each(|(queue, tag)| order.push(queue, tag));
        }
    }

    fn promote(&mut self, name: Name<'_>) {
        let Some((place, _)) = self.locate(name) else { return };
        let entry = self.at_mut(place);
        let before = Footprint::of(entry);
        entry.promote();
        let after = Footprint::of(entry);
        self.settle(name.hash.tag(), before, after);
    }

    #[inline]
    fn build_queues(&mut self) {
        if self.order.as_ref().is_none_or(|order| order.queues.is_some()) {
            return;
        }
        let mut queues: [VecDeque<Tag>; 2] = Default::default();
        for (queue, entry) in
            self.table().iter().filter_map(|entry| Some((self.queue_of(entry)?, entry)))
        {
            queues[queue as usize].push_back(self.tag_of(entry));
        }
        if let Some(order) = &mut self.order {
            order.queues = Some(queues);
        }
    }

    /// Keeps only the newest tag of each key that is in `queue`.
    #[cold]
    pub(super) fn drop_stale_tags(&mut self, queue: Queue) {
        let Some(tags) = self.order.as_ref().and_then(|order| order.queues.as_ref()) else {
            return;
        };
        let is_queued =
            |tag| self.tagged(tag).any(|(_, entry)| self.queue_of(entry) == Some(queue));
        let mut seen = HashSet::new();
        let mut kept: Vec<_> = tags[queue as usize]
            .iter()
            .rev()
            .copied()
            .filter(|&tag| is_queued(tag) && seen.insert(tag))
            .collect();
        kept.reverse();
        if let Some(queues) = self.order.as_mut().and_then(|order| order.queues.as_mut()) {
            queues[queue as usize] = kept.into();
        }
    }
}
