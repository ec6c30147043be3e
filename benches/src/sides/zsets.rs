//! One sorted set each.

use larder::Blob;
use larder_benches::workload::{any_len, checksum};
use ordered_float::OrderedFloat;
use std::ops::Range;
use std::sync::{Arc, RwLock};
use yo_kv::{Entry, Query, ZAdd};

#[inline]
fn key() -> &'static [u8] {
    any_len(b"scores")
}

pub trait SortedSet: Sync {
    fn open() -> Self;
    /// Adds a member that is not there yet.
    fn add(&self, member: &[u8], score: f64);
    /// The new score of a member that exists.
    fn incr(&self, member: &[u8], delta: f64) -> f64;
    /// The rank of a member that exists.
    fn rank(&self, member: &[u8]) -> usize;
    /// A checksum of the members with these ranks, which every side returns owned, with scores.
    fn range(&self, ranks: Range<usize>) -> u64;

    /// `range` of a member that exists, and of those on each side of it.
    fn around(&self, member: &[u8], each_side: usize) -> u64 {
        let rank = self.rank(member);
        self.range(rank.saturating_sub(each_side)..rank + each_side + 1)
    }
}

fn total<'a, M: AsRef<[u8]> + 'a>(rows: impl IntoIterator<Item = (&'a M, f64)>) -> u64 {
    let each = rows.into_iter().map(|(member, score)| checksum(member.as_ref()) ^ score.to_bits());
    each.fold(0, u64::wrapping_add)
}

fn total_of_pairs(rows: Vec<(impl AsRef<[u8]>, f64)>) -> u64 {
    total(rows.iter().map(|(member, score)| (member, *score)))
}

/// A board of the negated scores, so that it ranks as the others do.
pub struct Board(larder::Store);

fn total_of_rows(rows: Vec<larder::Row>) -> u64 {
    total(rows.iter().map(|row| (&row.member, -row.score as f64)))
}

impl SortedSet for Board {
    fn open() -> Self {
        Self(larder::Store::new())
    }

    fn add(&self, member: &[u8], score: f64) {
        self.0.board(key()).set(member, -score as i64).unwrap();
    }

    fn incr(&self, member: &[u8], delta: f64) -> f64 {
        -self.0.board(key()).incr(member, -delta as i64).unwrap() as f64
    }

    fn rank(&self, member: &[u8]) -> usize {
        self.0.board(key()).rank(member).unwrap().unwrap()
    }

    fn range(&self, ranks: Range<usize>) -> u64 {
        total_of_rows(self.0.board(key()).range(ranks).unwrap())
    }

    fn around(&self, member: &[u8], each_side: usize) -> u64 {
        total_of_rows(self.0.board(key()).around(member, each_side).unwrap())
    }
}

impl SortedSet for larder::Store {
    fn open() -> Self {
        Self::new()
    }

    fn add(&self, member: &[u8], score: f64) {
        self.zset(key()).add(member, score).unwrap();
    }

    fn incr(&self, member: &[u8], delta: f64) -> f64 {
        self.zset(key()).incr(member, delta).unwrap()
    }

    fn rank(&self, member: &[u8]) -> usize {
        self.zset(key()).rank(member).unwrap().unwrap()
    }

    fn range(&self, ranks: Range<usize>) -> u64 {
        total_of_pairs(self.zset(key()).range(ranks).unwrap())
    }
}

impl SortedSet for yo_kv::Db {
    fn open() -> Self {
        super::yo()
    }

    fn add(&self, member: &[u8], score: f64) {
        self.hold(key()).zadd(key(), [(score, member)].into_iter(), ZAdd::default()).unwrap();
    }

    fn incr(&self, member: &[u8], delta: f64) -> f64 {
        self.hold(key()).zincrby(key(), member, delta, ZAdd::default()).unwrap().unwrap()
    }

    fn rank(&self, member: &[u8]) -> usize {
        self.hold(key()).zrank(key(), member, false).unwrap().unwrap().0
    }

    fn range(&self, ranks: Range<usize>) -> u64 {
        let (mut held, mut rows) = (self.hold(key()), Vec::with_capacity(ranks.len()));
        let window = held.zwindow(key(), &Query::rank(ranks.start as i64, ranks.end as i64 - 1));
        held.zwalk(key(), window.unwrap(), |member, score| {
            let Entry::Str(member) = member else { unreachable!("no member is a number") };
            rows.push((Blob::from(member), score));
        })
        .unwrap();
        total_of_pairs(rows)
    }
}

impl SortedSet for kevy_embedded::Store {
    fn open() -> Self {
        super::kevy()
    }

    fn add(&self, member: &[u8], score: f64) {
        self.zadd(key(), &[(score, member)]).unwrap();
    }

    fn incr(&self, member: &[u8], delta: f64) -> f64 {
        self.zincrby(key(), delta, member).unwrap()
    }

    fn rank(&self, member: &[u8]) -> usize {
        self.zrank(key(), member).unwrap().unwrap()
    }

    fn range(&self, ranks: Range<usize>) -> u64 {
        total_of_pairs(self.zrange(key(), ranks.start as i64, ranks.end as i64 - 1).unwrap())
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

    fn range(&self, ranks: Range<usize>) -> u64 {
        let (set, mut rows) = (self.read().unwrap(), Vec::with_capacity(ranks.len()));
        let found = set.order.range_idx(ranks.start..ranks.end.min(set.order.len()));
        rows.extend(found.map(|(score, member)| (Blob::from(&**member), score.0)));
        total_of_pairs(rows)
    }
}

/// crossbeam-skiplist, whose links have no spans, and a map from member to score.
#[derive(Default)]
pub struct SkipList {
    scores: dashmap::DashMap<Arc<[u8]>, f64, ahash::RandomState>,
    order: crossbeam_skiplist::SkipSet<(OrderedFloat<f64>, Arc<[u8]>)>,
}

impl SortedSet for SkipList {
    fn open() -> Self {
        Self::default()
    }

    fn add(&self, member: &[u8], score: f64) {
        let member = Arc::from(member);
        self.scores.insert(Arc::clone(&member), score);
        self.order.insert((score.into(), member));
    }

    fn incr(&self, member: &[u8], delta: f64) -> f64 {
        let mut score = self.scores.get_mut(member).unwrap();
        let entry = ((*score).into(), Arc::clone(score.key()));
        self.order.remove(&entry);
        *score += delta;
        self.order.insert(((*score).into(), entry.1));
        *score
    }

    fn rank(&self, member: &[u8]) -> usize {
        let score = self.scores.get(member).unwrap();
        self.order.range(..((*score).into(), Arc::clone(score.key()))).count()
    }

    fn range(&self, ranks: Range<usize>) -> u64 {
        let found = self.order.iter().skip(ranks.start).take(ranks.len());
        total_of_pairs(found.map(|entry| (Blob::from(&*entry.1), entry.0.0)).collect())
    }
}
