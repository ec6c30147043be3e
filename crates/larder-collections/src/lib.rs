//! The data structures inside Larder. They know nothing of keys, locks or clocks.
//!
//! Every structure is copied on write: `clone` takes constant time or copies a small packed
//! buffer, and a later write copies only the segment, block or page that it touches.
//!
//! This crate serves `larder`, which is the one to depend on. Only the types listed here, which
//! `larder` passes on, are stable. The modules can change in any release.

#[doc(hidden)]
pub mod bitmap;
#[doc(hidden)]
pub mod blob;
#[doc(hidden)]
pub mod bloom;
#[doc(hidden)]
pub mod deque;
#[doc(hidden)]
pub mod dict;
#[doc(hidden)]
pub mod geo;
#[doc(hidden)]
pub mod glob;
#[doc(hidden)]
pub mod hll;
#[doc(hidden)]
pub mod lcs;
#[doc(hidden)]
pub mod portable;
#[doc(hidden)]
pub mod rows;
mod seed;
#[doc(hidden)]
pub mod set;
#[doc(hidden)]
pub mod sorted;
#[doc(hidden)]
pub mod stream;
mod structure;
#[doc(hidden)]
pub mod table;

pub use bitmap::BitOp;
pub use blob::Blob;
pub use deque::End;
pub use stream::{ParseStreamIdError, StreamId};

#[doc(hidden)]
pub use {
    seed::Seed,
    structure::{Shed, Structure, allocation_bytes},
};
