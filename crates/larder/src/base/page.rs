//! Reading something big a part at a time.

use crate::{Blob, Result, ToBytes};
use larder_collections::glob::Glob;

/// Where a scan goes on. It stays valid however the data changes, and converts to and from `u64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cursor(u64);

impl Cursor {
    /// Where every scan starts.
    pub const START: Self = Self(0);
}

impl From<u64> for Cursor {
    fn from(number: u64) -> Self {
        Self(number)
    }
}

impl From<Cursor> for u64 {
    fn from(cursor: Cursor) -> Self {
        cursor.0
    }
}

/// One step of a scan.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Page<T> {
    /// What this step found, which may be nothing although more follows.
    pub items: Vec<T>,
    /// Where to go on, or `None` at the end.
    pub next: Option<Cursor>,
}

impl<T> Page<T> {
    /// What `scan` adds to a list from a table's position on. It returns the next position.
    pub(crate) fn of_table(
        cursor: Cursor,
        scan: impl FnOnce(u32, &mut Vec<T>) -> Option<u32>,
    ) -> Self {
        let mut items = Vec::new();
        let next = u32::try_from(cursor.0).ok().and_then(|position| scan(position, &mut items));
        Self { items, next: next.map(|next| Cursor(next.into())) }
    }

    /// Keeps the items whose names match the glob `pattern`.
    pub(crate) fn matching(mut self, pattern: impl ToBytes, name_of: fn(&T) -> &Blob) -> Self {
        let glob = pattern.with_bytes(Glob::new);
        self.items.retain(|item| glob.matches(name_of(item)));
        self
    }
}

impl<T> Default for Page<T> {
    fn default() -> Self {
        Self { items: Vec::new(), next: None }
    }
}

/// How many items an iterator reads under one lock.
pub(crate) const ITEMS_A_PAGE: usize = 512;

/// Iterates over the pages that `fetch` gives, and ends after an error.
pub(crate) struct Pages<T, F> {
    fetch: F,
    items: std::vec::IntoIter<T>,
    next: Option<Cursor>,
}

impl<T, F: FnMut(Cursor, usize) -> Result<Page<T>>> Pages<T, F> {
    pub(crate) fn new(fetch: F) -> Self {
        Self { fetch, items: Vec::new().into_iter(), next: Some(Cursor::START) }
    }
}

impl<T, F: FnMut(Cursor, usize) -> Result<Page<T>>> Iterator for Pages<T, F> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        loop {
            if let Some(item) = self.items.next() {
                return Some(Ok(item));
            }
            match (self.fetch)(self.next.take()?, ITEMS_A_PAGE) {
                Ok(page) => (self.items, self.next) = (page.items.into_iter(), page.next),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}
