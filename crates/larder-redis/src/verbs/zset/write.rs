//! Adding, rescoring and removing members.

use super::Zset;
use crate::remote::seconds;
use crate::verbs::pop_first::{PopFirst, Side};
use crate::verbs::words;
use crate::{Command, Reply, Result, Wait};
use larder::{Blob, Changes, Expiry, ScoreOptions, ToBytes};

/// A key, and the members that were popped from it.
type Popped = (Blob, Vec<(Blob, f64)>);

const MIN: Side = Side { single: "ZPOPMIN", multiple: ["ZMPOP", "MIN"] };
const MAX: Side = Side { single: "ZPOPMAX", multiple: ["ZMPOP", "MAX"] };

impl Zset<'_> {
    /// Sets the score of `member`, and returns whether it is new.
    #[doc(alias = "ZADD")]
    pub async fn add(&self, member: impl ToBytes, score: f64) -> Result<bool> {
        Ok(self.add_many([(member, score)]).await? > 0)
    }

    /// [`add`](Self::add), on a condition.
    pub async fn add_with(
        &self,
        member: impl ToBytes,
        score: f64,
        options: impl Into<ScoreOptions>,
    ) -> Result<Changes> {
        self.add_many_with([(member, score)], options).await
    }

    /// [`add`](Self::add) for each of `members` in one step. Returns how many are new.
    pub async fn add_many(
        &self,
        members: impl IntoIterator<Item = (impl ToBytes, f64)>,
    ) -> Result<usize> {
        self.key.run_on_all("ZADD", self.key.about(scored(members))?, "ZCARD").await
    }

    /// [`add_with`](Self::add_with) for each of `members` in one step.
    pub async fn add_many_with(
        &self,
        members: impl IntoIterator<Item = (impl ToBytes, f64)>,
        options: impl Into<ScoreOptions>,
    ) -> Result<Changes> {
        let (add, members) = (self.add_command(options.into())?, self.key.about(scored(members))?);
        let mut changes = Changes::default();
        if members.is_empty() {
            return self.len().await.map(|_| changes);
        }
        let len = || self.key.command("ZCARD");
        let (before, changed, after): (usize, usize, usize) =
            self.key.atomic([len(), add.arg("CH").args(members), len()]).await?;
        changes.added = after.saturating_sub(before);
        changes.updated = changed.saturating_sub(changes.added);
        Ok(changes)
    }

    /// Adds `delta` to the score of `member`, which starts from zero, and returns the new score.
    #[doc(alias = "ZINCRBY")]
    pub async fn incr(&self, member: impl ToBytes, delta: f64) -> Result<f64> {
        self.key
            .run(self.key.command("ZINCRBY").args(self.key.about(scored([(member, delta)]))?))
            .await
    }

    /// [`incr`](Self::incr), on a condition. `None` if the condition fails.
    pub async fn incr_with(
        &self,
        member: impl ToBytes,
        delta: f64,
        options: impl Into<ScoreOptions>,
    ) -> Result<Option<f64>> {
        let incr = self.add_command(options.into())?.arg("INCR");
        self.key.run(incr.args(self.key.about(scored([(member, delta)]))?)).await
    }

    /// Removes `member`, and returns whether it was there.
    #[doc(alias = "ZREM")]
    pub async fn remove(&self, member: impl ToBytes) -> Result<bool> {
        self.key.run(self.key.command("ZREM").arg(member)).await
    }

    /// Removes `members` in one step, and returns how many were there.
    pub async fn remove_many(&self, members: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.key.run_on_all("ZREM", words::blobs(members), "ZCARD").await
    }

    /// Removes and returns the lowest member.
    #[doc(alias = "ZPOPMIN")]
    pub async fn pop_min(&self) -> Result<Option<(Blob, f64)>> {
        Ok(self.pop_min_many(1).await?.pop())
    }

    /// Removes and returns the highest member.
    #[doc(alias = "ZPOPMAX")]
    pub async fn pop_max(&self) -> Result<Option<(Blob, f64)>> {
        Ok(self.pop_max_many(1).await?.pop())
    }

    /// Removes and returns up to `count` members, lowest first.
    pub async fn pop_min_many(&self, count: usize) -> Result<Vec<(Blob, f64)>> {
        self.pop(MIN, count).await
    }

    /// Removes and returns up to `count` members, highest first.
    pub async fn pop_max_many(&self, count: usize) -> Result<Vec<(Blob, f64)>> {
        self.pop(MAX, count).await
    }

    /// [`pop_min_many`](Self::pop_min_many) on the first of this key and `others` that has members.
    /// Returns that key too.
    #[doc(alias = "ZMPOP")]
    pub async fn pop_min_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Result<Option<Popped>> {
        self.first_of(others, MIN, count).now().await
    }

    /// Like [`pop_min_or`](Self::pop_min_or), highest first.
    pub async fn pop_max_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Result<Option<Popped>> {
        self.first_of(others, MAX, count).now().await
    }

    fn add_command(&self, options: ScoreOptions) -> Result<Command> {
        let flags = match options {
            ScoreOptions { when, expiry: None | Some(Expiry::Never | Expiry::Keep), .. } => {
                words::flags(when)
            }
            _ => Err(words::unsupported("a deadline on a sorted set's member")),
        };
        Ok(self.key.command("ZADD").args(self.key.about(flags)?))
    }

    fn first_of(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        side: Side,
        count: usize,
    ) -> PopFirst<(Blob, f64)> {
        let (remote, keys) = (self.l1.remote().clone(), self.key.and(others));
        PopFirst { remote, keys, side, count, decode: Reply::into_pairs }
    }

    /// Before Redis 7.0, the reply to a count of one is not nested.
    async fn pop(&self, side: Side, count: usize) -> Result<Vec<(Blob, f64)>> {
        let pop = self.key.command(side.single).arg(words::count(count));
        self.key.run::<Reply>(pop).await?.into_pairs()
    }
}

fn scored(members: impl IntoIterator<Item = (impl ToBytes, f64)>) -> Result<Vec<Blob>> {
    let pairs =
        members.into_iter().map(|(member, score)| Ok((words::number("a score", score)?, member)));
    pairs.collect::<Result<Vec<_>>>().map(words::flat_pairs)
}

/// These wait until there is a member, each on a connection of its own.
impl Zset<'_> {
    /// Waits for [`pop_min`](Self::pop_min).
    #[doc(alias = "BZPOPMIN")]
    pub fn next_min(&self) -> Wait<(Blob, f64)> {
        self.next(self.key.command("BZPOPMIN"))
    }

    /// Waits for [`pop_max`](Self::pop_max).
    #[doc(alias = "BZPOPMAX")]
    pub fn next_max(&self) -> Wait<(Blob, f64)> {
        self.next(self.key.command("BZPOPMAX"))
    }

    /// Waits for [`pop_min_or`](Self::pop_min_or). A `count` of zero takes one.
    #[doc(alias = "BZMPOP")]
    pub fn next_min_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Wait<Popped> {
        self.first_of(others, MIN, count).next()
    }

    /// Waits for [`pop_max_or`](Self::pop_max_or). A `count` of zero takes one.
    pub fn next_max_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Wait<Popped> {
        self.first_of(others, MAX, count).next()
    }

    fn next(&self, pop: Command) -> Wait<(Blob, f64)> {
        let command = move |millis| pop.clone().arg(seconds(millis));
        Wait::in_server(&self.key.remote, command, |((), member, score)| Ok((member, score)))
    }
}
