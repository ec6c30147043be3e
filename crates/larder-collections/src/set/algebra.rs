//! Intersections, unions and differences.

use super::Set;
use crate::rows::Piece;
use std::collections::HashSet;

/// A way to make one set of several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// What is in all of them.
    Intersection,
    /// What is in any of them.
    Union,
    /// What is in the first and in no other.
    Difference,
}

/// Visits each member of the result once, in time at most proportional to all the sets' members.
pub fn combine<'a>(operation: Operation, sets: &[&'a Set], visit: impl FnMut(Piece<'a>)) {
    match operation {
        Operation::Intersection => intersection(sets).for_each(visit),
        Operation::Union => union(sets, visit),
        Operation::Difference => difference(sets, visit),
    }
}

/// The members that are in all of `sets`, found by walking the smallest.
///
/// Big sets with one seed keep their segments in the same order, so the lookups stay in cache.
pub fn intersection<'a>(sets: &[&'a Set]) -> impl Iterator<Item = Piece<'a>> + use<'a> {
    let mut others = sets.to_vec();
    others.sort_by_key(|set| set.len());
    let smallest = (!others.is_empty()).then(|| others.remove(0));
    let candidates = smallest.into_iter().flat_map(members);
    candidates.filter(move |member| others.iter().all(|set| set.contains(member)))
}

fn union<'a>(sets: &[&'a Set], mut visit: impl FnMut(Piece<'a>)) {
    let Some(largest) = (0..sets.len()).max_by_key(|&index| sets[index].len()) else { return };
    let mut others = sets.to_vec();
    let largest = others.remove(largest);
    members(largest).for_each(&mut visit);
    let mut seen = HashSet::with_hasher(ahash::RandomState::new());
    let extra =
        others.iter().flat_map(|set| members(set)).filter(|member| !largest.contains(member));
    extra.filter(|member| others.len() == 1 || seen.insert(member.bytes())).for_each(visit);
}

fn difference<'a>(sets: &[&'a Set], visit: impl FnMut(Piece<'a>)) {
    let Some((first, others)) = sets.split_first() else { return };
    // Asking each of many small sets about every member would take quadratic time.
    let (small, big): (Vec<&Set>, Vec<&Set>) =
        others.iter().partition(|set| set.len() < first.len() / 8);
    let pooled: HashSet<_, ahash::RandomState> = small.iter().flat_map(|set| set.iter()).collect();
    let is_removed =
        |member: &[u8]| pooled.contains(member) || big.iter().any(|set| set.contains(member));
    members(first).filter(|member| !is_removed(member)).for_each(visit);
}

fn members(set: &Set) -> impl Iterator<Item = Piece<'_>> {
    set.rows().map(|[member]| member)
}
