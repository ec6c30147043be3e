//! Unions, intersections and differences of sorted sets.

use super::Zset;
use crate::remote::Feature;
use crate::verbs::{Key, set, words};
use crate::{Command, Result};
use larder::{Aggregate, Blob, CombineOptions, ToBytes};

/// Several sets at one instant. Each asks Redis. [`Aggregate::Count`] needs Redis 8.8.
impl Zset<'_> {
    /// The members of this set or any of `others`, with their scores summed, lowest first.
    #[doc(alias = "ZUNION")]
    pub async fn union(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<(Blob, f64)>> {
        self.union_with(others, CombineOptions::new()).await
    }

    /// [`union`](Self::union) with weights, or another way to combine scores.
    pub async fn union_with(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        options: impl Into<CombineOptions>,
    ) -> Result<Vec<(Blob, f64)>> {
        self.combined("ZUNION", self.key.and(others), options.into()).await
    }

    /// The members of this set and all of `others`, with their scores summed, lowest first.
    #[doc(alias = "ZINTER")]
    pub async fn intersection(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<(Blob, f64)>> {
        self.intersection_with(others, CombineOptions::new()).await
    }

    /// [`intersection`](Self::intersection) with weights, or another way to combine scores.
    pub async fn intersection_with(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        options: impl Into<CombineOptions>,
    ) -> Result<Vec<(Blob, f64)>> {
        self.combined("ZINTER", self.key.and(others), options.into()).await
    }

    /// The members of this set and none of `others`, lowest first.
    #[doc(alias = "ZDIFF")]
    pub async fn difference(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<(Blob, f64)>> {
        self.combined("ZDIFF", self.key.and(others), CombineOptions::new()).await
    }

    /// The size of the [`intersection`](Self::intersection).
    #[doc(alias = "ZINTERCARD")]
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
        set::count_up_to(&self.key, "ZINTERCARD", self.key.and(others), limit).await
    }

    /// Makes this key hold the union of `sources`, and returns its size.
    #[doc(alias = "ZUNIONSTORE")]
    pub async fn store_union(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.store_union_with(sources, CombineOptions::new()).await
    }

    /// [`store_union`](Self::store_union) with weights, or another way to combine scores.
    pub async fn store_union_with(
        &self,
        sources: impl IntoIterator<Item: ToBytes>,
        options: impl Into<CombineOptions>,
    ) -> Result<usize> {
        self.store("ZUNIONSTORE", words::blobs(sources), options.into()).await
    }

    /// Makes this key hold the intersection of `sources`, and returns its size.
    #[doc(alias = "ZINTERSTORE")]
    pub async fn store_intersection(
        &self,
        sources: impl IntoIterator<Item: ToBytes>,
    ) -> Result<usize> {
        self.store_intersection_with(sources, CombineOptions::new()).await
    }

    /// [`store_intersection`](Self::store_intersection) with weights, or another way to combine scores.
    pub async fn store_intersection_with(
        &self,
        sources: impl IntoIterator<Item: ToBytes>,
        options: impl Into<CombineOptions>,
    ) -> Result<usize> {
        self.store("ZINTERSTORE", words::blobs(sources), options.into()).await
    }

    /// Makes this key hold the first of `sources` less the rest, and returns its size.
    #[doc(alias = "ZDIFFSTORE")]
    pub async fn store_difference(
        &self,
        sources: impl IntoIterator<Item: ToBytes>,
    ) -> Result<usize> {
        self.store("ZDIFFSTORE", words::blobs(sources), CombineOptions::new()).await
    }

    async fn combined(
        &self,
        name: &str,
        keys: Vec<Blob>,
        options: CombineOptions,
    ) -> Result<Vec<(Blob, f64)>> {
        let command =
            self.key.about(of_sources(&self.key, Command::new(name), keys, options).await)?;
        self.key.ask(command.arg("WITHSCORES")).await
    }

    async fn store(
        &self,
        name: &str,
        sources: Vec<Blob>,
        options: CombineOptions,
    ) -> Result<usize> {
        if sources.is_empty() && options.weights.is_none() {
            return self.delete().await.map(|_| 0);
        }
        self.key
            .run(
                self.key
                    .about(of_sources(&self.key, self.key.command(name), sources, options).await)?,
            )
            .await
    }
}

async fn of_sources(
    key: &Key<'_>,
    command: Command,
    sources: Vec<Blob>,
    options: CombineOptions,
) -> Result<Command> {
    let CombineOptions { weights, aggregate, .. } = options;
    let mut command = command.arg(sources.len()).keys(sources);
    if let Some(weights) = weights {
        weights.iter().try_for_each(|&weight| words::number("a weight", weight).map(drop))?;
        command = command.arg("WEIGHTS").args(weights);
    }
    let aggregate = match aggregate {
        Aggregate::Sum => return Ok(command),
        Aggregate::Min => "MIN",
        Aggregate::Max => "MAX",
        Aggregate::Count => key.require(Feature::CountAggregate).await.map(|()| "COUNT")?,
        _ => return Err(words::unsupported("this way to combine scores")),
    };
    Ok(command.arg("AGGREGATE").arg(aggregate))
}
