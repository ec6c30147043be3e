//! The keys of a shared cache, which are a stored format.
//!
//! | Key | Holds |
//! |---|---|
//! | `larder:cache:{<name>:v1:<key>}` | The value, or [`ABSENT`] |
//! | `larder:cache:{<name>:v1:<key>}:load` | The tokens of the loads under way |
//! | `larder:cache:{<name>:v1:<key>}:stamp` | That a cache wrote the value, if [`Marking::Stamp`] is used |
//! | `larder:cache:{<name>:v1}:ids:<bits>:<hashes>` | The Bloom guard |
//!
//! The braces keep a value and its lease in one slot of a cluster, and spread the values.

use crate::{Remote, naming};
use larder::{Blob, ToBytes};
use larder_patterns::namespace::Namespace;
use smallvec::SmallVec;

/// A remembered miss. It is JSON so that it breaks no other language's parser.
pub(super) const ABSENT: &[u8] = br#"{"larder:absent":true}"#;

const LEASE_SUFFIX: &[u8] = b":load";
const STAMP_SUFFIX: &[u8] = b":stamp";

/// The key of a value, built without an allocation if it has a usual length.
pub(super) type Name = SmallVec<[u8; 96]>;

/// How a cache marks the values that it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Marking {
    /// A value is fresh until its key expires, whoever wrote it.
    Needless,
    Padding(&'static [u8]),
    Stamp,
}

impl Marking {
    pub(super) fn padding(self) -> &'static [u8] {
        if let Self::Padding(padding) = self { padding } else { b"" }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub(super) namespace: Namespace,
    pub(super) marking: Marking,
    /// The namespace without its closing brace.
    prefix: Blob,
}

impl Layout {
    pub(super) fn new(remote: &Remote, name: impl ToBytes) -> Self {
        let namespace = naming::in_one_slot(remote, "cache", name);
        let prefix = namespace.with_bytes(|closed| closed[..closed.len() - 1].into());
        Self { namespace, marking: Marking::Needless, prefix }
    }

    #[inline]
    pub(super) fn value(&self, key: impl ToBytes) -> Name {
        (&self.prefix, key).with_bytes(|open| {
            let (prefix, key) = open.split_at(self.prefix.len());
            let mut name = Name::from_slice(prefix);
            for (place, piece) in key.split(|&byte| byte == b'}').enumerate() {
                name.extend_from_slice(if place == 0 { b"" } else { b"%7D" });
                name.extend_from_slice(piece);
            }
            name.push(b'}');
            name
        })
    }

    /// Matches the key of every value.
    pub(super) fn values(&self) -> Blob {
        [&larder::escape_pattern(&self.prefix)[..], b":*}"].concat().into()
    }
}

/// The lease of the value `name`, or the pattern of leases for a pattern of values.
pub(super) fn lease_of(name: &[u8]) -> Blob {
    [name, LEASE_SUFFIX].concat().into()
}

/// As [`lease_of`], for a stamp.
pub(super) fn stamp_of(name: &[u8]) -> Blob {
    [name, STAMP_SUFFIX].concat().into()
}
