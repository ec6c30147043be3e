//! The state behind a store, and the one way in which it changes.

mod all_stripes;
mod biased_lock;
mod dice;
mod family;
mod features;
mod journal;
mod limit;
mod namespace;
mod per_thread;
mod read_counts;
mod reentry;
mod serials;
mod shared;
mod slot;
mod slow_log;
mod stripe_lock;
mod thread_index;
mod timeline;
mod upkeep;

pub(crate) use all_stripes::Tree;
#[cfg(test)]
pub(crate) use biased_lock::BiasedLock;
pub(crate) use dice::Dice;
pub(crate) use features::Feature;
pub use journal::{Journal, Position};
pub use limit::Limits;
pub(crate) use limit::Reservations;
pub(crate) use namespace::{
    Contents, Handle, Origin, Pin, Pins, Shape, TimerTarget, WeakHandle, encode_path,
};
pub(crate) use read_counts::Outcome;
pub(crate) use reentry::{Entered, is_inside};
pub(crate) use shared::{Settings, Shared};
pub(crate) use slot::{
    Editor, Ending, ExpiredMembers, Found, Intent, Part, Replay, Savepoint, Slot, StripeGuards,
    UndoFrame, View, WriteSet, end_together, move_key, put_clock, put_entry, put_head,
    put_namespace, put_serials, reclaim, reclaim_keys, would_be_refused,
};
pub(crate) use slow_log::Stopwatch;
pub use slow_log::{CallKind, SlowCall};
pub(crate) use stripe_lock::{StripeGuard, StripeLock};
pub use upkeep::{Maintenance, Tick};
pub(crate) use upkeep::{assist, due_namespaces, reclaim_held, tick};
