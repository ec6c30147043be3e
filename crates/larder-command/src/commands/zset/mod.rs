//! Sorted sets: single members.

pub(super) mod combine;
pub(super) mod range;

use super::key::Conditions;
use super::{random, scan};
use crate::failure::{Outcome, Reword, SYNTAX, require};
use crate::table::Args;
use crate::{Command, Reply};
use larder::{ErrorKind, Scope};

pub(super) const ROWS: &[Command] = commands! { "sorted-set":
    "ZADD" -4 [Write] One, direct(add) "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]" "Sets the scores of members." "Zset::add Zset::add_many_with Zset::incr_with";
    "ZINCRBY" 4 [Write] One, direct(incr) "key increment member" "Adds to a member's score." "Zset::incr";
    "ZREM" -3 [Write] One, direct(remove) "key member [member ...]" "Removes members." "Zset::remove_many";
    "ZCARD" 2 [Read] One, direct(len) "key" "Counts the members." "Zset::len";
    "ZSCORE" 3 [Read] One, direct(score) "key member" "Gives a member's score." "Zset::score";
    "ZMSCORE" -3 [Read] One, direct(score_many) "key member [member ...]" "Gives the scores of several members." "Zset::score_many";
    "ZRANK" -3 [Read] One, direct(rank, Side::Min) "key member [WITHSCORE]" "Gives a member's rank, from the lowest score." "Zset::rank Zset::rank_and_score";
    "ZREVRANK" -3 [Read] One, direct(rank, Side::Max) "key member [WITHSCORE]" "Gives a member's rank, from the highest score." "Zset::rev_rank Zset::rev_rank_and_score";
    "ZPOPMIN" -2 [Write] One, direct(pop, Side::Min) "key [count]" "Removes the lowest members." "Zset::pop_min Zset::pop_min_many";
    "ZPOPMAX" -2 [Write] One, direct(pop, Side::Max) "key [count]" "Removes the highest members." "Zset::pop_max Zset::pop_max_many";
    "ZRANDMEMBER" -2 [Read; Count] One, direct(random::zset) "key [count [WITHSCORES]]" "Gives members at random." "Zset::random_many Zset::random_with_repeats" "As for SRANDMEMBER.";
    "ZSCAN" -3 [Read; Part] One, direct(scan::zset) "key cursor [MATCH pattern] [COUNT count]" "Lists some members, and gives the next cursor." "Zset::scan_page_with";
};

/// The end of a sorted set that a command starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Min,
    Max,
}

const NAN_SCORE: &str = "ERR resulting score is not a number (NaN)";

fn add(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let zset = db.zset(args.bytes()?);
    let mut plain = args;
    if let (2, Ok(score)) = (args.len(), plain.float()) {
        return Ok(zset.add(plain.bytes()?, score)?.into());
    }

    let (mut conditions, mut count_updates, mut increment) = (Conditions::default(), false, false);
    while let Some(word) = { args }.optional() {
        if word.eq_ignore_ascii_case(b"CH") {
            count_updates = true;
        } else if word.eq_ignore_ascii_case(b"INCR") {
            increment = true;
        } else if !conditions.note(word) {
            break;
        }
        args.optional();
    }
    require(!args.is_empty() && args.len().is_multiple_of(2), SYNTAX)?;
    let when = conditions.when().ok_or(if conditions.absent && conditions.present {
        "ERR XX and NX options at the same time are not compatible"
    } else {
        "ERR GT, LT, and/or NX options at the same time are not compatible"
    })?;
    if increment {
        require(args.len() == 2, "ERR INCR option supports a single increment-element pair")?;
        let delta = args.float()?;
        return Ok(zset
            .incr_with(args.bytes()?, delta, when)
            .on(ErrorKind::NotANumber, NAN_SCORE)?
            .into());
    }
    let members =
        (0..args.len() / 2).map(|_| args.float().and_then(|score| Ok((args.bytes()?, score))));
    let changes = zset.add_many_with(members.collect::<Outcome<Vec<_>>>()?, when)?;
    Ok((changes.added + if count_updates { changes.updated } else { 0 }).into())
}

fn incr(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (zset, delta) = (db.zset(args.bytes()?), args.float()?);
    Ok(zset.incr(args.bytes()?, delta).on(ErrorKind::NotANumber, NAN_SCORE)?.into())
}

fn remove(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.zset(args.bytes()?).remove_many(args.rest())?.into())
}

fn len(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.zset(args.bytes()?).len()?.into())
}

fn score(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.zset(args.bytes()?).score(args.bytes()?)?.into())
}

fn score_many(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.zset(args.bytes()?).score_many(args.rest())?.into())
}

fn rank(db: &impl Scope, mut args: Args<'_>, side: Side) -> Outcome {
    let (zset, member) = (db.zset(args.bytes()?), args.bytes()?);
    match (args.len(), args.accept("WITHSCORE"), side) {
        (0, _, Side::Min) => Ok(zset.rank(member)?.into()),
        (0, _, Side::Max) => Ok(zset.rev_rank(member)?.into()),
        (1, true, Side::Min) => Ok(Reply::or_nil_array(zset.rank_and_score(member)?)),
        (1, true, Side::Max) => Ok(Reply::or_nil_array(zset.rev_rank_and_score(member)?)),
        (1, false, _) => Err(SYNTAX),
        _ => Err(args.wrong_arity()),
    }
}

fn pop(db: &impl Scope, mut args: Args<'_>, side: Side) -> Outcome {
    let (zset, count) = (db.zset(args.bytes()?), args.last(Args::count)?);
    let popped = match side {
        Side::Min => zset.pop_min_many(count.unwrap_or(1))?,
        Side::Max => zset.pop_max_many(count.unwrap_or(1))?,
    };
    Ok(if count.is_some() { args.paired(popped) } else { Reply::flat(popped) })
}
