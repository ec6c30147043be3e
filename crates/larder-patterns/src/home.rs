//! A namespace that one pattern has to itself, so that its keys are the user's ids alone.

use larder::{Blob, Limits, NamespaceOptions, Result, Scope, Store, ToBytes, Txn};
use std::sync::OnceLock;

#[derive(Clone, Debug)]
pub(crate) struct Home {
    pub(crate) parent: Store,
    pub(crate) name: Blob,
    /// Unset if the pattern was built inside a transaction, where no namespace can be opened.
    store: OnceLock<Store>,
}

impl Home {
    pub(crate) fn new(parent: &Store, name: impl ToBytes) -> Self {
        Self { parent: parent.clone(), name: name.to_blob(), store: OnceLock::new() }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.store.get().is_some()
    }

    /// The namespace. The first call gives it the parent's stripes, as far as they suit `limits`.
    #[inline]
    pub(crate) fn store(&self, limits: impl FnOnce() -> Limits) -> &Store {
        self.store.get().unwrap_or_else(|| self.open(limits()))
    }

    #[cold]
    fn open(&self, limits: Limits) -> &Store {
        let options = NamespaceOptions::new().stripes(limits.suited_stripes(self.parent.stripes()));
        // One that is in use keeps its stripes, and one that cannot be had says why at each write.
        let store = self.parent.namespace_with(&self.name, options);
        let store = store.unwrap_or_else(|_| self.parent.namespace(&self.name));
        self.store.get_or_init(|| store)
    }

    /// Runs `body` in the namespace, as a part of `scope`.
    pub(crate) fn transact<R>(
        &self,
        scope: &impl Scope,
        body: impl Fn(&Txn<'_>) -> Result<R>,
    ) -> Result<R> {
        scope.reach(&self.parent)?.transact(|tx| body(&tx.namespace(&self.name)))
    }
}
