//! Building a collection's copy.

use super::fetch::Content;
use super::name::{Form, Name};
use larder::Store;
use std::sync::atomic::{AtomicU64, Ordering};

/// How many members are added under one hold of a stripe's lock.
const DRAFT_STEP: usize = 512;

/// A copy under a name of its own, so that it is built with no stripe locked and is never seen in part.
pub(super) struct Draft<'a> {
    store: &'a Store,
    pub(super) name: Name,
}

impl<'a> Draft<'a> {
    pub(super) fn new(store: &'a Store) -> Self {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
        Self { store, name: Name::new(0, Form::Draft, &number.to_le_bytes()) }
    }

    /// Returns false if L1 was emptied meanwhile.
    pub(super) fn build(&self, content: &Content) -> larder::Result<bool> {
        let (store, name) = (self.store, &*self.name);
        let members = match content {
            Content::Absent | Content::TooLarge => return Ok(false),
            // Merging nothing turns the bytes into a sketch, which keeps its count ready.
            Content::String(bytes) => {
                return store.transact_on([name], |tx| {
                    tx.string(name).set(bytes)?;
                    tx.hll(name).merge_from([name; 0]).map(|()| true)
                });
            }
            Content::Hash(fields) => {
                in_steps(fields, |step| store.hash(name).set_many(step.iter().cloned()))?;
                store.hash(name).len()?
            }
            Content::Set(members) => {
                in_steps(members, |step| store.set(name).add_many(step))?;
                store.set(name).len()?
            }
            Content::List(items) => {
                in_steps(items, |step| store.list(name).push_back_many(step))?;
                store.list(name).len()?
            }
            Content::Zset(members) => {
                in_steps(members, |step| store.zset(name).add_many(step.iter().cloned()))?;
                store.zset(name).len()?
            }
        };
        Ok(members == content.members())
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        let _ = self.store.key(&*self.name).delete();
    }
}

fn in_steps<T, R>(items: &[T], add: impl Fn(&[T]) -> larder::Result<R>) -> larder::Result<()> {
    items.chunks(DRAFT_STEP).try_for_each(|step| add(step).map(drop))
}
