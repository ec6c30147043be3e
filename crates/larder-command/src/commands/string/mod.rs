//! Strings and counters.

mod options;

use super::time::Time;
use crate::failure::{NOT_A_FLOAT, NOT_AN_INTEGER, Outcome, Reword, SYNTAX, require};
use crate::number::{clamped, in_decimal, indexes};
use crate::table::Args;
use crate::{Command, Reply};
use larder::{CommonRun, Condition, ErrorKind, Expiry, Scope, Str};
use options::{COMPARISONS, Of, Options, Test};
use std::ops::Range;

pub(super) const ROWS: &[Command] = commands! { "string":
    "GET" 2 [Read; Part] One, direct(get) "key" "Gives a string." "Str::get";
    "SET" -3 [Write] One, direct(set) "key value [NX|XX|IFEQ value|IFNE value|IFDEQ digest|IFDNE digest] [GET] [EX seconds|PX ms|EXAT time|PXAT time-ms|KEEPTTL]"
        "Sets a string, whatever the key held." "Str::set_with Str::set_if Str::get_and_set_if" "Two different conditions are a syntax error.";
    "SETNX" 3 [Write] One, direct(set_if_absent) "key value" "Sets a string unless the key exists." "Str::set_if_absent";
    "SETEX" 4 [Write] One, direct(set_expiring, Time::Ex) "key seconds value" "Sets a string that expires." "Str::set_with";
    "PSETEX" 4 [Write] One, direct(set_expiring, Time::Px) "key ms value" "Sets a string that expires, in milliseconds." "Str::set_with";
    "GETSET" 3 [Write] One, direct(get_and_set) "key value" "Sets a string and gives the old one." "Str::get_and_set";
    "GETDEL" 2 [Write] One, direct(get_and_delete) "key" "Gives a string and deletes it." "Str::get_and_delete";
    "GETEX" -2 [Write] One, direct(get_and_expire) "key [EX seconds|PX ms|EXAT time|PXAT time-ms|PERSIST]" "Gives a string and sets when it expires." "Str::get_and_expire";
    "DELEX" -2 [Write] One, direct(delete_if) "key [IFEQ value|IFNE value|IFDEQ digest|IFDNE digest]" "Deletes a key if its string passes a test." "Str::delete_if";
    "DIGEST" 2 [Read; Part] One, direct(digest) "key" "Gives a string's XXH3 hash, for IFDEQ." "Str::checksum";
    "MGET" -2 [Read; Part] Range(1, -1, 1), direct(get_many) "key [key ...]" "Gives several strings." "Store::get_many";
    "MSET" -3 [Write] Range(1, -1, 2), direct(set_many) "key value [key value ...]" "Sets several strings." "Store::set_many";
    "MSETNX" -3 [Write] Range(1, -1, 2), direct(set_many_if_absent) "key value [key value ...]" "Sets several strings if none exists." "Store::set_many_if";
    "MSETEX" -4 [Write] CountedPairs, direct(set_many_with) "numkeys key value [key value ...] [NX|XX] [EX seconds|PX ms|EXAT time|PXAT time-ms|KEEPTTL]"
        "Sets several strings with one deadline." "Store::set_many_if";
    "STRLEN" 2 [Read] One, direct(len) "key" "Gives a string's length in bytes." "Str::len";
    "APPEND" 3 [Write] One, direct(append) "key value" "Adds to the end of a string." "Str::append";
    "GETRANGE" 4 [Read; Part] One, direct(get_range) "key start end" "Gives a part of a string." "Str::get_range";
    "SUBSTR" 4 [Read; Part] One, direct(get_range) "key start end" "An old name for GETRANGE." "Str::get_range";
    "SETRANGE" 4 [Write; Pads] One, direct(set_range) "key offset value" "Overwrites a part of a string." "Str::set_range";
    "LCS" -3 [Read; Unbounded] Range(1, 2, 1), direct(common_subsequence) "key1 key2 [LEN] [IDX] [MINMATCHLEN len] [WITHMATCHLEN]"
        "Finds the longest common subsequence of two strings." "Str::common_subsequence" "Is refused past 128 MiB of work space, which is enough for two strings of 32,000 bytes.";
    "INCR" 2 [Write] One, direct(add, 1) "key" "Adds 1 to an integer." "Counter::incr";
    "DECR" 2 [Write] One, direct(add, -1) "key" "Subtracts 1 from an integer." "Counter::incr";
    "INCRBY" 3 [Write] One, direct(add_given, 1) "key increment" "Adds to an integer." "Counter::incr";
    "DECRBY" 3 [Write] One, direct(add_given, -1) "key decrement" "Subtracts from an integer." "Counter::incr";
    "INCRBYFLOAT" 3 [Write] One, direct(add_float) "key increment" "Adds to a number." "Counter::incr_decimal"
        "Adds in decimal, so the last digits can differ.";
};

pub(super) const OVERFLOW: &str = "ERR increment or decrement would overflow";
pub(super) const NOT_FINITE: &str = "ERR increment would produce NaN or Infinity";
const TOO_LONG: &str = "ERR string exceeds maximum allowed size (proto-max-bulk-len)";

/// Reads the key of a string that the reply will hold.
#[inline]
fn returned<'a, S: Scope>(db: &'a S, args: &mut Args<'_>) -> Outcome<Str<'a, S>> {
    let key = args.bytes()?;
    args.budget.check_strings(db, &[key]).map(|()| db.string(key))
}

fn get(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(returned(db, &mut args)?.get()?.into())
}

fn set(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (key, value) = (args.bytes()?, args.bytes()?);
    let string = db.string(key);
    if args.is_empty() {
        return Ok(string.set(value)?.into());
    }
    let options = Options::parse(args, Of::Set)?;
    let expiry = options.expiry(db, Expiry::Never)?;
    let condition = options
        .test
        .map_or(Ok(Condition::ALWAYS), |(test, operand)| test.condition(operand, &string))?;
    Ok(if options.get {
        args.budget.check_strings(db, &[key])?;
        string.get_and_set_if(value, condition, expiry)?.0.into()
    } else {
        string.set_if(value, condition, expiry)?.then(Reply::ok).into()
    })
}

fn set_if_absent(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.string(args.bytes()?).set_if_absent(args.bytes()?, Expiry::Never)?.into())
}

fn set_expiring(db: &impl Scope, mut args: Args<'_>, time: Time) -> Outcome {
    let (string, expiry) = (db.string(args.bytes()?), time.expiry(&mut args, db.now())?);
    Ok(string.set_with(args.bytes()?, expiry)?.into())
}

fn get_and_set(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(returned(db, &mut args)?.get_and_set(args.bytes()?, Expiry::Never)?.into())
}

fn get_and_delete(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(returned(db, &mut args)?.get_and_delete()?.into())
}

fn get_and_expire(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let string = returned(db, &mut args)?;
    match Options::parse(args, Of::Get)?.expiry(db, Expiry::Keep) {
        Ok(expiry) => Ok(string.get_and_expire(expiry)?.into()),
        Err(failure) => string.get()?.map_or(Ok(Reply::Nil), |_| Err(failure)),
    }
}

fn delete_if(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let string = db.string(args.bytes()?);
    let deleted = match (args.len(), args.accept_any(&COMPARISONS)) {
        (0, _) => string.delete().map_err(Into::into),
        (2, Some(test)) => test
            .condition(args.bytes()?, &string)
            .and_then(|condition| Ok(string.delete_if(condition)?)),
        (2, None) if !string.exists()? => Ok(false),
        (2, None) => {
            Err("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE").after(|| string.len())
        }
        _ => Err(args.wrong_arity()),
    };
    Ok(deleted
        .on(ErrorKind::WrongType, "ERR Key should be of string type if conditions are specified")?
        .into())
}

fn digest(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.string(args.bytes()?).checksum()?.map(|checksum| format!("{checksum:016x}")).into())
}

fn get_many(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let keys = args.rest();
    args.budget.check_strings(db, keys)?;
    Ok(db.get_many(keys)?.into())
}

fn set_many(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.set_many(args.pairs()?)?.into())
}

fn set_many_if_absent(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.set_many_if(args.pairs()?, Condition::ABSENT, Expiry::Never)?.into())
}

fn set_many_with(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let count = args.small_count("ERR invalid numkeys value")?;
    let pairs = args.split(count * 2).or(Err("ERR wrong number of key-value pairs"))?.pairs()?;
    let options = Options::parse(args, Of::SetMany)?;
    let condition = match options.test {
        None => Condition::ALWAYS,
        Some((Test::Absent, _)) => Condition::ABSENT,
        Some(_) => Condition::PRESENT,
    };
    Ok(db.set_many_if(pairs, condition, options.expiry(db, Expiry::Never)?)?.into())
}

fn len(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.string(args.bytes()?).len()?.into())
}

fn append(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.string(args.bytes()?).append(args.bytes()?).on(ErrorKind::TooLarge, TOO_LONG)?.into())
}

fn get_range(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (key, start, end) = (args.bytes()?, args.integer()?, args.integer()?);
    args.budget.check_string_parts(db, &[key], |len| indexes(start, end, len).len())?;
    Ok(db.string(key).get_range(start..=end)?.into())
}

fn set_range(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let string = db.string(args.bytes()?);
    let offset = u64::try_from(args.integer()?).or(Err("ERR offset is out of range"))?;
    Ok(string.set_range(offset, args.bytes()?).on(ErrorKind::TooLarge, TOO_LONG)?.into())
}

#[derive(Default)]
struct LcsOptions {
    len: bool,
    indexes: bool,
    run_lens: bool,
    shortest_run: usize,
}

fn lcs_options(mut args: Args<'_>) -> Outcome<LcsOptions> {
    let mut options = LcsOptions::default();
    while let Some(keyword) = args.keyword() {
        match &*keyword {
            b"LEN" => options.len = true,
            b"IDX" => options.indexes = true,
            b"WITHMATCHLEN" => options.run_lens = true,
            b"MINMATCHLEN" => options.shortest_run = clamped(args.integer()?),
            _ => return Err(SYNTAX),
        }
    }
    let both = options.len && options.indexes;
    require(!both, "ERR If you want both the length and indexes, please just use IDX.")?;
    Ok(options)
}

fn common_subsequence(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    const NOT_STRINGS: &str = "ERR The specified keys must contain string values";
    let (first, second) = (db.string(args.bytes()?), args.bytes()?);
    let options = lcs_options(args).after(|| first.len().and(db.string(second).len()));
    let options = options.on(ErrorKind::WrongType, NOT_STRINGS)?;
    let common = first.common_subsequence(second).on(ErrorKind::WrongType, NOT_STRINGS)?;
    if !options.indexes {
        return Ok(if options.len { common.bytes.len().into() } else { common.bytes.into() });
    }
    let ends = |range: &Range<usize>| Reply::from((range.start, range.end - 1));
    let describe = |run: &CommonRun| {
        let len = options.run_lens.then(|| run.first.len().into());
        Reply::array([ends(&run.first), ends(&run.second)].into_iter().chain(len))
    };
    let runs = common.runs.iter().rev().filter(|run| run.first.len() >= options.shortest_run);
    Ok(Reply::map([
        ("matches", Reply::array(runs.map(describe))),
        ("len", common.bytes.len().into()),
    ]))
}

fn add(db: &impl Scope, mut args: Args<'_>, delta: i64) -> Outcome {
    let count = db.counter(args.bytes()?).incr(delta);
    Ok(count.on(ErrorKind::Parse, NOT_AN_INTEGER).on(ErrorKind::Overflow, OVERFLOW)?.into())
}

fn add_given(db: &impl Scope, mut args: Args<'_>, sign: i64) -> Outcome {
    let key = args.split(1)?;
    add(db, key, args.integer()?.checked_mul(sign).ok_or("ERR decrement would overflow")?)
}

fn add_float(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let key = args.bytes()?;
    let sum = db.counter(key).incr_decimal(in_decimal(args.bytes()?));
    let sum = sum.on(ErrorKind::InvalidArgument, NOT_A_FLOAT).on(ErrorKind::Parse, NOT_A_FLOAT);
    Ok(sum.on(ErrorKind::NotANumber, NOT_FINITE).after(|| db.string(key).len())?.into())
}
