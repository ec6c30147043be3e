//! Sorted sets, boards and geo sets.

use super::members::{by_member, on_members, pattern, pick};
use super::{Answer, Repeats, all_pages, count_picks};
use crate::Reply;
use crate::op::{
    Algebra, BoardHandle, BoardOp, Centre, Extreme, GeoOp, Run, Search, Selection, Shape, ZsetOp,
};
use crate::reply::{ToReply, record};
use larder::{
    Aggregate, Blob, Board, BoardOptions, Changes, CombineOptions, Distance, Expiry, GeoHit,
    GeoOptions, GeoSearch, Result, Row, Scope, ScoreOptions, Standing, Txn, When, ZsetRange,
};

impl ToReply for Changes {
    fn to_reply(self) -> Reply {
        record![self.added, self.updated]
    }
}

impl ToReply for Row {
    fn to_reply(self) -> Reply {
        record![self.member, self.score, self.subscore, self.rank, self.place]
    }
}

impl ToReply for Standing {
    fn to_reply(self) -> Reply {
        record![self.score, self.subscore, self.rank, self.place, self.total, self.percentile]
    }
}

impl ToReply for GeoHit {
    fn to_reply(self) -> Reply {
        record![self.member.clone(), self.distance.as_meters(), self.position()]
    }
}

fn score_options(when: When, expiry: Option<Expiry>) -> ScoreOptions {
    expiry.into_iter().fold(when.into(), ScoreOptions::expiry)
}

fn combine_options(
    weights: &Option<Vec<f64>>,
    aggregate: Aggregate,
    sets: usize,
) -> CombineOptions {
    let padded =
        |weights: &Vec<f64>| weights.clone().into_iter().chain(std::iter::repeat(1.0)).take(sets);
    weights.iter().map(padded).fold(aggregate.into(), CombineOptions::weights)
}

fn range_of(run: &Run) -> ZsetRange {
    match *run {
        Run::Ranks { ranks } => ZsetRange::by_rank(ranks),
        Run::Indices { first, last } => ZsetRange::by_index(first, last),
        Run::Scores { scores } => ZsetRange::by_score(scores),
        Run::Lex { ref members } => ZsetRange::by_lex(members.clone()),
    }
}

fn selected(selection: &Selection) -> ZsetRange {
    let range = range_of(&selection.run).skip(selection.skip).take(selection.take);
    if selection.is_reversed { range.rev() } else { range }
}

/// The key in which `op` takes a range of bytes, if it does.
fn lex_source<'a>(key: &'a Blob, op: &'a ZsetOp) -> Option<&'a Blob> {
    let (source, run) = match op {
        ZsetOp::Range { selection } | ZsetOp::RemoveRange { selection } => (key, &selection.run),
        ZsetOp::StoreRange { source, selection } => (source, &selection.run),
        ZsetOp::Count { run } => (key, run),
        _ => return None,
    };
    matches!(run, Run::Lex { .. }).then_some(source)
}

fn has_one_score(tx: &Txn<'_>, key: &Blob) -> Result<bool> {
    let is_level = tx.zset(key).read(|set| {
        set.iter().all(|(_, score)| set.range_by_score(score..=score).len() == set.len())
    });
    Ok(is_level?.unwrap_or(true))
}

pub(super) fn on_zset(db: &impl Scope, key: &Blob, op: &ZsetOp) -> Result<Reply> {
    let Some(source) = lex_source(key, op) else { return call_zset(db, key, op) };
    db.transact(|tx| has_one_score(tx, source)?.then(|| call_zset(tx, key, op)).transpose().reply())
}

fn call_zset(db: &impl Scope, key: &Blob, op: &ZsetOp) -> Result<Reply> {
    let set = db.zset(key);
    match *op {
        ZsetOp::Members { ref op } => on_members!(set, op, |prefix, len| {
            all_pages(|cursor| set.scan_page_with(cursor, len, pattern(prefix))).map(by_member)
        }),
        ZsetOp::Add { ref members, when, expiry } => match &members[..] {
            [(member, score)] => set.add_with(member, *score, score_options(when, expiry)).reply(),
            _ => set.add_many_with(members.clone(), score_options(when, expiry)).reply(),
        },
        ZsetOp::Incr { ref member, delta, when, expiry } => {
            set.incr_with(member, delta, score_options(when, expiry)).reply()
        }
        ZsetOp::Score { ref members } => match &members[..] {
            [member] => set.score(member).map(|score| vec![score]).reply(),
            _ => set.score_many(members).reply(),
        },
        ZsetOp::Rank { ref member, from: Extreme::Min } => set.rank_and_score(member).reply(),
        ZsetOp::Rank { ref member, from: Extreme::Max } => set.rev_rank_and_score(member).reply(),
        ZsetOp::Pop { from: Extreme::Min, count } => set.pop_min_many(count).reply(),
        ZsetOp::Pop { from: Extreme::Max, count } => set.pop_max_many(count).reply(),
        ZsetOp::PopOr { from: Extreme::Min, ref others, count } => {
            set.pop_min_or(others, count).reply()
        }
        ZsetOp::PopOr { from: Extreme::Max, ref others, count } => {
            set.pop_max_or(others, count).reply()
        }
        ZsetOp::Range { ref selection } => set.range_with(&selected(selection)).reply(),
        ZsetOp::Count { ref run } => match *run {
            Run::Scores { scores } => set.count_by_score(scores).reply(),
            Run::Lex { ref members } => set.count_by_lex(members.clone()).reply(),
            _ => set.range_with(&range_of(run)).map(|members| members.len()).reply(),
        },
        ZsetOp::RemoveRange { ref selection } => {
            set.remove_range_with(&selected(selection)).reply()
        }
        ZsetOp::StoreRange { ref source, ref selection } => {
            set.store_range(source, &selected(selection)).reply()
        }
        ZsetOp::Random { picks } => {
            db.transact(|tx| pick!(tx.zset(key), picks, tx.zset(key).range(..)?))
        }
        ZsetOp::Combine { algebra, ref others, ref weights, aggregate } => {
            let options = combine_options(weights, aggregate, others.len() + 1);
            match algebra {
                Algebra::Union => set.union_with(others, options).reply(),
                Algebra::Intersection => set.intersection_with(others, options).reply(),
                Algebra::Difference => set.difference(others).reply(),
            }
        }
        ZsetOp::CountIntersection { ref others, limit } => {
            set.count_intersection_up_to(others, limit).reply()
        }
        ZsetOp::Store { algebra, ref sources, ref weights, aggregate } => {
            let options = combine_options(weights, aggregate, sources.len());
            match algebra {
                Algebra::Union => set.store_union_with(sources, options).reply(),
                Algebra::Intersection => set.store_intersection_with(sources, options).reply(),
                Algebra::Difference => set.store_difference(sources).reply(),
            }
        }
    }
}

fn starting_with<T: ToReply>(prefix: &Blob, mut items: Vec<(Blob, T)>) -> Reply {
    items.retain(|(member, _)| member.starts_with(prefix));
    by_member(items)
}

pub(super) fn on_board(
    db: &impl Scope,
    key: &Blob,
    handle: &BoardHandle,
    op: &BoardOp,
) -> Result<Reply> {
    let board = handle.cap.into_iter().fold(db.board(key), Board::capped);
    let board = if handle.lowest_first { board.lowest_first() } else { board };
    let board = if handle.ties_by_subscore { board.ties_by_subscore() } else { board };
    let board = if handle.dense_places { board.dense_places() } else { board };
    match *op {
        BoardOp::Members { ref op } => on_members!(board, op, |prefix, len| {
            Ok(starting_with(prefix, all_pages(|cursor| board.scan_page(cursor, len))?))
        }),
        BoardOp::Set { ref member, score, subscore, expiry, keeps_best } => {
            let options = subscore.into_iter().fold(BoardOptions::new(), BoardOptions::subscore);
            let options = expiry.into_iter().fold(options, BoardOptions::expiry);
            match keeps_best {
                true => board.submit_with(member, score, options).reply(),
                false => board.set_with(member, score, options).reply(),
            }
        }
        BoardOp::SetMany { ref members } => board.set_many(members.clone()).reply(),
        BoardOp::Incr { ref member, delta } => board.incr(member, delta).reply(),
        BoardOp::Truncate { len } => board.truncate(len).reply(),
        BoardOp::Score { ref member } => board.score(member).reply(),
        BoardOp::Rank { ref member } => board.rank(member).reply(),
        BoardOp::Standing { ref member } => board.standing(member).reply(),
        BoardOp::Top { count } => board.top(count).reply(),
        BoardOp::Range { ranks } => board.range(ranks).reply(),
        BoardOp::CountByScore { scores } => board.count_by_score(scores).reply(),
        BoardOp::RangeByScore { scores, count } => board.range_by_score(scores, count).reply(),
        BoardOp::Page { index, rows } => board.page(index, rows).reply(),
        BoardOp::Around { ref member, each_side } => board.around(member, each_side).reply(),
        BoardOp::Among { ref members } => board.among(members).reply(),
    }
}

fn unlimited(search: &Search) -> GeoSearch {
    let around = match search.centre {
        Centre::Point { point } => GeoSearch::around(point),
        Centre::Member { ref member } => GeoSearch::around_member(member),
    };
    let shaped = match search.shape {
        Shape::Radius { meters } => around.radius(Distance::meters(meters)),
        Shape::Rectangle { width_meters, height_meters } => {
            around.rectangle(Distance::meters(width_meters), Distance::meters(height_meters))
        }
    };
    if search.farthest_first { shaped.farthest_first() } else { shaped }
}

fn limited(search: &Search) -> GeoSearch {
    search.limit.into_iter().fold(unlimited(search), GeoSearch::limit)
}

pub(super) fn on_geo(db: &impl Scope, key: &Blob, op: &GeoOp) -> Result<Reply> {
    let geo = db.geo(key);
    match *op {
        GeoOp::Members { ref op } => on_members!(geo, op, |prefix, len| {
            Ok(starting_with(prefix, all_pages(|cursor| geo.scan_page(cursor, len))?))
        }),
        GeoOp::Add { ref members, present, expiry } => {
            let options = expiry.into_iter().fold(GeoOptions::new(), GeoOptions::expiry);
            let options = match present {
                Some(true) => options.if_present(),
                Some(false) => options.if_absent(),
                None => options,
            };
            match &members[..] {
                [(member, point)] => geo.add_with(member, *point, options).reply(),
                _ => geo.add_many_with(members.clone(), options).reply(),
            }
        }
        GeoOp::Position { ref members } => geo.position_many(members).reply(),
        GeoOp::Geohash { ref members } => geo.geohash_many(members).reply(),
        GeoOp::Distance { ref from, ref to } => {
            Ok(geo.distance(from, to)?.map(Distance::as_meters).to_reply())
        }
        GeoOp::Search { ref search } => geo.search(&limited(search)).reply(),
        GeoOp::SearchAny { ref search, count } => db.transact(|tx| {
            let some = tx.geo(key).search(&unlimited(search).limit_any(count))?;
            Ok(count_picks(some, tx.geo(key).search(&unlimited(search))?, Repeats::Impossible))
        }),
        GeoOp::InCell { ref name, with_neighbors: true } => {
            geo.in_cell_and_neighbors(&name.to_string()).reply()
        }
        GeoOp::InCell { ref name, .. } => geo.in_cell(&name.to_string()).reply(),
        GeoOp::StoreSearch { ref source, ref search, unit_meters } => match unit_meters {
            Some(unit) => {
                geo.store_distances(source, &limited(search), Distance::meters(unit)).reply()
            }
            None => geo.store_search(source, &limited(search)).reply(),
        },
    }
}
