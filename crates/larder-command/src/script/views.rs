//! Tables that a script can read but not change.
//!
//! Lua can intercept a write only to a key that is missing. So a script gets a *view*: an empty table
//! that reads from the real one. Each function that ignores metatables is replaced by one that knows
//! of views, and none gives the real table away.

use super::errors;
use super::library::{Arguments, define, function};
use mlua::{Error, Function, Lua, MultiValue, Result, Table, Value};

const READ_ONLY: &str = "Attempt to modify a readonly table";

#[derive(Clone)]
pub(super) struct Views {
    /// The real table of each view.
    real: Table,
}

impl Views {
    pub(super) fn new(lua: &Lua) -> Result<Self> {
        Ok(Self { real: lua.create_table()? })
    }

    /// A view of `table`, for which `getmetatable` gives a view of the metatable, if there is one.
    pub(super) fn of(&self, lua: &Lua, table: &Table) -> Result<Table> {
        let refuse = function(lua, |_, _| Err::<(), _>(Error::runtime(READ_ONLY)))?;
        let (view, metatable) = (lua.create_table()?, lua.create_table()?);
        metatable.raw_set("__index", table)?;
        metatable.raw_set("__newindex", refuse)?;
        match table.metatable() {
            Some(real) => metatable.raw_set("__metatable", self.of(lua, &real)?)?,
            None => metatable.raw_set("__metatable", false)?,
        }
        view.set_metatable(Some(metatable))?;
        self.real.raw_set(&view, table).map(|()| view)
    }

    fn real(&self, table: &Table) -> Result<Option<Table>> {
        if table.has_metatable() { self.real.raw_get(table) } else { Ok(None) }
    }

    /// The table that holds the contents of `table`. It must not reach the script.
    pub(super) fn contents(&self, table: Table) -> Result<Table> {
        Ok(self.real(&table)?.unwrap_or(table))
    }

    /// The first argument, which must be a table that may be changed.
    fn writable(&self, lua: &Lua, arguments: &Arguments<'_>) -> Result<Table> {
        let table = arguments.table(1)?;
        self.real(&table)?.map_or(Ok(table), |_| Err(errors::throw(lua, READ_ONLY)))
    }

    /// Adds `rawget`, `next`, `pairs` and `getmetatable` to `globals`, and replaces `table.foreach`.
    pub(super) fn add_readers(&self, lua: &Lua, globals: &Table, library: &Table) -> Result<()> {
        let stock = |name| lua.globals().get::<Function>(name);

        let views = self.clone();
        define(lua, globals, "rawget", move |_, arguments| {
            views.contents(arguments.table(1)?)?.raw_get::<Value>(arguments.any(2)?)
        })?;

        let (views, stock_next) = (self.clone(), stock("next")?);
        let next = function(lua, move |lua, arguments| {
            let table = views.contents(arguments.table(1)?)?;
            let entry = stock_next.call::<MultiValue>((table, arguments.get(2)));
            entry.map_err(|error| errors::rethrow(lua, error))
        })?;
        globals.raw_set("next", &next)?;

        // A loop over a script's own table stays in C.
        let (views, stock_next) = (self.clone(), stock("next")?);
        define(lua, globals, "pairs", move |_, arguments| {
            let table = arguments.table(1)?;
            let step = if views.real(&table)?.is_some() { &next } else { &stock_next };
            Ok((step.clone(), table, Value::Nil))
        })?;

        let (views, getmetatable) = (self.clone(), stock("getmetatable")?);
        define(lua, globals, "getmetatable", move |_, arguments| {
            let value = arguments.any(1)?;
            Ok(match (getmetatable.call(&value)?, &value) {
                (Value::Boolean(_), Value::Table(table)) if views.real(table)?.is_some() => {
                    Value::Nil
                }
                (metatable, _) => metatable,
            })
        })?;

        let (views, foreach) = (self.clone(), library.get::<Function>("foreach")?);
        define(lua, library, "foreach", move |lua, arguments| {
            let table = views.contents(arguments.table(1)?)?;
            errors::call(lua, (&foreach, table, arguments.function(2)?))
        })
    }

    /// Adds `rawset` and `setmetatable` to `globals`, and replaces `table.insert`.
    pub(super) fn add_writers(&self, lua: &Lua, globals: &Table, library: &Table) -> Result<()> {
        let views = self.clone();
        define(lua, globals, "rawset", move |lua, arguments| {
            let table = views.writable(lua, &arguments)?;
            let written = table.raw_set(arguments.any(2)?, arguments.any(3)?);
            written.map(|()| table).map_err(|error| errors::rethrow(lua, error))
        })?;

        let (views, setmetatable) = (self.clone(), lua.globals().get::<Function>("setmetatable")?);
        define(lua, globals, "setmetatable", move |lua, arguments| {
            let (table, metatable) = (views.writable(lua, &arguments)?, arguments.get(2));
            let is_valid = metatable.is_table() || metatable.is_nil() && arguments.len() >= 2;
            arguments.require(is_valid, 2, "nil or table expected")?;
            setmetatable.call::<Table>((table, metatable)).map_err(|error| match error {
                Error::RuntimeError(_) => Error::runtime(errors::root_cause(&error)),
                other => other,
            })
        })?;

        let (views, insert) = (self.clone(), library.get::<Function>("insert")?);
        define(lua, library, "insert", move |lua, arguments| {
            let table = views.writable(lua, &arguments)?;
            match arguments.len() {
                2 => table.raw_push(arguments.get(2)),
                // Lua's own would shift every position down to a negative one, however far.
                3 => match i32::try_from(arguments.integer(2)?) {
                    Ok(position @ 0..) => insert.call((table, position, arguments.get(3))),
                    _ => Err(Error::runtime("position out of bounds")),
                },
                _ => Err(Error::runtime("wrong number of arguments to 'insert'")),
            }
        })
    }
}
