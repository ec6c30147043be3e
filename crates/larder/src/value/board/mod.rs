//! A leaderboard as a value: a sorted set whose lowest key is the leader.

mod encoding;
mod settings;

pub(crate) use settings::{BoardSettings, Rules, SortKey};

use super::zset::Scored;
use super::{Beside, Digester, Editor, Keyed, MemberChange, Members, Recording};
use crate::{Blob, Kind, Result, ToBytes};
use larder_collections::sorted::SortedSet;
use larder_collections::{Seed, Shed, Structure};

pub(crate) type BoardValue = Members<Ranking>;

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
    pub(crate) cap: Option<usize>,
    /// Above the arrival number of every member. Only their order is ever seen, so a rollback
    /// need not restore it.
    next_arrival: i64,
}

impl Ranking {
    pub(crate) fn new(seed: Seed, BoardSettings { rules, cap }: BoardSettings) -> Self {
        Self { entries: SortedSet::new(seed), rules, cap, next_arrival: 0 }
    }

    #[inline]
    pub(crate) fn settings(&self) -> BoardSettings {
        BoardSettings { rules: self.rules, cap: self.cap }
    }

    /// Whether `member` would be among the best `cap` if its score became `score`.
    pub(crate) fn would_keep(&self, member: &[u8], score: i64, cap: usize) -> bool {
        let Some(last_rank) = cap.checked_sub(1) else { return false };
        let old = self.entries.rank_and_score(member);
        let key = rescored(self.rules, old.map(|(_, key)| key), score, self.key_for(0, 0));
        let rank_to_beat = last_rank + usize::from(old.is_some_and(|(rank, _)| rank <= last_rank));
        let rival = self.entries.range(rank_to_beat..).next();
        rival.is_none_or(|(rival, rivals_key)| (key, member) < (rivals_key, rival))
    }

    /// The key of a member that reaches `score` now. `subscore` counts only if the rules say so.
    #[inline]
    pub(crate) fn key_for(&self, score: i64, subscore: i64) -> SortKey {
        let tie =
            if self.rules.by_subscore { self.rules.orient(subscore) } else { self.next_arrival };
        SortKey { score: self.rules.orient(score), tie }
    }

    /// Follows each write of `key` to the entries.
    #[inline]
    pub(super) fn note_write(&mut self, key: SortKey) {
        if self.rules.by_subscore {
            self.entries.count_tiers(self.rules.tiers());
        } else {
            self.next_arrival = self.next_arrival.max(key.tie + 1);
        }
    }

    #[inline]
    fn mark(&self, key: SortKey) -> Mark {
        Mark { key, rules: self.rules }
    }
}

/// The key that `score` gives a member, whose subscore stays, as does its arrival if the score does.
#[inline]
fn rescored(rules: Rules, old: Option<SortKey>, score: i64, fresh: SortKey) -> SortKey {
    let kept = old.filter(|&old| rules.by_subscore || rules.score(old) == score);
    SortKey { score: rules.orient(score), tie: kept.unwrap_or(fresh).tie }
}

impl Structure for Ranking {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.entries.heap_bytes()
    }

    #[inline]
    fn most_copied_bytes(&self) -> usize {
        self.entries.most_copied_bytes()
    }

    fn shed(&mut self) -> Shed {
        self.entries.shed()
    }

    fn check_invariants(&self) {
        self.entries.check_invariants();
        assert!(self.entries.counts_tiers(self.rules.tiers()));
        assert!(
            self.rules.by_subscore
                || self.entries.iter().all(|(_, key)| key.tie < self.next_arrival)
        );
    }
}

impl Keyed for Ranking {
    const KIND: Kind = Kind::Board;

    type Item = Mark;
    type Settings = BoardSettings;
    type Parts = Beside<Self>;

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
        let old = self.entries.insert(member, mark.key);
        self.note_write(mark.key);
        old.map(|old| self.mark(old))
    }

    fn take(&mut self, member: &[u8]) -> Option<Mark> {
        self.entries.remove(member).map(|old| self.mark(old))
    }

    fn admits(&self, mark: &Mark) -> bool {
        self.entries.is_empty() || self.rules == mark.rules
    }

    #[inline]
    fn outlasts_members(&self) -> bool {
        self.settings() != BoardSettings::default()
    }

    fn admits_settings(&self, settings: BoardSettings) -> bool {
        self.entries.is_empty() || self.rules == settings.rules
    }

    fn put_settings(&mut self, settings: BoardSettings) {
        (self.rules, self.cap) = (settings.rules, settings.cap);
    }

    fn show(mark: &Mark) -> Option<Blob> {
        Some(mark.rules.score(mark.key).to_blob())
    }

    fn digest(&self, digester: &mut Digester) {
        digester.bytes(&[self.rules.lowest_first, self.rules.by_subscore].map(u8::from));
        digester.number(self.cap.map_or(u64::MAX, |cap| cap as u64));
        for (member, key) in &self.entries {
            let SortKey { score, tie } = self.rules.tier(key);
            digester.bytes(member);
            digester.number(score.cast_unsigned());
            digester.number(tie.cast_unsigned());
        }
    }
}

impl<R: Recording> Editor<'_, BoardValue, R> {
    /// Gives the board `settings`, whose rules must be its own unless it is empty.
    #[inline]
    pub(crate) fn configure(&mut self, settings: BoardSettings) {
        let old = self.settings();
        if old != settings {
            self.items.items_mut().put_settings(settings);
            self.record(|| MemberChange::Settings(settings), || MemberChange::Settings(old));
        }
    }

    /// Sets the key of `member` if `allow` accepts the old one. Its deadline stays.
    #[inline]
    pub(crate) fn put_if(
        &mut self,
        member: &[u8],
        key: SortKey,
        allow: impl FnOnce(Option<SortKey>) -> bool,
    ) -> Scored<SortKey> {
        self.prepare(member);
        let scored = Scored::put_if(&mut self.items.items_mut().entries, member, key, allow);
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
        self.prepare(member);
        let scored = Scored::update(&mut self.items.items_mut().entries, member, |old| {
            score = decide(old.map(|old| rules.score(old)))?;
            Ok(Some(rescored(rules, old, score, fresh)))
        })?;
        self.record_key(member, scored);
        Ok(score)
    }

    #[inline]
    fn record_key(&mut self, member: &[u8], scored: Scored<SortKey>) -> Scored<SortKey> {
        if let Some(new) = scored.change() {
            self.items.items_mut().note_write(new);
            let (new, old) = (self.mark(new), scored.old.map(|old| self.mark(old)));
            self.record_item(member, Some(&new), old.as_ref());
        }
        scored
    }
}
