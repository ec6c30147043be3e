//! A call to `acquire` that has not finished.
//!
//! The lock's state decides who may have the lock. The store's lines only decide who is woken to ask: the
//! first of those who ask alike, since if it is refused, so would the others be.

use super::LockSettings;
use super::guard::EntryGuard;
use super::state::{Grant, LockState};
use crate::token::random_token;
use larder::{Blob, Result, Store, Txn, WaitActivity};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

pub(super) struct Waiter {
    pub(super) state: Arc<LockState>,
    token: Blob,
    /// At a fair lock, its number and entry in the lock's line.
    place: OnceLock<(u64, Blob)>,
    /// Keeps that entry, unless the wait has been set aside.
    guard: Mutex<Option<EntryGuard>>,
    /// Set once its owner has been seen to hold the lock, which gives it rights of its own.
    waits_with_owner: AtomicBool,
}

impl Waiter {
    pub(super) fn new(state: Arc<LockState>) -> Self {
        Self {
            state,
            token: random_token(),
            place: OnceLock::new(),
            guard: Mutex::default(),
            waits_with_owner: AtomicBool::new(false),
        }
    }

    pub(super) fn arrive(&self, store: &Store) -> Result<()> {
        if self.state.settings.is_fair {
            let (number, added) = self.state.unsynced(store, |tx| self.state.line_up(tx))?;
            self.place.get_or_init(|| (number, added.entry.clone()));
            *self.guard.lock() = Some(EntryGuard::renewed(store, self.state.clone(), added));
        }
        Ok(())
    }

    pub(super) fn attempt(&self, tx: &Txn<'_>) -> Result<Option<Grant>> {
        let LockSettings { access, owner, is_fair, .. } = &self.state.settings;
        let waits_with_owner = self.waits_with_owner.load(Ordering::Relaxed);
        if let Some(key) = self.state.owners_key().filter(|_| !waits_with_owner) {
            // Used before the line is joined, so that it wakes this waiter wherever that stands.
            tx.key(key).exists()?;
        }
        let permits = access.permits().unwrap_or(0);
        let kin = owner.as_deref().filter(|_| waits_with_owner).unwrap_or_default();
        let line = (self.state.key(), (access.entry_prefix(), permits, u8::from(*is_fair)), kin);
        let place = self.place.get();
        tx.join_line_ranked(line, place.map_or(0, |(number, _)| *number));
        let grant = self.state.admit(tx, &self.token, place.map(|(_, entry)| entry))?;
        if grant.is_none() && !waits_with_owner && self.state.is_owner_inside(tx)? {
            self.waits_with_owner.store(true, Ordering::Relaxed);
            return self.attempt(tx);
        }
        Ok(grant)
    }

    /// Takes the entry out of the lock's line while the wait is not polled, or once it is over.
    pub(super) fn follow(&self, store: &Store, activity: WaitActivity) {
        let Some((_, entry)) = self.place.get() else { return };
        let guard = self.guard.lock().take();
        guard.into_iter().for_each(|guard| guard.abandon(store));
        // Without its entry a waiter can be passed, but it still gets the lock when that is free.
        if activity == WaitActivity::Resumed
            && let Ok(added) = self.state.unsynced(store, |tx| self.state.add(tx, entry.clone()))
        {
            *self.guard.lock() = Some(EntryGuard::renewed(store, self.state.clone(), added));
        }
    }

    /// The grant has taken the entry out of the line.
    pub(super) fn admitted(&self) {
        self.guard.lock().as_ref().map(EntryGuard::disown);
    }
}
