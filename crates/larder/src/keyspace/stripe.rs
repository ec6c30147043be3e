//! The keys behind one lock, with their indexes.
//!
//! Invariants, verified by `check_invariants`:
//! - `bytes` and `timed` equal a recount of the entries.
//! - Every timed entry has a reminder no later than it is due, once the index is built.
//! - No entry holds an empty collection.

use super::deadlines::Deadlines;
use super::order::Order;
use super::{Entry, Footprint, KeyHash, Name, Tag, Usage};
use crate::Timestamp;
use larder_collections::Seed;
use larder_collections::table::{Place, Table};
use std::collections::BTreeMap;

#[repr(C)]
pub(crate) struct Stripe {
    table: Table<Entry>,
    seed: Seed,
    bytes: i64,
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

impl Stripe {
    pub(crate) fn new(seed: Seed) -> Self {
        Self {
            table: Table::new(),
            seed,
            bytes: 0,
            timed: 0,
            deadlines: Some(Deadlines::default()),
            order: None,
        }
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
        Usage { keys: self.table.len() as i64, bytes: self.bytes }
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
        let hash = name.hash.tag().table_hash();
        self.table.locate_warming(hash, Entry::warm, |entry| entry.has_key(name.bytes))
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

    /// Brings the totals and indexes up to date with a change to one key.
    #[inline]
    pub(crate) fn settle(&mut self, tag: Tag, before: Footprint, after: Footprint) {
        self.bytes += (after.usage() - before.usage()).bytes;
        if after.due < before.due {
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
    }

    pub(crate) fn remind(&mut self, at: Timestamp, tag: Tag) {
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
    pub(crate) fn next_due(&self) -> Timestamp {
        self.deadlines.as_ref().map_or(Timestamp::EPOCH, Deadlines::earliest)
    }

    /// Takes out a reminder that has come. The caller sets it again for whatever it leaves timed.
    pub(crate) fn pop_reminder(&mut self, now: Timestamp) -> Option<Tag> {
        if self.deadlines.is_none() {
            self.deadlines = Some(self.fresh_deadlines());
        }
        self.deadlines.as_mut().filter(|index| index.earliest() <= now)?.pop()
    }

    /// The true value of `next_due`, by a look at every entry.
    pub(crate) fn earliest_deadline(&self) -> Timestamp {
        self.table.iter().map(Entry::due).min().unwrap_or(Timestamp::NEVER)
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
                assert!(reminders.get(&hash.tag()).is_some_and(|&at| at <= entry.due()));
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
