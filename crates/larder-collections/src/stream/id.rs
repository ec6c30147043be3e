//! The ids of stream entries.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

/// Names an entry of a stream: a time in milliseconds, then a sequence number within that time.
///
/// Ids order by time, then by sequence. As text an id is `1700000000000-3`; a lone number parses
/// with sequence zero.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct StreamId {
    millis: u64,
    sequence: u64,
}

impl StreamId {
    /// `0-0`, which is before every entry and which no entry can have.
    pub const MIN: Self = Self::new(0, 0);
    /// The greatest id.
    pub const MAX: Self = Self::new(u64::MAX, u64::MAX);

    /// The id `millis-sequence`.
    #[inline]
    pub const fn new(millis: u64, sequence: u64) -> Self {
        Self { millis, sequence }
    }

    /// The first part: in a generated id, milliseconds since the Unix epoch.
    #[inline]
    pub const fn millis(self) -> u64 {
        self.millis
    }

    /// The second part, which orders the ids of one millisecond.
    #[inline]
    pub const fn sequence(self) -> u64 {
        self.sequence
    }

    /// The id right after this one, or `None` after [`MAX`](Self::MAX).
    #[inline]
    pub fn successor(self) -> Option<Self> {
        self.number().checked_add(1).map(Self::from_number)
    }

    /// The id right before this one, or `None` before [`MIN`](Self::MIN).
    #[inline]
    pub fn predecessor(self) -> Option<Self> {
        self.number().checked_sub(1).map(Self::from_number)
    }

    #[inline]
    pub(super) fn number(self) -> u128 {
        u128::from(self.millis) << 64 | u128::from(self.sequence)
    }

    pub(super) fn from_number(number: u128) -> Self {
        Self::new((number >> 64) as u64, number as u64)
    }
}

impl Ord for StreamId {
    /// One wide comparison, which lets a binary search run without branches.
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.number().cmp(&other.number())
    }
}

impl PartialOrd for StreamId {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.millis, self.sequence)
    }
}

impl fmt::Debug for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for StreamId {
    type Err = ParseStreamIdError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (millis, sequence) = text.split_once('-').unwrap_or((text, "0"));
        let part = |digits: &str| digits.parse().map_err(|_| ParseStreamIdError(()));
        Ok(Self::new(part(millis)?, part(sequence)?))
    }
}

/// The text was not a [`StreamId`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseStreamIdError(());

impl fmt::Display for ParseStreamIdError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a stream id is an unsigned 64-bit number, or two of them joined by '-'")
    }
}

impl std::error::Error for ParseStreamIdError {}
