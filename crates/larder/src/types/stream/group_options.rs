//! Options for a consumer group's calls.

use super::{StreamId, StreamStart};
use crate::base::Reading;
use crate::{Blob, SteadyTime, Timestamp, ToBytes};
use larder_collections::stream::{Cursor, Stream as Log};
use std::time::Duration;

/// Where a group reads on from. A [`StreamId`] or a [`StreamStart`] converts into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct GroupStart {
    /// Where the group reads on from.
    pub start: StreamStart,
    /// How many entries were ever added before that point, if it is known.
    pub entries_read: Option<u64>,
}

impl GroupStart {
    /// The group reads on from `start`.
    pub fn new(start: impl Into<StreamStart>) -> Self {
        Self { start: start.into(), entries_read: None }
    }

    /// Says how many entries were ever added before that point, so that the group's lag is known.
    #[doc(alias = "ENTRIESREAD")]
    pub const fn entries_read(self, count: u64) -> Self {
        Self { entries_read: Some(count), ..self }
    }

    pub(super) fn resolve(self, log: &Log) -> Cursor {
        let entries_read = self.entries_read.map(|count| count.min(log.history().entries_added));
        Cursor { last_delivered: self.start.resolve(log), entries_read }
    }
}

converts!(StreamId, StreamStart => GroupStart: Self::new);

/// How a consumer is given entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct FetchOptions {
    pub(super) skips_pending: bool,
    pub(super) min_idle: Option<Duration>,
}

impl FetchOptions {
    /// It is given new entries only, and they are pending until acknowledged.
    pub fn new() -> Self {
        Self::default()
    }

    /// New entries count as acknowledged at once, and so are never delivered again.
    #[doc(alias = "NOACK")]
    pub const fn acknowledged(self) -> Self {
        Self { skips_pending: true, ..self }
    }

    /// It first claims entries that have been pending for `min_idle`, the longest idle first.
    /// Each takes O(log n) time to find, once a first claim has indexed the pending list.
    #[doc(alias = "CLAIM")]
    pub const fn claim_idle(self, min_idle: Duration) -> Self {
        Self { min_idle: Some(min_idle), ..self }
    }
}

/// Which pending entries to list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct PendingOptions {
    /// Whose entries are listed, if not everyone's.
    pub consumer: Option<Blob>,
    /// The least time since their last delivery.
    pub min_idle: Duration,
}

impl PendingOptions {
    /// All of them.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only those of this consumer.
    pub fn consumer(self, consumer: impl ToBytes) -> Self {
        Self { consumer: Some(consumer.to_blob()), ..self }
    }

    /// Only those last delivered at least this long ago.
    #[doc(alias = "IDLE")]
    pub fn min_idle(self, min_idle: Duration) -> Self {
        Self { min_idle, ..self }
    }
}

/// What a claim does to an entry's count of deliveries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Deliveries {
    /// It goes up by one.
    #[default]
    Increment,
    /// It stays as it is.
    #[doc(alias = "JUSTID")]
    Keep,
    /// It becomes this.
    #[doc(alias = "RETRYCOUNT")]
    Set(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum DeliveredAt {
    Ago(Duration),
    Time(Timestamp),
}

/// How [`ConsumerGroup::claim_with`](super::ConsumerGroup::claim_with) hands entries over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct ClaimOptions {
    delivered: DeliveredAt,
    pub(super) deliveries: Deliveries,
    pub(super) forced: bool,
    pub(super) last_delivered: StreamId,
}

impl ClaimOptions {
    /// Only pending entries are claimed, and each counts as delivered once more, just now.
    pub const fn new() -> Self {
        Self {
            delivered: DeliveredAt::Ago(Duration::ZERO),
            deliveries: Deliveries::Increment,
            forced: false,
            last_delivered: StreamId::MIN,
        }
    }

    /// The entries count as delivered this long ago. Longer than since 1970 means now.
    #[doc(alias = "IDLE")]
    pub const fn idle(self, idle: Duration) -> Self {
        Self { delivered: DeliveredAt::Ago(idle), ..self }
    }

    /// The entries count as delivered at `time`, or now if that is earlier.
    #[doc(alias = "TIME")]
    pub const fn delivered_at(self, time: Timestamp) -> Self {
        Self { delivered: DeliveredAt::Time(time), ..self }
    }

    /// Sets what happens to their counts of deliveries.
    pub const fn deliveries(self, deliveries: Deliveries) -> Self {
        Self { deliveries, ..self }
    }

    /// Also claims entries of the stream that are not pending, as if delivered once before.
    #[doc(alias = "FORCE")]
    pub const fn force(self) -> Self {
        Self { forced: true, ..self }
    }

    /// Moves the group on to `id`, unless it is past it.
    #[doc(alias = "LASTID")]
    pub const fn last_delivered(self, id: StreamId) -> Self {
        Self { last_delivered: id, ..self }
    }

    pub(super) fn delivery_time(self, now: Reading) -> SteadyTime {
        match self.delivered {
            DeliveredAt::Ago(idle) if idle > now.date().duration_since(Timestamp::EPOCH) => {
                now.steady
            }
            DeliveredAt::Ago(idle) => now.steady - idle,
            DeliveredAt::Time(date) => now.steady - now.date().duration_since(date),
        }
    }
}

impl Default for ClaimOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// How [`ConsumerGroup::claim_idle_with`](super::ConsumerGroup::claim_idle_with) takes one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct ClaimIdleOptions {
    pub(super) start: StreamId,
    pub(super) deliveries: Deliveries,
}

impl ClaimIdleOptions {
    /// It starts at the first pending entry, and counts each claim as a delivery.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts at `id`, which is usually the last step's [`next`](super::Claimed::next).
    pub const fn start(self, id: StreamId) -> Self {
        Self { start: id, ..self }
    }

    /// Sets what happens to the entries' counts of deliveries.
    pub const fn deliveries(self, deliveries: Deliveries) -> Self {
        Self { deliveries, ..self }
    }
}
