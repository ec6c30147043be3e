//! Writing scores to a leaderboard.

use super::{Board, check_rules};
use crate::bytes::blobs;
use crate::sizes::{check_len, checked_blob};
use crate::slot::{BoardValue, Editor, Keyed, Ranking, Rules, Slot, check_room};
use crate::types::rows::remove;
use crate::{Blob, Error, ErrorKind, Expiry, Result, Scope, Timestamp, ToBytes};
use std::time::Duration;

/// What goes with a score that is written to a [`Board`].
///
/// An [`Expiry`], a [`Duration`] or a [`Timestamp`] converts into one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct BoardOptions {
    subscore: Option<i64>,
    expiry: Option<Expiry>,
}

impl BoardOptions {
    /// No subscore and no deadline.
    pub fn new() -> Self {
        Self::default()
    }

    /// Breaks ties on a board made by [`Board::ties_by_subscore`].
    ///
    /// On any other board the write fails with [`ErrorKind::InvalidArgument`].
    pub fn subscore(self, subscore: i64) -> Self {
        Self { subscore: Some(subscore), ..self }
    }

    /// Sets when the member expires, if its score is written.
    pub fn expiry(self, expiry: impl Into<Expiry>) -> Self {
        Self { expiry: Some(expiry.into()), ..self }
    }
}

macro_rules! from_expiry {
    ($($type:ty),*) => {$(
        impl From<$type> for BoardOptions {
            fn from(expiry: $type) -> Self {
                Self::new().expiry(expiry)
            }
        }
    )*};
}

from_expiry!(Expiry, Duration, Timestamp);

/// Which of a member's old and new results stays.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keep {
    Latest,
    Best,
}

/// A member that reaches a score goes behind those who had it before, and keeps its position for as
/// long as the score stays the same. Each write takes O(log n) time a member.
#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl<S: Scope> Board<'_, S> {
    /// Sets the score of `member`, with no deadline. Returns whether it has joined the board.
    pub fn set(&self, member: impl ToBytes, score: i64) -> Result<bool> {
        self.set_with(member, score, BoardOptions::new())
    }

    /// [`set`](Self::set), with a subscore or a deadline.
    pub fn set_with(
        &self,
        member: impl ToBytes,
        score: i64,
        options: impl Into<BoardOptions>,
    ) -> Result<bool> {
        self.put_one(member, score, options.into(), Keep::Latest)
    }

    /// [`set`](Self::set) for each of `members` in turn, in one step. Returns how many joined.
    pub fn set_many(
        &self,
        members: impl IntoIterator<Item = (impl ToBytes, i64)>,
    ) -> Result<usize> {
        let checked =
            members.into_iter().map(|(member, score)| Ok((checked_blob("member", member)?, score)));
        let members = self.key.about(checked.collect::<Result<Vec<_>>>())?;
        self.key.write(|slot| {
            let mut board = open(slot, self.rules, members.len())?;
            let is_new = |(member, score): &&(Blob, i64)| {
                put(&mut board, member, *score, BoardOptions::new(), Keep::Latest)
            };
            let new: Vec<_> = members.iter().filter(is_new).collect();
            if self.cap.is_some_and(|cap| truncate(&mut board, cap) > 0) {
                return Ok(new.iter().filter(|(member, _)| board.contains(member)).count());
            }
            Ok(new.len())
        })
    }

    /// Like [`set`](Self::set), but keeps the better of the old score and the new.
    ///
    /// Returns whether the new one was better, or the first, and is now on the board.
    pub fn submit(&self, member: impl ToBytes, score: i64) -> Result<bool> {
        self.submit_with(member, score, BoardOptions::new())
    }

    /// [`submit`](Self::submit), with a subscore or a deadline.
    pub fn submit_with(
        &self,
        member: impl ToBytes,
        score: i64,
        options: impl Into<BoardOptions>,
    ) -> Result<bool> {
        self.put_one(member, score, options.into(), Keep::Best)
    }

    /// Adds `delta` to the score of `member` and returns the new score.
    ///
    /// A new member starts from zero, and an old one keeps its subscore and its deadline.
    ///
    /// # Errors
    /// [`ErrorKind::Overflow`] if the score would not fit an `i64`.
    pub fn incr(&self, member: impl ToBytes, delta: i64) -> Result<i64> {
        member.with_bytes(|member| {
            self.key.write(|slot| incr(slot, self.rules, self.cap, member, delta))
        })
    }

    /// Removes `member`, and returns whether it was there.
    pub fn remove(&self, member: impl ToBytes) -> Result<bool> {
        member
            .with_bytes(|member| self.key.write(|slot| Ok(remove::<Ranking>(slot, &[member])? > 0)))
    }

    /// Removes `members` in one step, and returns how many were there.
    pub fn remove_many(&self, members: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        let members = blobs(members);
        self.key.write(|slot| remove::<Ranking>(slot, &members))
    }

    /// Removes all but the best `len` members, and returns how many went.
    pub fn truncate(&self, len: usize) -> Result<usize> {
        self.key.write(|slot| Ok(truncate(&mut open(slot, self.rules, 0)?, len)))
    }

    fn put_one(
        &self,
        member: impl ToBytes,
        score: i64,
        options: BoardOptions,
        keep: Keep,
    ) -> Result<bool> {
        member.with_bytes(|member| {
            self.key.write(|slot| {
                check_len("member", member.len() as u64)?;
                let mut board = open(slot, self.rules, 1)?;
                check_rules(
                    Rules { by_subscore: options.subscore.is_some(), ..self.rules },
                    board.rules,
                )?;
                let counts = put(&mut board, member, score, options, keep);
                let trimmed = self.cap.is_some_and(|cap| truncate(&mut board, cap) > 0);
                Ok(counts && (!trimmed || board.contains(member)))
            })
        })
    }
}

/// The board, which follows `rules` and has room for `more` members.
#[inline]
fn open<'a>(slot: &'a mut Slot<'_>, rules: Rules, more: usize) -> Result<Editor<'a, BoardValue>> {
    let board = slot.edit_or_create(|seed| BoardValue::new(Ranking::new(seed, rules)))?;
    check_rules(rules, board.rules)?;
    check_room(board.len(), more)?;
    Ok(board)
}

/// Returns whether `member` is new or, when the best is kept, whether it improved.
fn put(
    board: &mut Editor<'_, BoardValue>,
    member: &[u8],
    score: i64,
    options: BoardOptions,
    keep: Keep,
) -> bool {
    let (rules, key) = (board.rules, board.key_for(score, options.subscore.unwrap_or(0)));
    let scored = board.put_if(member, key, |old| {
        old.is_none_or(|old| match keep {
            Keep::Latest => rules.tier(key) != rules.tier(old),
            Keep::Best => rules.tier(key) < rules.tier(old),
        })
    });
    if keep == Keep::Latest || scored.new.is_some() {
        board.expire_member(member, options.expiry.unwrap_or(Expiry::Never));
    }
    match keep {
        Keep::Latest => scored.old.is_none(),
        Keep::Best => scored.new.is_some(),
    }
}

fn incr(
    slot: &mut Slot<'_>,
    rules: Rules,
    cap: Option<usize>,
    member: &[u8],
    delta: i64,
) -> Result<i64> {
    check_len("member", member.len() as u64)?;
    let mut board = open(slot, rules, 1)?;
    let score = board.update(member, |old| {
        let old = old.unwrap_or(0);
        let overflow = || {
            Error::new(
                ErrorKind::Overflow,
                format!("the score {old} plus {delta} does not fit an i64"),
            )
        };
        old.checked_add(delta).ok_or_else(overflow)
    })?;
    if let Some(cap) = cap {
        truncate(&mut board, cap);
    }
    Ok(score)
}

fn truncate(board: &mut Editor<'_, BoardValue>, len: usize) -> usize {
    let doomed: Vec<Blob> = board.entries.range(len..).map(|(member, _)| member.into()).collect();
    for member in &doomed {
        board.remove(member);
    }
    doomed.len()
}
