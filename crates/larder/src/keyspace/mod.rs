//! Where keys live: stripes of entries, each behind its own lock.

mod deadlines;
mod entry;
mod heap;
mod marks;
mod name;
mod order;
mod shard;
mod stripe;
mod text;
mod usage;
mod value;
mod victims;

pub(crate) use entry::{Entry, Life};
use marks::Marks;
pub(crate) use name::{KeyHash, KeyName, Name, Tag};
pub(crate) use order::Scarce;
pub(crate) use shard::{Held, Shard};
pub(crate) use stripe::Stripe;
pub(crate) use text::Text;
pub(crate) use usage::{Footprint, SharedUsage, Usage};
pub use value::Kind;
pub(crate) use value::{AnyObject, CollectionChange, Stored, Value};
pub(crate) use victims::Spared;
