//! A script's `redis` table.

use super::cache::sha1_hex;
use super::guard::{self, Meter};
use super::library::{Arguments, define};
use super::{Access, Dispatch, Permits, convert, errors};
use crate::failure::{Failure, before_zero};
use crate::table::Words;
use crate::{Protocol, Reply, format_double};
use larder::Blob;
use mlua::{Error, Lua, LuaString, MultiValue, Result, Scope, Table, Value};
use std::cell::Cell;

const NOT_WORDS: &str = "ERR Lua redis lib command arguments must be strings or integers";

/// An error reply, whose `text` starts with its code.
fn error_table(lua: &Lua, text: impl AsRef<[u8]>) -> Result<Table> {
    lua.create_table_from([("err", lua.create_string(text)?)])
}

/// The error that raises an [`error_table`].
fn raise(lua: &Lua, text: impl AsRef<[u8]>) -> Error {
    error_table(lua, text).map_or_else(|error| error, |table| errors::throw(lua, table))
}

fn ensure(lua: &Lua, condition: bool, text: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(raise(lua, text)) }
}

/// The part of the table that is the same for every run.
pub(super) fn library(lua: &Lua) -> Result<Table> {
    let redis = lua.create_table_from([
        ("LOG_DEBUG", 0),
        ("LOG_VERBOSE", 1),
        ("LOG_NOTICE", 2),
        ("LOG_WARNING", 3),
        ("REPL_NONE", 0),
        ("REPL_AOF", 1),
        ("REPL_REPLICA", 2),
        ("REPL_SLAVE", 2),
        ("REPL_ALL", 3),
        ("REDIS_VERSION_NUM", 0x08_08_00),
    ])?;
    redis.raw_set("REDIS_VERSION", "8.8.0")?;
    define(lua, &redis, "sha1hex", sha1hex)?;
    define(lua, &redis, "status_reply", |lua, arguments| {
        with_only_string(lua, &arguments, |text| lua.create_table_from([("ok", text)]))
    })?;
    define(lua, &redis, "error_reply", |lua, arguments| {
        with_only_string(lua, &arguments, |text| error_table(lua, with_code(&text.as_bytes())))
    })?;
    // There is no server log, replica or debugger, but scripts written for Redis call these.
    define(lua, &redis, "log", check_log)?;
    define(lua, &redis, "set_repl", check_set_repl)?;
    define(lua, &redis, "replicate_commands", |_, _| Ok(true))?;
    define(lua, &redis, "breakpoint", |_, _| Ok(false))?;
    define(lua, &redis, "debug", |_, _| Ok(()))?;
    Ok(redis)
}

fn sha1hex(lua: &Lua, arguments: Arguments<'_>) -> Result<String> {
    ensure(lua, arguments.len() == 1, "ERR wrong number of arguments")?;
    let text = lua.coerce_string(arguments.get(1))?;
    let text = text.as_ref().map(LuaString::as_bytes);
    let bytes = text.as_deref().unwrap_or_default();
    Meter::new(lua).work(bytes.len())?;
    Ok(sha1_hex(bytes))
}

/// What `reply` makes of the one argument, or an error reply if that is no string.
fn with_only_string(
    lua: &Lua,
    arguments: &Arguments<'_>,
    reply: impl FnOnce(LuaString) -> Result<Table>,
) -> Result<Table> {
    match arguments.get(1) {
        Value::String(text) if arguments.len() == 1 => reply(text),
        _ => error_table(lua, "ERR wrong number or type of arguments"),
    }
}

/// The first of several words is the code. A single one gets `ERR`.
fn with_code(text: &[u8]) -> Vec<u8> {
    let text = before_zero(text.strip_prefix(b"-").unwrap_or(text));
    let space = memchr::memchr(b' ', text);
    let (code, mut message) =
        space.map_or((&b"ERR"[..], text), |at| (&text[..at], &text[at + 1..]));
    while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = message {
        message = rest;
    }
    [code, b" ", message].concat()
}

fn check_log(lua: &Lua, arguments: Arguments<'_>) -> Result<()> {
    ensure(lua, arguments.len() >= 2, "ERR redis.log() requires two arguments or more.")?;
    let level = lua.coerce_number(arguments.get(1))?;
    let level =
        level.ok_or_else(|| raise(lua, "ERR First argument must be a number (log level)."))?;
    ensure(lua, (0..=3).contains(&(level as i64)), "ERR Invalid log level.")
}

fn check_set_repl(lua: &Lua, arguments: Arguments<'_>) -> Result<()> {
    const INVALID: &str =
        "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.";
    ensure(lua, (0..=3).contains(&only_integer(lua, arguments.values, "set_repl")?), INVALID)
}

/// The one argument of the function `name`, which counts as zero if it is no number.
fn only_integer(lua: &Lua, mut values: MultiValue, name: &str) -> Result<i64> {
    let value = values.pop_front().filter(|_| values.is_empty());
    let value =
        value.ok_or_else(|| raise(lua, format!("ERR redis.{name}() requires one argument.")))?;
    Ok(lua.coerce_number(value)?.unwrap_or(0.0) as i64)
}

/// Runs one script's commands.
pub(super) struct Calls<'a> {
    dispatch: Dispatch<'a>,
    permits: Permits<'a>,
    access: Access,
    protocol: Cell<Protocol>,
}

impl<'a> Calls<'a> {
    pub(super) fn new(dispatch: Dispatch<'a>, permits: Permits<'a>, access: Access) -> Self {
        Self { dispatch, permits, access, protocol: Cell::default() }
    }

    /// The protocol that the script has chosen for its own calls.
    pub(super) fn protocol(&self) -> Protocol {
        self.protocol.get()
    }

    /// Adds to `redis` the functions that last as long as `scope`.
    pub(super) fn install<'scope, 'env>(
        &'env self,
        scope: &'scope Scope<'scope, 'env>,
        redis: &Table,
    ) -> Result<()> {
        let call = |lua: &Lua, values| match self.call(lua, values)? {
            Reply::Error(text) => Err(raise(lua, text)),
            reply => convert::to_lua(lua, reply, self.protocol()),
        };
        let pcall =
            |lua: &Lua, values| convert::to_lua(lua, self.call(lua, values)?, self.protocol());
        let setresp = |lua: &Lua, values| {
            self.protocol.set(match only_integer(lua, values, "setresp")? {
                2 => Protocol::Resp2,
                3 => Protocol::Resp3,
                _ => return Err(raise(lua, "ERR RESP version must be 2 or 3.")),
            });
            Ok(())
        };
        let check = |lua: &Lua, values| {
            let words = words(lua, values)?.ok_or_else(|| raise(lua, NOT_WORDS))?;
            let words: Words<'_> = words.iter().map(Blob::as_bytes).collect();
            (self.permits)(&words).map_err(|failure| {
                let error = convert::to_lua(lua, failure.into(), Protocol::Resp2);
                error.map_or_else(|error| error, |table| errors::throw(lua, table))
            })
        };
        redis.raw_set("acl_check_cmd", scope.create_function(check)?)?;
        redis.raw_set("call", scope.create_function(call)?)?;
        redis.raw_set("pcall", scope.create_function(pcall)?)?;
        redis.raw_set("setresp", scope.create_function(setresp)?)
    }

    fn call(&self, lua: &Lua, values: MultiValue) -> Result<Reply> {
        guard::check(lua)?;
        let Some(words) = words(lua, values)? else { return Ok(Reply::error(NOT_WORDS)) };
        let words: Words<'_> = words.iter().map(Blob::as_bytes).collect();
        let reply = match (self.dispatch)(&words, self.access, self.protocol()) {
            Err(Failure::Exceeded(limit)) => return Err(guard::stop(lua, limit)),
            Err(_) => return Err(guard::abandon(lua)),
            Ok(reply) => reply,
        };
        Ok(if self.protocol() == Protocol::Resp2 { reply.into_resp2() } else { reply })
    }
}

/// A command's words, if `values` are all strings and numbers.
fn words(lua: &Lua, values: MultiValue) -> Result<Option<Vec<Blob>>> {
    let (mut meter, mut words) = (Meter::new(lua), Vec::with_capacity(values.len()));
    for value in values {
        words.push(match value {
            Value::String(text) => {
                let text = text.as_bytes();
                meter.allocate(text.len())?;
                Blob::from(&text[..])
            }
            Value::Integer(number) => format_double(number as f64),
            Value::Number(number) => format_double(number),
            _ => return Ok(None),
        });
    }
    Ok(Some(words))
}
