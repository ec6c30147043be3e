//! Adding, rescoring and removing members.

use super::{Zset, checked_score, owned};
use crate::base::{Action, blobs, check_each, check_len, checked_blob};
use crate::engine::Slot;
use crate::keyspace::KeyName;
use crate::scope::{Access, Pop};
use crate::types::rows::remove;
use crate::value::{ZsetValue, check_room};
use crate::{Blob, Expiry, Kind, Result, Scope, Timestamp, ToBytes, When};
use larder_collections::sorted::{Score, SortedSet};
use std::time::Duration;

/// When a member's score is written, and when that member then expires.
///
/// A [`When`], an [`Expiry`], a [`Duration`] or a [`Timestamp`] converts into one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct ScoreOptions {
    /// What the old and the new score must satisfy.
    pub when: When,
    /// When a member that is written expires, if the write sets that.
    pub expiry: Option<Expiry>,
}

impl ScoreOptions {
    /// Writes in any case. Setting a score removes the member's deadline; incrementing keeps it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes only if the old and the new score satisfy `when`.
    pub fn when(self, when: When) -> Self {
        Self { when, ..self }
    }

    /// Sets when a member that is written expires.
    pub fn expiry(self, expiry: impl Into<Expiry>) -> Self {
        Self { expiry: Some(expiry.into()), ..self }
    }
}

converts!(When => ScoreOptions: |when| Self::new().when(when));
converts!(Expiry, Duration, Timestamp, crate::SteadyTime => ScoreOptions: |at| Self::new().expiry(at));

/// How many members a write affected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// Those that were new.
    pub added: usize,
    /// Those that were there, and got a different score.
    #[doc(alias = "CH")]
    pub updated: usize,
}

/// Which end of the order a pop takes from.
#[derive(Clone, Copy)]
pub(crate) enum End {
    Min,
    Max,
}

/// A key, and the members that were popped from it.
pub(super) type Popped = (Blob, Vec<(Blob, f64)>);

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl<S: Scope> Zset<'_, S> {
    /// Sets the score of `member`, with no deadline, and returns whether it is new.
    ///
    /// Takes O(log n) time.
    #[doc(alias = "ZADD")]
    pub fn add(&self, member: impl ToBytes, score: f64) -> Result<bool> {
        Ok(self.add_with(member, score, ScoreOptions::new())?.added > 0)
    }

    /// [`add`](Self::add), on a condition or with a deadline.
    pub fn add_with(
        &self,
        member: impl ToBytes,
        score: f64,
        options: impl Into<ScoreOptions>,
    ) -> Result<Changes> {
        let (score, options) = (self.key.about(checked_score("the score", score))?, options.into());
        member.with_bytes(|member| {
            self.key.about(check_len("member", member.len() as u64))?;
            self.key.add(member.len(), |slot| add(slot, &[(member, score)], options))
        })
    }

    /// [`add`](Self::add) for each of `members` in one step. Returns how many are new.
    pub fn add_many(
        &self,
        members: impl IntoIterator<Item = (impl ToBytes, f64)>,
    ) -> Result<usize> {
        Ok(self.add_many_with(members, ScoreOptions::new())?.added)
    }

    /// [`add_with`](Self::add_with) for each of `members` in one step.
    pub fn add_many_with(
        &self,
        members: impl IntoIterator<Item = (impl ToBytes, f64)>,
        options: impl Into<ScoreOptions>,
    ) -> Result<Changes> {
        let checked = check_each(members, |(member, score)| {
            Ok((checked_blob("member", member)?, checked_score("a score", score)?))
        });
        let (members, options) = (self.key.about(checked)?, options.into());
        self.key.write(|slot| add(slot, &members, options))
    }

    /// Adds `delta` to the score of `member` and returns the new score.
    ///
    /// A new member starts from zero, and an old one keeps its deadline. Takes O(log n) time.
    ///
    /// # Errors
    /// [`ErrorKind::NotANumber`](crate::ErrorKind::NotANumber) also for opposite infinities.
    #[doc(alias = "ZINCRBY")]
    pub fn incr(&self, member: impl ToBytes, delta: f64) -> Result<f64> {
        let score = self.incr_with(member, delta, ScoreOptions::new())?;
        Ok(score.expect("a write without a condition is never declined"))
    }

    /// [`incr`](Self::incr), on a condition or with a deadline. `None` if the condition fails.
    pub fn incr_with(
        &self,
        member: impl ToBytes,
        delta: f64,
        options: impl Into<ScoreOptions>,
    ) -> Result<Option<f64>> {
        let options = options.into();
        member.with_bytes(|member| {
            self.key.add(member.len(), |slot| incr(slot, member, delta, options))
        })
    }

    /// Removes `member`, and returns whether it was there. Takes O(log n) time.
    #[doc(alias = "ZREM")]
    pub fn remove(&self, member: impl ToBytes) -> Result<bool> {
        member.with_bytes(|member| {
            self.key.remove(|slot| Ok(remove::<SortedSet<Score>>(slot, &[member])? > 0))
        })
    }

    /// Removes `members` in one step, and returns how many were there. Takes O(k log n) time.
    pub fn remove_many(&self, members: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        let members = blobs(members);
        self.key.remove(|slot| remove::<SortedSet<Score>>(slot, &members))
    }

    /// Removes and returns the lowest member. Takes O(log n) time.
    #[doc(alias = "ZPOPMIN")]
    pub fn pop_min(&self) -> Result<Option<(Blob, f64)>> {
        Ok(self.pop_min_many(1)?.pop())
    }

    /// Removes and returns the highest member. Takes O(log n) time.
    #[doc(alias = "ZPOPMAX")]
    pub fn pop_max(&self) -> Result<Option<(Blob, f64)>> {
        Ok(self.pop_max_many(1)?.pop())
    }

    /// Removes and returns up to `count` members, lowest first. Takes O(k log n) time.
    pub fn pop_min_many(&self, count: usize) -> Result<Vec<(Blob, f64)>> {
        self.key.remove(|slot| pop(slot, End::Min, count))
    }

    /// Removes and returns up to `count` members, highest first. Takes O(k log n) time.
    pub fn pop_max_many(&self, count: usize) -> Result<Vec<(Blob, f64)>> {
        self.key.remove(|slot| pop(slot, End::Max, count))
    }

    /// [`pop_min_many`](Self::pop_min_many) on the first of this key and `others` that has members.
    ///
    /// Returns that key too.
    #[doc(alias = "ZMPOP")]
    pub fn pop_min_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Result<Option<Popped>> {
        pop_first(self.key.scope(), &self.key.and(others), End::Min, count)
    }

    /// [`pop_max_many`](Self::pop_max_many) on the first of this key and `others` that has members.
    ///
    /// Returns that key too.
    pub fn pop_max_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Result<Option<Popped>> {
        pop_first(self.key.scope(), &self.key.and(others), End::Max, count)
    }
}

/// The lengths of `members` have been checked.
#[inline]
pub(crate) fn add(
    slot: &mut Slot<'_>,
    members: &[(impl AsRef<[u8]>, Score)],
    options: ScoreOptions,
) -> Result<Changes> {
    slot.stand_for(Action::ZAdd);
    let mut set =
        slot.edit_or_create(|seed| ZsetValue::new(SortedSet::with_room(seed, members.len())))?;
    check_room(set.len(), members.len())?;
    let mut changes = Changes::default();
    for (member, score) in members {
        let member = member.as_ref();
        let scored = set.put_if(member, *score, |old| options.when.allows(old, *score));
        if scored.new.is_some() {
            set.expire_member(member, options.expiry.unwrap_or(Expiry::Never));
            changes.added += usize::from(scored.old.is_none());
            changes.updated += usize::from(scored.old.is_some_and(|old| old != *score));
        }
    }
    Ok(changes)
}

fn incr(
    slot: &mut Slot<'_>,
    member: &[u8],
    delta: f64,
    options: ScoreOptions,
) -> Result<Option<f64>> {
    slot.stand_for(Action::ZIncr);
    check_len("member", member.len() as u64)?;
    checked_score("the increment", delta)?;
    let mut set = slot.edit_or_create(ZsetValue::empty)?;
    check_room(set.len(), 1)?;
    let scored = set.update(member, |old| {
        // As in Redis, a write that is declined whatever its score cannot fail on that score.
        if options.when == When::Absent && old.is_some() {
            return Ok(None);
        }
        let new = checked_score("the resulting score", old.map_or(0.0, Score::get) + delta)?;
        Ok(options.when.allows(old, new).then_some(new))
    })?;
    if let (Some(_), Some(expiry)) = (scored.new, options.expiry) {
        set.expire_member(member, expiry);
    }
    Ok(scored.new.map(Score::get))
}

pub(crate) fn pop(slot: &mut Slot<'_>, end: End, count: usize) -> Result<Vec<(Blob, f64)>> {
    slot.stand_for(match end {
        End::Min => Action::ZPopMin,
        End::Max => Action::ZPopMax,
    });
    let Some(mut set) = slot.edit::<ZsetValue>()? else { return Ok(Vec::new()) };
    set.remove_expired();
    let popped: Vec<_> = match end {
        End::Min => set.iter().take(count).map(owned).collect(),
        End::Max => set.iter().rev().take(count).map(owned).collect(),
    };
    for (member, _) in &popped {
        set.remove(member);
    }
    Ok(popped)
}

fn pop_first(
    scope: &impl Access,
    keys: &[KeyName],
    end: End,
    count: usize,
) -> Result<Option<Popped>> {
    Pop::at_once(keys, Kind::Zset).pop_first(scope, |slot| pop(slot, end, count))
}
