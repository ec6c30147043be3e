//! `cjson.encode`. It does not recurse, so that deep tables fit any thread's stack.

use super::settings::{InvalidNumbers, Settings};
use super::{ARRAY_MARK, Common, ESCAPES};
use crate::script::guard::{MAX_DATA_DEPTH, Meter};
use crate::script::library::{as_number, type_name};
use mlua::{Error, Lua, Result, Table, Value};

pub(super) fn encode(
    lua: &Lua,
    common: &Common,
    settings: Settings,
    value: Value,
) -> Result<Vec<u8>> {
    let meter = Meter::new(lua);
    let mut encoder = Encoder { meter, common, settings, open: Vec::new(), text: Vec::new() };
    encoder.value(value)?;
    while let Some(open) = encoder.open.pop() {
        encoder.advance(open)?;
    }
    Ok(encoder.text)
}

/// A table that is partly written.
enum Open {
    Array { table: Table, written: usize, length: usize },
    Object { table: Table, last_key: Value },
}

struct Encoder<'a> {
    meter: Meter<'a>,
    common: &'a Common,
    settings: Settings,
    open: Vec<Open>,
    text: Vec<u8>,
}

fn cannot_serialise(kind: &str, reason: &str) -> Error {
    Error::runtime(format!("Cannot serialise {kind}: {reason}"))
}

impl Encoder<'_> {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.meter.append(&mut self.text, bytes)
    }

    /// Writes `value`, or only the start of a table.
    fn value(&mut self, value: Value) -> Result<()> {
        match value {
            _ if value.is_nil() || value.is_null() => self.put(b"null"),
            _ if let Some(number) = as_number(&value) => self.number(number),
            Value::Boolean(truth) => self.put(if truth { b"true" } else { b"false" }),
            Value::String(text) => self.string(&text.as_bytes()),
            Value::Table(table) => self.start(table),
            _ => Err(cannot_serialise(type_name(&value), "type not supported")),
        }
    }

    fn start(&mut self, table: Table) -> Result<()> {
        let depth = self.open.len() + 1;
        if depth > self.settings.encode_max_depth.min(MAX_DATA_DEPTH) {
            return Err(Error::runtime(format!("Cannot serialise, excessive nesting ({depth})")));
        }
        self.meter.visit_table()?;
        let table = self.common.views.contents(table)?;
        let (bracket, open) = match self.array_length(&table)? {
            Some(length) => (b"[", Open::Array { table, written: 0, length }),
            None => (b"{", Open::Object { table, last_key: Value::Nil }),
        };
        self.open.push(open);
        self.put(bracket)
    }

    /// Writes the next entry of `open` and puts it back, or else writes its end.
    fn advance(&mut self, open: Open) -> Result<()> {
        let value = match open {
            Open::Array { written, length, .. } if written == length => return self.put(b"]"),
            Open::Array { table, written, length } => {
                self.put(if written == 0 { b"" } else { b"," })?;
                let value = table.raw_get(written + 1)?;
                self.open.push(Open::Array { table, written: written + 1, length });
                value
            }
            Open::Object { table, last_key } => {
                let (key, value): (Value, Value) = self.common.next.call((&table, &last_key))?;
                if key.is_nil() {
                    return self.put(b"}");
                }
                self.put(if last_key.is_nil() { b"" } else { b"," })?;
                self.name(&key)?;
                self.open.push(Open::Object { table, last_key: key });
                value
            }
        };
        self.value(value)
    }

    fn name(&mut self, key: &Value) -> Result<()> {
        match (key, as_number(key)) {
            (Value::String(text), _) => self.string(&text.as_bytes())?,
            (_, Some(number)) => {
                self.put(b"\"")?;
                self.number(number)?;
                self.put(b"\"")?;
            }
            _ => {
                let reason = "table key must be a number or string";
                return Err(cannot_serialise(type_name(key), reason));
            }
        }
        self.put(b":")
    }

    fn number(&mut self, number: f64) -> Result<()> {
        match self.settings.encode_invalid {
            _ if number.is_finite() => {
                self.put(general(number, self.settings.precision).as_bytes())
            }
            InvalidNumbers::Refused => Err(cannot_serialise("number", "must not be NaN or Inf")),
            InvalidNumbers::Spelled => self.put(number.to_string().to_lowercase().as_bytes()),
            InvalidNumbers::Null => self.put(b"null"),
        }
    }

    fn string(&mut self, mut bytes: &[u8]) -> Result<()> {
        let is_special = |byte: &u8| byte.is_ascii_control() || matches!(byte, b'"' | b'\\' | b'/');
        self.put(b"\"")?;
        while let Some(at) = bytes.iter().position(is_special) {
            self.put(&bytes[..at])?;
            match ESCAPES.iter().find(|escape| escape[1] == bytes[at]) {
                Some(escape) => self.put(&[b'\\', escape[0]])?,
                None => self.put(format!("\\u{:04x}", bytes[at]).as_bytes())?,
            }
            bytes = &bytes[at + 1..];
        }
        self.put(bytes)?;
        self.put(b"\"")
    }

    fn is_marked_as_array(&self, table: &Table) -> Result<bool> {
        if !table.has_metatable() {
            return Ok(false);
        }
        // `metatable` panics if mlua has no room for one more reference. This fails, or makes room.
        drop(self.meter.lua.create_table()?);
        let Some(metatable) = table.metatable() else { return Ok(false) };
        self.common.views.contents(metatable)?.raw_get(ARRAY_MARK)
    }

    /// The length that `table` has as an array, unless it is an object.
    fn array_length(&mut self, table: &Table) -> Result<Option<usize>> {
        if self.is_marked_as_array(table)? {
            return Ok(Some(table.raw_len()));
        }
        let (mut highest, mut count) = (0, 0_usize);
        for pair in table.pairs::<Value, Value>() {
            self.meter.work(16)?;
            let Some(index @ 1..) = pair?.0.as_i32() else { return Ok(None) };
            (highest, count) = (highest.max(index as usize), count + 1);
        }
        let Settings { converts_sparse, sparse_ratio, sparse_safe, .. } = self.settings;
        let is_sparse =
            sparse_ratio > 0 && highest > count.saturating_mul(sparse_ratio).max(sparse_safe);
        if is_sparse && !converts_sparse {
            return Err(cannot_serialise("table", "excessively sparse array"));
        }
        Ok((count > 0 && !is_sparse).then_some(highest))
    }
}

/// A finite `number` as C's `%g` writes it.
fn general(number: f64, precision: usize) -> String {
    fn without_zeros(digits: &str) -> &str {
        if digits.contains('.') {
            digits.trim_end_matches('0').trim_end_matches('.')
        } else {
            digits
        }
    }
    let scientific = format!("{number:.*e}", precision - 1);
    let (digits, exponent) = scientific.split_once('e').expect("`{:e}` writes an exponent");
    let exponent: isize = exponent.parse().expect("an exponent is an integer");
    match (precision - 1).checked_add_signed(-exponent) {
        Some(places) if exponent >= -4 => without_zeros(&format!("{number:.places$}")).into(),
        _ => format!("{}e{exponent:+03}", without_zeros(digits)),
    }
}
