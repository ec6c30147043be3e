//! Consumer groups.

use super::stream::Stream;
use super::time::{Now, millis_rounded_up};
use super::{Model, Outcome, done, require, unknown};
use crate::Reply;
use crate::op::{Delivered, GroupOp};
use crate::reply::{list, record};
use larder::{Blob, Deliveries, ErrorKind, Expiry, Removal, StreamId, StreamStart, Timestamp};
use std::collections::BTreeMap;
use std::ops::RangeBounds;
use std::time::Duration;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Group {
    pub(super) last_delivered: StreamId,
    entries_read: Option<u64>,
    pub(super) pending: BTreeMap<StreamId, Delivery>,
    /// When each was last seen, and last given something.
    consumers: BTreeMap<Blob, (Timestamp, Option<Timestamp>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Delivery {
    consumer: Blob,
    at: Timestamp,
    count: u64,
}

impl Model {
    pub(super) fn on_group(&mut self, key: &Blob, name: &Blob, op: &GroupOp) -> Outcome {
        let old = self.get::<Stream>(key)?;
        let (exists, mut stream) = (old.is_some(), old.unwrap_or_default());
        let reply = match (op, stream.groups.get(name).cloned()) {
            (GroupOp::Create { .. }, Some(_)) => return Err(ErrorKind::AlreadyExists),
            (&GroupOp::Create { start, entries_read, on_existing }, None) => {
                require(exists || !on_existing, ErrorKind::NotFound)?;
                let mut group = Group::default();
                group.seek(&stream, start, entries_read);
                stream.groups.insert(name.clone(), group);
                Reply::Done
            }
            (GroupOp::Delete, None) => return done(false),
            (GroupOp::Delete, Some(_)) => Reply::Bool(stream.groups.remove(name).is_some()),
            (GroupOp::Info, group) => return done(group.map(|group| group.info(name, &stream))),
            (GroupOp::Ack { .. }, None) => return done(0_usize),
            (GroupOp::AckAndRemove { ids, .. }, None) => {
                return done(vec![Removal::Missing; ids.len()]);
            }
            (GroupOp::AckAndRemove { ids, references }, Some(_)) => list(ids.iter().map(|&id| {
                match stream.groups.get_mut(name).and_then(|group| group.pending.remove(&id)) {
                    None => Removal::Missing,
                    Some(_) if stream.remove(id, *references) == Removal::Needed => Removal::Needed,
                    Some(_) => Removal::Removed,
                }
            })),
            (_, None) => return Err(ErrorKind::NotFound),
            (_, Some(mut group)) => {
                let reply = group.apply(&stream, op, self.now())?;
                stream.groups.insert(name.clone(), group);
                reply
            }
        };
        self.put(key, stream, Expiry::Keep);
        Ok(reply)
    }
}

impl Stream {
    fn oldest(&self) -> StreamId {
        self.ids().next().unwrap_or_default()
    }

    /// Redis's rule for how many entries had been added up to `id`, which it knows only at the ends.
    fn added_up_to(&self, id: StreamId) -> Option<u64> {
        let gone = self.entries_added.saturating_sub(self.entries.len() as u64);
        let precedes_a_gap = StreamId::MIN < id && id < self.max_deleted_id;
        match id {
            _ if precedes_a_gap => None,
            _ if id == self.last_id => Some(self.entries_added),
            _ if self.max_deleted_id >= self.oldest() => None,
            _ if id < self.oldest() => Some(gone),
            _ if id == self.oldest() => Some(gone + 1),
            _ => None,
        }
    }
}

impl Group {
    fn seek(&mut self, stream: &Stream, start: StreamStart, entries_read: Option<u64>) {
        self.last_delivered = stream.resolve(start);
        self.entries_read = entries_read.map(|count| count.min(stream.entries_added));
    }

    /// `entries_read`, unless an entry that it would go on to count may have been removed.
    fn sure_count(&self, stream: &Stream) -> Option<u64> {
        let has_gap =
            stream.max_deleted_id != StreamId::MIN && stream.max_deleted_id >= self.last_delivered;
        self.entries_read.filter(|_| !has_gap)
    }

    fn lag(&self, stream: &Stream) -> Option<u64> {
        let has_all_ahead =
            self.last_delivered < stream.oldest() && stream.max_deleted_id < stream.oldest();
        if stream.entries.is_empty() || has_all_ahead {
            return Some(stream.entries.len() as u64);
        }
        let read = self.sure_count(stream).or(stream.added_up_to(self.last_delivered))?;
        Some(stream.entries_added.saturating_sub(read))
    }

    pub(super) fn info(&self, name: &Blob, stream: &Stream) -> Reply {
        let (consumers, pending) = (self.consumers.len(), self.pending.len());
        record![
            name.clone(),
            consumers,
            pending,
            self.last_delivered,
            self.entries_read,
            self.lag(stream)
        ]
    }

    pub(super) fn details(&self, name: &Blob, stream: &Stream, limit: usize, now: Now) -> Reply {
        let consumers = self.consumers.keys().map(|consumer| {
            (
                self.consumer_info(consumer),
                self.show_pending(self.held_by(consumer).take(limit), now),
            )
        });
        let pending = self.show_pending(self.pending.keys().copied().take(limit), now);
        record![self.info(name, stream), pending, list(consumers)]
    }

    fn held_by(&self, consumer: &Blob) -> impl Iterator<Item = StreamId> {
        self.pending.iter().filter(move |(_, held)| held.consumer == *consumer).map(|(id, _)| *id)
    }

    fn consumer_info(&self, consumer: &Blob) -> Reply {
        let (seen, active) = self.consumers[consumer];
        record![consumer.clone(), self.held_by(consumer).count(), seen, active]
    }

    fn show_pending(&self, ids: impl Iterator<Item = StreamId>, now: Now) -> Reply {
        list(ids.map(|id| {
            let Delivery { consumer, at, count } = self.pending[&id].clone();
            record![id, consumer, at, now.since(at), count]
        }))
    }

    fn apply(&mut self, stream: &Stream, op: &GroupOp, now: Now) -> Outcome {
        match *op {
            GroupOp::Seek { start, entries_read } => {
                self.seek(stream, start, entries_read);
                done(())
            }
            GroupOp::AddConsumer { ref consumer } => {
                let is_new = !self.consumers.contains_key(consumer);
                self.consumers.entry(consumer.clone()).or_insert((now.0, None));
                done(is_new)
            }
            GroupOp::RemoveConsumer { ref consumer } => {
                self.consumers.remove(consumer);
                done(self.pending.extract_if(.., |_, held| held.consumer == *consumer).count())
            }
            GroupOp::Ack { ref ids } => {
                done(ids.iter().filter_map(|id| self.pending.remove(id)).count())
            }
            GroupOp::Consumers => {
                Ok(list(self.consumers.keys().map(|name| self.consumer_info(name))))
            }
            GroupOp::PendingSummary => {
                let held =
                    self.consumers.keys().map(|name| (name.clone(), self.held_by(name).count()));
                let ids = || self.pending.keys().copied();
                let holders = list(held.filter(|&(_, count)| count > 0));
                Ok(record![self.pending.len(), ids().min(), ids().max(), holders])
            }
            GroupOp::Pending { ids, limit, ref consumer, min_idle } => {
                let wanted = self.pending.iter().filter(|(id, held)| {
                    ids.contains(*id)
                        && now.since(held.at) >= min_idle
                        && consumer.as_ref().is_none_or(|consumer| held.consumer == *consumer)
                });
                Ok(self.show_pending(wanted.map(|(id, _)| *id).take(limit), now))
            }
            GroupOp::Fetch { ref consumer, .. }
            | GroupOp::Redeliver { ref consumer, .. }
            | GroupOp::Claim { ref consumer, .. }
            | GroupOp::ClaimIdle { ref consumer, .. }
            | GroupOp::ClaimIdleStep { ref consumer, .. } => {
                self.consumers.entry(consumer.clone()).or_insert((now.0, None)).0 = now.0;
                Ok(Visit { group: self, stream, consumer, now }.apply(op))
            }
            _ => unreachable!("they need no group, or change the stream"),
        }
    }
}

/// A call by a consumer.
struct Visit<'a> {
    group: &'a mut Group,
    stream: &'a Stream,
    consumer: &'a Blob,
    now: Now,
}

impl Visit<'_> {
    fn apply(&mut self, op: &GroupOp) -> Reply {
        let (stream, now) = (self.stream, self.now);
        match *op {
            GroupOp::Fetch { limit, acknowledged, min_idle, .. } => {
                let mut fetched =
                    min_idle.map_or(Vec::new(), |min_idle| self.fetch_idle(min_idle, limit));
                let after = self.group.last_delivered;
                for id in stream.ids().filter(|&id| id > after).take(limit - fetched.len()) {
                    self.advance_to(id);
                    if !acknowledged {
                        self.hand_over(id, now.0, 1);
                    }
                    fetched.push(record![stream.entry(id), Duration::ZERO, 0_u64]);
                }
                Reply::List(fetched)
            }
            GroupOp::Redeliver { after, limit, .. } => {
                let own = self
                    .group
                    .pending
                    .iter_mut()
                    .filter(|(id, held)| **id > after && held.consumer == *self.consumer);
                list(own.take(limit).map(|(&id, held)| {
                    (
                        id,
                        stream.entry(id).inspect(|_| {
                            (held.at, held.count) = (now.0, held.count.saturating_add(1))
                        }),
                    )
                }))
            }
            GroupOp::Claim {
                min_idle,
                ref ids,
                delivered,
                deliveries,
                force,
                last_delivered,
                ..
            } => {
                self.group.last_delivered =
                    self.group.last_delivered.max(last_delivered.unwrap_or_default());
                let at = match delivered {
                    Delivered::Now => now.0,
                    Delivered::At { time } => time.min(now.0),
                    Delivered::Ago { idle } => u128::from(now.0.as_unix_millis())
                        .checked_sub(millis_rounded_up(idle))
                        .map_or(now.0, |millis| Timestamp::from_unix_millis(millis as u64)),
                };
                stream.show(ids.iter().copied().filter(|&id| {
                    let is_forced = force && !self.group.pending.contains_key(&id);
                    self.forget_if_removed(id);
                    stream.entries.contains_key(&id)
                        && (is_forced || self.is_idle(id, min_idle))
                        && {
                            self.claim(id, at, deliveries);
                            true
                        }
                }))
            }
            GroupOp::ClaimIdle { min_idle, limit, .. } => {
                let (mut claimed, mut missing) = (Vec::new(), Vec::new());
                let mut ids = Vec::from_iter(self.group.pending.keys().copied()).into_iter();
                while claimed.len() < limit
                    && let Some(id) = ids.next()
                {
                    self.sort_out(
                        id,
                        min_idle,
                        Deliveries::Increment,
                        [&mut claimed, &mut missing],
                    );
                }
                stream.show(claimed)
            }
            GroupOp::ClaimIdleStep { min_idle, limit, start, deliveries, .. } => {
                let (mut claimed, mut missing, mut attempts) =
                    (Vec::new(), Vec::new(), limit.saturating_mul(10));
                let mut ids = Vec::from_iter(self.group.pending.range(start..).map(|(id, _)| *id))
                    .into_iter();
                while claimed.len() + missing.len() < limit
                    && attempts > 0
                    && let Some(id) = ids.next()
                {
                    self.sort_out(id, min_idle, deliveries, [&mut claimed, &mut missing]);
                    attempts -= 1;
                }
                record![stream.show(claimed), missing, ids.next()]
            }
            _ => unreachable!("no consumer makes them"),
        }
    }

    fn advance_to(&mut self, id: StreamId) {
        let (group, stream) = (&mut *self.group, self.stream);
        group.entries_read = match group.sure_count(stream) {
            Some(read) if group.last_delivered >= stream.oldest() => read.checked_add(1),
            _ => stream.added_up_to(id),
        };
        group.last_delivered = id;
    }

    fn fetch_idle(&mut self, min_idle: Duration, limit: usize) -> Vec<Reply> {
        let mut idle = Vec::from_iter(self.group.pending.clone());
        idle.retain(|(id, _)| self.is_idle(*id, min_idle) && self.stream.entries.contains_key(id));
        idle.sort_by_key(|(id, held)| (held.at, *id));
        let fetched = idle.into_iter().take(limit).map(|(id, held)| {
            self.claim(id, self.now.0, Deliveries::Increment);
            record![self.stream.entry(id), self.now.since(held.at), held.count]
        });
        fetched.collect()
    }

    fn is_idle(&self, id: StreamId, min_idle: Duration) -> bool {
        self.group.pending.get(&id).is_some_and(|held| self.now.since(held.at) >= min_idle)
    }

    fn forget_if_removed(&mut self, id: StreamId) -> bool {
        !self.stream.entries.contains_key(&id) && self.group.pending.remove(&id).is_some()
    }

    fn sort_out(
        &mut self,
        id: StreamId,
        min_idle: Duration,
        deliveries: Deliveries,
        [claimed, missing]: [&mut Vec<StreamId>; 2],
    ) {
        if self.forget_if_removed(id) {
            missing.push(id);
        } else if self.is_idle(id, min_idle) {
            self.claim(id, self.now.0, deliveries);
            claimed.push(id);
        }
    }

    fn claim(&mut self, id: StreamId, at: Timestamp, deliveries: Deliveries) {
        let earlier = self.group.pending.get(&id).map_or(1, |held| held.count);
        let count = match deliveries {
            Deliveries::Increment => earlier.saturating_add(1),
            Deliveries::Keep => earlier,
            Deliveries::Set(count) => count,
            other => unknown(other),
        };
        self.hand_over(id, at, count);
    }

    fn hand_over(&mut self, id: StreamId, at: Timestamp, count: u64) {
        self.group.pending.insert(id, Delivery { consumer: self.consumer.clone(), at, count });
        self.group.consumers.insert(self.consumer.clone(), (self.now.0, Some(self.now.0)));
    }
}
