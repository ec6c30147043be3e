//! Named members, each with an item and perhaps a deadline.

use super::time::{Deadline, Now};
use super::{Outcome, done, require};
use crate::Reply;
use crate::op::{MemberOp, Picks};
use crate::reply::list;
use larder::MAX_VALUE_BYTES;
use larder::{Blob, ErrorKind, Expiry, When};
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Members<T>(pub(super) BTreeMap<Blob, (T, Option<Deadline>)>);

impl<T> Default for Members<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> FromIterator<(Blob, T)> for Members<T> {
    fn from_iter<I: IntoIterator<Item = (Blob, T)>>(items: I) -> Self {
        Self(items.into_iter().map(|(member, item)| (member, (item, None))).collect())
    }
}

impl<T: Clone> Members<T> {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn contains(&self, member: &Blob) -> bool {
        self.0.contains_key(member)
    }

    pub(super) fn get(&self, member: &Blob) -> Option<T> {
        self.0.get(member).map(|(item, _)| item.clone())
    }

    pub(super) fn deadline(&self, member: &Blob) -> Option<Deadline> {
        self.0.get(member)?.1
    }

    /// In order of their bytes.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Blob, T)> {
        self.0.iter().map(|(member, (item, _))| (member.clone(), item.clone()))
    }

    /// Returns whether `member` is new. If its deadline has come, it is gone at once.
    pub(super) fn set(&mut self, member: &Blob, item: T, expiry: Expiry, now: Now) -> bool {
        let deadline = now.deadline(expiry, self.deadline(member));
        let is_new = self.remove(member).is_none();
        if !now.has_reached(deadline) {
            self.0.insert(member.clone(), (item, deadline));
        }
        is_new
    }

    pub(super) fn remove(&mut self, member: &Blob) -> Option<T> {
        self.0.remove(member).map(|(item, _)| item)
    }

    pub(super) fn forget_expired(&mut self, now: Now) {
        self.0.retain(|_, (_, deadline)| !now.has_reached(*deadline));
    }

    pub(super) fn restore_deadlines(&mut self, passed: Duration) {
        for (_, deadline) in self.0.values_mut() {
            *deadline = deadline.map(|deadline| deadline.restored(passed));
        }
    }

    pub(super) fn expire(&mut self, member: &Blob, expiry: Expiry, when: When, now: Now) -> bool {
        let own = self.0.get_mut(member);
        let is_set = own.is_some_and(|(_, deadline)| now.expire(deadline, expiry, when));
        self.forget_expired(now);
        is_set
    }

    /// `show` says how a scan gives an item.
    pub(super) fn apply(&mut self, op: &MemberOp, now: Now, show: fn(T) -> Reply) -> Outcome {
        match op {
            MemberOp::Len => done(self.len()),
            MemberOp::Contains { member } => done(self.contains(member)),
            MemberOp::Remove { members } => {
                done(members.iter().filter_map(|member| self.remove(member)).count())
            }
            MemberOp::Expire { member, expiry, when } => {
                done(self.expire(member, *expiry, *when, now))
            }
            MemberOp::Persist { member } => {
                done(self.expire(member, Expiry::Never, When::Present, now))
            }
            MemberOp::Ttl { member } => done(now.ttl(self.0.get(member).map(|own| own.1))),
            MemberOp::Scan { prefix, .. } => {
                let found = self.iter().filter(|(member, _)| member.starts_with(prefix));
                Ok(list(found.map(|(member, item)| (member, show(item)))))
            }
        }
    }

    /// How many come.
    pub(super) fn pick(&self, picks: Picks) -> Outcome {
        done(match picks {
            Picks::One => self.len().min(1),
            Picks::Distinct { count } => self.len().min(count),
            Picks::WithRepeats { .. } if self.is_empty() => 0,
            Picks::WithRepeats { count } => {
                require(count <= MAX_VALUE_BYTES / size_of::<Blob>(), ErrorKind::TooLarge)?;
                count
            }
        })
    }
}
