//! Which namespace gives up a key when a level is full.
//!
//! A hand goes round the store and the namespaces inside that have keys to evict, and takes the same
//! share of each. So one that gets no new keys dwindles, and a new one grows at the cost of the rest.

use super::Limit;
use crate::base::sync::Mutex;
use crate::base::sync::atomic::{AtomicBool, Ordering};
use crate::engine::shared::Shared;
use crate::keyspace::{Stripe, Usage};
use std::collections::BTreeMap;
use std::sync::Weak;

/// In each round, a keyspace gives one in this many of its keys.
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
}

/// Whose keys are to go.
pub(super) struct Quota {
    pub(super) id: u64,
    pub(super) store: Weak<Shared>,
    pub(super) keys: usize,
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
                };
            }
            let mut round = self.members.range(self.at + 1..).chain(&self.members);
            let (&id, store) = round.next().expect("the level's own store is a member");
            let keys = store.upgrade().map_or(0, |store| store.evictable().keys);
            let is_own = self.members.first_key_value().is_some_and(|(first, _)| *first == id);
            let must_answer = keys == 0 && (!is_own || self.members.len() == 1);
            (self.at, self.owed) = (id, self.owed % SHARE + if must_answer { SHARE } else { keys });
        }
    }
}

impl Sweep {
    /// `None` if only the level's own store has keys to evict.
    pub(super) fn turn(&self) -> Option<Quota> {
        self.with_hand(Hand::turn)
    }

    /// The store `id` has given `keys`. If those are none, its turn is over.
    pub(super) fn note_given(&self, id: u64, keys: usize) {
        self.with_hand(|hand| match keys {
            _ if hand.at != id => {}
            0 => hand.owed %= SHARE,
            keys => hand.owed = (hand.owed - keys as i64 * SHARE).max(hand.owed % SHARE),
        });
    }

    /// Whether it is the turn of the store `id`, which then must give a key.
    #[inline]
    pub(super) fn take_turn(&self, id: u64) -> bool {
        let take = |hand: &mut Hand| (hand.turn().id == id).then(|| hand.owed -= SHARE).is_some();
        self.with_hand(take).unwrap_or(true)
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
        let new = || Hand { members: [(level.id, level.this.clone())].into(), at: 0, owed: 0 };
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

    /// Called with the stripe `index` locked.
    #[inline]
    pub(in crate::engine) fn publish_evictable(&self, index: usize, stripe: &Stripe) {
        let Limit { outer, sweep, .. } = &*self.limit;
        self.stripes[index].evictable.set(stripe.evictable());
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
