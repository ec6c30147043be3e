//! The functions of Lua's `string` whose time is not bounded by the size of what they make.

use super::errors;
use super::guard::{self, Meter};
use super::library::{Arguments, define, function, type_name};
use super::pattern::{Capture, Matcher};
use mlua::{Error, Function, IntoLuaMulti, Lua, LuaString, MultiValue, Result, Table, Value};
use std::cell::Cell;
use std::ops::Range;

pub(super) fn replace_unbounded(lua: &Lua, string: &Table) -> Result<()> {
    define(lua, string, "rep", repeat)?;
    define(lua, string, "find", find)?;
    define(lua, string, "match", first_match)?;
    define(lua, string, "gmatch", each_match)?;
    string.raw_set("gfind", string.raw_get::<Value>("gmatch")?)?;
    define(lua, string, "gsub", substitute)
}

fn repeat(lua: &Lua, arguments: Arguments<'_>) -> Result<LuaString> {
    let (text, times) = (arguments.string(1)?, arguments.number(2)? as usize);
    let text = text.as_bytes();
    Meter::new(lua).allocate(text.len().saturating_mul(times))?;
    lua.create_string(text.repeat(if text.is_empty() { 0 } else { times }))
}

/// The offset of Lua's position `from`, which counts from 1, or from the end if it is negative.
fn offset(from: Option<f64>, length: usize) -> usize {
    match from.map_or(1, |from| from as isize) {
        back @ ..0 => length.saturating_add_signed(back),
        from => (from as usize).saturating_sub(1).min(length),
    }
}

impl<'a> Matcher<'a> {
    fn new(lua: &'a Lua, subject: &'a [u8]) -> Self {
        Self { meter: Meter::new(lua), subject, captures: Vec::new() }
    }

    /// The first match from `from` on, or only there if `pattern` starts with `^`.
    fn first(&mut self, pattern: &[u8], from: usize) -> Result<Option<Range<usize>>> {
        match pattern.strip_prefix(b"^") {
            Some(pattern) => self.search(pattern, from..from + 1),
            None => self.search(pattern, from..self.subject.len() + 1),
        }
    }

    fn value(&self, capture: &Capture) -> Result<Value> {
        match capture {
            Capture::Open(_) => Err(Error::runtime("unfinished capture")),
            Capture::Position(at) => Ok(Value::Integer(*at as i64 + 1)),
            Capture::Text(span) => {
                self.meter.lua.create_string(&self.subject[span.clone()]).map(Value::String)
            }
        }
    }

    /// The captures, or the whole match if there are none.
    fn values(&self, whole: &Range<usize>) -> Result<MultiValue> {
        let whole = self.captures.is_empty().then(|| Capture::Text(whole.clone()));
        self.captures.iter().chain(&whole).map(|capture| self.value(capture)).collect()
    }

    /// Adds `template` to `text`, with `%0` to `%9` filled in.
    fn expand(&mut self, template: &[u8], whole: &Range<usize>, text: &mut Vec<u8>) -> Result<()> {
        let mut bytes = template.iter();
        while let Some(&byte) = bytes.next() {
            match if byte == b'%' { bytes.next() } else { None } {
                Some(b'0') => self.meter.append(text, &self.subject[whole.clone()])?,
                Some(digit @ b'1'..=b'9') => {
                    let value = self.values(whole)?.remove(usize::from(digit - b'1'));
                    let value = value.ok_or_else(|| Error::runtime("invalid capture index"))?;
                    self.meter
                        .append(text, &self.meter.lua.unpack::<LuaString>(value)?.as_bytes())?;
                }
                escaped => self.meter.append(text, &[*escaped.unwrap_or(&byte)])?,
            }
        }
        Ok(())
    }

    /// Adds to `text` what `gsub` puts in place of the match `whole`.
    fn replace(&mut self, with: &Value, whole: &Range<usize>, text: &mut Vec<u8>) -> Result<()> {
        let lua = self.meter.lua;
        let value = match with {
            Value::Table(table) => {
                let key = self.values(whole)?.pop_front();
                guard::nested(lua, || table.get(key))
                    .map_err(|error| errors::rethrow(lua, error))?
            }
            Value::Function(function) => errors::call(lua, (function, self.values(whole)?))?,
            _ => {
                return self.expand(
                    &lua.unpack::<LuaString>(with.clone())?.as_bytes(),
                    whole,
                    text,
                );
            }
        };
        match value {
            Value::Nil | Value::Boolean(false) => {
                self.meter.append(text, &self.subject[whole.clone()])
            }
            value => {
                let kind = type_name(&value);
                let invalid = || Error::runtime(format!("invalid replacement value (a {kind})"));
                self.meter.append(text, &lua.coerce_string(value)?.ok_or_else(invalid)?.as_bytes())
            }
        }
    }
}

/// The subject, the pattern and the position to start from.
fn search(arguments: &Arguments<'_>) -> Result<(LuaString, LuaString, Option<f64>)> {
    Ok((arguments.string(1)?, arguments.string(2)?, arguments.optional(3, Arguments::number)?))
}

fn find(lua: &Lua, arguments: Arguments<'_>) -> Result<MultiValue> {
    let ((subject, pattern, from), plain) = (search(&arguments)?, lua.unpack(arguments.get(4))?);
    let (subject, pattern) = (subject.as_bytes(), pattern.as_bytes());
    let (mut matcher, from) = (Matcher::new(lua, &subject), offset(from, subject.len()));
    let found = if plain || !pattern.iter().any(|byte| b"^$*+?.([%-".contains(byte)) {
        memchr::memmem::find(&subject[from..], &pattern)
            .map(|at| from + at..from + at + pattern.len())
    } else {
        matcher.first(&pattern, from)?
    };
    let Some(found) = found else { return Value::Nil.into_lua_multi(lua) };
    let captures: Result<MultiValue> = matcher.captures.iter().map(|c| matcher.value(c)).collect();
    (found.start + 1, found.end, captures?).into_lua_multi(lua)
}

fn first_match(lua: &Lua, arguments: Arguments<'_>) -> Result<MultiValue> {
    let (subject, pattern, from) = search(&arguments)?;
    let subject = subject.as_bytes();
    let mut matcher = Matcher::new(lua, &subject);
    match matcher.first(&pattern.as_bytes(), offset(from, subject.len()))? {
        Some(found) => matcher.values(&found),
        None => Value::Nil.into_lua_multi(lua),
    }
}

fn each_match(lua: &Lua, arguments: Arguments<'_>) -> Result<Function> {
    let from = Cell::new(0);
    let next = function(lua, move |lua, arguments| {
        let (subject, pattern) = (arguments.string(1)?, arguments.string(2)?);
        let subject = subject.as_bytes();
        let mut matcher = Matcher::new(lua, &subject);
        let found = matcher.search(&pattern.as_bytes(), from.get()..subject.len() + 1)?;
        let Some(found) = found else { return Ok(MultiValue::new()) };
        from.set(found.end + usize::from(found.is_empty()));
        matcher.values(&found)
    })?;
    // Bound in Lua, since Rust can hold only a few thousand references.
    next.bind((arguments.string(1)?, arguments.string(2)?))
}

fn substitute(lua: &Lua, arguments: Arguments<'_>) -> Result<(LuaString, usize)> {
    let (subject, pattern, with) = (arguments.string(1)?, arguments.string(2)?, arguments.get(3));
    let most = arguments.optional(4, Arguments::number)?;
    let is_valid = matches!(type_name(&with), "string" | "number" | "function" | "table");
    arguments.require(is_valid, 3, "string/function/table expected")?;
    let (subject, pattern) = (subject.as_bytes(), pattern.as_bytes());
    let most = most.map_or(usize::MAX, |most| most as usize);
    let most = if pattern.starts_with(b"^") { most.min(1) } else { most };
    let (mut matcher, mut text) = (Matcher::new(lua, &subject), Vec::new());
    let (mut copied, mut from, mut count) = (0, 0, 0);
    while count < most
        && let Some(found) = matcher.first(&pattern, from)?
    {
        matcher.meter.append(&mut text, &subject[copied..found.start])?;
        matcher.replace(&with, &found, &mut text)?;
        (copied, from, count) = (found.end, found.end + usize::from(found.is_empty()), count + 1);
    }
    matcher.meter.append(&mut text, &subject[copied..])?;
    Ok((lua.create_string(text)?, count))
}
