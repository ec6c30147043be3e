//! The rows of `EVAL` and its family, and `SCRIPT`.

use crate::commands::help;
use crate::failure::{Outcome, require};
use crate::table::Args;
use crate::{Command, Reply, Session};

pub(super) const ROWS: &[Command] = commands! { "scripting":
    "EVAL" -3 [; Unbounded] Counted(2), script(Source) "script numkeys [key ...] [arg ...]" "Runs a Lua script as one step." "Store::transact_on"
        "Needs the `lua` feature. A script that reaches one of its limits is rolled back.";
    "EVAL_RO" -3 [Read; Unbounded] Counted(2), script(Source) "script numkeys [key ...] [arg ...]" "Runs a Lua script that may not write." "";
    "EVALSHA" -3 [; Unbounded] Counted(2), script(Sha) "sha1 numkeys [key ...] [arg ...]" "Runs a cached script." "";
    "EVALSHA_RO" -3 [Read; Unbounded] Counted(2), script(Sha) "sha1 numkeys [key ...] [arg ...]" "Runs a cached script that may not write." "";
    "SCRIPT" -2 [] None, container(SCRIPT) "subcommand" "Manages the script cache." "" "Has no DEBUG, and a time limit instead of KILL.";
};

const SCRIPT: &[Command] = commands! { sub "scripting":
    "SCRIPT LOAD" 3 [] None, session(load) "script" "Caches a script, and gives its SHA-1." "";
    "SCRIPT EXISTS" -3 [] None, session(exists) "sha1 [sha1 ...]" "Tells which scripts are cached." "";
    "SCRIPT FLUSH" -2 [Admin] None, session(flush) "[ASYNC|SYNC]" "Empties the script cache." "";
    "SCRIPT HELP" 2 [] None, direct(help, SCRIPT) "" "Lists the subcommands." "";
};

fn load(session: &mut Session, mut args: Args<'_>) -> Outcome {
    Ok(session.service.0.scripts.load(args.bytes()?)?.into())
}

fn exists(session: &mut Session, mut args: Args<'_>) -> Outcome {
    Ok(Reply::array(args.rest().iter().map(|sha| session.service.0.scripts.contains(sha))))
}

fn flush(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let _ = args.accept("SYNC") || args.accept("ASYNC");
    require(args.is_empty(), "ERR SCRIPT FLUSH only support SYNC|ASYNC option")?;
    session.service.0.scripts.flush();
    Ok(Reply::ok())
}
