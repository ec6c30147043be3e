//! Removing what has expired, or is evicted.

use super::recorder::Recorder;
use super::{Slot, WriteSet};
use crate::base::Due;
use crate::engine::shared::Shared;
use crate::engine::stripe_lock::StripeLock;
use crate::keyspace::{Entry, KeyHash, Life, Name, Stripe, Tag};
use crate::value::{Cause, Recording};
use crate::{Blob, EventKind};
use smallvec::SmallVec;

/// How many members one reminder or one write removes, so that it stays short.
const MEMBERS_A_STEP: usize = 8;

impl Slot<'_> {
    #[inline]
    fn life(&self) -> Life {
        let Recorder { shared, writes, .. } = &self.recorder;
        self.entry().map_or(Life::Alive, |entry| entry.life(&writes.now, &shared.clock))
    }

    /// Removes the key if it has expired, or else a few of the members that have.
    #[cold]
    pub(super) fn expire_for_call(&mut self) {
        match self.life() {
            Life::Alive => {}
            Life::MembersDue => self.remove_expired(Life::MembersDue, MEMBERS_A_STEP),
            dead => self.remove_expired(dead, usize::MAX),
        }
    }

    /// Removes the key if it has expired, or else up to `most` members that have.
    #[inline]
    fn expire(&mut self, most: usize) {
        let life = self.life();
        if life != Life::Alive {
            self.remove_expired(life, most);
        }
    }

    /// Comes before an operation that depends on the order of members, or on all of them.
    #[inline]
    pub(crate) fn remove_expired_members(&mut self) {
        if self.recorder.writes.open_key.has_expired_members {
            self.expire(usize::MAX);
        }
    }

    /// Comes before a value goes as a whole, so that its expired members have their events.
    #[inline]
    pub(super) fn announce_expired_members(&mut self) {
        if self.recorder.writes.open_key.has_expired_members && self.is_expiry_announced() {
            self.remove_expired_members();
        }
    }

    fn is_expiry_announced(&self) -> bool {
        let Recorder { shared, writes, name } = &self.recorder;
        writes.announces() && shared.events.is_subscribed(EventKind::Expired, name.bytes)
    }

    #[cold]
    fn remove_expired(&mut self, life: Life, most: usize) {
        self.lock.see_passed(self.now().steady);
        self.recorder.writes.open_key.cause = Cause::Expiry;
        // Members that have all expired go at one stroke, unless each needs its event.
        if life == Life::MembersDue
            || !self.recorder.has_passed(self.view().deadline()) && self.is_expiry_announced()
        {
            if most > MEMBERS_A_STEP {
                self.recorder.note_expiry(most);
            }
            self.edit_value().into_iter().for_each(|(value, recorder)| value.purge(recorder, most));
            self.end_edit();
        } else {
            self.touch();
            self.remove_unnoticed();
        }
        let is_gone = !self.exists();
        self.recorder.writes.open_key.is_limited &= !is_gone;
        self.recorder.writes.records().tally.expired_keys += u64::from(is_gone);
        self.recorder.writes.open_key.cause = Cause::Call;
        self.recorder.writes.open_key.has_expired_members = self.life() != Life::Alive;
    }

    /// Removes `name` if it has expired, or else up to `most` of its members that have.
    pub(crate) fn purge(
        shared: &Shared,
        stripe: &mut Stripe,
        writes: &mut WriteSet,
        name: Name<'_>,
        most: usize,
    ) {
        let mut slot = Slot::open(shared, stripe, writes, name);
        slot.expire(most);
        slot.close();
    }

    /// Removes `name` to make room.
    pub(crate) fn evict(
        shared: &Shared,
        stripe: &mut Stripe,
        writes: &mut WriteSet,
        name: Name<'_>,
    ) {
        let mut slot = Slot::open(shared, stripe, writes, name);
        slot.expire(MEMBERS_A_STEP);
        slot.recorder.writes.open_key.cause = Cause::Eviction;
        let was_alive = slot.exists();
        slot.touch();
        slot.remove_unnoticed();
        slot.recorder.writes.records().tally.evicted += u64::from(was_alive);
        slot.close();
    }
}

/// Acts on up to `most` of the stripe's reminders that have come.
///
/// If that is all of them, a rollback does not bring back what it removes.
#[cold]
pub(crate) fn reclaim(
    shared: &Shared,
    lock: &StripeLock,
    stripe: &mut Stripe,
    writes: &mut WriteSet,
    most: usize,
) {
    let now = writes.now.reading(&shared.clock);
    for _ in 0..most {
        let Some(tag) = stripe.pop_reminder(now) else { break };
        for (hash, key) in &timed_keys(stripe, tag) {
            let mut slot = Slot::open(shared, stripe, writes, Name { hash: *hash, bytes: key });
            if most == usize::MAX && slot.life() != Life::Alive {
                slot.recorder.note_expiry(MEMBERS_A_STEP);
            }
            slot.expire(MEMBERS_A_STEP);
            let due = slot.entry().map_or(Due::NEVER, Entry::due);
            slot.close();
            if !due.is_never() {
                stripe.remind(due, tag);
            }
        }
    }
    lock.set_next_due(stripe.next_due());
}

/// Removes every key of the stripe that has expired, and no member of a key that lives on.
pub(crate) fn reclaim_keys(
    shared: &Shared,
    lock: &StripeLock,
    stripe: &mut Stripe,
    writes: &mut WriteSet,
) {
    let (now, mut reminders) = (writes.now.reading(&shared.clock), Vec::new());
    while let Some(tag) = stripe.pop_reminder(now) {
        for (hash, key) in &timed_keys(stripe, tag) {
            let mut slot = Slot::open(shared, stripe, writes, Name { hash: *hash, bytes: key });
            if let Life::Dead(_) = slot.life() {
                slot.recorder.note_expiry(usize::MAX);
                slot.expire(usize::MAX);
            }
            reminders.extend(slot.entry().map(|entry| (entry.due(), tag)));
            slot.close();
        }
    }
    reminders.into_iter().for_each(|(due, tag)| stripe.remind(due, tag));
    lock.set_next_due(stripe.next_due());
}

fn timed_keys(stripe: &Stripe, tag: Tag) -> SmallVec<[(KeyHash, Blob); 1]> {
    let timed = stripe.tagged(tag).filter(|(_, entry)| entry.is_timed());
    timed.map(|(hash, entry)| (hash, entry.key().into())).collect()
}
