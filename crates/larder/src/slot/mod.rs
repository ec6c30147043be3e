//! The one way to a key's value.
//!
//! A [`View`] reads it. A [`Slot`] changes it, only through the primitives of this module, each
//! with resolved values and a recorded inverse. So expiry, rollback, accounting, the removal of
//! empty collections and wake-ups are each written once.
//!
//! An operation checks first and changes afterwards, since outside a transaction no undo log may
//! be kept.

mod change;
mod commit;
mod demand;
mod editor;
mod expire;
mod ledger;
mod members;
mod recorder;
mod stored;
mod view;
mod whole;

mod bitmap;
mod bloom;
mod string;

mod hash;
mod list;
mod set;

mod hll;

mod stream;

mod board;
mod zset;

pub(crate) use demand::Effect;
pub(crate) use editor::{Collection, Editor};
pub(crate) use expire::reclaim;
pub(crate) use ledger::{Ledger, Savepoint};
pub(crate) use members::{Keyed, MemberChange, MemberDeadlines, Members};
pub(crate) use stored::{Replay, put_entry};
pub(crate) use view::View;
pub(crate) use whole::overwrite_unnoticed;

pub(crate) use board::{BoardValue, Ranking, Rules, SortKey};
pub(crate) use zset::{ZsetValue, check_room};

pub(crate) use hash::HashValue;
pub(crate) use set::SetValue;

use crate::features::Feature;
use crate::keyspace::{Entry, Footprint, Name, Stripe};
use crate::store::Shared;
use crate::wait::Observers;
use crate::{EventKind, Result, Timestamp};
use larder_collections::table::Place;
use recorder::Recorder;

/// How many expired keys a new key reclaims: more than one, so that writes alone catch up.
const RECLAIMED_BY_AN_INSERT: usize = 2;

/// One key of a locked stripe, open for change. It must be closed.
pub(crate) struct Slot<'a> {
    stripe: &'a mut Stripe,
    observers: &'a Observers,
    place: Option<Place>,
    /// The key as the stripe's totals know it, once it may differ from that.
    before: Option<Footprint>,
    recorder: Recorder<'a>,
}

impl<'a> Slot<'a> {
    /// Runs `operation` on the key, from which whatever has expired is removed first.
    #[inline(always)]
    pub(crate) fn run<R>(
        shared: &'a Shared,
        stripe: &'a mut Stripe,
        ledger: &'a mut Ledger,
        name: Name<'a>,
        operation: impl FnOnce(&mut Slot<'_>) -> Result<R>,
    ) -> Result<R> {
        let (mut slot, timed) = Self::open(shared, stripe, ledger, name);
        if timed {
            slot.expire(usize::MAX);
        }
        if slot.recorder.ledger.keeps_undo() && shared.features.get().has(Feature::Limit) {
            slot.entry().into_iter().for_each(Entry::count_use);
            if shared.limit.is_overdrawn() {
                slot.keep_exact_undo();
            }
        }
        let result = operation(&mut slot);
        if slot.before.is_some() {
            slot.close();
        } else {
            slot.tell_observers();
        }
        result.map_err(|error| error.on_key(name.bytes))
    }

    /// The key as it lies, expired or not, and whether any deadline is on it.
    #[inline(always)]
    fn open(
        shared: &'a Shared,
        stripe: &'a mut Stripe,
        ledger: &'a mut Ledger,
        name: Name<'a>,
    ) -> (Self, bool) {
        let found = stripe.locate(name).map(|(place, entry)| (place, entry.is_timed()));
        let observers = &shared.shard(name.hash).observers;
        let recorder = Recorder::new(shared, ledger, name);
        let slot = Self {
            stripe,
            observers,
            place: found.map(|(place, _)| place),
            before: None,
            recorder,
        };
        (slot, found.is_some_and(|(_, timed)| timed))
    }

    /// The key as it is now.
    #[inline]
    pub(crate) fn view(&self) -> View<'_> {
        View::new(self.recorder.shared, &self.recorder.ledger.now, self.entry())
    }

    #[inline]
    pub(crate) fn entry(&self) -> Option<&Entry> {
        self.place.map(|place| self.stripe.table().at(place))
    }

    #[inline]
    pub(crate) fn exists(&self) -> bool {
        self.place.is_some()
    }

    #[inline]
    pub(crate) fn now(&self) -> Timestamp {
        self.recorder.now()
    }

    /// Trips the watches on the key, if it exists, although nothing may change.
    #[inline]
    pub(crate) fn touch(&mut self) {
        self.recorder.ledger.open_key.changed |= self.exists();
    }

    /// The entry, for a primitive to change, and where to record that.
    #[inline(always)]
    fn entry_mut(&mut self) -> Option<(&mut Entry, Recorder<'_>)> {
        let entry = self.stripe.at_mut(self.place?);
        if self.before.is_none() {
            self.before = Some(Footprint::of(entry));
        }
        Some((entry, self.recorder.reborrow()))
    }

    /// Puts `entry` where none is.
    #[inline]
    fn insert(&mut self, entry: Entry) {
        self.before.get_or_insert(Footprint::MISSING);
        self.place = Some(self.stripe.insert(self.recorder.name.hash, entry));
    }

    fn take(&mut self) -> Option<Entry> {
        let entry = self.stripe.remove_at(self.place.take()?);
        self.before.get_or_insert_with(|| Footprint::of(&entry));
        Some(entry)
    }

    fn close(&mut self) {
        if let Some(before) = self.before
            && before.bytes > 0
            && !self.recorder.ledger.announces()
            && let Some(after) = self.entry().and_then(Footprint::of_plain)
        {
            if after != before {
                self.settle_change(before, after);
            }
            self.tell_observers();
        } else {
            self.close_in_full();
        }
    }

    #[inline(never)]
    fn close_in_full(&mut self) {
        if self.recorder.ledger.open_key.edited {
            self.end_edit();
        }
        if self.recorder.ledger.announces()
            && self.recorder.ledger.open_key.written
            && let Some(place) = self.place
        {
            self.recorder.announce_key(EventKind::Set, self.stripe.table().at(place));
        }
        let is_new = self.before == Some(Footprint::MISSING);
        self.settle();
        self.tell_observers();
        if is_new && self.stripe.next_due() != Timestamp::NEVER {
            let Recorder { shared, ref mut ledger, name } = self.recorder;
            if ledger.now.has_reached(self.stripe.next_due(), &shared.clock) {
                reclaim(
                    shared,
                    shared.shard(name.hash),
                    self.stripe,
                    ledger,
                    RECLAIMED_BY_AN_INSERT,
                );
            }
        }
    }

    #[inline(always)]
    fn tell_observers(&mut self) {
        if self.recorder.ledger.open_key.changed && !self.observers.is_empty() {
            self.collect_signals();
        }
    }

    #[cold]
    fn collect_signals(&mut self) {
        let (name, kind) = (self.recorder.name, self.entry().map(Entry::kind));
        self.observers.collect(name, kind, &mut self.recorder.ledger.records().signals);
    }

    /// Brings the stripe's totals and indexes up to date.
    #[inline]
    fn settle(&mut self) {
        let Some(before) = self.before.take() else { return };
        let after = self.entry().map_or(Footprint::MISSING, Footprint::of);
        if after != before {
            self.settle_change(before, after);
        }
    }

    fn settle_change(&mut self, before: Footprint, after: Footprint) {
        let Recorder { shared, name, .. } = self.recorder;
        self.stripe.settle(name.hash.tag(), before, after);
        self.recorder.ledger.growth += after.usage() - before.usage();
        if after.due < before.due {
            self.recorder.ledger.expect_deadline(shared, shared.shard(name.hash), after.due);
        }
    }
}
