//! What a consumer does with its group: fetch, claim and acknowledge.

use super::delivery::Visit;
use super::{
    ClaimIdleOptions, ClaimOptions, Claimed, ConsumerGroup, FetchOptions, Fetched, Ids, References,
    Removal, StreamEntry, StreamId, entries,
};
#[cfg(doc)]
use crate::ErrorKind;
use crate::engine::Editor;
use crate::{Result, Scope, ToBytes};
use larder_collections::stream::Stream as Log;
use std::time::Duration;

/// How many pending entries a step of `claim_idle_with` looks at for each that it may return.
const ATTEMPTS_A_CLAIM: usize = 10;

impl<S: Scope> ConsumerGroup<'_, S> {
    /// Gives `consumer` up to `limit` entries that are new to the group, without waiting.
    ///
    /// They are pending until [acknowledged](Self::ack). Takes O(k log n) time.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds another type, [`ErrorKind::NotFound`] if there is
    /// no such stream or group, and [`ErrorKind::TooLarge`] if the consumer's name is.
    #[doc(alias = "XREADGROUP")]
    pub fn fetch(&self, consumer: impl ToBytes, limit: usize) -> Result<Vec<StreamEntry>> {
        self.visit(consumer, |visit| visit.fetch_new(limit, FetchOptions::new()))
    }

    /// Like [`fetch`](Self::fetch), and can claim idle entries or skip the pending list.
    ///
    /// # Errors
    /// As for `fetch`.
    pub fn fetch_with(
        &self,
        consumer: impl ToBytes,
        limit: usize,
        options: FetchOptions,
    ) -> Result<Vec<Fetched>> {
        self.visit(consumer, |visit| visit.fetch(limit, options))
    }

    /// Gives `consumer` up to `limit` of its own pending entries again, those after the id `after`.
    ///
    /// This is how it resumes after a restart. An entry that the stream no longer has comes as
    /// `None`, and is still to be acknowledged. Takes O(k log n) time.
    ///
    /// # Errors
    /// As for [`fetch`](Self::fetch).
    #[doc(alias = "XREADGROUP")]
    pub fn redeliver(
        &self,
        consumer: impl ToBytes,
        after: StreamId,
        limit: usize,
    ) -> Result<Vec<(StreamId, Option<StreamEntry>)>> {
        self.visit(consumer, |visit| visit.redeliver(after, limit))
    }

    /// Hands `consumer` those of `ids` that have been pending for `min_idle` since their last delivery.
    ///
    /// An id that the stream no longer has stops being pending. Takes O(k log n) time.
    ///
    /// # Errors
    /// As for [`fetch`](Self::fetch).
    #[doc(alias = "XCLAIM")]
    pub fn claim(
        &self,
        consumer: impl ToBytes,
        min_idle: Duration,
        ids: impl IntoIterator<Item = StreamId>,
    ) -> Result<Vec<StreamEntry>> {
        self.claim_with(consumer, min_idle, ids, ClaimOptions::new())
    }

    /// Like [`claim`](Self::claim), with a say in what is recorded of the delivery.
    ///
    /// # Errors
    /// As for [`fetch`](Self::fetch).
    pub fn claim_with(
        &self,
        consumer: impl ToBytes,
        min_idle: Duration,
        ids: impl IntoIterator<Item = StreamId>,
        options: ClaimOptions,
    ) -> Result<Vec<StreamEntry>> {
        let ids = Ids::from_iter(ids);
        self.visit(consumer, |visit| visit.claim(min_idle, &ids, options))
    }

    /// Like [`claim`](Self::claim), for the oldest `limit` entries that have been idle that long.
    ///
    /// Fewer than `limit` means that there are no more. Takes O(k log n) time, once a first claim
    /// has indexed the pending list. [`claim_idle_with`](Self::claim_idle_with) goes in bounded steps.
    ///
    /// # Errors
    /// As for [`fetch`](Self::fetch).
    #[doc(alias = "XAUTOCLAIM")]
    pub fn claim_idle(
        &self,
        consumer: impl ToBytes,
        min_idle: Duration,
        limit: usize,
    ) -> Result<Vec<StreamEntry>> {
        self.visit(consumer, |visit| visit.claim_oldest(min_idle, limit))
    }

    /// One step of [`claim_idle`](Self::claim_idle), which says where to go on.
    ///
    /// It looks at up to ten times `limit` pending entries, in O(log n) time each. Those that it
    /// claims and those that it finds missing are together at most `limit`.
    ///
    /// # Errors
    /// As for [`fetch`](Self::fetch).
    #[doc(alias = "XAUTOCLAIM")]
    pub fn claim_idle_with(
        &self,
        consumer: impl ToBytes,
        min_idle: Duration,
        limit: usize,
        options: ClaimIdleOptions,
    ) -> Result<Claimed> {
        let bounds = (limit, limit.saturating_mul(ATTEMPTS_A_CLAIM));
        self.visit(consumer, |visit| visit.claim_idle(min_idle, bounds, options))
    }

    /// Marks `id` as done, and returns whether it was pending. Takes O(log n) time.
    ///
    /// The entry stays in the stream. Nothing is pending in a group that does not exist.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds another type.
    #[doc(alias = "XACK")]
    pub fn ack(&self, id: StreamId) -> Result<bool> {
        self.ack_all(&[id]).map(|count| count > 0)
    }

    /// Marks `ids` as done, and returns how many were pending. Takes O(k log n) time.
    ///
    /// # Errors
    /// As for [`ack`](Self::ack).
    pub fn ack_many(&self, ids: impl IntoIterator<Item = StreamId>) -> Result<usize> {
        self.ack_all(&Ids::from_iter(ids))
    }

    /// Marks `ids` as done and removes them from the stream, and says what became of each.
    ///
    /// An id that was not pending is left alone, as [`Removal::Missing`]. Takes O(k log n) time,
    /// and that again for each group unless references are kept.
    ///
    /// # Errors
    /// As for [`ack`](Self::ack).
    #[doc(alias = "XACKDEL")]
    pub fn ack_and_remove(
        &self,
        ids: impl IntoIterator<Item = StreamId>,
        references: References,
    ) -> Result<Vec<Removal>> {
        let ids = Ids::from_iter(ids);
        let remove = |log: &mut Editor<'_, Log>, id| {
            if log.acknowledge(&self.name, &[id]) == 0 {
                return Removal::Missing;
            }
            match entries::remove(log, id, references) {
                Removal::Needed => Removal::Needed,
                Removal::Removed | Removal::Missing => Removal::Removed,
            }
        };
        let outcomes = self.key.write(|slot| {
            entries::removing(slot, |log| ids.iter().map(|&id| remove(log, id)).collect())
        })?;
        Ok(outcomes.unwrap_or_else(|| vec![Removal::Missing; ids.len()]))
    }

    fn ack_all(&self, ids: &[StreamId]) -> Result<usize> {
        self.key.write(|slot| {
            Ok(slot.edit::<Log>()?.map_or(0, |mut log| log.acknowledge(&self.name, ids)))
        })
    }

    fn visit<R>(&self, consumer: impl ToBytes, call: impl Fn(&mut Visit<'_>) -> R) -> Result<R> {
        let consumer = self.consumer_name(consumer)?;
        self.key.write(|slot| Ok(call(&mut Visit::begin(slot, &self.name, &consumer)?)))
    }
}
