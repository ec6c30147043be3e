//! All that a script can reach.
//!
//! Its globals are a list of what is allowed, so there is no way to a file, a process, a module or
//! bytecode. They and the libraries are seen through empty tables that refuse writes, so one script
//! leaves nothing behind for the next.

use super::engine::current_line;
use super::redis::Raised;
use super::{bit, guard, json, redis, strings};
use mlua::chunk::ChunkMode;
use mlua::{Error, Function, IntoLuaMulti, Lua, LuaString, MultiValue, Result, Table, Value};

const UNCHANGED: [&str; 14] = [
    "_VERSION",
    "assert",
    "error",
    "getmetatable",
    "ipairs",
    "next",
    "pairs",
    "rawequal",
    "rawget",
    "select",
    "setmetatable",
    "tonumber",
    "tostring",
    "type",
];
const READ_ONLY: &str = "Attempt to modify a readonly table";

pub(super) struct Sandbox {
    /// The globals as a script sees them.
    pub(super) environment: Table,
    /// The tables behind `environment` and its `redis`.
    pub(super) globals: Table,
    pub(super) redis: Table,
}

impl Sandbox {
    pub(super) fn new(lua: &Lua) -> Result<Self> {
        let (stock, globals, redis) = (lua.globals(), lua.create_table()?, redis::library(lua)?);
        for name in UNCHANGED {
            globals.raw_set(name, stock.get::<Value>(name)?)?;
        }
        let views = lua.create_table()?;
        let read_only = |table: &Table| {
            let refuse = lua.create_function(|_, ()| Err::<(), _>(Error::runtime(READ_ONLY)))?;
            let view = lua.create_table()?;
            view.set_metatable(Some(hidden_metatable(lua, table)?))?;
            view.metatable().map(|meta| meta.raw_set("__newindex", refuse)).transpose()?;
            views.raw_set(&view, true)?;
            Result::Ok(view)
        };

        let (string, table): (Table, Table) = (stock.get("string")?, stock.get("table")?);
        strings::replace_unbounded(lua, &string)?;
        lua.set_type_metatable::<LuaString>(Some(hidden_metatable(lua, &string)?));
        guard_raw_access(lua, &globals, &table, &views)?;
        guard_protected_calls(lua, &globals)?;
        let libraries = [
            ("string", string),
            ("table", table),
            ("math", stock.get("math")?),
            ("bit", bit::library(lua)?),
            ("cjson", json::library(lua)?),
            ("redis", redis.clone()),
            ("_G", globals.clone()),
        ];
        for (name, library) in libraries {
            globals.raw_set(name, read_only(&library)?)?;
        }
        let environment: Table = globals.raw_get("_G")?;
        globals.raw_set("loadstring", lua.create_function(load_text)?.bind(&environment)?)?;

        let undefined = lua.create_function(|_, (_, name): (Value, LuaString)| {
            let name = name.display();
            let text = format!("Script attempted to access nonexistent global variable '{name}'");
            Err::<(), _>(Error::runtime(text))
        })?;
        globals.set_metatable(Some(lua.create_table_from([("__index", undefined)])?))?;
        Ok(Self { environment, globals, redis })
    }
}

fn hidden_metatable(lua: &Lua, index: &Table) -> Result<Table> {
    lua.create_table_from([
        ("__index", Value::Table(index.clone())),
        ("__metatable", Value::Boolean(false)),
    ])
}

fn load_text(lua: &Lua, (environment, source): (Table, LuaString)) -> Result<MultiValue> {
    let source = source.as_bytes();
    let chunk = lua.load(&source[..]).set_name("=loadstring").set_mode(ChunkMode::Text);
    match chunk.set_environment(environment).into_function() {
        Err(Error::SyntaxError { message, .. }) => (Value::Nil, message).into_lua_multi(lua),
        function => function?.into_lua_multi(lua),
    }
}

/// The functions that ignore metatables, and those whose arithmetic overflows on extreme positions.
fn guard_raw_access(lua: &Lua, globals: &Table, library: &Table, views: &Table) -> Result<()> {
    let views = views.clone();
    let writable = move |table: &Table| match views.raw_get(table)? {
        true => Err(Error::runtime(READ_ONLY)),
        false => Ok(()),
    };
    let check = writable.clone();
    let rawset = move |_: &Lua, (table, key, value): (Table, Value, Value)| {
        check(&table)?;
        table.raw_set(key, value).map(|()| table)
    };
    globals.raw_set("rawset", lua.create_function(rawset)?)?;

    let stock_insert: Function = library.get("insert")?;
    let insert = move |lua: &Lua, (table, mut rest): (Table, MultiValue)| {
        writable(&table)?;
        match rest.len() {
            1 => table.raw_push(rest.pop_front()),
            2 if lua.unpack::<i32>(rest[0].clone())? < 0 => {
                Err(Error::runtime("position out of bounds"))
            }
            _ => stock_insert.call((table, rest)),
        }
    };
    library.raw_set("insert", lua.create_function(insert)?)?;

    let unpack = |_: &Lua, (table, first, last): (Table, Option<i64>, Option<i64>)| {
        let (first, last) = (first.unwrap_or(1), last.unwrap_or(table.raw_len() as i64));
        if last.saturating_sub(first) >= 8_000 {
            return Err(Error::runtime("too many results to unpack"));
        }
        (first..=last).map(|index| table.raw_get::<Value>(index)).collect::<Result<MultiValue>>()
    };
    globals.raw_set("unpack", lua.create_function(unpack)?)?;

    // The other options would change the collector for later scripts.
    let collect = |lua: &Lua, option: Option<String>| match option.as_deref() {
        Some("count") => Ok(lua.used_memory() as f64 / 1_024.0),
        None | Some("collect" | "step") => guard::check(lua).and(lua.gc_collect()).map(|()| 0.0),
        Some(other) => Err(Error::runtime(format!("collectgarbage has no option '{other}'"))),
    };
    globals.raw_set("collectgarbage", lua.create_function(collect)?)
}

/// `pcall` and `xpcall` that let a limit's error through.
fn guard_protected_calls(lua: &Lua, globals: &Table) -> Result<()> {
    let stock: Function = lua.globals().get("pcall")?;
    let pcall = move |lua: &Lua, arguments: MultiValue| {
        let mut results: MultiValue = guard::nested(lua, || stock.call(arguments))?;
        if let [Value::Boolean(false), error] = results.make_contiguous() {
            stop_at_a_limit(lua, error)?;
            if let Value::Error(cause) = error {
                *error = Value::String(caught_text(lua, cause)?);
            }
        }
        Ok(results)
    };
    globals.raw_set("pcall", lua.create_function(pcall.clone())?)?;

    // Lua's own would run the handler inside the hook that keeps time, where nothing could stop it.
    let xpcall = move |lua: &Lua, (function, handler): (Value, Function)| {
        let mut results = pcall(lua, [function].into_iter().collect())?;
        if let [Value::Boolean(false), error] = results.make_contiguous() {
            *error = guard::nested(lua, || handler.call(&*error))?;
        }
        Ok(results)
    };
    globals.raw_set("xpcall", lua.create_function(xpcall)?)
}

/// Fails if `error` means that the script must stop.
pub(super) fn stop_at_a_limit(lua: &Lua, error: &Value) -> Result<()> {
    let out_of_memory = match error {
        Value::String(text) => *text == "not enough memory",
        Value::Error(error) => matches!(innermost(error), Error::MemoryError(_)),
        _ => false,
    };
    if out_of_memory { Err(guard::out_of_memory(lua)) } else { guard::check(lua) }
}

/// An error from Rust, as the string that `pcall` gives.
fn caught_text(lua: &Lua, error: &Error) -> Result<LuaString> {
    lua.create_string(match innermost(error).downcast_ref() {
        Some(Raised(text)) => text.to_vec(),
        None => {
            format!("user_script:{}: {}", current_line(lua).unwrap_or(1), root_cause(error)).into()
        }
    })
}

pub(super) fn innermost(error: &Error) -> &Error {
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
