//! Where keys live: stripes of entries, each behind its own lock.

mod deadlines;
mod entry;
mod name;
mod shard;
mod stripe;
mod text;
mod value;

pub(crate) use entry::{Entry, Life};
pub(crate) use name::{KeyHash, KeyName, Name, Tag};
pub(crate) use shard::{Held, Shard};
pub(crate) use stripe::{Footprint, Stripe, Usage};
pub(crate) use text::Text;
pub use value::Kind;
pub(crate) use value::{AnyObject, CollectionChange, Stored, Value};
