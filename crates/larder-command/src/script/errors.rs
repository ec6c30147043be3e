//! Errors on their way between a script and Rust.
//!
//! Lua can raise any value, but mlua carries only its own errors through Rust. So the value waits in
//! the registry while [`Thrown`] travels. One place is enough, since no script runs in between.

use super::guard;
use mlua::{Error, Function, IntoLua, IntoLuaMulti, Lua, MultiValue, Result, Value};
use std::fmt;

const THROWN: &str = "thrown";
const PCALL: &str = "pcall";
/// What Lua puts before an error that it blames on a [`catcher`].
const CATCHER_PLACE: &[u8] = b"__catcher:1: ";

#[derive(Debug)]
struct Thrown;

impl fmt::Display for Thrown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a script raised an error")
    }
}

impl std::error::Error for Thrown {}

/// Prepares a new interpreter for [`try_call`].
pub(super) fn start(lua: &Lua) -> Result<()> {
    // The callee has no name here, as it has none under Lua's own `pcall`.
    let source = "local pcall, select, unpack = pcall, select, unpack \
        local function pack(...) return {n = select('#', ...), ...} end \
        local function call(...) return pack((...)(select(2, ...))) end \
        return function(...) \
            local succeeded, results = pcall(call, ...) \
            if succeeded then return true, unpack(results, 1, results.n) end \
            return false, results \
        end";
    lua.set_named_registry_value(PCALL, catcher(lua, source, ())?)
}

/// The function that the one line `source` returns, which lets only one result reach Lua's `pcall`
/// or `xpcall`.
///
/// Those add their status without making room for it. After some twenty results that fails a check
/// which Lua has in a debug build, and the process aborts.
pub(super) fn catcher(lua: &Lua, source: &str, parts: impl IntoLuaMulti) -> Result<Function> {
    lua.load(source).set_name("=__catcher").call(parts)
}

/// The error that raises `value` as it is.
pub(super) fn throw(lua: &Lua, value: impl IntoLua) -> Error {
    lua.set_named_registry_value(THROWN, value).err().unwrap_or_else(|| Error::external(Thrown))
}

/// The error that raises `message` after the caller's place, as Lua's own libraries do.
pub(super) fn throw_here(lua: &Lua, message: &[u8]) -> Error {
    let place_at = |level| {
        lua.inspect_stack(level, |frame| {
            let (source, line) = (frame.source(), frame.current_line());
            // Such a name marks a few lines of Lua that only pass a call on.
            let is_glue = source.source.is_some_and(|name| name.starts_with("=__"));
            let place = source.short_src.zip(line).map(|(name, line)| format!("{name}:{line}: "));
            (!is_glue).then(|| place.unwrap_or_default())
        })
    };
    let place = (1..=2).map_while(place_at).flatten().next().unwrap_or_default();
    match lua.create_string([place.as_bytes(), message].concat()) {
        Ok(text) => throw(lua, text),
        Err(error) => error,
    }
}

/// Raises again what mlua reports of a call into Lua, whose message has its place already.
pub(super) fn rethrow(lua: &Lua, error: Error) -> Error {
    caught(lua, Value::Error(error.into())).map_or_else(|error| error, |value| throw(lua, value))
}

/// The value that was raised, given what Lua caught. It fails if the script must stop.
pub(super) fn caught(lua: &Lua, error: Value) -> Result<Value> {
    let is_out_of_memory = match &error {
        Value::String(text) => *text == "not enough memory",
        Value::Error(error) => matches!(innermost(error), Error::MemoryError(_)),
        _ => false,
    };
    if is_out_of_memory {
        return Err(guard::out_of_memory(lua));
    }
    guard::check(lua)?;
    match error {
        Value::Error(error) if innermost(&error).downcast_ref::<Thrown>().is_some() => {
            let value = lua.named_registry_value(THROWN)?;
            lua.unset_named_registry_value(THROWN).map(|()| value)
        }
        Value::Error(error) => root_cause(&error).into_lua(lua),
        Value::String(text) => match text.as_bytes().strip_prefix(CATCHER_PLACE) {
            Some(message) => lua.create_string(message).map(Value::String),
            None => Ok(Value::String(text.clone())),
        },
        value => Ok(value),
    }
}

/// A call's results, or the value that it raised.
pub(super) type Attempt = std::result::Result<MultiValue, Value>;

/// Calls `catcher`, which answers as `pcall` does, but lets a limit's error through.
pub(super) fn attempt(
    lua: &Lua,
    catcher: &Function,
    arguments: impl IntoLuaMulti,
) -> Result<Attempt> {
    let (succeeded, mut results): (bool, MultiValue) =
        guard::nested(lua, || catcher.call(arguments))?;
    if succeeded {
        return Ok(Ok(results));
    }
    caught(lua, results.pop_front().unwrap_or_default()).map(Err)
}

/// Calls the first of `values` with the others.
pub(super) fn try_call(lua: &Lua, values: impl IntoLuaMulti) -> Result<Attempt> {
    attempt(lua, &lua.named_registry_value(PCALL)?, values)
}

/// [`try_call`], which gives only the first result and passes an error on unchanged.
pub(super) fn call(lua: &Lua, values: impl IntoLuaMulti) -> Result<Value> {
    let mut results = try_call(lua, values)?.map_err(|error| throw(lua, error))?;
    Ok(results.pop_front().unwrap_or_default())
}

fn innermost(error: &Error) -> &Error {
    match error {
        Error::CallbackError { cause, .. } => innermost(cause),
        other => other,
    }
}

/// The message of `error`, without mlua's additions.
pub(super) fn root_cause(error: &Error) -> String {
    match innermost(error) {
        Error::RuntimeError(message) | Error::SyntaxError { message, .. } => {
            message.split("\nstack traceback:").next().unwrap_or_default().into()
        }
        other => other.to_string(),
    }
}
