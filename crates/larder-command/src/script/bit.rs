//! A script's `bit` table: operations on signed 32-bit integers.

use super::library::{Arguments, define};
use mlua::{Lua, Result, Table};

/// The low 32 bits of an argument, which is rounded to the nearest integer.
fn word(arguments: &Arguments<'_>, position: usize) -> Result<i32> {
    // At this size a float's last bit counts 1. Redis does the same, so huge numbers agree too.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    Ok((arguments.number(position)? + SHIFT).to_bits() as i32)
}

pub(super) fn library(lua: &Lua) -> Result<Table> {
    let bit = lua.create_table()?;
    let unary = |name, apply: fn(i32) -> i32| {
        define(lua, &bit, name, move |_, arguments| Ok(apply(word(&arguments, 1)?)))
    };
    unary("tobit", |x| x)?;
    unary("bnot", |x| !x)?;
    unary("bswap", i32::swap_bytes)?;

    let folding = |name, apply: fn(i32, i32) -> i32| {
        define(lua, &bit, name, move |_, arguments| {
            let fold = |x, position| Ok(apply(x, word(&arguments, position)?));
            (2..=arguments.len()).rev().try_fold(word(&arguments, 1)?, fold)
        })
    };
    folding("band", |x, y| x & y)?;
    folding("bor", |x, y| x | y)?;
    folding("bxor", |x, y| x ^ y)?;

    let shifting = |name, apply: fn(i32, u32) -> i32| {
        define(lua, &bit, name, move |_, arguments| {
            Ok(apply(word(&arguments, 1)?, word(&arguments, 2)?.cast_unsigned() % 32))
        })
    };
    shifting("lshift", |x, by| x << by)?;
    shifting("rshift", |x, by| (x.cast_unsigned() >> by).cast_signed())?;
    shifting("arshift", |x, by| x >> by)?;
    shifting("rol", i32::rotate_left)?;
    shifting("ror", i32::rotate_right)?;

    define(lua, &bit, "tohex", |_, arguments| {
        let x = word(&arguments, 1)?;
        let digits = if arguments.len() < 2 { 8 } else { word(&arguments, 2)? };
        let text = if digits < 0 { format!("{x:08X}") } else { format!("{x:08x}") };
        Ok(text[8 - digits.unsigned_abs().min(8) as usize..].to_owned())
    })?;
    Ok(bit)
}
