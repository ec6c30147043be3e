//! Keys and their changes as bytes, for the journal and for images. See `docs/format.md`.
//!
//! A change is a tag, its key unless that is the key of the change before, and what the tag calls
//! for. An image is a `PUT` for each key, so one replay serves both.

mod namespace;
mod replay;
mod write;

pub(super) use namespace::name_namespace;
pub(crate) use namespace::{put_clock, put_namespace};
pub(crate) use replay::{Replay, move_key};
pub(super) use write::put_differences;
pub(crate) use write::{put_entry, put_head, put_serials, put_state};

use crate::Retention;

/// The part of a `PUT` or an `EDIT` that has the value's form.
pub(super) const FORM_MASK: u8 = 0x0f;

/// In the order of their numbers.
pub(super) const RETENTIONS: [Retention; 3] =
    [Retention::Normal, Retention::Evictable, Retention::Pinned];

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
    /// The changes after it are in the namespace at its path.
    pub(super) const NAMESPACE: u8 = 0x35;
    /// That namespace has a clock of its own.
    pub(super) const CLOCK: u8 = 0x36;
    /// Serial numbers are reserved up to a number.
    pub(super) const SERIALS: u8 = 0x37;

    /// The change was made in the same slot as the one before, so a collection that was empty
    /// between the two kept its key.
    pub(super) const SAME_KEY: u8 = 0x80;
}
