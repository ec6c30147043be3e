//! Who is watching or waiting on a stripe's keys.
//!
//! The list has a lock of its own, taken last, so a watch or a wait can be dropped anywhere.

use super::Signal;
use crate::base::sync::Mutex;
use crate::base::sync::atomic::{AtomicBool, Ordering};
use crate::keyspace::{KeyHash, Name};
use crate::{Blob, Kind};
use hashbrown::HashTable;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Which changes an observer hears of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Interest {
    /// Every one to the key.
    Any,
    /// Those that leave a value of this kind.
    Holds(Kind),
    /// Every one in the stripe. These are filed under `EVERY_KEY`.
    Stripe,
}

impl Interest {
    pub(crate) const EVERY_KEY: Name<'static> = Name { hash: KeyHash(0), bytes: b"*" };
}

/// An observer's place on one key.
#[derive(Debug)]
pub(crate) struct Registration {
    pub(crate) stripe: usize,
    hash: KeyHash,
    key: Blob,
    place: (Interest, u64),
}

impl Registration {
    pub(crate) fn name(&self) -> Name<'_> {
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
}

#[derive(Default)]
pub(crate) struct Observers {
    /// Relaxed is enough: the stripe's lock orders a join before the writes that it must hear of.
    any: AtomicBool,
    /// Made for the first observer, since most stripes never have one.
    inner: Mutex<Option<Box<Inner>>>,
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

    pub(crate) fn join(
        &self,
        stripe: usize,
        name: Name<'_>,
        interest: Interest,
        signal: &Arc<Signal>,
    ) -> Registration {
        let (hash, key) = (name.hash, Blob::from(name.bytes));
        let mut inner = self.inner.lock();
        let inner = inner.get_or_insert_default();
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
        Registration { stripe, hash, key, place }
    }

    pub(crate) fn leave(&self, registration: &Registration) {
        let (name, mut inner) = (registration.name(), self.inner.lock());
        let Some(inner) = &mut *inner else { return };
        let found = inner.keys.find_entry(table_hash(name), |other| other.name() == name);
        let Ok(mut entry) = found else { return };
        let observed = entry.get_mut();
        observed.signals.remove(&registration.place);
        if observed.signals.is_empty() {
            entry.remove();
            if inner.keys.is_empty() {
                inner.keys.shrink_to(1, |other| table_hash(other.name()));
                self.any.store(false, Ordering::Relaxed);
            }
        }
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
        let Some(inner) = &*self.inner.lock() else { return };
        let on_key = inner.find(name).into_iter().flat_map(|observed| {
            let of_kind = kind.into_iter().flat_map(|kind| observed.with(Interest::Holds(kind)));
            observed.with(Interest::Any).chain(of_kind)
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
        let Some(inner) = &*self.inner.lock() else { return };
        let keys = inner
            .keys
            .iter()
            .filter(|observed| observed.name() == Interest::EVERY_KEY || changed(observed.name()));
        signals.extend(keys.flat_map(|observed| observed.signals.values()).cloned());
    }
}
