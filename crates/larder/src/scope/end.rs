//! Ending a transaction within the store's limit.

use super::Txn;
use super::txn::State;
use crate::Result;
use crate::keyspace::{Held, Usage};
use crate::limit::{Shortfall, make_room};
use crate::scope::Access;
use crate::slot::reclaim;
use crate::store::Shared;

impl Txn<'_> {
    /// Commits, or else rolls back, makes room, and returns the credit to run again with.
    #[inline]
    pub(super) fn commit_or_make_room(&mut self, credit: Usage) -> Result<Option<Usage>> {
        let (shared, state) = self.parts();
        state.ledger.admit(shared)?;
        let Err(growth) = state.ledger.reserve(shared, &mut state.held) else {
            return shared.await_journal(state.end(shared)).map(|()| None);
        };
        let shortfall = state.ledger.give_up(shared, &mut state.held, growth + credit);
        state.end(shared);
        make_room(shared, &shortfall).map(Some)
    }

    /// Commits one that cannot run again, even past the limit if enough can be evicted afterwards.
    #[inline]
    pub(super) fn commit_and_make_room(&mut self) -> Result<()> {
        let (shared, state) = self.parts();
        state.ledger.admit(shared)?;
        let shortfall = match state.ledger.reserve(shared, &mut state.held) {
            Ok(()) => None,
            Err(_) => Some(state.overshoot(shared)?),
        };
        let position = state.end(shared);
        shortfall.inspect(|shortfall| shortfall.evict(self.shared()));
        shared.await_journal(position)
    }
}

impl<'s> State<'s> {
    #[cold]
    fn overshoot(&mut self, shared: &'s Shared) -> Result<Shortfall> {
        let written = self.ledger.written_keys();
        let check = |state: &Self| {
            state.held.iter().for_each(|held| held.publish_evictable(shared));
            let shortfall =
                Shortfall::new(shared, &state.held, state.ledger.demand(shared), written.clone());
            shortfall.check(shared).map(|()| shortfall)
        };
        check(self).or_else(|_| {
            self.reclaim_within_reach(shared);
            check(self)
        })
    }

    /// Reclaims what has expired in every stripe that can be had without waiting.
    fn reclaim_within_reach(&mut self, shared: &'s Shared) {
        let now = self.ledger.now.get(&shared.clock);
        for (index, shard) in
            shared.shards.iter().enumerate().filter(|(_, shard)| shard.next_due() <= now)
        {
            if let Err(at) = self.held.binary_search_by_key(&index, |held| held.index) {
                let Some(stripe) = shard.write_or_give_up() else { continue };
                self.held.insert(at, Held { index, stripe });
            }
            reclaim(
                shared,
                shard,
                Held::find_mut(&mut self.held, index),
                &mut self.ledger,
                usize::MAX,
            );
        }
    }
}
