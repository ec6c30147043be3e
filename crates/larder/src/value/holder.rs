//! The two ways for a [`Value`](super::Value) to hold a collection.

use std::ops::Deref;
use triomphe::Arc;

/// Holds a collection so that cloning shares it and allocates nothing.
pub(crate) trait Holder: Deref<Target: Sized> + Clone {
    /// What it allocates beside the collection's own heap bytes.
    fn own_bytes(&self) -> usize;

    fn hold(collection: Self::Target) -> Self;

    /// Where the collection lies. Two holders that have the same address hold the same.
    fn address(&self) -> usize;

    /// The collection, to change without a clone seeing it.
    fn open(&mut self) -> &mut Self::Target;

    /// Like `open`, unless that would take a copy.
    fn open_unshared(&mut self) -> Option<&mut Self::Target>;
}

impl<C: Clone> Holder for Arc<C> {
    #[inline]
    fn own_bytes(&self) -> usize {
        super::arc_bytes(self)
    }

    #[inline]
    fn hold(collection: C) -> Self {
        Self::new(collection)
    }

    fn address(&self) -> usize {
        Self::as_ptr(self).addr()
    }

    #[inline]
    fn open(&mut self) -> &mut C {
        Self::make_mut(self)
    }

    #[inline]
    fn open_unshared(&mut self) -> Option<&mut C> {
        Self::get_mut(self)
    }
}

/// For a collection that is itself a tag and a shared pointer.
///
/// Only one type can be held so, since the value's tag lies in that type's.
#[derive(Clone)]
pub(crate) struct InPlace<C>(C);

impl<C> Deref for InPlace<C> {
    type Target = C;

    #[inline]
    fn deref(&self) -> &C {
        &self.0
    }
}

/// A collection that is no more than a shared pointer.
pub(crate) trait Pointer: Clone {
    fn address(&self) -> usize;
}

impl<C: Pointer> Holder for InPlace<C> {
    fn address(&self) -> usize {
        self.0.address()
    }

    #[inline]
    fn own_bytes(&self) -> usize {
        0
    }

    #[inline]
    fn hold(collection: C) -> Self {
        Self(collection)
    }

    #[inline]
    fn open(&mut self) -> &mut C {
        &mut self.0
    }

    #[inline]
    fn open_unshared(&mut self) -> Option<&mut C> {
        Some(&mut self.0)
    }
}
