//! All that a script can reach.
//!
//! Its globals are a list of what is allowed, so there is no way to a file, a process, a module or
//! bytecode. They and the libraries are read-only, and settings start afresh for each run, so one
//! script leaves nothing behind for the next.

use super::library::function;
use super::random::Random;
use super::views::Views;
use super::{basics, bit, errors, json, msgpack, redis, strings, structs};
use mlua::{Error, Lua, LuaString, Result, StdLib, Table, Value};

const UNCHANGED: [&str; 10] = [
    "_VERSION", "assert", "error", "gcinfo", "ipairs", "rawequal", "select", "tonumber",
    "tostring", "type",
];

pub(super) struct Sandbox {
    /// The globals as a script sees them.
    pub(super) environment: Table,
    /// The tables behind `environment` and its `redis`.
    pub(super) globals: Table,
    pub(super) redis: Table,
    /// The fields of `redis` that only Larder has, which `pairs` does not list.
    pub(super) extensions: Table,
    json_settings: json::SharedSettings,
    random: Random,
}

impl Sandbox {
    pub(super) fn new(lua: &Lua) -> Result<Self> {
        lua.load_std_libs(StdLib::TABLE | StdLib::STRING | StdLib::MATH | StdLib::OS)?;
        errors::start(lua)?;
        let (stock, globals, views) = (lua.globals(), lua.create_table()?, Views::new(lua)?);
        for name in UNCHANGED {
            globals.raw_set(name, stock.get::<Value>(name)?)?;
        }
        let undefined = function(lua, |_, arguments| {
            let name = arguments.string(2)?;
            let name = name.display();
            let text = format!("Script attempted to access nonexistent global variable '{name}'");
            Err::<(), _>(Error::runtime(text))
        })?;
        globals.set_metatable(Some(lua.create_table_from([("__index", undefined)])?))?;
        let environment = views.of(lua, &globals)?;
        globals.raw_set("_G", &environment)?;
        basics::add(lua, &globals, &environment)?;

        let (string, table, math) = (stock.get("string")?, stock.get("table")?, stock.get("math")?);
        let (json_settings, random) = (json::SharedSettings::default(), Random::default());
        let (redis, clock) =
            (redis::library(lua)?, stock.get::<Table>("os")?.get::<Value>("clock")?);
        strings::replace_unbounded(lua, &string)?;
        views.add_readers(lua, &globals, &table)?;
        views.add_writers(lua, &globals, &table)?;
        random.replace_in(lua, &math)?;
        let libraries = [
            ("string", string.clone()),
            ("table", table),
            ("math", math),
            ("coroutine", basics::coroutines(lua)?),
            ("os", lua.create_table_from([("clock", clock)])?),
            ("bit", bit::library(lua)?),
            ("cjson", json::library(lua, &views, &json_settings)?),
            ("cmsgpack", msgpack::library(lua, &views)?),
            ("struct", structs::library(lua)?),
            ("redis", redis.clone()),
        ];
        for (name, library) in libraries {
            globals.raw_set(name, views.of(lua, &library)?)?;
        }

        let extensions = lua.create_table()?;
        redis.set_metatable(Some(lua.create_table_from([("__index", &extensions)])?))?;

        let shown = lua.create_table_from([("__index", globals.raw_get::<Table>("string")?)])?;
        let methods = [("__index", string), ("__metatable", views.of(lua, &shown)?)];
        lua.set_type_metatable::<LuaString>(Some(lua.create_table_from(methods)?));
        Ok(Self { environment, globals, redis, extensions, json_settings, random })
    }

    /// Forgets what the last script has set.
    pub(super) fn reset(&self) {
        *self.json_settings.lock() = json::Settings::default();
        self.random.unseed();
    }
}
