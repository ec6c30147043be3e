//! Room that threads reserve in batches.
//!
//! A write that has room for the most that it can add cannot be refused, and so keeps no undo log. It
//! takes that room from its thread's credit, which the shared count includes as if it were used.
//! Credit is given only while plenty is left, and is recalled before anything is evicted or refused.
//!
//! Only the root gives credit. On the levels of namespaces, the write reserves that most by itself.

use super::{Limit, reserve_each};
use crate::base::sync::atomic::{AtomicU64, Ordering::*};
use crate::base::sync::back_off;
use crate::keyspace::{Scarce, Usage};

/// What a thread reserves beyond its need.
const BATCH: Usage = Usage { keys: 64, bytes: 128 << 10 };
/// A refill must leave this many times its own size, so that credit never matters to a full store.
const MARGIN: i64 = 4;
/// Credit over this goes back, and a write that may need more keeps an undo log.
const MOST_BYTES: i64 = 16 << 20;
/// Stands for a credit while a write has it.
const IN_USE: u64 = u64::MAX;

#[inline]
fn pack(credit: Usage) -> u64 {
    (credit.keys << 32 | credit.bytes).cast_unsigned()
}

#[inline]
fn unpack(word: u64) -> Usage {
    Usage { keys: (word >> 32).cast_signed(), bytes: (word as u32).into() }
}

/// A thread's credit, in the hands of one write. That write waits for no stripe meanwhile.
pub(crate) struct Loan<'a> {
    limit: &'a Limit,
    home: &'a AtomicU64,
    left: Usage,
    /// What is left of that which it has reserved on the levels of namespaces.
    left_inside: Usage,
}

impl Loan<'_> {
    /// Pays for `growth`, and gives the rest back to the thread.
    #[inline]
    pub(crate) fn spend(mut self, growth: Usage) {
        self.left = self.left - growth;
        self.left_inside = self.left_inside - growth;
        debug_assert!(self.left.keys >= 0 && self.left.bytes >= 0, "a write outgrew its intent");
        let Usage { keys, bytes } = self.left;
        if !(0..=MOST_BYTES).contains(&bytes) || !(0..=2 * BATCH.keys).contains(&keys) {
            self.limit.root().used.add(Usage::default() - std::mem::take(&mut self.left));
        }
    }
}

impl Drop for Loan<'_> {
    #[inline]
    fn drop(&mut self) {
        for level in self.limit.inner_levels() {
            level.used.add(Usage::default() - self.left_inside);
        }
        self.home.store(pack(self.left), Release);
    }
}

/// While it lives, no credit is out, so the count is that of what is really used.
pub(crate) struct Recall<'a>(&'a Limit);

impl Drop for Recall<'_> {
    fn drop(&mut self) {
        self.0.recalls.fetch_sub(1, SeqCst);
    }
}

impl Limit {
    /// This thread's credit, if that has or can get `needed`.
    #[inline]
    pub(crate) fn borrow(&self, needed: Usage) -> Option<Loan<'_>> {
        let home = &self.threads.own()?.credit;
        let left = unpack(home.swap(IN_USE, SeqCst));
        let mut loan = Loan { limit: self, home, left, left_inside: Usage::default() };
        if loan.left.bytes < needed.bytes || loan.left.keys < needed.keys {
            loan.left += self.root().refill(loan.left, needed)?;
        }
        if self.outer.is_some() {
            reserve_each(|| self.inner_levels(), needed, |level| level.lend(needed)).ok()?;
            loan.left_inside = needed;
        }
        Some(loan)
    }

    fn root(&self) -> &Self {
        self.levels().last().unwrap_or(self)
    }

    #[inline]
    fn inner_levels(&self) -> impl Iterator<Item = &Self> {
        self.levels().take_while(|level| level.outer.is_some())
    }

    fn refill(&self, left: Usage, needed: Usage) -> Option<Usage> {
        let more = |left, needed, batch| if left < needed { needed + batch - left } else { 0 };
        let keys = more(left.keys, needed.keys, BATCH.keys);
        let bytes = more(left.bytes, needed.bytes, BATCH.bytes);
        let more = Usage { keys, bytes };
        (needed.bytes <= MOST_BYTES / 2 && self.lend(more).is_ok()).then_some(more)
    }

    fn lend(&self, amount: Usage) -> Result<(), Scarce> {
        // A recall that starts after this look waits for the credit, which is marked as in use.
        if self.recalls.load(SeqCst) > 0 {
            return Err(Scarce::Bytes);
        }
        let margin = Usage { keys: MARGIN * amount.keys, bytes: MARGIN * amount.bytes };
        self.reserve_up_to(self.most.get() - margin, amount)?;
        if !self.has_lent.load(SeqCst) {
            self.has_lent.store(true, SeqCst);
        }
        Ok(())
    }

    /// Takes back every thread's credit.
    #[cold]
    pub(crate) fn recall(&self) -> Recall<'_> {
        self.recalls.fetch_add(1, SeqCst);
        // Credit that another recall has taken from its thread may still be in the count.
        let _alone = self.root().collecting.lock();
        for home in self.threads.lines.iter().map(|own| &own.credit) {
            let mut tries = 0;
            let take = |word| (word != 0 && word != IN_USE).then_some(0);
            loop {
                match home.fetch_update(SeqCst, SeqCst, take) {
                    Ok(word) => break self.root().used.add(Usage::default() - unpack(word)),
                    Err(IN_USE) => back_off(&mut tries),
                    Err(_) => break,
                }
            }
        }
        // Only now, or another commit would evict for room that is on its way back.
        self.has_lent.store(false, SeqCst);
        Recall(self)
    }
}
