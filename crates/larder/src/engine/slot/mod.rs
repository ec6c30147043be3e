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
mod compaction;
mod edit;
mod expire;
mod intent;
mod notifications;
mod record;
mod recorder;
mod reserve;
mod restore;
mod spare_room;
mod string;
mod view;
mod whole;
mod write_set;

pub(crate) use change::Change;
pub(crate) use commit::{Ending, Part, StripeGuards, end_together};
pub(crate) use compaction::UndoFrame;
pub(crate) use edit::Editor;
pub(crate) use expire::{reclaim, reclaim_keys};
pub(crate) use intent::Intent;
pub(crate) use record::{
    Replay, move_key, put_clock, put_entry, put_head, put_namespace, put_serials,
};
pub(crate) use reserve::would_be_refused;
pub(crate) use view::{ExpiredMembers, View};
pub(crate) use write_set::{Savepoint, Tally, WriteSet};

use super::{Feature, Shared, StripeLock};
use crate::base::{Action, Reading};
use crate::keyspace::{Entry, Footprint, Life, Name, Stripe, Usage};
use crate::value::{Recording, Value};
use crate::{EventKind, Result, Retention};
use larder_collections::table::Place;
use recorder::Recorder;

/// How many expired keys a new key reclaims: more than one, so that writes alone catch up.
const RECLAIMED_BY_AN_INSERT: usize = 2;

/// One key of a locked stripe, open for change. It must be closed.
pub(crate) struct Slot<'a> {
    stripe: &'a mut Stripe,
    lock: &'a StripeLock,
    place: Option<Place>,
    recorder: Recorder<'a>,
}

/// What the lookup of a write has found.
pub(crate) struct Found {
    place: Option<Place>,
    /// Whether the key, or some of its members, have expired.
    is_due: bool,
}

impl Found {
    /// Under a limit it counts a use of the key.
    #[inline(always)]
    pub(crate) fn new(
        shared: &Shared,
        writes: &mut WriteSet,
        found: Option<(Place, &Entry)>,
    ) -> Self {
        let Some((place, entry)) = found else { return Self { place: None, is_due: false } };
        if writes.is_limited {
            entry.count_use();
            writes.open_key.is_limited = writes.keeps_undo();
        }
        Self { place: Some(place), is_due: entry.life(&writes.now, &shared.clock) != Life::Alive }
    }
}

impl<'a> Slot<'a> {
    /// Runs `operation` on the key, which is removed first if it has expired.
    #[inline(always)]
    pub(crate) fn run<R>(
        shared: &'a Shared,
        stripe: &'a mut Stripe,
        writes: &'a mut WriteSet,
        name: Name<'a>,
        mut operation: impl FnMut(&mut Slot<'_>) -> Result<R>,
    ) -> Result<R> {
        // A limit may have been set since the write set was made, but not since the stripe was taken.
        writes.is_limited = shared.features.get().has(Feature::Limit);
        writes.reset_open_key();
        let found = Found::new(shared, writes, stripe.locate(name));
        Self::run_on(shared, shared.lock_of(name.hash), stripe, writes, name, found, &mut operation)
    }

    /// `run`, for a key that has been looked up, and a write set that has no key open.
    #[inline(always)]
    pub(crate) fn run_on<R>(
        shared: &'a Shared,
        lock: &'a StripeLock,
        stripe: &'a mut Stripe,
        writes: &'a mut WriteSet,
        name: Name<'a>,
        Found { place, is_due }: Found,
        operation: &mut (impl FnMut(&mut Slot<'_>) -> Result<R> + ?Sized),
    ) -> Result<R> {
        let mut slot = Self { stripe, lock, place, recorder: Recorder { shared, writes, name } };
        if is_due {
            slot.detour(|slot| slot.expire_for_call());
        }
        let result = (*operation)(&mut slot);
        slot.close();
        result.map_err(|error| error.on_key(name.bytes))
    }

    /// The key as it lies, expired or not.
    #[inline]
    fn open(
        shared: &'a Shared,
        stripe: &'a mut Stripe,
        writes: &'a mut WriteSet,
        name: Name<'a>,
    ) -> Self {
        let (lock, place) =
            (shared.lock_of(name.hash), stripe.locate(name).map(|(place, _)| place));
        writes.reset_open_key();
        Self { stripe, lock, place, recorder: Recorder { shared, writes, name } }
    }

    /// Runs a step that is not inlined on a copy of the slot, so that this one can stay in registers.
    #[inline(always)]
    fn detour<R>(&mut self, step: impl FnOnce(&mut Slot<'_>) -> R) -> R {
        let recorder = self.recorder.reborrow();
        let mut copy = Slot { stripe: self.stripe, lock: self.lock, place: self.place, recorder };
        let result = step(&mut copy);
        self.place = copy.place;
        result
    }

    /// The key as it is now.
    #[inline(always)]
    pub(crate) fn view(&self) -> View<'_> {
        View::new(self.recorder.shared, &self.recorder.writes.now, self.entry())
    }

    #[inline(always)]
    pub(crate) fn entry(&self) -> Option<&Entry> {
        self.place.map(|place| self.stripe.table().at(place))
    }

    #[inline(always)]
    pub(crate) fn exists(&self) -> bool {
        self.place.is_some()
    }

    #[inline]
    pub(crate) fn now(&self) -> Reading {
        self.recorder.now()
    }

    /// Refuses to hold `value` with `retention`, if the store is durable and could not keep it.
    pub(crate) fn check_storable(&self, value: &Value, retention: Retention) -> Result<()> {
        if self.recorder.writes.journals() { value.check_storable(retention) } else { Ok(()) }
    }

    /// Trips the watches on the key, if it exists, although nothing may change.
    #[inline]
    pub(crate) fn touch(&mut self) {
        self.recorder.writes.open_key.changed |= self.exists();
    }

    /// The entry, for a primitive to change, and where to record that.
    #[inline(always)]
    fn entry_mut(&mut self) -> Option<(&mut Entry, Recorder<'_>)> {
        let entry = self.stripe.at_mut(self.place?);
        self.recorder.writes.note_before(entry);
        Some((entry, self.recorder.reborrow()))
    }

    /// Puts `entry` where none is.
    #[inline]
    fn insert(&mut self, entry: Entry) {
        self.recorder.writes.note_footprint(|_| Footprint::MISSING);
        self.recorder.writes.open_key.untold.is_new = true;
        self.place = Some(self.stripe.insert(self.recorder.name.hash, entry));
    }

    fn take(&mut self) -> Option<Entry> {
        let entry = self.stripe.remove_at(self.place.take()?);
        self.recorder.writes.note_before(&entry);
        Some(entry)
    }

    #[inline(always)]
    fn close(&mut self) {
        let Recorder { shared, ref mut writes, .. } = self.recorder;
        if writes.open_key.needs_closing {
            return self.detour(|slot| slot.close_in_full());
        }
        let bytes = writes.open_key.grown_bytes;
        if let Some(place) = self.place.filter(|_| bytes != 0) {
            self.stripe.settle_size(place, bytes);
            writes.grow(shared, Usage { keys: 0, bytes });
        }
        self.tell_observers();
    }

    #[inline(never)]
    fn close_in_full(&mut self) {
        if self.recorder.writes.open_key.is_edited {
            self.end_edit();
        }
        if self.recorder.writes.announces()
            && let Some(place) = self.place
        {
            if self.recorder.writes.open_key.written {
                self.recorder.announce_key(EventKind::Set, self.stripe.table().at(place));
            }
            self.notify_now(Action::Unnamed);
        }
        let is_new = self.recorder.writes.before == Some(Footprint::MISSING);
        self.settle();
        self.tell_observers();
        if is_new && self.stripe.timed() > 0 {
            let Recorder { shared, ref mut writes, .. } = self.recorder;
            if writes.now.has_reached(self.stripe.next_due(), &shared.clock) {
                reclaim(shared, self.lock, self.stripe, writes, RECLAIMED_BY_AN_INSERT);
            }
        }
    }

    #[inline(always)]
    fn tell_observers(&mut self) {
        if self.recorder.writes.open_key.changed && !self.lock.observers.is_empty() {
            self.detour(|slot| slot.collect_signals());
        }
    }

    #[cold]
    fn collect_signals(&mut self) {
        let (name, kind) = (self.recorder.name, self.entry().map(Entry::kind));
        self.lock.observers.collect(name, kind, &mut self.recorder.writes.records().signals);
    }

    /// Brings the stripe's totals and indexes up to date.
    #[inline]
    fn settle(&mut self) {
        let Some(before) = self.recorder.writes.before.take() else { return };
        self.recorder.writes.open_key.grown_bytes = 0;
        let after = self.entry().map_or(Footprint::MISSING, Footprint::of);
        if after != before {
            self.settle_change(before, after);
        }
    }

    fn settle_change(&mut self, before: Footprint, after: Footprint) {
        let Recorder { shared, name, .. } = self.recorder;
        let growth = self.stripe.settle(name.hash.tag(), before, after);
        self.recorder.writes.grow(shared, growth);
        if after.due.may_precede(before.due) {
            self.recorder.writes.expect_deadline(shared, self.lock, after.due);
        }
    }
}
