//! A sorted set or a geo set as a value, and the primitives that it shares with a board.

use super::{Beside, Digester, Editor, Keyed, Members, Recording};
use crate::{Blob, Error, ErrorKind, Kind, Result, ToBytes};
use larder_collections::Seed;
use larder_collections::sorted::{MAX_LEN, Ordinal, Score, SortedSet};

pub(crate) type ZsetValue = Members<SortedSet<Score>>;

impl Keyed for SortedSet<Score> {
    const KIND: Kind = Kind::Zset;

    type Item = Score;
    type Settings = ();
    type Parts = Beside<Self>;

    #[inline]
    fn len(&self) -> usize {
        self.len()
    }

    #[inline]
    fn contains(&self, member: &[u8]) -> bool {
        self.score(member).is_some()
    }

    #[inline]
    fn put(&mut self, member: &[u8], score: Score) -> Option<Score> {
        self.insert(member, score)
    }

    #[inline]
    fn take(&mut self, member: &[u8]) -> Option<Score> {
        self.remove(member)
    }

    fn show(score: &Score) -> Option<Blob> {
        Some(score.get().to_blob())
    }

    fn digest(&self, digester: &mut Digester) {
        for (member, score) in self {
            digester.bytes(member);
            digester.number(score.get().to_bits());
        }
    }
}

impl ZsetValue {
    pub(crate) fn empty(seed: Seed) -> Self {
        Self::new(SortedSet::new(seed))
    }
}

/// What a primitive did to a member's score.
#[derive(Clone, Copy)]
pub(crate) struct Scored<S> {
    pub(crate) old: Option<S>,
    /// `None` if the write was declined. It may equal `old`.
    pub(crate) new: Option<S>,
}

impl<S: Ordinal> Scored<S> {
    /// Runs [`SortedSet::insert_if`].
    #[inline]
    pub(super) fn put_if(
        set: &mut SortedSet<S>,
        member: &[u8],
        score: S,
        allow: impl FnOnce(Option<S>) -> bool,
    ) -> Self {
        let mut new = None;
        let old = set.insert_if(member, score, |old| {
            new = allow(old).then_some(score);
            new.is_some()
        });
        Self { old, new }
    }

    /// Runs [`SortedSet::update`]. An error changes nothing.
    #[inline]
    pub(super) fn update(
        set: &mut SortedSet<S>,
        member: &[u8],
        decide: impl FnOnce(Option<S>) -> Result<Option<S>>,
    ) -> Result<Self> {
        let mut decision = Ok(None);
        let old = set.update(member, |old| {
            decision = decide(old);
            *decision.as_ref().ok()?
        });
        Ok(Self { old, new: decision? })
    }

    /// The new score, unless it is the old one.
    #[inline]
    pub(crate) fn change(self) -> Option<S> {
        self.new.filter(|&new| Some(new) != self.old)
    }
}

/// Refuses to add `more` members to `len`, if a sorted set cannot hold that many.
#[inline]
pub(crate) fn check_room(len: usize, more: usize) -> Result<()> {
    if more <= MAX_LEN - len {
        return Ok(());
    }
    Err(Error::new(ErrorKind::TooLarge, format!("it can hold at most {MAX_LEN} members")))
}

impl<R: Recording> Editor<'_, ZsetValue, R> {
    /// Sets the score of `member` if `allow` accepts the old one. Its deadline stays.
    #[inline]
    pub(crate) fn put_if(
        &mut self,
        member: &[u8],
        score: Score,
        allow: impl FnOnce(Option<Score>) -> bool,
    ) -> Scored<Score> {
        self.prepare(member);
        let scored = Scored::put_if(self.items.items_mut(), member, score, allow);
        self.record_score(member, scored)
    }

    /// Sets the score of `member` to what `decide` makes of the old one. Its deadline stays.
    #[inline]
    pub(crate) fn update(
        &mut self,
        member: &[u8],
        decide: impl FnOnce(Option<Score>) -> Result<Option<Score>>,
    ) -> Result<Scored<Score>> {
        self.prepare(member);
        let scored = Scored::update(self.items.items_mut(), member, decide)?;
        Ok(self.record_score(member, scored))
    }

    #[inline]
    fn record_score(&mut self, member: &[u8], scored: Scored<Score>) -> Scored<Score> {
        if let Some(new) = scored.change() {
            self.record_item(member, Some(&new), scored.old.as_ref());
        }
        scored
    }
}
