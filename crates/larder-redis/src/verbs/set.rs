//! Distinct members.

use super::words;
use crate::remote::Feature;
use crate::{Command, Result, Script};
use larder::{Blob, Cursor, Page, ToBytes};

static COUNT_INTERSECTION: Script = script!("verbs/count_intersection");

handle! {
    /// # Examples
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
    /// # let l1 = larder_redis::Tiered::builder(&larder_redis::Remote::in_process(&larder::Store::new())).build();
    /// l1.set("banned").add("mallory").await?;
    /// assert!(!l1.set("banned").contains("ann").await?);
    /// # Ok(()) }
    /// ```
    Set, set, Set
}

impl Set<'_> {
    /// How many members there are.
    #[doc(alias = "SCARD")]
    pub async fn len(&self) -> Result<usize> {
        read!(self, |set| set.len(), self.key.command("SCARD"))
    }

    /// Whether there are no members.
    pub async fn is_empty(&self) -> Result<bool> {
        Ok(self.len().await? == 0)
    }

    /// Whether `member` is there.
    #[doc(alias = "SISMEMBER")]
    pub async fn contains(&self, member: impl ToBytes) -> Result<bool> {
        let member = member.to_blob();
        read!(self, |set| set.contains(&member), self.key.command("SISMEMBER").arg(&member))
    }

    /// Whether each of `members` is there.
    #[doc(alias = "SMISMEMBER")]
    pub async fn contains_many(
        &self,
        members: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<bool>> {
        let members = words::blobs(members);
        if members.is_empty() {
            return self.len().await.map(|_| Vec::new());
        }
        read!(
            self,
            |set| set.contains_many(&members),
            self.key.command("SMISMEMBER").args(&members)
        )
    }

    /// Every member.
    #[doc(alias = "SMEMBERS")]
    pub async fn members(&self) -> Result<Vec<Blob>> {
        read!(self, |set| set.members(), self.key.command("SMEMBERS"))
    }

    /// A member at random.
    #[doc(alias = "SRANDMEMBER")]
    pub async fn random(&self) -> Result<Option<Blob>> {
        find!(self, |set| set.random(), self.key.command("SRANDMEMBER"))
    }

    /// `count` different members at random, or all if there are fewer.
    pub async fn random_many(&self, count: usize) -> Result<Vec<Blob>> {
        read!(
            self,
            |set| set.random_many(count),
            self.key.command("SRANDMEMBER").arg(words::count(count))
        )
    }

    /// `count` independent picks, up to 2^24.
    pub async fn random_with_repeats(&self, count: usize) -> Result<Vec<Blob>> {
        let repeats = self.key.about(words::repeats(count))?;
        read!(
            self,
            |set| set.random_with_repeats(count),
            self.key.command("SRANDMEMBER").arg(repeats)
        )
    }

    /// About `count` members from `cursor` on. It asks Redis.
    #[doc(alias = "SSCAN")]
    pub async fn scan_page(&self, cursor: Cursor, count: usize) -> Result<Page<Blob>> {
        self.scan_page_with(cursor, count, "*").await
    }

    /// [`scan_page`](Self::scan_page), keeping only members that match the glob `pattern`.
    pub async fn scan_page_with(
        &self,
        cursor: Cursor,
        count: usize,
        pattern: impl ToBytes,
    ) -> Result<Page<Blob>> {
        let scan = words::scan(self.key.command("SSCAN"), cursor, count, pattern);
        self.key.ask(scan).await.map(|(next, items)| words::page(next, items))
    }

    /// Adds `member`, and returns whether it is new.
    #[doc(alias = "SADD")]
    pub async fn add(&self, member: impl ToBytes) -> Result<bool> {
        self.key.run(self.key.command("SADD").arg(member)).await
    }

    /// Adds `members`, and returns how many are new.
    pub async fn add_many(&self, members: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.key.run_on_all("SADD", words::blobs(members), "SCARD").await
    }

    /// Removes `member`, and returns whether it was there.
    #[doc(alias = "SREM")]
    pub async fn remove(&self, member: impl ToBytes) -> Result<bool> {
        self.key.run(self.key.command("SREM").arg(member)).await
    }

    /// Removes `members`, and returns how many were there.
    pub async fn remove_many(&self, members: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.key.run_on_all("SREM", words::blobs(members), "SCARD").await
    }

    /// Removes a member at random.
    #[doc(alias = "SPOP")]
    pub async fn pop(&self) -> Result<Option<Blob>> {
        self.key.run(self.key.command("SPOP")).await
    }

    /// Removes `count` members at random, or all if there are fewer.
    pub async fn pop_many(&self, count: usize) -> Result<Vec<Blob>> {
        self.key.run(self.key.command("SPOP").arg(words::count(count))).await
    }

    /// Moves `member` to the set `target`, and returns whether it was here.
    #[doc(alias = "SMOVE")]
    pub async fn move_to(&self, target: impl ToBytes, member: impl ToBytes) -> Result<bool> {
        self.key.run(self.key.command("SMOVE").key(target).arg(member)).await
    }
}

/// Several sets at one instant. Each asks Redis.
impl Set<'_> {
    /// The members that are in this set and in all of `others`.
    #[doc(alias = "SINTER")]
    pub async fn intersection(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<Blob>> {
        self.key.ask(self.key.command("SINTER").keys(others)).await
    }

    /// The members that are in this set or in any of `others`.
    #[doc(alias = "SUNION")]
    pub async fn union(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<Vec<Blob>> {
        self.key.ask(self.key.command("SUNION").keys(others)).await
    }

    /// The members that are in this set and in none of `others`.
    #[doc(alias = "SDIFF")]
    pub async fn difference(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<Vec<Blob>> {
        self.key.ask(self.key.command("SDIFF").keys(others)).await
    }

    /// The size of the [`intersection`](Self::intersection).
    #[doc(alias = "SINTERCARD")]
    pub async fn count_intersection(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
    ) -> Result<usize> {
        self.count_intersection_up_to(others, usize::MAX).await
    }

    /// [`count_intersection`](Self::count_intersection), which stops on reaching `limit`.
    pub async fn count_intersection_up_to(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        limit: usize,
    ) -> Result<usize> {
        count_up_to(&self.key, "SINTERCARD", self.key.and(others), limit).await
    }

    /// Makes this key hold the intersection of `sources`, and returns its size.
    #[doc(alias = "SINTERSTORE")]
    pub async fn store_intersection(
        &self,
        sources: impl IntoIterator<Item: ToBytes>,
    ) -> Result<usize> {
        self.store("SINTERSTORE", words::blobs(sources)).await
    }

    /// Makes this key hold the union of `sources`, and returns its size.
    #[doc(alias = "SUNIONSTORE")]
    pub async fn store_union(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.store("SUNIONSTORE", words::blobs(sources)).await
    }

    /// Makes this key hold the first of `sources` less the rest, and returns its size.
    #[doc(alias = "SDIFFSTORE")]
    pub async fn store_difference(
        &self,
        sources: impl IntoIterator<Item: ToBytes>,
    ) -> Result<usize> {
        self.store("SDIFFSTORE", words::blobs(sources)).await
    }

    async fn store(&self, name: &str, sources: Vec<Blob>) -> Result<usize> {
        if sources.is_empty() {
            return self.delete().await.map(|_| 0);
        }
        self.key.run(self.key.command(name).keys(sources)).await
    }
}

/// `SINTERCARD` or `ZINTERCARD`, to which a limit of zero is none.
pub(super) async fn count_up_to(
    key: &super::Key<'_>,
    name: &str,
    keys: Vec<Blob>,
    limit: usize,
) -> Result<usize> {
    let count = if key.supports(Feature::Redis7).await? {
        Command::new(name).arg(keys.len()).keys(keys).arg("LIMIT").arg(words::count(limit).max(1))
    } else {
        COUNT_INTERSECTION.call().keys(keys).arg(name)
    };
    let count: usize = key.ask(count).await?;
    Ok(count.min(limit))
}
