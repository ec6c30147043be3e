//! Options that several types share.

use super::{Deadline, Reading};
use crate::{Expiry, SteadyTime, Timestamp};
use std::time::Duration;

/// When a new score or deadline replaces the present one.
///
/// Having no deadline counts as having the latest, as in Redis; a missing score is always set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum When {
    /// In any case.
    #[default]
    Always,
    /// Only if there is none.
    #[doc(alias = "NX")]
    Absent,
    /// Only if there is one.
    #[doc(alias = "XX")]
    Present,
    /// Only if the new one is greater.
    #[doc(alias = "GT")]
    Greater,
    /// Only if the new one is less.
    #[doc(alias = "LT")]
    Less,
    /// Only if there is one, and the new one is greater.
    PresentAndGreater,
    /// Only if there is one, and the new one is less.
    PresentAndLess,
}

impl When {
    /// Whether `new` may replace `old`.
    pub(crate) fn allows<T: PartialOrd>(self, old: Option<T>, new: T) -> bool {
        match (self, old) {
            (Self::Always | Self::Absent | Self::Greater | Self::Less, None) => true,
            (Self::Always | Self::Present, Some(_)) => true,
            (Self::Greater | Self::PresentAndGreater, Some(old)) => new > old,
            (Self::Less | Self::PresentAndLess, Some(old)) => new < old,
            _ => false,
        }
    }

    /// Whether the deadline `new` may replace `old`.
    pub(crate) fn allows_deadline(
        self,
        old: Option<Deadline>,
        new: Option<Deadline>,
        now: Reading,
    ) -> bool {
        let [old, new] = [old, new].map(|deadline| deadline.map(|at| now.date_of(at)));
        let new = new.unwrap_or(Timestamp::NEVER);
        match self {
            Self::Greater | Self::Less => self.allows(old.or(Some(Timestamp::NEVER)), new),
            _ => self.allows(old, new),
        }
    }
}

/// Whether a memory limit may evict a key. It lasts until the key is deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Retention {
    /// The store's policy decides.
    #[default]
    Normal,
    /// The key is marked as cached data, which every policy that evicts may evict.
    Evictable,
    /// The key is never evicted.
    Pinned,
}

/// Which keys a full store may evict. A [pinned](crate::Retention::Pinned) one never is.
///
/// Among them the order is S3-FIFO, in which keys that are used once go before all others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Eviction {
    /// Only those [marked as evictable](crate::Retention::Evictable), so that a cache never pushes
    /// out a session or a board.
    #[default]
    Marked,
    /// Those, and any key with a deadline.
    Expiring,
    /// Any key.
    AnyKey,
    /// None: a write that does not fit is refused.
    Refuse,
}

/// What a write of a whole string or object does to its key.
///
/// An [`Expiry`], a [`Duration`], a point in time or a [`Retention`] converts into one. The default
/// removes the key's deadline, as Redis's `SET` does, and keeps its retention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct SetOptions {
    /// When the key expires.
    pub expiry: Expiry,
    /// Whether the key may be evicted, if the write sets that.
    pub retention: Option<Retention>,
}

impl SetOptions {
    /// The default options.
    #[inline]
    pub const fn new() -> Self {
        Self { expiry: Expiry::Never, retention: None }
    }

    /// Sets when the key expires.
    #[inline]
    pub fn expiry(self, expiry: impl Into<Expiry>) -> Self {
        Self { expiry: expiry.into(), ..self }
    }

    /// Sets whether the key may be evicted.
    #[inline]
    pub const fn retention(self, retention: Retention) -> Self {
        Self { retention: Some(retention), ..self }
    }
}

impl Default for SetOptions {
    fn default() -> Self {
        Self::new()
    }
}

converts!(Retention => SetOptions: |retention| SetOptions::new().retention(retention));
converts!(Expiry, Duration, Timestamp, SteadyTime => SetOptions: |expiry| SetOptions::new().expiry(expiry));
