//! Hashes.

use super::string::{NOT_FINITE, OVERFLOW};
use super::{random, scan};
use crate::failure::{NOT_A_FLOAT, Outcome, Reword, require};
use crate::number::{in_decimal, parse_float};
use crate::table::Args;
use crate::{Command, Reply};
use larder::{ErrorKind, Expiry, Hash, Scope};

pub(super) const ROWS: &[Command] = commands! { "hash":
    "HGET" 3 [Read] One, direct(get) "key field" "Gives a field's value." "Hash::get";
    "HMGET" -3 [Read] One, direct(get_many) "key field [field ...]" "Gives the values of several fields." "Hash::get_many";
    "HGETALL" 2 [Read; Whole] One, direct(get_all) "key" "Gives every field with its value." "Hash::get_all";
    "HKEYS" 2 [Read; Whole] One, direct(fields) "key" "Gives every field." "Hash::fields";
    "HVALS" 2 [Read; Whole] One, direct(values) "key" "Gives every value." "Hash::values";
    "HLEN" 2 [Read] One, direct(len) "key" "Counts the fields." "Hash::len";
    "HEXISTS" 3 [Read] One, direct(contains) "key field" "Says whether a field exists." "Hash::contains";
    "HSTRLEN" 3 [Read] One, direct(value_len) "key field" "Gives the length of a field's value." "Hash::value_len";
    "HSET" -4 [Write] One, direct(set) "key field value [field value ...]" "Sets fields, and counts the new ones." "Hash::set Hash::set_many";
    "HMSET" -4 [Write] One, direct(set_quietly) "key field value [field value ...]" "Sets fields." "Hash::set_many";
    "HSETNX" 4 [Write] One, direct(set_if_absent) "key field value" "Sets a field unless it exists." "Hash::set_if_absent";
    "HDEL" -3 [Write] One, direct(remove) "key field [field ...]" "Removes fields." "Hash::remove_many";
    "HINCRBY" 4 [Write] One, direct(incr) "key field increment" "Adds to the integer in a field." "Hash::incr";
    "HINCRBYFLOAT" 4 [Write] One, direct(incr_float) "key field increment" "Adds to the number in a field." "Hash::incr_decimal" "As for INCRBYFLOAT.";
    "HRANDFIELD" -2 [Read; Count] One, direct(random::hash) "key [count [WITHVALUES]]" "Gives fields at random." "Hash::random_many Hash::random_with_repeats" "As for SRANDMEMBER.";
    "HSCAN" -3 [Read; Part] One, direct(scan::hash) "key cursor [MATCH pattern] [COUNT count] [NOVALUES]" "Lists some fields, and gives the next cursor." "Hash::scan_page_with";
};

fn get(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.hash(args.bytes()?).get(args.bytes()?)?.into())
}

fn get_many(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.hash(args.bytes()?).get_many(args.rest())?.into())
}

/// The hash that `args` name, unless the `parts` of all its rows cannot fit the reply.
fn whole<'a, S: Scope, const N: usize>(
    db: &'a S,
    mut args: Args<'_>,
    parts: fn(usize, usize) -> [usize; N],
) -> Outcome<Hash<'a, S>> {
    let key = args.bytes()?;
    let hash = db.hash(key);
    args.budget.check_ahead(db, key, |budget| {
        hash.read(|rows| {
            budget.spend_elements(rows.iter().flat_map(|row| parts(row.0.len(), row.1.len())))
        })
    })?;
    Ok(hash)
}

fn get_all(db: &impl Scope, args: Args<'_>) -> Outcome {
    Ok(Reply::map(whole(db, args, |field, value| [field, value])?.get_all()?))
}

fn fields(db: &impl Scope, args: Args<'_>) -> Outcome {
    Ok(whole(db, args, |field, _| [field])?.fields()?.into())
}

fn values(db: &impl Scope, args: Args<'_>) -> Outcome {
    Ok(whole(db, args, |_, value| [value])?.values()?.into())
}

fn len(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.hash(args.bytes()?).len()?.into())
}

fn contains(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.hash(args.bytes()?).contains(args.bytes()?)?.into())
}

fn value_len(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.hash(args.bytes()?).value_len(args.bytes()?)?.into())
}

fn set(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let hash = db.hash(args.bytes()?);
    Ok(match args.len() {
        2 => hash.set(args.bytes()?, args.bytes()?)?.into(),
        _ => hash.set_many(args.pairs()?)?.into(),
    })
}

fn set_quietly(db: &impl Scope, args: Args<'_>) -> Outcome {
    set(db, args).map(|_| Reply::ok())
}

fn set_if_absent(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.hash(args.bytes()?).set_if_absent(args.bytes()?, args.bytes()?, Expiry::Never)?.into())
}

fn remove(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.hash(args.bytes()?).remove_many(args.rest())?.into())
}

fn incr(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let sum = db.hash(args.bytes()?).incr(args.bytes()?, args.integer()?);
    Ok(sum
        .on(ErrorKind::Parse, "ERR hash value is not an integer")
        .on(ErrorKind::Overflow, OVERFLOW)?
        .into())
}

fn incr_float(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (hash, field, delta) = (db.hash(args.bytes()?), args.bytes()?, args.bytes()?);
    require(!parse_float(delta).is_some_and(f64::is_infinite), "ERR value is NaN or Infinity")?;
    let sum = (hash.incr_decimal(field, in_decimal(delta)))
        .on(ErrorKind::InvalidArgument, NOT_A_FLOAT)
        .on(ErrorKind::Parse, "ERR hash value is not a float");
    Ok(sum.on(ErrorKind::NotANumber, NOT_FINITE)?.into())
}
