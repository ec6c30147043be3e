//! Leaderboards.

use super::members::Members;
use super::time::Now;
use super::{Model, Outcome, done, require};
use crate::Reply;
use crate::op::{BoardHandle, BoardOp, MemberOp};
use crate::reply::{ToReply, list, record};
use larder::{Blob, ErrorKind, Expiry};
use std::ops::RangeBounds;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Board {
    pub(super) lowest_first: bool,
    pub(super) ties_by_subscore: bool,
    pub(super) cap: Option<usize>,
    pub(super) members: Members<Mark>,
    /// The arrival of the latest mark.
    arrivals: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Mark {
    score: i64,
    /// Zero, unless ties go by it.
    subscore: i64,
    /// Zero, unless ties go by it.
    arrival: u64,
}

pub(super) struct Row {
    pub(super) member: Blob,
    pub(super) score: i64,
    pub(super) subscore: Option<i64>,
    pub(super) rank: usize,
    place: usize,
}

impl ToReply for Row {
    fn to_reply(self) -> Reply {
        record![self.member, self.score, self.subscore, self.rank, self.place]
    }
}

impl Model {
    pub(super) fn on_board(&mut self, key: &Blob, handle: &BoardHandle, op: &BoardOp) -> Outcome {
        let now = self.now();
        self.edit(key, |board: &mut Board| {
            let writes_a_score = match op {
                BoardOp::SetMany { members } => !(members.is_empty() && board.is_vacant()),
                _ => matches!(op, BoardOp::Set { .. } | BoardOp::Incr { .. }),
            };
            if board.is_vacant() && writes_a_score {
                (board.lowest_first, board.ties_by_subscore) = (handle.lowest_first, handle.ties_by_subscore);
            }
            let ignores_rules = matches!(op, BoardOp::Members { op }
                if !matches!(op, MemberOp::Len | MemberOp::Contains { .. } | MemberOp::Scan { .. }));
            let names_another_rule = (handle.lowest_first && !board.lowest_first)
                || (handle.ties_by_subscore && !board.ties_by_subscore);
            require(ignores_rules || board.is_vacant() || !names_another_rule, ErrorKind::InvalidArgument)?;
            if writes_a_score {
                board.cap = handle.cap.or(board.cap).filter(|&cap| cap < usize::MAX);
            }
            board.apply(handle, op, board.cap.unwrap_or(usize::MAX), now)
        })
    }
}

impl Board {
    /// Whether it has neither members nor settings, and so no key.
    pub(super) fn is_vacant(&self) -> bool {
        self.members.is_empty()
            && !self.lowest_first
            && !self.ties_by_subscore
            && self.cap.is_none()
    }

    /// Less is better.
    fn merit(&self, mark: Mark) -> (i128, i128) {
        let sign = if self.lowest_first { 1 } else { -1 };
        (sign * i128::from(mark.score), sign * i128::from(mark.subscore))
    }

    pub(super) fn rows(&self) -> Vec<Row> {
        let mut sorted = Vec::from_iter(self.members.iter());
        sorted.sort_by_key(|&(_, mark)| (self.merit(mark), mark.arrival));
        let rows = sorted.iter().enumerate().map(|(rank, (member, mark))| Row {
            member: member.clone(),
            score: mark.score,
            subscore: self.ties_by_subscore.then_some(mark.subscore),
            rank,
            place: 1 + sorted.partition_point(|other| self.merit(other.1) < self.merit(*mark)),
        });
        rows.collect()
    }

    /// The rows, with the places that `handle` shows.
    fn shown(&self, handle: &BoardHandle) -> Vec<Row> {
        let mut rows = self.rows();
        if handle.dense_places {
            let tiers = rows.chunk_by_mut(|above, below| above.place == below.place);
            tiers
                .zip(1..)
                .for_each(|(tier, place)| tier.iter_mut().for_each(|row| row.place = place));
        }
        rows
    }

    fn row(&self, member: &Blob) -> Option<Row> {
        self.rows().into_iter().find(|row| row.member == *member)
    }

    fn rows_where(&self, handle: &BoardHandle, has_rank: impl Fn(usize) -> bool) -> Outcome {
        Ok(list(self.shown(handle).into_iter().filter(|row| has_rank(row.rank))))
    }

    /// Returns whether `member` is new. One whose result stays the same keeps its arrival.
    fn set(&mut self, member: &Blob, mut mark: Mark, expiry: Expiry, now: Now) -> bool {
        if !self.ties_by_subscore {
            self.arrivals += 1;
            let unchanged = self.members.get(member).filter(|old| old.score == mark.score);
            mark.arrival = unchanged.map_or(self.arrivals, |old| old.arrival);
        }
        self.members.set(member, mark, expiry, now)
    }

    fn truncate(&mut self, len: usize) -> usize {
        self.rows().iter().skip(len).filter_map(|row| self.members.remove(&row.member)).count()
    }

    /// Applies the cap, and counts those of `members` that stay. If it drops nobody, all count.
    fn made_the_cut(&mut self, cap: usize, members: &[&Blob]) -> usize {
        let has_dropped = self.truncate(cap) > 0;
        members.iter().filter(|member| !has_dropped || self.members.contains(member)).count()
    }

    fn apply(&mut self, handle: &BoardHandle, op: &BoardOp, cap: usize, now: Now) -> Outcome {
        match *op {
            BoardOp::Members { ref op } => {
                self.members.apply(op, now, |mark| mark.score.to_reply())
            }
            BoardOp::Set { ref member, score, subscore, expiry, keeps_best } => {
                require(subscore.is_none() || self.ties_by_subscore, ErrorKind::InvalidArgument)?;
                let mark = Mark { score, subscore: subscore.unwrap_or(0), arrival: 0 };
                let old = self.members.get(member);
                let is_better = old.is_none_or(|old| self.merit(mark) < self.merit(old));
                if is_better || !keeps_best {
                    self.set(member, mark, expiry.unwrap_or(Expiry::Never), now);
                }
                let counts = if keeps_best { is_better } else { old.is_none() };
                done(self.made_the_cut(cap, &[member]) == 1 && counts)
            }
            BoardOp::SetMany { ref members } => {
                let new = members.iter().filter(|&&(ref member, score)| {
                    self.set(member, Mark { score, ..Mark::default() }, Expiry::Never, now)
                });
                let new = Vec::from_iter(new.map(|(member, _)| member));
                done(self.made_the_cut(cap, &new))
            }
            BoardOp::Incr { ref member, delta } => {
                let old = self.members.get(member).unwrap_or_default();
                let score = old.score.checked_add(delta).ok_or(ErrorKind::Overflow)?;
                self.set(member, Mark { score, ..old }, Expiry::Keep, now);
                require(self.made_the_cut(cap, &[member]) == 1, ErrorKind::OutOfRange)?;
                done(score)
            }
            BoardOp::Truncate { len } => done(self.truncate(len)),
            BoardOp::Score { ref member } => done(self.members.get(member).map(|mark| mark.score)),
            BoardOp::Rank { ref member } => done(self.row(member).map(|row| row.rank)),
            BoardOp::Standing { ref member } => done(self.row(member).map(|row| {
                let total = self.members.len();
                let no_better = self.rows().iter().filter(|other| other.place >= row.place).count();
                let percentile = 100.0 * no_better as f64 / total as f64;
                let place = self.shown(handle)[row.rank].place;
                record![row.score, row.subscore, row.rank, place, total, percentile]
            })),
            BoardOp::Top { count } => self.rows_where(handle, |rank| rank < count),
            BoardOp::Range { ranks } => self.rows_where(handle, |rank| ranks.contains(&rank)),
            BoardOp::CountByScore { scores } => {
                done(self.rows().iter().filter(|row| scores.contains(&row.score)).count())
            }
            BoardOp::RangeByScore { scores, count } => Ok(list(
                self.shown(handle)
                    .into_iter()
                    .filter(|row| scores.contains(&row.score))
                    .take(count),
            )),
            BoardOp::Page { index, rows } => {
                self.rows_where(handle, |rank| rank.checked_div(rows) == Some(index))
            }
            BoardOp::Around { ref member, each_side } => {
                let own = self.row(member);
                self.rows_where(handle, |rank| {
                    own.as_ref().is_some_and(|own| own.rank.abs_diff(rank) <= each_side)
                })
            }
            BoardOp::Among { ref members } => {
                let marks = members
                    .iter()
                    .filter_map(|member| Some((member.clone(), self.members.get(member)?)));
                done(Self { members: marks.collect(), ..*self }.shown(handle))
            }
        }
    }
}
