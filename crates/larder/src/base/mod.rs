//! What every layer uses: bytes, errors, sizes, options and clocks.

#[macro_use]
mod conversions;

mod action;
mod bytes;
#[cfg(feature = "serde")]
pub mod codec;
mod decimal;
mod error;
mod kind;
mod options;
mod page;
mod pattern;
mod sizes;
pub(crate) mod sync;
mod time;

pub(crate) use action::Action;
pub use action::NotificationClass;
pub use bytes::{FromBytes, ToBytes};
pub(crate) use bytes::{blobs, parse_integer};
pub(crate) use decimal::{Addend, MAX_NUMBER_BYTES};
pub use error::{Error, ErrorKind, Result};
pub(crate) use error::{Quoted, closed};
pub use kind::Kind;
pub use options::{Eviction, Retention, SetOptions, When};
pub use page::{Cursor, Page};
pub(crate) use page::{ITEMS_A_PAGE, Pages};
pub use pattern::escape_pattern;
pub use sizes::{MAX_KEY_BYTES, MAX_NAMESPACE_DEPTH, MAX_NAMESPACE_NAME_BYTES, MAX_VALUE_BYTES};
pub(crate) use sizes::{
    MOST_STRIPES, check_each, check_len, checked_blob, checked_blobs, too_large,
};
pub use time::{
    Clock, ClockState, ClockVersion, Expiry, ManualClock, SteadyTime, StoreClock, Time, Timestamp,
    Ttl,
};
pub(crate) use time::{Deadline, Due, Moment, Reading, Timed};
