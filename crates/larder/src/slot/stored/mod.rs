//! Keys and their changes as bytes, for the journal and for images. See `docs/format.md`.
//!
//! A change is a tag, its key unless that is the key of the change before, and what the tag calls
//! for. An image is a `PUT` for each key, so one replay serves both.

mod edits;
mod replay;
mod values;
mod write;

pub(crate) use edits::Journaled;
pub(crate) use replay::Replay;
pub(crate) use write::put_entry;

/// The low half of a `PUT` or an `EDIT`.
mod form {
    pub(super) const MASK: u8 = 0x0f;

    pub(super) const TEXT: u8 = 0;
    pub(super) const INTEGER: u8 = 1;
    pub(super) const BITMAP: u8 = 2;
    pub(super) const HLL: u8 = 3;
    pub(super) const HASH: u8 = 4;
    pub(super) const LIST: u8 = 5;
    pub(super) const SET: u8 = 6;
    pub(super) const ZSET: u8 = 7;
    pub(super) const BOARD: u8 = 8;
    pub(super) const STREAM: u8 = 9;
    pub(super) const BLOOM: u8 = 10;
}

mod tag {
    pub(super) const PUT: u8 = 0x00;
    /// With a deadline and a retention.
    pub(super) const PUT_MARKED: u8 = 0x10;
    pub(super) const EDIT: u8 = 0x20;
    pub(super) const DELETE: u8 = 0x30;
    pub(super) const DEADLINE: u8 = 0x31;
    pub(super) const RETENTION: u8 = 0x32;
    pub(super) const COPY: u8 = 0x33;
    pub(super) const CLEAR: u8 = 0x34;

    /// The change was made in the same slot as the one before, so a collection that was empty
    /// between the two kept its key.
    pub(super) const SAME_KEY: u8 = 0x80;
}
