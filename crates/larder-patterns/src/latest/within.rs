//! A feed's verbs in any scope.

use super::Latest;
use crate::joined::Joined;
use larder::{Blob, Error, ErrorKind, Expiry, List, Result, Scope, ToBytes};

const DEFAULT_CAPACITY: usize = 100;

/// A [`Latest`] as a part of a transaction. Its methods mean and cost the same.
#[derive(Debug)]
#[must_use]
pub struct LatestWithin<'a, S: Scope> {
    pub(super) latest: &'a Latest,
    pub(super) scope: Joined<'a, S>,
}

#[expect(clippy::missing_errors_doc, reason = "`Latest` documents them")]
impl<S: Scope> LatestWithin<'_, S> {
    /// Adds the newest item, and drops the oldest if the feed is full.
    pub fn push(&self, item: impl ToBytes) -> Result<()> {
        let (Latest { capacity, keep, is_distinct, .. }, item) = (self.latest, item.to_blob());
        self.scope.transact(|tx| {
            let list = self.list(tx)?;
            let capacity = match *capacity {
                Some(capacity) => capacity,
                None => list.len()?.max(DEFAULT_CAPACITY),
            };
            if *is_distinct {
                list.remove(&item)?;
            }
            if list.push_front(&item)? > capacity {
                list.trim(..as_index(capacity))?;
            }
            list.expire(keep.map_or(Expiry::Never, Expiry::After)).map(drop)
        })
    }

    /// The newest `count` items, newest first.
    pub fn newest(&self, count: usize) -> Result<Vec<Blob>> {
        self.page(0, count)
    }

    /// Page `index`, counted from 0, when a page has `items` items.
    pub fn page(&self, index: usize, items: usize) -> Result<Vec<Blob>> {
        let start = index.saturating_mul(items);
        // The list is longer than the capacity if that has been lowered since the last push.
        let end = start.saturating_add(items).min(self.visible());
        self.list(self.scope.reach()?)?.range(as_index(start.min(end))..as_index(end))
    }

    /// How many items there are.
    pub fn len(&self) -> Result<usize> {
        Ok(self.list(self.scope.reach()?)?.len()?.min(self.visible()))
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// Removes each occurrence of `item`, and returns whether there was one.
    pub fn remove(&self, item: impl ToBytes) -> Result<bool> {
        Ok(self.list(self.scope.reach()?)?.remove(item)? > 0)
    }

    /// Removes every item.
    pub fn clear(&self) -> Result<()> {
        self.list(self.scope.reach()?)?.delete().map(drop)
    }

    fn visible(&self) -> usize {
        self.latest.capacity.unwrap_or(usize::MAX)
    }

    fn list<'t, T: Scope>(&self, scope: &'t T) -> Result<List<'t, T>> {
        let cause = if self.latest.capacity == Some(0) {
            "the feed's capacity is zero"
        } else if self.latest.keep.is_some_and(|keep| keep.is_zero()) {
            "the feed's time to keep is zero"
        } else {
            return Ok(scope.list(&self.latest.key));
        };
        Err(Error::new(ErrorKind::InvalidArgument, cause))
    }
}

fn as_index(position: usize) -> i64 {
    position.try_into().unwrap_or(i64::MAX)
}
