//! The best-first search for the members nearest to a place.

use super::area::haversine_beyond;
use super::grid::Patch;
use super::{Area, Hit, Member, PATIENCE, Position, members_from, order, rank_of, sort, within};
use crate::sorted::{Score, SortedSet};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The `count` members in `area` that are nearest to its centre, in the order of [`within`].
pub fn nearest<'a>(set: &'a SortedSet<Score>, area: &Area, count: usize) -> Vec<Hit<'a>> {
    if count == 0 {
        return Vec::new();
    }
    if count >= set.len() {
        return within(set, area);
    }
    let reach = first_reach(set, area, count);
    let mut best = Best { count, reach, kept: Vec::with_capacity(count.min(PATIENCE) * 2) };
    // No haversine is negative, so their bits sort as they do.
    let pending = |patch| Reverse((area.origin.haversine_below(patch).to_bits(), patch));
    let mut queue = BinaryHeap::with_capacity(16);
    queue.extend(area.cover(reach).into_iter().map(pending));
    while let Some(Reverse((least, patch))) = queue.pop() {
        if f64::from_bits(least) > best.reach {
            break;
        }
        let unread = best.read(set, area, patch);
        best.trim(area);
        let Some(unread) = unread else { continue };
        // Leaves no patch that starts below `unread`, so that nothing is read twice.
        let mut rest = patch;
        while rest.first < unread {
            let [lower, upper] = rest.halves();
            rest = if lower.last < unread {
                upper
            } else {
                queue.push(pending(upper));
                lower
            };
        }
        queue.push(pending(rest));
    }
    let mut hits = Vec::with_capacity(best.kept.len());
    hits.extend(best.kept.iter().filter_map(|(_, member)| member.hit_in(area)));
    sort(&mut hits);
    hits
}

/// A haversine within which the answer lies, judged by the members next to the centre in score.
fn first_reach(set: &SortedSet<Score>, area: &Area, count: usize) -> f64 {
    let middle = rank_of(set, area.origin.position.code());
    let ranks = middle.saturating_sub(count)..middle + count;
    let around = ranks.clone().zip(set.range(ranks).entries()).map(Member::new);
    let mut haversines: SmallVec<[f64; 32]> = around
        .filter(|member| member.entry.score().get() >= 0.0 && Patch::WORLD.contains(member.code))
        .map(|member| (member.code, area.origin.haversine_to(member.code)))
        .filter_map(|(code, haversine)| area.holds(code, haversine).then_some(haversine))
        .collect();
    if haversines.len() < count {
        return area.reach();
    }
    let (_, last, _) = haversines.select_nth_unstable_by_key(count - 1, |value| value.to_bits());
    area.reach().min(haversine_beyond(*last))
}

/// The best `count` members so far, among others that have not been trimmed yet.
struct Best<'a> {
    count: usize,
    /// No member whose estimated haversine is above this is among the nearest.
    reach: f64,
    /// Each with its estimated haversine.
    kept: Vec<(f64, Member<'a>)>,
}

impl<'a> Best<'a> {
    /// Reads some of `patch`, and returns the code to go on from unless that was all of it.
    fn read(&mut self, set: &'a SortedSet<Score>, area: &Area, patch: Patch) -> Option<u64> {
        let mut previous = patch.first;
        for (read, member) in members_from(set, patch.first).enumerate() {
            if member.code > patch.last {
                return None;
            }
            // Of the members that share a code, no more than the first `count` can be wanted.
            let enough = if member.code == previous { PATIENCE + self.count } else { PATIENCE };
            if read >= enough + self.count {
                return (previous < patch.last).then_some(previous + 1);
            }
            previous = member.code;
            if patch.contains(member.code) {
                let haversine = area.origin.haversine_to(member.code);
                if haversine <= self.reach && area.holds(member.code, haversine) {
                    self.kept.push((haversine, member));
                }
            }
        }
        None
    }

    fn trim(&mut self, area: &Area) {
        if self.kept.len() < self.count {
            return;
        }
        let (_, last, others) =
            self.kept.select_nth_unstable_by_key(self.count - 1, |kept| kept.0.to_bits());
        self.reach = self.reach.min(haversine_beyond(last.0));
        // The estimates are too close to say who gets the last place, as with mirror images.
        if others.iter().any(|other| other.0 <= self.reach) {
            self.kept.sort_by_cached_key(|(_, member)| {
                order(area.origin.meters_to(Position::from_code(member.code)), member.rank)
            });
        }
        self.kept.truncate(self.count);
    }
}
