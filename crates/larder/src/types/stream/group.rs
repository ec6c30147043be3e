//! A consumer group's handle: making it, moving it and looking at it.

use super::delivery::{no_group, with_group};
use super::entries::no_stream;
use super::reports::idle;
use super::{
    ConsumerInfo, GroupInfo, GroupStart, PendingEntry, PendingOptions, PendingSummary, StreamId,
};
use crate::base::{Action, Quoted, check_len, checked_blob};
use crate::engine::{Slot, View};
use crate::{Blob, Error, ErrorKind, Key, Result, Scope, Store, ToBytes};
use larder_collections::stream::{Activity, Group, Span, Stream as Log};
use std::fmt;
use std::ops::RangeBounds;

/// Consumers that share the entries of a [`Stream`](super::Stream), each entry going to one.
///
/// An entry is pending from its delivery until it is acknowledged, and meanwhile another consumer
/// can claim it. A consumer is just a name, created by its first call. In the costs below, n is
/// the number of entries in the stream or pending, and k the number that a call returns or names.
///
/// # Examples
/// ```
/// use larder::{ManualClock, Store, StreamId};
/// use std::time::Duration;
///
/// let clock = ManualClock::new();
/// let store = Store::builder().clock(clock.clone()).build();
/// let mailers = store.stream("orders").group("mailers");
/// mailers.create(StreamId::MIN)?;
/// let id = store.stream("orders").add([("order", 1001)])?;
///
/// // The first consumer never acknowledges, so the second takes over.
/// assert_eq!(mailers.fetch("first", 10)?[0].id, id);
/// clock.advance(Duration::from_secs(60));
/// assert_eq!(mailers.claim_idle("second", Duration::from_secs(60), 10)?[0].id, id);
/// assert!(mailers.ack(id)?);
/// # Ok::<(), larder::Error>(())
/// ```
#[must_use = "a handle does nothing until a method is called"]
pub struct ConsumerGroup<'a, S: Scope = Store> {
    pub(super) key: Key<'a, S>,
    pub(super) name: Blob,
}

impl<S: Scope> ConsumerGroup<'_, S> {
    /// Creates the group, and the stream if that is missing. Takes O(log n) time.
    ///
    /// From [`StreamId::MIN`] it is given every entry, from
    /// [`StreamStart::End`](super::StreamStart::End) only those yet to come.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds another type, [`ErrorKind::AlreadyExists`] if the
    /// group does, and [`ErrorKind::TooLarge`] if its name is.
    #[doc(alias = "XGROUP", alias = "MKSTREAM")]
    pub fn create(&self, start: impl Into<GroupStart>) -> Result<()> {
        let start = start.into();
        self.key.write(|slot| create(slot, &self.name, start))
    }

    /// Like [`create`](Self::create), but the stream must exist.
    ///
    /// # Errors
    /// As for `create`, and [`ErrorKind::NotFound`] if there is no stream.
    pub fn create_on_existing(&self, start: impl Into<GroupStart>) -> Result<()> {
        let start = start.into();
        self.key.write(|slot| {
            if slot.exists() { create(slot, &self.name, start) } else { Err(no_stream()) }
        })
    }

    /// Deletes the group with its consumers and pending list, and returns whether it existed.
    ///
    /// Takes O(1) time: a large group is freed later.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds another type.
    #[doc(alias = "XGROUP", alias = "DESTROY")]
    pub fn delete(&self) -> Result<bool> {
        self.key.write(|slot| {
            slot.stand_for(Action::XGroupDestroy);
            let log = slot.edit::<Log>()?.filter(|log| log.group(&self.name).is_some());
            Ok(log.map(|mut log| log.set_group(&self.name, None)).is_some())
        })
    }

    /// Moves the group, to skip entries or to be given them again. Takes O(log n) time.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds another type, [`ErrorKind::NotFound`] if there is
    /// no such stream or group.
    #[doc(alias = "XGROUP", alias = "SETID")]
    pub fn seek(&self, start: impl Into<GroupStart>) -> Result<()> {
        let start = start.into();
        self.key.write(|slot| {
            let mut log = with_group(slot, &self.name)?;
            log.set_cursor(&self.name, start.resolve(&log));
            drop(log);
            slot.notify(Action::XGroupSetId);
            Ok(())
        })
    }

    /// Adds a consumer, and returns whether it is new. Takes O(log c) time for c consumers.
    ///
    /// # Errors
    /// As for [`seek`](Self::seek), and [`ErrorKind::TooLarge`] if the name is.
    #[doc(alias = "XGROUP", alias = "CREATECONSUMER")]
    pub fn add_consumer(&self, consumer: impl ToBytes) -> Result<bool> {
        let consumer = self.consumer_name(consumer)?;
        self.key.write(|slot| {
            let activity =
                Activity { seen_millis: slot.now().steady.as_millis(), active_millis: None };
            let is_new = find(slot.view(), &self.name)?.consumer(&consumer).is_none();
            if is_new {
                slot.stand_for(Action::XGroupCreateConsumer);
                with_group(slot, &self.name)?.set_consumer(&self.name, &consumer, Some(activity));
            }
            Ok(is_new)
        })
    }

    /// Removes a consumer, and returns how many entries were pending for it.
    ///
    /// Those stop being pending and can no longer be claimed. Takes O(log n) time for each.
    ///
    /// # Errors
    /// As for [`add_consumer`](Self::add_consumer).
    #[doc(alias = "XGROUP", alias = "DELCONSUMER")]
    pub fn remove_consumer(&self, consumer: impl ToBytes) -> Result<usize> {
        let consumer = self.consumer_name(consumer)?;
        self.key.write(|slot| {
            let Some(known) = find(slot.view(), &self.name)?.consumer(&consumer) else {
                return Ok(0);
            };
            let ids: Vec<_> = known.pending(Span::ALL).collect();
            slot.stand_for(Action::XGroupDelConsumer);
            let mut log = with_group(slot, &self.name)?;
            log.acknowledge(&self.name, &ids);
            log.set_consumer(&self.name, &consumer, None);
            Ok(ids.len())
        })
    }

    /// The group in brief, with its lag, if it exists. Takes O(log n) time.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds another type.
    #[doc(alias = "XINFO")]
    pub fn info(&self) -> Result<Option<GroupInfo>> {
        let info = |log: &Log| Some(GroupInfo::of(log, (&self.name, log.group(&self.name)?)));
        self.key.read(|view| Ok(view.get()?.and_then(info)))
    }

    /// Its consumers, by name. Takes O(1) time for each.
    ///
    /// # Errors
    /// As for [`seek`](Self::seek).
    #[doc(alias = "XINFO")]
    pub fn consumers(&self) -> Result<Vec<ConsumerInfo>> {
        self.key.read(|view| {
            Ok(find(view, &self.name)?
                .consumers()
                .map(|consumer| ConsumerInfo::of(consumer, view.now()))
                .collect())
        })
    }

    /// Its pending entries in brief. Takes O(1) time for each consumer.
    ///
    /// # Errors
    /// As for [`seek`](Self::seek).
    #[doc(alias = "XPENDING")]
    pub fn pending_summary(&self) -> Result<PendingSummary> {
        self.key.read(|view| Ok(PendingSummary::of(find(view, &self.name)?)))
    }

    /// Up to `limit` pending entries with ids in `range`, oldest first. Takes O(log n + k) time.
    ///
    /// # Errors
    /// As for [`seek`](Self::seek).
    #[doc(alias = "XPENDING")]
    pub fn pending(
        &self,
        range: impl RangeBounds<StreamId>,
        limit: usize,
    ) -> Result<Vec<PendingEntry>> {
        self.pending_with(range, limit, PendingOptions::new())
    }

    /// Like [`pending`](Self::pending), for one consumer or a least idle time.
    ///
    /// Takes O(log n) time for each entry, including those passed over as not idle enough.
    ///
    /// # Errors
    /// As for [`seek`](Self::seek).
    pub fn pending_with(
        &self,
        range: impl RangeBounds<StreamId>,
        limit: usize,
        options: PendingOptions,
    ) -> Result<Vec<PendingEntry>> {
        let span = Span::new(range);
        self.key.read(|view| pending(view, &self.name, span, limit, &options))
    }

    pub(super) fn consumer_name(&self, consumer: impl ToBytes) -> Result<Blob> {
        self.key.about(checked_blob("consumer name", consumer))
    }
}

impl ConsumerGroup<'_> {
    /// A handle that borrows nothing, and keeps the store open.
    pub fn into_owned(self) -> ConsumerGroup<'static> {
        ConsumerGroup { key: self.key.into_owned(), name: self.name }
    }
}

impl<S: Scope> Clone for ConsumerGroup<'_, S> {
    fn clone(&self) -> Self {
        Self { key: self.key.clone(), name: self.name.clone() }
    }
}

impl<S: Scope> fmt::Debug for ConsumerGroup<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ConsumerGroup").field(&self.key.name.to_blob()).field(&self.name).finish()
    }
}

fn find<'a>(view: View<'a>, name: &[u8]) -> Result<&'a Group> {
    view.get::<Log>()?.and_then(|log| log.group(name)).ok_or_else(|| no_group(name))
}

fn create(slot: &mut Slot<'_>, name: &Blob, start: GroupStart) -> Result<()> {
    slot.stand_for(Action::XGroupCreate);
    check_len("group name", name.len() as u64)?;
    let mut log = slot.edit_or_create(|_| Log::new())?;
    if log.group(name).is_some() {
        let cause = format!("there is already a consumer group {}", Quoted(name));
        return Err(Error::new(ErrorKind::AlreadyExists, cause));
    }
    log.set_group(name, Some(start.resolve(&log)));
    Ok(())
}

fn pending(
    view: View<'_>,
    name: &[u8],
    span: Span,
    limit: usize,
    options: &PendingOptions,
) -> Result<Vec<PendingEntry>> {
    let (group, now) = (find(view, name)?, view.now());
    let everyone = options.consumer.is_none().then(|| group.pending(span));
    let consumer = options.consumer.as_ref().and_then(|name| group.consumer(name));
    let one = consumer.map(|consumer| group.pending_for(consumer, span));
    let pending = everyone.into_iter().flatten().chain(one.into_iter().flatten());
    let idle_enough =
        pending.filter(|(_, delivery)| idle(delivery, now.steady) >= options.min_idle);
    Ok(idle_enough.take(limit).map(|pending| PendingEntry::of(pending, now)).collect())
}
