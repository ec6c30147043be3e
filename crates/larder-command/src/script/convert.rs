//! Replies as Lua values and back, by Redis's rules.

use super::guard::{MAX_REPLY_DEPTH, Meter};
use crate::reply::one_line;
use crate::{Protocol, Reply};
use mlua::{Error, Lua, Result, Table, Value};

/// Under RESP2, `reply` has only that protocol's types.
pub(super) fn to_lua(lua: &Lua, reply: Reply, protocol: Protocol) -> Result<Value> {
    let string = |bytes| lua.create_string(bytes).map(Value::String);
    let tagged = |tag: &str, value: Value| lua.create_table_from([(tag, value)]).map(Value::Table);
    let each = |reply| to_lua(lua, reply, protocol);
    let table_of = |pairs: &mut dyn Iterator<Item = (Reply, Reply)>| {
        let table = lua.create_table()?;
        for (key, value) in pairs {
            table.raw_set(each(key)?, each(value)?)?;
        }
        Result::Ok(Value::Table(table))
    };
    match reply {
        Reply::Nil | Reply::NilArray if protocol == Protocol::Resp3 => Ok(Value::Nil),
        Reply::Nil | Reply::NilArray => Ok(Value::Boolean(false)),
        Reply::Status(text) => tagged("ok", string(text)?),
        Reply::Error(text) => tagged("err", string(text)?),
        Reply::Integer(number) => Ok(Value::Number(number as f64)),
        Reply::Double(number) => tagged("double", Value::Number(number)),
        Reply::Bool(truth) => Ok(Value::Boolean(truth)),
        Reply::Bulk(bytes) => string(bytes),
        Reply::Text(text) => {
            let fields = [("format", string("txt".into())?), ("string", string(text)?)];
            tagged("verbatim_string", Value::Table(lua.create_table_from(fields)?))
        }
        Reply::Array(items) | Reply::Push(items) | Reply::Several(items) => {
            let table = lua.create_table_with_capacity(items.len(), 0)?;
            for (index, item) in (1..).zip(items) {
                table.raw_seti(index, each(item)?)?;
            }
            Ok(Value::Table(table))
        }
        Reply::Set(items) => {
            tagged("set", table_of(&mut items.into_iter().map(|item| (item, Reply::Bool(true))))?)
        }
        Reply::Map(pairs) => tagged("map", table_of(&mut pairs.into_iter())?),
    }
}

/// `protocol` is the script's own, which decides what a boolean means.
pub(super) fn to_reply(lua: &Lua, value: &Value, protocol: Protocol) -> Result<Reply> {
    match (ReplyBuilder { meter: Meter::new(lua), protocol }).value(value, 0) {
        Err(Error::StackError) => Ok(Reply::error("ERR reached lua stack limit")),
        reply => reply,
    }
}

/// Tables can share tables, so a small value can stand for a huge reply.
struct ReplyBuilder<'a> {
    meter: Meter<'a>,
    protocol: Protocol,
}

impl ReplyBuilder<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<Reply> {
        self.meter.allocate(size_of::<Reply>())?;
        Ok(match value {
            Value::Boolean(truth) if self.protocol == Protocol::Resp3 => Reply::Bool(*truth),
            Value::Boolean(true) => Reply::Integer(1),
            Value::Integer(number) => Reply::Integer(*number),
            Value::Number(number) if number.abs() < i64::MAX as f64 => {
                Reply::Integer(*number as i64)
            }
            Value::Number(_) => Reply::Integer(i64::MIN),
            Value::String(text) => Reply::Bulk(self.bytes(text)?),
            Value::Table(_) if depth == MAX_REPLY_DEPTH => return Err(Error::StackError),
            Value::Table(table) => self.table(table, depth + 1)?,
            _ => Reply::Nil,
        })
    }

    fn bytes(&mut self, text: &mlua::LuaString) -> Result<larder::Blob> {
        let bytes = text.as_bytes();
        self.meter.allocate(bytes.len())?;
        Ok(bytes[..].into())
    }

    fn table(&mut self, table: &Table, depth: usize) -> Result<Reply> {
        for tag in ["err", "ok", "double", "big_number", "verbatim_string", "map", "set"] {
            return Ok(match (tag, table.raw_get(tag)?) {
                ("err", Value::String(text)) => Reply::error(self.bytes(&text)?),
                ("ok", Value::String(text)) => Reply::status(self.bytes(&text)?),
                ("double", Value::Number(number)) => Reply::Double(number),
                ("double", Value::Integer(number)) => Reply::Double(number as f64),
                ("big_number", Value::String(text)) => Reply::Bulk(one_line(&self.bytes(&text)?)),
                ("verbatim_string", Value::Table(fields)) => {
                    match (fields.raw_get("format")?, fields.raw_get("string")?) {
                        (Value::String(_), Value::String(text)) => Reply::Text(self.bytes(&text)?),
                        _ => continue,
                    }
                }
                ("map", Value::Table(map)) => {
                    self.meter.visit_table()?;
                    let pairs = map.pairs().map(|pair| {
                        let (key, value) = pair?;
                        Ok((self.value(&key, depth)?, self.value(&value, depth)?))
                    });
                    Reply::Map(pairs.collect::<Result<_>>()?)
                }
                ("set", Value::Table(set)) => {
                    self.meter.visit_table()?;
                    let members = set.pairs::<_, Value>().map(|pair| self.value(&pair?.0, depth));
                    Reply::Set(members.collect::<Result<_>>()?)
                }
                _ => continue,
            });
        }
        let items = table.sequence_values().map(|item| self.value(&item?, depth));
        items.collect::<Result<_>>().map(Reply::Array)
    }
}
