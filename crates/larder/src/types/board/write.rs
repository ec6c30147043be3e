//! Writing scores to a leaderboard.

use super::{Board, Named};
use crate::base::{Action, blobs, check_len, checked_blob};
use crate::engine::{Editor, Slot};
use crate::types::rows::{self, remove};
use crate::value::{BoardSettings, BoardValue, Keyed, Ranking, check_room};
use crate::{Blob, Error, ErrorKind, Expiry, Result, Scope, Timestamp, ToBytes};
use larder_collections::Seed;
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

converts!(Expiry, Duration, Timestamp, crate::SteadyTime => BoardOptions: |at| Self::new().expiry(at));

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
            slot.stand_for(Action::BoardSet);
            let settings = check(slot, self.named, members.len())?;
            if members.is_empty() && !slot.exists() {
                return Ok(0);
            }
            let mut board = open(slot, settings)?;
            let is_new = |(member, score): &&(Blob, i64)| {
                put(&mut board, member, *score, BoardOptions::new(), Keep::Latest)
            };
            let new: Vec<_> = members.iter().filter(is_new).collect();
            if apply_cap(&mut board) > 0 {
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
    /// [`ErrorKind::Overflow`] if the score would not fit an `i64`, and
    /// [`ErrorKind::OutOfRange`] if it would not be among those that the board's cap keeps. Either
    /// way, nothing changes.
    pub fn incr(&self, member: impl ToBytes, delta: i64) -> Result<i64> {
        member.with_bytes(|member| {
            self.key.add(member.len(), |slot| incr(slot, self.named, member, delta))
        })
    }

    /// Removes `member`, and returns whether it was there.
    pub fn remove(&self, member: impl ToBytes) -> Result<bool> {
        member.with_bytes(|member| {
            self.key.remove(|slot| Ok(remove::<Ranking>(slot, &[member])? > 0))
        })
    }

    /// Removes `members` in one step, and returns how many were there.
    pub fn remove_many(&self, members: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        let members = blobs(members);
        self.key.remove(|slot| remove::<Ranking>(slot, &members))
    }

    /// Removes all but the best `len` members, and returns how many went.
    pub fn truncate(&self, len: usize) -> Result<usize> {
        self.key.write(|slot| {
            slot.stand_for(Action::RemoveMembers);
            let Some(mut board) = slot.edit::<BoardValue>()? else { return Ok(0) };
            self.named.check(board.rules)?;
            Ok(truncate(&mut board, len))
        })
    }

    fn put_one(
        &self,
        member: impl ToBytes,
        score: i64,
        options: BoardOptions,
        keep: Keep,
    ) -> Result<bool> {
        member.with_bytes(|member| {
            self.key.add(member.len(), |slot| {
                check_len("member", member.len() as u64)?;
                let needed = Named { by_subscore: options.subscore.is_some(), ..Named::default() };
                slot.stand_for(match keep {
                    Keep::Latest => Action::BoardSet,
                    Keep::Best => Action::BoardSubmit,
                });
                let existed = slot.exists();
                if !existed {
                    needed.check(self.named.settings_for(None)?.rules)?;
                }
                let mut board = slot.edit_or_create(empty)?;
                let settings = self.named.settings_for(existed.then_some(&board))?;
                check_room(board.len(), 1)?;
                needed.check(settings.rules)?;
                board.configure(settings);
                let counts = put(&mut board, member, score, options, keep);
                let trimmed = apply_cap(&mut board) > 0;
                Ok(counts && (!trimmed || board.contains(member)))
            })
        })
    }
}

#[inline]
fn stored<'a>(slot: &'a Slot<'_>) -> Result<Option<&'a Ranking>> {
    Ok(slot.view().get::<BoardValue>()?.map(|board| &**board))
}

/// The settings that a write leaves, if the board suits `named` and has room for `more` members.
#[inline]
fn check(slot: &Slot<'_>, named: Named, more: usize) -> Result<BoardSettings> {
    let board = stored(slot)?;
    let settings = named.settings_for(board)?;
    check_room(board.map_or(0, Ranking::len), more)?;
    Ok(settings)
}

fn empty(seed: Seed) -> BoardValue {
    BoardValue::new(Ranking::new(seed, BoardSettings::default()))
}

/// The board, with `settings`. A new one gets them by an edit, so that only its members make events.
#[inline]
fn open<'a>(slot: &'a mut Slot<'_>, settings: BoardSettings) -> Result<Editor<'a, BoardValue>> {
    let mut board = slot.edit_or_create(empty)?;
    board.configure(settings);
    Ok(board)
}

/// Returns whether `member` is new or, when the best is kept, whether it improved.
#[inline(always)]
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

fn incr(slot: &mut Slot<'_>, named: Named, member: &[u8], delta: i64) -> Result<i64> {
    slot.stand_for(Action::BoardIncrBy);
    check_len("member", member.len() as u64)?;
    let settings = check(slot, named, 1)?;
    if let Some(cap) = named.cap.or(settings.cap) {
        check_cut(slot, member, delta, cap)?;
    }
    let mut board = open(slot, settings)?;
    let score = board.update(member, |old| sum(old, delta))?;
    apply_cap(&mut board);
    Ok(score)
}

#[inline]
fn sum(old: Option<i64>, delta: i64) -> Result<i64> {
    let old = old.unwrap_or(0);
    old.checked_add(delta).ok_or_else(|| {
        let cause = format!("the score {old} plus {delta} does not fit an i64");
        Error::new(ErrorKind::Overflow, cause)
    })
}

/// Refuses, before the cap is stored, points that overflow or that `cap` would drop at once.
fn check_cut(slot: &mut Slot<'_>, member: &[u8], delta: i64, cap: usize) -> Result<()> {
    let board = slot.view().about::<Ranking>(member)?;
    let old = board.and_then(|board| Some(board.rules.score(board.entries.score(member)?)));
    let score = sum(old, delta)?;
    if rows::len::<Ranking>(slot.view())? < cap {
        return Ok(());
    }
    slot.remove_expired_members();
    if stored(slot)?.is_some_and(|board| board.would_keep(member, score, cap)) {
        return Ok(());
    }
    let cause = format!("the board keeps its best {cap}, and a score of {score} is not among them");
    Err(Error::new(ErrorKind::OutOfRange, cause))
}

/// Returns how many members went.
#[inline]
fn apply_cap(board: &mut Editor<'_, BoardValue>) -> usize {
    board.cap.filter(|&cap| board.len() > cap).map_or(0, |cap| truncate(board, cap))
}

fn truncate(board: &mut Editor<'_, BoardValue>, len: usize) -> usize {
    if board.live_len() <= len {
        return 0;
    }
    board.remove_expired();
    let doomed: Vec<Blob> = board.entries.range(len..).map(|(member, _)| member.into()).collect();
    for member in &doomed {
        board.remove(member);
    }
    doomed.len()
}
