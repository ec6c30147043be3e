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
}

impl<'a> Turn<'a> {
    /// The turn of a call that is in no line, on `keys` that hold values of `kind`.
    #[inline]
    pub(crate) fn at_once(keys: &'a [KeyName], kind: Kind) -> Self {
        Self { keys, kind, is_behind: &[] }
    }

    /// Pops from the first key that has items, unless someone ahead has yet to take a share of them.
    pub(crate) fn pop_first<T>(
        self,
        scope: &impl Access,
        pop: impl Fn(&mut Slot<'_>) -> Result<Vec<T>>,
    ) -> Result<Option<(Blob, Vec<T>)>> {
        scope.write_many(self.keys, |tx| {
            for (place, key) in self.keys.iter().enumerate() {
                if self.is_behind.get(place) != Some(&true) {
                    let items = tx.write(key, &pop)?;
                    if !items.is_empty() {
                        return Ok(Some((key.to_blob(), items)));
                    }
                } else if tx.read(key, |view| Ok(view.entry().map(Entry::kind)))? == Some(self.kind)
                {
                    break;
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
            let is_behind = where_behind(&store.0, keys, seat);
            let Some(last_own) = is_behind.iter().rposition(|behind| !behind) else {
                return Ok(None);
            };
            // An earlier key that holds this wait back can run out before its line moves. No one
            // can wait in a circle: whoever is ahead is held back only by a line joined earlier.
            if seat.tickets.len() == keys.len() && is_behind[..last_own].contains(&true) {
                join(&store.0, keys, Interest::Any, seat)?;
            }
            take(&store, Turn { is_behind: &is_behind, ..at_once })
        })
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

fn where_behind(shared: &Shared, keys: &[KeyName], seat: &Seat) -> SmallVec<[bool; 8]> {
    let places = seat.tickets[..keys.len()].iter();
    places.map(|ticket| !shared.shards[ticket.stripe].observers.is_first(ticket)).collect()
}

fn join(shared: &Shared, keys: &[KeyName], interest: Interest, seat: &mut Seat) -> Result<()> {
    for key in keys {
        let name = key.checked()?;
        seat.join(shared, shared.stripe_of(name.hash), name, interest);
    }
    Ok(())
}
