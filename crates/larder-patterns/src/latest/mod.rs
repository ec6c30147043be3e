//! The newest items of a feed.

mod within;

pub use within::LatestWithin;

use crate::joined::Joined;
use crate::namespace::Namespace;
use larder::{Blob, Result, Scope, Store, ToBytes};
use std::time::Duration;

/// The newest items of a feed, up to a capacity: recent comments, or what a user last viewed.
///
/// It is cheap to make, so a feed for each user is a name such as `("viewed", user)`. Each call is
/// atomic. Costs are for n items, of which a call returns k.
///
/// # Errors
/// Every method fails with [`InvalidArgument`](larder::ErrorKind::InvalidArgument) if a setting is
/// bad, and passes on the store's errors.
///
/// # Examples
/// ```
/// let news = larder_patterns::Latest::builder(&larder::Store::new(), "news").capacity(2).build();
/// for headline in ["rain", "sun", "snow"] {
///     news.push(headline)?;
/// }
/// assert_eq!(news.newest(10)?, ["snow", "sun"]);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Latest {
    store: Store,
    key: Namespace,
    capacity: Option<usize>,
    keep: Option<Duration>,
    is_distinct: bool,
}

/// Sets up a [`Latest`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LatestBuilder(Latest);

impl LatestBuilder {
    /// How many items stay. Not zero.
    ///
    /// A handle without one lets a feed grow to 100 items. It reads all of a longer one, and does not
    /// shorten it.
    pub fn capacity(mut self, items: usize) -> Self {
        self.0.capacity = Some(items);
        self
    }

    /// Removes the feed once nothing has been pushed for this long, which is not zero. By default
    /// it stays for as long as it has items.
    pub fn keep(mut self, keep: Duration) -> Self {
        self.0.keep = Some(keep);
        self
    }

    /// Makes a push of an item that is there already move it to the front. A push then takes O(n)
    /// time.
    pub fn distinct(mut self) -> Self {
        self.0.is_distinct = true;
        self
    }

    /// The feed. Nothing is stored until an item is pushed.
    pub fn build(self) -> Latest {
        self.0
    }
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl Latest {
    /// Sets up the feed called `name`. Feeds of one name on one store share their items.
    pub fn builder(store: &Store, name: impl ToBytes) -> LatestBuilder {
        let (store, key) = (store.clone(), Namespace::new("latest", name));
        LatestBuilder(Self { store, key, capacity: None, keep: None, is_distinct: false })
    }

    /// The same feed, as a part of a transaction on its store.
    pub fn within<'a, S: Scope>(&'a self, scope: &'a S) -> LatestWithin<'a, S> {
        LatestWithin { latest: self, scope: Joined::new(scope, &self.store) }
    }

    /// Adds the newest item, and drops the oldest if the feed is full. Takes O(1) time.
    pub fn push(&self, item: impl ToBytes) -> Result<()> {
        self.within(&self.store).push(item)
    }

    /// The newest `count` items, newest first. Takes O(k) time.
    pub fn newest(&self, count: usize) -> Result<Vec<Blob>> {
        self.within(&self.store).newest(count)
    }

    /// Page `index`, counted from 0, when a page has `items` items. Takes O(log n + k) time.
    pub fn page(&self, index: usize, items: usize) -> Result<Vec<Blob>> {
        self.within(&self.store).page(index, items)
    }

    /// How many items there are. Takes O(1) time.
    pub fn len(&self) -> Result<usize> {
        self.within(&self.store).len()
    }

    /// Whether there are no items. Takes O(1) time.
    pub fn is_empty(&self) -> Result<bool> {
        self.within(&self.store).is_empty()
    }

    /// Removes each occurrence of `item`, and returns whether there was one. Takes O(n) time.
    pub fn remove(&self, item: impl ToBytes) -> Result<bool> {
        self.within(&self.store).remove(item)
    }

    /// Removes every item.
    pub fn clear(&self) -> Result<()> {
        self.within(&self.store).clear()
    }
}
