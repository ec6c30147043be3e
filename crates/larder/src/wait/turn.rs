//! Waiting in line to take something out of a key.
//!
//! A change wakes only the first in line, who wakes the next on leaving, for whatever reason.

use super::seat::Next;
use super::{Interest, Seat, Wait};
use crate::keyspace::KeyName;
use crate::scope::{Entered, KeyNames};
use crate::store::Shared;
use crate::{Kind, Result, Store};

/// Before a thread gets in line it lets a busy producer get ahead, and looks again.
const LOOKS_BEFORE_JOINING: u32 = 4;
const SPINS_BETWEEN_LOOKS: u32 = 128;

impl Store {
    /// Waits until `take` finds something in `keys`, which hold values of `kind`.
    ///
    /// `take` is given those of `keys`, in order and at least one, on which no one is ahead.
    #[inline]
    pub(crate) fn wait_in_line<T>(
        &self,
        keys: impl AsRef<[KeyName]> + Send + 'static,
        kind: Kind,
        take: impl Fn(&Self, &[KeyName]) -> Result<Option<T>> + Send + 'static,
    ) -> Wait<T> {
        Wait::new(self.downgrade(), move |seat| {
            let (store, keys) = (seat.store()?, keys.as_ref());
            if seat.next == Next::GiveUp {
                return take(&store, keys);
            }
            if seat.tickets.is_empty() {
                let looks = if seat.next == Next::Park { LOOKS_BEFORE_JOINING } else { 1 };
                for look in (0..looks).take_while(|_| no_one_waits(&store.0, keys)) {
                    (0..look * SPINS_BETWEEN_LOOKS).for_each(|_| std::hint::spin_loop());
                    if let Some(taken) = take(&store, keys)? {
                        return Ok(Some(taken));
                    }
                }
                // Those in line sleep through a change of type, but a newcomer is told of it.
                if holds_another_kind(&store.0, keys, kind)?
                    && let Some(taken) = take(&store, keys)?
                {
                    return Ok(Some(taken));
                }
                join(&store.0, keys, kind, seat)?;
            }
            let mine = whose_turn_it_is(&store.0, keys, seat);
            if mine.is_empty() { Ok(None) } else { take(&store, &mine) }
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

fn whose_turn_it_is(shared: &Shared, keys: &[KeyName], seat: &Seat) -> KeyNames {
    let places = keys.iter().zip(&seat.tickets);
    let first =
        places.filter(|(_, ticket)| shared.shards[ticket.stripe].observers.is_first(ticket));
    first.map(|(key, _)| key.clone()).collect()
}

fn join(shared: &Shared, keys: &[KeyName], kind: Kind, seat: &mut Seat) -> Result<()> {
    for key in keys {
        let name = key.checked()?;
        seat.join(shared, shared.stripe_of(name.hash), name, Interest::Turn(kind));
    }
    Ok(())
}
