//! Fencing tokens, and numbers for a place in line, which are the store's serial numbers.

use crate::namespace::Namespace;
use larder::{Result, Txn};
use std::sync::LazyLock;

/// Where a store of format 1 has the end of the tokens that it had reserved.
static RESERVED: LazyLock<Namespace> = LazyLock::new(|| Namespace::new("fence", "reserved"));

pub(super) fn draw(tx: &Txn<'_>) -> Result<u64> {
    tx.next_serial(tx.string(&*RESERVED).get_as()?.unwrap_or(0))
}
