//! A string: plain bytes, an integer, a bitmap or a sketch.

mod patch;
mod text;

pub(crate) use patch::{Patch, end_by, write_plain};
pub(crate) use text::Text;
