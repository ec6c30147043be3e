//! Operations on sorted sets, boards and geo sets.

use super::dice::Dice;
use super::draw::{
    both, bounds, count, expiry, few, flag, float, index, integer, key, limit, many, maybe, member,
    rarely, skip, when,
};
use super::{Aggregate, Algebra, Blob, Bounds, Expiry, MemberOp, Picks, Point, When};

variants! {
    /// A call on a [`Zset`](larder::Zset).
    ZsetOp {
        /// One that other collections have too.
        8 Members { op: MemberOp = MemberOp::draw },
        /// Sets scores.
        14 Add {
            members: Vec<(Blob, f64)> = many(both(member, score)),
            when: When = when,
            expiry: Option<Expiry> = maybe(expiry),
        },
        /// Adds to a score.
        4 Incr {
            member: Blob = member,
            delta: f64 = score,
            when: When = when,
            expiry: Option<Expiry> = maybe(expiry),
        },
        /// Reads scores.
        1 Score { members: Vec<Blob> = few(member) },
        /// A member's rank, counted from an extreme, and its score.
        3 Rank { member: Blob = member, from: Extreme = Extreme::draw },
        /// Removes members from an extreme.
        3 Pop { from: Extreme = Extreme::draw, count: usize = count },
        /// Removes members from the first of several sets that has any.
        1 PopOr {
            from: Extreme = Extreme::draw,
            others: Vec<Blob> = few(key),
            count: usize = count,
        },
        /// Reads a run of members.
        6 Range { selection: Selection = Selection::draw },
        /// Counts a run of members.
        2 Count { run: Run = Run::draw },
        /// Removes a run of members.
        2 RemoveRange { selection: Selection = Selection::draw },
        /// Stores a run of another's members.
        1 StoreRange { source: Blob = key, selection: Selection = Selection::draw },
        /// Picks members.
        1 Random { picks: Picks = Picks::draw },
        /// Combines it with others. Sets beyond the last weight get 1.
        2 Combine {
            algebra: Algebra = Algebra::draw,
            others: Vec<Blob> = few(key),
            weights: Option<Vec<f64>> = maybe(few(float)),
            aggregate: Aggregate = aggregate,
        },
        /// Counts what it shares with others.
        1 CountIntersection { others: Vec<Blob> = few(key), limit: usize = limit },
        /// Stores a combination. Sets beyond the last weight get 1.
        2 Store {
            algebra: Algebra = Algebra::draw,
            sources: Vec<Blob> = few(key),
            weights: Option<Vec<f64>> = maybe(few(float)),
            aggregate: Aggregate = aggregate,
        },
    }

    /// An end of a sorted set.
    #[derive(Copy)]
    Extreme {
        /// The lowest score.
        1 Min,
        /// The highest score.
        1 Max,
    }

    /// The bounds of a [`Selection`].
    Run {
        /// By rank.
        2 Ranks { ranks: Bounds<usize> = bounds(count) },
        /// By ranks that may count from the end.
        1 Indices { first: i64 = index, last: i64 = index },
        /// By score.
        3 Scores { scores: Bounds<f64> = bounds(float) },
        /// By bytes. Among unequal scores that has no meaning, so the call is left out and gives nil.
        2 Lex { members: Bounds<Blob> = bounds(member) },
    }

    /// A call on a [`Board`](larder::Board).
    BoardOp {
        /// One that other collections have too.
        6 Members { op: MemberOp = MemberOp::draw },
        /// Sets a score, or submits it if `keeps_best`.
        10 Set {
            member: Blob = member,
            score: i64 = integer,
            subscore: Option<i64> = subscore,
            expiry: Option<Expiry> = maybe(expiry),
            keeps_best: bool = flag,
        },
        /// Sets scores.
        5 SetMany { members: Vec<(Blob, i64)> = many(both(member, integer)) },
        /// Adds to a score.
        4 Incr { member: Blob = member, delta: i64 = integer },
        /// Keeps only the best.
        1 Truncate { len: usize = count },
        /// A member's score.
        1 Score { member: Blob = member },
        /// A member's rank.
        1 Rank { member: Blob = member },
        /// Where a member stands.
        2 Standing { member: Blob = member },
        /// The best rows.
        1 Top { count: usize = count },
        /// Rows by rank.
        2 Range { ranks: Bounds<usize> = bounds(count) },
        /// How many members have a score in a range.
        2 CountByScore { scores: Bounds<i64> = bounds(integer) },
        /// Rows by score.
        2 RangeByScore { scores: Bounds<i64> = bounds(integer), count: usize = limit },
        /// A page of rows.
        1 Page { index: usize = count, rows: usize = count },
        /// The rows near a member.
        2 Around { member: Blob = member, each_side: usize = count },
        /// The rows of only some members.
        2 Among { members: Vec<Blob> = many(member) },
    }

    /// A call on a [`Geo`](larder::Geo) set.
    GeoOp {
        /// One that other collections have too.
        4 Members { op: MemberOp = MemberOp::draw },
        /// Adds or moves members: only those that are there, or are not, if `present` says so.
        10 Add {
            members: Vec<(Blob, Point)> = many(both(member, point)),
            present: Option<bool> = maybe(flag),
            expiry: Option<Expiry> = maybe(expiry),
        },
        /// Where members are.
        1 Position { members: Vec<Blob> = few(member) },
        /// Their standard geohashes.
        1 Geohash { members: Vec<Blob> = few(member) },
        /// How far apart two are, in meters.
        1 Distance { from: Blob = member, to: Blob = member },
        /// Finds members.
        8 Search { search: Search = Search::draw },
        /// Finds any `count` members of those that `search` would without its limit.
        1 SearchAny { search: Search = Search::draw, count: usize = count },
        /// Finds the members in a geohash cell.
        2 InCell { name: Blob = cell, with_neighbors: bool = flag },
        /// Stores what a search finds in another: as distances if there is a unit.
        1 StoreSearch {
            source: Blob = key,
            search: Search = Search::draw,
            unit_meters: Option<f64> = maybe(meters),
        },
    }

    /// The middle of a [`Search`].
    Centre {
        /// A place.
        2 Point { point: Point = point },
        /// A member.
        1 Member { member: Blob = member },
    }

    /// The extent of a [`Search`].
    Shape {
        /// A circle.
        2 Radius { meters: f64 = meters },
        /// A box.
        1 Rectangle { width_meters: f64 = meters, height_meters: f64 = meters },
    }
}

records! {
    /// A [`ZsetRange`](larder::ZsetRange).
    Selection {
        /// Its bounds.
        run: Run = Run::draw,
        /// Whether it goes from the highest member down.
        is_reversed: bool = flag,
        /// How many members it leaves out.
        skip: usize = skip,
        /// How many it then takes.
        take: usize = limit,
    }

    /// What the handle to a board says.
    BoardHandle {
        /// Whether the lowest score leads.
        lowest_first: bool = board_rule,
        /// Whether ties go by subscore.
        ties_by_subscore: bool = board_rule,
        /// The cap that a write of a score stores.
        cap: Option<usize> = cap,
        /// Whether no place is skipped after a tie.
        dense_places: bool = flag,
    }

    /// A [`GeoSearch`](larder::GeoSearch).
    Search {
        /// Where.
        centre: Centre = Centre::draw,
        /// How far.
        shape: Shape = Shape::draw,
        /// Whether the order is reversed.
        farthest_first: bool = rarely,
        /// How many members it gives.
        limit: Option<usize> = maybe(count),
    }
}

/// Every other key mostly has equal scores, which a range of bytes needs.
fn score(dice: &mut Dice<'_>) -> f64 {
    if dice.is_odd_key && (dice.is_bulk || !dice.one_in(16)) { 0.0 } else { float(dice) }
}

fn aggregate(dice: &mut Dice<'_>) -> Aggregate {
    dice.pick(&[Aggregate::Sum, Aggregate::Sum, Aggregate::Min, Aggregate::Max, Aggregate::Count])
}

/// Every other key is mostly a board with rules, which its first handle fixes.
fn board_rule(dice: &mut Dice<'_>) -> bool {
    dice.one_in(if dice.is_odd_key { 2 } else { 16 })
}

fn subscore(dice: &mut Dice<'_>) -> Option<i64> {
    board_rule(dice).then(|| integer(dice))
}

fn cap(dice: &mut Dice<'_>) -> Option<usize> {
    dice.one_in(8).then(|| dice.pick(&[3, 5, 200, 0, usize::MAX, usize::MAX]))
}

/// Points lie on a grid, so that distances tie: in a city, or by the pole across the date line.
fn point(dice: &mut Dice<'_>) -> Point {
    const EDGE: f64 = 85.051_128_78;
    if !dice.is_bulk && dice.one_in(8) {
        let lon = dice.pick(&[0.0, 180.0, -180.0, -177.5, 90.0, 180.5]);
        return Point::lon_lat(lon, dice.pick(&[0.0, EDGE, -EDGE, -48.5, 84.0, 86.0, f64::NAN]));
    }
    let [east, north] = [(); 2].map(|()| dice.within(-64..64) as f64 / 64.0);
    match dice.is_odd_key {
        true => Point::lon_lat(2.0 * east - 180_f64.copysign(east), 84.0 + north),
        false => Point::lon_lat(2.5 + east, 48.5 + north),
    }
}

fn meters(dice: &mut Dice<'_>) -> f64 {
    if rarely(dice) {
        return dice.pick(&[f64::INFINITY, 0.0, 0.5, 6e6, 2e7, 5e7, -1.0, f64::NAN]);
    }
    dice.below(250) as f64 * 1_000.0
}

fn cell(dice: &mut Dice<'_>) -> Blob {
    dice.pick(&["u0", "u09", "u0d", "u09t", "u", "z", "b", "zz", "zy", "bn", "s0", "0", "", "oops"])
        .into()
}
