//! An interpreter, and the run of one script on it.

use super::cache::Script;
use super::guard::{self, Limits};
use super::redis::Calls;
use super::sandbox::Sandbox;
use super::{Dispatch, Invocation, convert, errors};
use crate::Reply;
use crate::failure::{Failure, Outcome};
use mlua::chunk::ChunkMode;
use mlua::{Error, Function, HookTriggers, Lua, LuaOptions, StdLib, Table, Value, VmState};
use std::cell::Cell;

const CHUNK_NAME: &str = "@user_script";
const MAX_COMPILED: usize = 1_000;

pub(super) struct Engine {
    lua: Lua,
    limits: Limits,
    sandbox: Sandbox,
    /// Functions by their script's SHA-1, and how many.
    compiled: (Table, Cell<usize>),
    /// Calls a script, and gives whether it succeeded and its first result or its error.
    catcher: Function,
}

/// The line of the script that raised the last error that nothing caught.
struct FailedLine(usize);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        format!("ERR {}", errors::root_cause(&error)).into()
    }
}

/// The line that the script is at.
fn current_line(lua: &Lua) -> Option<usize> {
    let line_at = |level| {
        lua.inspect_stack(level, |frame| {
            frame.current_line().filter(|_| frame.source().source.as_deref() == Some(CHUNK_NAME))
        })
    };
    (0..8).map_while(line_at).flatten().next()
}

impl Engine {
    pub(super) fn new(limits: Limits) -> mlua::Result<Self> {
        let lua = Lua::new_with(StdLib::NONE, LuaOptions::new())?;
        guard::start(&lua, limits);
        let note_line = lua.create_function(|lua, error: Value| {
            current_line(lua).map(|line| lua.set_app_data(FailedLine(line)));
            Ok(error)
        })?;
        let catcher = "local xpcall, note_line = xpcall, ... \
            return function(script) return xpcall(function() return (script()) end, note_line) end";
        let engine = Self {
            limits,
            sandbox: Sandbox::new(&lua)?,
            compiled: (lua.create_table()?, Cell::new(0)),
            catcher: errors::catcher(&lua, catcher, note_line)?,
            lua,
        };
        engine.lua.set_memory_limit(limits.bytes)?;
        // Coroutines inherit a global hook.
        engine.lua.set_global_hook(HookTriggers::new().every_nth_instruction(500), |lua, _| {
            guard::check(lua).map(|()| VmState::Continue)
        })?;
        Ok(engine)
    }

    /// Whether the next script would find nearly all of its memory free.
    pub(super) fn is_reusable(&self) -> bool {
        let is_light = || self.lua.used_memory() < self.limits.bytes / 4;
        guard::exceeded_limit(&self.lua).is_none()
            && (is_light() || self.lua.gc_collect().is_ok() && is_light())
    }

    pub(super) fn compile(&self, script: &Script) -> Outcome<Function> {
        let (functions, count) = &self.compiled;
        let sha = self.lua.create_string(&script.sha)?;
        if let Some(function) = functions.raw_get(&sha)? {
            return Ok(function);
        }
        let chunk = self.lua.load(&script.code[..]).set_name(CHUNK_NAME).set_mode(ChunkMode::Text);
        let function = chunk.set_environment(self.sandbox.environment.clone()).into_function();
        let function = function.map_err(|error| {
            format!("ERR Error compiling script (new function): {}", errors::root_cause(&error))
        })?;
        if count.replace((count.get() + 1) % MAX_COMPILED) == 0 {
            functions.clear()?;
        }
        functions.raw_set(sha, &function)?;
        Ok(function)
    }

    /// A script's own error is a reply, and keeps its writes. A `Failure` rolls them back.
    pub(super) fn run(&self, invocation: &Invocation<'_>, dispatch: Dispatch<'_>) -> Outcome {
        let function = self.compile(&invocation.script)?;
        guard::start(&self.lua, self.limits);
        self.sandbox.reset();
        self.lua.remove_app_data::<FailedLine>();
        let calls = Calls::new(dispatch, invocation.permits, invocation.access);
        let result = self
            .call(function, invocation, &calls)
            .or_else(|error| self.error_reply(Value::Error(error.into()), &invocation.script));
        match guard::exceeded_limit(&self.lua) {
            Some(limit) => {
                Err(format!("ERR The script reached {limit}, and was rolled back").into())
            }
            None => Ok(result?),
        }
    }

    fn call(
        &self,
        function: Function,
        invocation: &Invocation<'_>,
        calls: &Calls<'_>,
    ) -> mlua::Result<Reply> {
        let (lua, globals) = (&self.lua, &self.sandbox.globals);
        for (name, words) in [("KEYS", invocation.keys), ("ARGV", invocation.arguments)] {
            let strings = words.iter().map(mlua::LuaString::wrap);
            globals.raw_set(name, lua.create_sequence_from(strings)?)?;
        }
        let (succeeded, value) = lua.scope(|scope| {
            calls.install(scope, &self.sandbox.redis)?;
            let allow_oom = scope.create_function(|_, ()| {
                (invocation.allow_oom)();
                Ok(())
            })?;
            self.sandbox.extensions.raw_set("allow_oom", allow_oom)?;
            self.sandbox.extensions.raw_set("steady_millis", invocation.now.as_millis() as f64)?;
            self.catcher.call::<(bool, Value)>(function)
        })?;
        if succeeded {
            convert::to_reply(lua, &value, calls.protocol())
        } else {
            self.error_reply(value, &invocation.script)
        }
    }

    fn error_reply(&self, error: Value, script: &Script) -> mlua::Result<Reply> {
        let line = self.lua.remove_app_data::<FailedLine>().map_or(1, |line| line.0);
        let text = match errors::caught(&self.lua, error)? {
            Value::Table(table) => match self.lua.coerce_string(table.raw_get("err")?)? {
                Some(text) => text.as_bytes().to_vec(),
                None => b"ERR unknown error".into(),
            },
            Value::String(text) => [b"ERR ", &text.as_bytes()[..]].concat(),
            other => format!("ERR {}", other.to_string()?).into(),
        };
        let place = format!(" script: {}, on @user_script:{line}.", script.sha);
        Ok(Reply::error([&text[..], place.as_bytes()].concat()))
    }
}
