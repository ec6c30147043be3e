//! A script's `cmsgpack` table: Lua's values as MessagePack, without its binary and extension types.

use super::errors;
use super::guard::{MAX_DATA_DEPTH, Meter};
use super::library::{Arguments, MAX_VALUES, as_number, define};
use super::views::Views;
use mlua::{Error, Lua, MultiValue, Result, Table, Value};
use rmp::Marker;
use rmp::encode::{self, ByteBuf};

/// Redis packs a table that lies deeper as nil, and scripts count on that for one that holds itself.
const PACKED_DEPTH: usize = 16;

pub(super) fn library(lua: &Lua, views: &Views) -> Result<Table> {
    let library =
        lua.create_table_from([("_NAME", "cmsgpack"), ("_VERSION", "lua-cmsgpack 0.4.0")])?;
    let views = views.clone();
    define(lua, &library, "pack", move |lua, arguments| {
        arguments.require(arguments.len() > 0, 0, "MessagePack pack needs input.")?;
        let mut packer = Packer { meter: Meter::new(lua), views: &views, bytes: ByteBuf::new() };
        arguments.values.into_iter().try_for_each(|value| packer.value(value, 0))?;
        lua.create_string(packer.bytes.as_slice())
    })?;
    define(lua, &library, "unpack", |lua, arguments| unpack(lua, &arguments, 0, 0))?;
    define(lua, &library, "unpack_one", |lua, arguments| {
        unpack(lua, &arguments, 1, arguments.optional(2, Arguments::integer)?.unwrap_or(0))
    })?;
    define(lua, &library, "unpack_limit", |lua, arguments| {
        let limit = arguments.integer(2)?;
        unpack(lua, &arguments, limit, arguments.optional(3, Arguments::integer)?.unwrap_or(0))
    })?;
    Ok(library)
}

struct Packer<'a> {
    meter: Meter<'a>,
    views: &'a Views,
    bytes: ByteBuf,
}

fn length(count: usize) -> Result<u32> {
    count.try_into().map_err(|_| Error::runtime("MessagePack has no length over 4294967295."))
}

impl Packer<'_> {
    /// Counts what `write` adds, which is at most nine bytes. A `ByteBuf` gives no errors.
    fn put<T>(&mut self, write: impl FnOnce(&mut ByteBuf) -> T) -> Result<()> {
        let before = self.bytes.as_slice().len();
        write(&mut self.bytes);
        self.meter.allocate(self.bytes.as_slice().len() - before)
    }

    fn value(&mut self, value: Value, depth: usize) -> Result<()> {
        match value {
            Value::Boolean(truth) => self.put(|bytes| encode::write_bool(bytes, truth)),
            _ if let Some(number) = as_number(&value) => self.number(number),
            Value::String(text) => {
                let text = text.as_bytes();
                let length = length(text.len())?;
                self.put(|bytes| encode::write_str_len(bytes, length))?;
                self.meter.append(self.bytes.as_mut_vec(), &text)
            }
            Value::Table(table) if depth < PACKED_DEPTH => {
                self.table(&self.views.contents(table)?, depth + 1)
            }
            _ => self.put(encode::write_nil),
        }
    }

    /// In the shortest form that loses nothing.
    fn number(&mut self, number: f64) -> Result<()> {
        if number.fract() == 0.0 && (i64::MIN as f64..-(i64::MIN as f64)).contains(&number) {
            self.put(|bytes| encode::write_sint(bytes, number as i64))
        } else if f64::from(number as f32) == number {
            self.put(|bytes| encode::write_f32(bytes, number as f32))
        } else {
            self.put(|bytes| encode::write_f64(bytes, number))
        }
    }

    /// An array if its keys are 1, 2 and so on, and otherwise a map.
    fn table(&mut self, table: &Table, depth: usize) -> Result<()> {
        self.meter.visit_table()?;
        let (mut count, mut highest) = (0, Some(0));
        for pair in table.pairs::<Value, Value>() {
            self.meter.work(16)?;
            let index = pair?.0.as_usize().filter(|&index| index > 0);
            (count, highest) = (count + 1, highest.zip(index).map(|(old, new)| new.max(old)));
        }
        let length = length(count)?;
        if highest == Some(count) {
            self.put(|bytes| encode::write_array_len(bytes, length))?;
            return (1..=count).try_for_each(|index| self.value(table.raw_get(index)?, depth));
        }
        self.put(|bytes| encode::write_map_len(bytes, length))?;
        table.pairs().try_for_each(|pair| {
            let (key, value) = pair?;
            self.value(key, depth)?;
            self.value(value, depth)
        })
    }
}

/// Up to `limit` values from `offset` on, after the offset of the rest, or -1 if there is none.
///
/// With zero for both, it gives all the values and no offset.
fn unpack(lua: &Lua, arguments: &Arguments<'_>, limit: i64, offset: i64) -> Result<MultiValue> {
    let packed = arguments.string(1)?;
    let (packed, is_whole) = (packed.as_bytes(), limit == 0 && offset == 0);
    let (Ok(limit), Ok(start)) = (usize::try_from(limit), usize::try_from(offset)) else {
        let request = format!("offset of {offset} and limit of {limit}");
        return Err(Error::runtime(format!("Invalid request to unpack with {request}.")));
    };
    let rest = packed.get(start..).ok_or_else(|| {
        Error::runtime(format!("Start offset {start} greater than input length {}.", packed.len()))
    })?;
    let (mut unpacker, mut values) = (Unpacker { meter: Meter::new(lua), rest }, MultiValue::new());
    while !unpacker.rest.is_empty() && (is_whole || values.len() < limit) {
        if values.len() == MAX_VALUES {
            let advice = "too many return values at once; use unpack_one or unpack_limit instead.";
            return Err(Error::runtime(format!("stack overflow ({advice})")));
        }
        values.push_back(unpacker.value()?);
    }
    if !is_whole {
        let left = unpacker.rest.len();
        values.push_front(Value::Integer(if left == 0 {
            -1
        } else {
            (packed.len() - left) as i64
        }));
    }
    Ok(values)
}

/// A table that is partly read. It grows as its values come, so a false length costs nothing.
struct Open {
    table: Table,
    entries_left: u32,
    next: Place,
}

/// What the next value is to its table.
enum Place {
    Index(i64),
    Key,
    ValueOf(Value),
}

enum Item {
    Whole(Value),
    /// The number of entries, and the place of the first value.
    Table(u32, Place),
}

struct Unpacker<'a> {
    meter: Meter<'a>,
    rest: &'a [u8],
}

fn missing_bytes() -> Error {
    Error::runtime("Missing bytes in input.")
}

impl Unpacker<'_> {
    /// It does not recurse, so that deep input fits any thread's stack.
    fn value(&mut self) -> Result<Value> {
        let (lua, mut open) = (self.meter.lua, Vec::new());
        loop {
            let mut value = match self.item()? {
                Item::Whole(value) => value,
                Item::Table(..) if open.len() == MAX_DATA_DEPTH => {
                    return Err(Error::runtime(format!(
                        "Input nests more than {MAX_DATA_DEPTH} arrays and maps."
                    )));
                }
                Item::Table(0, _) => Value::Table(lua.create_table()?),
                Item::Table(entries_left, next) => {
                    open.push(Open { table: lua.create_table()?, entries_left, next });
                    continue;
                }
            };
            // The value may be the last of several tables.
            loop {
                let Some(Open { table, entries_left, next }) = open.pop() else { return Ok(value) };
                let (key, next) = match next {
                    Place::Index(index) => (Value::Integer(index), Place::Index(index + 1)),
                    Place::ValueOf(key) => (key, Place::Key),
                    Place::Key => {
                        open.push(Open { table, entries_left, next: Place::ValueOf(value) });
                        break;
                    }
                };
                table.raw_set(key, value).map_err(|error| errors::rethrow(lua, error))?;
                if entries_left > 1 {
                    open.push(Open { table, entries_left: entries_left - 1, next });
                    break;
                }
                value = Value::Table(table);
            }
        }
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(missing_bytes)?;
        self.rest = rest;
        Ok(*bytes)
    }

    /// An unsigned integer of `N` bytes, which are at most four.
    fn unsigned<const N: usize>(&mut self) -> Result<u32> {
        Ok(self.take::<N>()?.into_iter().fold(0, |high, low| high << 8 | u32::from(low)))
    }

    fn string(&mut self, length: u32) -> Result<Item> {
        let bytes = self.rest.split_off(..length as usize).ok_or_else(missing_bytes)?;
        self.meter.work(bytes.len())?;
        Ok(Item::Whole(Value::String(self.meter.lua.create_string(bytes)?)))
    }

    fn item(&mut self) -> Result<Item> {
        self.meter.work(16)?;
        let array = |length| Item::Table(length, Place::Index(1));
        let map = |length| Item::Table(length, Place::Key);
        let number = |number| Item::Whole(Value::Number(number));
        Ok(match Marker::from_u8(self.take::<1>()?[0]) {
            Marker::Null => Item::Whole(Value::Nil),
            Marker::True => Item::Whole(Value::Boolean(true)),
            Marker::False => Item::Whole(Value::Boolean(false)),
            Marker::FixPos(small) => number(small.into()),
            Marker::FixNeg(small) => number(small.into()),
            Marker::U8 => number(self.unsigned::<1>()?.into()),
            Marker::U16 => number(self.unsigned::<2>()?.into()),
            Marker::U32 => number(self.unsigned::<4>()?.into()),
            Marker::I8 => number(i8::from_be_bytes(self.take()?).into()),
            Marker::I16 => number(i16::from_be_bytes(self.take()?).into()),
            Marker::I32 => number(i32::from_be_bytes(self.take()?).into()),
            // Redis reads both as signed.
            Marker::U64 | Marker::I64 => number(i64::from_be_bytes(self.take()?) as f64),
            Marker::F32 => number(f32::from_be_bytes(self.take()?).into()),
            Marker::F64 => number(f64::from_be_bytes(self.take()?)),
            Marker::FixStr(length) => self.string(length.into())?,
            Marker::Str8 => self.unsigned::<1>().and_then(|length| self.string(length))?,
            Marker::Str16 => self.unsigned::<2>().and_then(|length| self.string(length))?,
            Marker::Str32 => self.unsigned::<4>().and_then(|length| self.string(length))?,
            Marker::FixArray(length) => array(length.into()),
            Marker::Array16 => array(self.unsigned::<2>()?),
            Marker::Array32 => array(self.unsigned::<4>()?),
            Marker::FixMap(length) => map(length.into()),
            Marker::Map16 => map(self.unsigned::<2>()?),
            Marker::Map32 => map(self.unsigned::<4>()?),
            _ => return Err(Error::runtime("Bad data format in input.")),
        })
    }
}
