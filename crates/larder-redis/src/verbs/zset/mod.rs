//! Members in order of score: the handle, and reading single members.

mod combine;
mod range;
mod write;

use super::words;
use crate::remote::Feature;
use crate::{Command, Reply, Result};
use larder::{Blob, Cursor, Page, ToBytes};

handle! {
    /// Its members have no deadlines.
    ///
    /// # Examples
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
    /// # let l1 = larder_redis::Tiered::builder(&larder_redis::Remote::in_process(&larder::Store::new())).build();
    /// let board = l1.zset("board");
    /// board.add_many([("ann", 30.0), ("bo", 50.0)]).await?;
    /// assert_eq!(board.rev_range(..1).await?, [("bo".into(), 50.0)]);
    /// # Ok(()) }
    /// ```
    Zset, zset, Zset
}

impl Zset<'_> {
    /// How many members there are.
    #[doc(alias = "ZCARD")]
    pub async fn len(&self) -> Result<usize> {
        read!(self, |zset| zset.len(), self.key.command("ZCARD"))
    }

    /// Whether there are no members.
    pub async fn is_empty(&self) -> Result<bool> {
        Ok(self.len().await? == 0)
    }

    /// Whether `member` is there.
    pub async fn contains(&self, member: impl ToBytes) -> Result<bool> {
        Ok(self.score(member).await?.is_some())
    }

    /// The score of `member`.
    #[doc(alias = "ZSCORE")]
    pub async fn score(&self, member: impl ToBytes) -> Result<Option<f64>> {
        let member = member.to_blob();
        find!(self, |zset| zset.score(&member), self.key.command("ZSCORE").arg(&member))
    }

    /// The score of each of `members`.
    #[doc(alias = "ZMSCORE")]
    pub async fn score_many(
        &self,
        members: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<Option<f64>>> {
        let members = words::blobs(members);
        if members.is_empty() {
            return self.len().await.map(|_| Vec::new());
        }
        read!(self, |zset| zset.score_many(&members), self.key.command("ZMSCORE").args(&members))
    }

    /// How many members are below `member`.
    #[doc(alias = "ZRANK")]
    pub async fn rank(&self, member: impl ToBytes) -> Result<Option<usize>> {
        let member = member.to_blob();
        find!(self, |zset| zset.rank(&member), self.key.command("ZRANK").arg(&member))
    }

    /// How many members are above `member`.
    #[doc(alias = "ZREVRANK")]
    pub async fn rev_rank(&self, member: impl ToBytes) -> Result<Option<usize>> {
        let member = member.to_blob();
        find!(self, |zset| zset.rev_rank(&member), self.key.command("ZREVRANK").arg(&member))
    }

    /// [`rank`](Self::rank) and [`score`](Self::score) at one instant.
    pub async fn rank_and_score(&self, member: impl ToBytes) -> Result<Option<(usize, f64)>> {
        let member = member.to_blob();
        let through = || self.ask_with_score("ZRANK", &member);
        self.read_showing(|zset| zset.rank_and_score(&member), Option::is_some, through).await
    }

    /// [`rev_rank`](Self::rev_rank) and [`score`](Self::score) at one instant.
    pub async fn rev_rank_and_score(&self, member: impl ToBytes) -> Result<Option<(usize, f64)>> {
        let member = member.to_blob();
        let through = || self.ask_with_score("ZREVRANK", &member);
        self.read_showing(|zset| zset.rev_rank_and_score(&member), Option::is_some, through).await
    }

    /// A member at random.
    #[doc(alias = "ZRANDMEMBER")]
    pub async fn random(&self) -> Result<Option<(Blob, f64)>> {
        Ok(self.random_many(1).await?.pop())
    }

    /// `count` different members at random, or all if there are fewer.
    pub async fn random_many(&self, count: usize) -> Result<Vec<(Blob, f64)>> {
        read!(self, |zset| zset.random_many(count), self.picks(words::count(count).into()))
    }

    /// `count` independent picks, up to 2^24.
    pub async fn random_with_repeats(&self, count: usize) -> Result<Vec<(Blob, f64)>> {
        let repeats = self.key.about(words::repeats(count))?;
        read!(self, |zset| zset.random_with_repeats(count), self.picks(repeats))
    }

    /// About `count` members from `cursor` on. It asks Redis.
    #[doc(alias = "ZSCAN")]
    pub async fn scan_page(&self, cursor: Cursor, count: usize) -> Result<Page<(Blob, f64)>> {
        self.scan_page_with(cursor, count, "*").await
    }

    /// [`scan_page`](Self::scan_page), keeping only members that match the glob `pattern`.
    pub async fn scan_page_with(
        &self,
        cursor: Cursor,
        count: usize,
        pattern: impl ToBytes,
    ) -> Result<Page<(Blob, f64)>> {
        let scan = words::scan(self.key.command("ZSCAN"), cursor, count, pattern);
        let (next, items): (_, Reply) = self.key.ask(scan).await?;
        Ok(words::page(next, items.into_pairs()?))
    }

    async fn ask_with_score(&self, name: &str, member: &Blob) -> Result<Option<(usize, f64)>> {
        let ask = |name| self.key.command(name).arg(member).read_only();
        if self.key.supports(Feature::RankWithScore).await? {
            return self.key.run(ask(name).arg("WITHSCORE")).await;
        }
        let (rank, score): (Option<_>, _) = self.key.atomic([name, "ZSCORE"].map(ask)).await?;
        Ok(rank.zip(score))
    }

    fn picks(&self, count: i64) -> Command {
        self.key.command("ZRANDMEMBER").arg(count).arg("WITHSCORES")
    }
}
