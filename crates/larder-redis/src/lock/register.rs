//! Where the locks that are held are listed, so that those of holders that died can be removed.

use crate::{Remote, naming};
use larder::{Blob, Eviction};

/// The register for the lock that has `lock_key`, or `None` if its keys may as well expire.
pub(super) fn key(remote: &Remote, lock_key: &[u8]) -> Option<Blob> {
    if remote.local_store().is_some_and(|store| store.eviction() != Eviction::Expiring) {
        return None;
    }
    Some(naming::register(remote, "lock", "held", lock_key))
}
