//! The tree of namespaces under a root.
//!
//! The registry owns every namespace. Whoever uses one holds a [`Pin`] on it, and so does each
//! namespace inside it. When the last pin goes from one that has no keys, it is retired.
//!
//! A namespace is made only under the write lock of its parent's first stripe. So whoever holds
//! every stripe of a store knows all the namespaces in it.

mod handle;
mod pin;
mod rebuild;
mod registry;

pub(crate) use handle::{Handle, TimerTarget, WeakHandle};
pub(crate) use pin::{Pin, Pins};
pub(crate) use rebuild::Shape;
pub(super) use registry::Registry;

use super::dice::Dice;
use super::limit::Limit;
use super::shared::{Parts, Shared};
use super::stripe_lock::{SharedDue, StripeLock};
use super::timeline::{GivenClock, Timeline};
use super::{Entered, Feature};
use crate::base::sync::atomic::AtomicU64;
use crate::base::{Due, StoreClock};
use crate::keyspace::Stripe;
use crate::{Blob, Error, ErrorKind, MAX_NAMESPACE_DEPTH, MAX_NAMESPACE_NAME_BYTES, Result};
use larder_collections::allocation_bytes;
use larder_collections::portable::Sink;
use std::sync::{Arc, Weak};

/// A namespace's place in its family.
pub(super) struct Nesting {
    parent: Weak<Shared>,
    parent_id: u64,
    name: Blob,
    /// The names from the root down, as the journal has them.
    pub(super) path: Box<[u8]>,
    depth: usize,
    /// See [`pin`].
    pins: AtomicU64,
    /// Its deadlines as its timeline's agenda has them.
    pub(super) listed: SharedDue,
}

impl Nesting {
    /// What a namespace of so many `stripes` takes, apart from its keys and its counts of reads.
    pub(super) fn own_bytes(&self, stripes: usize) -> usize {
        /// Its places in the registry and the agenda, and the headers of its allocations.
        const BOOKKEEPING_BYTES: usize = 512;
        let parts = size_of::<Shared>() + size_of::<Limit>() + size_of::<Self>();
        let names = allocation_bytes(self.name.len() + self.path.len());
        parts + names + stripes * size_of::<StripeLock>() + BOOKKEEPING_BYTES
    }
}

/// What a new namespace starts with, where that is not what it inherits.
pub(crate) struct Contents {
    pub(crate) stripes: Vec<Stripe>,
    pub(crate) clock: Option<StoreClock>,
    pub(crate) dice: Option<Box<Dice>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Found,
    /// It has one stripe.
    New,
}

/// `names`, as the journal has a path.
pub(crate) fn encode_path(names: &[Blob]) -> Box<[u8]> {
    let mut path = Vec::new();
    path.number(names.len() as u64);
    names.iter().for_each(|name| path.text(name));
    path.into()
}

impl Shared {
    #[inline]
    pub(crate) fn is_namespace(&self) -> bool {
        self.nesting.is_some()
    }

    pub(crate) fn parent(&self) -> Option<Arc<Self>> {
        self.nesting.as_ref()?.parent.upgrade()
    }

    /// It, and the stores around it up to the root.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = Arc<Self>> + use<> {
        std::iter::successors(self.this.upgrade(), |shared| shared.parent())
    }

    /// Whether it is `outer`, or lies inside that.
    pub(crate) fn is_within(&self, outer: &Self) -> bool {
        std::ptr::eq(self, outer) || self.lineage().any(|level| std::ptr::eq(&*level, outer))
    }

    /// The names that lead to it from `outer`, which is around it.
    pub(crate) fn path_from(&self, outer: u64) -> Vec<Blob> {
        let levels = self.lineage().take_while(|level| level.id != outer);
        let mut names: Vec<_> = levels.filter_map(|level| level.name().cloned()).collect();
        names.reverse();
        names
    }

    pub(crate) fn name(&self) -> Option<&Blob> {
        self.nesting.as_ref().map(|nesting| &nesting.name)
    }

    /// Whether it was given its clock, and did not inherit it.
    pub(crate) fn has_own_clock(&self) -> bool {
        self.timeline.given.as_ref().is_some_and(|given| given.owner_id == self.id)
    }

    fn depth(&self) -> usize {
        self.nesting.as_ref().map_or(0, |nesting| nesting.depth)
    }

    /// Refuses a namespace in it that would be past the limits.
    pub(crate) fn check_child(&self, name: &[u8]) -> Result<()> {
        let cause = if name.len() > MAX_NAMESPACE_NAME_BYTES {
            let (bytes, most) = (name.len(), MAX_NAMESPACE_NAME_BYTES);
            format!("a namespace's name of {bytes} bytes is over the limit of {most}")
        } else if self.depth() >= MAX_NAMESPACE_DEPTH {
            format!("namespaces nest no more than {MAX_NAMESPACE_DEPTH} deep")
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::TooLarge, cause))
    }

    /// The namespace `name`, which `check_child` allows. No lock is held.
    pub(crate) fn open_child(&self, name: &[u8]) -> Pin {
        Entered::refuse(self);
        self.child(name)
            .unwrap_or_else(|| self.add_child(name, &self.stripes[0].write(), |pin, _| pin))
    }

    /// The namespace `name`, made if it is missing. `first` is this store's first stripe.
    ///
    /// `take` has it before anyone else can find a new one, and must not use the registry.
    pub(crate) fn add_child<R>(
        &self,
        name: &[u8],
        first: &Stripe,
        take: impl FnOnce(Pin, Origin) -> R,
    ) -> R {
        let mut registry = self.family.registry.write();
        if let Some(child) = registry.find(self, name) {
            return take(child, Origin::Found);
        }
        let contents = Contents { stripes: vec![first.emptied()], clock: None, dice: None };
        let child = self.new_child(registry.next_id(), name, contents);
        child.features.set(Feature::Limit, self.features.get().has(Feature::Limit));
        // An earlier namespace of this name has left it there.
        child.stripes[0].see_passed(self.stripes[0].seen_passed());
        take(registry.insert(self, child), Origin::New)
    }

    /// Makes a namespace in a store that nobody else has yet. Its limit does not count it.
    pub(crate) fn adopt(&self, name: &[u8], contents: Contents) -> Pin {
        let mut registry = self.family.registry.write();
        let child = self.new_child(registry.next_id(), name, contents);
        registry.insert(self, child)
    }

    /// Called with the registry locked, so that a feature which is being turned on reaches it.
    fn new_child(&self, id: u64, name: &[u8], contents: Contents) -> Arc<Self> {
        let Contents { stripes, clock, dice } = contents;
        let mut names = self.path_from(0);
        names.push(name.into());
        let nesting = Nesting {
            parent: self.this.clone(),
            parent_id: self.id,
            name: name.into(),
            path: encode_path(&names),
            depth: names.len(),
            pins: AtomicU64::new(0),
            listed: SharedDue::new(Due::NEVER),
        };
        let given = clock.map(|clock| GivenClock {
            clock: Arc::new(clock),
            owner_id: id,
            owner_path: nesting.path.clone(),
            outer: self.timeline.clone(),
        });
        let parts = Parts {
            id,
            seed: self.seed,
            dice: dice.or_else(|| self.dice.as_ref().map(|dice| dice.derive(name))),
            clock: given.as_ref().map_or(&self.clock, |given| &given.clock).clone(),
            timeline: match given {
                Some(_) => Arc::new(Timeline { given, ..Timeline::default() }),
                None => self.timeline.clone(),
            },
            limit: Limit::new(self.family.threads.clone(), Some(self.limit.clone())),
            family: self.family.clone(),
            nesting: Some(Box::new(nesting)),
        };
        let child = Arc::new_cyclic(|this| Self::assemble(this, parts, stripes));
        for feature in [Feature::Journal, Feature::SlowLog] {
            child.features.set(feature, self.features.get().has(feature));
        }
        if child.has_own_clock() {
            child.attach_to_clock();
        }
        if child.stripes.iter().any(|lock| !lock.next_due().is_never()) {
            child.relist();
        }
        child
    }

    /// Visits it and every namespace inside. Each is visited before those in it are looked for.
    pub(crate) fn for_each_inside(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        self.children().iter().for_each(|child| child.for_each_inside(visit));
    }

    /// Every stripe is held.
    pub(crate) fn check_nesting(&self) {
        let Some(nesting) = &self.nesting else { return };
        let listed = nesting.listed.get();
        assert!(self.stripes.iter().all(|lock| !lock.next_due().may_precede(listed)));
        assert!(!listed.may_precede(self.timeline.agenda.next_due()), "it is not on the agenda");
        assert!(
            self.evictable().keys == 0
                || !self.features.get().has(Feature::Limit)
                || self.is_in_sweeps()
        );
    }

    /// Whether it, or a namespace inside, has a key.
    pub(crate) fn holds_keys(&self) -> bool {
        self.stripes.iter().any(|lock| !lock.read().table().is_empty())
            || self.children().iter().any(|child| child.holds_keys())
    }
}
