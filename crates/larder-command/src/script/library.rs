//! Functions in Rust that take their arguments, and fail, as Lua's own do.

use super::errors;
use mlua::{Error, Function, IntoLuaMulti, Lua, LuaString, MultiValue, Result, Table, Value};

/// How many values Lua lets a function hold, with its arguments.
pub(super) const MAX_VALUES: usize = 8_000;

/// A function whose [`Error::runtime`]s get the place of their caller.
pub(super) fn function<R: IntoLuaMulti>(
    lua: &Lua,
    body: impl Fn(&Lua, Arguments<'_>) -> Result<R> + Send + 'static,
) -> Result<Function> {
    lua.create_function(move |lua, values| {
        body(lua, Arguments { lua, values }).map_err(|error| match error {
            Error::RuntimeError(message) => errors::throw_here(lua, message.as_bytes()),
            other => other,
        })
    })
}

/// Puts a [`function`] into `library`.
pub(super) fn define<R: IntoLuaMulti>(
    lua: &Lua,
    library: &Table,
    name: &str,
    body: impl Fn(&Lua, Arguments<'_>) -> Result<R> + Send + 'static,
) -> Result<()> {
    library.raw_set(name, function(lua, body)?)
}

/// What Lua's `type` gives.
pub(super) fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Integer(_) => "number",
        Value::LightUserData(_) => "userdata",
        other => other.type_name(),
    }
}

/// The number that `value` is. Lua 5.1 has only floats, but mlua sets the whole ones apart.
pub(super) fn as_number(value: &Value) -> Option<f64> {
    match *value {
        Value::Integer(number) => Some(number as f64),
        Value::Number(number) => Some(number),
        _ => None,
    }
}

/// A call's arguments, whose positions count from 1.
pub(super) struct Arguments<'a> {
    lua: &'a Lua,
    pub(super) values: MultiValue,
}

impl Arguments<'_> {
    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    /// The argument, or nil.
    pub(super) fn get(&self, position: usize) -> Value {
        self.values.get(position - 1).cloned().unwrap_or_default()
    }

    pub(super) fn bad(&self, position: usize, reason: &str) -> Error {
        let called = self.lua.inspect_stack(0, |frame| {
            let names = frame.names();
            (names.name.map(String::from), names.name_what == Some("method"))
        });
        let (name, is_method) = called.unwrap_or_default();
        let name = name.as_deref().unwrap_or("?");
        Error::runtime(match position.saturating_sub(is_method.into()) {
            0 if is_method => format!("calling '{name}' on bad self ({reason})"),
            position => format!("bad argument #{position} to '{name}' ({reason})"),
        })
    }

    pub(super) fn require(&self, condition: bool, position: usize, reason: &str) -> Result<()> {
        if condition { Ok(()) } else { Err(self.bad(position, reason)) }
    }

    pub(super) fn mistyped(&self, position: usize, wanted: &str) -> Error {
        let found = self.values.get(position - 1).map_or("no value", type_name);
        self.bad(position, &format!("{wanted} expected, got {found}"))
    }

    /// An argument that may be nil, but not missing.
    pub(super) fn any(&self, position: usize) -> Result<Value> {
        self.require(position <= self.len(), position, "value expected")?;
        Ok(self.get(position))
    }

    pub(super) fn number(&self, position: usize) -> Result<f64> {
        let number = self.lua.coerce_number(self.get(position))?;
        number.ok_or_else(|| self.mistyped(position, "number"))
    }

    /// A number without its fraction.
    pub(super) fn integer(&self, position: usize) -> Result<i64> {
        Ok(self.number(position)? as i64)
    }

    pub(super) fn string(&self, position: usize) -> Result<LuaString> {
        let text = self.lua.coerce_string(self.get(position))?;
        text.ok_or_else(|| self.mistyped(position, "string"))
    }

    pub(super) fn table(&self, position: usize) -> Result<Table> {
        match self.get(position) {
            Value::Table(table) => Ok(table),
            _ => Err(self.mistyped(position, "table")),
        }
    }

    pub(super) fn function(&self, position: usize) -> Result<Function> {
        match self.get(position) {
            Value::Function(function) => Ok(function),
            _ => Err(self.mistyped(position, "function")),
        }
    }

    /// What `read` makes of an argument, unless that is nil or missing.
    pub(super) fn optional<T>(
        &self,
        position: usize,
        read: fn(&Self, usize) -> Result<T>,
    ) -> Result<Option<T>> {
        let is_given = self.values.get(position - 1).is_some_and(|value| !value.is_nil());
        is_given.then(|| read(self, position)).transpose()
    }

    /// The index in `names` of the argument.
    pub(super) fn choice(&self, position: usize, names: &[&str]) -> Result<usize> {
        let given = self.string(position)?;
        let index = names.iter().position(|name| given == *name);
        index.ok_or_else(|| self.bad(position, &format!("invalid option '{}'", given.display())))
    }
}
