//! A key, for reading.

use crate::base::{Deadline, Due, Moment, Reading};
use crate::engine::shared::Shared;
use crate::keyspace::Entry;
use crate::value::{Collection, Keyed, LiveMembers, Members, Text};
use crate::{Blob, Result, SteadyTime, Ttl};
use larder_collections::Seed;

/// What a read does about members that have expired.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExpiredMembers {
    /// It removes them all first, and may then look at anything.
    Remove,
    /// It leaves them, and looks only at the key itself or through [`LiveMembers`].
    Skip,
}

/// A key that is alive, or a missing key.
///
/// In a write, or a read that [skips](ExpiredMembers) them, it can hold expired members.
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

    /// The live members, if the key exists; an error if it holds anything else.
    #[inline]
    pub(crate) fn live<K: Keyed>(self) -> Result<Option<LiveMembers<'a, K>>> {
        Ok(self.get::<Members<K>>()?.map(|members| {
            let is_due = members.member_deadlines().is_some_and(|due| self.has_passed(due.first));
            LiveMembers { members, expired_by: is_due.then(|| self.now()) }
        }))
    }

    /// [`LiveMembers::about`], if the key exists.
    #[inline]
    pub(crate) fn about<K: Keyed>(self, member: &[u8]) -> Result<Option<&'a Members<K>>> {
        Ok(self.live::<K>()?.and_then(|live| live.about(member)))
    }

    /// The string, if the key exists; an error if it holds anything else.
    #[inline(always)]
    pub(crate) fn text(self) -> Result<Option<Text<'a>>> {
        self.entry.map(Entry::text).transpose()
    }

    /// Like `text`, owned.
    #[inline(always)]
    pub(crate) fn blob(self) -> Result<Option<Blob>> {
        let Some(entry) = self.entry else { return Ok(None) };
        entry.blob().map(Some)
    }

    #[inline]
    pub(crate) fn deadline(self) -> Option<Deadline> {
        self.entry.and_then(Entry::deadline)
    }

    /// The time to live of something that exists.
    pub(crate) fn ttl_until(self, deadline: Option<Deadline>) -> Ttl {
        deadline.map_or(Ttl::Never, |deadline| Ttl::In(self.now().time_until(deadline)))
    }

    #[inline]
    pub(crate) fn now(self) -> Reading {
        self.now.reading(&self.shared.clock)
    }

    #[inline]
    pub(crate) fn steady_now(self) -> SteadyTime {
        self.now.steady(&self.shared.clock)
    }

    #[inline]
    pub(crate) fn steady_of(self, deadline: Deadline) -> SteadyTime {
        match deadline.time() {
            crate::Time::Steady(time) => time,
            crate::Time::Date(_) => self.now().steady_of(deadline),
        }
    }

    #[inline]
    pub(crate) fn has_passed(self, deadline: Due) -> bool {
        self.now.has_reached(deadline, &self.shared.clock)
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
