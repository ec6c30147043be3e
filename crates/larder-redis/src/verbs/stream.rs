//! Streams, which are never copied to L1.

use super::{ConsumerGroup, Key, words};
use crate::remote::Feature;
use crate::timer::Timer;
use crate::wait::WaitLimit;
use crate::{Command, Error, ErrorKind, FromReply, Remote, Reply, Result, Wait};
use larder::{
    Blob, NewStreamId, References, StreamAddOptions, StreamEntry, StreamId, StreamStart, ToBytes,
    Trim, TrimPrecision, TrimThreshold,
};
use std::ops::{Bound, RangeBounds};

/// A [`larder::Stream`] in Redis, whose methods mean the same. Each asks Redis, and [`Key`] gives
/// the errors.
///
/// # Examples
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// # let remote = larder_redis::Remote::in_process(&larder::Store::new());
/// let orders = remote.stream("orders");
/// let billing = orders.group("billing");
/// billing.create(larder::StreamStart::End).await?;
/// let id = orders.add([("item", "tea")]).await?;
/// assert_eq!(billing.next("worker", 10).await?[0].get("item").unwrap(), "tea");
/// assert!(billing.ack(id).await?);
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use = "a handle does nothing until a method is called"]
pub struct Stream<'a> {
    key: Key<'a>,
}

key_verbs!(Stream);

impl Remote {
    /// The [`Stream`] at `key`, which need not exist.
    pub fn stream(&self, key: impl ToBytes) -> Stream<'_> {
        Stream { key: Key::new(self, key) }
    }
}

impl<'a> Stream<'a> {
    /// Adds an entry with the next id by the server's clock, and returns that id.
    #[doc(alias = "XADD")]
    pub async fn add(
        &self,
        fields: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
    ) -> Result<StreamId> {
        self.add_with(fields, StreamAddOptions::new()).await
    }

    /// Like [`add`](Self::add), with a given [`StreamId`], a [`Trim`] or other options.
    pub async fn add_with(
        &self,
        fields: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
        options: impl Into<StreamAddOptions>,
    ) -> Result<StreamId> {
        let StreamAddOptions { id, trim, existing_only, .. } = options.into();
        let add = self.key.command("XADD").args(existing_only.then_some("NOMKSTREAM"));
        let add = match trim {
            Some(trim) => with_trim(&self.key, add, trim).await,
            None => Ok(add),
        };
        let (add, fields) = (self.key.about(add)?, words::flat_pairs(fields));
        let add = |id: String| add.clone().arg(id).args(&fields);
        let id: Option<StreamId> = match id {
            NewStreamId::FromClock => self.key.run(add("*".into())).await?,
            NewStreamId::WithMillis(millis) if self.key.supports(Feature::Redis7).await? => {
                self.key.run(add(format!("{millis}-*"))).await?
            }
            NewStreamId::WithMillis(millis) => self.add_within(millis, add).await?,
            NewStreamId::Exactly(id) => self.key.run(add(id.to_string())).await?,
            _ => return self.key.about(Err(words::unsupported("this way to choose an id"))),
        };
        self.key.about(id.ok_or_else(|| Error::new(ErrorKind::NotFound, "it does not exist")))
    }

    /// How many entries there are.
    #[doc(alias = "XLEN")]
    pub async fn len(&self) -> Result<usize> {
        self.key.ask(self.key.command("XLEN")).await
    }

    /// Whether there are no entries.
    pub async fn is_empty(&self) -> Result<bool> {
        Ok(self.len().await? == 0)
    }

    /// The entry `id`.
    pub async fn get(&self, id: StreamId) -> Result<Option<StreamEntry>> {
        Ok(self.range(id..=id, 1).await?.pop())
    }

    /// Up to `limit` entries with ids in `range`, oldest first.
    #[doc(alias = "XRANGE")]
    pub async fn range(
        &self,
        range: impl RangeBounds<StreamId>,
        limit: usize,
    ) -> Result<Vec<StreamEntry>> {
        self.between("XRANGE", ends(range), limit).await
    }

    /// Like [`range`](Self::range), newest first.
    #[doc(alias = "XREVRANGE")]
    pub async fn rev_range(
        &self,
        range: impl RangeBounds<StreamId>,
        limit: usize,
    ) -> Result<Vec<StreamEntry>> {
        let [first, last] = ends(range);
        self.between("XREVRANGE", [last, first], limit).await
    }

    /// Up to `limit` entries from `start` on.
    #[doc(alias = "XREAD")]
    pub async fn since(
        &self,
        start: impl Into<StreamStart>,
        limit: usize,
    ) -> Result<Vec<StreamEntry>> {
        if limit == 0 {
            return Ok(Vec::new());
        }
        let start = start.into();
        // `XREAD` knows of the newest entry only since Redis 7.4.
        if start == StreamStart::Newest {
            return self.rev_range(.., 1).await;
        }
        let read = Command::new("XREAD").arg("COUNT").arg(words::count(limit)).arg("STREAMS");
        entries_of_one(self.key.ask(read.key(self.key.name()).arg(start_word(start))).await?)
    }

    /// Waits until [`since`](Self::since) has entries. A `limit` of zero takes one.
    pub fn next(&self, start: impl Into<StreamStart>, limit: usize) -> Wait<Vec<StreamEntry>> {
        let subject = (self.clone().into_owned(), start.into(), limit);
        Wait::new(Timer::of(&self.key.remote), subject, Stream::wait)
    }

    /// Removes the entry `id`, and returns whether it was there.
    #[doc(alias = "XDEL")]
    pub async fn remove(&self, id: StreamId) -> Result<bool> {
        Ok(self.remove_many([id]).await? > 0)
    }

    /// Removes the entries `ids`, and returns how many were there.
    pub async fn remove_many(&self, ids: impl IntoIterator<Item = StreamId>) -> Result<usize> {
        self.key.run_on_all("XDEL", id_words(ids), "XLEN").await
    }

    /// Removes the oldest entries, and returns how many. Any [`References`] but `Keep` needs Redis 8.2.
    #[doc(alias = "XTRIM")]
    pub async fn trim(&self, trim: Trim) -> Result<usize> {
        self.key
            .run(self.key.about(with_trim(&self.key, self.key.command("XTRIM"), trim).await)?)
            .await
    }

    /// The consumer group `name`, which need not exist.
    pub fn group(&self, name: impl ToBytes) -> ConsumerGroup<'a> {
        ConsumerGroup { key: self.key.clone(), name: name.to_blob() }
    }

    /// A handle that borrows nothing.
    pub fn into_owned(self) -> Stream<'static> {
        Stream { key: self.key.into_owned() }
    }

    async fn wait(
        (stream, mut start, limit): (Stream<'static>, StreamStart, usize),
        patience: WaitLimit,
    ) -> Result<Option<Vec<StreamEntry>>> {
        if start == StreamStart::Newest {
            let newest = stream.since(start, 1).await?;
            if !newest.is_empty() {
                return Ok(Some(newest));
            }
            start = StreamId::MIN.into();
        }
        let read = patience.blocking(|millis| {
            let read = Command::new("XREAD").arg("BLOCK").arg(millis);
            let read = read.arg("COUNT").arg(words::count(limit).max(1)).arg("STREAMS");
            read.key(stream.key.name()).arg(start_word(start))
        });
        // Asked again after a lost connection, any other start could skip entries.
        let read = if matches!(start, StreamStart::After(_)) { read.read_only() } else { read };
        stream.key.run::<Option<Reply>>(read).await?.map(entries_of_one).transpose()
    }

    /// Before Redis 7.0 the server cannot choose the sequence number alone. So this tries the next
    /// one, until no other writer comes between.
    async fn add_within(
        &self,
        millis: u64,
        add: impl Fn(String) -> Command,
    ) -> Result<Option<StreamId>> {
        loop {
            let info = Command::new("XINFO").arg("STREAM").key(self.key.name());
            let facts: Vec<(Blob, Reply)> = unless_missing(self.key.ask(info).await)?;
            let last = facts.into_iter().find(|(name, _)| *name == "last-generated-id");
            let last = last.map_or(Ok(StreamId::MIN), |(_, id)| id.decode())?;
            let first = StreamId::new(millis, 0);
            let next =
                last.successor().map(|next| next.max(first)).filter(|id| id.millis() == millis);
            match self.key.run(add(next.unwrap_or(first).to_string())).await {
                Err(error) if error.kind() == ErrorKind::OutOfRange && next.is_some() => {}
                outcome => return outcome,
            }
        }
    }

    async fn between(&self, name: &str, ends: [Blob; 2], limit: usize) -> Result<Vec<StreamEntry>> {
        self.key.ask(self.key.command(name).args(ends).arg("COUNT").arg(words::count(limit))).await
    }
}

impl FromReply for StreamEntry {
    fn from_reply(reply: Reply) -> Result<Self> {
        let (id, fields): (_, Reply) = reply.decode()?;
        Ok(Self::new(id, fields.into_pairs::<Blob, Blob>()?))
    }
}

/// What `XREAD` or `XREADGROUP` found in its one stream.
pub(super) fn entries_of_one<T: FromReply>(streams: Reply) -> Result<Vec<T>> {
    let mut streams: Vec<((), Vec<T>)> = streams.decode()?;
    Ok(streams.pop().unwrap_or_default().1)
}

/// Redis calls it an error to ask about a stream that is missing.
pub(super) fn unless_missing<T: Default>(result: Result<T>) -> Result<T> {
    result.or_else(
        |error| if error.kind() == ErrorKind::NotFound { Ok(T::default()) } else { Err(error) },
    )
}

pub(super) fn id_words(ids: impl IntoIterator<Item = StreamId>) -> Vec<Blob> {
    words::blobs(ids.into_iter().map(|id| id.to_string()))
}

/// The first and the last id of `range`.
pub(super) fn ends(range: impl RangeBounds<StreamId>) -> [Blob; 2] {
    let end = |bound, inward: fn(StreamId) -> Option<StreamId>, outermost| match bound {
        Bound::Included(&id) => Some(id),
        Bound::Excluded(&id) => inward(id),
        Bound::Unbounded => Some(outermost),
    };
    let first = end(range.start_bound(), StreamId::successor, StreamId::MIN);
    let last = end(range.end_bound(), StreamId::predecessor, StreamId::MAX);
    let ids = first.zip(last).unwrap_or((StreamId::MAX, StreamId::MIN));
    [ids.0, ids.1].map(|id| id.to_string().into())
}

pub(super) fn start_word(start: StreamStart) -> String {
    match start {
        StreamStart::After(id) => id.to_string(),
        _ => "$".into(),
    }
}

async fn with_trim(key: &Key<'_>, command: Command, trim: Trim) -> Result<Command> {
    let Trim { threshold, precision, references, .. } = trim;
    if references != References::Keep {
        key.require(Feature::StreamReferences).await?;
    }
    let (by, threshold) = match threshold {
        TrimThreshold::MaxLen(len) => {
            ("MAXLEN", i64::try_from(len).unwrap_or(i64::MAX).to_string())
        }
        TrimThreshold::MinId(id) => ("MINID", id.to_string()),
        _ => return Err(words::unsupported("this threshold of a trim")),
    };
    let command = match precision {
        TrimPrecision::Exact => command.arg(by).arg(threshold),
        // To Redis a zero is no limit, and a limit of one lets no whole block go.
        TrimPrecision::Approximate { limit } => {
            command.args([by, "~", &threshold, "LIMIT"]).arg(words::count(limit).max(1))
        }
        _ => return Err(words::unsupported("this precision of a trim")),
    };
    Ok(match references {
        References::Keep => command,
        References::Remove => command.arg("DELREF"),
        References::Respect => command.arg("ACKED"),
        _ => return Err(words::unsupported("this handling of references")),
    })
}
