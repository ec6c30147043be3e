//! Sorted sets: runs of members.

use super::Side;
use crate::Command;
use crate::commands::names;
use crate::failure::{Outcome, SYNTAX, require};
use crate::number::{clamped, parse_lenient_float};
use crate::table::Args;
use larder::{Scope, ZsetRange};
use std::ops::Bound;

pub(crate) const ROWS: &[Command] = commands! { "sorted-set":
    "ZRANGE" -4 [Read; Ranks] One, direct(range, None) "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]" "Gives a range of members." "Zset::range Zset::range_with";
    "ZREVRANGE" -4 [Read; Ranks] One, direct(range, Some((By::Rank, Side::Max))) "key start stop [WITHSCORES]" "Gives members by rank, highest first." "Zset::rev_range";
    "ZRANGEBYSCORE" -4 [Read; Part] One, direct(range, Some((By::Score, Side::Min))) "key min max [WITHSCORES] [LIMIT offset count]" "Gives members by score." "Zset::range_by_score";
    "ZREVRANGEBYSCORE" -4 [Read; Part] One, direct(range, Some((By::Score, Side::Max))) "key max min [WITHSCORES] [LIMIT offset count]" "Gives members by score, highest first." "Zset::range_with";
    "ZRANGEBYLEX" -4 [Read; Part] One, direct(range, Some((By::Lex, Side::Min))) "key min max [LIMIT offset count]" "Gives the members in a lexicographic range." "Zset::range_by_lex";
    "ZREVRANGEBYLEX" -4 [Read; Part] One, direct(range, Some((By::Lex, Side::Max))) "key max min [LIMIT offset count]" "Gives a lexicographic range, last first." "Zset::range_with";
    "ZRANGESTORE" -5 [Write; StoresFirst] Range(1, 2, 1), direct(store) "destination source start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count]" "Stores a range of members." "Zset::store_range";
    "ZCOUNT" 4 [Read] One, direct(count_by_score) "key min max" "Counts members by score." "Zset::count_by_score";
    "ZLEXCOUNT" 4 [Read] One, direct(count_by_lex) "key min max" "Counts the members in a lexicographic range." "Zset::count_by_lex";
    "ZREMRANGEBYRANK" 4 [Write] One, direct(remove, By::Rank) "key start stop" "Removes members by rank." "Zset::remove_range";
    "ZREMRANGEBYSCORE" 4 [Write] One, direct(remove, By::Score) "key min max" "Removes members by score." "Zset::remove_range_by_score";
    "ZREMRANGEBYLEX" 4 [Write] One, direct(remove, By::Lex) "key min max" "Removes a lexicographic range." "Zset::remove_range_with";
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum By {
    Rank,
    Score,
    Lex,
}

type Bounds<T> = (Bound<T>, Bound<T>);

fn score_bounds(low: &[u8], high: &[u8]) -> Outcome<Bounds<f64>> {
    let bound = |text: &[u8]| match text {
        [b'(', number @ ..] => parse_lenient_float(number).map(Bound::Excluded),
        number => parse_lenient_float(number).map(Bound::Included),
    };
    bound(low).zip(bound(high)).ok_or("ERR min or max is not a float".into())
}

fn lex_bounds<'a>(low: &'a [u8], high: &'a [u8]) -> Outcome<Bounds<&'a [u8]>> {
    let bound = |text: &'a [u8]| match text {
        [b'(', member @ ..] => Ok(Bound::Excluded(member)),
        [b'[', member @ ..] => Ok(Bound::Included(member)),
        b"-" | b"+" => Ok(Bound::Unbounded),
        _ => Err("ERR min or max not valid string range item"),
    };
    let bounds = (bound(low)?, bound(high)?);
    let before_every_member = (Bound::Unbounded, Bound::Excluded(&[][..]));
    Ok(if low == b"+" || high == b"-" { before_every_member } else { bounds })
}

/// Reads two bounds, of which the first is on `side`.
fn bounds(args: &mut Args<'_>, by: By, side: Side) -> Outcome<ZsetRange> {
    let range = if by == By::Rank {
        ZsetRange::by_index(args.integer()?, args.integer()?)
    } else {
        let (first, second) = (args.bytes()?, args.bytes()?);
        let (low, high) = if side == Side::Min { (first, second) } else { (second, first) };
        match by {
            By::Score => ZsetRange::by_score(score_bounds(low, high)?),
            _ => ZsetRange::by_lex::<&[u8]>(lex_bounds(low, high)?),
        }
    };
    Ok(if side == Side::Max { range.rev() } else { range })
}

/// Reads bounds and options, and says whether scores are wanted. `fixed` is what the name implies.
fn query(mut args: Args<'_>, fixed: Option<(By, Side)>) -> Outcome<(ZsetRange, bool)> {
    let (mut limits, (mut by, mut side)) = (args.split(2)?, fixed.unzip());
    let (mut with_scores, mut offset, mut count) = (false, 0, -1);
    while let Some(keyword) = args.keyword() {
        match &*keyword {
            b"WITHSCORES" if !args.command.has(crate::Flag::Write) => with_scores = true,
            b"LIMIT" if args.len() >= 2 => (offset, count) = (args.integer()?, args.integer()?),
            b"REV" if side.is_none() => side = Some(Side::Max),
            b"BYSCORE" if by.is_none() => by = Some(By::Score),
            b"BYLEX" if by.is_none() => by = Some(By::Lex),
            _ => return Err(SYNTAX),
        }
    }
    let by = by.unwrap_or(By::Rank);
    require(
        by != By::Rank || count == -1,
        "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
    )?;
    require(
        by != By::Lex || !with_scores,
        "ERR syntax error, WITHSCORES not supported in combination with BYLEX",
    )?;
    let range = bounds(&mut limits, by, side.unwrap_or(Side::Min))?;
    let (skipped, taken) = match (by, offset, count) {
        (By::Rank, ..) => (0, usize::MAX),
        (_, ..0, _) => (0, 0),
        (_, _, ..0) => (clamped(offset), usize::MAX),
        _ => (clamped(offset), clamped(count)),
    };
    let taken = if args.command.has(crate::Flag::Write) { taken } else { args.budget.clip(taken) };
    let range = range.skip(skipped).take(taken);
    Ok((range, with_scores))
}

fn range(db: &impl Scope, mut args: Args<'_>, fixed: Option<(By, Side)>) -> Outcome {
    let (zset, (range, with_scores)) = (db.zset(args.bytes()?), query(args, fixed)?);
    let members = zset.range_with(&range)?;
    Ok(if with_scores { args.paired(members) } else { names(members) })
}

fn store(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.zset(args.bytes()?).store_range(args.bytes()?, &query(args, None)?.0)?.into())
}

fn count_by_score(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.zset(args.bytes()?).count_by_score(score_bounds(args.bytes()?, args.bytes()?)?)?.into())
}

fn count_by_lex(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db
        .zset(args.bytes()?)
        .count_by_lex::<&[u8]>(lex_bounds(args.bytes()?, args.bytes()?)?)?
        .into())
}

fn remove(db: &impl Scope, mut args: Args<'_>, by: By) -> Outcome {
    Ok(db.zset(args.bytes()?).remove_range_with(&bounds(&mut args, by, Side::Min)?)?.into())
}
