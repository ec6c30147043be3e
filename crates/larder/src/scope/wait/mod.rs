//! Learning that a key has changed: watches and waits.
//!
//! A wait has a goal, which it attempts, and a [`Waiter`] among the observers of what the goal
//! depends on. It joins them before the stripes are unlocked, or before it looks, so no change
//! falls between the two. An attempt runs only inside `wait` or `poll`, and returns what it took
//! at once, so dropping a wait loses nothing.
//!
//! Waits that compete for one thing stand in a line, and only the first of them observes it.

mod budget;
mod condition;
mod observer;
mod pending;
mod pop;
mod stall;
mod waiter;
mod watch;

pub(crate) use condition::Reads;
pub use pending::{Timeout, Wait};
pub(crate) use pop::Pop;
pub use watch::Watch;
