//! The scope that a pattern is given by `within`.

use larder::{Result, Scope, Store, Txn};

/// A caller's scope, which can be used only in the store that the pattern was built on.
#[derive(Debug)]
pub(crate) struct Joined<'a, S> {
    scope: &'a S,
    store: &'a Store,
}

impl<'a, S: Scope> Joined<'a, S> {
    #[inline]
    pub(crate) fn new(scope: &'a S, store: &'a Store) -> Self {
        Self { scope, store }
    }

    /// The scope in the pattern's store. It fails unless that is in or inside the caller's.
    #[inline]
    pub(crate) fn reach(&self) -> Result<&'a S> {
        self.scope.reach(self.store)
    }

    #[inline]
    pub(crate) fn transact<R>(&self, body: impl Fn(&Txn<'_>) -> Result<R>) -> Result<R> {
        self.reach()?.transact(body)
    }
}
