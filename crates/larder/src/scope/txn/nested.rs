//! A transaction inside another, which can roll back alone.

use super::Txn;
use super::state::{Share, State};
use crate::Result;
use crate::engine::{Savepoint, UndoFrame};

/// The nested transactions that are open.
///
/// A share gets its mark when one of them first uses it, so their cost does not depend on how many
/// namespaces the transaction has used before.
#[derive(Default)]
pub(super) struct Nesting {
    /// A number for the innermost that no other has had, or 0 outside them all.
    level: u64,
    last_level: u64,
    marks: smallvec::SmallVec<[Mark; 1]>,
}

/// How a share stood before a nested transaction used it.
struct Mark {
    share: usize,
    savepoint: Savepoint,
    frame: UndoFrame,
    level: u64,
}

impl Nesting {
    #[inline]
    pub(super) fn owns_memory(&self) -> bool {
        self.marks.spilled()
    }
}

impl<'s> State<'s> {
    /// The share `number`, for a change.
    #[inline(always)]
    pub(super) fn touch(&mut self, number: usize) -> &mut Share<'s> {
        if self.share(number).level != self.nesting.level {
            self.mark(number);
        }
        self.share(number)
    }

    fn mark(&mut self, number: usize) {
        let level = self.nesting.level;
        let share = self.share(number);
        let inner = share.writes.new_frame();
        let mark = Mark {
            share: number,
            savepoint: share.writes.savepoint(),
            frame: std::mem::replace(&mut share.frame, inner),
            level: std::mem::replace(&mut share.level, level),
        };
        self.nesting.marks.push(mark);
    }
}

/// Ends a nested transaction even in a panic, which the caller may catch and go on.
struct Nested<'a, 's> {
    txn: &'a Txn<'s>,
    outer_level: u64,
    first_mark: usize,
    has_succeeded: bool,
}

impl Drop for Nested<'_, '_> {
    fn drop(&mut self) {
        let mut state = self.txn.state();
        for at in (self.first_mark..state.nesting.marks.len()).rev() {
            let Mark { share, savepoint, frame, level } = state.nesting.marks[at];
            let share = state.share(share);
            if !self.has_succeeded {
                share.roll_back(savepoint);
            }
            share.level = self.outer_level;
            // If the outer one had not used the share yet, the mark becomes its own.
            if level == self.outer_level {
                share.frame = frame;
                share.compact_if_due();
                state.nesting.marks.swap_remove(at);
            } else if !self.has_succeeded {
                share.frame = share.frame.rewound();
            }
        }
        state.nesting.level = self.outer_level;
    }
}

impl Txn<'_> {
    /// Runs `body` whole or not at all: an error undoes its changes, and leaves earlier ones.
    ///
    /// # Errors
    /// What `body` returns.
    pub fn transact<R>(&self, body: impl FnOnce(&Self) -> Result<R>) -> Result<R> {
        self.try_transact(body)
    }

    /// [`transact`](Self::transact) with your own error type.
    ///
    /// # Errors
    /// What `body` returns.
    pub fn try_transact<R, E>(&self, body: impl FnOnce(&Self) -> Result<R, E>) -> Result<R, E> {
        let mut state = self.state();
        let Nesting { level, last_level, marks } = &mut state.nesting;
        *last_level += 1;
        let (outer_level, first_mark) = (std::mem::replace(level, *last_level), marks.len());
        drop(state);
        let mut nested = Nested { txn: self, outer_level, first_mark, has_succeeded: false };
        let result = body(self)?;
        nested.has_succeeded = true;
        Ok(result)
    }
}
