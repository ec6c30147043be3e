//! The keys that a transaction names before it starts.

use super::batch::Batch;
use super::txn::{Plan, Want, check_within};
use super::{Access, KeyNames};
use crate::engine::Pin;
use crate::{Result, Store, ToBytes};
use std::collections::BTreeMap;
use std::fmt;

/// Every key, for [`Store::transact_on`], with those of the namespaces inside. Nothing else runs on
/// them meanwhile.
#[derive(Clone, Copy, Debug)]
pub struct AllKeys;

/// Every key of the store itself, for [`Store::transact_on`]. The namespaces inside stay unlocked,
/// so their number makes no difference to its cost.
#[derive(Clone, Copy, Debug)]
pub struct OwnKeys;

/// Keys in several namespaces, for [`Store::transact_on`].
///
/// # Examples
/// ```
/// use larder::{DeclaredKeys, Store};
///
/// let store = Store::new();
/// let room = store.namespace(("room", 1));
/// let keys = DeclaredKeys::new().with(&store, ["gold"]).with(&room, ["pot"]);
/// store.transact_on(keys, |tx| {
///     tx.counter("gold").incr(-30)?;
///     tx.namespace(("room", 1)).counter("pot").incr(30)
/// })?;
/// assert_eq!(room.counter("pot").get()?, 30);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct DeclaredKeys(BTreeMap<usize, (Store, Extent)>);

impl DeclaredKeys {
    /// No keys yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `keys` in `store`, which is the transaction's own store or a namespace inside it.
    pub fn with(mut self, store: &Store, keys: impl KeySet) -> Self {
        match keys.declare(store) {
            Declaration::One(extent) => self.add(store, extent),
            Declaration::Several(all) => {
                all.0.into_values().for_each(|(store, extent)| self.add(&store, extent))
            }
        }
        self
    }

    fn add(&mut self, store: &Store, extent: Extent) {
        let address = std::ptr::from_ref(store.shared()).addr();
        let (_, known) = self
            .0
            .entry(address)
            .or_insert_with(|| (store.clone(), Extent::Named(KeyNames::new())));
        match (known, extent) {
            (Extent::Named(known), Extent::Named(names)) => known.extend(names),
            (Extent::Tree, _) | (Extent::Own, Extent::Named(_)) => {}
            (known, wider) => *known = wider,
        }
    }
}

impl fmt::Debug for DeclaredKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeclaredKeys").field("stores", &self.0.len()).finish_non_exhaustive()
    }
}

/// The keys of a [`Store::transact_on`]: an array or other iterable of keys, [`OwnKeys`],
/// [`AllKeys`], or [`DeclaredKeys`].
#[expect(private_bounds, reason = "it seals the trait")]
pub trait KeySet: Declare {}

pub(super) trait Declare {
    fn declare(self, store: &Store) -> Declaration;
}

#[expect(clippy::large_enum_variant, reason = "the usual few keys are not to be boxed")]
pub(super) enum Declaration {
    One(Extent),
    Several(DeclaredKeys),
}

/// The keys that are declared in one store.
#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "the usual few keys are not to be boxed")]
pub(super) enum Extent {
    Named(KeyNames),
    Own,
    Tree,
}

impl Declaration {
    #[inline]
    pub(super) fn plan(&self, base: &Store) -> Result<Plan<'_>> {
        let all = match self {
            Self::One(extent) => return want(base, extent).map(Plan::from),
            Self::Several(all) => all,
        };
        let mut plan = Plan::from(Want::Keys(Batch::new(base.shared(), &[])?));
        for (store, extent) in all.0.values() {
            check_within(store.shared(), base.shared())?;
            match want(store, extent)? {
                want if store.0.id == base.0.id => plan.first = want,
                want => plan.others.push((Pin::again(store.shared()), want)),
            }
        }
        Ok(plan)
    }
}

#[inline]
fn want<'k>(store: &Store, extent: &'k Extent) -> Result<Want<'k>> {
    match extent {
        Extent::Named(names) => Batch::new(store.shared(), names).map(Want::Keys),
        Extent::Own => Ok(Want::Own),
        Extent::Tree => Ok(Want::Tree),
    }
}

impl<T: IntoIterator<Item: ToBytes>> KeySet for T {}

impl<T: IntoIterator<Item: ToBytes>> Declare for T {
    fn declare(self, store: &Store) -> Declaration {
        Declaration::One(Extent::Named(store.names(self)))
    }
}

impl KeySet for AllKeys {}

impl Declare for AllKeys {
    fn declare(self, _: &Store) -> Declaration {
        Declaration::One(Extent::Tree)
    }
}

impl KeySet for OwnKeys {}

impl Declare for OwnKeys {
    fn declare(self, _: &Store) -> Declaration {
        Declaration::One(Extent::Own)
    }
}

impl KeySet for DeclaredKeys {}

impl Declare for DeclaredKeys {
    fn declare(self, _: &Store) -> Declaration {
        Declaration::Several(self)
    }
}
