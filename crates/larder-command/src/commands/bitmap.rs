//! Bitmaps.

use crate::failure::{Outcome, SYNTAX, require};
use crate::number::parse_integer;
use crate::table::{Args, Keyword};
use crate::{Command, Flag, Reply};
use larder::MAX_VALUE_BYTES;
use larder::{BitField, BitOp, BitRange, FieldOp, OnOverflow, Scope};

pub(super) const ROWS: &[Command] = commands! { "bitmap":
    "GETBIT" 3 [Read] One, direct(get) "key offset" "Gives one bit." "Bitmap::get";
    "SETBIT" 4 [Write] One, direct(set) "key offset 0|1" "Sets one bit, and gives what it was." "Bitmap::set";
    "BITCOUNT" -2 [Read; Part] One, direct(count) "key [start end [BYTE|BIT]]" "Counts the bits that are set." "Bitmap::count Bitmap::count_in";
    "BITPOS" -3 [Read; Part] One, direct(find) "key 0|1 [start [end [BYTE|BIT]]]" "Finds the first bit with a value." "Bitmap::find";
    "BITOP" -4 [Write; StoresFirst] Range(2, -1, 1), direct(combine) "AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE destination key [key ...]" "Stores a combination of bitmaps." "Bitmap::store_combined Bitmap::store_not";
    "BITFIELD" -2 [Write] One, direct(fields) "key [GET type offset|SET type offset value|INCRBY type offset increment|OVERFLOW WRAP|SAT|FAIL ...]"
        "Reads and writes integers of any width." "Bitmap::apply_fields";
    "BITFIELD_RO" -2 [Read] One, direct(fields) "key [GET type offset ...]" "Reads integers of any width." "Bitmap::get_field";
};

/// An offset in units of `unit_bits`. Commands keep to Redis's limit, though the handle has none.
fn offset(text: &[u8], unit_bits: u32) -> Outcome<u64> {
    let offset = parse_integer(text)
        .and_then(|index| u64::try_from(index).ok()?.checked_mul(unit_bits.into()));
    let offset = offset.filter(|offset| offset / 8 < MAX_VALUE_BYTES as u64);
    offset.ok_or("ERR bit offset is not an integer or out of range".into())
}

fn get(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.bitmap(args.bytes()?).get(offset(args.bytes()?, 1)?)?.into())
}

fn set(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (bitmap, offset) = (db.bitmap(args.bytes()?), offset(args.bytes()?, 1)?);
    let value = args.accept_any(&[("0", false), ("1", true)]);
    Ok(bitmap.set(offset, value.ok_or("ERR bit is not an integer or out of range")?)?.into())
}

type Unit = fn(std::ops::RangeInclusive<i64>) -> BitRange;

fn unit(args: &mut Args<'_>) -> Outcome<Unit> {
    let units: [(_, Unit); 2] = [("BYTE", BitRange::bytes), ("BIT", BitRange::bits)];
    Ok(args.last(|args| args.one_of(&units))?.unwrap_or(BitRange::bytes))
}

fn count(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let bitmap = db.bitmap(args.bytes()?);
    match args.len() {
        0 => Ok(bitmap.count()?.into()),
        2 | 3 => {
            let range = args.integer()?..=args.integer()?;
            Ok(bitmap.count_in(unit(&mut args)?(range))?.into())
        }
        _ => Err(SYNTAX),
    }
}

fn find(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (bitmap, value) = (db.bitmap(args.bytes()?), args.integer()?);
    require(matches!(value, 0 | 1), "ERR The bit argument must be 1 or 0.")?;
    let range = match args.len() {
        0 => BitRange::bytes(..),
        1 => BitRange::bytes(args.integer()?..),
        2 | 3 => {
            let (start, mut end) = (args.integer()?, args.split(1)?);
            unit(&mut args)?(start..=end.integer()?)
        }
        _ => return Err(SYNTAX),
    };
    Ok(bitmap.find(value == 1, range)?.map_or(Reply::Integer(-1), Reply::from))
}

fn combine(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (name, target, sources) =
        (Keyword::new(args.bytes()?), db.bitmap(args.bytes()?), args.rest());
    let (op, fewest) = match &*name {
        b"NOT" => {
            require(sources.len() == 1, "ERR BITOP NOT must be called with a single source key.")?;
            return Ok(target.store_not(sources[0])?.into());
        }
        b"AND" => (BitOp::And, 1),
        b"OR" => (BitOp::Or, 1),
        b"XOR" => (BitOp::Xor, 1),
        b"ONE" => (BitOp::ExactlyOne, 1),
        b"DIFF" => (BitOp::OnlyFirst, 2),
        b"DIFF1" => (BitOp::OnlyRest, 2),
        b"ANDOR" => (BitOp::FirstAndAny, 2),
        _ => return Err(SYNTAX),
    };
    if sources.len() < fewest {
        return Err(format!(
            "ERR BITOP {} must be called with at least two source keys.",
            name.escape_ascii()
        )
        .into());
    }
    Ok(target.store_combined(op, sources)?.into())
}

/// Reads a type such as `i8`, and an offset such as `100` or `#3`.
fn field(args: &mut Args<'_>) -> Outcome<BitField> {
    let (field, width) = match args.bytes()?.split_first().map(|(sign, width)| (sign, parse_integer(width))) {
        Some((b'i', Some(width @ 1..=64))) => (BitField::signed(width as u32), width as u32),
        Some((b'u', Some(width @ 1..=63))) => (BitField::unsigned(width as u32), width as u32),
        _ => return Err("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.".into()),
    };
    Ok(field.at(match args.bytes()? {
        [b'#', index @ ..] => offset(index, width)?,
        bits => offset(bits, 1)?,
    }))
}

fn field_ops(mut args: Args<'_>) -> Outcome<Vec<FieldOp>> {
    const OVERFLOWS: [(&str, OnOverflow); 3] =
        [("WRAP", OnOverflow::Wrap), ("SAT", OnOverflow::Saturate), ("FAIL", OnOverflow::Fail)];
    let (mut ops, mut overflow) = (Vec::new(), OnOverflow::Wrap);
    while let Some(keyword) = args.keyword() {
        match (&*keyword, args.len()) {
            (b"GET", 2..) => ops.push(FieldOp::Get(field(&mut args)?)),
            (b"SET", 3..) => {
                ops.push(FieldOp::Set(field(&mut args)?.on_overflow(overflow), args.integer()?))
            }
            (b"INCRBY", 3..) => {
                ops.push(FieldOp::Incr(field(&mut args)?.on_overflow(overflow), args.integer()?))
            }
            (b"OVERFLOW", 1..) => {
                overflow =
                    args.accept_any(&OVERFLOWS).ok_or("ERR Invalid OVERFLOW type specified")?
            }
            _ => return Err(SYNTAX),
        }
    }
    let allowed =
        args.command.has(Flag::Write) || ops.iter().all(|op| matches!(op, FieldOp::Get(_)));
    require(allowed, "ERR BITFIELD_RO only supports the GET subcommand")?;
    Ok(ops)
}

fn fields(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.bitmap(args.bytes()?).apply_fields(field_ops(args)?)?.into())
}
