//! Sets.

use super::{random, scan};
use crate::failure::{Outcome, SYNTAX, require};
use crate::number::zero_as_unlimited;
use crate::table::Args;
use crate::{Command, Reply};
use larder::Scope;

pub(super) const ROWS: &[Command] = commands! { "set":
    "SADD" -3 [Write] One, direct(add) "key member [member ...]" "Adds members." "Set::add Set::add_many";
    "SREM" -3 [Write] One, direct(remove) "key member [member ...]" "Removes members." "Set::remove_many";
    "SCARD" 2 [Read] One, direct(len) "key" "Counts the members." "Set::len";
    "SISMEMBER" 3 [Read] One, direct(contains) "key member" "Says whether a member is there." "Set::contains";
    "SMISMEMBER" -3 [Read] One, direct(contains_many) "key member [member ...]" "Says whether each member is there." "Set::contains_many";
    "SMEMBERS" 2 [Read; Whole] One, direct(members) "key" "Gives every member." "Set::members";
    "SPOP" -2 [Write] One, direct(pop) "key [count]" "Removes members at random." "Set::pop Set::pop_many";
    "SRANDMEMBER" -2 [Read; Count] One, direct(random::set) "key [count]" "Gives members at random." "Set::random_many Set::random_with_repeats"
        "A negative count is refused if the picks would take over 512 MiB.";
    "SMOVE" 4 [Write] Range(1, 2, 1), direct(move_to) "source destination member" "Moves a member to another set." "Set::move_to";
    "SSCAN" -3 [Read; Part] One, direct(scan::set) "key cursor [MATCH pattern] [COUNT count]" "Lists some members, and gives the next cursor." "Set::scan_page_with";
    "SINTER" -2 [Read; Part] Range(1, -1, 1), direct(combine, Algebra::Intersection) "key [key ...]" "Gives the members that all the sets have." "Set::intersection";
    "SUNION" -2 [Read; Whole] Range(1, -1, 1), direct(combine, Algebra::Union) "key [key ...]" "Gives the members that any of the sets has." "Set::union";
    "SDIFF" -2 [Read; Part] Range(1, -1, 1), direct(combine, Algebra::Difference) "key [key ...]" "Gives the members that only the first set has." "Set::difference";
    "SINTERSTORE" -3 [Write; StoresFirst] Range(1, -1, 1), direct(store, Algebra::Intersection) "destination key [key ...]" "Stores an intersection." "Set::store_intersection";
    "SUNIONSTORE" -3 [Write; StoresFirst] Range(1, -1, 1), direct(store, Algebra::Union) "destination key [key ...]" "Stores a union." "Set::store_union";
    "SDIFFSTORE" -3 [Write; StoresFirst] Range(1, -1, 1), direct(store, Algebra::Difference) "destination key [key ...]" "Stores a difference." "Set::store_difference";
    "SINTERCARD" -3 [Read; Part] Counted(1), direct(count_intersection) "numkeys key [key ...] [LIMIT limit]" "Counts an intersection." "Set::count_intersection_up_to";
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Algebra {
    Intersection,
    Union,
    Difference,
}

fn add(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let set = db.set(args.bytes()?);
    Ok(match args.rest() {
        [member] => set.add(member)?.into(),
        members => set.add_many(members)?.into(),
    })
}

fn remove(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.set(args.bytes()?).remove_many(args.rest())?.into())
}

fn len(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.set(args.bytes()?).len()?.into())
}

fn contains(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.set(args.bytes()?).contains(args.bytes()?)?.into())
}

fn contains_many(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.set(args.bytes()?).contains_many(args.rest())?.into())
}

fn members(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let key = args.bytes()?;
    let set = db.set(key);
    args.budget.check_ahead(db, key, |budget| {
        set.read(|members| budget.spend_elements(members.iter().map(<[u8]>::len)))
    })?;
    Ok(Reply::set(set.members()?))
}

fn pop(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let set = db.set(args.bytes()?);
    Ok(match args.last(Args::count)? {
        Some(count) => Reply::set(set.pop_many(count)?),
        None => set.pop()?.into(),
    })
}

fn move_to(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.set(args.bytes()?).move_to(args.bytes()?, args.bytes()?)?.into())
}

fn combine(db: &impl Scope, mut args: Args<'_>, algebra: Algebra) -> Outcome {
    let (first, others) = (db.set(args.bytes()?), args.rest());
    Ok(Reply::set(match algebra {
        Algebra::Intersection => first.intersection(others)?,
        Algebra::Union => first.union(others)?,
        Algebra::Difference => first.difference(others)?,
    }))
}

fn store(db: &impl Scope, mut args: Args<'_>, algebra: Algebra) -> Outcome {
    let (target, sources) = (db.set(args.bytes()?), args.rest());
    Ok(Reply::from(match algebra {
        Algebra::Intersection => target.store_intersection(sources)?,
        Algebra::Union => target.store_union(sources)?,
        Algebra::Difference => target.store_difference(sources)?,
    }))
}

/// Reads the `LIMIT` that ends `SINTERCARD` or `ZINTERCARD`.
pub(super) fn counting_limit(mut args: Args<'_>) -> Outcome<usize> {
    let mut limit = 0;
    while !args.is_empty() {
        require(args.accept("LIMIT"), SYNTAX)?;
        limit = args.at_least(0, "ERR LIMIT can't be negative")?;
    }
    Ok(zero_as_unlimited(limit))
}

fn count_intersection(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let count = args.at_least(1, "ERR numkeys should be greater than 0")?;
    let keys = args.take(count).ok_or("ERR Number of keys can't be greater than number of args")?;
    Ok(db.set(keys[0]).count_intersection_up_to(&keys[1..], counting_limit(args)?)?.into())
}
