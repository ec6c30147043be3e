//! What a stream and its groups say about themselves.

use super::entry::copy_out;
use super::{StreamEntry, StreamId};
use crate::base::{Deadline, Reading};
use crate::{Blob, SteadyTime, Timestamp};
use larder_collections::stream::{Consumer, Delivery, Group, Span, Stream as Log};
use std::time::Duration;

/// What became of an entry that was to be removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Removal {
    /// It is gone.
    Removed,
    /// There was no such entry.
    Missing,
    /// It stays, because a group has yet to read or acknowledge it.
    Needed,
}

/// An entry as a consumer was given it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fetched {
    /// The entry.
    pub entry: StreamEntry,
    /// How long ago it was last delivered; zero for a new entry.
    pub idle: Duration,
    /// How often it had been delivered; zero for a new entry.
    pub earlier_deliveries: u64,
}

/// One step through a group's pending entries.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claimed {
    /// The entries that changed hands.
    pub entries: Vec<StreamEntry>,
    /// Pending ids that the stream no longer had. They are no longer pending.
    pub missing: Vec<StreamId>,
    /// Where to go on, or `None` at the end.
    pub next: Option<StreamId>,
}

/// An entry that was delivered and has not been acknowledged.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingEntry {
    /// The entry's id.
    pub id: StreamId,
    /// Who holds it.
    pub consumer: Blob,
    /// When it was last delivered.
    pub delivered_at: Timestamp,
    /// How long ago that was.
    pub idle: Duration,
    /// How often it has been delivered.
    pub deliveries: u64,
}

/// How long ago `delivery` was made.
pub(super) fn idle(delivery: &Delivery, now: SteadyTime) -> Duration {
    now.duration_since(SteadyTime::from_millis(delivery.at_millis))
}

/// A group keeps steady times, so that idle times do not jump with the date.
fn date_of(steady_millis: u64, now: Reading) -> Timestamp {
    now.date_of(Deadline::steady(SteadyTime::from_millis(steady_millis)))
}

impl PendingEntry {
    /// An entry that has been `idle` since its last delivery, at `delivered_at`.
    pub fn new(
        id: StreamId,
        consumer: Blob,
        delivered_at: Timestamp,
        idle: Duration,
        deliveries: u64,
    ) -> Self {
        Self { id, consumer, delivered_at, idle, deliveries }
    }

    pub(super) fn of((id, delivery): (StreamId, &Delivery), now: Reading) -> Self {
        let (at, idle) = (date_of(delivery.at_millis, now), idle(delivery, now.steady));
        Self::new(id, delivery.consumer.clone(), at, idle, delivery.count)
    }
}

/// A group's pending entries in brief.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingSummary {
    /// How many there are.
    pub len: usize,
    /// The least pending id.
    pub first_id: Option<StreamId>,
    /// The greatest pending id.
    pub last_id: Option<StreamId>,
    /// Each consumer that holds some, and how many, by name.
    pub consumers: Vec<(Blob, usize)>,
}

impl PendingSummary {
    pub(super) fn of(group: &Group) -> Self {
        let held = group.consumers().map(|(name, consumer)| (name.clone(), consumer.pending_len()));
        Self {
            len: group.pending_len(),
            first_id: group.pending(Span::ALL).next().map(|(id, _)| id),
            last_id: group.last_pending(),
            consumers: held.filter(|(_, len)| *len > 0).collect(),
        }
    }
}

/// A stream in brief.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamInfo {
    /// How many entries it has.
    pub len: usize,
    /// New entries will be after this id, whose own entry may be gone.
    pub last_id: StreamId,
    /// The greatest id that was removed, not counting trims, or `0-0`.
    pub max_deleted_id: StreamId,
    /// How many entries were ever added.
    pub entries_added: u64,
    /// How many groups it has.
    pub group_count: usize,
    /// Its oldest entry.
    pub first: Option<StreamEntry>,
    /// Its newest entry.
    pub last: Option<StreamEntry>,
}

impl StreamInfo {
    pub(super) fn of(log: &Log) -> Self {
        let history = log.history();
        Self {
            len: log.len(),
            last_id: history.last_id,
            max_deleted_id: history.max_deleted_id,
            entries_added: history.entries_added,
            group_count: log.group_count(),
            first: log.range(Span::ALL).next().map(StreamEntry::copied),
            last: log.range_rev(Span::ALL).next().map(StreamEntry::copied),
        }
    }
}

/// A group in brief.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupInfo {
    /// Its name.
    pub name: Blob,
    /// How many consumers it has.
    pub consumer_count: usize,
    /// How many entries are pending.
    pub pending_len: usize,
    /// Entries after this id are new to it.
    pub last_delivered: StreamId,
    /// How many entries had ever been added up to that id, if that is known.
    pub entries_read: Option<u64>,
    /// How many entries it has yet to be given. That is unknown while a removed entry may lie
    /// ahead of it, and after it was put in the middle of the stream, until it catches up.
    pub lag: Option<u64>,
}

impl GroupInfo {
    pub(super) fn of(log: &Log, (name, group): (&Blob, &Group)) -> Self {
        Self {
            name: name.clone(),
            consumer_count: group.consumer_count(),
            pending_len: group.pending_len(),
            last_delivered: group.cursor().last_delivered,
            entries_read: group.cursor().entries_read,
            lag: log.lag(group.cursor()),
        }
    }
}

/// A consumer in brief.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConsumerInfo {
    /// Its name.
    pub name: Blob,
    /// How many entries are pending for it.
    pub pending_len: usize,
    /// When it last tried to read or claim.
    pub seen_at: Timestamp,
    /// When it last got an entry to acknowledge.
    pub active_at: Option<Timestamp>,
}

impl ConsumerInfo {
    pub(super) fn of((name, consumer): (&Blob, &Consumer), now: Reading) -> Self {
        let activity = consumer.activity();
        Self {
            name: name.clone(),
            pending_len: consumer.pending_len(),
            seen_at: date_of(activity.seen_millis, now),
            active_at: activity.active_millis.map(|millis| date_of(millis, now)),
        }
    }
}

/// A stream with its oldest entries and its groups.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamDetails {
    /// The stream in brief.
    pub info: StreamInfo,
    /// Its oldest entries.
    pub entries: Vec<StreamEntry>,
    /// Its groups, by name.
    pub groups: Vec<GroupDetails>,
}

/// A group with its oldest pending entries and its consumers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupDetails {
    /// The group in brief.
    pub info: GroupInfo,
    /// Its oldest pending entries.
    pub pending: Vec<PendingEntry>,
    /// Its consumers by name, each with its oldest pending entries.
    pub consumers: Vec<(ConsumerInfo, Vec<PendingEntry>)>,
}

impl StreamDetails {
    pub(super) fn of(log: &Log, limit: usize, now: Reading) -> Self {
        let groups = log.groups().map(|(name, group)| {
            let report = |pending| PendingEntry::of(pending, now);
            let consumers = group.consumers().map(|(name, consumer)| {
                let pending = group.pending_for(consumer, Span::ALL).take(limit).map(report);
                (ConsumerInfo::of((name, consumer), now), pending.collect())
            });
            GroupDetails {
                info: GroupInfo::of(log, (name, group)),
                pending: group.pending(Span::ALL).take(limit).map(report).collect(),
                consumers: consumers.collect(),
            }
        });
        Self {
            info: StreamInfo::of(log),
            entries: copy_out(log.range(Span::ALL), limit, log.len()),
            groups: groups.collect(),
        }
    }
}
