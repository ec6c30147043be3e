//! Searches among places, which are the members of a sorted set with [`Position::score`] as score.
//!
//! Near places tend to have near scores. A search takes the patch of the grid around its area and
//! reads the run of scores between the patch's corners. Where that run strays outside for long, the
//! patch is halved and the gap skipped, so the cover is as tight as the density of members repays.
//!
//! Searches skip members whose score is no square of the grid, which only `ZADD` can bring about.

mod area;
mod grid;
mod nearest;
mod position;
#[cfg(test)]
mod tests;

pub use area::{Area, Cells};
pub use nearest::nearest;
pub use position::{MAX_LATITUDE, Position};

use crate::sorted::{Entry, Score, SortedSet};
use grid::Patch;
use smallvec::SmallVec;

/// How many scores can be read in about the time that it takes to skip ahead.
const PATIENCE: usize = 48;

/// A member that a search found.
#[derive(Clone, Copy, Debug)]
pub struct Hit<'a> {
    /// Its name and score.
    pub entry: Entry<'a, Score>,
    /// Its distance from the centre of the search.
    pub meters: f64,
    rank: u32,
}

/// All members in `area`, nearest first. Those equally far are in the order of the set.
pub fn within<'a>(set: &'a SortedSet<Score>, area: &Area) -> Vec<Hit<'a>> {
    any_within(set, area, usize::MAX)
}

/// Whichever `count` members in `area` are found first, in the order of [`within`].
pub fn any_within<'a>(set: &'a SortedSet<Score>, area: &Area, count: usize) -> Vec<Hit<'a>> {
    let mut hits = Vec::new();
    let reach = area.reach();
    'search: for whole in area.cover(reach) {
        // The patches on the stack descend by code, and no code below `unread` is of interest.
        let mut stack = SmallVec::<[Patch; 16]>::from_slice(&[whole]);
        let mut unread = 0;
        while let Some(patch) = stack.pop() {
            if patch.last < unread || area.origin.haversine_below(patch) > reach {
                continue;
            }
            if patch.first < unread && !patch.contains(unread) {
                stack.extend(patch.halves().into_iter().rev());
                continue;
            }
            let start = unread.max(patch.first);
            let mut misses = 0;
            unread = u64::MAX;
            for member in members_from(set, start) {
                if member.code > patch.last {
                    unread = member.code;
                    break;
                }
                if hits.len() == count {
                    break 'search;
                }
                if patch.contains(member.code)
                    && area.origin.haversine_to(member.code) <= reach
                    && let Some(hit) = member.hit_in(area)
                {
                    hits.push(hit);
                    misses = 0;
                } else if misses < PATIENCE {
                    misses += 1;
                } else {
                    unread = member.code + 1;
                    stack.push(patch);
                    break;
                }
            }
        }
    }
    sort(&mut hits);
    hits
}

fn sort(hits: &mut [Hit<'_>]) {
    hits.sort_unstable_by_key(|hit| order(hit.meters, hit.rank));
}

/// Sorts as `(measure, rank)` does, in one comparison. No measure is negative.
#[inline]
fn order(measure: f64, rank: u32) -> u128 {
    u128::from(measure.to_bits()) << 32 | u128::from(rank)
}

#[derive(Clone, Copy)]
struct Member<'a> {
    entry: Entry<'a, Score>,
    code: u64,
    rank: u32,
}

impl<'a> Member<'a> {
    #[inline]
    fn new((rank, entry): (usize, Entry<'a, Score>)) -> Self {
        Self { entry, code: entry.score().get() as i64 as u64, rank: rank as u32 }
    }

    #[inline]
    fn hit_in(&self, area: &Area) -> Option<Hit<'a>> {
        let meters = area.meters_to(Position::from_code(self.code))?;
        Some(Hit { entry: self.entry, meters, rank: self.rank })
    }
}

/// How many members have a code below `code`.
#[inline]
fn rank_of(set: &SortedSet<Score>, code: u64) -> usize {
    // Past 2^53 floats are even. Rounding an odd code down would read its neighbour again.
    let exact = if code >> f64::MANTISSA_DIGITS == 0 { code } else { code.next_multiple_of(2) };
    let score = Score::new(exact as f64).expect("an integer is a number");
    set.range_by_score(score..).ranks().start
}

#[inline]
fn members_from(set: &SortedSet<Score>, code: u64) -> impl Iterator<Item = Member<'_>> {
    let rank = rank_of(set, code);
    (rank..).zip(set.range(rank..).entries()).map(Member::new)
}
