//! `SLOWLOG` and `MEMORY`.

use crate::commands::help;
use crate::failure::{Outcome, SYNTAX, require};
use crate::table::Args;
use crate::{Command, Reply, Session};
use larder::{CallKind, Scope, SlowCall};

pub(super) const ROWS: &[Command] = commands! { "server":
    "SLOWLOG" -2 [] None, container(SLOWLOG) "subcommand" "Shows the calls that took long." "" "Is off until `slowlog-log-slower-than` is set.";
    "MEMORY" -2 [] None, container(MEMORY) "subcommand" "Shows what keys take." "" "Has only the subcommands below.";
};

const SLOWLOG: &[Command] = commands! { sub "server":
    "SLOWLOG GET" -2 [] None, session(slow_calls) "[count]" "Gives the latest slow calls." "Store::slow_calls"
        "Has the program's own calls too, each as `read`, `write` or `transaction` and its first key.";
    "SLOWLOG LEN" 2 [] None, session(count_slow_calls) "" "Counts the slow calls." "Store::slow_calls";
    "SLOWLOG RESET" 2 [Admin] None, session(clear_slow_calls) "" "Forgets the slow calls." "Store::clear_slow_calls";
    "SLOWLOG HELP" 2 [] None, direct(help, SLOWLOG) "" "Lists the subcommands." "";
};

const MEMORY: &[Command] = commands! { sub "server":
    "MEMORY USAGE" -3 [Read] Range(2, 2, 1), direct(usage) "key [SAMPLES count]" "Gives the bytes that a key and its value take." "Key::memory_bytes" "Ignores SAMPLES.";
    "MEMORY HELP" 2 [] None, direct(help, MEMORY) "" "Lists the subcommands." "";
};

fn describe(call: SlowCall) -> Reply {
    let kind = match call.kind {
        CallKind::Read => "read",
        CallKind::Write => "write",
        _ => "transaction",
    };
    Reply::Array(vec![
        call.number.into(),
        (call.at.as_unix_millis() / 1_000).into(),
        u64::try_from(call.took.as_micros()).unwrap_or(u64::MAX).into(),
        Reply::array([larder::Blob::from(kind)].into_iter().chain(call.key)),
        // The client's address and name.
        "".into(),
        "".into(),
    ])
}

fn slow_calls(session: &mut Session, mut args: Args<'_>) -> Outcome {
    const BAD_COUNT: &str = "ERR count should be greater than or equal to -1";
    require(args.len() <= 1, args.unknown_options())?;
    let count = args.last(|args| args.integer_or(BAD_COUNT))?.unwrap_or(10);
    require(count >= -1, BAD_COUNT)?;
    let calls = session.service.store().slow_calls().into_iter();
    Ok(Reply::array(calls.take(count.try_into().unwrap_or(usize::MAX)).map(describe)))
}

fn count_slow_calls(session: &mut Session, _: Args<'_>) -> Outcome {
    Ok(session.service.store().slow_calls().len().into())
}

fn clear_slow_calls(session: &mut Session, _: Args<'_>) -> Outcome {
    session.service.store().clear_slow_calls();
    Ok(Reply::ok())
}

fn usage(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let key = db.key(args.bytes()?);
    while !args.is_empty() {
        require(args.accept("SAMPLES") && args.integer()? >= 0, SYNTAX)?;
    }
    Ok(key.memory_bytes()?.into())
}
