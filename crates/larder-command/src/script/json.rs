//! A script's `cjson` table. Unlike JSON libraries for Rust, it passes any bytes through a string.

use super::guard::{MAX_DEPTH, Meter};
use mlua::{Error, Lua, LuaString, Result, Table, Value};

/// The letters that follow a backslash, each with the byte that it stands for.
const ESCAPES: [[u8; 2]; 8] =
    [*b"\"\"", *b"\\\\", *b"//", *b"b\x08", *b"f\x0c", *b"n\n", *b"r\r", *b"t\t"];

pub(super) fn library(lua: &Lua) -> Result<Table> {
    let encode = lua.create_function(|lua, value: Value| {
        let mut encoder = Encoder { meter: Meter::new(lua), text: Vec::new() };
        encoder.value(&value, 0)?;
        lua.create_string(encoder.text)
    })?;
    let decode = lua.create_function(|lua, text: LuaString| {
        let text = text.as_bytes();
        let mut decoder = Decoder { meter: Meter::new(lua), rest: &text, length: text.len() };
        let value = decoder.value(0)?;
        decoder.rest = decoder.rest.trim_ascii_start();
        if decoder.rest.is_empty() { Ok(value) } else { Err(decoder.expected("the end")) }
    })?;
    let fields = [
        ("encode", Value::Function(encode)),
        ("decode", Value::Function(decode)),
        ("null", Value::NULL),
    ];
    lua.create_table_from(fields)
}

struct Encoder<'a> {
    meter: Meter<'a>,
    text: Vec<u8>,
}

fn cannot_serialise(value: &Value, reason: &str) -> Error {
    let kind = if value.is_integer() { "number" } else { value.type_name() };
    Error::runtime(format!("Cannot serialise {kind}: {reason}"))
}

impl Encoder<'_> {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.meter.append(&mut self.text, bytes)
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        match value {
            _ if value.is_nil() || value.is_null() => self.put(b"null"),
            Value::Boolean(truth) => self.put(if *truth { b"true" } else { b"false" }),
            Value::Number(number) if !number.is_finite() => {
                Err(cannot_serialise(value, "must not be NaN or Inf"))
            }
            Value::Integer(_) | Value::Number(_) => {
                self.put(&self.meter.lua.unpack::<LuaString>(value.clone())?.as_bytes())
            }
            Value::String(text) => self.string(&text.as_bytes()),
            Value::Table(_) if depth == MAX_DEPTH => {
                Err(cannot_serialise(value, "excessive nesting"))
            }
            Value::Table(table) => match array_length(table)? {
                Some(length) => self.array(table, length, depth + 1),
                None => self.object(table, depth + 1),
            },
            _ => Err(cannot_serialise(value, "type not supported")),
        }
    }

    fn string(&mut self, bytes: &[u8]) -> Result<()> {
        self.put(b"\"")?;
        for &byte in bytes {
            match ESCAPES.iter().find(|escape| escape[1] == byte) {
                Some(escape) => self.put(&[b'\\', escape[0]])?,
                None if byte.is_ascii_control() => self.put(format!("\\u{byte:04x}").as_bytes())?,
                None => self.put(&[byte])?,
            }
        }
        self.put(b"\"")
    }

    fn array(&mut self, table: &Table, length: usize, depth: usize) -> Result<()> {
        for index in 1..=length {
            self.put(if index == 1 { b"[" } else { b"," })?;
            self.value(&table.raw_get(index)?, depth)?;
        }
        self.put(b"]")
    }

    fn object(&mut self, table: &Table, depth: usize) -> Result<()> {
        self.put(b"{")?;
        for (index, pair) in table.pairs::<Value, Value>().enumerate() {
            let (key, value) = pair?;
            let name = (self.meter.lua.coerce_string(key.clone())?)
                .ok_or_else(|| cannot_serialise(&key, "table key must be a number or string"))?;
            self.put(if index == 0 { b"" } else { b"," })?;
            self.string(&name.as_bytes())?;
            self.put(b":")?;
            self.value(&value, depth)?;
        }
        self.put(b"}")
    }
}

/// The highest key, if there are some and all are positive integers.
fn array_length(table: &Table) -> Result<Option<usize>> {
    let (mut highest, mut count) = (None, 0);
    for pair in table.pairs::<Value, Value>() {
        let Some(index @ 1..) = pair?.0.as_usize() else { return Ok(None) };
        (highest, count) = (highest.max(Some(index)), count + 1);
    }
    if highest > Some((2 * count).max(10)) {
        return Err(Error::runtime("Cannot serialise table: excessively sparse array"));
    }
    Ok(highest)
}

struct Decoder<'a> {
    meter: Meter<'a>,
    rest: &'a [u8],
    length: usize,
}

impl Decoder<'_> {
    fn expected(&self, what: &str) -> Error {
        let at = self.length - self.rest.len() + 1;
        Error::runtime(format!("Expected {what} but found invalid token at character {at}"))
    }

    fn accept(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(token.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str, what: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.expected(what)) }
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        self.meter.work(16)?;
        if depth > MAX_DEPTH {
            return Err(Error::runtime("Found too many nested data structures"));
        }
        match () {
            () if self.accept("\"") => self.string(),
            () if self.accept("[") => self.table("]", |_, index| Ok(Value::Integer(index)), depth),
            () if self.accept("{") => self.table("}", |decoder, _| decoder.name(), depth),
            () if self.accept("true") => Ok(Value::Boolean(true)),
            () if self.accept("false") => Ok(Value::Boolean(false)),
            () if self.accept("null") => Ok(Value::NULL),
            () => {
                let length =
                    self.rest.iter().take_while(|byte| b"+-.0123456789eE".contains(byte)).count();
                let (digits, rest) = self.rest.split_at(length);
                let number = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
                let number = number.ok_or_else(|| self.expected("value"))?;
                self.rest = rest;
                Ok(Value::Number(number))
            }
        }
    }

    fn name(&mut self) -> Result<Value> {
        self.expect("\"", "object key string")?;
        let name = self.string()?;
        self.expect(":", "colon").map(|()| name)
    }

    fn table(
        &mut self,
        close: &str,
        key: fn(&mut Self, i64) -> Result<Value>,
        depth: usize,
    ) -> Result<Value> {
        let (table, mut count) = (self.meter.lua.create_table()?, 0);
        while !self.accept(close) {
            if count > 0 {
                self.expect(",", "comma or end")?;
            }
            count += 1;
            table.raw_set(key(self, count)?, self.value(depth + 1)?)?;
        }
        Ok(Value::Table(table))
    }

    /// What follows an opening quote.
    fn string(&mut self) -> Result<Value> {
        let mut bytes = Vec::new();
        loop {
            let end = memchr::memchr2(b'"', b'\\', self.rest)
                .ok_or_else(|| self.expected("a closing quote"))?;
            bytes.extend(self.rest.split_off(..end).unwrap_or_default());
            match self.rest {
                [b'"', rest @ ..] => {
                    self.rest = rest;
                    return self.meter.lua.create_string(bytes).map(Value::String);
                }
                [_, letter, rest @ ..]
                    if let Some(escape) = ESCAPES.iter().find(|e| e[0] == *letter) =>
                {
                    bytes.push(escape[1]);
                    self.rest = rest;
                }
                _ => {
                    let character =
                        char::decode_utf16(std::iter::from_fn(|| self.code_unit())).next();
                    let character =
                        character.and_then(|c| c.ok()).ok_or_else(|| self.expected("an escape"))?;
                    bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
                }
            }
        }
    }

    /// An escape such as `\u00e9`.
    fn code_unit(&mut self) -> Option<u16> {
        let (digits, rest) = self.rest.strip_prefix(b"\\u")?.split_at_checked(4)?;
        let add = |unit: u16, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16);
        let unit = digits.iter().try_fold(0, add)?;
        self.rest = rest;
        Some(unit)
    }
}
