//! Giving a namespace other stripes or another clock, by moving its keys to a new one.

use super::Contents;
use super::pin::{HANDLE, PIN, Pin};
use super::registry::Namespaces;
use crate::base::sync::back_off;
use crate::base::{ClockState, StoreClock};
use crate::engine::features::Feature;
use crate::engine::shared::Shared;
use crate::keyspace::{Stripe, Usage, spread};
use crate::{Error, ErrorKind, ManualClock, Result};
use std::collections::BTreeMap;

/// About ten seconds of `back_off`.
const MOST_TRIES: u32 = 10_000;

/// The settings that are fixed while a namespace is in use. `None` leaves one as it is.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub(crate) stripes: Option<usize>,
    pub(crate) clock: Option<ManualClock>,
    /// What that clock continues, in place of the namespace's present one.
    pub(crate) recorded: Option<ClockState>,
}

impl Shape {
    fn is_met_by(&self, shared: &Shared) -> bool {
        self.stripes.is_none_or(|stripes| stripes == shared.stripes.len())
            && self.new_clock(shared).is_none()
    }

    fn new_clock(&self, shared: &Shared) -> Option<&ManualClock> {
        let own = shared.clock.manual().filter(|_| shared.has_own_clock());
        self.clock.as_ref().filter(|clock| !own.is_some_and(|own| own.is(clock)))
    }

    /// A namespace that had a clock of its own goes on as a store does at its next opening.
    fn clock_for(&self, old: &Shared) -> Option<StoreClock> {
        let Some(clock) = self.new_clock(old) else {
            return old.has_own_clock().then(|| old.clock.fork(None));
        };
        let recorded = self.recorded.or_else(|| old.has_own_clock().then(|| old.clock.state()));
        let Some(recorded) = recorded else {
            return Some(old.clock.fork(Some(clock.clone().into())));
        };
        let clock = StoreClock::new(clock.clone().into());
        clock.resume(recorded);
        Some(clock)
    }
}

/// What is left to do for the new namespaces once the registry is unlocked.
#[derive(Default)]
struct Leftovers {
    /// Those of the namespaces inside, to be dropped.
    pins: Vec<Pin>,
    /// What the limits counted for the old one of each, by the new one's id. They go on counting it,
    /// so that other writers neither take that room nor find it taken twice.
    counted: BTreeMap<u64, Usage>,
}

impl Shared {
    /// The namespace `name`, with `shape`. No lock is held.
    pub(crate) fn open_child_with(&self, name: &[u8], shape: &Shape) -> Result<Pin> {
        let mut tries = 0;
        loop {
            let old = self.open_child(name);
            if shape.is_met_by(&old) {
                return Ok(old);
            }
            let _limits = self.family.limit_changes.lock();
            let mut registry = self.family.registry.write();
            let others = registry.pins_within(&old) - PIN;
            if others == 0 {
                let mut leftovers = Leftovers::default();
                let (new, _) = registry.rebuild(self, &old, shape, &mut leftovers);
                drop(registry);
                // Both the old namespace and the new have pinned this one.
                self.release(PIN);
                new.follow_limits(&leftovers.counted);
                new.journal_clocks();
                self.family.upkeep.ring_if_needed(self);
                return Ok(new);
            }
            drop((registry, _limits, old));
            // A pin that is no handle is that of a call or of upkeep, which soon ends.
            if others > u32::MAX.into() || tries >= MOST_TRIES {
                let cause = "the namespace is in use, with other stripes or another clock";
                return Err(Error::new(ErrorKind::InvalidArgument, cause));
            }
            back_off(&mut tries);
        }
    }

    /// Takes out its keys, in so many stripes, with what the limits count for them.
    fn take_stripes(&self, count: usize) -> (Vec<Stripe>, Usage) {
        let take = |lock: &crate::engine::StripeLock| {
            let mut stripe = lock.write();
            let emptied = stripe.emptied();
            std::mem::replace(&mut *stripe, emptied)
        };
        let old: Vec<_> = self.stripes.iter().map(take).collect();
        let is_counted = self.features.get().has(Feature::Limit);
        let counted = old.iter().filter(|_| is_counted).map(Stripe::usage).sum();
        (spread(old, count, self.seed), counted)
    }
}

impl Namespaces {
    /// The pins on `shared` and on the namespaces inside, apart from those that they hold themselves.
    fn pins_within(&self, shared: &Shared) -> u64 {
        // Timers on its own clock hold no pin, but a new timeline would lose them.
        let has_timers = shared.has_own_clock() && !shared.timeline.timers.next_due().is_never();
        let own = shared.pins() + u64::from(has_timers) * HANDLE;
        self.children(shared).fold(own, |sum, child| sum + self.pins_within(child) - PIN)
    }

    /// Gives the new namespace, and what the limits count for it and for those inside.
    fn rebuild(
        &mut self,
        parent: &Shared,
        old: &Shared,
        shape: &Shape,
        leftovers: &mut Leftovers,
    ) -> (Pin, Usage) {
        let (name, inside) = (old.name().cloned().unwrap_or_default(), self.children(old).cloned());
        let inside: Vec<_> = inside.collect();
        let (stripes, mut counted) = old.take_stripes(shape.stripes.unwrap_or(old.stripes.len()));
        let contents = Contents {
            stripes,
            clock: shape.clock_for(old),
            dice: old.dice.as_ref().map(|dice| dice.fork()),
        };
        self.remove(old);
        let new = parent.new_child(self.next_id(), &name, contents);
        new.inherit_counts(old);
        let seen_passed = old.seen_passed_for(&new);
        new.stripes.iter().for_each(|lock| lock.see_passed(seen_passed));
        new.limit.configure(old.limits());
        let new = self.insert(parent, new);
        leftovers.counted.insert(new.id, counted);
        for child in inside {
            let (child, inner) = self.rebuild(&new, &child, &Shape::default(), leftovers);
            leftovers.pins.push(child);
            counted += inner;
        }
        new.limit.take_over(counted);
        (new, counted)
    }
}
