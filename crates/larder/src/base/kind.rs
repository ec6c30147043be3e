//! The types that a key's value can have.

use crate::{Error, ErrorKind};
use std::fmt;

/// The type of a key's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Bytes: a string, a counter, a bitmap or a HyperLogLog, as in Redis.
    String,
    /// Fields with values.
    Hash,
    /// A sequence.
    List,
    /// Distinct members.
    Set,
    /// Members ordered by score: a sorted set or a geo set.
    Zset,
    /// A leaderboard.
    Board,
    /// A log of entries.
    Stream,
    /// A Bloom filter.
    Bloom,
    /// A Rust value.
    Object,
    /// Ids at positions on a flat map.
    Plane,
}

impl Kind {
    /// The error for a call that needs this kind and finds `found`.
    #[cold]
    pub(crate) fn mismatch(self, found: Self) -> Error {
        Error::new(ErrorKind::WrongType, format!("its type is {found}, not {self}"))
    }
}

/// The name in lower case, which for Redis's types is what `TYPE` replies.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::String => "string",
            Self::Hash => "hash",
            Self::List => "list",
            Self::Set => "set",
            Self::Zset => "zset",
            Self::Board => "board",
            Self::Stream => "stream",
            Self::Bloom => "bloom",
            Self::Object => "object",
            Self::Plane => "plane",
        })
    }
}
