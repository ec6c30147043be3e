//! A leaderboard in a slot: a sorted set whose lowest key is the leader.

use super::zset::Scored;
use super::{Editor, Keyed, Members};
use crate::digest::Digester;
use crate::{Blob, Kind, Result, ToBytes};
use larder_collections::sorted::SortedSet;
use larder_collections::{Seed, Shed, Structure};
use std::cmp::Ordering;

pub(crate) type BoardValue = Members<Ranking>;

/// How a board orders its members. They are fixed when it is created.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rules {
    pub(crate) lowest_first: bool,
    pub(crate) by_subscore: bool,
}

/// What a board's members are sorted by. Less is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SortKey {
    pub(super) score: i64,
    /// The subscore, or the number of the write that reached the score.
    pub(super) tie: i64,
}

impl Ord for SortKey {
    // As one wide integer, two keys compare without a branch.
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let wide = |key: &Self| {
            i128::from(key.score) << 64 | i128::from((key.tie ^ i64::MIN).cast_unsigned())
        };
        wide(self).cmp(&wide(other))
    }
}

impl PartialOrd for SortKey {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Rules {
    /// Converts between a score and its part of a key, either way. `!` reverses without overflow.
    #[inline]
    fn orient(self, number: i64) -> i64 {
        if self.lowest_first { number } else { !number }
    }

    #[inline]
    pub(crate) fn score(self, key: SortKey) -> i64 {
        self.orient(key.score)
    }

    #[inline]
    pub(crate) fn subscore(self, key: SortKey) -> Option<i64> {
        self.by_subscore.then(|| self.orient(key.tie))
    }

    /// The least key that shares a place with `key`.
    #[inline]
    pub(crate) fn tier(self, key: SortKey) -> SortKey {
        if self.by_subscore { key } else { SortKey { tie: i64::MIN, ..key } }
    }
}

/// A member's key, with the rules that make sense of it, so that a change is complete in itself.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(super) key: SortKey,
    pub(super) rules: Rules,
}

#[derive(Clone, Debug)]
pub(crate) struct Ranking {
    pub(crate) entries: SortedSet<SortKey>,
    pub(crate) rules: Rules,
    /// Above the arrival number of every member. Only their order is ever seen, so a rollback
    /// need not restore it.
    next_arrival: i64,
}

impl Ranking {
    pub(crate) fn new(seed: Seed, rules: Rules) -> Self {
        Self { entries: SortedSet::new(seed), rules, next_arrival: 0 }
    }

    /// The key of a member that reaches `score` now. `subscore` counts only if the rules say so.
    #[inline]
    pub(crate) fn key_for(&self, score: i64, subscore: i64) -> SortKey {
        let tie =
            if self.rules.by_subscore { self.rules.orient(subscore) } else { self.next_arrival };
        SortKey { score: self.rules.orient(score), tie }
    }

    #[inline]
    pub(super) fn note_arrival(&mut self, key: SortKey) {
        if !self.rules.by_subscore {
            self.next_arrival = self.next_arrival.max(key.tie + 1);
        }
    }

    #[inline]
    fn mark(&self, key: SortKey) -> Mark {
        Mark { key, rules: self.rules }
    }
}

impl Structure for Ranking {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.entries.heap_bytes()
    }

    fn shed(&mut self) -> Shed {
        self.entries.shed()
    }

    fn check_invariants(&self) {
        self.entries.check_invariants();
        assert!(
            self.rules.by_subscore
                || self.entries.iter().all(|(_, key)| key.tie < self.next_arrival)
        );
    }
}

impl Keyed for Ranking {
    const KIND: Kind = Kind::Board;

    type Item = Mark;

    #[inline]
    fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    fn contains(&self, member: &[u8]) -> bool {
        self.entries.score(member).is_some()
    }

    fn put(&mut self, member: &[u8], mark: Mark) -> Option<Mark> {
        self.rules = mark.rules;
        self.note_arrival(mark.key);
        self.entries.insert(member, mark.key).map(|old| self.mark(old))
    }

    fn take(&mut self, member: &[u8]) -> Option<Mark> {
        self.entries.remove(member).map(|old| self.mark(old))
    }

    fn admits(&self, mark: &Mark) -> bool {
        self.entries.is_empty() || self.rules == mark.rules
    }

    fn show(mark: &Mark) -> Option<Blob> {
        Some(mark.rules.score(mark.key).to_blob())
    }

    fn digest(&self, digester: &mut Digester) {
        digester.bytes(&[self.rules.lowest_first, self.rules.by_subscore].map(u8::from));
        for (member, key) in &self.entries {
            let SortKey { score, tie } = self.rules.tier(key);
            digester.bytes(member);
            digester.number(score.cast_unsigned());
            digester.number(tie.cast_unsigned());
        }
    }
}

impl Editor<'_, BoardValue> {
    /// Sets the key of `member` if `allow` accepts the old one. Its deadline stays.
    #[inline]
    pub(crate) fn put_if(
        &mut self,
        member: &[u8],
        key: SortKey,
        allow: impl FnOnce(Option<SortKey>) -> bool,
    ) -> Scored<SortKey> {
        let scored = Scored::put_if(&mut self.items.items.entries, member, key, allow);
        self.record_key(member, scored)
    }

    /// Gives `member` the score that `decide` makes of its old one, and returns that. Its subscore
    /// and deadline stay, and so does its arrival if the score does.
    #[inline]
    pub(crate) fn update(
        &mut self,
        member: &[u8],
        decide: impl FnOnce(Option<i64>) -> Result<i64>,
    ) -> Result<i64> {
        let (rules, fresh) = (self.rules, self.key_for(0, 0));
        let mut score = 0;
        let scored = Scored::update(&mut self.items.items.entries, member, |old| {
            score = decide(old.map(|old| rules.score(old)))?;
            let kept = old.filter(|&old| rules.by_subscore || rules.score(old) == score);
            Ok(Some(SortKey { score: rules.orient(score), tie: kept.unwrap_or(fresh).tie }))
        })?;
        self.record_key(member, scored);
        Ok(score)
    }

    #[inline]
    fn record_key(&mut self, member: &[u8], scored: Scored<SortKey>) -> Scored<SortKey> {
        if let Some(new) = scored.change() {
            self.items.items.note_arrival(new);
            let (new, old) = (self.mark(new), scored.old.map(|old| self.mark(old)));
            self.record_item(member, Some(&new), old.as_ref());
        }
        scored
    }
}
