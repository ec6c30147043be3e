//! Those of Lua's basic functions that could get round a script's limits, and `coroutine`.

use super::errors::{self, Attempt};
use super::guard::{self, Meter};
use super::library::{Arguments, MAX_VALUES, define, function};
use mlua::chunk::ChunkMode;
use mlua::{Error, Function, IntoLuaMulti, Lua, LuaString, MultiValue, Result, Table, Value};

/// `environment` is the globals as loaded code sees them.
pub(super) fn add(lua: &Lua, globals: &Table, environment: &Table) -> Result<()> {
    define(lua, globals, "pcall", pcall)?;
    define(lua, globals, "xpcall", xpcall)?;
    define(lua, globals, "collectgarbage", collect_garbage)?;

    let outer = environment.clone();
    define(lua, globals, "loadstring", move |lua, arguments| {
        let source = arguments.string(1)?;
        let name = arguments.optional(2, Arguments::string)?.unwrap_or_else(|| source.clone());
        compile(lua, &source.as_bytes(), &name.as_bytes(), &outer)
    })?;
    let outer = environment.clone();
    define(lua, globals, "load", move |lua, arguments| load(lua, &arguments, &outer))?;

    // Rust can hold fewer values than Lua's own `unpack` gives, so it only checks the arguments.
    let glue = "local unpack, stock = ... return function(...) unpack(...) return stock(...) end";
    let parts = (function(lua, check_unpack)?, lua.globals().get::<Function>("unpack")?);
    globals.raw_set("unpack", lua.load(glue).set_name("=__unpack").call::<Function>(parts)?)
}

/// True and the results, or false and the error.
fn with_status(lua: &Lua, attempt: Attempt) -> Result<MultiValue> {
    match attempt {
        Ok(results) => (true, results).into_lua_multi(lua),
        Err(error) => (false, error).into_lua_multi(lua),
    }
}

/// As in Redis, it gives the text of an error reply, and not its table.
fn pcall(lua: &Lua, arguments: Arguments<'_>) -> Result<MultiValue> {
    arguments.any(1)?;
    let mut attempt = errors::try_call(lua, arguments.values)?;
    if let Err(Value::Table(error)) = &attempt
        && let text @ (Value::String(_) | Value::Integer(_) | Value::Number(_)) =
            error.raw_get("err")?
    {
        attempt = Err(text);
    }
    with_status(lua, attempt)
}

/// Lua's own would run the handler inside the hook that keeps time, where nothing could stop it.
fn xpcall(lua: &Lua, arguments: Arguments<'_>) -> Result<MultiValue> {
    let handler = arguments.any(2)?;
    match errors::try_call(lua, arguments.get(1))? {
        Err(error) => match errors::try_call(lua, (handler, error))? {
            Ok(mut results) => (false, results.pop_front()).into_lua_multi(lua),
            Err(_) => (false, "error in error handling").into_lua_multi(lua),
        },
        results => with_status(lua, results),
    }
}

/// The other options would change the collector for later scripts.
fn collect_garbage(lua: &Lua, arguments: Arguments<'_>) -> Result<Value> {
    let read = |arguments: &Arguments<'_>, at| arguments.choice(at, &["collect", "step", "count"]);
    let result = match arguments.optional(1, read)? {
        None | Some(0) => Value::Integer(0),
        Some(1) => Value::Boolean(true),
        Some(_) => return Ok(Value::Number(lua.used_memory() as f64 / 1_024.0)),
    };
    guard::check(lua)?;
    lua.gc_collect().map(|()| result)
}

/// Lua's own arithmetic overflows on extreme positions.
fn check_unpack(_: &Lua, arguments: Arguments<'_>) -> Result<()> {
    let table = arguments.table(1)?;
    let first = arguments.optional(2, Arguments::integer)?.unwrap_or(1);
    let last = arguments.optional(3, Arguments::integer)?.unwrap_or(table.raw_len() as i64);
    if last.saturating_sub(first) >= MAX_VALUES.saturating_sub(arguments.len()) as i64 {
        return Err(Error::runtime("too many results to unpack"));
    }
    let is_in_range = |position: i64| position.unsigned_abs() < i32::MAX as u64;
    arguments.require(is_in_range(first), 2, "position out of bounds")?;
    arguments.require(is_in_range(last), 3, "position out of bounds")
}

/// The function, or nil and the reason. Bytecode is refused, since Lua does not check it.
fn compile(lua: &Lua, source: &[u8], name: &[u8], environment: &Table) -> Result<MultiValue> {
    /// Lua shows less of a name than this.
    const NAME_BYTES: usize = 256;
    guard::check(lua)?;
    let name: Vec<_> = name.iter().copied().take(NAME_BYTES).take_while(|&byte| byte > 0).collect();
    let chunk = lua.load(source).set_name(String::from_utf8_lossy(&name)).set_mode(ChunkMode::Text);
    match chunk.set_environment(environment.clone()).into_function() {
        Err(Error::SyntaxError { message, .. }) => (Value::Nil, message).into_lua_multi(lua),
        function => function?.into_lua_multi(lua),
    }
}

fn load(lua: &Lua, arguments: &Arguments<'_>, environment: &Table) -> Result<MultiValue> {
    let (reader, name) = (arguments.function(1)?, arguments.optional(2, Arguments::string)?);
    let (mut meter, mut source) = (Meter::new(lua), Vec::new());
    loop {
        let piece = match errors::try_call(lua, &reader)? {
            Ok(mut results) => results.pop_front().unwrap_or_default(),
            Err(error) => return (Value::Nil, error).into_lua_multi(lua),
        };
        let is_end = piece.is_nil();
        match lua.coerce_string(piece)?.as_ref().map(LuaString::as_bytes) {
            Some(piece) if !piece.is_empty() => meter.append(&mut source, &piece)?,
            None if !is_end => {
                return (Value::Nil, "reader function must return a string").into_lua_multi(lua);
            }
            _ => break,
        }
    }
    let name = name.as_ref().map(LuaString::as_bytes);
    compile(lua, &source, name.as_deref().unwrap_or(b"=(load)"), environment)
}

/// Lua's `coroutine`, whose `resume` and `wrap` let a limit's error through.
pub(super) fn coroutines(lua: &Lua) -> Result<Table> {
    let library: Table = lua.globals().get("coroutine")?;
    let (create, stock): (Function, Function) = (library.get("create")?, library.get("resume")?);
    // Each coroutine counts its own instructions, so short ones would never look at the time.
    let resume = move |lua: &Lua, arguments: Arguments<'_>| {
        arguments.require(arguments.get(1).is_thread(), 1, "coroutine expected")?;
        guard::check(lua)?;
        errors::attempt(lua, &stock, arguments.values)
    };

    let attempt = resume.clone();
    let resume_or_raise = function(lua, move |lua, arguments| {
        attempt(lua, arguments)?.map_err(|error| match error {
            Value::String(text) => errors::throw_here(lua, &text.as_bytes()),
            other => errors::throw(lua, other),
        })
    })?;
    define(lua, &library, "wrap", move |lua, arguments| {
        let thread = errors::try_call(lua, (&create, arguments.get(1)))?;
        resume_or_raise.bind(thread.map_err(|_| arguments.bad(1, "Lua function expected"))?)
    })?;
    define(lua, &library, "resume", move |lua, arguments| {
        with_status(lua, resume(lua, arguments)?)
    })?;
    Ok(library)
}
