//! Every namespace of a family, by its parent and its name.
//!
//! Its lock comes after the stripes'. Nothing waits for a stripe while it is held, and no pin is
//! dropped.

use super::pin::{PIN, Pin, RETIRED};
use crate::base::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use crate::engine::Outcome;
use crate::engine::shared::Shared;
use crate::{Blob, SteadyTime};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Default)]
pub(in crate::engine) struct Registry(RwLock<Namespaces>);

#[derive(Default)]
pub(super) struct Namespaces {
    by_name: BTreeMap<(u64, Blob), Arc<Shared>>,
    last_id: u64,
}

impl Registry {
    pub(super) fn read(&self) -> RwLockReadGuard<'_, Namespaces> {
        self.0.read()
    }

    pub(super) fn write(&self) -> RwLockWriteGuard<'_, Namespaces> {
        self.0.write()
    }

    /// Lets go of every namespace, since the root has gone.
    pub(in crate::engine) fn close(&self) {
        let namespaces = std::mem::take(&mut self.write().by_name);
        drop(namespaces);
    }
}

impl Namespaces {
    pub(super) fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn get(&self, parent: &Shared, name: &[u8]) -> Option<&Arc<Shared>> {
        self.by_name.get(&(parent.id, name.into()))
    }

    pub(super) fn find(&self, parent: &Shared, name: &[u8]) -> Option<Pin> {
        self.get(parent, name).cloned().map(Pin::new)
    }

    /// In order of name.
    pub(super) fn children(&self, parent: &Shared) -> impl Iterator<Item = &Arc<Shared>> + use<'_> {
        let first_of = |id| (id, Blob::default());
        self.by_name.range(first_of(parent.id)..first_of(parent.id + 1)).map(|(_, child)| child)
    }

    pub(super) fn insert(&mut self, parent: &Shared, child: Arc<Shared>) -> Pin {
        parent.hold(PIN);
        self.by_name.insert(key_of(&child), child.clone());
        Pin::new(child)
    }

    /// Takes out `child`, which is not in use. Its pin on its parent is left to the caller.
    pub(super) fn remove(&mut self, child: &Shared) -> Option<Arc<Shared>> {
        child.hold(RETIRED);
        child.unlist();
        child.leave_sweeps();
        self.by_name.remove(&key_of(child))
    }
}

fn key_of(child: &Shared) -> (u64, Blob) {
    let nesting = child.nesting.as_ref().expect("a root is not in the registry");
    (nesting.parent_id, nesting.name.clone())
}

impl Shared {
    /// The namespace `name`, if there is one.
    pub(crate) fn child(&self, name: &[u8]) -> Option<Pin> {
        self.family.registry.read().find(self, name)
    }

    /// The namespaces directly inside, in order of name.
    pub(crate) fn children(&self) -> Vec<Pin> {
        self.family.registry.read().children(self).cloned().map(Pin::new).collect()
    }

    pub(crate) fn has_children(&self) -> bool {
        self.family.registry.read().children(self).next().is_some()
    }

    /// Takes it out of the registry, unless it has got a pin or a key meanwhile.
    #[cold]
    pub(super) fn retire(&self) {
        let mut registry = self.family.registry.write();
        if self.pins() > 0 || !self.is_surely_empty() {
            return;
        }
        let (_retired, parent) = (registry.remove(self), self.parent());
        if let Some(parent) = &parent {
            parent.inherit_counts(self);
            parent.stripes[0].see_passed(self.seen_passed_for(parent));
        }
        drop(registry);
        parent.iter().for_each(|parent| parent.release(PIN));
    }

    /// The latest deadline that was seen passed in it, if `heir` has the same clock.
    ///
    /// That must outlive a namespace. Otherwise a transaction with an earlier instant would not
    /// notice that keys have expired in it, and run again.
    pub(super) fn seen_passed_for(&self, heir: &Self) -> SteadyTime {
        let seen = self.stripes.iter().map(|lock| lock.seen_passed()).max();
        seen.filter(|_| Arc::ptr_eq(&self.clock, &heir.clock)).unwrap_or(SteadyTime::ZERO)
    }

    /// Takes over what `gone` has counted, so that no total goes back.
    pub(super) fn inherit_counts(&self, gone: &Self) {
        for outcome in [Outcome::Hit, Outcome::Miss] {
            self.reads.add(outcome, gone.reads.total(outcome));
        }
        gone.stripes.iter().for_each(|lock| self.stripes[0].counts.add(&lock.counts));
    }
}
