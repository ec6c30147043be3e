//! A consumer group: how far it has read, its consumers, and what they have yet to acknowledge.
//!
//! Invariants, verified by `check_invariants`:
//! - Each pending id is listed by the consumer that its delivery names, and by no other.
//! - `consumer_bytes` matches the consumers.

use super::tree::Tree;
use super::{Misfit, Span, StreamId};
use crate::Shed;
use crate::blob::{self, Blob};

/// How far a group has read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    /// Entries after this id are new to the group.
    pub last_delivered: StreamId,
    /// How many entries had ever been added up to that id, if that is known.
    pub entries_read: Option<u64>,
}

/// When a consumer last did something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Activity {
    /// When it last tried to read or claim.
    pub seen_millis: u64,
    /// When it last got an entry that way.
    pub active_millis: Option<u64>,
}

/// Who holds a pending entry, and since when.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivery {
    /// The consumer's name.
    pub consumer: Blob,
    /// When the entry was last delivered.
    pub at_millis: u64,
    /// How often it has been delivered.
    pub count: u64,
}

/// A member of a group.
#[derive(Clone, Debug)]
pub struct Consumer {
    activity: Activity,
    pending: Tree<StreamId, ()>,
}

impl Consumer {
    /// When it last did something.
    pub fn activity(&self) -> Activity {
        self.activity
    }

    /// How many entries are pending for it.
    pub fn pending_len(&self) -> usize {
        self.pending.len()
    }

    /// The ids in `span` that are pending for it, ascending.
    pub fn pending(&self, span: Span) -> impl Iterator<Item = StreamId> {
        within(&self.pending, span).map(|(id, ())| *id)
    }
}

/// A consumer group.
#[derive(Clone, Debug)]
pub struct Group {
    pub(super) cursor: Cursor,
    pending: Tree<StreamId, Delivery>,
    consumers: Tree<Blob, Consumer>,
    consumer_bytes: usize,
}

impl Group {
    /// A group with no consumers.
    pub fn new(cursor: Cursor) -> Self {
        Self { cursor, pending: Tree::default(), consumers: Tree::default(), consumer_bytes: 0 }
    }

    /// How far it has read.
    #[inline]
    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// How many consumers it has.
    pub fn consumer_count(&self) -> usize {
        self.consumers.len()
    }

    /// The consumer of that name.
    pub fn consumer(&self, name: &[u8]) -> Option<&Consumer> {
        self.consumers.get(name)
    }

    /// Its consumers, by name.
    pub fn consumers(&self) -> impl Iterator<Item = (&Blob, &Consumer)> {
        self.consumers.iter().map(|(name, consumer)| (name, consumer))
    }

    /// How many entries are pending.
    pub fn pending_len(&self) -> usize {
        self.pending.len()
    }

    /// The pending entries in `span`, ascending. The stream may no longer have them.
    pub fn pending(&self, span: Span) -> impl Iterator<Item = (StreamId, &Delivery)> {
        within(&self.pending, span).map(|(id, delivery)| (*id, delivery))
    }

    /// Those of them that are pending for `consumer`.
    pub fn pending_for<'a>(
        &'a self,
        consumer: &'a Consumer,
        span: Span,
    ) -> impl Iterator<Item = (StreamId, &'a Delivery)> {
        consumer.pending(span).filter_map(|id| Some((id, self.delivery(id)?)))
    }

    /// The greatest pending id.
    pub fn last_pending(&self) -> Option<StreamId> {
        self.pending.last().map(|(id, _)| *id)
    }

    /// Who holds `id`, if it is pending.
    pub fn delivery(&self, id: StreamId) -> Option<&Delivery> {
        self.pending.get(&id)
    }

    pub(super) fn set_consumer(
        &mut self,
        name: &[u8],
        activity: Option<Activity>,
    ) -> Result<Option<Activity>, Misfit> {
        let Some(consumer) = self.consumers.get_mut(name) else {
            if let Some(activity) = activity {
                let name = Blob::from(name);
                self.consumer_bytes += blob::heap_bytes(&name);
                self.consumers.insert(name, Consumer { activity, pending: Tree::default() });
            }
            return Ok(None);
        };
        let old = consumer.activity;
        match activity {
            Some(activity) => consumer.activity = activity,
            None if consumer.pending_len() > 0 => return Err(Misfit::ConsumerHasPending),
            None => {
                self.consumers.remove(name);
                self.consumer_bytes -= blob::heap_bytes(&name.into());
            }
        }
        Ok(Some(old))
    }

    pub(super) fn set_pending(
        &mut self,
        id: StreamId,
        delivery: Option<Delivery>,
    ) -> Result<Option<Delivery>, Misfit> {
        let (old, was_listed) = match delivery {
            Some(delivery) => {
                let listed = self.edit_list(&delivery.consumer, |list| list.insert(id, ()))?;
                (self.pending.insert(id, delivery), listed.is_some())
            }
            None => (self.pending.remove(&id), false),
        };
        if let Some(old) = &old
            && !was_listed
        {
            self.edit_list(&old.consumer, |list| list.remove(&id))?;
        }
        Ok(old)
    }

    fn edit_list<R>(
        &mut self,
        consumer: &[u8],
        change: impl FnOnce(&mut Tree<StreamId, ()>) -> R,
    ) -> Result<R, Misfit> {
        let list = &mut self.consumers.get_mut(consumer).ok_or(Misfit::NoConsumer)?.pending;
        self.consumer_bytes -= list.heap_bytes();
        let result = change(list);
        self.consumer_bytes += list.heap_bytes();
        Ok(result)
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.pending.heap_bytes() + self.consumers.heap_bytes() + self.consumer_bytes
    }

    pub(super) fn shed(&mut self) -> Shed {
        match self.pending.shed(|_| Shed::Done) {
            Shed::More => Shed::More,
            Shed::Done => self.consumers.shed(|consumer| consumer.pending.shed(|()| Shed::Done)),
        }
    }

    pub(super) fn check_invariants(&self) {
        self.pending.check_invariants();
        self.consumers.check_invariants();
        let (mut listed, mut bytes) = (0, 0);
        for (name, consumer) in self.consumers() {
            consumer.pending.check_invariants();
            for id in consumer.pending(Span::ALL) {
                assert_eq!(self.delivery(id).map(|delivery| &delivery.consumer), Some(name));
            }
            listed += consumer.pending_len();
            bytes += blob::heap_bytes(name) + consumer.pending.heap_bytes();
        }
        assert_eq!(listed, self.pending_len(), "a pending id is listed by no consumer");
        assert_eq!(bytes, self.consumer_bytes, "the consumers' bytes are miscounted");
    }
}

fn within<V: Clone>(tree: &Tree<StreamId, V>, span: Span) -> impl Iterator<Item = &(StreamId, V)> {
    tree.starting_at(span.first).take_while(move |(id, _)| *id <= span.last)
}
