//! The interface between a store and whatever keeps it, such as `larder-persist`.
//!
//! A store gives each commit to its [`Journal`] as bytes, and an [`Image`] has all its keys in the
//! same encoding. A [`Loader`] makes a store from an image and the commits after it. Framing,
//! checksums and files are the journal's own concern.

mod image;
mod loader;
mod transcript;

pub use crate::base::{ClockState, ClockVersion, StoreClock};
pub use crate::engine::{Journal, Position};
pub use image::{Image, PIECE_BYTES, Piece};
pub use larder_collections::Malformed;
pub use loader::Loader;
pub use transcript::Transcript;
