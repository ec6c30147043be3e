//! Who is watching or waiting on a stripe's keys.
//!
//! The list has a lock of its own, taken last, so a watch or a wait can be dropped anywhere.

use super::Signal;
use crate::keyspace::{KeyHash, Name};
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicBool, Ordering};
use crate::{Blob, Kind};
use hashbrown::HashTable;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Which changes an observer hears of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Interest {
    /// Every one to the key.
    Any,
    /// Those that leave a value of this kind, while no one with the same interest is ahead.
    Turn(Kind),
    /// Every one in the stripe. These are filed under `EVERY_KEY`.
    Stripe,
}

impl Interest {
    pub(super) const EVERY_KEY: Name<'static> = Name { hash: KeyHash(0), bytes: b"*" };
}

/// An observer's place on one key.
#[derive(Debug)]
pub(crate) struct Ticket {
    pub(super) stripe: usize,
    hash: KeyHash,
    key: Blob,
    place: (Interest, u64),
}

impl Ticket {
    pub(super) fn name(&self) -> Name<'_> {
        Name { hash: self.hash, bytes: &self.key }
    }
}

struct Observed {
    hash: KeyHash,
    key: Blob,
    /// By interest, then by arrival.
    signals: BTreeMap<(Interest, u64), Arc<Signal>>,
}

impl Observed {
    fn name(&self) -> Name<'_> {
        Name { hash: self.hash, bytes: &self.key }
    }

    fn with(&self, interest: Interest) -> impl Iterator<Item = &Arc<Signal>> {
        self.signals.range((interest, 0)..=(interest, u64::MAX)).map(|(_, signal)| signal)
    }

    fn is_first(&self, ticket: &Ticket) -> bool {
        self.signals.range((ticket.place.0, 0)..ticket.place).next().is_none()
    }
}

#[derive(Default)]
pub(crate) struct Observers {
    /// Relaxed is enough: the stripe's lock orders a join before the writes that it must hear of.
    any: AtomicBool,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    keys: HashTable<Observed>,
    arrivals: u64,
}

impl Inner {
    fn find(&self, name: Name<'_>) -> Option<&Observed> {
        self.keys.find(table_hash(name), |observed| observed.name() == name)
    }
}

fn table_hash(name: Name<'_>) -> u64 {
    name.hash.tag().table_hash()
}

impl Observers {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.any.load(Ordering::Relaxed)
    }

    pub(super) fn join(
        &self,
        stripe: usize,
        name: Name<'_>,
        interest: Interest,
        signal: &Arc<Signal>,
    ) -> Ticket {
        let (hash, key) = (name.hash, Blob::from(name.bytes));
        let mut inner = self.inner.lock();
        self.any.store(true, Ordering::Relaxed);
        inner.arrivals += 1;
        let place = (interest, inner.arrivals);
        let entry = inner.keys.entry(
            table_hash(name),
            |other| other.name() == name,
            |other| table_hash(other.name()),
        );
        let fresh = || Observed { hash, key: key.clone(), signals: BTreeMap::new() };
        entry.or_insert_with(fresh).get_mut().signals.insert(place, signal.clone());
        Ticket { stripe, hash, key, place }
    }

    pub(super) fn is_first(&self, ticket: &Ticket) -> bool {
        self.inner.lock().find(ticket.name()).is_some_and(|observed| observed.is_first(ticket))
    }

    /// Returns the observer whose turn it has become.
    pub(super) fn leave(&self, ticket: &Ticket) -> Option<Arc<Signal>> {
        let (name, (interest, _)) = (ticket.name(), ticket.place);
        let mut inner = self.inner.lock();
        let mut entry =
            inner.keys.find_entry(table_hash(name), |other| other.name() == name).ok()?;
        let observed = entry.get_mut();
        let passes_on = matches!(interest, Interest::Turn(_)) && observed.is_first(ticket);
        observed.signals.remove(&ticket.place);
        let next = observed.with(interest).next().filter(|_| passes_on).cloned();
        if observed.signals.is_empty() {
            entry.remove();
            if inner.keys.is_empty() {
                inner.keys.shrink_to(1, |other| table_hash(other.name()));
                self.any.store(false, Ordering::Relaxed);
            }
        }
        next
    }

    /// Adds to `signals` those who must hear that `name` has changed and now holds `kind`.
    ///
    /// One that is raised already is left out: it has yet to look, and needs this stripe to do so.
    #[cold]
    pub(crate) fn collect(
        &self,
        name: Name<'_>,
        kind: Option<Kind>,
        signals: &mut Vec<Arc<Signal>>,
    ) {
        let inner = self.inner.lock();
        let on_key = inner.find(name).into_iter().flat_map(|observed| {
            let first = kind.and_then(|kind| observed.with(Interest::Turn(kind)).next());
            observed.with(Interest::Any).chain(first)
        });
        let on_stripe =
            inner.find(Interest::EVERY_KEY).into_iter().flat_map(|all| all.with(Interest::Stripe));
        let unraised = on_key.chain(on_stripe).filter(|signal| !signal.is_raised());
        unraised.for_each(|signal| signal.list_once(signals));
    }

    /// Adds to `signals` everyone on the whole stripe, or on a key that `changed` accepts.
    pub(crate) fn collect_all(
        &self,
        changed: impl Fn(Name<'_>) -> bool,
        signals: &mut Vec<Arc<Signal>>,
    ) {
        let inner = self.inner.lock();
        let keys = inner
            .keys
            .iter()
            .filter(|observed| observed.name() == Interest::EVERY_KEY || changed(observed.name()));
        signals.extend(keys.flat_map(|observed| observed.signals.values()).cloned());
    }
}
