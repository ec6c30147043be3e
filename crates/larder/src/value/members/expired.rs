//! Members that have expired and are still in their collection.
//!
//! Very many can expire at once, so upkeep removes them and a call works around them. A lookup
//! asks for its member's deadline, and a count subtracts a rank in the index of deadlines. A write
//! first removes the member that it names, if that has expired. Only what depends on the order of
//! members, or on all of them, removes the rest.

use super::{Keyed, Members, Parts};
use crate::Blob;
use crate::base::{Deadline, Due, Reading};
use crate::value::editor::Editor;
use crate::value::recording::{Cause, Recording};
use std::ops::Range;

/// A collection without the members that have expired.
pub(crate) struct LiveMembers<'a, K: Keyed> {
    pub(crate) members: &'a Members<K>,
    /// The instant, if any member has expired by it.
    pub(crate) expired_by: Option<Reading>,
}

impl<K: Keyed> Members<K> {
    /// A member that has expired: the earliest of those with a steady time, or else with a date.
    fn first_expired(&self, now: Reading) -> Option<&[u8]> {
        let deadlines = self.0.deadlines()?;
        let first = deadlines.first().filter(|&(_, first)| now.has_reached(first));
        let dated = || deadlines.range(self.expired_ranks(now)[1].clone()).next();
        first.or_else(dated).map(|(member, _)| member)
    }

    fn has_expired(&self, member: &[u8], now: Reading) -> bool {
        self.deadline_of(member).is_some_and(|deadline| now.has_reached(deadline))
    }

    /// Where in the index the steady times and the dates lie that have come.
    fn expired_ranks(&self, now: Reading) -> [Range<usize>; 2] {
        let Some(deadlines) = self.0.deadlines() else { return [0..0, 0..0] };
        let up_to = |deadline| deadlines.range_by_score(..=deadline).len();
        let first_date = deadlines.range_by_score(..Deadline::FIRST_DATE).len();
        [
            0..up_to(Deadline::steady(now.steady)),
            first_date..up_to(Deadline::date(now.passed_date())),
        ]
    }

    fn count_expired(&self, now: Reading) -> usize {
        self.expired_ranks(now).iter().map(Range::len).sum()
    }

    /// The first deadlines that are still to come.
    pub(super) fn due_after(&self, now: Reading) -> Due {
        let after =
            |expired: Range<usize>| Some(self.0.deadlines()?.range(expired.end..).next()?.1);
        self.expired_ranks(now)
            .into_iter()
            .filter_map(after)
            .filter(|&at| !now.has_reached(at))
            .collect()
    }
}

impl<'a, K: Keyed> LiveMembers<'a, K> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.members.len() - self.expired_by.map_or(0, |now| self.members.count_expired(now))
    }

    /// The collection, to be asked about `member` alone, unless that has expired.
    #[inline]
    pub(crate) fn about(&self, member: &[u8]) -> Option<&'a Members<K>> {
        let has_expired = self.expired_by.is_some_and(|now| self.members.has_expired(member, now));
        (!has_expired).then_some(self.members)
    }
}

impl<K: Keyed, R: Recording> Editor<'_, Members<K>, R> {
    /// Comes before each primitive that may add `member`.
    #[inline(always)]
    pub(crate) fn prepare(&mut self, member: &[u8]) {
        if self.recorder.open_key().has_expired_members {
            self.expire_if_due(member);
            // One for each that is written, so that writes alone keep up.
            self.purge(1);
        }
        self.guard_spare_room(|members| !members.contains(member));
    }

    /// Removes `member` if it has expired. The editor can then be asked about it.
    #[inline(always)]
    pub(crate) fn expire_if_due(&mut self, member: &[u8]) {
        if self.recorder.open_key().has_expired_members
            && self.has_expired(member, self.recorder.now())
        {
            self.expire_now(member);
        }
    }

    /// Removes every member that has expired. The editor can then be asked anything.
    #[inline]
    pub(crate) fn remove_expired(&mut self) {
        if std::mem::take(&mut self.recorder.open_key().has_expired_members) {
            self.recorder.note_expiry(usize::MAX);
            self.purge(usize::MAX);
        }
    }

    /// How many members have not expired.
    #[inline]
    pub(crate) fn live_len(&mut self) -> usize {
        let is_due = self.recorder.open_key().has_expired_members;
        LiveMembers { members: self, expired_by: is_due.then(|| self.recorder.now()) }.len()
    }

    /// Removes up to `most` members that have expired, the earliest first.
    #[cold]
    pub(super) fn purge(&mut self, most: usize) {
        let now = self.recorder.now();
        for _ in 0..most {
            let Some(member) = self.first_expired(now) else { break };
            self.expire_now(&Blob::from(member));
        }
    }

    #[cold]
    fn expire_now(&mut self, member: &[u8]) {
        let cause = std::mem::replace(&mut self.recorder.open_key().cause, Cause::Expiry);
        self.take_out(member);
        self.recorder.count_expired_member();
        self.recorder.open_key().cause = cause;
    }
}
