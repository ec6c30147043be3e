//! Sorted sets.

use super::members::Members;
use super::set::{Set, is_kept};
use super::text::places;
use super::time::{Now, allows};
use super::{Model, Outcome, and, done, require, unknown};
use crate::Reply;
use crate::op::{Algebra, Extreme, Run, Selection, ZsetOp};
use crate::reply::{ToReply, list};
use larder::{Aggregate, Blob, ErrorKind, Expiry, When};
use std::collections::BTreeSet;
use std::ops::{Bound, RangeBounds};

/// The bits of a float that is neither NaN nor -0, so that it can be hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Score(u64);

impl Score {
    /// NaN becomes zero, as in Redis's unions.
    pub(super) fn new(number: f64) -> Self {
        Self(if number == 0.0 || number.is_nan() { 0 } else { number.to_bits() })
    }

    pub(super) fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl ToReply for Score {
    fn to_reply(self) -> Reply {
        Reply::Float(self.get())
    }
}

pub(super) type Zset = Members<Score>;

fn check_numbers(mut numbers: impl Iterator<Item = f64>) -> Outcome<()> {
    require(!numbers.any(f64::is_nan), ErrorKind::NotANumber)
}

impl Zset {
    pub(super) fn sorted(&self, from: Extreme) -> Vec<(Blob, Score)> {
        let mut all = Vec::from_iter(self.iter());
        all.sort_by(|one, other| one.1.get().total_cmp(&other.1.get()));
        if from == Extreme::Max {
            all.reverse();
        }
        all
    }

    /// Gives how many members are new, and how many have a new score.
    pub(super) fn add(
        &mut self,
        members: impl Iterator<Item = (Blob, f64)>,
        when: When,
        expiry: Option<Expiry>,
        now: Now,
    ) -> Outcome {
        let (mut added, mut updated) = (0_usize, 0_usize);
        for (member, score) in members {
            let old = self.get(&member).map(Score::get);
            if allows(when, old, score) {
                self.set(&member, Score::new(score), expiry.unwrap_or(Expiry::Never), now);
                added += usize::from(old.is_none());
                updated += usize::from(old.is_some_and(|old| old != score));
            }
        }
        done((added, updated))
    }

    fn pop(&mut self, from: Extreme, count: usize) -> Vec<(Blob, Score)> {
        let mut popped = self.sorted(from);
        popped.truncate(count);
        self.remove_all(&popped);
        popped
    }

    fn remove_all(&mut self, members: &[(Blob, Score)]) {
        members.iter().for_each(|(member, _)| _ = self.remove(member));
    }
}

impl Model {
    pub(super) fn on_zset(&mut self, key: &Blob, op: &ZsetOp) -> Outcome {
        let now = self.now();
        match *op {
            ZsetOp::Members { ref op } => {
                self.edit(key, |set| Zset::apply(set, op, now, Score::to_reply))
            }
            ZsetOp::Add { ref members, when, expiry } => {
                check_numbers(members.iter().map(|(_, score)| *score))?;
                self.edit(key, |set| Zset::add(set, members.iter().cloned(), when, expiry, now))
            }
            ZsetOp::Incr { ref member, delta, when, expiry } => {
                require(!delta.is_nan(), ErrorKind::NotANumber)?;
                self.edit(key, |set: &mut Zset| {
                    let old = set.get(member).map(Score::get);
                    let new = old.unwrap_or(0.0) + delta;
                    require(!new.is_nan() || when == When::Absent, ErrorKind::NotANumber)?;
                    let written = allows(when, old, new).then(|| Score::new(new));
                    done(written.inspect(|&new| {
                        _ = set.set(member, new, expiry.unwrap_or(Expiry::Keep), now)
                    }))
                })
            }
            ZsetOp::Score { ref members } => {
                let set = self.get_or_empty::<Zset>(key)?;
                Ok(list(members.iter().map(|member| set.get(member))))
            }
            ZsetOp::Rank { ref member, from } => {
                let mut ranked =
                    self.get_or_empty::<Zset>(key)?.sorted(from).into_iter().enumerate();
                done(
                    ranked.find_map(|(rank, (other, score))| {
                        (other == *member).then_some((rank, score))
                    }),
                )
            }
            ZsetOp::Pop { from, count } => self.edit(key, |set| done(Zset::pop(set, from, count))),
            ZsetOp::PopOr { from, ref others, count } => {
                for key in and(key, others) {
                    let popped = self.edit(&key, |set| Ok(Zset::pop(set, from, count)))?;
                    if !popped.is_empty() {
                        return done((key, popped));
                    }
                }
                Ok(Reply::Nil)
            }
            ZsetOp::Range { ref selection } => done(self.select(key, selection)?),
            ZsetOp::Count { ref run } => {
                let all =
                    Selection { run: run.clone(), is_reversed: false, skip: 0, take: usize::MAX };
                done(self.select(key, &all)?.map(|members| members.len()))
            }
            ZsetOp::RemoveRange { ref selection } => {
                let Some(members) = self.select(key, selection)? else { return Ok(Reply::Nil) };
                self.edit(key, |set: &mut Zset| {
                    set.remove_all(&members);
                    done(members.len())
                })
            }
            ZsetOp::StoreRange { ref source, ref selection } => {
                done(self.select(source, selection)?.map(|members| self.store_zset(key, members)))
            }
            ZsetOp::Random { picks } => self.get_or_empty::<Zset>(key)?.pick(picks),
            ZsetOp::Combine { algebra, ref others, ref weights, aggregate } => {
                done(self.combine_zsets(algebra, &and(key, others), weights, aggregate)?)
            }
            ZsetOp::CountIntersection { ref others, limit } => {
                let keys = and(key, others);
                let shared =
                    self.combine_zsets(Algebra::Intersection, &keys, &None, Aggregate::Sum)?;
                done(shared.len().min(limit))
            }
            ZsetOp::Store { algebra, ref sources, ref weights, aggregate } => {
                let members = self.combine_zsets(algebra, sources, weights, aggregate)?;
                done(self.store_zset(key, members))
            }
        }
    }

    pub(super) fn store_zset(&mut self, key: &Blob, members: Vec<(Blob, Score)>) -> usize {
        let len = members.len();
        self.put(key, Zset::from_iter(members), Expiry::Never);
        len
    }

    /// `None` for a range of bytes among unequal scores.
    fn select(&self, key: &Blob, selection: &Selection) -> Outcome<Option<Vec<(Blob, Score)>>> {
        let Selection { ref run, is_reversed, skip, take } = *selection;
        if let Run::Scores { scores: (low, high) } = *run {
            let is_nan =
                |bound| matches!(bound, Bound::Included(n) | Bound::Excluded(n) if f64::is_nan(n));
            require(!is_nan(low) && !is_nan(high), ErrorKind::NotANumber)?;
        }
        let from = if is_reversed { Extreme::Max } else { Extreme::Min };
        let all = self.get_or_empty::<Zset>(key)?.sorted(from);
        if matches!(run, Run::Lex { .. }) && all.iter().any(|(_, score)| *score != all[0].1) {
            return Ok(None);
        }
        let len = all.len() as u128;
        let within = all.into_iter().enumerate().filter(|(rank, (member, score))| match run {
            Run::Ranks { ranks } => ranks.contains(rank),
            Run::Indices { first, last } => {
                places((Bound::Included(*first), Bound::Included(*last)), len)
                    .contains(&(*rank as u128))
            }
            Run::Scores { scores } => scores.contains(&score.get()),
            Run::Lex { members } => members.contains(member),
        });
        Ok(Some(within.map(|(_, member)| member).skip(skip).take(take).collect()))
    }

    /// A plain set counts as one with scores of 1.
    fn any_set(&self, key: &Blob) -> Outcome<Zset> {
        match self.get::<Set>(key) {
            Ok(Some(set)) => Ok(set.iter().map(|(member, ())| (member, Score::new(1.0))).collect()),
            _ => self.get_or_empty(key),
        }
    }

    fn combine_zsets(
        &self,
        algebra: Algebra,
        keys: &[Blob],
        weights: &Option<Vec<f64>>,
        aggregate: Aggregate,
    ) -> Outcome<Vec<(Blob, Score)>> {
        let is_weighed = algebra != Algebra::Difference;
        let aggregate = if is_weighed { aggregate } else { Aggregate::Sum };
        let given = weights.iter().flatten().copied().filter(|_| is_weighed);
        let weights = Vec::from_iter(given.chain(std::iter::repeat(1.0)).take(keys.len()));
        check_numbers(weights.iter().copied())?;
        let sets = keys.iter().map(|key| self.any_set(key)).collect::<Outcome<Vec<_>>>()?;
        // The order matters to a sum of floats, and Redis starts with the shortest set.
        let mut weighed = Vec::from_iter(sets.iter().zip(weights));
        weighed.sort_by_key(|(set, _)| set.len());

        let all = BTreeSet::from_iter(sets.iter().flat_map(|set| set.0.keys()));
        let kept = all.into_iter().filter(|member| is_kept(algebra, &sets, member));
        let scored = kept.map(|member| {
            let parts = weighed.iter().filter_map(|&(set, weight)| {
                let score = set.get(member)?.get();
                Some(if aggregate == Aggregate::Count { weight } else { score * weight })
            });
            (member.clone(), total(algebra, aggregate, parts))
        });
        Ok(Zset::from_iter(scored).sorted(Extreme::Min))
    }
}

/// As in Redis, a part that is NaN counts as zero, except after the first of an intersection.
fn total(algebra: Algebra, aggregate: Aggregate, mut parts: impl Iterator<Item = f64>) -> Score {
    let first = Score::new(parts.next().unwrap_or(0.0));
    parts.fold(first, |total, part| {
        let part = if algebra == Algebra::Union { Score::new(part).get() } else { part };
        match aggregate {
            Aggregate::Sum | Aggregate::Count => Score::new(total.get() + part),
            Aggregate::Min if part < total.get() => Score::new(part),
            Aggregate::Max if part > total.get() => Score::new(part),
            Aggregate::Min | Aggregate::Max => total,
            other => unknown(other),
        }
    })
}
