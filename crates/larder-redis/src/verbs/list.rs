//! Sequences.

use super::pop_first::{PopFirst, Side};
use super::words;
use crate::remote::seconds;
use crate::{Command, Reply, Result, Wait};
use larder::{Blob, End, FromBytes, ListSearch, ToBytes};
use std::ops::RangeBounds;

handle! {
    /// # Examples
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
    /// # let l1 = larder_redis::Tiered::builder(&larder_redis::Remote::in_process(&larder::Store::new())).build();
    /// l1.list("news").push_back_many(["rain", "sun", "snow"]).await?;
    /// assert_eq!(l1.list("news").range(-2..).await?, ["sun", "snow"]);
    /// # Ok(()) }
    /// ```
    List, list, List
}

impl List<'_> {
    /// How many items there are.
    #[doc(alias = "LLEN")]
    pub async fn len(&self) -> Result<usize> {
        read!(self, |list| list.len(), self.key.command("LLEN"))
    }

    /// Whether there are no items.
    pub async fn is_empty(&self) -> Result<bool> {
        Ok(self.len().await? == 0)
    }

    /// The item at `index`, where -1 is the last.
    #[doc(alias = "LINDEX")]
    pub async fn get(&self, index: i64) -> Result<Option<Blob>> {
        find!(self, |list| list.get(index), self.key.command("LINDEX").arg(index))
    }

    /// The item at `index`, parsed.
    pub async fn get_as<T: FromBytes>(&self, index: i64) -> Result<Option<T>> {
        self.key.parse(self.get(index).await?)
    }

    /// The items at those of `indices` that exist: `..10` are the first ten, `-10..` the last.
    #[doc(alias = "LRANGE")]
    pub async fn range(&self, indices: impl RangeBounds<i64>) -> Result<Vec<Blob>> {
        let indices = (indices.start_bound().cloned(), indices.end_bound().cloned());
        read!(
            self,
            |list| list.range(indices),
            self.key.command("LRANGE").args(words::indices(indices))
        )
    }

    /// The index of the first item that equals `item`.
    pub async fn position(&self, item: impl ToBytes) -> Result<Option<usize>> {
        Ok(self.positions(item, ListSearch::new().limit(1)).await?.pop())
    }

    /// The indices of the items that equal `item`, in the order in which `search` meets them.
    #[doc(alias = "LPOS")]
    pub async fn positions(&self, item: impl ToBytes, search: ListSearch) -> Result<Vec<usize>> {
        let (item, ListSearch { start, skip, limit, within, .. }) = (item.to_blob(), search);
        // To Redis a zero is no limit.
        if limit == 0 || within == 0 {
            return self.len().await.map(|_| Vec::new());
        }
        let command = || {
            let rank = towards(start, i64::from(words::count(skip)) + 1);
            let command = self.key.command("LPOS").arg(&item).arg("RANK").arg(rank);
            command.arg("COUNT").arg(words::count(limit)).arg("MAXLEN").arg(words::count(within))
        };
        read!(self, |list| list.positions(&item, search), command())
    }
}

/// Redis searches from the back when a count is negative.
fn towards(start: End, count: i64) -> i64 {
    if start == End::Front { count } else { -count }
}

/// Writes.
impl List<'_> {
    /// Adds `item` at the front, and returns the new length.
    #[doc(alias = "LPUSH")]
    pub async fn push_front(&self, item: impl ToBytes) -> Result<usize> {
        self.push_front_many([item]).await
    }

    /// Adds `item` at the back, and returns the new length.
    #[doc(alias = "RPUSH")]
    pub async fn push_back(&self, item: impl ToBytes) -> Result<usize> {
        self.push_back_many([item]).await
    }

    /// Adds each of `items` at the front, so that the last comes first. Returns the new length.
    pub async fn push_front_many(&self, items: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.push("LPUSH", words::blobs(items)).await
    }

    /// Adds each of `items` at the back, and returns the new length.
    pub async fn push_back_many(&self, items: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.push("RPUSH", words::blobs(items)).await
    }

    /// Adds each of `items` at `end` if the list exists. Returns the new length, or else 0.
    #[doc(alias = "LPUSHX", alias = "RPUSHX")]
    pub async fn push_many_if_present(
        &self,
        end: End,
        items: impl IntoIterator<Item: ToBytes>,
    ) -> Result<usize> {
        self.push(if end == End::Front { "LPUSHX" } else { "RPUSHX" }, words::blobs(items)).await
    }

    /// Removes the first item.
    #[doc(alias = "LPOP")]
    pub async fn pop_front(&self) -> Result<Option<Blob>> {
        self.key.run(self.key.command("LPOP")).await
    }

    /// Removes the last item.
    #[doc(alias = "RPOP")]
    pub async fn pop_back(&self) -> Result<Option<Blob>> {
        self.key.run(self.key.command("RPOP")).await
    }

    /// Removes up to `count` items from the front.
    pub async fn pop_front_many(&self, count: usize) -> Result<Vec<Blob>> {
        self.key.run(self.key.command("LPOP").arg(words::count(count))).await
    }

    /// Removes up to `count` items from the back, and returns the last one first.
    pub async fn pop_back_many(&self, count: usize) -> Result<Vec<Blob>> {
        self.key.run(self.key.command("RPOP").arg(words::count(count))).await
    }

    /// Removes up to `count` items from the front of this list or, if it has none, of the first of
    /// `others` that has. Returns that list's key with them.
    #[doc(alias = "LMPOP")]
    pub async fn pop_front_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Result<Option<(Blob, Vec<Blob>)>> {
        self.first_of(others, End::Front, count).now().await
    }

    /// Like [`pop_front_or`](Self::pop_front_or), from the back.
    pub async fn pop_back_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Result<Option<(Blob, Vec<Blob>)>> {
        self.first_of(others, End::Back, count).now().await
    }

    /// Moves the item at this list's end `from` to the end `to` of `target`, and returns it.
    #[doc(alias = "LMOVE")]
    pub async fn move_to(&self, target: impl ToBytes, from: End, to: End) -> Result<Option<Blob>> {
        self.key.run(self.key.command("LMOVE").key(target).args([from, to].map(words::side))).await
    }

    /// Replaces the item at `index`, and returns it.
    #[doc(alias = "LSET")]
    pub async fn set(&self, index: i64, item: impl ToBytes) -> Result<Blob> {
        // Redis would use only the low bits of a wider index.
        let index = index.clamp(i32::MIN.into(), i32::MAX.into());
        let commands =
            [self.key.command("LINDEX").arg(index), self.key.command("LSET").arg(index).arg(item)];
        self.key.atomic(commands).await.map(|(old, ())| old)
    }

    /// Keeps only the items at `indices`, and returns how many went.
    #[doc(alias = "LTRIM")]
    pub async fn trim(&self, indices: impl RangeBounds<i64>) -> Result<usize> {
        let trim = self.key.command("LTRIM").args(words::indices(indices));
        let len = || self.key.command("LLEN");
        let (before, (), after): (usize, (), usize) = self.key.atomic([len(), trim, len()]).await?;
        Ok(before.saturating_sub(after))
    }

    /// Removes every item that equals `item`, and returns how many there were.
    #[doc(alias = "LREM")]
    pub async fn remove(&self, item: impl ToBytes) -> Result<usize> {
        self.remove_with(item, ListSearch::new()).await
    }

    /// Removes the items equal to `item` that `search` finds, and returns how many there were. Redis
    /// has no `skip` or `within` for this.
    pub async fn remove_with(&self, item: impl ToBytes, search: ListSearch) -> Result<usize> {
        match search {
            ListSearch { limit: 0, .. } => self.len().await.map(|_| 0),
            ListSearch { start, skip: 0, limit, within: usize::MAX, .. } => {
                let count = towards(start, words::count(limit).into());
                self.key.run(self.key.command("LREM").arg(count).arg(item)).await
            }
            _ => self.key.about(Err(words::unsupported("`skip` and `within` in a removal"))),
        }
    }

    /// Puts `item` before the first that equals `pivot`, if any does. Returns the new length.
    #[doc(alias = "LINSERT")]
    pub async fn insert_before(
        &self,
        pivot: impl ToBytes,
        item: impl ToBytes,
    ) -> Result<Option<usize>> {
        self.insert(self.key.command("LINSERT").arg("BEFORE").arg(pivot).arg(item)).await
    }

    /// Puts `item` after the first that equals `pivot`, if any does. Returns the new length.
    pub async fn insert_after(
        &self,
        pivot: impl ToBytes,
        item: impl ToBytes,
    ) -> Result<Option<usize>> {
        self.insert(self.key.command("LINSERT").arg("AFTER").arg(pivot).arg(item)).await
    }

    async fn insert(&self, command: Command) -> Result<Option<usize>> {
        let len: i64 = self.key.run(command).await?;
        Ok(len.try_into().ok().filter(|&len| len > 0))
    }

    async fn push(&self, name: &str, items: Vec<Blob>) -> Result<usize> {
        if items.is_empty() {
            return self.len().await;
        }
        self.key.run(self.key.command(name).args(items)).await
    }

    fn first_of(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        end: End,
        count: usize,
    ) -> PopFirst<Blob> {
        let single = if end == End::Front { "LPOP" } else { "RPOP" };
        let side = Side { single, multiple: ["LMPOP", words::side(end)] };
        let (remote, keys) = (self.l1.remote().clone(), self.key.and(others));
        PopFirst { remote, keys, side, count, decode: Reply::decode }
    }
}

/// These wait until there is an item, each on a connection of its own.
impl List<'_> {
    /// Waits for [`pop_front`](Self::pop_front).
    #[doc(alias = "BLPOP")]
    pub fn next_front(&self) -> Wait<Blob> {
        self.next(self.key.command("BLPOP"))
    }

    /// Waits for [`pop_back`](Self::pop_back).
    #[doc(alias = "BRPOP")]
    pub fn next_back(&self) -> Wait<Blob> {
        self.next(self.key.command("BRPOP"))
    }

    /// Waits for [`pop_front_or`](Self::pop_front_or). A `count` of zero takes one.
    #[doc(alias = "BLMPOP")]
    pub fn next_front_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Wait<(Blob, Vec<Blob>)> {
        self.first_of(others, End::Front, count).next()
    }

    /// Waits for [`pop_back_or`](Self::pop_back_or). A `count` of zero takes one.
    pub fn next_back_or(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        count: usize,
    ) -> Wait<(Blob, Vec<Blob>)> {
        self.first_of(others, End::Back, count).next()
    }

    /// Waits for [`move_to`](Self::move_to).
    #[doc(alias = "BLMOVE")]
    pub fn next_move_to(&self, target: impl ToBytes, from: End, to: End) -> Wait<Blob> {
        let command = self.key.command("BLMOVE").key(target).args([from, to].map(words::side));
        Wait::in_server(&self.key.remote, move |millis| command.clone().arg(seconds(millis)), Ok)
    }

    fn next(&self, pop: Command) -> Wait<Blob> {
        let command = move |millis| pop.clone().arg(seconds(millis));
        Wait::in_server(&self.key.remote, command, |((), item)| Ok(item))
    }
}
