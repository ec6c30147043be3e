//! Numbers that only grow: one sequence for a root and all its namespaces.
//!
//! They lie outside the keys, where no `clear` or `restore` reaches. The journal is told how far
//! they are reserved, so after a restart the next block starts past all that may have been drawn.

use super::shared::Shared;
use super::slot::put_serials;
use crate::base::sync::Mutex;
use crate::{Error, ErrorKind, Result};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

const BLOCK_LEN: u64 = 1 << 20;

#[derive(Default)]
pub(crate) struct Serials {
    /// What is left of the block that the journal was last told of.
    block: Mutex<Range<u64>>,
    /// No number from here on has been drawn.
    reserved: AtomicU64,
    /// No crash can make a number below this come again.
    synced: AtomicU64,
}

impl Serials {
    pub(crate) fn reserved(&self) -> u64 {
        self.reserved.load(SeqCst)
    }

    /// For a store that nobody else has yet.
    pub(crate) fn skip_to(&self, reserved: u64) {
        self.reserved.fetch_max(reserved, SeqCst);
    }

    /// Makes those of a new fork go on as `original` would.
    pub(crate) fn continue_from(&self, original: &Self) {
        let block = original.block.lock().clone();
        *self.block.lock() = block;
        self.skip_to(original.reserved());
    }
}

impl Shared {
    pub(crate) fn next_serial(&self, at_least: u64) -> Result<u64> {
        let (family, mut block) = (&self.family, self.family.serials.block.lock());
        block.start = block.start.max(at_least);
        if block.is_empty() {
            // Keeping up with the date lets the sequence grow through the loss of the whole store.
            let date = family.root.upgrade().map(|root| root.clock.now().as_unix_millis());
            let unix_micros = date.unwrap_or(0).saturating_mul(1_000);
            let start = family.serials.reserved().max(at_least).max(unix_micros).max(1);
            let run_out = || Error::new(ErrorKind::Overflow, "the serial numbers have run out");
            let end = start.checked_add(BLOCK_LEN).ok_or_else(run_out)?;
            // First, so that the snapshot which follows a failure of the log has it.
            family.serials.reserved.store(end, SeqCst);
            if let Some(journal) = family.journal.get() {
                journal.admit()?;
                let mut commit = Vec::new();
                put_serials(end, &mut commit);
                journal.append(&commit);
            }
            *block = start..end;
        }
        block.start += 1;
        Ok(block.start - 1)
    }

    /// No lock is held.
    pub(crate) fn sync_serial(&self, serial: u64) -> Result<()> {
        let serials = &self.family.serials;
        if let Some(journal) = self.family.journal.get()
            && serial >= serials.synced.load(SeqCst)
        {
            let end = serials.block.lock().end;
            journal.sync()?;
            serials.synced.fetch_max(end, SeqCst);
        }
        Ok(())
    }
}
