//! The keys behind one lock, with their indexes.
//!
//! Invariants, verified by `check_invariants`:
//! - `bytes` and `timed` equal a recount of the entries.
//! - Every timed entry has a reminder no later than it is due, once the index is built.
//! - No entry holds an empty collection.

use super::deadlines::Deadlines;
use super::order::Order;
use super::{Entry, Footprint, KeyHash, Name, Tag, Usage};
use crate::base::{Deadline, Due, Reading};
use larder_collections::Seed;
use larder_collections::table::{Guess, Place, Table};
use std::collections::BTreeMap;

#[repr(C)]
pub(crate) struct Stripe {
    table: Table<Entry>,
    seed: Seed,
    bytes: i64,
    /// Its share of what its namespace takes, which counts while it has keys.
    overhead_bytes: u32,
    /// How many entries have a deadline, or a member with one.
    timed: usize,
    /// `None` in a fork, until it is needed.
    deadlines: Option<Deadlines>,
    /// Kept only under a limit.
    pub(super) order: Option<Box<Order>>,
}

fn tag_of(entry: &Entry, seed: Seed) -> Tag {
    KeyHash::of(entry.key(), seed).tag()
}

fn rehash(seed: Seed) -> impl Fn(&Entry) -> u64 {
    move |entry| tag_of(entry, seed).table_hash()
}

/// The keys of `old`, in `count` stripes.
pub(crate) fn spread(old: Vec<Stripe>, count: usize, seed: Seed) -> Vec<Stripe> {
    if count == old.len() {
        return old;
    }
    let mut new: Vec<_> = (0..count).map(|_| Stripe::new(seed)).collect();
    for segment in old.into_iter().flat_map(|mut stripe| stripe.take_table().into_segments()) {
        for entry in segment.iter() {
            let hash = KeyHash::of(entry.key(), seed);
            new[hash.stripe(count)].add(hash, entry.clone());
        }
    }
    new
}

impl Stripe {
    pub(crate) fn new(seed: Seed) -> Self {
        Self {
            table: Table::new(),
            seed,
            bytes: 0,
            overhead_bytes: 0,
            timed: 0,
            deadlines: Some(Deadlines::default()),
            order: None,
        }
    }

    pub(crate) fn with_overhead(self, bytes: usize) -> Self {
        Self { overhead_bytes: bytes as u32, ..self }
    }

    #[inline]
    pub(crate) fn overhead_bytes(&self) -> usize {
        self.overhead_bytes as usize
    }

    /// A stripe like this one, with no keys.
    pub(crate) fn emptied(&self) -> Self {
        let mut empty = Self::new(self.seed).with_overhead(self.overhead_bytes());
        empty.set_policy(self.policy());
        empty
    }

    /// A copy that shares the entries and has no indexes yet.
    pub(crate) fn fork(&self) -> Self {
        let deadlines = (self.timed == 0).then(Deadlines::default);
        let order = self.order.as_ref().map(|order| Box::new(order.fork()));
        Self { table: self.table.clone(), deadlines, order, ..*self }
    }

    #[inline]
    pub(crate) fn table(&self) -> &Table<Entry> {
        &self.table
    }

    /// Afterwards the stripe is fit only to be dropped.
    pub(crate) fn take_table(&mut self) -> Table<Entry> {
        std::mem::take(&mut self.table)
    }

    pub(crate) fn usage(&self) -> Usage {
        let overhead_bytes = if self.table.is_empty() { 0 } else { self.overhead_bytes };
        Usage { keys: self.table.len() as i64, bytes: self.bytes + i64::from(overhead_bytes) }
    }

    pub(crate) fn timed(&self) -> usize {
        self.timed
    }

    pub(super) fn tag_of(&self, entry: &Entry) -> Tag {
        tag_of(entry, self.seed)
    }

    #[inline(always)]
    pub(crate) fn find(&self, name: Name<'_>) -> Option<&Entry> {
        self.locate(name).map(|(_, entry)| entry)
    }

    #[inline(always)]
    pub(crate) fn locate(&self, name: Name<'_>) -> Option<(Place, &Entry)> {
        self.locate_key(name.hash, name.bytes)
    }

    /// Not inlined, and with no loop or call of its own, so that it needs few registers.
    #[inline(never)]
    fn locate_key(&self, hash: KeyHash, key: &[u8]) -> Option<(Place, &Entry)> {
        let hash = hash.tag().table_hash();
        match key.len() {
            8..=16 => self.guess_or_search(hash, key),
            // Most numbers are this short.
            4..8 => self.guess_or_search(hash, key),
            _ => self.search(hash, key),
        }
    }

    /// Each range of lengths gets a copy, which compares keys without asking how long they are.
    #[inline(always)]
    fn guess_or_search(&self, hash: u64, key: &[u8]) -> Option<(Place, &Entry)> {
        match self.table.guess(hash) {
            Guess::Likely((place, entry)) if entry.has_short_key(key) => Some((place, entry)),
            Guess::Missing => None,
            Guess::Likely(_) | Guess::Unsure => self.search(hash, key),
        }
    }

    #[inline(never)]
    fn search(&self, hash: u64, key: &[u8]) -> Option<(Place, &Entry)> {
        self.table.locate(
            hash,
            #[inline(always)]
            |entry| entry.has_key(key),
        )
    }

    /// The entries that `tag` may stand for, with their hashes.
    pub(crate) fn tagged(&self, tag: Tag) -> impl Iterator<Item = (KeyHash, &Entry)> {
        let hash = tag.table_hash();
        let candidates =
            self.table.segment_for(hash).into_iter().flat_map(move |s| s.candidates(hash));
        let hashed = candidates.map(|entry| (KeyHash::of(entry.key(), self.seed), entry));
        hashed.filter(move |(hash, _)| hash.tag() == tag)
    }

    pub(crate) fn scan<'a>(
        &'a self,
        from: u32,
        count: usize,
        visit: impl FnMut(&'a Entry),
    ) -> Option<u32> {
        self.table.scan(from, count, rehash(self.seed), visit)
    }

    /// The slot's own. It follows each use of these three with `settle`.
    #[inline(always)]
    pub(crate) fn at_mut(&mut self, place: Place) -> &mut Entry {
        self.table.at_mut(place)
    }

    #[inline]
    pub(crate) fn insert(&mut self, hash: KeyHash, mut entry: Entry) -> Place {
        if self.order.as_mut().is_some_and(|order| order.ghosts.forget(hash.tag())) {
            entry.promote();
        }
        self.table.insert(hash.tag().table_hash(), entry, rehash(self.seed))
    }

    pub(crate) fn remove_at(&mut self, place: Place) -> Entry {
        self.table.remove_at(place, rehash(self.seed))
    }

    /// Adds a key that is missing, to a stripe that no store has yet.
    pub(crate) fn add(&mut self, hash: KeyHash, entry: Entry) {
        let place = self.insert(hash, entry);
        self.settle(hash.tag(), Footprint::MISSING, Footprint::of(self.table.at(place)));
    }

    /// Brings the totals and indexes up to date with a change to one key, and returns the growth.
    #[inline]
    pub(crate) fn settle(&mut self, tag: Tag, before: Footprint, after: Footprint) -> Usage {
        let mut growth = after.usage() - before.usage();
        self.bytes += growth.bytes;
        if self.table.len() == usize::from(growth.keys > 0) {
            // The first key has come, or the last has gone.
            growth.bytes += growth.keys * i64::from(self.overhead_bytes);
        }
        if after.due.may_precede(before.due) {
            self.timed += usize::from(!before.is_timed());
            self.remind(after.due, tag);
        } else if before.is_timed() && !after.is_timed() {
            self.timed -= 1;
            self.drop_stale_reminders();
        }
        if let Some(queue) = self.order.as_mut().and_then(|order| order.settle(tag, before, after))
        {
            self.drop_stale_tags(queue);
        }
        growth
    }

    /// `settle`, for a key of which only the size has changed.
    #[inline(always)]
    pub(crate) fn settle_size(&mut self, place: Place, grown_bytes: i64) {
        self.bytes += grown_bytes;
        if let Some(order) = &mut self.order {
            order.settle_size(self.table.at(place).marks(), grown_bytes);
        }
    }

    /// Gives every deadline, of keys and of members, the one that `moved` makes of it.
    pub(crate) fn move_deadlines(&mut self, moved: &impl Fn(Deadline) -> Deadline) {
        let timed = self.table.places(Entry::is_timed).take(self.timed);
        for place in timed.collect::<Vec<_>>() {
            if let Some(entry) = self.table.at(place).with_moved_deadlines(moved) {
                let old = std::mem::replace(self.table.at_mut(place), entry);
                let grown = self.table.at(place).heap_bytes() as i64 - old.heap_bytes() as i64;
                self.settle_size(place, grown);
            }
        }
        self.deadlines = Some(self.fresh_deadlines());
    }

    pub(crate) fn remind(&mut self, at: Due, tag: Tag) {
        if let Some(deadlines) = &mut self.deadlines {
            deadlines.remind(at, tag);
            self.drop_stale_reminders();
        }
    }

    /// A rebuild reads every entry, so it waits for stale reminders in proportion to all of them.
    #[inline]
    fn most_reminders(&self) -> usize {
        self.timed * 2 + self.table.len() / 8 + 8
    }

    #[inline]
    fn drop_stale_reminders(&mut self) {
        if self.deadlines.as_ref().is_some_and(|index| index.len() > self.most_reminders()) {
            self.deadlines = Some(self.fresh_deadlines());
        }
    }

    #[cold]
    fn fresh_deadlines(&self) -> Deadlines {
        let timed = self.table.iter().filter(|entry| entry.is_timed()).take(self.timed);
        timed.map(|entry| (entry.due(), tag_of(entry, self.seed))).collect()
    }

    /// A time before which nothing here expires.
    #[inline]
    pub(crate) fn next_due(&self) -> Due {
        self.deadlines.as_ref().map_or(Due::AT_ONCE, Deadlines::earliest)
    }

    /// Takes out a reminder that has come. The caller sets it again for whatever it leaves timed.
    pub(crate) fn pop_reminder(&mut self, now: Reading) -> Option<Tag> {
        if self.deadlines.is_none() {
            self.deadlines = Some(self.fresh_deadlines());
        }
        self.deadlines.as_mut()?.pop(now)
    }

    /// The true value of `next_due`, by a look at every entry.
    pub(crate) fn earliest_deadline(&self) -> Due {
        self.table.iter().map(Entry::due).fold(Due::NEVER, Due::min)
    }

    pub(crate) fn check_invariants(&self, index: usize, stripes: usize) {
        self.table.check_invariants(rehash(self.seed));
        self.deadlines.iter().for_each(Deadlines::check_invariants);
        let mut reminders = BTreeMap::new();
        for (at, tag) in self.deadlines.iter().flat_map(Deadlines::iter) {
            reminders.entry(tag).and_modify(|first| *first = at.min(*first)).or_insert(at);
        }
        for entry in self.table.iter() {
            entry.check_invariants();
            let hash = KeyHash::of(entry.key(), self.seed);
            assert_eq!(hash.stripe(stripes), index);
            if entry.is_timed() && self.deadlines.is_some() {
                assert!(reminders.get(&hash.tag()).is_some_and(|&at| !entry.due().may_precede(at)));
            }
        }
        if let Some(order) = &self.order {
            order.check_invariants(
                self.table.iter().map(|entry| (self.tag_of(entry), Footprint::of(entry))),
            );
        }
        let footprints = self.table.iter().map(Footprint::of);
        assert_eq!(footprints.clone().map(|print| print.bytes as i64).sum::<i64>(), self.bytes);
        assert_eq!(footprints.filter(|print| print.is_timed()).count(), self.timed);
    }
}
