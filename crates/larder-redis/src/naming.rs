//! The names of the patterns' keys and channels, which all start with the patterns' prefix.

use crate::Remote;
use crate::remote::cluster_slot;
use larder::{Blob, ToBytes};
use larder_patterns::namespace::Namespace;
use std::sync::LazyLock;

const SLOTS: usize = 16_384;

/// For each slot of a cluster, the least number that lies in it.
static TAGS: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let (mut tags, mut missing) = (vec![u32::MAX; SLOTS], SLOTS);
    for number in 0_u32.. {
        let tag = &mut tags[number.with_bytes(cluster_slot)];
        missing -= usize::from(*tag == u32::MAX);
        *tag = u32::min(*tag, number);
        if missing == 0 {
            break;
        }
    }
    tags
});

/// For a pattern whose keys may spread over a cluster.
pub(crate) fn spread(remote: &Remote, pattern: &'static str, name: impl ToBytes) -> Namespace {
    Namespace::new(pattern, name).under(remote.pattern_prefix())
}

/// For a pattern whose steps each use several of its keys.
pub(crate) fn in_one_slot(remote: &Remote, pattern: &'static str, name: impl ToBytes) -> Namespace {
    Namespace::in_one_slot(pattern, name).under(remote.pattern_prefix())
}

/// A number that, in braces, puts a key into the slot of `key`.
pub(crate) fn slot_tag(key: &[u8]) -> u32 {
    TAGS[cluster_slot(key)]
}

/// `larder:<pattern>:{<n>}:<list>:v1`, which serves all of a pattern's keys on the server of `key`,
/// or in its slot.
pub(crate) fn register(remote: &Remote, pattern: &str, list: &str, key: &[u8]) -> Blob {
    let tag = if remote.is_cluster() { slot_tag(key) } else { 0 };
    let name = format!("larder:{pattern}:{{{tag}}}:{list}:v1");
    [remote.pattern_prefix(), name.as_bytes()].concat().into()
}
