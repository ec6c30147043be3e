//! Telling a reader that its answer was stale.

use super::Tiered;
use crate::Result;
use std::cell::Cell;
use std::time::Duration;

tokio::task_local! {
    static STALENESS: Cell<Option<Duration>>;
}

/// An answer, and whether it was stale. See [`Tiered::served`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Served<T> {
    /// The answer.
    pub value: T,
    /// If a stale copy was used, how long Redis had not been heard from.
    pub staleness: Option<Duration>,
}

impl Tiered {
    /// Runs `read`, which may make several calls, and says whether any got a stale copy.
    ///
    /// Only [`serve_stale`](crate::TieredBuilder::serve_stale) makes that possible.
    ///
    /// # Errors
    /// Those of `read`.
    pub async fn served<T>(&self, read: impl Future<Output = Result<T>>) -> Result<Served<T>> {
        let read =
            async { Ok(Served { value: read.await?, staleness: STALENESS.with(Cell::get) }) };
        let served: Result<Served<T>> = STALENESS.scope(Cell::new(None), read).await;
        // An enclosing call must hear of it too.
        served.inspect(|served| served.staleness.into_iter().for_each(report_stale))
    }
}

pub(super) fn report_stale(staleness: Duration) {
    let _ = STALENESS.try_with(|worst| worst.set(worst.get().max(Some(staleness))));
}
