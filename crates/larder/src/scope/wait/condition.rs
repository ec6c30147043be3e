//! Waiting until a transaction finds what it needs.

use super::observer::Observer;
use super::waiter::{Next, Waiter};
use crate::base::Due;
use crate::engine::{Shared, WeakHandle};
use crate::keyspace::{KeyHash, Name};
use crate::notify::{Interest, LineKind, LineName, Place, Signal, WaiterId};
use crate::scope::access::Access;
use crate::{Blob, Error, Result, Store, ToBytes, Txn, Wait, WeakStore};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::task::Wake;

/// What the answer of a transaction depends on.
pub(crate) struct Reads {
    used: Used,
    /// What had been used when the first line was joined.
    used_before_lines: Option<Used>,
    /// Each with whether the run was told that it leads.
    places: Vec<(Place, bool)>,
    id: Option<WaiterId>,
    next: Next,
}

#[derive(Clone)]
struct Used {
    /// The id of the wait's own store.
    base_id: u64,
    own: Keys,
    /// By the id of each namespace.
    inside: BTreeMap<u64, (WeakHandle, Keys)>,
}

/// What has been used in one store.
#[derive(Clone)]
struct Keys {
    names: BTreeSet<(KeyHash, Blob)>,
    every_key: bool,
    due: Due,
}

impl Keys {
    const NONE: Self = Self { names: BTreeSet::new(), every_key: false, due: Due::NEVER };

    fn observe(&self, shared: &Shared, mut observe: impl FnMut(usize, Name<'_>, Interest)) {
        for (hash, key) in &self.names {
            observe(shared.stripe_of(*hash), Name { hash: *hash, bytes: key }, Interest::Any);
        }
        for stripe in 0..if self.every_key { shared.stripes.len() } else { 0 } {
            observe(stripe, Interest::EVERY_KEY, Interest::Stripe);
        }
    }
}

impl Reads {
    fn new(base: &Shared, waiter: &Waiter) -> Self {
        Self {
            used: Used { base_id: base.id, own: Keys::NONE, inside: BTreeMap::new() },
            used_before_lines: None,
            places: Vec::new(),
            id: waiter.id,
            next: waiter.next,
        }
    }

    fn keys_in(&mut self, shared: &Shared) -> &mut Keys {
        if shared.id == self.used.base_id {
            return &mut self.used.own;
        }
        let new = || (WeakHandle::new(shared), Keys::NONE);
        &mut self.used.inside.entry(shared.id).or_insert_with(new).1
    }

    /// Returns whether this is the first use of the key.
    pub(crate) fn add(&mut self, shared: &Shared, name: Name<'_>) -> bool {
        self.keys_in(shared).names.insert((name.hash, name.bytes.into()))
    }

    pub(crate) fn add_every_key(&mut self, shared: &Shared) -> bool {
        !std::mem::replace(&mut self.keys_in(shared).every_key, true)
    }

    pub(crate) fn add_deadline(&mut self, shared: &Shared, due: Due) {
        let keys = self.keys_in(shared);
        keys.due = keys.due.min(due);
    }

    fn add_place(&mut self, shared: &Shared, place: Place) -> bool {
        let leads = self.next == Next::GiveUp || shared.lines.leads(self.id, &place);
        self.used_before_lines.get_or_insert_with(|| self.used.clone());
        self.places.push((place, leads));
        leads
    }

    /// The transaction still holds its stripes.
    fn observe(&self, shared: &Shared, waiter: &mut Waiter) {
        let is_behind = self.places.iter().all(|(_, leads)| !leads);
        let muted = self.used_before_lines.as_ref().filter(|_| is_behind);
        let used = muted.unwrap_or(&self.used);
        waiter.keep_registrations(shared, 0);
        (waiter.due, waiter.is_muted) = (used.own.due, muted.is_some());
        used.own.observe(shared, |at, name, interest| waiter.observe(shared, at, name, interest));
        // One that is registered nowhere would not hear that the store has closed.
        if waiter.registrations.is_empty() && self.places.is_empty() && used.inside.is_empty() {
            waiter.observe(shared, 0, Interest::EVERY_KEY, Interest::Stripe);
        }
        waiter.inside.clear();
        for (inner, keys) in
            used.inside.values().filter_map(|(at, keys)| Some((at.upgrade()?, keys)))
        {
            let (mut observer, signal) = (Observer::new(&inner), waiter.signal().clone());
            keys.observe(&inner, |at, name, interest| {
                observer.observe(&inner, at, name, interest, &signal)
            });
            if keys.names.is_empty() && !keys.every_key {
                observer.observe(&inner, 0, Interest::EVERY_KEY, Interest::Stripe, &signal);
            }
            if Arc::ptr_eq(&inner.clock, &shared.clock) {
                waiter.due = waiter.due.min(keys.due);
            } else {
                observer.set_timers(&inner, keys.due, &signal);
            }
            waiter.inside.push(observer);
        }
    }

    /// The stripes have been unlocked, since this can wake others.
    fn line_up(self, shared: &Shared, waiter: &mut Waiter) {
        if self.places.is_empty() || self.next == Next::GiveUp {
            return waiter.leave_lines(shared);
        }
        let (places, led): (_, Vec<bool>) = self.places.into_iter().unzip();
        let is_behind = shared.lines.where_behind(waiter.stand_in(shared, places));
        // Those who were ahead may have left before this one was there to be woken.
        if led.into_iter().zip(is_behind).any(|(led, is_behind)| !led && !is_behind) {
            waiter.signal().raise();
        }
    }
}

impl Txn<'_> {
    /// Inside [`Store::wait_for`], puts the wait in the line called `name` if this run returns
    /// `None`, and says whether no one is ahead of it there. Takes O(log n) time for n waiters.
    ///
    /// Use it for waits that compete for one thing, so that a change wakes one of them and not all.
    /// While others are ahead in every line that it joins, a wait is not woken for what it uses
    /// after this call, but when it becomes the first. So a line must hold only waits of which none
    /// can finish if the first cannot. To serve them strictly in order, return `None` on `false`.
    ///
    /// The answer is `true` in the last try before a timeout, and outside a wait. Lines have names
    /// of their own, apart from keys.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let ticket = store.wait_for(|tx| {
    ///     let is_served = tx.join_line("tickets") && tx.counter("tickets").get()? > 0;
    ///     is_served.then(|| tx.counter("tickets").take(1)).transpose()
    /// });
    /// store.counter("tickets").incr(3)?;
    /// assert_eq!(ticket.wait()?, 2);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn join_line(&self, name: impl ToBytes) -> bool {
        self.join_line_ranked(name, 0)
    }

    /// Like [`join_line`](Self::join_line), but ahead of all that have a greater `rank`, whenever
    /// they came. A wait without a rank has zero.
    pub fn join_line_ranked(&self, name: impl ToBytes, rank: u64) -> bool {
        let name = name.to_blob();
        // The wait stands in the lines of its own store, where each namespace has other hashes.
        let hash = self.shared().seed.hash(&name) ^ (self.shared().id - self.base().id);
        self.join(Place { line: LineName { hash, kind: LineKind::Named, name }, rank })
    }

    /// Like `join_line`, for a data type's own lines.
    pub(crate) fn join_own_line(&self, line: LineName) -> bool {
        self.join(Place { line, rank: 0 })
    }

    fn join(&self, place: Place) -> bool {
        let Some(mut reads) = self.track_reads(None) else { return true };
        let leads = reads.add_place(self.base(), place);
        self.track_reads(Some(reads));
        leads
    }

    /// If this transaction commits, wakes the waits and trips the watches on `key`, as a change
    /// would. The key is not locked or written, and need not exist.
    ///
    /// It reaches a wait that has used `key` before [joining a line](Self::join_line). To be sure of
    /// that, both transactions must also use some key in common.
    pub fn notify(&self, key: impl ToBytes) {
        let (shared, mut signals) = (self.shared(), Vec::new());
        key.with_bytes(|bytes| {
            let name = Name { hash: KeyHash::of(bytes, shared.seed), bytes };
            let observers = &shared.lock_of(name.hash).observers;
            if !observers.is_empty() {
                observers.collect(name, None, &mut signals);
            }
        });
        signals.into_iter().for_each(|signal| self.raise_at_commit(signal));
    }
}

impl Store {
    /// Whether some wait is in the line.
    pub(crate) fn has_line(&self, line: LineName) -> bool {
        !self.0.lines.leads(None, &Place { line, rank: 0 })
    }
}

/// Takes a waiter out of its lines as it commits, so that the next does not wait for its sync.
struct Handoff(WeakStore, WaiterId);

impl Handoff {
    fn at_commit(self, txn: &Txn<'_>) {
        let signal = Arc::<Signal>::default();
        signal.wake_when_raised(&Arc::new(self).into());
        txn.raise_at_commit(signal);
    }
}

impl Wake for Handoff {
    fn wake(self: Arc<Self>) {
        if let Some(store) = self.0.upgrade() {
            store.0.lines.leave(self.1).iter().for_each(|next| next.raise_and_wake());
        }
    }
}

enum Unfinished {
    NotYet(Option<Box<Reads>>),
    Failed(Error),
}

impl From<Error> for Unfinished {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Store {
    /// Runs `body` as a [transaction](Self::transact) until it returns `Some`.
    ///
    /// A run that returns `None` is rolled back. The next one comes when a key that it used changes
    /// or expires, or at the time given to [`Txn::retry_at`]. A `body` that owns a clone of the
    /// store keeps it open. Many waits that compete for one thing should [`Txn::join_line`].
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let full = store.wait_for(|tx| Ok((tx.counter("players").get()? >= 2).then_some("start")));
    /// let host = std::thread::spawn(|| full.wait());
    /// store.counter("players").incr(2)?;
    /// assert_eq!(host.join().unwrap()?, "start");
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn wait_for<T>(
        &self,
        body: impl Fn(&Txn<'_>) -> Result<Option<T>> + Send + 'static,
    ) -> Wait<T> {
        Wait::new(self.downgrade(), move |waiter| {
            let (store, waiter) = (waiter.store()?, RefCell::new(waiter));
            let outcome = store.try_transact(|txn| {
                let waiter = &mut **waiter.borrow_mut();
                txn.track_reads(Some(Box::new(Reads::new(&store.0, waiter))));
                let Some(done) = body(txn)? else {
                    let reads = txn.track_reads(None);
                    reads.iter().for_each(|reads| reads.observe(&store.0, waiter));
                    return Err(Unfinished::NotYet(reads));
                };
                if let Some(id) = waiter.id.filter(|_| store.0.family.journal.get().is_some()) {
                    Handoff(store.downgrade(), id).at_commit(txn);
                }
                Ok(done)
            });
            match outcome {
                Ok(done) => Ok(Some(done)),
                Err(Unfinished::NotYet(reads)) => {
                    let waiter = waiter.into_inner();
                    reads.into_iter().for_each(|reads| reads.line_up(&store.0, waiter));
                    Ok(None)
                }
                Err(Unfinished::Failed(error)) => Err(error),
            }
        })
    }
}
