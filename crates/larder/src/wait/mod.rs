//! Learning that a key has changed: watches and waits.

mod observers;
mod signal;
mod watch;

pub(crate) use observers::{Interest, Observers};
pub(crate) use signal::Signal;
pub use watch::Watch;
