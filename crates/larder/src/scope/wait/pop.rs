//! Waiting in line to take something out of a key.

use super::waiter::{Next, Waiter};
use crate::engine::{Entered, Shared, Slot, View};
use crate::keyspace::{Entry, KeyName};
use crate::notify::{Interest, LineKind, LineName, Place};
use crate::scope::access::Access;
use crate::{Blob, Kind, Result, Store, Wait};
use std::cell::Cell;

/// Before a thread gets in line it lets a busy producer get ahead, and looks again.
const LOOKS_BEFORE_JOINING: u32 = 4;
const SPINS_BETWEEN_LOOKS: u32 = 128;

/// One attempt to pop: keys in order of preference, and on which of them someone else is ahead.
#[derive(Clone, Copy)]
pub(crate) struct Pop<'a> {
    pub(crate) keys: &'a [KeyName],
    kind: Kind,
    is_in_line: bool,
    /// Empty if no one is ahead on any key.
    is_behind: &'a [bool],
    /// Is told the place of the key for whose sake a later key's items were left alone.
    held_back_by: Option<&'a Cell<Option<usize>>>,
}

impl<'a> Pop<'a> {
    /// That of a call which is in no line, on `keys` that hold values of `kind`.
    #[inline]
    pub(crate) fn at_once(keys: &'a [KeyName], kind: Kind) -> Self {
        Self { keys, kind, is_in_line: false, is_behind: &[], held_back_by: None }
    }

    /// Whether to leave a key alone. Another type is an error to a newcomer, but as in Redis, a pop
    /// that is in line waits for it to go.
    #[inline]
    pub(crate) fn passes_over(self, view: View<'_>) -> bool {
        self.is_in_line && view.entry().map(Entry::kind) != Some(self.kind)
    }

    /// Runs `pop` on `key`, unless that is to be passed over.
    #[inline]
    pub(crate) fn on_key<T: Default>(
        self,
        scope: &impl Access,
        key: &KeyName,
        pop: impl Fn(&mut Slot<'_>) -> Result<T>,
    ) -> Result<T> {
        scope.write(
            key,
            |slot| if self.passes_over(slot.view()) { Ok(T::default()) } else { pop(slot) },
        )
    }

    /// Pops from the first key that has items, unless someone ahead has yet to take a share of them.
    pub(crate) fn pop_first<T>(
        self,
        scope: &impl Access,
        pop: impl Fn(&mut Slot<'_>) -> Result<Vec<T>>,
    ) -> Result<Option<(Blob, Vec<T>)>> {
        let is_own = |place| self.is_behind.get(place) != Some(&true);
        scope.write_many(self.keys, |tx| {
            let mut first_shared = None;
            for (place, key) in self.keys.iter().enumerate() {
                if is_own(place) && first_shared.is_none() {
                    let items = self.on_key(tx, key, &pop)?;
                    if !items.is_empty() {
                        return Ok(Some((key.to_blob(), items)));
                    }
                } else if tx.read(key, |view| Ok(view.entry().map(Entry::kind)))? == Some(self.kind)
                {
                    if is_own(place) {
                        self.held_back_by.inspect(|by| by.set(first_shared));
                        break;
                    }
                    first_shared.get_or_insert(place);
                }
            }
            Ok(None)
        })
    }
}

impl Store {
    /// Waits until `take` finds something in `keys`, which hold values of `kind`.
    ///
    /// `take` is called only while no one is ahead on at least one of them.
    #[inline]
    pub(crate) fn wait_in_line<T>(
        &self,
        keys: impl AsRef<[KeyName]> + Send + 'static,
        kind: Kind,
        take: impl Fn(&Self, Pop<'_>) -> Result<Option<T>> + Send + 'static,
    ) -> Wait<T> {
        Wait::new(self.downgrade(), move |waiter| {
            let (store, keys) = (waiter.store()?, keys.as_ref());
            let pop = Pop { is_in_line: waiter.id.is_some(), ..Pop::at_once(keys, kind) };
            if waiter.next == Next::GiveUp {
                return take(&store, pop);
            }
            let id = match waiter.id {
                Some(id) => id,
                None => {
                    let looks = if waiter.next == Next::Park { LOOKS_BEFORE_JOINING } else { 1 };
                    for look in (0..looks).take_while(|_| no_one_waits(&store.0, keys)) {
                        (0..look * SPINS_BETWEEN_LOOKS).for_each(|_| std::hint::spin_loop());
                        if let Some(taken) = take(&store, pop)? {
                            return Ok(Some(taken));
                        }
                    }
                    if holds_another_kind(&store.0, keys, kind)?
                        && let Some(taken) = take(&store, pop)?
                    {
                        return Ok(Some(taken));
                    }
                    waiter.stand_in(&store.0, keys.iter().map(|key| place(key, kind)).collect())
                }
            };
            let is_behind = &store.0.lines.where_behind(id);
            let pop = Pop { is_in_line: true, is_behind, ..pop };
            take_in_line(&store.0, pop, waiter, |pop| take(&store, pop))
        })
    }
}

/// A key that holds this wait back can run out before its line moves, so it is watched meanwhile.
/// No one can wait in a circle: whoever is ahead is held back only by those who came earlier still.
fn take_in_line<T>(
    shared: &Shared,
    pop: Pop<'_>,
    waiter: &mut Waiter,
    take: impl Fn(Pop<'_>) -> Result<Option<T>>,
) -> Result<Option<T>> {
    // The first in line on a lone key has the right registration from its last attempt.
    if pop.is_behind != [false] || waiter.registrations.is_empty() {
        waiter.keep_registrations(shared, 0);
        for (key, _) in pop.keys.iter().zip(pop.is_behind).filter(|(_, is_behind)| !**is_behind) {
            observe(shared, key, Interest::Holds(pop.kind), waiter)?;
        }
    }
    let (led, mut watched) = (waiter.registrations.len(), None);
    if led == 0 {
        return Ok(None);
    }
    loop {
        let held_back_by = Cell::new(None);
        let taken = take(Pop { held_back_by: Some(&held_back_by), ..pop })?;
        match held_back_by.get() {
            Some(place) if taken.is_none() && watched != Some(place) => {
                waiter.keep_registrations(shared, led);
                observe(shared, &pop.keys[place], Interest::Any, waiter)?;
                watched = Some(place);
            }
            _ => return Ok(taken),
        }
    }
}

fn place(key: &KeyName, kind: Kind) -> Place {
    let line = LineName { hash: key.hash().0, kind: LineKind::Contents(kind), name: key.to_blob() };
    Place { line, rank: 0 }
}

#[inline]
fn no_one_waits(shared: &Shared, keys: &[KeyName]) -> bool {
    keys.iter().all(|key| !shared.lines.may_hold(key.hash().0))
}

fn holds_another_kind(shared: &Shared, keys: &[KeyName], kind: Kind) -> Result<bool> {
    Entered::refuse(shared);
    keys.iter().try_fold(false, |found, key| {
        let (name, stripe) = (key.checked()?, shared.lock_of(key.hash()).read());
        Ok(found || stripe.find(name).is_some_and(|entry| entry.kind() != kind))
    })
}

fn observe(shared: &Shared, key: &KeyName, interest: Interest, waiter: &mut Waiter) -> Result<()> {
    let name = key.checked()?;
    waiter.observe(shared, shared.stripe_of(name.hash), name, interest);
    Ok(())
}
