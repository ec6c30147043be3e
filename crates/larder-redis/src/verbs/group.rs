//! Consumer groups.

use super::stream::{ends, entries_of_one, id_words, start_word, unless_missing};
use super::{Key, words};
use crate::remote::Feature;
use crate::{Command, Reply, Result, Script, Wait};
use larder::{
    Blob, GroupInfo, GroupStart, PendingEntry, PendingOptions, PendingSummary, StreamEntry,
    StreamId, StreamStart, Timestamp, ToBytes,
};
use larder_patterns::calendar::whole_millis;
use std::ops::RangeBounds;
use std::time::Duration;

static CLAIM: Script = script!("verbs/claim");

/// A [`larder::ConsumerGroup`] in Redis, whose methods mean the same. [`Key`] gives the errors.
///
/// Entries whose delivery is lost with a connection stay pending: see [`redeliver`](Self::redeliver).
#[derive(Clone, Debug)]
#[must_use = "a handle does nothing until a method is called"]
pub struct ConsumerGroup<'a> {
    pub(super) key: Key<'a>,
    pub(super) name: Blob,
}

impl ConsumerGroup<'_> {
    /// Creates the group, and the stream if it is missing. Redis cannot start at the `Newest` entry.
    #[doc(alias = "XGROUP")]
    pub async fn create(&self, start: impl Into<GroupStart>) -> Result<()> {
        self.key.run(self.starting("CREATE", start.into()).await?.arg("MKSTREAM")).await
    }

    /// Moves the group, to skip entries or to be given them again.
    pub async fn seek(&self, start: impl Into<GroupStart>) -> Result<()> {
        self.key.run(self.starting("SETID", start.into()).await?).await
    }

    /// Deletes the group, and returns whether it existed.
    pub async fn delete(&self) -> Result<bool> {
        unless_missing(self.key.run(self.manage("DESTROY")).await)
    }

    /// Removes a consumer, and returns how many entries were pending for it.
    pub async fn remove_consumer(&self, consumer: impl ToBytes) -> Result<usize> {
        self.key.run(self.manage("DELCONSUMER").arg(consumer)).await
    }

    /// Gives `consumer` up to `limit` entries that the group has not had, which become pending.
    #[doc(alias = "XREADGROUP")]
    pub async fn fetch(&self, consumer: impl ToBytes, limit: usize) -> Result<Vec<StreamEntry>> {
        self.read(consumer.to_blob(), ">", limit).await
    }

    /// Waits until [`fetch`](Self::fetch) has entries. A `limit` of zero takes one.
    pub fn next(&self, consumer: impl ToBytes, limit: usize) -> Wait<Vec<StreamEntry>> {
        let (read, key) = (self.reading(consumer, limit), Blob::from(self.key.name()));
        let command =
            move |millis| read.clone().arg("BLOCK").arg(millis).arg("STREAMS").key(&key).arg(">");
        Wait::in_server(&self.key.remote, command, entries_of_one)
    }

    /// Gives `consumer` again up to `limit` of its own pending entries with ids after `after`. One
    /// that the stream no longer has is `None`, and is still to be acknowledged.
    pub async fn redeliver(
        &self,
        consumer: impl ToBytes,
        after: StreamId,
        limit: usize,
    ) -> Result<Vec<(StreamId, Option<StreamEntry>)>> {
        let found: Vec<(StreamId, Option<Reply>)> =
            self.read(consumer.to_blob(), &after.to_string(), limit).await?;
        let entry =
            |id, fields: Reply| Ok(StreamEntry::new(id, fields.into_pairs::<Blob, Blob>()?));
        let entries = found.into_iter().map(|(id, fields)| {
            fields.map(|fields| entry(id, fields)).transpose().map(|entry| (id, entry))
        });
        entries.collect()
    }

    /// Hands to `consumer` those of `ids` that have been pending for `min_idle`.
    #[doc(alias = "XCLAIM")]
    pub async fn claim(
        &self,
        consumer: impl ToBytes,
        min_idle: Duration,
        ids: impl IntoIterator<Item = StreamId>,
    ) -> Result<Vec<StreamEntry>> {
        let ids = id_words(ids);
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let claim = if self.key.supports(Feature::Redis7).await? {
            self.command("XCLAIM")
        } else {
            self.key.call(&CLAIM).arg(&self.name)
        };
        self.key.run(claim.arg(consumer).arg(whole_millis(min_idle)).args(ids)).await
    }

    /// Hands to `consumer` up to `limit` entries that have been pending for `min_idle`, oldest
    /// first. It takes a round trip for every 1,000 or so pending entries that it passes.
    #[doc(alias = "XAUTOCLAIM")]
    pub async fn claim_idle(
        &self,
        consumer: impl ToBytes,
        min_idle: Duration,
        limit: usize,
    ) -> Result<Vec<StreamEntry>> {
        /// Redis allocates room for as many as are asked for, and passes ten times as many.
        const MOST_A_STEP: usize = 100;
        let consumer = consumer.to_blob();
        let (mut claimed, mut start) = (Vec::new(), StreamId::MIN);
        while claimed.len() < limit {
            let count = MOST_A_STEP.min(limit - claimed.len());
            let (next, entries) = self.claim_from(start, count, &consumer, min_idle).await?;
            claimed.extend(entries);
            if next == StreamId::MIN {
                break;
            }
            start = next;
        }
        Ok(claimed)
    }

    /// Marks `id` as done, and returns whether it was pending.
    #[doc(alias = "XACK")]
    pub async fn ack(&self, id: StreamId) -> Result<bool> {
        Ok(self.ack_many([id]).await? > 0)
    }

    /// Marks `ids` as done, and returns how many were pending.
    pub async fn ack_many(&self, ids: impl IntoIterator<Item = StreamId>) -> Result<usize> {
        let ids = id_words(ids);
        if ids.is_empty() { Ok(0) } else { self.key.run(self.command("XACK").args(ids)).await }
    }

    /// The group in brief, if it exists. Its lag and its count of entries read need Redis 7.0.
    #[doc(alias = "XINFO")]
    pub async fn info(&self) -> Result<Option<GroupInfo>> {
        let ask = Command::new("XINFO").arg("GROUPS").key(self.key.name());
        let groups: Vec<Vec<(Blob, Reply)>> = unless_missing(self.key.ask(ask).await)?;
        for facts in groups {
            let fact = |wanted| {
                facts
                    .iter()
                    .find(|(name, _)| *name == wanted)
                    .map_or(Reply::Nil, |(_, value)| value.clone())
            };
            if fact("name").decode::<Blob>()? == self.name {
                let mut info = GroupInfo::default();
                info.name = self.name.clone();
                info.consumer_count = fact("consumers").decode()?;
                info.pending_len = fact("pending").decode()?;
                info.last_delivered = fact("last-delivered-id").decode()?;
                info.entries_read = fact("entries-read").decode()?;
                info.lag = fact("lag").decode()?;
                return Ok(Some(info));
            }
        }
        Ok(None)
    }

    /// Its pending entries in brief.
    #[doc(alias = "XPENDING")]
    pub async fn pending_summary(&self) -> Result<PendingSummary> {
        let mut summary = PendingSummary::default();
        (summary.len, summary.first_id, summary.last_id, summary.consumers) =
            self.key.ask(self.command("XPENDING")).await?;
        Ok(summary)
    }

    /// Up to `limit` pending entries with ids in `range`, oldest first.
    pub async fn pending(
        &self,
        range: impl RangeBounds<StreamId>,
        limit: usize,
    ) -> Result<Vec<PendingEntry>> {
        self.pending_with(range, limit, PendingOptions::new()).await
    }

    /// Like [`pending`](Self::pending), for one consumer or a least idle time.
    pub async fn pending_with(
        &self,
        range: impl RangeBounds<StreamId>,
        limit: usize,
        options: PendingOptions,
    ) -> Result<Vec<PendingEntry>> {
        let PendingOptions { consumer, min_idle, .. } = options;
        let list = self.command("XPENDING").arg("IDLE").arg(whole_millis(min_idle));
        let list = list.args(ends(range)).arg(words::count(limit)).args(consumer);
        let (rows, (seconds, micros)): (Vec<_>, (u64, u64)) =
            self.key.atomic([list, Command::new("TIME")].map(Command::read_only)).await?;
        let now = Timestamp::from_unix_millis(seconds.saturating_mul(1_000))
            + Duration::from_millis(micros / 1_000);
        let entry = |(id, consumer, idle_millis, deliveries)| {
            let idle = Duration::from_millis(idle_millis);
            PendingEntry::new(id, consumer, now - idle, idle, deliveries)
        };
        Ok(rows.into_iter().map(entry).collect())
    }

    /// A handle that borrows nothing.
    pub fn into_owned(self) -> ConsumerGroup<'static> {
        ConsumerGroup { key: self.key.into_owned(), name: self.name }
    }

    fn command(&self, name: &str) -> Command {
        self.key.command(name).arg(&self.name)
    }

    /// A step of `claim_idle`: where the next one starts, or the least id at the end, and the entries.
    async fn claim_from(
        &self,
        start: StreamId,
        count: usize,
        consumer: &Blob,
        min_idle: Duration,
    ) -> Result<(StreamId, Vec<StreamEntry>)> {
        if self.key.supports(Feature::Redis7).await? {
            let claim = self.command("XAUTOCLAIM").arg(consumer).arg(whole_millis(min_idle));
            let claim = claim.arg(start.to_string()).arg("COUNT").arg(count);
            return self.key.run(claim).await.map(|(next, entries, ())| (next, entries));
        }
        // An older `XAUTOCLAIM` keeps the entries that the stream has lost pending, and does not name them.
        let list = self.command("XPENDING").arg("IDLE").arg(whole_millis(min_idle));
        let idle: Vec<(StreamId, (), (), ())> =
            self.key.ask(list.args(ends(start..)).arg(count)).await?;
        let ids = Vec::from_iter(idle.into_iter().map(|(id, ..)| id));
        let next = ids.get(count - 1).and_then(|last| last.successor()).unwrap_or(StreamId::MIN);
        Ok((next, self.claim(consumer, min_idle, ids).await?))
    }

    fn manage(&self, verb: &str) -> Command {
        Command::new("XGROUP").arg(verb).key(self.key.name()).arg(&self.name)
    }

    async fn starting(&self, verb: &str, start: GroupStart) -> Result<Command> {
        let GroupStart { start, entries_read, .. } = start;
        if start == StreamStart::Newest {
            return self
                .key
                .about(Err(words::unsupported("a group that starts at the newest entry")));
        }
        if entries_read.is_some() {
            self.key.require(Feature::EntriesRead).await?;
        }
        let command = self.manage(verb).arg(start_word(start));
        Ok(entries_read
            .into_iter()
            .fold(command, |command, count| command.arg("ENTRIESREAD").arg(count)))
    }

    fn reading(&self, consumer: impl ToBytes, limit: usize) -> Command {
        let read = Command::new("XREADGROUP").arg("GROUP").arg(&self.name).arg(consumer);
        read.arg("COUNT").arg(words::count(limit).max(1))
    }

    async fn read<T: crate::FromReply>(
        &self,
        consumer: Blob,
        from: &str,
        limit: usize,
    ) -> Result<Vec<T>> {
        if limit == 0 {
            return Ok(Vec::new());
        }
        entries_of_one(
            self.key
                .run(self.reading(consumer, limit).arg("STREAMS").key(self.key.name()).arg(from))
                .await?,
        )
    }
}
