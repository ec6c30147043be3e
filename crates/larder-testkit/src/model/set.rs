//! Sets.

use super::members::Members;
use super::{Model, Outcome, and, done};
use crate::Reply;
use crate::op::{Algebra, SetOp};
use crate::reply::list;
use larder::{Blob, Expiry};

pub(super) type Set = Members<()>;

/// Whether `member` is in that combination of `sets`.
pub(super) fn is_kept<T: Clone>(algebra: Algebra, sets: &[Members<T>], member: &Blob) -> bool {
    let holders = sets.iter().filter(|set| set.contains(member)).count();
    match algebra {
        Algebra::Union => holders > 0,
        Algebra::Intersection => holders == sets.len(),
        Algebra::Difference => holders == 1 && sets[0].contains(member),
    }
}

fn members(set: &Set) -> Reply {
    list(set.0.keys().cloned())
}

impl Model {
    pub(super) fn on_set(&mut self, key: &Blob, op: &SetOp) -> Outcome {
        let now = self.now();
        match *op {
            SetOp::Members { ref op } => {
                self.edit(key, |set| Set::apply(set, op, now, |()| Reply::Done))
            }
            SetOp::Add { ref members, expiry } => self.edit(key, |set: &mut Set| {
                done(members.iter().filter(|member| set.set(member, (), expiry, now)).count())
            }),
            SetOp::ContainsMany { ref members } => {
                let set = self.get_or_empty::<Set>(key)?;
                Ok(list(members.iter().map(|member| set.contains(member))))
            }
            SetOp::GetAll => Ok(members(&self.get_or_empty(key)?)),
            SetOp::Random { picks } => self.get_or_empty::<Set>(key)?.pick(picks),
            SetOp::Pop { count } => self.edit(key, |set: &mut Set| {
                done(std::iter::from_fn(|| set.0.pop_first()).take(count).count())
            }),
            SetOp::MoveTo { ref target, ref member } => {
                if self.get::<Set>(key)?.is_none() {
                    return done(false);
                }
                let moved = self.edit(key, |set: &mut Set| Ok(set.0.remove_entry(member)))?;
                self.edit(target, |set: &mut Set| {
                    set.0.extend(moved.clone());
                    done(moved.is_some())
                })
            }
            SetOp::Combine { algebra, ref others } => {
                Ok(members(&self.combine_sets(algebra, &and(key, others))?))
            }
            SetOp::CountIntersection { ref others, limit } => {
                done(self.combine_sets(Algebra::Intersection, &and(key, others))?.len().min(limit))
            }
            SetOp::Store { algebra, ref sources } => {
                let set = self.combine_sets(algebra, sources)?;
                self.put(key, set.clone(), Expiry::Never);
                done(set.len())
            }
        }
    }

    fn combine_sets(&self, algebra: Algebra, keys: &[Blob]) -> Outcome<Set> {
        let sets: Vec<Set> =
            keys.iter().map(|key| self.get_or_empty(key)).collect::<Outcome<_>>()?;
        let all = sets.iter().flat_map(Set::iter);
        Ok(all.filter(|(member, ())| is_kept(algebra, &sets, member)).collect())
    }
}
