//! A sorted set: byte strings in order of a score, and of their bytes where scores are equal.
//!
//! Up to 128 members are packed in one allocation. More go into a skip list of blocks, which finds
//! ranks and ranges, beside a hash index, which finds a member by name. The set is packed again
//! when it has shrunk to 48.
//!
//! Invariants, verified by `check_invariants` along with those of the skip list:
//! - Members ascend strictly by score, then by bytes, and no name occurs twice.
//! - The index holds the id of every member of the skip list, under the hash of its name.
//! - `name_bytes` is what the names hold on the heap.

mod indexed;
mod iter;
mod list;
mod member;
mod order;
mod packed;
mod paged;
mod ranges;
mod score;
#[cfg(test)]
mod tests;
mod tiers;

use std::collections::HashMap;
use std::fmt;

use triomphe::Arc;

use self::indexed::Indexed;
pub use self::iter::{Entries, Entry, Iter};
use self::list::Aim;
use self::member::Member;
use self::order::Cut;
pub use self::order::Ordinal;
use self::packed::Packed;
pub(crate) use self::paged::unshare;
pub use self::score::Score;
pub use self::tiers::Tiers;
use crate::{Seed, Shed, Structure};

/// The most members that a sorted set can hold.
pub const MAX_LEN: usize = u32::MAX as usize;

const PACKED_MAX: usize = 128;
const REPACK_AT: usize = 48;

/// Byte strings ordered by a score `S`, then by their bytes.
///
/// `clone` takes O(1) time, or copies up to 128 members. A lookup by name takes O(1) time, and a change, a rank or the start of
/// a range O(log n).
///
/// ```
/// use larder_collections::{Seed, sorted::SortedSet};
///
/// let mut laps = SortedSet::new(Seed::random());
/// for (driver, ms) in [("ann", 61_000_i64), ("bo", 59_000), ("cy", 60_000)] {
///     laps.insert(driver.as_bytes(), ms);
/// }
/// assert_eq!(laps.rank(b"ann"), Some(2));
/// assert_eq!(laps.range_by_score(60_000..).next(), Some((&b"cy"[..], 60_000)));
/// ```
#[derive(Clone)]
pub struct SortedSet<S> {
    seed: Seed,
    name_bytes: usize,
    encoding: Encoding<S>,
}

#[derive(Clone)]
enum Encoding<S> {
    Packed(Packed<S>),
    Indexed(Arc<Indexed<S>>),
}

impl<S: Ordinal> SortedSet<S> {
    /// An empty set, which has allocated nothing.
    pub fn new(seed: Seed) -> Self {
        Self { seed, name_bytes: 0, encoding: Encoding::Packed(Packed::new()) }
    }

    /// An empty set that takes `count` members without moving, if so many are packed.
    pub fn with_room(seed: Seed, count: usize) -> Self {
        let packed = Packed::with_room(if count <= PACKED_MAX { count } else { 0 });
        Self { seed, name_bytes: 0, encoding: Encoding::Packed(packed) }
    }

    /// How many members it has.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.encoding {
            Encoding::Packed(packed) => packed.members().len(),
            Encoding::Indexed(indexed) => indexed.list.len(),
        }
    }

    /// Whether it has no members.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The score of `member`.
    #[inline]
    pub fn score(&self, member: &[u8]) -> Option<S> {
        self.find(self.seed.hash(member), member).map(|(_, score)| score)
    }

    /// How many members come before `member`.
    #[inline]
    pub fn rank(&self, member: &[u8]) -> Option<usize> {
        self.rank_and_score(member).map(|(rank, _)| rank)
    }

    /// The rank and the score of `member`, from one lookup.
    #[inline]
    pub fn rank_and_score(&self, member: &[u8]) -> Option<(usize, S)> {
        let (id, score) = self.find(self.seed.hash(member), member)?;
        match &self.encoding {
            Encoding::Packed(_) => Some((id as usize, score)),
            Encoding::Indexed(indexed) => Some((indexed.list.rank(id), score)),
        }
    }

    /// Gives `member` the score `score`, adding it if need be, and returns its old score.
    ///
    /// Members that arrive in order of score skip the search and fill their blocks.
    ///
    /// # Panics
    /// If the set would have more than [`MAX_LEN`] members.
    #[inline]
    pub fn insert(&mut self, member: &[u8], score: S) -> Option<S> {
        self.insert_if(member, score, |_| true)
    }

    /// Like [`insert`](Self::insert), but changes nothing unless `allow` accepts the old score.
    ///
    /// # Panics
    /// If the set would have more than [`MAX_LEN`] members.
    #[inline]
    pub fn insert_if(
        &mut self,
        member: &[u8],
        score: S,
        allow: impl FnOnce(Option<S>) -> bool,
    ) -> Option<S> {
        let hash = self.seed.hash(member);
        // Aiming first lets the block arrive from memory while the index is searched.
        let aim = match &self.encoding {
            Encoding::Packed(_) => None,
            Encoding::Indexed(indexed) => Some(indexed.aim(hash, score, member)),
        };
        self.decide(hash, member, aim, |old| allow(old).then_some(score))
    }

    /// Shows `decide` the score of `member`, and gives the member the score that it answers with,
    /// adding it if need be. If it answers `None`, nothing changes. Returns the old score.
    ///
    /// # Panics
    /// If the set would have more than [`MAX_LEN`] members.
    #[inline]
    pub fn update(
        &mut self,
        member: &[u8],
        decide: impl FnOnce(Option<S>) -> Option<S>,
    ) -> Option<S> {
        self.decide(self.seed.hash(member), member, None, decide)
    }

    /// Removes `member` and returns its score.
    pub fn remove(&mut self, member: &[u8]) -> Option<S> {
        let hash = self.seed.hash(member);
        let (id, score) = self.find(hash, member)?;
        let removed = match &mut self.encoding {
            Encoding::Packed(packed) => packed.remove(id as usize),
            Encoding::Indexed(indexed) => unshare(indexed).remove(self.seed, hash, id),
        };
        self.name_bytes -= removed.heap_bytes();
        if matches!(self.encoding, Encoding::Indexed(_)) && self.len() <= REPACK_AT {
            let members = self.iter().entries().map(|entry| entry.stored());
            self.encoding = Encoding::Packed(Packed::from_sorted(self.seed, members));
        }
        Some(score)
    }

    /// The lowest member.
    #[inline]
    pub fn first(&self) -> Option<(&[u8], S)> {
        self.iter().next()
    }

    /// The highest member.
    #[inline]
    pub fn last(&self) -> Option<(&[u8], S)> {
        self.iter().next_back()
    }

    /// All members, lowest first.
    #[inline]
    pub fn iter(&self) -> Iter<'_, S> {
        Iter::new(self, 0..self.len())
    }

    /// Visits about `count` members from `cursor` on, and returns the cursor to go on from.
    ///
    /// A scan starts at 0 and ends with `None`. It visits every member that is in the
    /// set throughout, whatever else changes between calls. A packed set is visited in one call.
    pub fn scan<'a>(
        &'a self,
        cursor: u32,
        count: usize,
        mut visit: impl FnMut(&'a [u8], S),
    ) -> Option<u32> {
        match &self.encoding {
            Encoding::Packed(_) => {
                self.iter().for_each(|(member, score)| visit(member, score));
                None
            }
            Encoding::Indexed(indexed) => indexed.scan(self.seed, cursor, count, visit),
        }
    }

    /// A member, each as likely as any other. Takes O(1) time.
    pub fn random(&self, rng: &mut fastrand::Rng) -> Option<(&[u8], S)> {
        (!self.is_empty()).then(|| self.by_id(rng.usize(..self.len())))
    }

    /// `count` different members, or all if there are fewer, in random order. Takes O(count) time.
    pub fn sample(&self, rng: &mut fastrand::Rng, count: usize) -> Vec<(&[u8], S)> {
        // The first steps of a shuffle of the ids, which stores only those that it has displaced.
        let mut displaced = HashMap::new();
        let draw = |step: usize| {
            let pick = rng.usize(step..self.len());
            let passed_over = displaced.remove(&step).unwrap_or(step);
            if pick == step {
                return self.by_id(passed_over);
            }
            self.by_id(displaced.insert(pick, passed_over).unwrap_or(pick))
        };
        (0..count.min(self.len())).map(draw).collect()
    }

    /// In both encodings the ids are `0..len`. In a packed set they are the ranks.
    fn by_id(&self, id: usize) -> (&[u8], S) {
        let member = self.stored(id as u32);
        (member.name(), member.score)
    }

    #[inline]
    fn stored(&self, id: u32) -> &Member<S> {
        match &self.encoding {
            Encoding::Packed(packed) => &packed.members()[id as usize],
            Encoding::Indexed(indexed) => indexed.list.member(id),
        }
    }

    /// The id and score of `member`.
    #[inline]
    fn find(&self, hash: u64, member: &[u8]) -> Option<(u32, S)> {
        match &self.encoding {
            Encoding::Packed(packed) => packed.find(hash, member),
            Encoding::Indexed(indexed) => indexed.find(hash, member),
        }
    }

    #[inline]
    fn decide(
        &mut self,
        hash: u64,
        member: &[u8],
        aim: Option<Aim>,
        decide: impl FnOnce(Option<S>) -> Option<S>,
    ) -> Option<S> {
        let found = self.find(hash, member);
        let old = found.map(|(_, score)| score);
        match (found, decide(old)) {
            (Some((id, old)), Some(new)) if new != old => self.rescore(id, member, new, aim),
            (None, Some(new)) => self.add(hash, member, new, aim),
            _ => {}
        }
        old
    }

    fn rescore(&mut self, id: u32, member: &[u8], score: S, aim: Option<Aim>) {
        match &mut self.encoding {
            Encoding::Packed(packed) => packed.rescore(id as usize, member, score),
            Encoding::Indexed(indexed) => {
                unshare(indexed).list.rescore(id, member, score, aim);
            }
        }
    }

    #[inline]
    fn add(&mut self, hash: u64, name: &[u8], score: S, aim: Option<Aim>) {
        self.name_bytes += match &mut self.encoding {
            Encoding::Packed(packed) if packed.members().len() < PACKED_MAX => {
                packed.insert(hash, name, score)
            }
            Encoding::Packed(_) => return self.index_and_add(hash, name, score),
            Encoding::Indexed(indexed) => {
                let aim = aim.unwrap_or_else(|| indexed.list.aim(score, name));
                unshare(indexed).insert(self.seed, hash, name, score, aim)
            }
        };
    }

    #[cold]
    fn index_and_add(&mut self, hash: u64, name: &[u8], score: S) {
        if let Encoding::Packed(packed) = &mut self.encoding {
            let indexed = Indexed::from_sorted(self.seed, packed.take_members());
            self.encoding = Encoding::Indexed(Arc::new(indexed));
        }
        self.add(hash, name, score, None);
    }
}

impl<S: Ordinal> Structure for SortedSet<S> {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.name_bytes
            + match &self.encoding {
                Encoding::Packed(packed) => packed.heap_bytes(),
                Encoding::Indexed(indexed) => indexed.heap_bytes(),
            }
    }

    /// A fence between members with one score is a prefix of a name, and can be all of it.
    #[inline]
    fn most_copied_bytes(&self) -> usize {
        match &self.encoding {
            Encoding::Packed(packed) if packed.members().len() < PACKED_MAX => 0,
            Encoding::Packed(_) => self.name_bytes,
            Encoding::Indexed(indexed) => indexed.longest_name_bytes,
        }
    }

    fn shed(&mut self) -> Shed {
        match &mut self.encoding {
            Encoding::Packed(_) => Shed::Done,
            Encoding::Indexed(indexed) => Arc::get_mut(indexed).map_or(Shed::Done, Indexed::shed),
        }
    }

    fn check_invariants(&self) {
        match &self.encoding {
            Encoding::Packed(packed) => packed.check_invariants(self.seed),
            Encoding::Indexed(indexed) => indexed.check_invariants(self.seed),
        }
        assert!(self.iter().is_sorted_by(|a, b| (a.1, a.0) < (b.1, b.0)));
        let mut name_bytes = 0;
        for id in 0..self.len() as u32 {
            let member = self.stored(id);
            let found = self.find(self.seed.hash(member.name()), member.name());
            assert_eq!(found.map(|(id, _)| id), Some(id));
            name_bytes += member.heap_bytes();
        }
        assert_eq!(name_bytes, self.name_bytes);
    }
}

impl<'a, S: Ordinal> IntoIterator for &'a SortedSet<S> {
    type Item = (&'a [u8], S);
    type IntoIter = Iter<'a, S>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<S: Ordinal + fmt::Debug> fmt::Debug for SortedSet<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().entries()).finish()
    }
}
