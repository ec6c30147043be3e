//! A thread that flushes at each interval.

use super::{CountBatch, Counters};
use crate::report;
use event_listener::{Event, EventListener};
use futures_util::future::{Either, select};
use larder::{Error, Result};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread::{self, JoinHandle};

/// The thread of [`Counters::flush_in_background`]. It keeps the store open.
///
/// Dropping it is [`stop`](Self::stop) without the result.
#[must_use = "dropping it stops the flushes"]
pub struct Flusher<E> {
    stop: Event,
    thread: Option<JoinHandle<Result<usize, E>>>,
}

impl Counters {
    /// Starts a thread that [flushes](Self::flush) to `sink` whenever that is [due](Self::due).
    ///
    /// A flush that fails or panics is tried again at the next interval, so `sink` should log its own
    /// errors. Under [`Maintenance::Manual`](larder::Maintenance::Manual) it is
    /// [`Store::tick`](larder::Store::tick) that wakes the thread.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`](larder::ErrorKind::InvalidArgument) if the interval is zero.
    ///
    /// # Panics
    /// If the OS cannot start a thread.
    pub fn flush_in_background<E: From<Error> + Send + 'static>(
        &self,
        mut sink: impl FnMut(CountBatch) -> Result<(), E> + Send + 'static,
    ) -> Result<Flusher<E>> {
        self.keys()?;
        let (counters, stop) = (self.clone(), Event::new());
        // The first interval starts now, and not when the thread does.
        let (mut stopped, mut due) = (stop.listen(), self.due());
        let work = move || {
            while is_due_before(&mut stopped, due) {
                due = counters.due();
                let flushed = catch_unwind(AssertUnwindSafe(|| counters.flush(&mut sink)));
                if !matches!(flushed, Ok(Ok(_))) {
                    report::flush_failed();
                }
            }
            counters.flush(sink)
        };
        let thread = thread::Builder::new().name("larder-counters".into()).spawn(work);
        Ok(Flusher { stop, thread: Some(thread.expect("the OS starts a thread")) })
    }
}

fn is_due_before(stopped: &mut EventListener, due: larder::Wait<()>) -> bool {
    // A wait that fails has still waited its interval, so the flush may as well be tried.
    matches!(futures_executor::block_on(select(stopped, due)), Either::Right(_))
}

impl<E> Flusher<E> {
    /// Blocks until the thread has flushed one last time and ended, and returns how many counts
    /// that flush had.
    ///
    /// # Errors
    /// Those of the last [flush](Counters::flush). Its counts stay in the store.
    ///
    /// # Panics
    /// If the sink panics in that flush.
    pub fn stop(mut self) -> Result<usize, E> {
        self.join().expect("only a drop follows this").unwrap_or_else(|panic| resume_unwind(panic))
    }

    fn join(&mut self) -> Option<thread::Result<Result<usize, E>>> {
        self.stop.notify(1);
        self.thread.take().map(JoinHandle::join)
    }
}

impl<E> Drop for Flusher<E> {
    fn drop(&mut self) {
        self.join();
    }
}

impl<E> fmt::Debug for Flusher<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Flusher").finish_non_exhaustive()
    }
}
