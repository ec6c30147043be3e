//! Streams, which are never copied to L1.

use super::{ConsumerGroup, Key, words};
use crate::{Command, Error, ErrorKind, FromReply, Remote, Reply, Result, Wait};
use larder::parts::{self, Keep, NewId, Precision};
use larder::{
    Blob, References, StreamAddOptions, StreamEntry, StreamId, StreamStart, ToBytes, Trim,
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
        let parts::StreamAddOptions { id, trim, needs_stream } = options.into().into();
        let add = self.key.command("XADD").args(needs_stream.then_some("NOMKSTREAM"));
        let add = self.key.about(trim.into_iter().try_fold(add, with_trim))?.arg(match id {
            NewId::FromClock => "*".into(),
            NewId::Within(millis) => format!("{millis}-*"),
            NewId::Exactly(id) => id.to_string(),
        });
        let id: Option<StreamId> = self.key.run(add.args(words::flat_pairs(fields))).await?;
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
        let read = Command::new("XREAD").arg("COUNT").arg(words::count(limit)).arg("STREAMS");
        entries_of_one(self.key.ask(read.key(self.key.name()).arg(start_word(start.into()))).await?)
    }

    /// Waits until [`since`](Self::since) has entries. A `limit` of zero takes one.
    pub fn next(&self, start: impl Into<StreamStart>, limit: usize) -> Wait<Vec<StreamEntry>> {
        let (key, start) = (Blob::from(self.key.name()), start.into());
        let command = move |millis| {
            let read = Command::new("XREAD").arg("BLOCK").arg(millis);
            let read = read.arg("COUNT").arg(words::count(limit).max(1)).arg("STREAMS");
            let read = read.key(&key).arg(start_word(start));
            // Asked again after a lost connection, any other start could skip entries.
            if matches!(start, StreamStart::After(_)) { read.read_only() } else { read }
        };
        Wait::in_server(&self.key.remote, command, entries_of_one)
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

    /// Removes the oldest entries, and returns how many. Valkey has only [`References::Keep`].
    #[doc(alias = "XTRIM")]
    pub async fn trim(&self, trim: Trim) -> Result<usize> {
        self.key.run(self.key.about(with_trim(self.key.command("XTRIM"), trim))?).await
    }

    /// The consumer group `name`, which need not exist.
    pub fn group(&self, name: impl ToBytes) -> ConsumerGroup<'a> {
        ConsumerGroup { key: self.key.clone(), name: name.to_blob() }
    }

    /// A handle that borrows nothing.
    pub fn into_owned(self) -> Stream<'static> {
        Stream { key: self.key.into_owned() }
    }

    async fn between(&self, name: &str, ends: [Blob; 2], limit: usize) -> Result<Vec<StreamEntry>> {
        self.key.ask(self.key.command(name).args(ends).arg("COUNT").arg(words::count(limit))).await
    }
}

impl FromReply for StreamId {
    fn from_reply(reply: Reply) -> Result<Self> {
        let not_an_id = |_| Error::new(ErrorKind::Decode, "the reply is no id of a stream's entry");
        reply.decode::<String>()?.parse().map_err(not_an_id)
    }
}

impl FromReply for StreamEntry {
    fn from_reply(reply: Reply) -> Result<Self> {
        let (id, fields): (_, Reply) = reply.decode()?;
        Ok(parts::stream_entry(id, &fields.into_pairs()?))
    }
}

/// What `XREAD` or `XREADGROUP` found in its one stream.
pub(super) fn entries_of_one<T: FromReply>(streams: Reply) -> Result<Vec<T>> {
    let mut streams: Vec<((), Vec<T>)> = streams.decode()?;
    Ok(streams.pop().unwrap_or_default().1)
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
        StreamStart::Newest => "+".into(),
        _ => "$".into(),
    }
}

fn with_trim(command: Command, trim: Trim) -> Result<Command> {
    let parts::Trim { keep, precision, references } = trim.into();
    let (by, threshold) = match keep {
        Keep::Newest(len) => ("MAXLEN", i64::try_from(len).unwrap_or(i64::MAX).to_string()),
        Keep::From(id) => ("MINID", id.to_string()),
    };
    let command = match precision {
        Precision::Exact => command.arg(by).arg(threshold),
        // To Redis a zero is no limit, and a limit of one lets no whole block go.
        Precision::Approximate { limit } => {
            command.args([by, "~", &threshold, "LIMIT"]).arg(words::count(limit).max(1))
        }
    };
    Ok(match references {
        References::Keep => command,
        References::Remove => command.arg("DELREF"),
        References::Respect => command.arg("ACKED"),
        _ => return Err(words::unsupported("this handling of references")),
    })
}
