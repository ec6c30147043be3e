//! `math.random` as in Redis, where a seed gives the same numbers on every system.
//!
//! Lua's own is C's `rand`, whose seed the whole process shares. This is POSIX's `lrand48`.

use super::library::define;
use mlua::{Error, Lua, Result, Table};
use parking_lot::Mutex;
use std::sync::Arc;

/// The generator's 48 bits, once the script has seeded it or drawn from it.
#[derive(Clone, Default)]
pub(super) struct Random(Arc<Mutex<Option<u64>>>);

impl Random {
    pub(super) fn unseed(&self) {
        *self.0.lock() = None;
    }

    /// A number from 0 to just below 1.
    fn fraction(&self) -> f64 {
        const SCALE: u64 = i32::MAX as u64;
        let mut state = self.0.lock();
        let old = state.unwrap_or_else(|| fastrand::u64(..));
        let new = old.wrapping_mul(0x5_DEEC_E66D).wrapping_add(0xB) % (1 << 48);
        *state = Some(new);
        ((new >> 17) % SCALE) as f64 / SCALE as f64
    }

    pub(super) fn replace_in(&self, lua: &Lua, math: &Table) -> Result<()> {
        let random = self.clone();
        define(lua, math, "randomseed", move |_, arguments| {
            *random.0.lock() = Some(u64::from(arguments.integer(1)? as u32) << 16 | 0x330E);
            Ok(())
        })?;
        let random = self.clone();
        define(lua, math, "random", move |_, arguments| {
            let fraction = random.fraction();
            let (low, high) = match arguments.len() {
                0 => return Ok(fraction),
                1 => (1.0, arguments.integer(1)? as f64),
                2 => (arguments.integer(1)? as f64, arguments.integer(2)? as f64),
                _ => return Err(Error::runtime("wrong number of arguments")),
            };
            arguments.require(low <= high, arguments.len(), "interval is empty")?;
            Ok((fraction * (high - low + 1.0)).floor() + low)
        })
    }
}
