//! Options for adding to a stream, trimming it and saying where to read it.

use super::StreamId;
use larder_collections::stream::{Span, Stream as Log, TrimPrecision, TrimThreshold};

/// What removing an entry does about the groups that refer to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum References {
    /// The entry goes, and stays on any pending list until it is acknowledged or claimed.
    #[default]
    #[doc(alias = "KEEPREF")]
    Keep,
    /// The entry goes from the stream and from every pending list.
    #[doc(alias = "DELREF")]
    Remove,
    /// The entry goes only if every group has read and acknowledged it.
    #[doc(alias = "ACKED")]
    Respect,
}

/// Which of a stream's oldest entries to remove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct Trim {
    /// What it keeps.
    pub threshold: TrimThreshold,
    /// Whether it may leave more.
    pub precision: TrimPrecision,
    /// What it does about groups that refer to the entries.
    pub references: References,
}

impl Trim {
    /// Keeps the newest `len` entries.
    #[doc(alias = "MAXLEN")]
    pub const fn max_len(len: usize) -> Self {
        Self::keeping(TrimThreshold::MaxLen(len))
    }

    /// Keeps the entries from `id` on.
    #[doc(alias = "MINID")]
    pub const fn min_id(id: StreamId) -> Self {
        Self::keeping(TrimThreshold::MinId(id))
    }

    const fn keeping(threshold: TrimThreshold) -> Self {
        Self { threshold, precision: TrimPrecision::Exact, references: References::Keep }
    }

    /// Removes entries a hundred at a time, and at most 10,000 in one call, so some may stay.
    pub const fn approximate(self) -> Self {
        self.approximate_up_to(10_000)
    }

    /// Like [`approximate`](Self::approximate), removing at most `limit` entries in one call.
    #[doc(alias = "LIMIT")]
    pub const fn approximate_up_to(self, limit: usize) -> Self {
        Self { precision: TrimPrecision::Approximate { limit }, ..self }
    }

    /// Sets what is done about groups that refer to the entries.
    pub const fn references(self, references: References) -> Self {
        Self { references, ..self }
    }
}

/// How a new entry gets its id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum NewStreamId {
    /// From the store's clock: Redis's `*`.
    #[default]
    FromClock,
    /// It is the next id with this first part.
    WithMillis(u64),
    /// It is this id.
    Exactly(StreamId),
}

/// How [`Stream::add_with`](super::Stream::add_with) adds an entry.
///
/// A [`StreamId`] or a [`Trim`] converts into one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct StreamAddOptions {
    /// Where the entry's id comes from.
    pub id: NewStreamId,
    /// How the stream is trimmed afterwards.
    pub trim: Option<Trim>,
    /// Whether a missing stream is an error.
    pub existing_only: bool,
}

impl StreamAddOptions {
    /// The id comes from the clock, nothing is trimmed, and a missing stream is created.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the entry this id.
    pub const fn id(self, id: StreamId) -> Self {
        Self { id: NewStreamId::Exactly(id), ..self }
    }

    /// Gives the entry the next id whose first part is `millis`.
    pub const fn id_millis(self, millis: u64) -> Self {
        Self { id: NewStreamId::WithMillis(millis), ..self }
    }

    /// Trims the stream once the entry is in it.
    pub const fn trim(self, trim: Trim) -> Self {
        Self { trim: Some(trim), ..self }
    }

    /// Fails if there is no stream, instead of creating it.
    #[doc(alias = "NOMKSTREAM")]
    pub const fn existing_only(self) -> Self {
        Self { existing_only: true, ..self }
    }
}

converts!(StreamId => StreamAddOptions: |id| Self::new().id(id));
converts!(Trim => StreamAddOptions: |trim| Self::new().trim(trim));

/// What [`Stream::set_history`](super::Stream::set_history) makes a stream remember.
///
/// A [`StreamId`] converts into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct StreamHistory {
    pub(super) last_id: StreamId,
    pub(super) entries_added: Option<u64>,
    pub(super) max_deleted_id: StreamId,
}

impl StreamHistory {
    /// New entries will be after `last_id`. The rest stays as it is.
    pub const fn new(last_id: StreamId) -> Self {
        Self { last_id, entries_added: None, max_deleted_id: StreamId::MIN }
    }

    /// Sets how many entries were ever added.
    #[doc(alias = "ENTRIESADDED")]
    pub const fn entries_added(self, count: u64) -> Self {
        Self { entries_added: Some(count), ..self }
    }

    /// Sets the greatest id that was removed. As in Redis, `0-0` leaves it as it is.
    #[doc(alias = "MAXDELETEDID")]
    pub const fn max_deleted_id(self, id: StreamId) -> Self {
        Self { max_deleted_id: id, ..self }
    }
}

converts!(StreamId => StreamHistory: Self::new);

/// Where reading a stream starts. A [`StreamId`] converts into [`After`](Self::After).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StreamStart {
    /// After this id. [`StreamId::MIN`] is before every entry.
    After(StreamId),
    /// At the newest entry, or at the end if there is none: Redis's `+`.
    Newest,
    /// After all that has been added so far: Redis's `$`.
    End,
}

impl StreamStart {
    /// The id after which reading starts.
    pub(super) fn resolve(self, log: &Log) -> StreamId {
        let before_newest = || log.range_rev(Span::ALL).next()?.0.predecessor();
        match self {
            Self::After(id) => id,
            Self::Newest => before_newest().unwrap_or(log.history().last_id),
            Self::End => log.history().last_id,
        }
    }
}

converts!(StreamId => StreamStart: Self::After);
