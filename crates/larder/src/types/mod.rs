//! A typed handle for each data type.
//!
//! A handle checks its arguments, and runs a plain function of a `View` or a `Slot` in its scope.

#[macro_use]
mod handle;
#[macro_use]
mod member_expiry;
#[macro_use]
mod rows;

pub(crate) mod key;
pub(crate) mod object;

pub(crate) mod bitmap;
pub(crate) mod bloom;
pub(crate) mod counter;
pub(crate) mod string;

pub(crate) mod hash;
pub(crate) mod list;
pub(crate) mod set;

pub(crate) mod board;
pub(crate) mod zset;

pub(crate) mod geo;
pub(crate) mod hll;

pub(crate) mod stream;
