//! The hash commands that take `FIELDS`, most of which concern deadlines.

use super::key::{Conditions, ttl_reply};
use super::time::{TIMES, Time, invalid_time};
use crate::failure::{Failure, Outcome, Reword, require};
use crate::table::Args;
use crate::{Command, Reply};
use larder::{Expiry, Scope, Timestamp, Txn, When};

pub(super) const ROWS: &[Command] = commands! { "hash":
    "HEXPIRE" -6 [Write] One, atomic(expire, Time::Ex) "key seconds [NX|XX|GT|LT] FIELDS numfields field [field ...]" "Sets how long fields have left." "Hash::expire_field_with";
    "HPEXPIRE" -6 [Write] One, atomic(expire, Time::Px) "key ms [NX|XX|GT|LT] FIELDS numfields field [field ...]" "Sets how long fields have left, in milliseconds." "Hash::expire_field_with";
    "HEXPIREAT" -6 [Write] One, atomic(expire, Time::ExAt) "key time [NX|XX|GT|LT] FIELDS numfields field [field ...]" "Sets when fields expire, in Unix time." "Hash::expire_field_with";
    "HPEXPIREAT" -6 [Write] One, atomic(expire, Time::PxAt) "key time-ms [NX|XX|GT|LT] FIELDS numfields field [field ...]" "Sets when fields expire, in Unix milliseconds." "Hash::expire_field_with";
    "HPERSIST" -5 [Write] One, atomic(persist) "key FIELDS numfields field [field ...]" "Removes the deadlines of fields." "Hash::persist_field";
    "HTTL" -5 [Read] One, atomic(ttl, Time::Ex) "key FIELDS numfields field [field ...]" "Gives the seconds that fields have left." "Hash::field_ttl";
    "HPTTL" -5 [Read] One, atomic(ttl, Time::Px) "key FIELDS numfields field [field ...]" "Gives the milliseconds that fields have left." "Hash::field_ttl";
    "HEXPIRETIME" -5 [Read] One, atomic(ttl, Time::ExAt) "key FIELDS numfields field [field ...]" "Gives the deadlines of fields in Unix time." "Hash::field_deadline";
    "HPEXPIRETIME" -5 [Read] One, atomic(ttl, Time::PxAt) "key FIELDS numfields field [field ...]" "Gives the deadlines of fields in Unix milliseconds." "Hash::field_deadline";
    "HGETDEL" -5 [Write] One, direct(get_and_delete) "key FIELDS numfields field [field ...]" "Gives the values of fields and removes them." "Hash::get_and_delete_many";
    "HGETEX" -5 [Write] One, atomic(get_and_expire) "key [EX seconds|PX ms|EXAT time|PXAT time-ms|PERSIST] FIELDS numfields field [field ...]"
        "Gives the values of fields and sets when they expire." "Hash::get_and_expire_many";
    "HSETEX" -6 [Write] One, direct(set_with) "key [FNX|FXX] [EX seconds|PX ms|EXAT time|PXAT time-ms|KEEPTTL] FIELDS numfields field value [field value ...]"
        "Sets fields with a deadline." "Hash::set_many_with Hash::set_many_if_absent Hash::set_many_if_present";
};

/// The latest deadline that Redis allows a field.
const LATEST: Timestamp = Timestamp::from_unix_millis((1 << 46) - 1);

const FIELDS_TWICE: &str = "ERR FIELDS keyword specified multiple times";
const NO_FIELDS: &str = "ERR missing FIELDS argument";
const TOO_FEW: &str = "ERR wrong number of arguments";

fn unknown(word: &[u8]) -> Failure {
    Failure::quoting("ERR unknown argument: ", word, "")
}

fn deadline(args: &mut Args<'_>, time: Time, now: Timestamp) -> Outcome<Timestamp> {
    let number = args.integer()?;
    require(number >= 0, "ERR invalid expire time, must be >= 0")?;
    time.deadline(number, now)
        .filter(|&deadline| deadline <= LATEST)
        .ok_or_else(|| invalid_time(args))
}

/// Reads a `FIELDS` that is all that is left.
fn only_fields<'a>(mut args: Args<'a>) -> Outcome<&'a [&'a [u8]]> {
    require(
        args.accept("FIELDS"),
        "ERR Mandatory argument FIELDS is missing or not at the right position",
    )?;
    let count = args.at_least(1, "ERR Number of fields must be a positive integer")?;
    require(
        count == args.len(),
        "ERR The `numfields` parameter must match the number of arguments",
    )?;
    Ok(args.rest())
}

fn expire_options<'a>(mut args: Args<'a>) -> Outcome<(When, &'a [&'a [u8]])> {
    let (mut conditions, mut fields) = (Conditions::default(), None);
    while let Some(word) = args.optional() {
        if word.eq_ignore_ascii_case(b"FIELDS") {
            require(fields.is_none(), FIELDS_TWICE)?;
            require(
                args.len() >= 2,
                "ERR FIELDS requires at least numfields and one field argument",
            )?;
            let count = args.small_count("ERR Parameter `numFields` should be greater than 0")?;
            fields = Some(args.take(count).ok_or(TOO_FEW)?);
        } else if !conditions.note(word) {
            return Err(unknown(word));
        }
    }
    let fields = fields.ok_or(NO_FIELDS)?;
    let when = conditions
        .when()
        .filter(|when| !matches!(when, When::PresentAndGreater | When::PresentAndLess));
    Ok((when.ok_or("ERR Multiple condition flags specified")?, fields))
}

fn each(
    fields: &[&[u8]],
    mut answer: impl FnMut(&[u8]) -> larder::Result<Reply>,
) -> larder::Result<Reply> {
    Ok(Reply::Array(fields.iter().map(|field| answer(field)).collect::<Result<_, _>>()?))
}

fn expire(tx: &Txn<'_>, mut args: Args<'_>, time: Time) -> Outcome {
    let hash = tx.hash(args.bytes()?);
    let deadline = deadline(&mut args, time, tx.now()).after(|| hash.len())?;
    let (when, fields) = expire_options(args).after(|| hash.len())?;
    let name = if deadline <= tx.now() { "hdel" } else { "hexpire" };
    let expire_one = |field: &[u8]| {
        Ok(Reply::Integer(
            match hash.expire_field_with(field, time.expiry_at(deadline, tx.now()), when)? {
                true if deadline <= tx.now() => 2,
                true => 1,
                false if hash.contains(field)? => 0,
                false => -2,
            },
        ))
    };
    Ok(hash.key().notify_as(name, || each(fields, expire_one))?)
}

fn persist(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    let hash = tx.hash(args.bytes()?);
    let fields = only_fields(args).after(|| hash.len())?;
    let persist_one = |field: &[u8]| {
        let before = hash.field_ttl(field)?;
        hash.persist_field(field)?;
        Ok(ttl_reply(before, |_| 1))
    };
    Ok(hash.key().notify_as("hpersist", || each(fields, persist_one))?)
}

fn ttl(tx: &Txn<'_>, mut args: Args<'_>, time: Time) -> Outcome {
    let hash = tx.hash(args.bytes()?);
    let elapsed = tx.now().as_unix_millis() - time.origin(tx.now());
    Ok(each(only_fields(args).after(|| hash.len())?, |field| {
        Ok(ttl_reply(hash.field_ttl(field)?, |left| (elapsed + left).div_ceil(time.unit_millis())))
    })?)
}

fn get_and_delete(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let hash = db.hash(args.bytes()?);
    Ok(hash.get_and_delete_many(only_fields(args).after(|| hash.len())?)?.into())
}

/// What follows the key in `HGETEX` or `HSETEX`.
struct Request<'a> {
    fields: Args<'a>,
    expiry: Option<Expiry>,
    when: Option<When>,
}

/// How `HGETEX` and `HSETEX` differ in their arguments.
struct Grammar {
    words_a_field: usize,
    /// The deadline option that takes no number.
    bare: (&'static str, Expiry),
    conditions: &'static [(&'static str, When)],
}

fn request<'a>(mut args: Args<'a>, grammar: &Grammar, now: Timestamp) -> Outcome<Request<'a>> {
    let (mut fields, mut expiry, mut when) = (None, None, None);
    let one_deadline = |expiry: Option<Expiry>| match expiry {
        None => Ok(()),
        Some(_) => Err(format!(
            "ERR Only one of EX, PX, EXAT, PXAT or {} arguments can be specified",
            grammar.bare.0
        )),
    };
    while !args.is_empty() {
        if args.accept("FIELDS") {
            require(fields.is_none(), FIELDS_TWICE)?;
            if args.is_empty() {
                return Err(args.wrong_arity());
            }
            let count = args.small_count("ERR invalid number of fields")?;
            fields =
                Some(args.split(count.saturating_mul(grammar.words_a_field)).or(Err(TOO_FEW))?);
        } else if let Some(time) = args.accept_any(&TIMES) {
            one_deadline(expiry)?;
            require(!args.is_empty(), "ERR missing expire time")?;
            expiry = Some(time.expiry_at(deadline(&mut args, time, now)?, now));
        } else if let Some(bare) = args.accept_any(&[grammar.bare]) {
            one_deadline(expiry.replace(bare))?;
        } else if let Some(condition) = args.accept_any(grammar.conditions) {
            require(
                when.replace(condition).is_none(),
                "ERR Only one of FXX or FNX arguments can be specified",
            )?;
        } else {
            return Err(unknown(args.bytes()?));
        }
    }
    Ok(Request { fields: fields.ok_or(NO_FIELDS)?, expiry, when })
}

/// A field may be named any number of times, so its reply is checked before it commits.
fn get_and_expire(db: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    const GRAMMAR: Grammar =
        Grammar { words_a_field: 1, bare: ("PERSIST", Expiry::Never), conditions: &[] };
    let hash = db.hash(args.bytes()?);
    let Request { mut fields, expiry, .. } =
        request(args, &GRAMMAR, db.now()).after(|| hash.len())?;
    Ok(hash.get_and_expire_many(fields.rest(), expiry.unwrap_or(Expiry::Keep))?.into())
}

fn set_with(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    const GRAMMAR: Grammar = Grammar {
        words_a_field: 2,
        bare: ("KEEPTTL", Expiry::Keep),
        conditions: &[("FNX", When::Absent), ("FXX", When::Present)],
    };
    let hash = db.hash(args.bytes()?);
    let Request { mut fields, expiry, when } = request(args, &GRAMMAR, db.now())?;
    let (pairs, expiry) = (fields.pairs()?, expiry.unwrap_or(Expiry::Never));
    let was_set = match when {
        None => hash.set_many_with(pairs, expiry).map(|_| true),
        Some(When::Absent) => hash.set_many_if_absent(pairs, expiry),
        Some(_) => hash.set_many_if_present(pairs, expiry),
    };
    Ok(was_set?.into())
}
