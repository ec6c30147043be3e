//! Turns the use of a store from inside one of its own closures into a panic, not a deadlock.

use crate::store::Shared;
use crate::sync::thread_local;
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

fn address(shared: &Shared) -> usize {
    std::ptr::from_ref(shared).addr()
}

fn is_inside(shared: &Shared) -> bool {
    STACK.with(|stack| {
        stack.stores.iter().take(stack.depth.get()).any(|store| store.get() == address(shared))
    })
}

impl crate::Store {
    /// Whether this thread is in one of the store's closures, where a `Drop` must put off its work.
    #[doc(hidden)]
    pub fn is_entered(&self) -> bool {
        is_inside(&self.0)
    }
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
