//! The data structures inside Larder. They know nothing of keys, locks or clocks.
//!
//! Every structure is copied on write: `clone` takes constant time or copies a small packed
//! buffer, and a later write copies only the segment, block or page that it touches.
//!
//! # Stability
//! This crate serves `larder`, which is the one to depend on. Only the types that `larder` passes on
//! are stable: [`Blob`], [`BitOp`], [`End`], [`StreamId`], [`ParseStreamIdError`], [`TrimThreshold`]
//! and [`TrimPrecision`]. All else can change in any release, so ask for an exact version to use it.

pub mod bitmap;
pub mod blob;
pub mod bloom;
pub mod deque;
pub mod dict;
pub mod geo;
pub mod glob;
pub mod hll;
pub mod lcs;
pub mod plane;
pub mod portable;
pub mod rows;
mod seed;
pub mod set;
pub mod sorted;
pub mod stream;
mod structure;
pub mod table;

pub use bitmap::BitOp;
pub use blob::Blob;
pub use deque::End;
pub use portable::Malformed;
pub use seed::{Seed, SeededHasher};
pub use stream::{ParseStreamIdError, StreamId, TrimPrecision, TrimThreshold};
pub use structure::{Shed, Structure, allocation_bytes};
