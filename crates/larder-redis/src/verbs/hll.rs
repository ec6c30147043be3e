//! Counting distinct items in a few kilobytes.

use crate::Result;
use larder::ToBytes;

handle! {
    /// # Examples
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
    /// # let l1 = larder_redis::Tiered::builder(&larder_redis::Remote::in_process(&larder::Store::new())).build();
    /// l1.hll("visitors").add_many(["ann", "bo", "ann"]).await?;
    /// assert_eq!(l1.hll("visitors").count().await?, 2);
    /// # Ok(()) }
    /// ```
    Hll, hll, Hll
}

impl Hll<'_> {
    /// The estimated number of distinct items.
    #[doc(alias = "PFCOUNT")]
    pub async fn count(&self) -> Result<u64> {
        read!(self, |hll| hll.count(), self.key.command("PFCOUNT"))
    }

    /// The estimated number of distinct items in this sketch and `others` together. It asks Redis.
    pub async fn count_union(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        self.key.ask(self.key.command("PFCOUNT").keys(others)).await
    }

    /// Adds `item`, and returns whether the sketch changed.
    #[doc(alias = "PFADD")]
    pub async fn add(&self, item: impl ToBytes) -> Result<bool> {
        self.add_many([item]).await
    }

    /// Adds `items`, and returns whether the sketch changed.
    pub async fn add_many(&self, items: impl IntoIterator<Item: ToBytes>) -> Result<bool> {
        self.key.run(self.key.command("PFADD").args(items)).await
    }

    /// Adds all items of the sketches `sources` to this one.
    #[doc(alias = "PFMERGE")]
    pub async fn merge_from(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<()> {
        self.key.run(self.key.command("PFMERGE").keys(sources)).await
    }
}
