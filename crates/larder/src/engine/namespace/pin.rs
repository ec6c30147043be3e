//! Keeping a namespace from being retired or rebuilt while it is in use.
//!
//! One word counts a namespace's pins, and in its high half those of them that users hold. A first
//! pin is taken only under the registry's lock, so under its write lock a count of zero stays zero.

use crate::base::sync::atomic::Ordering::SeqCst;
use crate::engine::shared::Shared;
use std::cell::OnceCell;
use std::ops::Deref;
use std::sync::{Arc, Weak};
use typed_arena::Arena;

/// What a call in progress, or a namespace inside, adds to the count.
pub(super) const PIN: u64 = 1;
/// What a user's handle adds.
pub(super) const HANDLE: u64 = PIN | 1 << 32;
/// The count of a namespace that has left the registry.
pub(super) const RETIRED: u64 = 1 << 63;

/// A store that is in use. A root needs no counting.
pub(crate) struct Pin(Arc<Shared>);

impl Pin {
    /// For a store that is pinned already, or under the registry's lock.
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        shared.hold(PIN);
        Self(shared)
    }

    /// Another pin on a store that the caller is using.
    pub(crate) fn again(shared: &Shared) -> Self {
        Self::new(shared.this.upgrade().expect("a store that is in use is alive"))
    }

    /// The namespace, unless it has gone.
    pub(crate) fn upgrade(weak: &Weak<Shared>) -> Option<Self> {
        let shared = weak.upgrade()?;
        let _registry = shared.family.registry.read();
        (shared.pins() < RETIRED).then(|| Self::new(shared.clone()))
    }

    pub(super) fn arc(&self) -> &Arc<Shared> {
        &self.0
    }
}

impl Deref for Pin {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        self.0.release(PIN);
    }
}

/// Pins that outlive the locks which are taken through them.
#[derive(Default)]
pub(crate) struct Pins(OnceCell<Box<Arena<Pin>>>);

impl Pins {
    pub(crate) fn keep(&self, pin: Pin) -> &Shared {
        self.0.get_or_init(|| Box::new(Arena::with_capacity(4))).alloc(pin)
    }
}

impl Shared {
    pub(super) fn pins(&self) -> u64 {
        self.nesting.as_ref().map_or(0, |nesting| nesting.pins.load(SeqCst))
    }

    pub(super) fn hold(&self, weight: u64) {
        self.nesting.iter().for_each(|nesting| _ = nesting.pins.fetch_add(weight, SeqCst));
    }

    pub(super) fn release(&self, weight: u64) {
        let Some(nesting) = &self.nesting else { return };
        if nesting.pins.fetch_sub(weight, SeqCst) == weight && self.is_surely_empty() {
            self.retire();
        }
    }

    /// It waits for no lock. Whoever holds one has a pin, and will ask again.
    pub(super) fn is_surely_empty(&self) -> bool {
        self.stripes
            .iter()
            .all(|lock| lock.try_read().is_some_and(|stripe| stripe.table().is_empty()))
    }
}
