//! Deadlines.

use super::unknown;
use crate::Reply;
use crate::reply::ToReply;
use larder::{Expiry, Timestamp, Ttl, When};
use std::time::Duration;

#[derive(Clone, Copy)]
pub(super) struct Now(pub(super) Timestamp);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Deadline {
    /// It was given as a date.
    Date(Timestamp),
    /// It was given as a duration, which ends then.
    After(Timestamp),
}

impl Deadline {
    fn time(self) -> Timestamp {
        let (Self::Date(time) | Self::After(time)) = self;
        time
    }

    /// What a restore makes of it, so long after the checkpoint.
    pub(super) fn restored(self, passed: Duration) -> Self {
        match self {
            Self::Date(_) => self,
            Self::After(time) => Self::After(plus_millis(time, passed.as_millis())),
        }
    }
}

impl ToReply for Deadline {
    fn to_reply(self) -> Reply {
        self.time().to_reply()
    }
}

pub(super) fn plus_millis(time: Timestamp, millis: u128) -> Timestamp {
    let sum = u128::from(time.as_unix_millis()) + millis;
    Timestamp::from_unix_millis(sum.try_into().unwrap_or(u64::MAX))
}

pub(super) fn millis_rounded_up(duration: Duration) -> u128 {
    duration.as_nanos().div_ceil(1_000_000)
}

impl Now {
    pub(super) fn has_reached(self, deadline: Option<Deadline>) -> bool {
        deadline.is_some_and(|deadline| deadline.time() <= self.0)
    }

    pub(super) fn deadline(self, expiry: Expiry, old: Option<Deadline>) -> Option<Deadline> {
        match expiry {
            Expiry::Never => None,
            Expiry::Keep => old,
            Expiry::At(time) => Some(Deadline::Date(time)),
            Expiry::After(ttl) => {
                Some(Deadline::After(plus_millis(self.0, millis_rounded_up(ttl))))
            }
            Expiry::Between(one, other) => self.deadline(Expiry::After(one.min(other)), old),
            other => unknown(other),
        }
    }

    /// Changes `deadline` if `when` allows, and says whether it did.
    pub(super) fn expire(
        self,
        deadline: &mut Option<Deadline>,
        expiry: Expiry,
        when: When,
    ) -> bool {
        let new = self.deadline(expiry, *deadline);
        let millis = |deadline: Deadline| deadline.time().as_unix_millis();
        let rank = |deadline: Option<Deadline>| deadline.map_or(u64::MAX, millis);
        let is_allowed = match when {
            When::Greater => rank(new) > rank(*deadline),
            When::Less => rank(new) < rank(*deadline),
            _ => allows(when, deadline.map(millis), rank(new)),
        };
        if is_allowed {
            *deadline = new;
        }
        is_allowed
    }

    pub(super) fn since(self, time: Timestamp) -> Duration {
        Duration::from_millis(self.0.as_unix_millis() - time.as_unix_millis())
    }

    /// The time left to something that may be missing.
    pub(super) fn ttl(self, deadline: Option<Option<Deadline>>) -> Ttl {
        match deadline {
            None => Ttl::Missing,
            Some(None) => Ttl::Never,
            Some(Some(deadline)) => Ttl::In(Now(deadline.time()).since(self.0)),
        }
    }
}

pub(super) fn allows<T: PartialOrd>(when: When, old: Option<T>, new: T) -> bool {
    match when {
        When::Always => true,
        When::Absent => old.is_none(),
        When::Present => old.is_some(),
        When::Greater => old.is_none_or(|old| new > old),
        When::Less => old.is_none_or(|old| new < old),
        When::PresentAndGreater => old.is_some_and(|old| new > old),
        When::PresentAndLess => old.is_some_and(|old| new < old),
        other => unknown(other),
    }
}
