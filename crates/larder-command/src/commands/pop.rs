//! Pops that look at several keys, or wait for an item.

use super::time::timeout_seconds;
use super::zset::Side;
use crate::failure::{Outcome, SYNTAX, require};
use crate::table::Args;
use crate::{Blocked, Command, Flag, Reply, Step};
use larder::{Blob, End, Scope, Store, Timestamp};
use std::time::Duration;

pub(super) const LIST_ROWS: &[Command] = commands! { "list":
    "LMPOP" -4 [Write] Counted(1), direct(pop_list, None) "numkeys key [key ...] LEFT|RIGHT [COUNT count]" "Pops from the first list that has items." "List::pop_front_or List::pop_back_or";
    "BLMPOP" -5 [Write Blocking] Counted(2), split(wait_list, pop_list, None) "timeout numkeys key [key ...] LEFT|RIGHT [COUNT count]" "Is LMPOP, but waits for an item." "List::next_front_or List::next_back_or";
    "BLPOP" -3 [Write Blocking] Range(1, -2, 1), split(wait_list, pop_list, Some(End::Front)) "key [key ...] timeout" "Waits for the first item of any list." "List::next_front";
    "BRPOP" -3 [Write Blocking] Range(1, -2, 1), split(wait_list, pop_list, Some(End::Back)) "key [key ...] timeout" "Waits for the last item of any list." "List::next_back";
    "LMOVE" 5 [Write] Range(1, 2, 1), direct(move_item, None) "source destination LEFT|RIGHT LEFT|RIGHT" "Moves an item to another list." "List::move_to";
    "BLMOVE" 6 [Write Blocking] Range(1, 2, 1), split(wait_move, move_item, None) "source destination LEFT|RIGHT LEFT|RIGHT timeout" "Is LMOVE, but waits for an item." "List::next_move_to";
    "RPOPLPUSH" 3 [Write] Range(1, 2, 1), direct(move_item, BACK_TO_FRONT) "source destination" "Moves the last item to the front of another list." "List::move_to";
    "BRPOPLPUSH" 4 [Write Blocking] Range(1, 2, 1), split(wait_move, move_item, BACK_TO_FRONT) "source destination timeout" "Is RPOPLPUSH, but waits for an item." "List::next_move_to";
};

pub(super) const ZSET_ROWS: &[Command] = commands! { "sorted-set":
    "ZMPOP" -4 [Write] Counted(1), direct(pop_zset, None) "numkeys key [key ...] MIN|MAX [COUNT count]" "Pops from the first set that has members." "Zset::pop_min_or Zset::pop_max_or";
    "BZMPOP" -5 [Write Blocking] Counted(2), split(wait_zset, pop_zset, None) "timeout numkeys key [key ...] MIN|MAX [COUNT count]" "Is ZMPOP, but waits for a member." "Zset::next_min_or Zset::next_max_or";
    "BZPOPMIN" -3 [Write Blocking] Range(1, -2, 1), split(wait_zset, pop_zset, Some(Side::Min)) "key [key ...] timeout" "Waits for the lowest member of any set." "Zset::next_min";
    "BZPOPMAX" -3 [Write Blocking] Range(1, -2, 1), split(wait_zset, pop_zset, Some(Side::Max)) "key [key ...] timeout" "Waits for the highest member of any set." "Zset::next_max";
};

const ENDS: [(&str, End); 2] = [("LEFT", End::Front), ("RIGHT", End::Back)];
const SIDES: [(&str, Side); 2] = [("MIN", Side::Min), ("MAX", Side::Max)];
const BACK_TO_FRONT: Option<(End, End)> = Some((End::Back, End::Front));

struct Pop<'a, T> {
    first: &'a [u8],
    others: &'a [&'a [u8]],
    from: T,
    count: usize,
    timeout: Option<Duration>,
}

/// Reads the arguments of `BLPOP` or its kin if the name gives `fixed`, and otherwise of an `MPOP`.
fn parse<'a, T: Copy>(
    mut args: Args<'a>,
    fixed: Option<T>,
    choices: &[(&str, T)],
    now: Timestamp,
) -> Outcome<Pop<'a, T>> {
    let (keys, from, count, timeout) = if let Some(from) = fixed {
        (args.take(args.len() - 1).ok_or(SYNTAX)?, from, 1, Some(args))
    } else {
        let timeout = args.command.has(Flag::Blocking).then(|| args.split(1)).transpose()?;
        let key_count = args.at_least(1, "ERR numkeys should be greater than 0")?;
        let (keys, from) = (args.take(key_count).ok_or(SYNTAX)?, args.one_of(choices)?);
        let has_count = args.len() >= 2 && args.accept("COUNT");
        let count =
            if has_count { args.at_least(1, "ERR count should be greater than 0")? } else { 1 };
        require(args.is_empty(), SYNTAX)?;
        (keys, from, count, timeout)
    };
    let timeout =
        timeout.map(|mut seconds| timeout_seconds(&mut seconds, now)).transpose()?.flatten();
    Ok(Pop { first: keys[0], others: &keys[1..], from, count, timeout })
}

fn list_reply((key, mut items): (Blob, Vec<Blob>), fixed: Option<End>) -> Reply {
    if fixed.is_some() { (key, items.pop()).into() } else { (key, items).into() }
}

fn zset_reply((key, members): (Blob, Vec<(Blob, f64)>), fixed: Option<Side>) -> Reply {
    match (fixed, &members[..]) {
        (Some(_), [(member, score)]) => {
            Reply::Array(vec![key.into(), member.clone().into(), Reply::Double(*score)])
        }
        _ => (key, members).into(),
    }
}

fn pop_list(db: &impl Scope, args: Args<'_>, fixed: Option<End>) -> Outcome {
    let Pop { first, others, from, count, .. } = parse(args, fixed, &ENDS, db.now())?;
    let popped = match from {
        End::Front => db.list(first).pop_front_or(others, count)?,
        End::Back => db.list(first).pop_back_or(others, count)?,
    };
    Ok(Reply::or_nil_array(popped.map(|popped| list_reply(popped, fixed))))
}

fn wait_list(store: &Store, args: Args<'_>, fixed: Option<End>) -> Outcome<Step> {
    let Pop { first, others, from, count, timeout } = parse(args, fixed, &ENDS, store.now())?;
    let wait = match from {
        End::Front => store.list(first).next_front_or(others, count),
        End::Back => store.list(first).next_back_or(others, count),
    };
    Ok(Blocked::start(wait.map(move |popped| list_reply(popped, fixed)), timeout))
}

fn pop_zset(db: &impl Scope, args: Args<'_>, fixed: Option<Side>) -> Outcome {
    let Pop { first, others, from, count, .. } = parse(args, fixed, &SIDES, db.now())?;
    let popped = match from {
        Side::Min => db.zset(first).pop_min_or(others, count)?,
        Side::Max => db.zset(first).pop_max_or(others, count)?,
    };
    Ok(Reply::or_nil_array(popped.map(|popped| zset_reply(popped, fixed))))
}

fn wait_zset(store: &Store, args: Args<'_>, fixed: Option<Side>) -> Outcome<Step> {
    let Pop { first, others, from, count, timeout } = parse(args, fixed, &SIDES, store.now())?;
    let wait = match from {
        Side::Min => store.zset(first).next_min_or(others, count),
        Side::Max => store.zset(first).next_max_or(others, count),
    };
    Ok(Blocked::start(wait.map(move |popped| zset_reply(popped, fixed)), timeout))
}

fn ends(args: &mut Args<'_>, fixed: Option<(End, End)>) -> Outcome<(End, End)> {
    fixed.map_or_else(|| Ok((args.one_of(&ENDS)?, args.one_of(&ENDS)?)), Ok)
}

fn move_item(db: &impl Scope, mut args: Args<'_>, fixed: Option<(End, End)>) -> Outcome {
    let (source, target, (from, to)) =
        (db.list(args.bytes()?), args.bytes()?, ends(&mut args, fixed)?);
    args.last(|args| timeout_seconds(args, db.now()))?;
    Ok(source.move_to(target, from, to)?.into())
}

fn wait_move(store: &Store, mut args: Args<'_>, fixed: Option<(End, End)>) -> Outcome<Step> {
    let (source, target, (from, to)) =
        (store.list(args.bytes()?), args.bytes()?, ends(&mut args, fixed)?);
    let timeout = timeout_seconds(&mut args, store.now())?;
    Ok(Blocked::start(source.next_move_to(target, from, to).map(Reply::from), timeout))
}
