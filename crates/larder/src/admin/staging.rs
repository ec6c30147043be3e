//! Building keys aside, to add them all in one commit.

use super::frozen::Frozen;
use crate::base::{Action, Deadline, Reading, StoreClock};
use crate::engine::{Dice, Handle, Settings, Shared, Slot};
use crate::keyspace::{Entry, Stripe};
use crate::scope::Access;
use crate::{Blob, Error, ErrorKind, Maintenance, Result, Store, Time, Txn};
use std::ops::Deref;

/// A store in which keys are built aside, until a transaction [adopts](Txn::adopt) them.
///
/// Building them holds none of the other store's locks, and giving up leaves no trace there. It has
/// one stripe, no limits and no upkeep thread, so each thread that builds should have its own.
///
/// # Examples
/// ```
/// let store = larder::Store::new();
/// let staging = store.staging();
/// staging.list("primes").push_back_many([2, 3, 5])?;
/// assert!(store.is_empty());
/// store.transact(|tx| tx.adopt(&staging))?;
/// assert_eq!(store.list("primes").len()?, 3);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Debug)]
pub struct Staging(Store);

impl Deref for Staging {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.0
    }
}

impl Store {
    /// An empty [`Staging`] with this store's clock and seed.
    #[must_use]
    pub fn staging(&self) -> Staging {
        let seed = self.0.seed;
        let settings = Settings {
            seed,
            dice: self.0.dice.as_ref().map(|_| Dice::new(seed)),
            clock: StoreClock::new(self.clock().clone()),
            maintenance: Maintenance::Manual,
        };
        Staging(Self(Handle::of_root(Shared::open(settings, vec![Stripe::new(seed)]))))
    }
}

impl Txn<'_> {
    /// Adds every key of `staging`, with its deadlines and retention, in the namespaces inside too.
    ///
    /// Takes O(1) time for each key, since the two share its value as after a copy. For more than a
    /// few keys, start the transaction with [`AllKeys`](crate::AllKeys).
    ///
    /// # Errors
    /// [`ErrorKind::AlreadyExists`] if one of the keys exists, and [`ErrorKind::NotStorable`] in a
    /// durable store for an object that it cannot keep. Either way none of them is added.
    pub fn adopt(&self, staging: &Staging) -> Result<()> {
        let frozen = Frozen::new(staging.shared());
        self.write_many(&[], |tx| {
            frozen.keyspaces.iter().try_for_each(|keyspace| {
                within(tx, &keyspace.path, &|tx| {
                    // A namespace may have a clock of its own, on either side.
                    let is_on_same_clock =
                        keyspace.own_clocks.is_empty() && tx.shared().clock.is(staging.clock());
                    let then = (!is_on_same_clock).then(|| keyspace.now());
                    keyspace.live().try_for_each(|entry| {
                        tx.write(&tx.name(entry.key()), |slot| adopt(slot, entry, then))
                    })
                })
            })
        })
    }
}

fn within(tx: &Txn<'_>, path: &[Blob], body: &dyn Fn(&Txn<'_>) -> Result<()>) -> Result<()> {
    match path {
        [] => body(tx),
        [name, rest @ ..] => within(&tx.namespace(name), rest, body),
    }
}

/// If `entry` was on another clock, each TTL gets the time that it had left `then`.
fn adopt(slot: &mut Slot<'_>, entry: &Entry, then: Option<Reading>) -> Result<()> {
    if slot.exists() {
        return Err(Error::new(ErrorKind::AlreadyExists, "it exists already"));
    }
    entry.value().map_or(Ok(()), |value| slot.check_storable(value, entry.retention()))?;
    let moved = |deadline: Deadline| match (deadline.time(), then) {
        (Time::Steady(_), Some(then)) => {
            Deadline::steady(slot.now().steady + then.time_until(deadline))
        }
        _ => slot.resolve(Deadline::expiry(Some(deadline))).unwrap_or(deadline),
    };
    let moved = entry.is_timed().then(|| entry.with_moved_deadlines(&moved)).flatten();
    slot.stand_for(Action::Restore);
    slot.put_foreign_copy(moved.as_ref().unwrap_or(entry));
    Ok(())
}
