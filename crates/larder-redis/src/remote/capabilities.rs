//! What a server can do, and what its user may.

use crate::{Error, ErrorKind};
use std::fmt;

/// Something that not every supported server has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Feature {
    /// The commands and options that came with Redis 7.0, and tracking that keeps out of replies.
    Redis7,
    EntriesRead,
    RankWithScore,
    FieldDeadlines,
    /// `HSETEX` and `HGETEX`.
    FieldExpiryOptions,
    FieldGetAndDelete,
    MoreBitOps,
    StreamReferences,
    CountAggregate,
}

type Number = (u32, u32);

impl Feature {
    /// Its name, and the first versions of Redis and of Valkey that have it.
    fn origin(self) -> (&'static str, Number, Option<Number>) {
        match self {
            Self::Redis7 => ("this command", (7, 0), Some((7, 2))),
            Self::EntriesRead => ("a group's count of entries read", (7, 0), Some((7, 2))),
            Self::RankWithScore => ("a rank with its score", (7, 2), Some((7, 2))),
            Self::FieldDeadlines => ("a deadline on a hash's field", (7, 4), Some((9, 0))),
            Self::FieldExpiryOptions => ("HSETEX", (8, 0), Some((9, 0))),
            Self::FieldGetAndDelete => ("HGETDEL", (8, 0), Some((9, 1))),
            Self::MoreBitOps => ("this operation on bitmaps", (8, 2), None),
            Self::StreamReferences => ("this handling of references", (8, 2), None),
            Self::CountAggregate => ("`Aggregate::Count`", (8, 8), None),
        }
    }

    #[cold]
    pub(crate) fn lack(self) -> Error {
        let (name, (major, minor), valkey) = self.origin();
        let valkey = valkey.map_or(", and Valkey lacks it".into(), |(major, minor)| {
            format!(" or Valkey {major}.{minor}")
        });
        Error::new(ErrorKind::Unsupported, format!("{name} needs Redis {major}.{minor}{valkey}"))
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Version {
    is_valkey: bool,
    number: Number,
}

impl Version {
    /// From what `HELLO` says. A server that hides its version counts as the oldest.
    pub(super) fn new(product: &str, version: &str) -> Self {
        let mut parts = version.split('.').map(|part| part.parse().unwrap_or(0));
        let mut part = || parts.next().unwrap_or(0);
        Self { is_valkey: product == "valkey", number: (part(), part()) }
    }

    pub(super) fn has(self, feature: Feature) -> bool {
        let (_, redis, valkey) = feature.origin();
        if self.is_valkey { valkey } else { Some(redis) }.is_some_and(|first| self.number >= first)
    }
}

/// What was found when a connection was opened.
#[derive(Clone, Copy, Default)]
pub(super) struct Capabilities {
    pub(super) version: Version,
    /// Valkey can be set to give an older version of Redis as its own, so this is tried.
    pub(super) has_field_deadlines: bool,
    pub(super) l1_off: Option<L1Off>,
    pub(super) refuses_multi: bool,
    pub(super) refuses_unblock: bool,
}

impl Capabilities {
    pub(super) fn has(self, feature: Feature) -> bool {
        self.version.has(feature) || feature == Feature::FieldDeadlines && self.has_field_deadlines
    }
}

/// Why L1 keeps no copies, so that each read goes to Redis. See [`TieredStats::off`].
///
/// [`TieredStats::off`]: crate::TieredStats::off
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum L1Off {
    /// The server is older than Redis 7.0, and would put invalidations inside other replies.
    OldServer,
    /// The server, a proxy or the user's ACL refuses `CLIENT TRACKING` or `CLIENT CACHING`.
    TrackingRefused,
}

impl fmt::Display for L1Off {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OldServer => "L1 needs Redis 7.0 or later",
            Self::TrackingRefused => "the server refuses CLIENT TRACKING or CLIENT CACHING",
        })
    }
}
