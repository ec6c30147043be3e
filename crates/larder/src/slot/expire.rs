//! Removing what has expired, or is evicted.

use super::recorder::Cause;
use super::{Ledger, Slot};
use crate::keyspace::{Entry, KeyHash, Life, Name, Shard, Stripe};
use crate::store::Shared;
use crate::{Blob, Timestamp};
use smallvec::SmallVec;

/// How many members one reminder removes, so that a step of upkeep stays short.
const MEMBERS_A_REMINDER: usize = 8;

impl Slot<'_> {
    /// Removes the key if it has expired, or else up to `most` members that have.
    #[inline]
    pub(super) fn expire(&mut self, most: usize) {
        let Some(entry) = self.entry() else { return };
        let life = entry.life(&self.recorder.ledger.now, &self.recorder.shared.clock);
        if life != Life::Alive {
            self.remove_expired(life, most);
        }
    }

    #[cold]
    fn remove_expired(&mut self, life: Life, most: usize) {
        self.recorder.shared.shard(self.recorder.name.hash).see_passed(self.now());
        self.recorder.ledger.open_key.cause = Cause::Expiry;
        // Members that have all expired go at one stroke, unless each needs its event.
        let by_members =
            self.recorder.ledger.announces() && !self.recorder.has_passed(self.view().deadline());
        if life == Life::MembersDue || by_members {
            self.purge_members(most);
            self.end_edit();
        } else {
            self.remove();
        }
        let is_gone = !self.exists();
        self.recorder.ledger.records().tally.expired_keys += u64::from(is_gone);
        self.recorder.ledger.open_key.cause = Cause::Call;
    }

    /// Removes `name` to make room.
    pub(crate) fn evict(shared: &Shared, stripe: &mut Stripe, ledger: &mut Ledger, name: Name<'_>) {
        let (mut slot, timed) = Slot::open(shared, stripe, ledger, name);
        if timed {
            slot.expire(MEMBERS_A_REMINDER);
        }
        slot.recorder.ledger.open_key.cause = Cause::Eviction;
        let was_alive = slot.remove();
        slot.recorder.ledger.records().tally.evicted += u64::from(was_alive);
        slot.close();
    }
}

/// Acts on up to `most` of the stripe's reminders that have come.
#[cold]
pub(crate) fn reclaim(
    shared: &Shared,
    shard: &Shard,
    stripe: &mut Stripe,
    ledger: &mut Ledger,
    most: usize,
) {
    let now = ledger.now.get(&shared.clock);
    for _ in 0..most {
        let Some(tag) = stripe.pop_reminder(now) else { break };
        let timed = stripe.tagged(tag).filter(|(_, entry)| entry.is_timed());
        let keys: SmallVec<[(KeyHash, Blob); 1]> =
            timed.map(|(hash, entry)| (hash, entry.key().into())).collect();
        for (hash, key) in &keys {
            let (mut slot, _) =
                Slot::open(shared, stripe, ledger, Name { hash: *hash, bytes: key });
            slot.expire(MEMBERS_A_REMINDER);
            let due = slot.entry().map_or(Timestamp::NEVER, Entry::due);
            slot.close();
            if due != Timestamp::NEVER {
                stripe.remind(due, tag);
            }
        }
    }
    shard.set_next_due(stripe.next_due());
}
