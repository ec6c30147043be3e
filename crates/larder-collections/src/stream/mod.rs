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
//! - `group_bytes` matches the groups.

mod chunk;
mod fields;
mod group;
mod id;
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
pub use self::trim::{Keep, Precision};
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

    /// How many groups it has.
    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    /// The group of that name.
    #[inline]
    pub fn group(&self, name: &[u8]) -> Option<&Group> {
        self.groups.get(name)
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
        Ok(())
    }

    /// Takes out an entry, and leaves the history and the groups as they are.
    ///
    /// # Errors
    /// If there is no such entry.
    pub fn remove(&mut self, id: StreamId) -> Result<(), Misfit> {
        self.log.remove(id).ok_or(Misfit::NoEntry)
    }

    /// Takes out up to `count` of the oldest entries. It copies and frees none of them.
    pub fn trim(&mut self, count: usize) -> Trimmed {
        self.log.trim(count)
    }

    /// Undoes a [`trim`](Self::trim), on a stream that holds just what that left.
    pub fn untrim(&mut self, trimmed: Trimmed) {
        self.log.untrim(trimmed);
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
        let old = match group {
            Some(group) => self.groups.insert(name, group),
            None => self.groups.remove::<[u8]>(&name),
        };
        self.group_bytes -= bytes(&old);
        old
    }

    /// Moves a group, and returns where it was.
    ///
    /// # Errors
    /// If there is no such group.
    #[inline]
    pub fn set_cursor(&mut self, group: &[u8], cursor: Cursor) -> Result<Cursor, Misfit> {
        self.edit_group(group, |group| Ok(mem::replace(&mut group.cursor, cursor)))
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
        self.edit_group(group, |group| group.set_consumer(consumer, activity))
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
        self.edit_group(group, |group| group.deliver(ids, delivery, changed))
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
        changed: impl FnMut(StreamId, Delivery),
    ) -> Result<(), Misfit> {
        self.edit_group(group, |group| {
            group.acknowledge(ids, changed);
            Ok(())
        })
    }

    #[inline]
    fn edit_group<R>(
        &mut self,
        name: &[u8],
        change: impl FnOnce(&mut Group) -> Result<R, Misfit>,
    ) -> Result<R, Misfit> {
        let group = self.groups.get_mut(name).ok_or(Misfit::NoGroup)?;
        self.group_bytes -= group.heap_bytes();
        let result = change(group);
        self.group_bytes += group.heap_bytes();
        result
    }
}

impl Structure for Stream {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.log.heap_bytes() + self.groups.heap_bytes() + self.group_bytes
    }

    fn shed(&mut self) -> Shed {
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
        self.groups().for_each(|(_, group)| group.check_invariants());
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

/// What an `Arc<T>` allocates: a count and the value.
const fn arc_bytes<T>() -> usize {
    allocation_bytes(size_of::<usize>() + size_of::<T>())
}
