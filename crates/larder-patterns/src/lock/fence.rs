//! Numbers that only grow, through a crash too: one sequence for all the locks of a store.
//!
//! A stored counter marks how far numbers are reserved. They are drawn from a block that is an
//! object, and so is gone after a restart: the next block starts past all that may have been drawn.

use crate::namespace::Namespace;
use larder::{Error, ErrorKind, Result, Retention, Store, Txn};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

const BLOCK_LEN: u64 = 1 << 20;

static RESERVED: LazyLock<Namespace> = LazyLock::new(|| Namespace::new("fence", "reserved"));
static BLOCK: LazyLock<Namespace> = LazyLock::new(|| Namespace::new("fence", "block"));

#[derive(Debug)]
pub(super) struct Block {
    /// Drawing changes no key, so it wakes no waiter and writes no log.
    next: AtomicU64,
    end: u64,
    is_synced: AtomicBool,
}

impl Block {
    /// Makes the reservation durable, which must come before any number is shown to a user.
    pub(super) fn sync(&self, store: &Store) -> Result<()> {
        if !self.is_synced.load(Ordering::Acquire) {
            store.sync()?;
            self.is_synced.store(true, Ordering::Release);
        }
        Ok(())
    }
}

/// The next number, and the block that it is from.
pub(super) fn draw(tx: &Txn<'_>) -> Result<(u64, Arc<Block>)> {
    if let Some(block) = tx.object(&*BLOCK).get::<Block>()? {
        let number = block.next.fetch_add(1, Ordering::Relaxed);
        if number < block.end {
            return Ok((number, block));
        }
    }
    let reserved = tx.string(&*RESERVED);
    // Keeping up with the clock lets the sequence grow through the loss of the whole store.
    let unix_micros = tx.now().as_unix_millis().saturating_mul(1_000);
    let start = reserved.get_as::<u64>()?.unwrap_or(1).max(unix_micros);
    let end = start
        .checked_add(BLOCK_LEN)
        .ok_or_else(|| Error::new(ErrorKind::Overflow, "the fencing tokens have run out"))?;
    let block = Arc::new(Block { next: (start + 1).into(), end, is_synced: false.into() });
    reserved.set_with(end, Retention::Pinned)?;
    tx.object(&*BLOCK).set_with(block.clone(), Retention::Pinned)?;
    Ok((start, block))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spent_block_is_followed_by_the_next_which_needs_its_own_sync() -> Result<()> {
        let store = Store::builder().clock(larder::ManualClock::new()).build();
        let (first, block) = store.transact(draw)?;
        block.sync(&store)?;
        block.next.store(block.end - 1, Ordering::Relaxed);
        assert_eq!(store.transact(draw)?.0, first + BLOCK_LEN - 1);
        let (number, next_block) = store.transact(draw)?;
        assert_eq!(number, first + BLOCK_LEN);
        assert!(!next_block.is_synced.load(Ordering::Relaxed));
        Ok(())
    }
}
