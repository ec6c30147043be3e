//! What each thread keeps in a store, so that it need not write a line that others write.

use super::biased_lock::Readers;
use super::thread_index::{claim_index, thread_index};
use crate::base::sync::atomic::AtomicU64;
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct PerThread {
    /// Room under the root's limit that the thread has reserved in advance.
    pub(super) credit: AtomicU64,
}

#[derive(Clone, Default)]
pub(crate) struct Threads {
    pub(super) lines: Arc<Readers<PerThread>>,
}

impl Threads {
    /// This thread's, if it has an index.
    #[inline(always)]
    pub(super) fn own(&self) -> Option<&PerThread> {
        self.lines.get(thread_index()).or_else(|| {
            claim_index();
            self.lines.get(thread_index())
        })
    }
}
