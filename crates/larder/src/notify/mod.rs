//! Who is to hear of a change: waiters, watches, subscribers and timers.

mod broker;
mod lines;
mod listener;
mod observers;
mod signal;
mod timers;

pub(crate) use broker::{AnyInbox, Broker, Delivery, EventRoute, EventRoutes, Inbox, Kinds, Topic};
pub use broker::{Event, EventKind, Message, Notifications};
pub(crate) use lines::{CallId, LineKind, LineName, Lines, Place, Places, Skipped, WaiterId};
pub use listener::WaitActivity;
pub(crate) use listener::{Listener, WaitLines};
pub(crate) use observers::{Interest, Observers, Registration};
pub(crate) use signal::Signal;
pub(crate) use timers::{Task, TimerId, Timers};
