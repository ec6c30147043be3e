//! Stores inside a store.

use crate::base::{MOST_STRIPES, StoreClock};
use crate::engine::{Entered, Feature, Handle, Journal, Position, Settings, Shape, Shared};
use crate::keyspace::Stripe;
use crate::{Blob, Error, ManualClock, Result, Store, ToBytes};
use std::sync::Arc;

/// Settings for [`Store::namespace_with`]. Whatever is not given stays as it is.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct NamespaceOptions(Shape);

impl NamespaceOptions {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many locks its keys are spread over: by default one, which suits a room or a user.
    ///
    /// It is rounded up to a power of two, from 1 to 65,536. Each takes about 300 bytes.
    pub fn stripes(mut self, count: usize) -> Self {
        self.0.stripes = Some(count.min(MOST_STRIPES).next_power_of_two());
        self
    }

    /// A clock of its own, which the namespaces inside it share. With the first such clock, TTLs keep
    /// the time that they have left. A later one moves the time on to its date, unless that is earlier.
    ///
    /// The namespace keeps the clock for as long as it has keys. If a durable store is opened again,
    /// the namespace's time stands still until it is given a clock again.
    pub fn clock(mut self, clock: ManualClock) -> Self {
        self.0.clock = Some(clock);
        self
    }
}

impl From<ManualClock> for NamespaceOptions {
    fn from(clock: ManualClock) -> Self {
        Self::new().clock(clock)
    }
}

impl Store {
    /// A store inside this one, with keys of its own. Takes O(log n) time for n namespaces.
    ///
    /// It has its own [`len`](Self::len), scans, events and [limits](Self::set_limits). It shares this
    /// store's log, upkeep, channels and clock, and counts against its limits. A transaction of this
    /// store reaches it through [`Txn::namespace`](crate::Txn::namespace).
    ///
    /// It needs no creating, and it is gone, with its settings, once it has neither keys nor handles.
    /// A handle keeps the whole store open. Keep the handle for repeated use.
    ///
    /// Past [`MAX_NAMESPACE_NAME_BYTES`](crate::MAX_NAMESPACE_NAME_BYTES) or
    /// [`MAX_NAMESPACE_DEPTH`](crate::MAX_NAMESPACE_DEPTH) it stays empty, and every write fails with
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge).
    ///
    /// # Panics
    /// Inside a closure of this store, or of any other in its root.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let room = store.namespace(("room", 7));
    /// room.counter("round").set(1)?;
    /// assert_eq!((store.len(), room.len()), (0, 1));
    /// assert_eq!(store.namespaces(), ["room:7"]);
    /// room.clear()?;
    /// assert!(store.namespaces().is_empty());
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "SELECT")]
    #[must_use]
    pub fn namespace(&self, name: impl ToBytes) -> Self {
        self.namespace_with(name, NamespaceOptions::new())
            .unwrap_or_else(|error| self.refusing(error))
    }

    /// [`namespace`](Self::namespace), with more stripes or a clock of its own.
    ///
    /// Changing the stripes of one that has n keys takes O(n) time.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) for a name or depth past the limits.
    /// [`ErrorKind::InvalidArgument`](crate::ErrorKind::InvalidArgument) if it has other settings and
    /// is in use: by a handle, wait, subscription, timer or checkpoint of it or of one inside it.
    pub fn namespace_with(
        &self,
        name: impl ToBytes,
        options: impl Into<NamespaceOptions>,
    ) -> Result<Self> {
        let (name, options) = (name.to_blob(), options.into());
        self.0.check_child(&name)?;
        self.0.open_child_with(&name, &options.0).map(|child| Self(Handle::of(&child)))
    }

    /// The names of the namespaces directly inside, in order, that have keys in or inside them.
    pub fn namespaces(&self) -> Vec<Blob> {
        Entered::refuse(&self.0);
        let children = self.0.children().into_iter().filter(|child| child.holds_keys());
        children.filter_map(|child| child.name().cloned()).collect()
    }

    /// How many locks its keys are spread over.
    pub fn stripes(&self) -> usize {
        self.0.stripes.len()
    }

    /// An empty store in which every write fails with `error`.
    #[cold]
    fn refusing(&self, error: Error) -> Self {
        let (seed, clock) = (self.0.seed, StoreClock::new(self.clock().clone()));
        let settings = Settings { seed, dice: None, clock, maintenance: self.0.maintenance() };
        let shared = Shared::open(settings, vec![Stripe::new(seed)]);
        shared.family.journal.get_or_init(|| Arc::new(Refusal(error)));
        shared.features.turn_on(Feature::Journal);
        Self(Handle::of_root(shared))
    }
}

/// A journal that admits nothing.
struct Refusal(Error);

impl Journal for Refusal {
    fn admit(&self) -> Result<()> {
        Err(self.0.clone())
    }

    fn append(&self, _: &[u8]) -> Option<Position> {
        None
    }

    fn wait(&self, _: Position) -> Result<()> {
        self.admit()
    }

    fn wait_until_written(&self, _: Position) -> Result<()> {
        self.admit()
    }

    fn sync(&self) -> Result<()> {
        self.admit()
    }
}
