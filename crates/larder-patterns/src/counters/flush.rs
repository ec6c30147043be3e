//! Handing batches to a sink.

use super::keys::{CounterKeys, Origin};
use super::{CountBatch, Counters, Shared};
use larder::{Error, ErrorKind, Result, Wait};
use std::sync::atomic::Ordering;

impl Counters {
    /// Gives `sink` everything that was counted before this call, and returns how many counts that
    /// was. Takes O(n log n) time for n keys, while [`incr`](Self::incr) goes on.
    ///
    /// `sink` runs outside all locks, and at most twice: for a batch that an earlier flush left
    /// over, and for the counts since. A durable store is [synced](larder::Store::sync) before each,
    /// so that no crash can change a batch that the database has seen.
    ///
    /// # Errors
    /// What `sink` returns, [`ErrorKind::Busy`] if a flush is under way, and
    /// [`ErrorKind::NotDurable`] or [`ErrorKind::ReadOnly`] if the store's disk has failed. No
    /// error loses a count, and neither does a panic in `sink`.
    pub fn flush<E: From<Error>>(
        &self,
        mut sink: impl FnMut(CountBatch) -> Result<(), E>,
    ) -> Result<usize, E> {
        let mut flush = Flush::begin(self)?;
        while let Some(batch) = flush.next_batch()? {
            let (id, len) = (batch.id.clone(), batch.counts.len());
            sink(batch)?;
            flush.confirm(&id, len)?;
        }
        Ok(flush.confirmed)
    }

    /// [`flush`](Self::flush) with an async sink, on any runtime. Cancelling it loses no count.
    ///
    /// On a durable store it blocks its thread for each sync.
    ///
    /// # Errors
    /// As for `flush`.
    pub async fn flush_async<E: From<Error>, F: Future<Output = Result<(), E>>>(
        &self,
        mut sink: impl FnMut(CountBatch) -> F,
    ) -> Result<usize, E> {
        let mut flush = Flush::begin(self)?;
        while let Some(batch) = flush.next_batch()? {
            let (id, len) = (batch.id.clone(), batch.counts.len());
            sink(batch).await?;
            flush.confirm(&id, len)?;
        }
        Ok(flush.confirmed)
    }

    /// Waits for one [interval](super::CountersBuilder::interval) from now, and then until there is
    /// something to flush. A loop of this and a flush is a [`Flusher`](super::Flusher) of your own.
    pub fn due(&self) -> Wait<()> {
        let (keys, at) = (self.keys().cloned(), self.0.store.steady_now() + self.0.interval);
        self.0.store.wait_for(move |tx| {
            let keys = keys.as_ref().map_err(Error::clone)?;
            if tx.steady_now() < at {
                tx.retry_at(at);
                return Ok(None);
            }
            Ok(keys.has_counts(tx)?.then_some(()))
        })
    }
}

/// The one flush that is under way.
struct Flush<'a> {
    shared: &'a Shared,
    keys: &'a CounterKeys,
    /// The second batch was sealed after this flush began, whichever handle sealed it.
    batches_left: u8,
    confirmed: usize,
}

impl<'a> Flush<'a> {
    fn begin(counters: &'a Counters) -> Result<Self> {
        let (shared, keys) = (&*counters.0, counters.keys()?);
        if shared.is_flushing.swap(true, Ordering::Acquire) {
            return Err(Error::new(
                ErrorKind::Busy,
                "another flush of these counters is under way",
            ));
        }
        Ok(Self { shared, keys, batches_left: 2, confirmed: 0 })
    }

    fn next_batch(&mut self) -> Result<Option<CountBatch>> {
        let store = &self.shared.store;
        while self.batches_left > 0
            && let Some((id, origin)) = self.keys.seal(store)?
        {
            self.batches_left = if origin == Origin::Fresh { 0 } else { self.batches_left - 1 };
            let batch = self.keys.read(store, id)?;
            if !batch.counts.is_empty() {
                // A crash that undid the sealing would send these counts again under a new id.
                store.sync()?;
                return Ok(Some(batch));
            }
            self.confirm(&batch.id, 0)?;
        }
        Ok(None)
    }

    fn confirm(&mut self, id: &str, len: usize) -> Result<()> {
        self.confirmed += len;
        self.keys.confirm(&self.shared.store, id)
    }
}

impl Drop for Flush<'_> {
    fn drop(&mut self) {
        self.shared.is_flushing.store(false, Ordering::Release);
    }
}
