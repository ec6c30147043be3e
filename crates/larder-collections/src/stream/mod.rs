//! A stream: entries in order of id, what it remembers of those that are gone, and consumer groups.
//!
//! It is changed through primitives that take resolved values, and each has an inverse of the size
//! of the change:
//!
//! | Primitive | Undone by |
//! |---|---|
//! | [`append`](Stream::append) | `remove`, and `set_history` with what it returned |
//! | [`insert`](Stream::insert), [`remove`](Stream::remove) | each other |
//! | [`trim`](Stream::trim) | [`untrim`](Stream::untrim) with what it returned |
//! | `set_history`, `set_group`, `set_cursor`, `set_consumer`, `set_pending` | the same call with what it returned |
//! | `deliver`, `acknowledge` | `set_pending` with each thing that it reported |
//!
//! Invariants, verified by `check_invariants` along with those of the log and of each group:
//! - Every entry has a field, and an id above `0-0` and at most the history's last id.
//! - `group_bytes` matches the groups, and `may_be_indexed` is set if one has an index.

mod chunk;
mod fields;
mod group;
mod id;
mod idle;
mod log;
mod portable;
mod progress;
mod span;
#[cfg(test)]
mod tests;
mod tree;
mod trim;

use std::{fmt, iter, mem};

pub use self::fields::{Entry, Fields, FieldsBuilder, OwnedFields};
pub use self::group::{Activity, Consumer, Cursor, Delivery, Group};
pub use self::id::{ParseStreamIdError, StreamId};
use self::log::Log;
pub use self::log::Trimmed;
pub use self::span::Span;
use self::tree::Tree;
use self::trim::Searched;
pub use self::trim::{TrimPrecision, TrimThreshold};
use crate::blob::{self, Blob};
use crate::{Shed, Structure, allocation_bytes};

/// What a stream remembers even of entries that are gone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct History {
    /// New entries must be after this id.
    pub last_id: StreamId,
    /// The greatest id that was deleted, not counting trims.
    pub max_deleted_id: StreamId,
    /// How many entries were ever added.
    pub entries_added: u64,
}

/// Why a primitive does not fit the stream. It changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    /// The id is taken, or on the wrong side of the last id.
    IdOutOfOrder,
    /// An entry has no fields.
    NoFields,
    /// There is no such entry.
    NoEntry,
    /// There is no such group.
    NoGroup,
    /// There is no such consumer.
    NoConsumer,
    /// A consumer cannot go while entries are pending for it.
    ConsumerHasPending,
}

/// An append-only log with consumer groups. See the [module](self) for how it is changed.
#[derive(Clone, Default)]
pub struct Stream {
    log: Log,
    history: History,
    groups: Tree<Blob, Group>,
    group_bytes: usize,
    may_be_indexed: bool,
    searched: Searched,
}

impl Stream {
    /// What a missing stream reads as.
    pub const EMPTY: &Self = &Self {
        log: Log::EMPTY,
        history: History {
            last_id: StreamId::MIN,
            max_deleted_id: StreamId::MIN,
            entries_added: 0,
        },
        groups: Tree::EMPTY,
        group_bytes: 0,
        may_be_indexed: false,
        searched: Searched::NOTHING,
    };

    /// An empty stream.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many entries it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.log.len()
    }

    /// Whether it has no entries. It may still have a history and groups.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What it remembers even of entries that are gone.
    #[inline]
    pub fn history(&self) -> History {
        self.history
    }

    /// The id of its oldest entry.
    #[inline]
    pub fn first_id(&self) -> Option<StreamId> {
        self.log.first_id()
    }

    /// The fields of the entry `id`. Takes O(log n) time.
    pub fn get(&self, id: StreamId) -> Option<Fields<'_>> {
        self.log.get(id)
    }

    /// The entries in `span`, oldest first.
    #[inline]
    pub fn range(&self, span: Span) -> impl Iterator<Item = Entry<'_>> {
        self.log.range(span)
    }

    /// The entries in `span`, newest first.
    #[inline]
    pub fn range_rev(&self, span: Span) -> impl Iterator<Item = Entry<'_>> {
        self.log.range_rev(span)
    }

    /// The entries that are new to `group`, oldest first.
    ///
    /// Finding the first takes no search if the group came there by [`pass`](Self::pass).
    #[inline]
    pub fn new_to(&self, group: &Group) -> impl Iterator<Item = Entry<'_>> {
        self.log.after(group.cursor.last_delivered, group.bookmark)
    }

    /// How many groups it has.
    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    /// The group of that name.
    #[inline]
    pub fn group(&self, name: &[u8]) -> Option<&Group> {
        self.groups.named(name)
    }

    /// Its groups, by name.
    pub fn groups(&self) -> impl Iterator<Item = (&Blob, &Group)> {
        self.groups.iter().map(|(name, group)| (name, group))
    }

    /// Adds a new entry, counts it, and returns the history as it was. Takes O(1) time, amortized.
    ///
    /// # Errors
    /// If `id` is not after the last id, or there are no fields.
    #[inline]
    pub fn append(&mut self, id: StreamId, fields: Fields<'_>) -> Result<History, Misfit> {
        let old = self.history();
        if id <= old.last_id {
            return Err(Misfit::IdOutOfOrder);
        }
        self.put(id, fields)?;
        self.history.last_id = id;
        self.history.entries_added = old.entries_added.saturating_add(1);
        Ok(old)
    }

    /// Puts back an entry that the history already counts.
    ///
    /// # Errors
    /// If `id` is taken, is `0-0` or is after the last id, or there are no fields.
    pub fn insert(&mut self, id: StreamId, fields: Fields<'_>) -> Result<(), Misfit> {
        if id == StreamId::MIN || id > self.history().last_id || self.get(id).is_some() {
            return Err(Misfit::IdOutOfOrder);
        }
        self.put(id, fields)
    }

    #[inline]
    fn put(&mut self, id: StreamId, fields: Fields<'_>) -> Result<(), Misfit> {
        if fields.is_empty() {
            return Err(Misfit::NoFields);
        }
        self.log.insert((id, fields));
        self.searched.reconsider(id);
        self.reindex(Span::new(id..=id));
        Ok(())
    }

    /// Takes out an entry, and leaves the history and the groups as they are.
    ///
    /// # Errors
    /// If there is no such entry.
    pub fn remove(&mut self, id: StreamId) -> Result<(), Misfit> {
        self.log.remove(id).ok_or(Misfit::NoEntry)?;
        self.reindex(Span::new(id..=id));
        Ok(())
    }

    /// Takes out up to `count` of the oldest entries. It copies and frees none of them.
    pub fn trim(&mut self, count: usize) -> Trimmed {
        if !self.may_be_indexed {
            return self.log.trim(count);
        }
        let (first, last) = (self.first_id(), self.log.last_id());
        let trimmed = self.log.trim(count);
        if let Some((first, last)) = first.zip(self.first_id().or(last)) {
            self.reindex(Span::new(first..=last));
        }
        trimmed
    }

    /// Undoes a [`trim`](Self::trim), on a stream that holds just what that left.
    pub fn untrim(&mut self, trimmed: Trimmed) {
        let (len, end) = (self.len(), self.first_id().unwrap_or(StreamId::MAX));
        self.log.untrim(trimmed);
        let restored = self.log.range(Span::ALL).take(self.log.len() - len);
        restored.for_each(|(id, _)| self.searched.reconsider(id));
        self.reindex(Span::new(self.first_id().unwrap_or(end)..=end));
    }

    /// Readies a group for [`Group::longest_idle`] and [`Group::next_claimable`].
    ///
    /// The first call takes O(n log n) time. The index is then kept until nothing is pending.
    ///
    /// # Errors
    /// If there is no such group.
    pub fn index_pending(&mut self, group: &[u8]) -> Result<(), Misfit> {
        self.may_be_indexed = true;
        self.edit_group(group, |group, log, _| {
            if !group.is_indexed() {
                group.reindex(Span::ALL, log);
            }
            Ok(())
        })
    }

    /// Tells the groups' indexes that entries in `span` have come or gone.
    #[inline]
    fn reindex(&mut self, span: Span) {
        if self.may_be_indexed {
            self.reindex_groups(span);
        }
    }

    fn reindex_groups(&mut self, span: Span) {
        let affected = self
            .groups()
            .filter(|(_, group)| group.is_indexed() && group.pending(span).next().is_some());
        for name in affected.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            // No id is added or removed, so the bytes stay as they are.
            let group = self.groups.named_mut(&name).expect("the group was just found");
            group.reindex(span, &self.log);
        }
    }

    /// Replaces the history, and returns the old one.
    ///
    /// # Errors
    /// If an entry is after the new last id.
    pub fn set_history(&mut self, history: History) -> Result<History, Misfit> {
        if self.log.last_id() > Some(history.last_id) {
            return Err(Misfit::IdOutOfOrder);
        }
        Ok(mem::replace(&mut self.history, history))
    }

    /// Creates, replaces or removes a whole group, and returns the old one.
    pub fn set_group(&mut self, name: &[u8], group: Option<Group>) -> Option<Group> {
        let name = Blob::from(name);
        let name_bytes = blob::heap_bytes(&name);
        let bytes =
            |group: &Option<Group>| group.as_ref().map_or(0, |g| name_bytes + g.heap_bytes());
        self.group_bytes += bytes(&group);
        self.may_be_indexed |= group.as_ref().is_some_and(Group::is_indexed);
        let old = match group {
            Some(group) => self.groups.insert(name, group),
            None => self.groups.remove::<[u8]>(&name),
        };
        self.group_bytes -= bytes(&old);
        if old.as_ref().is_some_and(|old| old.pending_len() > 0) {
            self.searched.restart();
        }
        old
    }

    /// Moves a group, and returns where it was.
    ///
    /// # Errors
    /// If there is no such group.
    #[inline]
    pub fn set_cursor(&mut self, group: &[u8], cursor: Cursor) -> Result<Cursor, Misfit> {
        self.pass(group, 0, cursor)
    }

    /// Like [`set_cursor`](Self::set_cursor), for a group that has been given `count` more entries.
    ///
    /// # Errors
    /// If there is no such group.
    #[inline]
    pub fn pass(&mut self, group: &[u8], count: usize, cursor: Cursor) -> Result<Cursor, Misfit> {
        let group = self.groups.named_mut(group).ok_or(Misfit::NoGroup)?;
        group.bookmark = self.log.move_mark(group.bookmark, count, cursor.last_delivered);
        Ok(mem::replace(&mut group.cursor, cursor))
    }

    /// Creates, updates or removes a consumer, and returns its old activity.
    ///
    /// # Errors
    /// If there is no such group, or a consumer to be removed has pending entries.
    pub fn set_consumer(
        &mut self,
        group: &[u8],
        consumer: &[u8],
        activity: Option<Activity>,
    ) -> Result<Option<Activity>, Misfit> {
        self.edit_group(group, |group, _, _| group.set_consumer(consumer, activity))
    }

    /// Makes `id` pending, hands it over or acknowledges it, and returns its old delivery.
    ///
    /// # Errors
    /// If there is no such group, or the delivery names no consumer of it.
    pub fn set_pending(
        &mut self,
        group: &[u8],
        id: StreamId,
        delivery: Option<Delivery>,
    ) -> Result<Option<Delivery>, Misfit> {
        let (ids, mut replaced) = (iter::once(id), None);
        match delivery {
            Some(delivery) => self.deliver(group, ids, &delivery, |_, old| replaced = old)?,
            None => self.acknowledge(group, ids, |_, old| replaced = Some(old))?,
        }
        Ok(replaced)
    }

    /// Gives each of `ids` the same `delivery`, and tells `changed` what it had before.
    ///
    /// # Errors
    /// As for [`set_pending`](Self::set_pending).
    #[inline]
    pub fn deliver(
        &mut self,
        group: &[u8],
        ids: impl Iterator<Item = StreamId>,
        delivery: &Delivery,
        changed: impl FnMut(StreamId, Option<Delivery>),
    ) -> Result<(), Misfit> {
        self.edit_group(group, |group, log, _| group.deliver(ids, delivery, log, changed))
    }

    /// Takes `ids` off the pending list, and tells `changed` of each that was on it.
    ///
    /// # Errors
    /// If there is no such group.
    #[inline]
    pub fn acknowledge(
        &mut self,
        group: &[u8],
        ids: impl Iterator<Item = StreamId>,
        mut changed: impl FnMut(StreamId, Delivery),
    ) -> Result<(), Misfit> {
        self.edit_group(group, |group, _, searched| {
            group.acknowledge(ids, |id, old| {
                searched.reconsider(id);
                changed(id, old);
            });
            Ok(())
        })
    }

    #[inline]
    fn edit_group<R>(
        &mut self,
        name: &[u8],
        change: impl FnOnce(&mut Group, &Log, &mut Searched) -> Result<R, Misfit>,
    ) -> Result<R, Misfit> {
        let group = self.groups.named_mut(name).ok_or(Misfit::NoGroup)?;
        self.group_bytes -= group.heap_bytes();
        let result = change(group, &self.log, &mut self.searched);
        self.group_bytes += group.heap_bytes();
        result
    }
}

impl Structure for Stream {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.log.heap_bytes()
            + self.groups.heap_bytes()
            + self.group_bytes
            + self.searched.candidates.heap_bytes()
    }

    fn shed(&mut self) -> Shed {
        if self.searched.candidates.shed(|()| Shed::Done) == Shed::More {
            return Shed::More;
        }
        match self.log.shed() {
            Shed::More => Shed::More,
            Shed::Done => self.groups.shed(Group::shed),
        }
    }

    fn check_invariants(&self) {
        self.log.check_invariants();
        for (id, fields) in self.range(Span::ALL) {
            assert!(StreamId::MIN < id && id <= self.history().last_id, "{id} is out of bounds");
            assert!(fields.count() > 0, "{id} has no fields");
        }
        self.groups.check_invariants();
        for (_, group) in self.groups() {
            group.check_invariants(&self.log);
            assert!(self.may_be_indexed || !group.is_indexed(), "an index is not kept up");
        }
        self.searched.check_invariants(self);
        let bytes = self.groups().map(|(name, group)| blob::heap_bytes(name) + group.heap_bytes());
        assert_eq!(self.group_bytes, bytes.sum::<usize>(), "the groups' bytes are miscounted");
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream")
            .field("entries", &self.range(Span::ALL).collect::<Vec<_>>())
            .field("history", &self.history)
            .field("groups", &self.groups)
            .finish()
    }
}

/// Counts a step of a search, for the tests of how work grows.
#[inline]
fn count_visit() {
    #[cfg(test)]
    tests::VISITS.set(tests::VISITS.get() + 1);
}

/// What an `Arc<T>` allocates: a count and the value.
const fn arc_bytes<T>() -> usize {
    allocation_bytes(size_of::<usize>() + size_of::<T>())
}
