//! A script's `cjson` table. Unlike JSON libraries for Rust, it passes any bytes through a string.

mod decode;
mod encode;
mod settings;

use super::library::define;
use super::views::Views;
use mlua::{Function, Lua, Result, Table, Value};
pub(super) use settings::{Settings, SharedSettings};

/// The letters that follow a backslash, each with the byte that it stands for.
const ESCAPES: [[u8; 2]; 8] =
    [*b"\"\"", *b"\\\\", *b"//", *b"b\x08", *b"f\x0c", *b"n\n", *b"r\r", *b"t\t"];
/// A metatable with this field makes a table an array, even an empty one.
const ARRAY_MARK: &str = "__is_cjson_array";

/// What the tables from `cjson.new` share.
#[derive(Clone)]
struct Common {
    views: Views,
    /// Lua's own `next`.
    next: Function,
    array_metatable: Table,
}

pub(super) fn library(lua: &Lua, views: &Views, settings: &SharedSettings) -> Result<Table> {
    let common = Common {
        views: views.clone(),
        next: lua.globals().get("next")?,
        array_metatable: views.of(lua, &lua.create_table_from([(ARRAY_MARK, true)])?)?,
    };
    instance(lua, &common, settings)
}

fn instance(lua: &Lua, common: &Common, settings: &SharedSettings) -> Result<Table> {
    let cjson = lua.create_table_from([("_NAME", "cjson"), ("_VERSION", "2.1.0")])?;
    cjson.raw_set("null", Value::NULL)?;
    settings::add(lua, &cjson, settings)?;

    let own = (common.clone(), settings.clone());
    define(lua, &cjson, "encode", move |lua, arguments| {
        arguments.require(arguments.len() == 1, 1, "expected 1 argument")?;
        let settings = *own.1.lock();
        lua.create_string(encode::encode(lua, &own.0, settings, arguments.get(1))?)
    })?;
    let own = (common.clone(), settings.clone());
    define(lua, &cjson, "decode", move |lua, arguments| {
        arguments.require(arguments.len() == 1, 1, "expected 1 argument")?;
        let settings = *own.1.lock();
        decode::decode(lua, &own.0, settings, &arguments.string(1)?.as_bytes())
    })?;
    let common = common.clone();
    define(lua, &cjson, "new", move |lua, _| instance(lua, &common, &SharedSettings::default()))?;
    Ok(cjson)
}
