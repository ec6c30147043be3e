//! cjson's settings. Each has a function that sets it, if given a value, and returns it.

use crate::script::library::{Arguments, define};
use mlua::{IntoLua, IntoLuaMulti, Lua, MultiValue, Result, Table, Value};
use parking_lot::Mutex;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// The largest value that an integer setting can have.
const MOST: usize = i32::MAX as usize;

pub(in crate::script) type SharedSettings = Arc<Mutex<Settings>>;

#[derive(Clone, Copy)]
pub(in crate::script) struct Settings {
    pub(super) encode_max_depth: usize,
    pub(super) decode_max_depth: usize,
    /// How many significant digits a number gets.
    pub(super) precision: usize,
    pub(super) encode_invalid: InvalidNumbers,
    /// Whether `inf`, `nan`, `+1`, `01` and `0x1` are read.
    pub(super) decodes_invalid: bool,
    /// Whether a decoded array gets the metatable that keeps it an array.
    pub(super) marks_arrays: bool,
    /// Whether an array that is too sparse becomes an object, and not an error.
    pub(super) converts_sparse: bool,
    /// An array is too sparse if its length is over `sparse_safe`, and over this many times its
    /// values. Zero allows any.
    pub(super) sparse_ratio: usize,
    pub(super) sparse_safe: usize,
    /// It changes no result.
    keeps_buffer: bool,
}

/// What becomes of NaN and the infinities, which JSON lacks.
#[derive(Clone, Copy)]
pub(super) enum InvalidNumbers {
    Refused,
    Spelled,
    Null,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            encode_max_depth: 1_000,
            decode_max_depth: 1_000,
            precision: 14,
            encode_invalid: InvalidNumbers::Refused,
            decodes_invalid: true,
            marks_arrays: false,
            converts_sparse: false,
            sparse_ratio: 2,
            sparse_safe: 10,
            keeps_buffer: true,
        }
    }
}

pub(super) fn add(lua: &Lua, cjson: &Table, settings: &SharedSettings) -> Result<()> {
    type Apply = fn(&Lua, &Arguments<'_>, &mut Settings) -> Result<MultiValue>;
    let setting = |name, count: usize, apply: Apply| {
        let settings = settings.clone();
        define(lua, cjson, name, move |lua, arguments| {
            arguments.require(arguments.len() <= count, count + 1, "found too many arguments")?;
            apply(lua, &arguments, &mut settings.lock())
        })
    };
    setting("encode_max_depth", 1, |lua, arguments, settings| {
        integer(arguments, 1, &mut settings.encode_max_depth, 1..=MOST)?.into_lua_multi(lua)
    })?;
    setting("decode_max_depth", 1, |lua, arguments, settings| {
        integer(arguments, 1, &mut settings.decode_max_depth, 1..=MOST)?.into_lua_multi(lua)
    })?;
    setting("encode_number_precision", 1, |lua, arguments, settings| {
        integer(arguments, 1, &mut settings.precision, 1..=14)?.into_lua_multi(lua)
    })?;
    setting("encode_keep_buffer", 1, |lua, arguments, settings| {
        switch(arguments, &mut settings.keeps_buffer)?.into_lua_multi(lua)
    })?;
    setting("decode_invalid_numbers", 1, |lua, arguments, settings| {
        switch(arguments, &mut settings.decodes_invalid)?.into_lua_multi(lua)
    })?;
    setting("decode_array_with_array_mt", 1, |lua, arguments, settings| {
        switch(arguments, &mut settings.marks_arrays)?.into_lua_multi(lua)
    })?;
    setting("encode_sparse_array", 3, |lua, arguments, settings| {
        let converts = switch(arguments, &mut settings.converts_sparse)?;
        let ratio = integer(arguments, 2, &mut settings.sparse_ratio, 0..=MOST)?;
        let safe = integer(arguments, 3, &mut settings.sparse_safe, 0..=MOST)?;
        (converts, ratio, safe).into_lua_multi(lua)
    })?;
    setting("encode_invalid_numbers", 1, |lua, arguments, settings| {
        use InvalidNumbers::{Null, Refused, Spelled};
        if let Some(index) = choice(arguments, &["off", "on", "null"])? {
            settings.encode_invalid = [Refused, Spelled, Null][index];
        }
        match settings.encode_invalid {
            Null => "null".into_lua(lua)?,
            other => Value::Boolean(matches!(other, Spelled)),
        }
        .into_lua_multi(lua)
    })
}

fn integer(
    arguments: &Arguments<'_>,
    position: usize,
    setting: &mut usize,
    range: RangeInclusive<usize>,
) -> Result<usize> {
    if let Some(value) = arguments.optional(position, Arguments::integer)? {
        let reason = || format!("expected integer between {} and {}", range.start(), range.end());
        let value = usize::try_from(value).ok().filter(|value| range.contains(value));
        *setting = value.ok_or_else(|| arguments.bad(1, &reason()))?;
    }
    Ok(*setting)
}

/// The index in `names` of the first argument. False and true stand for the first two.
fn choice(arguments: &Arguments<'_>, names: &[&str]) -> Result<Option<usize>> {
    match arguments.get(1) {
        Value::Nil => Ok(None),
        Value::Boolean(truth) => Ok(Some(truth.into())),
        _ => arguments.choice(1, names).map(Some),
    }
}

fn switch(arguments: &Arguments<'_>, setting: &mut bool) -> Result<bool> {
    *setting = choice(arguments, &["off", "on"])?.map_or(*setting, |index| index == 1);
    Ok(*setting)
}
