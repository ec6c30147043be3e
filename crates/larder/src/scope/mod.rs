//! What a handle works on: a store, where each call stands alone, or a transaction.

mod access;
mod batch;
mod channels;
mod declared;
mod direct;
mod events;
mod keys;
mod namespace;
mod notifications;
mod serials;
mod store;
mod subscription;
mod swap;
mod transact;
mod txn;
mod upkeep;
mod wait;

pub(crate) use access::{Access, ExpiredKey, KeyNames, RESERVED_KEYS};
pub use declared::{AllKeys, DeclaredKeys, KeySet, OwnKeys};
pub(crate) use direct::MembersDue;
pub use events::Events;
pub use keys::{KeyFilter, Scan};
pub use namespace::NamespaceOptions;
pub use notifications::Notifier;
pub use store::{Store, StoreId, WeakStore};
pub use subscription::Subscription;
pub(crate) use swap::check_same_clock;
pub use txn::Txn;
pub use upkeep::Timer;
pub(crate) use wait::Pop;
pub use wait::{Timeout, Wait, Watch};
