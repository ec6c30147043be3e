//! `EVAL` and its family: Lua 5.1 scripts that run as one transaction on every key of a database.

mod basics;
mod bit;
mod cache;
mod convert;
mod engine;
mod errors;
mod guard;
mod json;
mod library;
mod msgpack;
mod pattern;
mod random;
mod redis;
mod sandbox;
mod strings;
mod structs;
mod views;

use crate::budget::Budget;
use crate::failure::{Limit, Outcome, require};
use crate::table::{Args, ScriptBy};
use crate::{Flag, Protocol};
use cache::{Cache, Keep, Script};
use engine::Engine;
use guard::Limits;
use larder::Blob;
use parking_lot::Mutex;

/// Runs a command that a script calls. The command's own error is a reply.
///
/// A failure ends the script: it has reached a limit, or its transaction is to run again.
pub(crate) type Dispatch<'a> = &'a dyn Fn(&[&[u8]], Access, Protocol) -> Outcome;

/// Whether the service would let a command run. It fails if there is no such command.
pub(crate) type Permits<'a> = &'a dyn Fn(&[&[u8]]) -> Outcome<bool>;

/// What a script may do to keys.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// A service's scripts, and the interpreter that runs them.
#[derive(Default)]
pub(crate) struct Scripts {
    pub(crate) limits: Limits,
    cache: Mutex<Cache>,
    /// Taken out while it is in use, so that nobody waits for it with keys locked.
    idle: Mutex<Option<Engine>>,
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
        self.cache.lock().insert(&script, keep)?;
        Ok(script)
    }

    pub(crate) fn set_max_cache_bytes(&mut self, bytes: usize) {
        self.cache.get_mut().max_bytes = bytes;
    }

    /// What the reply to a script's call may take, since it is copied into the script's memory.
    pub(crate) fn call_budget(&self) -> Budget {
        Budget::new(self.limits.bytes, Limit::ScriptMemory(self.limits.bytes))
    }

    /// Whether the script that `word` gives starts with `#!lua flags=no-writes`.
    pub(crate) fn declares_no_writes(&self, by: ScriptBy, word: &[u8]) -> bool {
        let access = match by {
            ScriptBy::Source => cache::split_shebang(word).ok().map(|(flags, _)| flags.access),
            ScriptBy::Sha => self.cache.lock().get(word).map(|script| script.flags.access),
        };
        access == Some(Access::Read)
    }

    /// Runs `EVAL` or one of its family.
    pub(crate) fn run(
        &self,
        by: ScriptBy,
        mut args: Args<'_>,
        allow_oom: &dyn Fn(),
        permits: Permits<'_>,
        now: larder::SteadyTime,
        dispatch: Dispatch<'_>,
    ) -> Outcome {
        const UNKNOWN: &str = "NOSCRIPT No matching script. Please use EVAL.";
        let first = args.bytes()?;
        require(matches!(by, ScriptBy::Source) || first.len() == cache::SHA_DIGITS, UNKNOWN)?;
        let count =
            usize::try_from(args.integer()?).or(Err("ERR Number of keys can't be negative"))?;
        let (keys, arguments) = (args.rest().split_at_checked(count))
            .ok_or("ERR Number of keys can't be greater than number of args")?;
        let script = match by {
            ScriptBy::Source => self.add(first, Keep::WhileRecent)?,
            ScriptBy::Sha => self.cache.lock().get_for_use(first).ok_or(UNKNOWN)?,
        };
        let access = if args.command.has(Flag::Read) { Access::Read } else { script.flags.access };
        if script.flags.allows_oom {
            allow_oom();
        }
        let invocation = Invocation { script, keys, arguments, access, allow_oom, permits, now };
        self.with_engine(|engine| engine.run(&invocation, dispatch))
    }

    /// Caches `source` until a flush, and gives its SHA-1.
    pub(crate) fn load(&self, source: &[u8]) -> Outcome<Blob> {
        Ok(self.add(source, Keep::UntilFlush)?.sha)
    }

    pub(crate) fn contains(&self, sha: &[u8]) -> bool {
        self.cache.lock().get(sha).is_some()
    }

    pub(crate) fn count(&self) -> usize {
        self.cache.lock().len()
    }

    pub(crate) fn flush(&self) {
        self.cache.lock().clear();
        *self.idle.lock() = None;
    }
}

/// One run of a script.
struct Invocation<'a> {
    script: Script,
    keys: &'a [&'a [u8]],
    arguments: &'a [&'a [u8]],
    access: Access,
    /// `redis.allow_oom`, which lets the script's writes pass the store's limits.
    allow_oom: &'a dyn Fn(),
    /// `redis.acl_check_cmd`.
    permits: Permits<'a>,
    /// `redis.steady_millis`, on which a script can count durations whatever happens to the date.
    now: larder::SteadyTime,
}
