//! The copies, and the fills that are on their way.
//!
//! Invariants:
//! - A copy enters the store only under its stripe's lock, and only if its fill's token is still
//!   there. An invalidation takes the same lock, and removes the token and every form of the key.
//! - A stripe's `installs` is odd while a copy enters. Copies leave at any time.

use super::churn::Churn;
use super::flight::Token;
use super::name::{Form, Name};
use super::refill::{LONGEST_STRING, Refills};
use super::stats::Count;
use crate::remote::{Coherence, Observer};
use larder::{Blob, Store};
use parking_lot::{Mutex, MutexGuard};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

const STRIPES: usize = 128;

pub(super) struct Copies {
    pub(super) coherence: Arc<Coherence>,
    pub(super) store: Store,
    pub(super) churn: Churn,
    pub(super) refills: Refills,
    pub(super) invalidations: Count,
    hasher: ahash::RandomState,
    stripes: Box<[Stripe; STRIPES]>,
    is_sweep_due: AtomicBool,
    sweeping: Mutex<()>,
}

/// By the name of the key's [`Form::Value`], so that a fill of an old epoch is never joined.
pub(super) type Tokens = HashMap<Blob, Token, ahash::RandomState>;

#[derive(Default)]
#[repr(align(64))]
struct Stripe {
    installs: AtomicU64,
    tokens: Mutex<Tokens>,
}

/// A key in one epoch.
#[derive(Clone, Copy)]
pub(super) struct EpochKey<'a> {
    pub(super) copies: &'a Copies,
    pub(super) key: &'a [u8],
    pub(super) hash: u64,
    epoch: u32,
}

impl Copies {
    pub(super) fn observing(coherence: &Arc<Coherence>, store: &Store) -> Arc<Self> {
        let copies = Arc::new(Self {
            coherence: coherence.clone(),
            store: store.clone(),
            churn: Churn::new(),
            refills: Refills::new(),
            invalidations: Count::new("larder.l1.invalidations"),
            hasher: ahash::RandomState::new(),
            stripes: Box::new(std::array::from_fn(|_| Stripe::default())),
            is_sweep_due: AtomicBool::new(false),
            sweeping: Mutex::new(()),
        });
        coherence.observe(Arc::<Self>::downgrade(&copies));
        copies
    }

    #[inline]
    pub(super) fn place<'a>(&'a self, key: &'a [u8], epoch: u32) -> EpochKey<'a> {
        EpochKey { copies: self, key, hash: self.hasher.hash_one(key), epoch }
    }

    fn sweep(&self) {
        let _turn = self.sweeping.lock();
        self.is_sweep_due.store(false, Ordering::SeqCst);
        for name in self.store.scan("*") {
            if Name::is_outdated(&name, |key| self.coherence.epoch(key)) {
                let _ = self.store.key(&name).delete();
            }
        }
    }
}

impl Observer for Copies {
    fn invalidate(&self, key: &[u8]) {
        let place = self.place(key, self.coherence.epoch(key));
        let mut tokens = place.lock();
        let mut has_dropped = tokens.remove(&*place.name(Form::Value)).is_some();
        let is_worth_a_refill = self.refills.take_mark(place.hash) && place.has_short_string();
        for form in [Form::Value, Form::Absence, Form::Derived] {
            has_dropped |= self.store.key(&*place.name(form)).delete() == Ok(true);
        }
        drop(tokens);
        if is_worth_a_refill {
            self.refills.add(key);
        }
        self.churn.changed(place.hash);
        if has_dropped {
            self.invalidations.add_one();
        }
    }

    fn collect_garbage(self: Arc<Self>) {
        if !self.coherence.is_cluster() {
            let _ = self.store.clear();
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current()
            && !self.is_sweep_due.swap(true, Ordering::SeqCst)
        {
            runtime.spawn_blocking(move || self.sweep());
        }
    }
}

impl<'a> EpochKey<'a> {
    #[inline]
    pub(super) fn name(&self, form: Form) -> Name {
        Name::new(self.epoch, form, self.key)
    }

    #[inline]
    fn stripe(&self) -> &'a Stripe {
        &self.copies.stripes[(self.hash >> 32) as usize % STRIPES]
    }

    pub(super) fn lock(&self) -> MutexGuard<'a, Tokens> {
        self.stripe().tokens.lock()
    }

    /// Lets `write` put a copy in the store.
    pub(super) fn install<R>(&self, _locked: &Tokens, write: impl FnOnce() -> R) -> R {
        // Not `fetch_add`: a panic in an evicted value's `Drop` must not turn the parity round.
        let odd = self.stripe().installs.fetch_or(1, Ordering::SeqCst) | 1;
        let result = write();
        self.stripe().installs.store(odd + 1, Ordering::SeqCst);
        result
    }

    /// What `query` makes of the copy in `form`, if there is one or the key is known to be absent.
    ///
    /// A query cannot tell a missing copy from an empty answer. So unless the answer `shows_copy`, the
    /// copy is looked for afterwards. If it is there and none has entered meanwhile, it was there all
    /// along.
    #[inline]
    pub(super) fn look<T>(
        &self,
        form: Form,
        query: impl Fn(&Store, &[u8]) -> T,
        shows_copy: impl Fn(&T) -> bool,
    ) -> Option<T> {
        let (store, name) = (&self.copies.store, self.name(form));
        let attempt = || {
            let answer = query(store, &name);
            let has_copy = shows_copy(&answer) || store.key(&*name).exists() == Ok(true);
            (has_copy || self.is_absent()).then_some(answer)
        };
        let installs = self.stripe().installs.load(Ordering::SeqCst);
        let answer = attempt();
        if installs.is_multiple_of(2) && installs == self.stripe().installs.load(Ordering::SeqCst) {
            return answer;
        }
        let _no_installs = self.lock();
        attempt()
    }

    fn has_short_string(&self) -> bool {
        let len = self.copies.store.string(&*self.name(Form::Value)).len();
        len.is_ok_and(|len| (1..=LONGEST_STRING).contains(&len))
    }

    pub(super) fn is_absent(&self) -> bool {
        self.copies.store.key(&*self.name(Form::Absence)).exists() == Ok(true)
    }

    pub(super) fn has(&self, form: Form) -> bool {
        self.copies.store.key(&*self.name(form)).exists() == Ok(true) || self.is_absent()
    }
}
