//! Which namespace gives up a key when a level is full.
//!
//! A hand goes round the store and the namespaces inside that have keys to evict, so that their queues
//! act as one small and one main queue. In each round it picks the queue that is too long in all of them
//! together, and takes the same share of it from each. So keys that are used once push out no others,
//! in whichever namespace they lie.

use super::Limit;
use crate::base::sync::Mutex;
use crate::base::sync::atomic::{AtomicBool, Ordering};
use crate::engine::shared::Shared;
use crate::keyspace::{Queue, Stripe, Usage};
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

/// In each round, a keyspace gives one in this many of the keys in its queue.
const SHARE: i64 = 16;

#[derive(Default)]
pub(super) struct Sweep {
    has_members: AtomicBool,
    /// Whether its own store is a member of the sweeps of the levels around it.
    has_joined: AtomicBool,
    /// Made when the first member joins.
    hand: Mutex<Option<Box<Hand>>>,
}

struct Hand {
    /// By id. The first is the level's own store, which never leaves.
    members: BTreeMap<u64, Weak<Shared>>,
    at: u64,
    /// How many keys that member has still to give, times `SHARE`.
    owed: i64,
    /// That of this round. `None` if only one member had keys in the last, and so may pick for itself.
    queue: Option<Queue>,
    seen: Census,
}

/// What the members have had so far in a round.
#[derive(Default)]
struct Census {
    small_keys: i64,
    keys: i64,
    members_with_keys: usize,
}

/// Whose keys are to go.
pub(super) struct Quota {
    pub(super) id: u64,
    pub(super) store: Weak<Shared>,
    pub(super) keys: usize,
    pub(super) queue: Option<Queue>,
}

/// A store's duty to give one key.
pub(super) struct Turn {
    /// `None` if the store may pick for itself.
    pub(super) queue: Option<Queue>,
}

impl Hand {
    /// Moves on to a member that owes a key, or that has none left and is to leave.
    fn turn(&mut self) -> Quota {
        loop {
            if let Some(store) = self.members.get(&self.at).filter(|_| self.owed >= SHARE) {
                return Quota {
                    id: self.at,
                    store: store.clone(),
                    keys: (self.owed / SHARE) as usize,
                    queue: self.queue,
                };
            }
            let mut round = self.members.range(self.at + 1..).chain(&self.members);
            let (&id, store) = round.next().expect("the level's own store is a member");
            let count = |store: Arc<Shared>| (store.small_keys(), store.evictable().keys);
            let (small_keys, keys) = store.upgrade().map_or((0, 0), count);
            let is_own = self.members.first_key_value().is_some_and(|(first, _)| *first == id);
            if is_own {
                let last = std::mem::take(&mut self.seen);
                self.queue = (last.members_with_keys > 1)
                    .then(|| Queue::to_shrink(last.small_keys, last.keys));
            }
            self.seen.small_keys += small_keys;
            self.seen.keys += keys;
            self.seen.members_with_keys += usize::from(keys > 0);
            let weight = match (keys, self.queue) {
                (0, _) if !is_own || self.members.len() == 1 => SHARE,
                (0, _) | (_, None) => keys,
                // At least one, since the keys in the other queue may be all that can go.
                (_, Some(Queue::Small)) => small_keys.max(1),
                (_, Some(Queue::Main)) => (keys - small_keys).max(1),
            };
            (self.at, self.owed) = (id, self.owed % SHARE + weight);
        }
    }
}

impl Sweep {
    /// `None` if only the level's own store has keys to evict.
    pub(super) fn turn(&self) -> Option<Quota> {
        self.with_hand(Hand::turn)
    }

    /// The store `id` has given `keys`. If those are none, the next that has a key must give it.
    pub(super) fn note_given(&self, id: u64, keys: usize) {
        self.with_hand(|hand| match keys {
            _ if hand.at != id => {}
            0 => hand.owed = SHARE - 1,
            keys => hand.owed = (hand.owed - keys as i64 * SHARE).max(hand.owed % SHARE),
        });
    }

    /// The turn of the store `id`, if it is the one that must now give a key.
    #[inline]
    pub(super) fn take_turn(&self, id: u64) -> Option<Turn> {
        let take = |hand: &mut Hand| {
            (hand.turn().id == id).then(|| {
                hand.owed -= SHARE;
                Turn { queue: hand.queue }
            })
        };
        self.with_hand(take).unwrap_or(Some(Turn { queue: None }))
    }

    /// Whether some namespace inside is a member that `is_wanted` accepts.
    pub(super) fn any_inside(&self, mut is_wanted: impl FnMut(&Shared) -> bool) -> bool {
        let any = |hand: &mut Hand| {
            hand.members.values().skip(1).filter_map(Weak::upgrade).any(|store| is_wanted(&store))
        };
        self.with_hand(any).unwrap_or(false)
    }

    #[inline]
    fn with_hand<R>(&self, work: impl FnOnce(&mut Hand) -> R) -> Option<R> {
        self.has_members
            .load(Ordering::SeqCst)
            .then(|| self.hand.lock().as_deref_mut().map(work))?
    }

    fn change(&self, level: &Shared, change: impl FnOnce(&mut BTreeMap<u64, Weak<Shared>>)) {
        let new = || Hand {
            members: [(level.id, level.this.clone())].into(),
            at: 0,
            owed: 0,
            queue: None,
            seen: Census::default(),
        };
        let mut hand = self.hand.lock();
        let members = &mut hand.get_or_insert_with(|| new().into()).members;
        change(members);
        self.has_members.store(members.len() > 1, Ordering::SeqCst);
    }
}

impl Shared {
    /// What its own stripes may evict, as of their last commits.
    pub(in crate::engine) fn evictable(&self) -> Usage {
        self.stripes.iter().map(|lock| lock.evictable.get()).sum()
    }

    fn small_keys(&self) -> i64 {
        self.stripes.iter().map(|lock| i64::from(lock.small_keys.load(Ordering::Relaxed))).sum()
    }

    /// Called with the stripe `index` locked.
    #[inline]
    pub(in crate::engine) fn publish_evictable(&self, index: usize, stripe: &Stripe) {
        let Limit { outer, sweep, .. } = &*self.limit;
        self.stripes[index].evictable.set(stripe.evictable());
        self.stripes[index].small_keys.store(stripe.small_keys() as u32, Ordering::Relaxed);
        if outer.is_some()
            && stripe.evictable().keys > 0
            && !sweep.has_joined.load(Ordering::SeqCst)
        {
            self.join_sweeps();
        }
    }

    pub(in crate::engine) fn is_in_sweeps(&self) -> bool {
        self.lineage()
            .skip(1)
            .all(|level| level.limit.sweep.any_inside(|inner| inner.id == self.id))
    }

    #[cold]
    fn join_sweeps(&self) {
        for level in self.lineage().skip(1) {
            level
                .limit
                .sweep
                .change(&level, |members| _ = members.insert(self.id, self.this.clone()));
        }
        self.limit.sweep.has_joined.store(true, Ordering::SeqCst);
    }

    /// No commit to it is under way.
    pub(in crate::engine) fn leave_sweeps(&self) {
        if self.limit.sweep.has_joined.swap(false, Ordering::SeqCst) {
            for level in self.lineage().skip(1) {
                level.limit.sweep.change(&level, |members| _ = members.remove(&self.id));
            }
        }
    }
}
