//! Sharing a file's work among threads.
//!
//! They take turns to read a batch. Each then brings the keys of its batch to the destination.

use crate::batch::Batch;
use crate::error::{Error, Result};
use crate::read::Reader;
use crate::stage::Stager;
use crate::summary::Summary;
use larder::Timestamp;
use parking_lot::Mutex;
use std::io::Read;
use std::num::NonZeroUsize;
use std::thread;

/// More would mostly wait for their turn to read.
const MOST_THREADS: usize = 8;

/// Where the keys go.
pub(crate) trait Destination: Sync {
    fn now(&self) -> Timestamp;

    fn allows_any_order(&self) -> bool;

    /// Takes the keys of `batch`, with the help of this thread's `stager`.
    fn take(&self, batch: &Batch, stager: &mut Stager) -> Result<()>;
}

struct Shared<'a, R> {
    reader: Reader<'a, R>,
    batches: u64,
    /// The error of the earliest batch, so that it does not depend on which thread was quicker.
    failure: Option<(u64, Error)>,
}

impl<R: Read> Shared<'_, R> {
    fn is_over(&self) -> bool {
        self.failure.is_some() || self.reader.has_ended()
    }

    /// Fills `batch` and gives its number, unless there is no more to do.
    fn next(&mut self, batch: &mut Batch) -> Option<u64> {
        if self.is_over() {
            return None;
        }
        self.batches += 1;
        let filled = self.reader.fill(batch);
        filled.map(|()| self.batches).map_err(|error| self.fail(self.batches, error)).ok()
    }

    fn fail(&mut self, number: u64, error: Error) {
        if self.failure.as_ref().is_none_or(|(earliest, _)| number < *earliest) {
            self.failure = Some((number, error));
        }
    }
}

/// Brings all that `reader` has to `destination`.
pub(crate) fn run(
    reader: Reader<'_, impl Read + Send>,
    destination: &impl Destination,
) -> Result<Summary> {
    let shared = Mutex::new(Shared { reader, batches: 0, failure: None });
    let work = |after_first_batch: &mut dyn FnMut()| {
        let (mut batch, mut stager) = (Batch::default(), Stager::default());
        let next = |batch: &mut Batch| shared.lock().next(batch);
        while let Some(number) = next(&mut batch) {
            if number == 1 && destination.allows_any_order() && !shared.lock().is_over() {
                after_first_batch();
            }
            if let Err(error) = destination.take(&batch, &mut stager) {
                shared.lock().fail(number, error);
            }
        }
        shared.lock().reader.summary.add(stager.summary);
    };
    thread::scope(|scope| {
        work(&mut || {
            let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
            for _ in 1..cores.min(MOST_THREADS) {
                // Those that do start do all the work.
                _ = thread::Builder::new().spawn_scoped(scope, || work(&mut || {}));
            }
        });
    });
    let Shared { reader, failure, .. } = shared.into_inner();
    failure.map_or(Ok(reader.summary), |(_, error)| Err(error))
}
