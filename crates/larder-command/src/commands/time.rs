//! Deadlines and timeouts, as commands give them.

use crate::failure::{Failure, Outcome, require};
use crate::number::parse_rounded_float;
use crate::table::Args;
use larder::{Expiry, Timestamp};
use std::time::Duration;

/// What a number that states a deadline counts. Each has the name of its keyword.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Time {
    /// Seconds from now.
    Ex,
    /// Milliseconds from now.
    Px,
    /// Seconds since 1970.
    ExAt,
    /// Milliseconds since 1970.
    PxAt,
}

pub(super) const TIMES: [(&str, Time); 4] =
    [("EX", Time::Ex), ("PX", Time::Px), ("EXAT", Time::ExAt), ("PXAT", Time::PxAt)];

impl Time {
    pub(super) fn unit_millis(self) -> u64 {
        if matches!(self, Self::Ex | Self::ExAt) { 1_000 } else { 1 }
    }

    /// Where it counts from, in milliseconds since 1970.
    pub(super) fn origin(self, now: Timestamp) -> u64 {
        if matches!(self, Self::Ex | Self::Px) { now.as_unix_millis() } else { 0 }
    }

    /// The deadline that `number` states, unless its milliseconds overflow.
    pub(super) fn deadline(self, number: i64, now: Timestamp) -> Option<Timestamp> {
        let millis = number.checked_mul(self.unit_millis().cast_signed())?;
        let millis = millis.checked_add_unsigned(self.origin(now))?;
        Some(Timestamp::from_unix_millis(millis.max(0).cast_unsigned()))
    }

    /// What sets `deadline`. One that was stated from `now` runs on steady time, and not on the date.
    pub(super) fn expiry_at(self, deadline: Timestamp, now: Timestamp) -> Expiry {
        match self {
            Self::Ex | Self::Px => Expiry::After(deadline.duration_since(now)),
            Self::ExAt | Self::PxAt => Expiry::At(deadline),
        }
    }

    /// Reads the deadline of a string, whose number must be positive.
    pub(super) fn expiry(self, args: &mut Args<'_>, now: Timestamp) -> Outcome<Expiry> {
        let number = args.integer()?;
        let deadline = self.deadline(number, now).filter(|_| number > 0);
        deadline.map(|deadline| self.expiry_at(deadline, now)).ok_or_else(|| invalid_time(args))
    }
}

pub(super) fn invalid_time(args: &Args<'_>) -> Failure {
    format!("ERR invalid expire time in '{}' command", args.command.lower_name()).into()
}

pub(super) fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

/// Reads a timeout in seconds, which may have a fraction. `None` is for ever.
pub(super) fn timeout_seconds(args: &mut Args<'_>, now: Timestamp) -> Outcome<Option<Duration>> {
    let seconds =
        parse_rounded_float(args.bytes()?).ok_or("ERR timeout is not a float or out of range")?;
    // The cast saturates, and so the sum with the time overflows.
    timeout((seconds * 1_000.0).ceil() as i64, now)
}

/// Reads a timeout in milliseconds. `None` is for ever.
pub(super) fn timeout_millis(args: &mut Args<'_>, now: Timestamp) -> Outcome<Option<Duration>> {
    timeout(args.integer_or("ERR timeout is not an integer or out of range")?, now)
}

fn timeout(millis: i64, now: Timestamp) -> Outcome<Option<Duration>> {
    require(millis >= 0, "ERR timeout is negative")?;
    require(Time::Px.deadline(millis, now).is_some(), "ERR timeout is out of range")?;
    Ok((millis > 0).then(|| Duration::from_millis(millis.cast_unsigned())))
}
