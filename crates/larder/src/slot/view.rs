//! A key, for reading.

use super::Collection;
use crate::keyspace::{Entry, Text};
use crate::store::Shared;
use crate::time::Moment;
use crate::{Blob, Result, Timestamp, Ttl};
use larder_collections::Seed;

/// A key that is alive and holds no expired member, or a missing key.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    shared: &'a Shared,
    now: &'a Moment,
    entry: Option<&'a Entry>,
}

impl<'a> View<'a> {
    #[inline]
    pub(crate) fn new(shared: &'a Shared, now: &'a Moment, entry: Option<&'a Entry>) -> Self {
        Self { shared, now, entry }
    }

    #[inline]
    pub(crate) fn entry(self) -> Option<&'a Entry> {
        self.entry
    }

    /// The collection, if the key exists; an error if it holds anything else.
    #[inline]
    pub(crate) fn get<C: Collection>(self) -> Result<Option<&'a C>> {
        let Some(entry) = self.entry else { return Ok(None) };
        match entry.value().and_then(C::inside) {
            Some(collection) => Ok(Some(collection)),
            None => Err(C::KIND.mismatch(entry.kind())),
        }
    }

    /// The string, if the key exists; an error if it holds anything else.
    #[inline]
    pub(crate) fn text(self) -> Result<Option<Text<'a>>> {
        self.entry.map(Entry::text).transpose()
    }

    /// Like `text`, owned.
    #[inline]
    pub(crate) fn blob(self) -> Result<Option<Blob>> {
        self.entry.map(Entry::blob).transpose()
    }

    #[inline]
    pub(crate) fn deadline(self) -> Option<Timestamp> {
        self.entry.and_then(Entry::deadline)
    }

    /// The time to live of something that exists.
    pub(crate) fn ttl_until(self, deadline: Option<Timestamp>) -> Ttl {
        deadline.map_or(Ttl::Never, |deadline| Ttl::In(deadline.duration_since(self.now())))
    }

    #[inline]
    pub(crate) fn now(self) -> Timestamp {
        self.now.get(&self.shared.clock)
    }

    /// For the hash functions of new collections.
    #[inline]
    pub(crate) fn seed(self) -> Seed {
        self.shared.seed
    }

    /// For random picks. A seeded store gives the same sequence of generators in every run.
    pub(crate) fn rng(self) -> fastrand::Rng {
        self.shared.rng()
    }
}
