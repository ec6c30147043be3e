//! The way of a read: a hit, or else a fill, or else Redis's own answer.

use super::builder::scratch_builder;
use super::churn::Advice;
use super::copies::{Copies, EpochKey};
use super::fetch::{self, Shape};
use super::flight::FillResult;
use super::served::report_stale;
use super::{Shared, Tiered};
use crate::remote::{Freshness, leave_process};
use crate::{Result, report};
use futures_util::FutureExt;
use futures_util::future::join_all;
use larder::{Blob, ErrorKind, Expiry, Store};
use std::sync::Arc;
use std::time::Duration;

impl Tiered {
    /// Answers with `local` from a copy of `key`, or with `through` from Redis.
    ///
    /// A hit takes one lookup less if `shows_copy` says that no missing key could give its answer.
    #[inline]
    pub(crate) async fn read<T, F: Future<Output = Result<T>>>(
        &self,
        key: &[u8],
        shape: Shape,
        local: impl Fn(&Store, &[u8]) -> larder::Result<T>,
        shows_copy: impl Fn(&T) -> bool,
        through: impl FnOnce() -> F,
    ) -> Result<T> {
        // A loop of hits must not starve the task that brings the invalidations.
        tokio::task::consume_budget().await;
        let shared = &*self.0;
        let Some(copies) = &shared.copies else {
            shared.remote.check_open()?;
            shared.counts.add_hit();
            return Ok(local(shared.remote.local_store().unwrap_or(&shared.empty), key)?);
        };
        let hit = shared.hit(copies, key, |place| {
            let answer = shared.answer(place, shape, &local, shows_copy)?;
            if shape != Shape::String {
                copies.churn.hit(place.hash);
            }
            Some(answer)
        });
        if let Some(answer) = hit {
            return answer;
        }
        // Boxed, so that a hit does not pay for moving a large future.
        Box::pin(self.0.miss(copies, key, shape, local, through)).await
    }
}

impl Shared {
    /// What `look` finds, if the copies of `key` may be served now.
    #[inline]
    pub(super) fn hit<T>(
        &self,
        copies: &Copies,
        key: &[u8],
        look: impl FnOnce(EpochKey<'_>) -> Option<T>,
    ) -> Option<T> {
        let freshness = copies.coherence.freshness(key);
        if freshness.staleness.is_some_and(|staleness| !self.tolerates(copies, staleness)) {
            return None;
        }
        let place = copies.place(key, freshness.epoch);
        let found = look(place)?;
        copies.refills.hit(place.hash);
        self.counts.add_hit();
        if let Some(staleness) = freshness.staleness {
            self.counts.stale_hits.add_one();
            report_stale(staleness);
            report::stale_hit(staleness);
        }
        Some(found)
    }

    #[cold]
    fn tolerates(&self, copies: &Copies, staleness: Duration) -> bool {
        let longest = copies.coherence.bound().saturating_add(self.stale_window);
        !self.stale_window.is_zero() && staleness < longest
    }

    #[inline]
    fn answer<T>(
        &self,
        place: EpochKey<'_>,
        shape: Shape,
        local: &impl Fn(&Store, &[u8]) -> larder::Result<T>,
        shows_copy: impl Fn(&T) -> bool,
    ) -> Option<Result<T>> {
        match place.look(shape.form(), local, |answer| answer.as_ref().is_ok_and(&shows_copy))? {
            Ok(answer) => Some(Ok(answer)),
            Err(error) => self.restate(&error, place.key, local).map(Err),
        }
    }

    /// An error names the copy. One about the arguments is made again for the key; the rest are left
    /// to Redis.
    #[cold]
    fn restate<T>(
        &self,
        error: &larder::Error,
        key: &[u8],
        local: &impl Fn(&Store, &[u8]) -> larder::Result<T>,
    ) -> Option<crate::Error> {
        if error.kind() == ErrorKind::TooLarge {
            return None;
        }
        local(&self.empty, key).err().filter(|again| again.kind() == error.kind()).map(Into::into)
    }

    async fn miss<T, F: Future<Output = Result<T>>>(
        self: &Arc<Self>,
        copies: &Copies,
        key: &[u8],
        shape: Shape,
        local: impl Fn(&Store, &[u8]) -> larder::Result<T>,
        through: impl FnOnce() -> F,
    ) -> Result<T> {
        // Bad arguments get a store's own error, whichever way the read would go.
        local(&self.empty, key)?;
        leave_process().await;
        self.counts.misses.add_one();
        let freshness = copies.coherence.freshness(key);
        let place = copies.place(key, freshness.epoch);
        // A copy made now could not be served until the next heartbeat is answered.
        let advice = freshness
            .staleness
            .map_or_else(|| copies.churn.miss(place.hash), |_| Advice::PassThrough);
        if advice == Advice::Fetch {
            self.start_refills(copies.refills.take_beside(key));
            match self.fill(place, shape).boxed().await {
                Ok(result) => {
                    if let Some(answer) = self.answer_after(result, place, shape, &local) {
                        return answer;
                    }
                }
                Err(error) if error.is_outage() => return Err(error),
                // The key has another type, is migrating, or may not be read whole.
                Err(_) => {}
            }
        }
        self.counts.pass_throughs.add_one();
        if advice == Advice::PassThroughAndTrack {
            let probe = [fetch::read("EXISTS", key)];
            return tokio::join!(self.ask_tracked::<()>(&probe), through()).1;
        }
        through().await
    }

    /// They have a task of their own, so that the reader waits for none of them. It is started first,
    /// so that they are sent in one write with the reader's fetch.
    fn start_refills(self: &Arc<Self>, keys: Vec<Blob>) {
        if keys.is_empty() {
            return;
        }
        let shared = self.clone();
        tokio::spawn(async move { join_all(keys.iter().map(|key| shared.refill(key))).await });
    }

    async fn refill(&self, key: &[u8]) {
        let Some(copies) = &self.copies else { return };
        if let Freshness { epoch, staleness: None } = copies.coherence.freshness(key) {
            _ = self.fill(copies.place(key, epoch), Shape::String).boxed().await;
        }
    }

    /// The copy needs no second look at the clock: it could be trusted when the read began.
    fn answer_after<T>(
        &self,
        result: FillResult,
        place: EpochKey<'_>,
        shape: Shape,
        local: &impl Fn(&Store, &[u8]) -> larder::Result<T>,
    ) -> Option<Result<T>> {
        self.answer(place, shape, local, |_| false).or_else(|| {
            let answer = match result {
                FillResult::Absent => local(&self.empty, place.key),
                FillResult::String(bytes, life) => {
                    // The deadline is in L1's steady time, which is that of no other clock.
                    let store = scratch_builder().clock(self.store.clock().clone()).build();
                    let expiry = life.deadline().map_or(Expiry::Never, Expiry::from);
                    store.string(place.key).set_with(bytes, expiry).ok()?;
                    let answer = local(&store, place.key);
                    store.key(place.key).exists().ok()?.then_some(answer)?
                }
                FillResult::Nothing => return None,
            };
            Some(answer.map_err(Into::into))
        })
    }
}
