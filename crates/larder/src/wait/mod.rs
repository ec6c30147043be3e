//! Learning that a key has changed: watches and waits.
//!
//! A wait has a goal, which it attempts, and a [`Seat`] among the observers of what the goal
//! depends on. It takes the seat before the stripes are unlocked, or before it looks, so no change
//! falls between the two. An attempt runs only inside `wait` or `poll`, and returns what it took
//! at once, so dropping a wait loses nothing.

mod condition;
mod observers;
mod pending;
mod seat;
mod signal;
mod turn;
mod watch;

pub(crate) use condition::Reads;
pub(crate) use observers::{Interest, Observers};
pub use pending::{Timeout, Wait};
pub(crate) use seat::{Seat, closed};
pub(crate) use signal::Signal;
pub(crate) use turn::Turn;
pub use watch::Watch;
