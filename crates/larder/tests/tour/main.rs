//! The API, as programs that link `larder` write it.

#[cfg(feature = "serde")]
mod game;
mod live;
mod structures;
