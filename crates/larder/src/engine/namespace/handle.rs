//! A user's references to a store.

use super::pin::{HANDLE, Pin};
use crate::Blob;
use crate::engine::shared::Shared;
use std::ops::Deref;
use std::sync::{Arc, Weak};

/// It keeps the root open, and a namespace as it is.
pub(crate) struct Handle {
    shared: Arc<Shared>,
    /// `None` for the root itself.
    root: Option<Arc<Shared>>,
}

/// It keeps a namespace as it is, for as long as the root is open.
#[derive(Debug)]
pub(crate) struct WeakHandle {
    shared: Weak<Shared>,
    root: Option<Weak<Shared>>,
}

impl Handle {
    pub(crate) fn of_root(shared: Arc<Shared>) -> Self {
        Self { shared, root: None }
    }

    /// The caller has another handle in the family.
    pub(crate) fn of(pin: &Pin) -> Self {
        Self::new(pin.arc().clone(), pin.family.root.upgrade().filter(|_| pin.is_namespace()))
    }

    #[inline]
    fn new(shared: Arc<Shared>, root: Option<Arc<Shared>>) -> Self {
        if root.is_some() {
            shared.hold(HANDLE);
        }
        Self { shared, root }
    }
}

impl Clone for Handle {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.shared.clone(), self.root.clone())
    }
}

impl Deref for Handle {
    type Target = Shared;

    #[inline(always)]
    fn deref(&self) -> &Shared {
        &self.shared
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        if self.root.is_some() {
            self.shared.release(HANDLE);
        }
    }
}

impl WeakHandle {
    /// For a store that the caller is using.
    #[inline]
    pub(crate) fn new(shared: &Shared) -> Self {
        shared.hold(HANDLE);
        let root = shared.is_namespace().then(|| shared.family.root.clone());
        Self { shared: shared.this.clone(), root }
    }

    #[inline]
    pub(crate) fn upgrade(&self) -> Option<Handle> {
        let root = match &self.root {
            Some(root) => Some(root.upgrade()?),
            None => None,
        };
        Some(Handle::new(self.shared.upgrade()?, root))
    }

    fn namespace(&self) -> Option<Arc<Shared>> {
        self.root.as_ref().and_then(|_| self.shared.upgrade())
    }
}

impl Clone for WeakHandle {
    fn clone(&self) -> Self {
        self.namespace().inspect(|shared| shared.hold(HANDLE));
        Self { shared: self.shared.clone(), root: self.root.clone() }
    }
}

impl Drop for WeakHandle {
    #[inline]
    fn drop(&mut self) {
        self.namespace().inspect(|shared| shared.release(HANDLE));
    }
}

/// How a timer finds the store that it was set on.
pub(crate) enum TimerTarget {
    OnRootsClock(WeakHandle),
    /// It keeps no namespace, since a clock that is never moved again would keep that for ever.
    OnGivenClock {
        owner: Weak<Shared>,
        path: Vec<Blob>,
    },
}

impl TimerTarget {
    pub(crate) fn new(shared: &Shared) -> Self {
        match shared.timeline.given_clocks().next() {
            None => Self::OnRootsClock(WeakHandle::new(shared)),
            Some(given) => {
                let owner = shared.lineage().find(|level| level.id == given.owner_id);
                let owner = owner.as_ref().map_or_else(Weak::new, Arc::downgrade);
                Self::OnGivenClock { owner, path: shared.path_from(given.owner_id) }
            }
        }
    }

    /// No lock is held.
    pub(crate) fn upgrade(&self) -> Option<Handle> {
        match self {
            Self::OnRootsClock(store) => store.upgrade(),
            Self::OnGivenClock { owner, path } => {
                let owner = Pin::upgrade(owner)?;
                let _open = owner.family.root.upgrade()?;
                Some(Handle::of(&path.iter().fold(owner, |outer, name| outer.open_child(name))))
            }
        }
    }
}
