//! A script's limits. Once one is reached, no `pcall` can catch the error.

use crate::failure::Limit;
use mlua::{Error, Lua, Result};
use std::time::{Duration, Instant};

/// How deep tables may nest in a reply, which bounds our own recursion.
pub(super) const MAX_REPLY_DEPTH: usize = 128;
/// How deep JSON and MessagePack may nest. Each level takes two of mlua's 8,000 references.
pub(super) const MAX_DATA_DEPTH: usize = 1_000;

const ABANDONED: &str = "the script is to run again";

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) time: Duration,
    pub(crate) bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(5), bytes: 256 << 20 }
    }
}

/// The state of the running script, which the interpreter keeps as its app data.
pub(super) struct Guard {
    limits: Limits,
    started: Instant,
    /// Why the script must stop.
    exceeded: Option<String>,
    /// Whether its transaction is to run again, so that nothing more it does will count.
    is_abandoned: bool,
    nested_calls: usize,
}

fn with_guard<R>(lua: &Lua, work: impl FnOnce(&mut Guard) -> R) -> R {
    work(&mut lua.app_data_mut().expect("an interpreter has a guard from its start"))
}

pub(super) fn start(lua: &Lua, limits: Limits) {
    let started = Instant::now();
    lua.set_app_data(Guard {
        limits,
        started,
        exceeded: None,
        is_abandoned: false,
        nested_calls: 0,
    });
}

/// The limit that was reached, if any.
pub(super) fn exceeded_limit(lua: &Lua) -> Option<String> {
    with_guard(lua, |guard| guard.exceeded.clone())
}

/// Fails if the script must stop.
pub(super) fn check(lua: &Lua) -> Result<()> {
    with_guard(lua, |guard| {
        if guard.is_abandoned {
            return Err(Error::runtime(ABANDONED));
        }
        if guard.exceeded.is_none() && guard.started.elapsed() > guard.limits.time {
            guard.exceeded = Some(format!("its time limit of {:?}", guard.limits.time));
        }
        guard.exceeded.as_ref().map_or(Ok(()), |limit| Err(Error::runtime(limit)))
    })
}

/// Runs `call`, which goes from Rust back into the script and so may recurse.
///
/// Lua would allow 200 such calls inside each other, whose frames can outgrow a thread's stack.
pub(super) fn nested<R>(lua: &Lua, call: impl FnOnce() -> Result<R>) -> Result<R> {
    const MAX_NESTED_CALLS: usize = 40;
    let outer = with_guard(lua, |guard| guard.nested_calls);
    if outer == MAX_NESTED_CALLS {
        return Err(Error::runtime("C stack overflow"));
    }
    with_guard(lua, |guard| guard.nested_calls = outer + 1);
    let result = call();
    with_guard(lua, |guard| guard.nested_calls = outer);
    result
}

/// Stops the script, which has reached `limit`.
pub(super) fn stop(lua: &Lua, limit: Limit) -> Error {
    with_guard(lua, |guard| Error::runtime(guard.exceeded.get_or_insert(limit.to_string())))
}

/// Stops the script, whose transaction is to run again. The interpreter stays fit for that.
pub(super) fn abandon(lua: &Lua) -> Error {
    with_guard(lua, |guard| guard.is_abandoned = true);
    Error::runtime(ABANDONED)
}

/// Stops the script for want of memory.
pub(super) fn out_of_memory(lua: &Lua) -> Error {
    stop(lua, Limit::ScriptMemory(with_guard(lua, |guard| guard.limits.bytes)))
}

/// Holds work that is done for a script in Rust, where Lua does not watch, to the same limits.
pub(super) struct Meter<'a> {
    pub(super) lua: &'a Lua,
    bytes_left: usize,
    steps: usize,
}

impl<'a> Meter<'a> {
    pub(super) fn new(lua: &'a Lua) -> Self {
        Self { lua, bytes_left: with_guard(lua, |guard| guard.limits.bytes), steps: 0 }
    }

    /// Counts `steps` of work, each about as costly as looking at a byte.
    #[inline]
    pub(super) fn work(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > 1 << 14 {
            self.steps = 0;
            check(self.lua)?;
        }
        Ok(())
    }

    /// Counts a walk over a table, which can be long even if the table has been emptied.
    pub(super) fn visit_table(&mut self) -> Result<()> {
        self.work(1 << 10)
    }

    /// Counts `bytes` that are about to be allocated.
    pub(super) fn allocate(&mut self, bytes: usize) -> Result<()> {
        self.bytes_left =
            self.bytes_left.checked_sub(bytes).ok_or_else(|| out_of_memory(self.lua))?;
        self.work(1 + bytes)
    }

    pub(super) fn append(&mut self, buffer: &mut Vec<u8>, bytes: &[u8]) -> Result<()> {
        self.allocate(bytes.len())?;
        buffer.extend_from_slice(bytes);
        Ok(())
    }
}
