//! The keys of a set of counters, and each step that changes them.
//!
//! Invariants:
//! - Every increment that no sink has confirmed is in `open` or in `held`, and in only one.
//! - `held` does not change from its sealing to its removal, and `id` names it for that long.
//! - `id` exists exactly when one of the two hashes does. All three are pinned.
//!
//! Sealing takes no memory, or a store that is full of counts could never be flushed. That is why
//! `id` is made along with `open`, and why the two hashes have names of one length.

use super::CountBatch;
use crate::namespace::Namespace;
use crate::token::random_token;
use larder::{Blob, Error, ErrorKind, FromBytes, Result, Retention, Scope, Store, ToBytes, Txn};

#[derive(Clone, Debug)]
pub(super) struct CounterKeys {
    open: Blob,
    held: Blob,
    id: Blob,
}

/// Where the batch in `held` came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// An earlier flush did not finish it.
    LeftOver,
    /// It was sealed just now.
    Fresh,
}

impl CounterKeys {
    pub(super) fn new(name: impl ToBytes) -> Self {
        let namespace = Namespace::new("counters", name);
        let [open, held, id] = ["open", "held", "id"].map(|part| (&namespace, part).to_blob());
        Self { open, held, id }
    }

    pub(super) fn incr(&self, scope: &impl Scope, key: &[u8], delta: i64) -> Result<()> {
        if delta == 0 || scope.hash(&self.open).incr_if_present(key, delta)?.is_some() {
            return Ok(());
        }
        scope.transact(|tx| {
            let open = tx.hash(&self.open);
            let is_first = !open.exists()?;
            open.incr(key, delta)?;
            if is_first {
                open.key().pin()?;
                tx.string(&self.id).set_if_absent(random_token(), Retention::Pinned)?;
            }
            Ok(())
        })
    }

    pub(super) fn pending(&self, scope: &impl Scope, key: &[u8]) -> Result<i64> {
        scope.transact(|tx| {
            let count = |hash| Ok(tx.hash(hash).get_as::<i64>(key)?.unwrap_or(0));
            count(&self.open)?.checked_add(count(&self.held)?).ok_or_else(|| {
                Error::new(ErrorKind::Overflow, "the pending count does not fit an i64")
            })
        })
    }

    pub(super) fn has_counts(&self, tx: &Txn<'_>) -> Result<bool> {
        tx.key(&self.id).exists()
    }

    /// The id of the batch in `held`, which is first filled from `open` if it is empty.
    pub(super) fn seal(&self, store: &Store) -> Result<Option<(String, Origin)>> {
        let fresh_id = random_token();
        store.transact_on(self.keys(), |tx| {
            if let Some(id) = self.held_id(tx)? {
                return Ok(Some((id, Origin::LeftOver)));
            }
            if !tx.key(&self.open).exists()? {
                return Ok(None);
            }
            tx.key(&self.open).rename(&self.held)?;
            tx.string(&self.id).set_with(&fresh_id, Retention::Pinned)?;
            Ok(self.held_id(tx)?.map(|id| (id, Origin::Fresh)))
        })
    }

    /// Reads the batch `id` a page at a time, so that a big one holds no lock for long. It has no
    /// counts if they cancel out, or if another handle has finished it meanwhile.
    pub(super) fn read(&self, store: &Store, id: String) -> Result<CountBatch> {
        let mut counts = Vec::new();
        for field in store.hash(&self.held).iter() {
            let (key, count) = field?;
            counts.push((key, i64::from_bytes(&count)?));
        }
        let is_whole = store.transact(|tx| self.held_id(tx))?.as_ref() == Some(&id);
        counts.retain(|&(_, count)| is_whole && count != 0);
        counts.sort_unstable();
        Ok(CountBatch { id, counts })
    }

    /// Forgets the batch `id`, unless another handle has.
    pub(super) fn confirm(&self, store: &Store, id: &str) -> Result<()> {
        store.transact_on(self.keys(), |tx| {
            if self.held_id(tx)?.as_deref() == Some(id) {
                tx.key(&self.held).delete()?;
                if !tx.key(&self.open).exists()? {
                    tx.key(&self.id).delete()?;
                }
            }
            Ok(())
        })
    }

    fn held_id(&self, tx: &Txn<'_>) -> Result<Option<String>> {
        if !tx.key(&self.held).exists()? {
            return Ok(None);
        }
        let missing =
            || Error::new(ErrorKind::Corrupt, format!("the batch id {:?} is missing", self.id));
        tx.string(&self.id).get_as()?.ok_or_else(missing).map(Some)
    }

    fn keys(&self) -> [&Blob; 3] {
        [&self.open, &self.held, &self.id]
    }
}
