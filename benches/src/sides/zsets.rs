//! One sorted set each.

use ordered_float::OrderedFloat;
use std::sync::{Arc, RwLock};
use yo_kv::ZAdd;

const KEY: &[u8] = b"scores";
const STRIPES: usize = 64;

pub trait SortedSet: Sync {
    fn open() -> Self;
    /// Adds a member that is not there yet.
    fn add(&self, member: &[u8], score: f64);
    /// The new score of a member that exists.
    fn incr(&self, member: &[u8], delta: f64) -> f64;
    /// The rank of a member that exists.
    fn rank(&self, member: &[u8]) -> usize;
}

impl SortedSet for larder::Store {
    fn open() -> Self {
        Self::new()
    }

    fn add(&self, member: &[u8], score: f64) {
        self.zset(KEY).add(member, score).unwrap();
    }

    fn incr(&self, member: &[u8], delta: f64) -> f64 {
        self.zset(KEY).incr(member, delta).unwrap()
    }

    fn rank(&self, member: &[u8]) -> usize {
        self.zset(KEY).rank(member).unwrap().unwrap()
    }
}

impl SortedSet for yo_kv::Db {
    fn open() -> Self {
        Self::with_clock(yo_kv::Clock::system(), STRIPES)
    }

    fn add(&self, member: &[u8], score: f64) {
        self.hold(KEY).zadd(KEY, [(score, member)].into_iter(), ZAdd::default()).unwrap();
    }

    fn incr(&self, member: &[u8], delta: f64) -> f64 {
        self.hold(KEY).zincrby(KEY, member, delta, ZAdd::default()).unwrap().unwrap()
    }

    fn rank(&self, member: &[u8]) -> usize {
        self.hold(KEY).zrank(KEY, member, false).unwrap().unwrap().0
    }
}

impl SortedSet for kevy_embedded::Store {
    fn open() -> Self {
        Self::open(kevy_embedded::Config::default().with_shards(STRIPES)).unwrap()
    }

    fn add(&self, member: &[u8], score: f64) {
        self.zadd(KEY, &[(score, member)]).unwrap();
    }

    fn incr(&self, member: &[u8], delta: f64) -> f64 {
        self.zincrby(KEY, delta, member).unwrap()
    }

    fn rank(&self, member: &[u8]) -> usize {
        self.zrank(KEY, member).unwrap().unwrap()
    }
}

/// indexset's B-tree, which knows ranks, and a map from member to score.
pub struct IndexSet {
    scores: ahash::HashMap<Arc<[u8]>, f64>,
    order: indexset::BTreeSet<(OrderedFloat<f64>, Arc<[u8]>)>,
}

impl SortedSet for RwLock<IndexSet> {
    fn open() -> Self {
        // The fastest of the sizes from 128 to its default of 1,024.
        let order = indexset::BTreeSet::with_maximum_node_size(256);
        Self::new(IndexSet { scores: ahash::HashMap::default(), order })
    }

    fn add(&self, member: &[u8], score: f64) {
        let member = Arc::from(member);
        let mut set = self.write().unwrap();
        set.scores.insert(Arc::clone(&member), score);
        set.order.insert((score.into(), member));
    }

    fn incr(&self, member: &[u8], delta: f64) -> f64 {
        let IndexSet { scores, order } = &mut *self.write().unwrap();
        let (shared, &old) = scores.get_key_value(member).unwrap();
        let entry = (old.into(), Arc::clone(shared));
        order.remove(&entry);
        let new = old + delta;
        order.insert((new.into(), entry.1));
        *scores.get_mut(member).unwrap() = new;
        new
    }

    fn rank(&self, member: &[u8]) -> usize {
        let set = self.read().unwrap();
        let (shared, &score) = set.scores.get_key_value(member).unwrap();
        set.order.rank(&(score.into(), Arc::clone(shared)))
    }
}
