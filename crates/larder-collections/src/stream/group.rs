//! A consumer group: how far it has read, its consumers, and what they have yet to acknowledge.
//!
//! Invariants, verified by `check_invariants`:
//! - Each pending id is listed by the consumer that its delivery names, and by no other.
//! - `idle` is empty, or has every pending id with its time, or as missing if the log lacks it.
//! - `consumer_bytes` matches the consumers.

use super::idle::IdleIndex;
use super::log::{Bookmark, Log};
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
    #[inline]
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

    #[inline]
    fn unlist(&mut self, id: StreamId, bytes: &mut usize) -> bool {
        *bytes -= self.pending.heap_bytes();
        let was_listed = self.pending.remove(&id).is_some();
        *bytes += self.pending.heap_bytes();
        was_listed
    }
}

/// A consumer group.
#[derive(Clone, Debug)]
pub struct Group {
    pub(super) cursor: Cursor,
    /// Mostly on the entry that was last delivered.
    pub(super) bookmark: Bookmark,
    pending: Tree<StreamId, Delivery>,
    consumers: Tree<Blob, Consumer>,
    consumer_bytes: usize,
    /// Kept from a claim until nothing is pending, so that a group that never claims does not pay.
    idle: IdleIndex,
}

impl Group {
    /// A group with no consumers.
    pub fn new(cursor: Cursor) -> Self {
        Self {
            cursor,
            bookmark: Bookmark::default(),
            pending: Tree::default(),
            consumers: Tree::default(),
            consumer_bytes: 0,
            idle: IdleIndex::default(),
        }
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
    #[inline]
    pub fn consumer(&self, name: &[u8]) -> Option<&Consumer> {
        self.consumers.named(name)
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

    /// The pending entries that the stream still has, by time of delivery and then by id.
    ///
    /// Each takes O(log n) time.
    ///
    /// # Panics
    /// Unless [`index_pending`](super::Stream::index_pending) has just been called.
    pub fn longest_idle(&self) -> impl Iterator<Item = StreamId> {
        self.index().by_time()
    }

    /// The least pending id from `start` on that the stream no longer has, or whose time of delivery
    /// `is_idle` accepts, as it must all earlier times. Takes O(log n) time.
    ///
    /// # Panics
    /// As for [`longest_idle`](Self::longest_idle).
    pub fn next_claimable(
        &self,
        start: StreamId,
        is_idle: impl Fn(u64) -> bool,
    ) -> Option<StreamId> {
        self.index().first(start, is_idle)
    }

    fn index(&self) -> &IdleIndex {
        assert!(self.is_indexed() || self.pending_len() == 0, "the pending list has no index");
        &self.idle
    }

    #[inline]
    pub(super) fn is_indexed(&self) -> bool {
        !self.idle.is_empty()
    }

    /// Enters the pending ids in `span` in the index, as `log` has them now.
    pub(super) fn reindex(&mut self, span: Span, log: &Log) {
        for (id, delivery) in within(&self.pending, span) {
            super::count_visit();
            self.idle.set(*id, log.get(*id).map(|_| delivery.at_millis));
        }
    }

    pub(super) fn set_consumer(
        &mut self,
        name: &[u8],
        activity: Option<Activity>,
    ) -> Result<Option<Activity>, Misfit> {
        let Some(consumer) = self.consumers.named_mut(name) else {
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
                self.consumer_bytes -=
                    blob::heap_bytes(&name.into()) + consumer.pending.heap_bytes();
                self.consumers.remove(name);
            }
        }
        Ok(Some(old))
    }

    #[inline]
    pub(super) fn deliver(
        &mut self,
        ids: impl Iterator<Item = StreamId>,
        delivery: &Delivery,
        log: &Log,
        mut changed: impl FnMut(StreamId, Option<Delivery>),
    ) -> Result<(), Misfit> {
        let consumer = self.consumers.named_mut(&delivery.consumer).ok_or(Misfit::NoConsumer)?;
        let mut handed_over = Vec::new();
        self.consumer_bytes -= consumer.pending.heap_bytes();
        for id in ids {
            let old = self.pending.insert(id, delivery.clone());
            if consumer.pending.insert(id, ()).is_none()
                && let Some(old) = &old
            {
                handed_over.push((id, old.consumer.clone()));
            }
            if !self.idle.is_empty() {
                self.idle.set(id, log.get(id).map(|_| delivery.at_millis));
            }
            changed(id, old);
        }
        self.consumer_bytes += consumer.pending.heap_bytes();
        for (id, from) in handed_over {
            holder(&mut self.consumers, &from).unlist(id, &mut self.consumer_bytes);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn acknowledge(
        &mut self,
        ids: impl Iterator<Item = StreamId>,
        mut changed: impl FnMut(StreamId, Delivery),
    ) {
        // Ids that come together are mostly one consumer's, which is then looked up once.
        let mut last: Option<&mut Consumer> = None;
        for id in ids {
            let Some(old) = self.pending.remove(&id) else { continue };
            self.idle.remove(id);
            if !last.as_mut().is_some_and(|last| last.unlist(id, &mut self.consumer_bytes)) {
                let consumer = holder(&mut self.consumers, &old.consumer);
                consumer.unlist(id, &mut self.consumer_bytes);
                last = Some(consumer);
            }
            changed(id, old);
        }
    }

    /// The bytes that it holds on the heap.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.pending.heap_bytes()
            + self.consumers.heap_bytes()
            + self.consumer_bytes
            + self.idle.heap_bytes()
    }

    pub(super) fn shed(&mut self) -> Shed {
        if self.idle.shed() == Shed::More {
            return Shed::More;
        }
        match self.pending.shed(|_| Shed::Done) {
            Shed::More => Shed::More,
            Shed::Done => self.consumers.shed(|consumer| consumer.pending.shed(|()| Shed::Done)),
        }
    }

    pub(super) fn check_invariants(&self, log: &Log) {
        let indexed = self.idle.check_invariants();
        let pending =
            self.pending(Span::ALL).map(|(id, held)| (id, log.get(id).map(|_| held.at_millis)));
        assert!(indexed.is_empty() || pending.eq(indexed), "the index is out of date");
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

#[inline]
fn holder<'a>(consumers: &'a mut Tree<Blob, Consumer>, name: &[u8]) -> &'a mut Consumer {
    consumers.named_mut(name).expect("a delivery names a consumer")
}

fn within<V: Clone>(tree: &Tree<StreamId, V>, span: Span) -> impl Iterator<Item = &(StreamId, V)> {
    tree.starting_at(span.first).take_while(move |(id, _)| *id <= span.last)
}
