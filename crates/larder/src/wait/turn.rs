//! Waiting in line to take something out of a key.
//!
//! A change wakes only the first in line, who wakes the next on leaving, for whatever reason.

use super::seat::Next;
use super::{Interest, Seat, Wait};
use crate::keyspace::{Entry, KeyName};
use crate::scope::{Access, Entered};
use crate::slot::Slot;
use crate::store::Shared;
use crate::{Blob, Kind, Result, Store};
use smallvec::SmallVec;
use std::cell::Cell;

/// Before a thread gets in line it lets a busy producer get ahead, and looks again.
const LOOKS_BEFORE_JOINING: u32 = 4;
const SPINS_BETWEEN_LOOKS: u32 = 128;

/// Keys in order of preference, and on which of them it is someone else's turn.
#[derive(Clone, Copy)]
pub(crate) struct Turn<'a> {
    pub(crate) keys: &'a [KeyName],
    kind: Kind,
    /// Empty if no one is ahead on any key.
    is_behind: &'a [bool],
    /// Is told the place of the key for whose sake a later key's items were left alone.
    held_back_by: Option<&'a Cell<Option<usize>>>,
}

impl<'a> Turn<'a> {
    /// The turn of a call that is in no line, on `keys` that hold values of `kind`.
    #[inline]
    pub(crate) fn at_once(keys: &'a [KeyName], kind: Kind) -> Self {
        Self { keys, kind, is_behind: &[], held_back_by: None }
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
                    let items = tx.write(key, &pop)?;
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
        take: impl Fn(&Self, Turn<'_>) -> Result<Option<T>> + Send + 'static,
    ) -> Wait<T> {
        Wait::new(self.downgrade(), move |seat| {
            let (store, keys) = (seat.store()?, keys.as_ref());
            let at_once = Turn::at_once(keys, kind);
            if seat.next == Next::GiveUp {
                return take(&store, at_once);
            }
            if seat.tickets.is_empty() {
                let looks = if seat.next == Next::Park { LOOKS_BEFORE_JOINING } else { 1 };
                for look in (0..looks).take_while(|_| no_one_waits(&store.0, keys)) {
                    (0..look * SPINS_BETWEEN_LOOKS).for_each(|_| std::hint::spin_loop());
                    if let Some(taken) = take(&store, at_once)? {
                        return Ok(Some(taken));
                    }
                }
                // Those in line sleep through a change of type, but a newcomer is told of it.
                if holds_another_kind(&store.0, keys, kind)?
                    && let Some(taken) = take(&store, at_once)?
                {
                    return Ok(Some(taken));
                }
                join(&store.0, keys, Interest::Turn(kind), seat)?;
            }
            take_in_line(&store.0, at_once, seat, |turn| take(&store, turn))
        })
    }
}

/// A key that holds this wait back can run out before its line moves, so it is watched meanwhile.
/// No one can wait in a circle: whoever is ahead is held back only by a line joined earlier.
fn take_in_line<T>(
    shared: &Shared,
    turn: Turn<'_>,
    seat: &mut Seat,
    take: impl Fn(Turn<'_>) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let (keys, mut watched) = (turn.keys, None);
    seat.leave_from(shared, keys.len());
    let is_behind = where_behind(shared, seat);
    if !is_behind.contains(&false) {
        return Ok(None);
    }
    loop {
        let held_back_by = Cell::new(None);
        let taken =
            take(Turn { is_behind: &is_behind, held_back_by: Some(&held_back_by), ..turn })?;
        match held_back_by.get() {
            Some(place) if taken.is_none() && watched != Some(place) => {
                seat.leave_from(shared, keys.len());
                join(shared, &keys[place..=place], Interest::Any, seat)?;
                watched = Some(place);
            }
            _ => return Ok(taken),
        }
    }
}

#[inline]
fn no_one_waits(shared: &Shared, keys: &[KeyName]) -> bool {
    keys.iter().all(|key| shared.shard(key.hash()).observers.is_empty())
}

fn holds_another_kind(shared: &Shared, keys: &[KeyName], kind: Kind) -> Result<bool> {
    Entered::refuse(shared);
    keys.iter().try_fold(false, |found, key| {
        let stripe = shared.shard(key.hash()).read();
        Ok(found || stripe.find(key.checked()?).is_some_and(|entry| entry.kind() != kind))
    })
}

fn where_behind(shared: &Shared, seat: &Seat) -> SmallVec<[bool; 8]> {
    let places = seat.tickets.iter();
    places.map(|ticket| !shared.shards[ticket.stripe].observers.is_first(ticket)).collect()
}

fn join(shared: &Shared, keys: &[KeyName], interest: Interest, seat: &mut Seat) -> Result<()> {
    for key in keys {
        let name = key.checked()?;
        seat.join(shared, shared.stripe_of(name.hash), name, interest);
    }
    Ok(())
}
