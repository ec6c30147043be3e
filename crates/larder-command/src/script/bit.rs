//! A script's `bit` table: operations on signed 32-bit integers.

use mlua::{Lua, Result, Table, Variadic};

fn word(number: f64) -> i32 {
    number.round_ties_even() as i64 as i32
}

pub(super) fn library(lua: &Lua) -> Result<Table> {
    let bit = lua.create_table()?;
    let unary = |name: &str, apply: fn(i32) -> i32| {
        bit.raw_set(name, lua.create_function(move |_, x| Ok(apply(word(x))))?)
    };
    unary("tobit", |x| x)?;
    unary("bnot", |x| !x)?;
    unary("bswap", i32::swap_bytes)?;

    let folding = |name: &str, apply: fn(i32, i32) -> i32| {
        let fold = move |_: &Lua, (first, rest): (f64, Variadic<f64>)| {
            Ok(rest.into_iter().map(word).fold(word(first), apply))
        };
        bit.raw_set(name, lua.create_function(fold)?)
    };
    folding("band", |x, y| x & y)?;
    folding("bor", |x, y| x | y)?;
    folding("bxor", |x, y| x ^ y)?;

    let shifting = |name: &str, apply: fn(i32, u32) -> i32| {
        let shift = move |_: &Lua, (x, by)| Ok(apply(word(x), word(by).cast_unsigned() % 32));
        bit.raw_set(name, lua.create_function(shift)?)
    };
    shifting("lshift", |x, by| x << by)?;
    shifting("rshift", |x, by| (x.cast_unsigned() >> by).cast_signed())?;
    shifting("arshift", |x, by| x >> by)?;
    shifting("rol", i32::rotate_left)?;
    shifting("ror", i32::rotate_right)?;

    let tohex = |_: &Lua, (x, digits): (f64, Option<f64>)| {
        let digits = digits.map_or(8, word);
        let text = if digits < 0 { format!("{:08X}", word(x)) } else { format!("{:08x}", word(x)) };
        Ok(text[8 - digits.unsigned_abs().min(8) as usize..].to_owned())
    };
    bit.raw_set("tohex", lua.create_function(tohex)?)?;
    Ok(bit)
}
