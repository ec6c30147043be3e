//! The patterns that count by day, on the server's clock.

mod attendance;
mod blocks;
mod keys;
mod uniques;

pub use attendance::Attendance;
pub use uniques::Uniques;
