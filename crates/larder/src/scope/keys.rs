//! Calls on the whole keyspace: counting, clearing, scanning and random picks.

use super::Access;
use crate::base::{ITEMS_A_PAGE, Moment};
use crate::engine::{Entered, Shared, reclaim_keys};
use crate::keyspace::{Entry, Life, Stripe};
use crate::{AllKeys, Blob, Cursor, Kind, Page, Result, Store, ToBytes, Txn};
use larder_collections::glob::Glob;
use std::ops::Deref;

/// Which keys a scan returns. The default is all.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct KeyFilter {
    pattern: Option<Glob>,
    kind: Option<Kind>,
}

impl KeyFilter {
    /// A filter that lets every key through.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only keys that match `pattern`, with Redis's `*`, `?`, `[a-c]`, `[^a]` and `\`.
    ///
    /// Put a user's text through [`escape_pattern`](crate::escape_pattern) first.
    #[doc(alias = "MATCH")]
    pub fn matching(self, pattern: impl ToBytes) -> Self {
        Self { pattern: Some(pattern.with_bytes(Glob::new)), ..self }
    }

    /// Only keys of this type.
    pub fn kind(self, kind: Kind) -> Self {
        Self { kind: Some(kind), ..self }
    }
}

fn is_live(entry: &Entry, shared: &Shared, stripe: usize, now: &Moment) -> bool {
    let Life::Dead(deadline) = entry.life(now, &shared.clock) else { return true };
    shared.stripes[stripe].see_passed(deadline);
    false
}

/// A cursor is a stripe above a position in that stripe's table.
fn scan_page<G: Deref<Target = Stripe>>(
    shared: &Shared,
    now: &Moment,
    stripe_at: impl Fn(usize) -> G,
    (cursor, count): (Cursor, usize),
    filter: &KeyFilter,
) -> Page<Blob> {
    let (mut cursor, mut wanted) = (u64::from(cursor), count.max(1));
    let stripe_of =
        |cursor: u64| Some((cursor >> 32) as usize).filter(|&index| index < shared.stripes.len());
    let (mut items, mut seen) = (Vec::new(), Vec::new());
    while let Some(index) = stripe_of(cursor).filter(|_| wanted > 0) {
        let next = stripe_at(index).scan(cursor as u32, wanted.min(ITEMS_A_PAGE), |entry| {
            wanted = wanted.saturating_sub(1);
            if filter.kind.is_none_or(|kind| kind == entry.kind())
                && is_live(entry, shared, index, now)
            {
                seen.push(Blob::from(entry.key()));
            }
        });
        cursor = ((index as u64) << 32) + next.map_or(1 << 32, u64::from);
        // Outside the lock, since a long pattern can be slow.
        items.extend(
            seen.drain(..)
                .filter(|key| filter.pattern.as_ref().is_none_or(|glob| glob.matches(key))),
        );
    }
    Page { items, next: stripe_of(cursor).map(|_| cursor.into()) }
}

fn random_key(shared: &Shared, now: &Moment, stripes: &[&Stripe]) -> Option<Blob> {
    /// After this many dead keys, most are dead, and a walk is the quicker.
    const PICKS: usize = 100;
    let mut rng = shared.rng();
    let ends = stripes.iter().scan(0, |end, stripe| {
        *end += stripe.table().len();
        Some(*end)
    });
    let ends: Vec<usize> = ends.collect();
    let len = *ends.last().filter(|&&len| len > 0)?;
    let picks = (0..PICKS).filter_map(|_| {
        let rank = rng.usize(..len);
        let index = ends.partition_point(|&end| end <= rank);
        Some((index, stripes[index].table().random(&mut rng)?))
    });
    let walk = stripes
        .iter()
        .enumerate()
        .flat_map(|(index, stripe)| stripe.table().iter().map(move |entry| (index, entry)));
    let (_, entry) =
        picks.chain(walk).find(|&(index, entry)| is_live(entry, shared, index, now))?;
    Some(entry.key().into())
}

impl Store {
    /// The number of keys, with those that have expired and are not yet reclaimed.
    ///
    /// [`Txn::len`] counts only live ones. Takes time in the number of stripes, and holds none
    /// while it waits for another: if several stay busy, it counts them one at a time.
    pub fn len(&self) -> usize {
        let mut len = 0;
        self.0.for_each_stripe(|stripe| len += stripe.table().len());
        len
    }

    /// Whether [`len`](Self::len) is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Deletes every key at once, in the namespaces inside too. Upkeep frees the memory afterwards,
    /// and returns it to the system.
    ///
    /// # Errors
    /// None, on a store in memory.
    #[doc(alias = "FLUSHALL")]
    pub fn clear(&self) -> Result<()> {
        self.transact_on(AllKeys, |tx| tx.clear())
    }

    /// A key, each as likely as any other unless nearly all have expired.
    #[doc(alias = "RANDOMKEY")]
    pub fn random_key(&self) -> Option<Blob> {
        let guards = self.0.read_all();
        random_key(
            &self.0,
            &Moment::default(),
            &guards.iter().map(Deref::deref).collect::<Vec<_>>(),
        )
    }

    /// The keys that match `pattern`, as [`KeyFilter::matching`] reads it, in no particular order.
    ///
    /// It reads a page at a time and holds no lock in between. A key that is there throughout comes
    /// exactly once. Takes O(n) time for n keys in the store.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.string("user:1").set("ann")?;
    /// store.string("page:1").set("home")?;
    /// assert_eq!(store.scan("user:*").collect::<Vec<_>>(), ["user:1"]);
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "KEYS")]
    pub fn scan(&self, pattern: impl ToBytes) -> Scan<'_> {
        self.scan_with(KeyFilter::new().matching(pattern))
    }

    /// [`scan`](Self::scan) with a filter.
    pub fn scan_with(&self, filter: KeyFilter) -> Scan<'_> {
        Scan { store: self, filter, keys: Vec::new(), next: Some(Cursor::START) }
    }

    /// Looks at about `count` keys from `cursor` on, and returns the live ones.
    ///
    /// From [`Cursor::START`] to the last page, a key that is there throughout comes exactly once.
    #[doc(alias = "SCAN")]
    pub fn scan_page(&self, cursor: Cursor, count: usize) -> Page<Blob> {
        self.scan_page_with(cursor, count, &KeyFilter::new())
    }

    /// [`scan_page`](Self::scan_page) with a filter, which applies after `count`.
    pub fn scan_page_with(&self, cursor: Cursor, count: usize, filter: &KeyFilter) -> Page<Blob> {
        Entered::refuse(&self.0);
        scan_page(
            &self.0,
            &Moment::default(),
            |index| self.0.stripes[index].read(),
            (cursor, count),
            filter,
        )
    }
}

/// The iterator of [`Store::scan`].
#[derive(Debug)]
#[must_use = "iterators are lazy"]
pub struct Scan<'a> {
    store: &'a Store,
    filter: KeyFilter,
    keys: Vec<Blob>,
    next: Option<Cursor>,
}

impl Iterator for Scan<'_> {
    type Item = Blob;

    fn next(&mut self) -> Option<Blob> {
        while self.keys.is_empty() {
            let page = self.store.scan_page_with(self.next?, ITEMS_A_PAGE, &self.filter);
            (self.keys, self.next) = (page.items, page.next);
        }
        self.keys.pop()
    }
}

/// These lock every key. In a [`Store::transact_on`] that names its keys they fail with
/// [`ErrorKind::UndeclaredKey`](crate::ErrorKind::UndeclaredKey).
#[expect(clippy::missing_errors_doc, reason = "the block's docs give the one error")]
impl Txn<'_> {
    /// The number of live keys. It reclaims those that have expired first.
    #[doc(alias = "DBSIZE")]
    pub fn len(&self) -> Result<usize> {
        let (shared, state) = (self.shared(), &mut *self.lock_all()?);
        for (held, lock) in state.held.iter_mut().zip(&shared.stripes) {
            reclaim_keys(shared, lock, &mut held.stripe, &mut state.writes);
        }
        Ok(state.held.iter().map(|held| held.stripe.table().len()).sum())
    }

    /// Whether no key is alive.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// As [`Store::clear`].
    pub fn clear(&self) -> Result<()> {
        self.for_each_inside(|share| share.writes.clear(share.shared, &mut share.held))
    }

    /// Deletes the keys that [`len`](Self::len) counts, and leaves the namespaces inside as they are.
    #[doc(alias = "FLUSHDB")]
    pub fn clear_own_keys(&self) -> Result<()> {
        let share = &mut *self.lock_all()?;
        share.writes.clear(share.shared, &mut share.held);
        Ok(())
    }

    /// As [`Store::random_key`].
    pub fn random_key(&self) -> Result<Option<Blob>> {
        let state = self.lock_all()?;
        let stripes: Vec<_> = state.held.iter().map(|held| &*held.stripe).collect();
        Ok(random_key(self.shared(), &state.writes.now, &stripes))
    }

    /// Every key that matches `pattern`, as in [`Store::scan`].
    pub fn scan(&self, pattern: impl ToBytes) -> Result<Vec<Blob>> {
        Ok(self
            .scan_page_with(Cursor::START, usize::MAX, &KeyFilter::new().matching(pattern))?
            .items)
    }

    /// As [`Store::scan_page`].
    pub fn scan_page(&self, cursor: Cursor, count: usize) -> Result<Page<Blob>> {
        self.scan_page_with(cursor, count, &KeyFilter::new())
    }

    /// As [`Store::scan_page_with`].
    pub fn scan_page_with(
        &self,
        cursor: Cursor,
        count: usize,
        filter: &KeyFilter,
    ) -> Result<Page<Blob>> {
        let state = self.lock_all()?;
        Ok(scan_page(
            self.shared(),
            &state.writes.now,
            |index| &*state.held[index].stripe,
            (cursor, count),
            filter,
        ))
    }
}
