//! `EVAL` and its family: Lua 5.1 scripts that run as one transaction on every key.

mod bit;
mod cache;
mod convert;
mod engine;
mod guard;
mod json;
mod pattern;
mod redis;
mod sandbox;
mod strings;

use crate::args::Args;
use crate::commands::help;
use crate::failure::{Outcome, require};
use crate::service::Shared;
use crate::{Command, Reply, ServiceBuilder, Session};
use cache::{Cache, Keep, Script};
use engine::Engine;
use guard::Limits;
use larder::Txn;
use parking_lot::Mutex;
use std::time::Duration;

pub(crate) const ROWS: &[Command] = commands! { "scripting":
    "EVAL" -3 [] Counted(2), script(eval, Access::Write) "script numkeys [key ...] [arg ...]" "Runs a Lua script as one step." "Store::transact_on"
        "Needs the `lua` feature. A script that reaches its limit of time or memory is rolled back. There is no cmsgpack, struct, os or coroutine.";
    "EVAL_RO" -3 [Read] Counted(2), script(eval, Access::Read) "script numkeys [key ...] [arg ...]" "Runs a Lua script that may not write." "";
    "EVALSHA" -3 [] Counted(2), script(eval_sha, Access::Write) "sha1 numkeys [key ...] [arg ...]" "Runs a cached script." "";
    "EVALSHA_RO" -3 [Read] Counted(2), script(eval_sha, Access::Read) "sha1 numkeys [key ...] [arg ...]" "Runs a cached script that may not write." "";
    "SCRIPT" -2 [] None, container(SCRIPT) "subcommand" "Manages the script cache." "" "Has no DEBUG, and a time limit instead of KILL.";
};

const SCRIPT: &[Command] = commands! { sub "scripting":
    "SCRIPT LOAD" 3 [] None, session(load) "script" "Caches a script, and gives its SHA-1." "";
    "SCRIPT EXISTS" -3 [] None, session(exists) "sha1 [sha1 ...]" "Tells which scripts are cached." "";
    "SCRIPT FLUSH" -2 [Admin] None, session(flush) "[ASYNC|SYNC]" "Empties the script cache." "";
    "SCRIPT HELP" 2 [] None, direct(help) "" "Lists the subcommands." "";
};

/// What a script may do to keys.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

/// A service's scripts, and the interpreter that runs them.
#[derive(Default)]
pub(crate) struct Scripts {
    limits: Limits,
    cache: Mutex<Cache>,
    /// Taken out while it is in use, so that nobody waits for it with keys locked.
    idle: Mutex<Option<Engine>>,
}

impl ServiceBuilder {
    /// Stops and rolls back a script that runs for longer than `limit`, instead of 5 seconds.
    ///
    /// This is real time, whatever the store's clock. Every key is locked while a script runs.
    pub fn max_script_time(mut self, limit: Duration) -> Self {
        self.0.scripts.limits.time = limit;
        self
    }

    /// Stops and rolls back a script that needs more than `bytes`, instead of 256 MiB.
    ///
    /// Garbage counts until it is collected. The least limit is 1 MiB.
    pub fn max_script_memory(mut self, bytes: usize) -> Self {
        self.0.scripts.limits.bytes = bytes.max(1 << 20);
        self
    }
}

impl Scripts {
    fn with_engine<R>(&self, work: impl FnOnce(&Engine) -> Outcome<R>) -> Outcome<R> {
        let idle = self.idle.lock().take();
        let engine = idle.map_or_else(|| Engine::new(self.limits), Ok)?;
        let outcome = work(&engine);
        if engine.is_reusable() {
            *self.idle.lock() = Some(engine);
        }
        outcome
    }

    /// Caches `source` if it compiles.
    fn add(&self, source: &[u8], keep: Keep) -> Outcome<Script> {
        let script = Script::new(source)?;
        self.with_engine(|engine| engine.compile(&script).map(drop))?;
        self.cache.lock().insert(&script, keep);
        Ok(script)
    }
}

/// One run of a script.
struct Invocation<'a> {
    script: Script,
    keys: &'a [&'a [u8]],
    arguments: &'a [&'a [u8]],
    access: Access,
}

/// Splits what follows the script into `KEYS` and `ARGV`, and runs the script that `find` gives.
fn run(
    service: &Shared,
    tx: &Txn<'_>,
    mut args: Args<'_>,
    access: Access,
    find: impl FnOnce() -> Outcome<Script>,
) -> Outcome {
    let count = usize::try_from(args.integer()?).or(Err("ERR Number of keys can't be negative"))?;
    let (keys, arguments) = (args.rest().split_at_checked(count))
        .ok_or("ERR Number of keys can't be greater than number of args")?;
    let script = find()?;
    let access = if script.access == Access::Read { Access::Read } else { access };
    let invocation = Invocation { script, keys, arguments, access };
    service.scripts.with_engine(|engine| engine.run(&invocation, service, tx))
}

fn eval(service: &Shared, tx: &Txn<'_>, mut args: Args<'_>, access: Access) -> Outcome {
    let source = args.bytes()?;
    run(service, tx, args, access, || service.scripts.add(source, Keep::WhileRecent))
}

fn eval_sha(service: &Shared, tx: &Txn<'_>, mut args: Args<'_>, access: Access) -> Outcome {
    const UNKNOWN: &str = "NOSCRIPT No matching script. Please use EVAL.";
    let sha = args.bytes()?;
    require(sha.len() == cache::SHA_DIGITS, UNKNOWN)?;
    run(service, tx, args, access, || Ok(service.scripts.cache.lock().get(sha).ok_or(UNKNOWN)?))
}

fn load(session: &mut Session, mut args: Args<'_>) -> Outcome {
    Ok(Reply::Bulk(session.service().0.scripts.add(args.bytes()?, Keep::UntilFlush)?.sha))
}

fn exists(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let cache = session.service().0.scripts.cache.lock();
    Ok(Reply::array(args.rest().iter().map(|sha| cache.get(sha).is_some())))
}

fn flush(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let _ = args.accept("SYNC") || args.accept("ASYNC");
    require(args.is_empty(), "ERR SCRIPT FLUSH only support SYNC|ASYNC option")?;
    let scripts = &session.service().0.scripts;
    *scripts.cache.lock() = Cache::default();
    *scripts.idle.lock() = None;
    Ok(Reply::ok())
}
