//! A script's `struct` table: numbers and strings as the bytes of a C structure.
//!
//! Sizes and the default order of bytes are those of x86-64, on every system.

use super::guard::Meter;
use super::library::{Arguments, MAX_VALUES, define};
use crate::failure::before_zero;
use mlua::{Error, Lua, LuaString, MultiValue, Result, Table, Value};

const MAX_INTEGER_BYTES: usize = 32;

pub(super) fn library(lua: &Lua) -> Result<Table> {
    let library = lua.create_table()?;
    define(lua, &library, "pack", pack)?;
    define(lua, &library, "unpack", unpack)?;
    define(lua, &library, "size", size)?;
    Ok(library)
}

#[derive(Clone, Copy)]
enum Kind {
    Signed,
    Unsigned,
    Float,
    Padding,
    /// So many bytes. A size of zero means a whole string, or as many as the number before says.
    Bytes,
    /// A string that ends in a zero byte.
    Terminated,
    Unknown(u8),
}

struct Field {
    kind: Kind,
    size: usize,
    /// The bytes that come before it, to align it.
    padding: usize,
}

/// A format that is being read, with what it has set so far.
struct Format<'a> {
    meter: Meter<'a>,
    rest: &'a [u8],
    is_big_endian: bool,
    max_alignment: usize,
}

impl<'a> Format<'a> {
    fn new(lua: &'a Lua, text: &'a [u8]) -> Result<Self> {
        let mut meter = Meter::new(lua);
        meter.work(text.len())?;
        Ok(Self { meter, rest: before_zero(text), is_big_endian: false, max_alignment: 1 })
    }

    /// The number that follows an option, if one does.
    fn count(&mut self) -> Result<Option<usize>> {
        let mut count = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            let longer = i32::checked_mul(count.unwrap_or(0), 10)
                .and_then(|tens| tens.checked_add((digit - b'0').into()))
                .ok_or_else(|| Error::runtime("integral size overflow"))?;
            (count, self.rest) = (Some(longer), rest);
        }
        Ok(count.map(|count| count as usize))
    }

    /// The next field, which follows `offset` bytes.
    fn field(&mut self, offset: usize) -> Result<Option<Field>> {
        while let Some(&option) = self.rest.split_off_first() {
            self.meter.work(4)?;
            let integer = if option.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
            let (kind, size) = match option {
                b' ' => continue,
                b'<' | b'>' => {
                    self.is_big_endian = option == b'>';
                    continue;
                }
                b'!' => {
                    self.max_alignment = self.count()?.unwrap_or(8);
                    if self.max_alignment.is_power_of_two() {
                        continue;
                    }
                    let text = format!("alignment {} is not a power of 2", self.max_alignment);
                    return Err(Error::runtime(text));
                }
                b'b' | b'B' => (integer, 1),
                b'h' | b'H' => (integer, 2),
                b'l' | b'L' | b'T' => (integer, 8),
                b'i' | b'I' => match self.count()?.unwrap_or(4) {
                    size @ ..=MAX_INTEGER_BYTES => (integer, size),
                    size => {
                        return Err(Error::runtime(format!(
                            "integral size {size} is larger than limit of {MAX_INTEGER_BYTES}"
                        )));
                    }
                },
                b'f' => (Kind::Float, 4),
                b'd' => (Kind::Float, 8),
                b'x' => (Kind::Padding, 1),
                b'c' => (Kind::Bytes, self.count()?.unwrap_or(1)),
                b's' => (Kind::Terminated, 0),
                other => (Kind::Unknown(other), 0),
            };
            let alignment =
                if let Kind::Bytes = kind { 1 } else { size.clamp(1, self.max_alignment) };
            // This is Redis's rule also for a size, such as 3, that is no power of two.
            let padding = (alignment - (offset & (alignment - 1))) & (alignment - 1);
            return Ok(Some(Field { kind, size, padding }));
        }
        Ok(None)
    }

    /// Adds a number of `size` bytes to `packed`. Those past its 64 bits are zero.
    fn write(&mut self, bits: u64, size: usize, packed: &mut Vec<u8>) -> Result<()> {
        let mut bytes = [0; MAX_INTEGER_BYTES];
        bytes[..8].copy_from_slice(&bits.to_le_bytes());
        if self.is_big_endian {
            bytes[..size].reverse();
        }
        self.meter.append(packed, &bytes[..size])
    }

    /// The low 64 bits of the number in `bytes`.
    fn read(&self, bytes: &[u8]) -> u64 {
        let push = |high: u64, &low| high << 8 | u64::from(low);
        if self.is_big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
    }
}

fn invalid_option(arguments: &Arguments<'_>, option: u8) -> Error {
    arguments.bad(1, &format!("invalid format option '{}'", char::from(option)))
}

fn pack(lua: &Lua, mut arguments: Arguments<'_>) -> Result<LuaString> {
    let text = arguments.string(1)?;
    let text = text.as_bytes();
    let (mut format, mut packed, mut position) = (Format::new(lua, &text)?, Vec::new(), 2);
    // Redis reports a missing value as nil.
    arguments.values.push_back(Value::Nil);
    while let Some(Field { kind, size, padding }) = format.field(packed.len())? {
        format.write(0, padding, &mut packed)?;
        match kind {
            Kind::Unknown(option) => return Err(invalid_option(&arguments, option)),
            Kind::Padding => {
                format.write(0, size, &mut packed)?;
                continue;
            }
            Kind::Signed | Kind::Unsigned => {
                format.write(arguments.number(position)? as i128 as u64, size, &mut packed)?;
            }
            Kind::Float => {
                let number = arguments.number(position)?;
                let bits =
                    if size == 4 { (number as f32).to_bits().into() } else { number.to_bits() };
                format.write(bits, size, &mut packed)?;
            }
            Kind::Bytes | Kind::Terminated => {
                let whole = arguments.string(position)?;
                let whole = whole.as_bytes();
                let part = if size == 0 { Some(&whole[..]) } else { whole.get(..size) };
                let part = part.ok_or_else(|| arguments.bad(position + 1, "string too short"))?;
                format.meter.append(&mut packed, part)?;
                format.write(0, matches!(kind, Kind::Terminated).into(), &mut packed)?;
            }
        }
        position += 1;
    }
    lua.create_string(packed)
}

/// The values, and the position of the first byte that was not read.
fn unpack(lua: &Lua, arguments: Arguments<'_>) -> Result<MultiValue> {
    let (text, data) = (arguments.string(1)?, arguments.string(2)?);
    let (text, data) = (text.as_bytes(), data.as_bytes());
    let start = arguments.optional(3, Arguments::integer)?.unwrap_or(1);
    arguments.require(start != 0, 3, "offset must be 1 or greater")?;
    let too_short = || arguments.bad(2, "data string too short");
    let mut offset = usize::try_from(start).map_err(|_| too_short())? - 1;
    let (mut format, mut values) = (Format::new(lua, &text)?, MultiValue::new());
    while let Some(Field { kind, mut size, padding }) = format.field(offset)? {
        if values.len() == MAX_VALUES {
            return Err(Error::runtime("stack overflow (too many results)"));
        }
        let rest = data.get(offset.saturating_add(padding)..).ok_or_else(too_short)?;
        if let (Kind::Bytes, 0) = (kind, size) {
            let number = lua.coerce_number(values.pop_back().unwrap_or_default())?;
            let number =
                number.ok_or_else(|| Error::runtime("format 'c0' needs a previous size"))?;
            size = usize::try_from(number as i64).map_err(|_| too_short())?;
        } else if let Kind::Terminated = kind {
            let end = memchr::memchr(0, rest);
            size = 1 + end.ok_or_else(|| Error::runtime("unfinished string in data"))?;
        }
        let bytes = rest.get(..size).ok_or_else(too_short)?;
        format.meter.work(size)?;
        offset += padding + size;
        values.push_back(match kind {
            Kind::Unknown(option) => return Err(invalid_option(&arguments, option)),
            Kind::Padding => continue,
            Kind::Unsigned => Value::Number(format.read(bytes) as f64),
            Kind::Signed => {
                let unused_bits = 64 - 8 * size.clamp(1, 8);
                Value::Integer((format.read(bytes) << unused_bits).cast_signed() >> unused_bits)
            }
            Kind::Float if size == 4 => {
                Value::Number(f32::from_bits(format.read(bytes) as u32).into())
            }
            Kind::Float => Value::Number(f64::from_bits(format.read(bytes))),
            Kind::Bytes => Value::String(lua.create_string(bytes)?),
            Kind::Terminated => Value::String(lua.create_string(&bytes[..size - 1])?),
        });
    }
    values.push_back(Value::Number(offset as f64 + 1.0));
    Ok(values)
}

fn size(lua: &Lua, arguments: Arguments<'_>) -> Result<f64> {
    let text = arguments.string(1)?;
    let text = text.as_bytes();
    let (mut format, mut total) = (Format::new(lua, &text)?, 0);
    while let Some(Field { kind, size, padding }) = format.field(total)? {
        match (kind, size) {
            (Kind::Terminated, _) => return Err(arguments.bad(1, "option 's' has no fixed size")),
            (Kind::Bytes, 0) => return Err(arguments.bad(1, "option 'c0' has no fixed size")),
            // Redis passes over an unknown letter or digit here.
            (Kind::Unknown(option), _) if !option.is_ascii_alphanumeric() => {
                return Err(invalid_option(&arguments, option));
            }
            _ => total = total.saturating_add(padding + size),
        }
    }
    Ok(total as f64)
}
