//! What Larder leaves out: replicas, clusters, modules and functions.
//!
//! A question about one of them gets the answer of a server that has none, and so does an order to
//! remove them all. An order to set one up is refused.

use crate::commands::help;
use crate::failure::{Outcome, require};
use crate::table::Args;
use crate::{Command, Reply, Session};
use larder::Scope;

pub(super) const ROWS: &[Command] = commands! { "server":
    "ROLE" 1 [] None, direct(role) "" "Says that this is a primary with no replicas." "";
    "WAIT" 3 [] None, direct(wait) "numreplicas timeout" "Counts the replicas that have every write, which is 0." "" "Answers at once.";
    "WAITAOF" 4 [] None, direct(wait_for_files) "0 numreplicas timeout" "Counts the append-only files that have every write, which is 0." "Store::sync" "Answers at once.";
    "REPLICAOF" 3 [] None, direct(replica_of) "NO ONE" "Does nothing." "" "There is no replication, so an address is refused.";
    "SLAVEOF" 3 [] None, direct(replica_of) "NO ONE" "An old name for REPLICAOF." "";
    "SYNC" 1 [] None, direct(refuse, REPLICATION) "" "Is refused." "" "There is no replication.";
    "PSYNC" -3 [] None, direct(refuse, REPLICATION) "replicationid offset" "Is refused." "" "There is no replication.";
    "REPLCONF" -1 [] None, direct(refuse, REPLICATION) "[option ...]" "Is refused." "" "There is no replication.";
    "FAILOVER" -1 [] None, direct(refuse, REPLICATION) "[option ...]" "Is refused." "" "There is no replication.";
    "CLUSTER" -2 [] None, session(no_cluster) "subcommand" "Is refused, as by a Redis that is in no cluster." "";
    "ASKING" 1 [] None, session(no_cluster) "" "As for CLUSTER." "";
    "READONLY" 1 [] None, session(no_cluster) "" "As for CLUSTER." "";
    "READWRITE" 1 [] None, session(no_cluster) "" "As for CLUSTER." "";
    "MODULE" -2 [] None, container(MODULE) "subcommand" "Answers as a server without modules." "" "There are none.";
    "FUNCTION" -2 [] None, container(FUNCTION) "subcommand" "Answers as a server without functions." "" "There are none. Use EVAL.";
    "FCALL" -3 [] None, direct(refuse, FUNCTIONS) "function numkeys [key ...] [arg ...]" "Is refused." "" "There are no functions.";
    "FCALL_RO" -3 [] None, direct(refuse, FUNCTIONS) "function numkeys [key ...] [arg ...]" "Is refused." "" "There are no functions.";
};

const MODULE: &[Command] = commands! { sub "server":
    "MODULE LIST" 2 [] None, direct(nothing) "" "Gives an empty list." "";
    "MODULE LOAD" -3 [] None, direct(refuse, MODULES) "path [arg ...]" "Is refused." "";
    "MODULE LOADEX" -3 [] None, direct(refuse, MODULES) "path [option ...]" "Is refused." "";
    "MODULE UNLOAD" 3 [] None, direct(refuse, MODULES) "name" "Is refused." "";
    "MODULE HELP" 2 [] None, direct(help, MODULE) "" "Lists the subcommands." "";
};

const FUNCTION: &[Command] = commands! { sub "server":
    "FUNCTION LIST" -2 [] None, direct(nothing) "[LIBRARYNAME pattern] [WITHCODE]" "Gives an empty list." "";
    "FUNCTION FLUSH" -2 [] None, direct(flush_functions) "[ASYNC|SYNC]" "Does nothing." "";
    "FUNCTION KILL" 2 [] None, direct(kill_function) "" "Says that none is running." "";
    "FUNCTION STATS" 2 [] None, direct(function_stats) "" "Says that there are none." "";
    "FUNCTION DELETE" 3 [] None, direct(delete_library) "library" "Says that there is no such library." "";
    "FUNCTION DUMP" 2 [] None, direct(refuse, FUNCTIONS) "" "Is refused." "";
    "FUNCTION LOAD" -3 [] None, direct(refuse, FUNCTIONS) "[REPLACE] code" "Is refused." "";
    "FUNCTION RESTORE" -3 [] None, direct(refuse, FUNCTIONS) "payload [policy]" "Is refused." "";
    "FUNCTION HELP" 2 [] None, direct(help, FUNCTION) "" "Lists the subcommands." "";
};

const REPLICATION: &str = "replication";
const MODULES: &str = "modules";
const FUNCTIONS: &str = "functions, but EVAL runs scripts";

pub(super) fn refuse(_: &impl Scope, args: Args<'_>, feature: &str) -> Outcome {
    Err(format!("ERR {} is not supported: Larder has no {feature}", args.command.name).into())
}

fn role(_: &impl Scope, _: Args<'_>) -> Outcome {
    Ok(Reply::Array(vec!["master".into(), Reply::Integer(0), Reply::Array(Vec::new())]))
}

fn wait(_: &impl Scope, mut args: Args<'_>) -> Outcome {
    args.integer()?;
    let timeout = args.integer_or("ERR timeout is not an integer or out of range")?;
    require(timeout >= 0, "ERR timeout is negative").map(|()| Reply::Integer(0))
}

fn wait_for_files(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let refusal = "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.";
    require(args.integer()? == 0, refusal)?;
    Ok((0_i64, wait(db, args)?).into())
}

fn replica_of(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    if args.accept("NO") && args.accept("ONE") {
        Ok(Reply::ok())
    } else {
        refuse(db, args, REPLICATION)
    }
}

/// Clients tell a lone server from a cluster by these words.
fn no_cluster(_: &mut Session, _: Args<'_>) -> Outcome {
    Err("ERR This instance has cluster support disabled".into())
}

fn nothing(_: &impl Scope, _: Args<'_>) -> Outcome {
    Ok(Reply::Array(Vec::new()))
}

fn flush_functions(_: &impl Scope, mut args: Args<'_>) -> Outcome {
    args.accept_any(&[("ASYNC", ()), ("SYNC", ())]);
    require(args.is_empty(), "ERR FUNCTION FLUSH only supports SYNC|ASYNC option").map(Reply::from)
}

fn function_stats(_: &impl Scope, _: Args<'_>) -> Outcome {
    let counts = Reply::map([("libraries_count", 0_i64), ("functions_count", 0)]);
    Ok(Reply::map([("running_script", Reply::Nil), ("engines", Reply::map([("LUA", counts)]))]))
}

fn delete_library(_: &impl Scope, _: Args<'_>) -> Outcome {
    Err("ERR Library not found".into())
}

fn kill_function(_: &impl Scope, _: Args<'_>) -> Outcome {
    Err("NOTBUSY No scripts in execution right now.".into())
}
