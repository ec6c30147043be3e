//! Room for a commit in several namespaces, whose growth differs from level to level.

use super::{Limit, Shortfall};
use crate::engine::shared::Shared;
use crate::keyspace::Usage;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What has been reserved on each level, by the id of its store. Dropping it gives that back.
#[derive(Default)]
pub(crate) struct Reservations(BTreeMap<u64, (Arc<Limit>, Usage)>);

impl Reservations {
    /// Reserves what `shortfall` needs, whatever the limits are.
    pub(super) fn force(shortfall: &Shortfall) -> Self {
        let reserve = |(level, room): (&Shared, Usage)| {
            level.limit.used.add(room);
            (level.id, (level.limit.clone(), room))
        };
        Self(shortfall.levels().map(reserve).collect())
    }

    /// For a commit in one store, which has the same on every level and must now give that back.
    pub(crate) fn into_credit(mut self) -> Usage {
        std::mem::take(&mut self.0).pop_first().map_or_else(Usage::default, |(_, (_, room))| room)
    }

    /// Counts the `growth` of each store, and says whether its sum fits on every level.
    ///
    /// If so, what had been reserved is spent. If not, nothing is counted.
    pub(crate) fn spend<'s>(
        &mut self,
        growth: impl Iterator<Item = (&'s Shared, Usage)>,
        reserve: Reserve,
    ) -> bool {
        let mut net = self.0.clone();
        net.values_mut().for_each(|(_, reserved)| *reserved = Usage::default() - *reserved);
        for (shared, growth) in growth {
            for level in shared.lineage() {
                net.entry(level.id).or_insert((level.limit.clone(), Usage::default())).1 += growth;
            }
        }
        let mut gained = Self::default();
        for (&id, (level, net)) in &net {
            let outcome = match reserve {
                Reserve::WithinLimits => level.reserve_here(net.gains()),
                Reserve::WithAllowance => level.reserve_allowance_here(net.gains()),
            };
            if outcome.is_err() {
                return false;
            }
            gained.0.insert(id, (level.clone(), net.gains()));
        }
        // Only now, since another commit would take what is freed before this one is sure to stand.
        net.values().for_each(|(level, net)| level.used.add(*net - net.gains()));
        gained.0.clear();
        self.0.clear();
        true
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Reserve {
    WithinLimits,
    WithAllowance,
}

impl Drop for Reservations {
    fn drop(&mut self) {
        self.0.values().for_each(|(level, reserved)| level.used.add(Usage::default() - *reserved));
    }
}
