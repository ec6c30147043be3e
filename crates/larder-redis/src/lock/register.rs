//! Where the locks that are held are listed, so that those of holders that died can be removed.

use crate::Remote;
use crate::remote::cluster_slot;
use larder::{Blob, Eviction, ToBytes};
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

/// The register for the lock that has `lock_key`, or `None` if its keys may as well expire.
pub(super) fn key(remote: &Remote, lock_key: &[u8]) -> Option<Blob> {
    if remote.local_store().is_some_and(|store| store.limits().eviction != Eviction::Expiring) {
        return None;
    }
    let tag = if remote.is_cluster() { TAGS[cluster_slot(lock_key)] } else { 0 };
    Some(format!("larder:lock:{{{tag}}}:held:v1").into())
}
