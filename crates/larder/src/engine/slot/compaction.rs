//! Keeping what a long transaction records in proportion to the keys that it has written.
//!
//! Each step adds to the undo log, the journal's record and the messages to send, even if it only
//! overwrites the step before. So whenever they have grown by enough, they are compacted:
//!
//! - A key's undo steps that outweigh the key become one, which puts back what it was. Steps after
//!   such a one are dropped.
//! - A record that outweighs its keys is written anew, as what each of them holds now.
//! - The oldest messages go, if there are more than subscribers could hold.
//!
//! Only what follows the innermost savepoint is touched, since a rollback may return to that.

use super::change::Undo;
use super::record::put_state;
use super::write_set::Records;
use super::{Change, Savepoint, WriteSet, put_entry};
use crate::engine::features::Feature;
use crate::engine::shared::Shared;
use crate::engine::stripe_lock::StripeGuard;
use crate::engine::upkeep::Garbage;
use crate::keyspace::{Entry, Footprint, KeyHash, Name};
use crate::notify::Delivery;
use crate::{Blob, Error, ErrorKind, Result};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

/// What a transaction may record, or hold beyond the store's limit, before anything is done.
const SLACK_BYTES: usize = 4 << 20;

/// The part of a write set that belongs to the innermost transaction. The default is all of it.
#[derive(Clone, Copy, Default)]
pub(crate) struct UndoFrame {
    start: Lengths,
    weighed: Lengths,
    /// What has been recorded since the last compaction.
    new_bytes: usize,
    /// How much more than the slack that must be to pay for the next.
    wait_bytes: usize,
}

#[derive(Clone, Copy, Default)]
struct Lengths {
    undo: usize,
    signals: usize,
    deliveries: usize,
    garbage: usize,
    journal_bytes: usize,
}

impl UndoFrame {
    /// The frame after a rollback to its start.
    pub(crate) fn rewound(self) -> Self {
        Self { start: self.start, weighed: self.start, new_bytes: 0, wait_bytes: 0 }
    }
}

impl Records {
    #[inline]
    fn lengths(&self) -> Lengths {
        Lengths {
            undo: self.undo.len(),
            signals: self.signals.len(),
            deliveries: self.deliveries.len(),
            garbage: self.garbage.len(),
            journal_bytes: self.journal.len(),
        }
    }

    #[inline]
    fn bytes_since(&self, from: Lengths) -> usize {
        self.undo[from.undo..].iter().map(Undo::bytes).sum::<usize>()
            + self.deliveries[from.deliveries..].iter().map(Delivery::bytes).sum::<usize>()
            + self.garbage[from.garbage..].iter().map(Garbage::bytes).sum::<usize>()
            + size_of_val(&self.signals[from.signals..])
            + (self.journal.len() - from.journal_bytes)
    }
}

impl WriteSet {
    /// A frame that starts here, for a nested transaction.
    #[inline]
    pub(crate) fn new_frame(&self) -> UndoFrame {
        let start = self.records.as_ref().map_or_else(Lengths::default, |kept| kept.lengths());
        UndoFrame { start, weighed: start, new_bytes: 0, wait_bytes: 0 }
    }

    /// Comes between two steps of a transaction. `held` is in ascending order.
    #[inline]
    pub(crate) fn compact_if_due(
        &mut self,
        shared: &Shared,
        held: &[StripeGuard<'_>],
        frame: &mut UndoFrame,
    ) {
        let Some(records) = &self.records else { return };
        frame.new_bytes += records.bytes_since(frame.weighed);
        frame.weighed = records.lengths();
        if frame.new_bytes > SLACK_BYTES + frame.wait_bytes {
            self.compact(shared, held, frame);
        }
    }

    /// Refuses the step since `savepoint` if the transaction then holds far more than could ever be
    /// committed, unless the step has brought its growth below `earlier_bytes`.
    #[inline]
    pub(crate) fn check_size(
        &self,
        shared: &Shared,
        savepoint: &Savepoint,
        earlier_bytes: i64,
    ) -> Result<()> {
        let Some(records) = &self.records else { return Ok(()) };
        let bytes = self.growth.bytes + records.object_bytes as i64;
        let fits = bytes <= SLACK_BYTES as i64
            || !shared.features.get().has(Feature::Limit)
            || bytes <= shared.limit.most_bytes() + SLACK_BYTES as i64;
        let is_harmless = self.growth.bytes < earlier_bytes || records.undo.len() == savepoint.undo;
        if fits || is_harmless {
            return Ok(());
        }
        let most = shared.limit.most_bytes();
        let cause = format!("the transaction needs {bytes} more bytes, but max_memory is {most}");
        Err(Error::new(ErrorKind::OutOfMemory, cause))
    }

    #[cold]
    fn compact(&mut self, shared: &Shared, held: &[StripeGuard<'_>], frame: &mut UndoFrame) {
        let (start, records) = (frame.start, self.records());
        compact_undo(shared, held, records, start.undo);
        for garbage in records.garbage.split_off(start.garbage) {
            garbage.drop_all_but_objects(&mut records.garbage);
        }
        records.object_bytes = records.garbage.iter().map(Garbage::object_bytes).sum();
        shared.family.broker.drop_oldest(&mut records.deliveries, start.deliveries);
        let (mut seen, signals) = (HashSet::new(), records.signals.split_off(start.signals));
        records.signals.extend(signals.into_iter().filter(|one| seen.insert(Arc::as_ptr(one))));
        if records.journal.len() - start.journal_bytes > SLACK_BYTES / 4 {
            self.compact_journal(shared, held, start);
        }
        let records = self.records();
        let kept = records.lengths();
        let steps = kept.undo - start.undo + kept.deliveries - start.deliveries;
        let kept_bytes = records.bytes_since(Lengths { garbage: kept.garbage, ..start });
        let wait_bytes =
            kept_bytes / 2 + 2 * size_of::<Undo>() * (steps + kept.garbage - start.garbage);
        *frame = UndoFrame { start, weighed: kept, new_bytes: 0, wait_bytes };
    }

    /// Comes after `compact_undo`, which leaves each key's steps side by side.
    fn compact_journal(&mut self, shared: &Shared, held: &[StripeGuard<'_>], start: Lengths) {
        let Records { undo, journal, .. } = self.records();
        let (undo, logged_bytes) = (&undo[start.undo..], journal.len() - start.journal_bytes);
        if undo.iter().any(|undo| matches!(undo, Undo::Stripe { .. })) {
            // The store has been cleared, so it holds only what the transaction wrote afterwards.
            let bytes: i64 = held.iter().map(|held| held.stripe.usage().bytes).sum();
            if logged_bytes > 2 * bytes as usize {
                journal.truncate(start.journal_bytes);
                self.journal_clear();
                let entries = held.iter().flat_map(|held| held.stripe.table().iter());
                entries.for_each(|entry| put_entry(entry, &mut self.records().journal));
            }
            return;
        }
        let mut names: Vec<_> = undo.iter().filter_map(Undo::name).collect();
        names.dedup_by_key(|name| name.bytes);
        let states = names.iter().map(|&name| (name.bytes, find(shared, held, name)));
        let bytes = states
            .clone()
            .map(|(key, entry)| entry.map_or(key.len(), |entry| Footprint::of(entry).bytes));
        if logged_bytes > 2 * bytes.sum::<usize>() {
            journal.truncate(start.journal_bytes);
            states.for_each(|(key, entry)| put_state(key, entry, journal));
        }
    }
}

impl Undo {
    fn name(&self) -> Option<Name<'_>> {
        let Self::Key { hash, key, .. } = self else { return None };
        Some(Name { hash: *hash, bytes: key })
    }
}

fn find<'a>(shared: &Shared, held: &'a [StripeGuard<'_>], name: Name<'_>) -> Option<&'a Entry> {
    StripeGuard::find(held, shared.stripe_of(name.hash)).find(name)
}

/// Steps on different keys can be undone in any order, so it sorts them by key.
fn compact_undo(shared: &Shared, held: &[StripeGuard<'_>], records: &mut Records, start: usize) {
    let Records { undo, garbage, .. } = records;
    let (mut steps, mut cleared) = (Vec::with_capacity(undo.len() - start), BTreeMap::new());
    for mut step in undo.drain(start..) {
        let index = match &step {
            Undo::Key { hash, .. } => shared.stripe_of(*hash),
            Undo::Stripe { index, .. } => *index,
        };
        match step {
            _ if cleared.contains_key(&index) => garbage.extend(step.take_garbage()),
            Undo::Key { hash, key, change } => steps.push((hash, key, change)),
            Undo::Stripe { stripe, .. } => _ = cleared.insert(index, stripe),
        }
    }
    steps.sort_by_cached_key(|(hash, key, _)| (*hash, key.clone()));
    let (mut steps, mut changes) = (steps.into_iter().peekable(), Vec::new());
    while let Some((hash, key, first)) = steps.next() {
        let is_same = |step: &(KeyHash, Blob, Change)| step.0 == hash && step.1 == key;
        changes.push(first);
        changes.extend(std::iter::from_fn(|| steps.next_if(is_same)).map(|(.., change)| change));
        if changes.len() > 1 {
            let name = Name { hash, bytes: &key };
            let latest = match cleared.get(&shared.stripe_of(hash)) {
                Some(stripe) => stripe.find(name),
                None => find(shared, held, name),
            };
            compact_key(shared, &mut changes, latest, garbage);
        }
        undo.extend(changes.drain(..).map(|change| Undo::Key { hash, key: key.clone(), change }));
    }
    undo.extend(cleared.into_iter().map(|(index, stripe)| Undo::Stripe { index, stripe }));
}

/// Shortens the `changes` that lead a key back from `latest`, the earliest of which comes first.
fn compact_key(
    shared: &Shared,
    changes: &mut Vec<Change>,
    latest: Option<&Entry>,
    garbage: &mut Vec<Garbage>,
) {
    let (mut whole, mut expired) = (None, 0_usize);
    changes.retain_mut(|change| {
        match change {
            Change::Expiry(most) => expired = expired.saturating_add(*most),
            Change::Entry(entry) if whole.is_none() => whole = Some(entry.take()),
            Change::Entry(entry) => {
                garbage.extend(entry.take().and_then(Entry::into_value).map(Garbage::Value));
            }
            _ => return whole.is_none(),
        }
        false
    });
    let bytes: usize = changes.iter().map(|change| size_of::<Undo>() + change.heap_bytes()).sum();
    let after_parts = whole.as_ref().map_or(latest, Option::as_ref);
    if let Some(entry) = after_parts.filter(|entry| bytes > entry.heap_bytes()) {
        let mut original = entry.clone();
        changes.drain(..).rev().for_each(|change| _ = change.apply_to(&mut original, shared.seed));
        whole = Some(Some(original));
    }
    changes.extend(whole.map(Change::Entry));
    changes.extend((expired > 0).then_some(Change::Expiry(expired)));
}
