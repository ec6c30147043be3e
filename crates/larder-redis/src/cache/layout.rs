//! The keys of a shared cache, which are a stored format. All come after the patterns' prefix.
//!
//! | Key | Holds |
//! |---|---|
//! | `larder:cache:{<name>:v1:<key>}` | The value, or [`ABSENT`] |
//! | `larder:cache:{<name>:v1:<key>}:load` | The tokens of the loads under way |
//! | `larder:cache:{<name>:v1:<key>}:stamp` | That a cache wrote the value, if [`Marking::Stamp`] is used |
//! | `larder:cache:{<name>:v1}:ids:<bits>:<hashes>` | The Bloom guard |
//! | `larder:tags:{<name>:v1:<shard>}:index` | A shard of the index of tags |
//! | `larder:tags:{<name>:v1:<shard>}:generation` | A token that goes if that shard is lost |
//!
//! The braces keep a value and its lease in one slot of a cluster, and spread the values.
//!
//! A cache that *adopts* keys has each value at `<its prefix><key>`, with no other prefix. `:load`,
//! `:stamp` and `:absent` then follow `larder:adopted:{<value's key>}:v1`. If that key has a `}` or
//! is empty, they follow `larder:adopted:{<n>}:v1:<value's key>`, where `n` is the least number in
//! its slot. The keys of the index end with `:<its prefix>`.

use crate::remote::{cluster_slot, hash_tag};
use crate::{Error, Remote, Result, naming};
use larder::{Blob, ToBytes};
use larder_patterns::namespace::Namespace;
use smallvec::SmallVec;

/// A remembered miss. It is JSON so that it breaks no other language's parser.
pub(super) const ABSENT: &[u8] = br#"{"larder:absent":true}"#;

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
    /// What the key of every value starts with.
    prefix: Blob,
    /// What the keys of the index start with.
    index_prefix: Blob,
    /// If the keys are adopted, what the patterns' keys start with.
    reserved: Option<Blob>,
}

impl Layout {
    pub(super) fn new(remote: &Remote, name: impl ToBytes) -> Self {
        let unclosed = |namespace: &Namespace| -> Blob {
            namespace.with_bytes(|closed| [&closed[..closed.len() - 1], b":"].concat().into())
        };
        let namespace = naming::in_one_slot(remote, "cache", &name);
        Self {
            prefix: unclosed(&namespace),
            index_prefix: unclosed(&naming::in_one_slot(remote, "tags", name)),
            namespace,
            marking: Marking::Needless,
            reserved: None,
        }
    }

    pub(super) fn adopt(&mut self, remote: &Remote, prefix: Blob) {
        self.reserved = Some([remote.pattern_prefix(), b"larder:"].concat().into());
        self.prefix = prefix;
    }

    #[inline]
    pub(super) fn is_adopted(&self) -> bool {
        self.reserved.is_some()
    }

    /// It is the same for caches that have the same entries.
    pub(super) fn identity(&self) -> Blob {
        (&self.namespace, &self.prefix).to_blob()
    }

    #[inline]
    pub(super) fn value(&self, key: impl ToBytes) -> Name {
        let mut name = Name::from_slice(&self.prefix);
        if self.is_adopted() {
            key.with_bytes(|key| name.extend_from_slice(key));
            return name;
        }
        // As the second part of a tuple, the key is escaped.
        ("", key).with_bytes(|escaped| {
            for (place, piece) in escaped[1..].split(|&byte| byte == b'}').enumerate() {
                name.extend_from_slice(if place == 0 { b"" } else { b"%7D" });
                name.extend_from_slice(piece);
            }
        });
        name.push(b'}');
        name
    }

    /// Refuses an adopted key that is a pattern's, or that its lease cannot share a slot with.
    #[inline]
    pub(super) fn check(&self, remote: &Remote, name: &[u8]) -> Result<()> {
        let Some(reserved) = &self.reserved else { return Ok(()) };
        let is_pinned = remote.is_cluster() && hash_tag(reserved).is_some();
        let cause = if name.starts_with(reserved) {
            "`keys_under` leads to a key that belongs to the patterns"
        } else if is_pinned && cluster_slot(name) != cluster_slot(reserved) {
            "`keys_under` needs the hash tag that the `pattern_prefix` has, or a prefix without one"
        } else {
            return Ok(());
        };
        Err(Error::invalid(cause).on_key(name))
    }

    /// Matches the key of every value, unless the keys are adopted.
    pub(super) fn values(&self) -> Result<Blob> {
        if self.is_adopted() {
            return Err(Error::invalid(
                "`invalidate_all` is refused with `keys_under`: it could delete another program's keys",
            ));
        }
        Ok([&larder::escape_pattern(&self.prefix)[..], b"*}"].concat().into())
    }

    /// The lease of the value `name`, or the pattern of leases for the pattern of values.
    pub(super) fn lease_of(&self, name: &[u8]) -> Blob {
        self.companion(name, "load")
    }

    /// As [`lease_of`](Self::lease_of), for a stamp.
    pub(super) fn stamp_of(&self, name: &[u8]) -> Blob {
        self.companion(name, "stamp")
    }

    /// Where a miss is remembered, if not in place of the value.
    pub(super) fn absence_of(&self, name: &[u8]) -> Option<Blob> {
        self.is_adopted().then(|| self.companion(name, "absent"))
    }

    /// The keys beside the value `name`, but for its lease.
    pub(super) fn marks_of(&self, name: &[u8]) -> impl Iterator<Item = Blob> + use<> {
        let stamp = (self.marking == Marking::Stamp).then(|| self.stamp_of(name));
        stamp.into_iter().chain(self.absence_of(name))
    }

    fn companion(&self, name: &[u8], part: &str) -> Blob {
        let Some(reserved) = &self.reserved else { return (name, part).to_blob() };
        if name.is_empty() || name.contains(&b'}') {
            let start = format!("adopted:{{{}}}:v1", naming::slot_tag(name));
            return (&[reserved, start.as_bytes()].concat(), name, part).to_blob();
        }
        [reserved, &b"adopted:{"[..], name, b"}:v1:", part.as_bytes()].concat().into()
    }

    /// A shard of the index of tags, and its generation. Adopted keys add the tags that were ever
    /// invalidated.
    pub(super) fn index_keys(&self, shard: usize) -> Vec<Blob> {
        let key = |part| [&self.index_prefix, format!("{shard}}}:{part}").as_bytes()].concat();
        if self.is_adopted() {
            ["index", "generation", "invalidated"]
                .map(|part| (key(part), &self.prefix).to_blob())
                .into()
        } else {
            ["index", "generation"].map(|part| key(part).into()).into()
        }
    }
}
