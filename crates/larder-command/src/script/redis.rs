//! A script's `redis` table.

use super::cache::sha1_hex;
use super::guard::{self, Meter};
use super::{Access, Dispatch, convert};
use crate::failure::Failure;
use crate::table::Words;
use crate::{Protocol, Reply, format_double};
use larder::Blob;
use mlua::{Error, Lua, LuaString, MultiValue, Result, Scope, Table, Value};
use std::cell::Cell;
use std::fmt;

/// An error reply that `redis.call` raised, which keeps its own code.
#[derive(Debug)]
pub(super) struct Raised(pub(super) Blob);

impl fmt::Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Raised {}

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
    let sha1hex = |_: &Lua, text: LuaString| Ok(sha1_hex(&text.as_bytes()));
    redis.raw_set("sha1hex", lua.create_function(sha1hex)?)?;
    let status = |lua: &Lua, text: LuaString| lua.create_table_from([("ok", text)]);
    redis.raw_set("status_reply", lua.create_function(status)?)?;
    let error = |lua: &Lua, text: LuaString| {
        let text = text.as_bytes();
        let text = text.strip_prefix(b"-").unwrap_or(&text);
        let code: &[u8] = if text.contains(&b' ') { b"" } else { b"ERR " };
        lua.create_table_from([("err", lua.create_string([code, text].concat())?)])
    };
    redis.raw_set("error_reply", lua.create_function(error)?)?;
    // There is no server log and no replica, but scripts written for Redis call these.
    redis.raw_set("log", lua.create_function(|_, ()| Ok(()))?)?;
    redis.raw_set("set_repl", lua.create_function(|_, ()| Ok(()))?)?;
    redis.raw_set("replicate_commands", lua.create_function(|_, ()| Ok(true))?)?;
    Ok(redis)
}

/// Runs one script's commands.
pub(super) struct Calls<'a> {
    dispatch: Dispatch<'a>,
    access: Access,
    protocol: Cell<Protocol>,
}

impl<'a> Calls<'a> {
    pub(super) fn new(dispatch: Dispatch<'a>, access: Access) -> Self {
        Self { dispatch, access, protocol: Cell::default() }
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
            Reply::Error(text) => Err(Error::external(Raised(text))),
            reply => convert::to_lua(lua, reply, self.protocol()),
        };
        let pcall =
            |lua: &Lua, values| convert::to_lua(lua, self.call(lua, values)?, self.protocol());
        let setresp = |_: &Lua, version: i64| {
            self.protocol.set(match version {
                2 => Protocol::Resp2,
                3 => Protocol::Resp3,
                _ => {
                    return Err(Error::external(Raised("ERR RESP version must be 2 or 3.".into())));
                }
            });
            Ok(())
        };
        redis.raw_set("call", scope.create_function(call)?)?;
        redis.raw_set("pcall", scope.create_function(pcall)?)?;
        redis.raw_set("setresp", scope.create_function(setresp)?)
    }

    fn call(&self, lua: &Lua, values: MultiValue) -> Result<Reply> {
        guard::check(lua)?;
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
                _ => {
                    let text = "ERR Lua redis lib command arguments must be strings or integers";
                    return Ok(Reply::error(text));
                }
            });
        }
        let words: Words<'_> = words.iter().map(Blob::as_bytes).collect();
        let reply = match (self.dispatch)(&words, self.access, self.protocol()) {
            Err(Failure::Exceeded(limit)) => return Err(guard::stop(lua, limit)),
            outcome => outcome.unwrap_or_else(Reply::from),
        };
        Ok(if self.protocol() == Protocol::Resp2 { reply.into_resp2() } else { reply })
    }
}
