//! Strings and counters.

use crate::Command;
use crate::args::Args;
use crate::failure::{NOT_AN_INTEGER, Outcome, Reword};
use larder::{ErrorKind, Scope};

pub(super) const ROWS: &[Command] = commands! { "string":
    "GET" 2 [Read] One, direct(get) "key" "Gives a string." "Str::get";
    "SET" -3 [Write] One, direct(set) "key value" "Sets a string." "Str::set_with";
    "INCR" 2 [Write] One, direct(incr, 1) "key" "Adds 1 to an integer." "Counter::incr";
};

fn get(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.string(args.bytes()?).get()?.into())
}

fn set(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (string, value) = (db.string(args.bytes()?), args.bytes()?);
    args.end()?;
    Ok(string.set(value)?.into())
}

fn incr(db: &impl Scope, mut args: Args<'_>, delta: i64) -> Outcome {
    let count = db.counter(args.bytes()?).incr(delta).on(ErrorKind::Parse, NOT_AN_INTEGER);
    Ok(count.on(ErrorKind::Overflow, "ERR increment or decrement would overflow")?.into())
}
