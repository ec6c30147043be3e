//! Point-in-time copies, and what is read from one.

use super::frozen::Frozen;
use crate::base::sync::RwLockReadGuard;
use crate::engine::{Contents, Handle, Pin, Pins, Settings, Shared, Tree, encode_path};
use crate::keyspace::Stripe;
use crate::value::Digester;
use crate::{Clock, Digest, Kind, Limits, Store};
use std::collections::BTreeMap;

impl Store {
    /// An independent copy of every key at one instant, made in microseconds whatever the size.
    ///
    /// The two share memory until they are written to; while a fork lives, scattered writes can
    /// nearly double it. A fork has the same clock and settings, and no watches, waits,
    /// timers or subscribers. It has a copy of each namespace inside, which adds a microsecond or
    /// two for each, and is itself a root. If keys have deadlines, it starts an upkeep thread of its
    /// own, as any store does.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.counter("turn").set(1)?;
    /// let saved = store.fork();
    /// store.counter("turn").incr(1)?;
    /// assert_eq!(saved.counter("turn").get()?, 1);
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[must_use]
    pub fn fork(&self) -> Self {
        self.fork_on(None).with_upkeep()
    }

    /// [`fork`](Self::fork) on another clock, such as a [`ManualClock`](crate::ManualClock) of its own.
    ///
    /// The fork's steady time goes on from this store's, and its date is that clock's.
    #[must_use]
    pub fn fork_with_clock(&self, clock: impl Into<Clock>) -> Self {
        self.fork_on(Some(clock.into())).with_upkeep()
    }

    /// A fork that lasts must reclaim the keys whose deadlines it has inherited.
    fn with_upkeep(self) -> Self {
        self.0.family.upkeep.ring_if_needed(&self.0);
        self
    }

    pub(super) fn fork_on(&self, clock: Option<Clock>) -> Self {
        let pins = Pins::default();
        self.fork_of(self.0.read_tree(&pins), clock)
    }

    /// A fork that has none of the namespaces inside.
    pub(super) fn fork_own_keys(&self) -> Self {
        self.fork_of(vec![(&self.0, self.0.read_all())], None)
    }

    fn fork_of(&self, tree: Tree<'_, RwLockReadGuard<'_, Stripe>>, clock: Option<Clock>) -> Self {
        let copies = tree.iter().map(|(shared, stripes)| {
            let contents = Contents {
                stripes: stripes.iter().map(|stripe| stripe.fork()).collect(),
                clock: (shared.has_own_clock() && shared.id != self.0.id)
                    .then(|| shared.clock.fork(None)),
                dice: shared.dice.as_ref().map(|dice| dice.fork()),
            };
            (*shared, contents)
        });
        let (copies, clock): (Vec<_>, _) = (copies.collect(), self.0.clock.fork(clock));
        let is_limited =
            tree.iter().any(|(_, stripes)| stripes.iter().any(|one| one.policy().is_some()));
        drop(tree);
        let mut copies = copies.into_iter();
        let (_, Contents { stripes, dice, .. }) = copies.next().expect("a tree has its top");
        let settings =
            Settings { seed: self.0.seed, dice, clock, maintenance: self.0.maintenance() };
        let fork = Self(Handle::of_root(Shared::open(settings, stripes)));
        let mut made = BTreeMap::from([(self.0.id, Pin::again(&fork.0))]);
        for (shared, contents) in copies {
            let (Some(parent), Some(name)) = (shared.parent(), shared.name()) else { continue };
            let copy = made[&parent.id].adopt(name, contents);
            copy.limit.configure(shared.limits());
            made.insert(shared.id, copy);
        }
        fork.0.family.serials.continue_from(&self.0.family.serials);
        let limits = self.limits();
        if is_limited || limits != Limits::default() {
            fork.0.install_limits(limits);
        }
        fork.set_slow_threshold(self.slow_threshold());
        drop(made);
        fork
    }

    /// A fingerprint of the live keys at one instant, with their values, deadlines and retention.
    /// It covers the namespaces inside.
    ///
    /// Seeds, stripes, encodings and the order of writes make no difference, and objects are left
    /// out. Takes O(n) time in the size of the data, without blocking writers.
    pub fn digest(&self) -> Digest {
        let keyspaces = Frozen::new(&self.0).keyspaces;
        let mut digester = Digester::new(keyspaces[0].now());
        for mut keyspace in keyspaces {
            let path = encode_path(&keyspace.path);
            digester.set_now(keyspace.now());
            keyspace.drain(|_, entry| {
                if entry.kind() != Kind::Object {
                    digester.add(|digester| {
                        digester.bytes(&path);
                        entry.digest(digester);
                    });
                }
            });
        }
        digester.finish()
    }
}
