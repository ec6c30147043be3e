//! Where keys live: stripes of entries, each behind its own lock.

mod deadlines;
mod entry;
mod heap;
mod marks;
mod name;
mod order;
mod stripe;
mod usage;
mod victims;

pub(crate) use entry::{COPIED_BYTES, Entry, Life, NewText};
pub(crate) use name::{KeyHash, KeyName, Name, Tag};
pub(crate) use order::{Queue, Scarce};
pub(crate) use stripe::{Stripe, spread};
pub(crate) use usage::{Footprint, SharedUsage, Usage};
pub(crate) use victims::Spared;
