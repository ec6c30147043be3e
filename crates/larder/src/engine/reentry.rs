//! Turns the use of a store from inside one of its own closures into a panic, not a deadlock.

use super::Shared;
use crate::base::sync::thread_local;
use std::cell::Cell;
use std::marker::PhantomData;

/// Stores that are nested deeper than this are not checked.
const TRACKED: usize = 8;

struct Stack {
    depth: Cell<usize>,
    stores: [Cell<usize>; TRACKED],
}

thread_local! {
    static STACK: Stack = const { Stack { depth: Cell::new(0), stores: [const { Cell::new(0) }; TRACKED] } };
}

/// While it lives, this thread may hold locks of a store and run a user's code.
pub(crate) struct Entered(PhantomData<*const ()>);

/// A root and its namespaces count as one store, since they have one order of locks.
fn address(shared: &Shared) -> usize {
    std::sync::Arc::as_ptr(&shared.family).addr()
}

pub(crate) fn is_inside(shared: &Shared) -> bool {
    STACK.with(|stack| {
        stack.stores.iter().take(stack.depth.get()).any(|store| store.get() == address(shared))
    })
}

impl Entered {
    #[inline]
    pub(crate) fn new(shared: &Shared) -> Self {
        STACK.with(|stack| {
            let depth = stack.depth.replace(stack.depth.get() + 1);
            stack.stores.get(depth).inspect(|store| store.set(address(shared)));
        });
        Self(PhantomData)
    }

    /// Called before taking any lock of `shared` from outside a transaction.
    #[inline]
    pub(crate) fn refuse(shared: &Shared) {
        if STACK.with(|stack| stack.depth.get()) > 0 {
            Self::refuse_nested(shared);
        }
    }

    #[cold]
    fn refuse_nested(shared: &Shared) {
        assert!(
            !is_inside(shared),
            "a store was used from inside one of its own closures, which would deadlock; \
             inside a transaction, use the `Txn` that the closure is given"
        );
    }
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        STACK.with(|stack| stack.depth.set(stack.depth.get() - 1));
    }
}
