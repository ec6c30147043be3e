//! Clocks, instants and deadlines.

mod clock;
mod deadline;
mod expiry;
mod manual;
mod moment;
mod point;
mod state;
mod store_clock;
mod system;

pub use clock::Clock;
pub(crate) use deadline::{Deadline, Due};
pub use expiry::{Expiry, Ttl};
pub use manual::ManualClock;
pub(crate) use manual::Timed;
pub(crate) use moment::Moment;
pub use point::{SteadyTime, Time, Timestamp};
pub use state::{ClockState, ClockVersion};
pub(crate) use store_clock::Reading;
pub use store_clock::StoreClock;
