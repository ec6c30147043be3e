//! Building keys aside, to add them all in one commit.

use crate::base::{Action, Deadline, Reading, StoreClock};
use crate::engine::{Dice, Handle, Pins, Settings, Shared, Slot};
use crate::keyspace::{Entry, Stripe, spread};
use crate::scope::Access;
use crate::{Blob, Error, ErrorKind, Result, Store, Time, Txn};
use std::ops::Deref;

/// A store in which keys are built aside, until a transaction [adopts](Txn::adopt) them.
///
/// Building them holds none of the other store's locks, and giving up leaves no trace there. It has
/// no limits.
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

impl Staging {
    /// Whether several threads may fill it. That makes the order of iteration a matter of chance,
    /// which a seed promises that it is not.
    pub fn allows_any_order(&self) -> bool {
        self.0.0.dice.is_none()
    }
}

impl Deref for Staging {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.0
    }
}

impl Store {
    /// An empty [`Staging`] with this store's clock, seed, stripes and kind of maintenance.
    #[must_use]
    pub fn staging(&self) -> Staging {
        let seed = self.0.seed;
        let settings = Settings {
            seed,
            dice: self.0.dice.as_ref().map(|_| Dice::new(seed)),
            clock: StoreClock::new(self.clock().clone()),
            maintenance: self.0.maintenance(),
        };
        let stripes = (0..self.stripes()).map(|_| Stripe::new(seed)).collect();
        Staging(Self(Handle::of_root(Shared::open(settings, stripes))))
    }
}

impl Txn<'_> {
    /// Adds every key of `staging`, with its deadlines and retention, in the namespaces inside too.
    ///
    /// Takes O(1) time for each key, since the two share its value as after a copy. For more than a
    /// few keys, start the transaction with [`AllKeys`](crate::AllKeys). An empty store with no log
    /// and no subscribers to events then takes them in the time of a [fork](Store::fork).
    ///
    /// # Errors
    /// [`ErrorKind::AlreadyExists`] if one of the keys exists, and [`ErrorKind::NotStorable`] in a
    /// durable store for an object that it cannot keep. Either way none of them is added.
    pub fn adopt(&self, staging: &Staging) -> Result<()> {
        let (root, pins) = (staging.shared(), Pins::default());
        let keyspaces = root.read_tree(&pins).into_iter().filter_map(|(shared, stripes)| {
            let has_keys = stripes.iter().any(|stripe| !stripe.table().is_empty());
            has_keys.then(|| (shared, Vec::from_iter(stripes.iter().map(|stripe| stripe.fork()))))
        });
        let keyspaces: Vec<_> = keyspaces.collect();
        self.write_many(&[], |tx| {
            keyspaces.iter().try_for_each(|(source, stripes)| {
                within(tx, &source.path_from(root.id), &|tx| tx.adopt_own_keys(source, stripes))
            })
        })
    }

    fn adopt_own_keys(&self, source: &Shared, stripes: &[Stripe]) -> Result<()> {
        let (shared, then) = (self.shared(), source.clock.read());
        // A namespace may have a clock of its own, on either side.
        let is_on_same_clock = shared.clock.is(&source.clock);
        if is_on_same_clock
            && shared.seed == source.seed
            && let Some(mut share) = self.if_all_is_held()
            && let share = &mut *share
            && share.writes.can_take_whole(shared, &share.held)
        {
            let copies = stripes.iter().map(Stripe::fork).collect();
            let copies = spread(copies, shared.stripes.len(), shared.seed);
            share.writes.replace_stripes(shared, &mut share.held, copies);
            return Ok(());
        }
        let entries = stripes.iter().flat_map(|stripe| stripe.table().iter());
        entries.filter(|entry| entry.is_live_at(then)).try_for_each(|entry| {
            let then = (!is_on_same_clock).then_some(then);
            self.write(&self.name(entry.key()), |slot| adopt(slot, entry, then))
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
