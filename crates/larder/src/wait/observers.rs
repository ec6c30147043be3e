//! Who is watching or waiting on a stripe's keys.
//!
//! One joins with the stripe locked, so no change falls between looking and joining. One leaves
//! without it, so a watch or a wait can be dropped anywhere.

use super::Signal;
use crate::keyspace::{KeyHash, Name};
use crate::{Blob, Kind};
use hashbrown::HashTable;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Which changes an observer hears of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Interest {
    /// Every one.
    Any,
    /// Those that leave a value of this kind, while no one with the same interest is ahead.
    Turn(Kind),
}

/// An observer's place on one key.
#[derive(Debug)]
pub(crate) struct Ticket {
    pub(crate) hash: KeyHash,
    key: Blob,
    place: (Interest, u64),
}

impl Ticket {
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
    fn with(&self, interest: Interest) -> impl Iterator<Item = &Arc<Signal>> {
        self.signals.range((interest, 0)..=(interest, u64::MAX)).map(|(_, signal)| signal)
    }
}

#[derive(Default)]
pub(crate) struct Observers {
    any: AtomicBool,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    keys: HashTable<Observed>,
    arrivals: u64,
}

fn table_hash(hash: KeyHash) -> u64 {
    hash.tag().table_hash()
}

impl Observers {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.any.load(Ordering::Relaxed)
    }

    pub(crate) fn join(&self, name: Name<'_>, interest: Interest, signal: &Arc<Signal>) -> Ticket {
        let mut inner = self.inner.lock();
        self.any.store(true, Ordering::Relaxed);
        inner.arrivals += 1;
        let ticket =
            Ticket { hash: name.hash, key: name.bytes.into(), place: (interest, inner.arrivals) };
        let entry = inner.keys.entry(
            table_hash(name.hash),
            |o| o.key == ticket.key,
            |o| table_hash(o.hash),
        );
        let fresh =
            || Observed { hash: name.hash, key: ticket.key.clone(), signals: BTreeMap::new() };
        entry.or_insert_with(fresh).get_mut().signals.insert(ticket.place, signal.clone());
        ticket
    }

    /// Returns the observer whose turn it has become.
    pub(crate) fn leave(&self, ticket: &Ticket) -> Option<Arc<Signal>> {
        let mut inner = self.inner.lock();
        let mut entry =
            inner.keys.find_entry(table_hash(ticket.hash), |o| o.key == ticket.key).ok()?;
        let observed = entry.get_mut();
        let (interest, _) = ticket.place;
        let was_first = observed.signals.range((interest, 0)..ticket.place).next().is_none();
        observed.signals.remove(&ticket.place);
        let next = observed
            .with(interest)
            .next()
            .filter(|_| was_first && interest != Interest::Any)
            .cloned();
        if observed.signals.is_empty() {
            entry.remove();
            if inner.keys.is_empty() {
                inner.keys = HashTable::new();
                self.any.store(false, Ordering::Relaxed);
            }
        }
        next
    }

    /// Adds to `signals` those who must hear that `name` has changed and now holds `kind`.
    #[cold]
    pub(crate) fn collect(
        &self,
        name: Name<'_>,
        kind: Option<Kind>,
        signals: &mut Vec<Arc<Signal>>,
    ) {
        let inner = self.inner.lock();
        if let Some(observed) = inner.keys.find(table_hash(name.hash), |o| o.key == name.bytes) {
            let first = kind.and_then(|kind| observed.with(Interest::Turn(kind)).next());
            signals.extend(
                observed.with(Interest::Any).chain(first).filter(|s| !s.is_raised()).cloned(),
            );
        }
    }

    /// Adds to `signals` everyone on a key that `changed` accepts.
    pub(crate) fn collect_all(
        &self,
        changed: impl Fn(Name<'_>) -> bool,
        signals: &mut Vec<Arc<Signal>>,
    ) {
        let inner = self.inner.lock();
        let keys = inner.keys.iter().filter(|o| changed(Name { hash: o.hash, bytes: &o.key }));
        signals.extend(keys.flat_map(|observed| observed.signals.values()).cloned());
    }
}
