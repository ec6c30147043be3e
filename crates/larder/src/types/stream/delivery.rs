//! Giving a group's entries to one of its consumers: new ones, its own again, or another's.

use super::entry::copy_out;
use super::reports::idle;
use super::{
    ClaimIdleOptions, ClaimOptions, Claimed, Deliveries, FetchOptions, Fetched, StreamEntry,
    StreamId,
};
use crate::base::{Action, Quoted, Reading};
use crate::engine::{Editor, Slot};
use crate::{Blob, Error, ErrorKind, Result, SteadyTime};
use larder_collections::stream::{Activity, Cursor, Delivery, Group, Span, Stream as Log};
use std::time::Duration;

#[cold]
pub(super) fn no_group(name: &[u8]) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no consumer group {}", Quoted(name)))
}

/// The stream, open for change, which must have the group.
#[inline]
pub(super) fn with_group<'a>(slot: &'a mut Slot<'_>, group: &Blob) -> Result<Editor<'a, Log>> {
    slot.edit::<Log>()?.filter(|log| log.group(group).is_some()).ok_or_else(|| no_group(group))
}

/// One call by a consumer, which is created if it is new and marked as seen.
pub(super) struct Visit<'a> {
    log: Editor<'a, Log>,
    group: &'a Blob,
    consumer: &'a Blob,
    now: SteadyTime,
    reading: Reading,
    activity: Activity,
}

impl<'a> Visit<'a> {
    pub(super) fn begin(
        slot: &'a mut Slot<'_>,
        group: &'a Blob,
        consumer: &'a Blob,
    ) -> Result<Self> {
        let (reading, now) = (slot.now(), slot.now().steady);
        if slot.is_announced()
            && let Some(state) = slot.view().get::<Log>()?.and_then(|log| log.group(group))
            && state.consumer(consumer).is_none()
        {
            slot.stand_for(Action::XGroupCreateConsumer);
        }
        let log = slot.edit::<Log>()?.ok_or_else(|| no_group(group))?;
        let known = log.group(group).ok_or_else(|| no_group(group))?.consumer(consumer);
        let old = known.map(|consumer| consumer.activity());
        let activity = Activity {
            seen_millis: now.as_millis(),
            active_millis: old.and_then(|old| old.active_millis),
        };
        let mut visit = Self { log, group, consumer, now, reading, activity };
        if old != Some(activity) {
            visit.log.set_consumer(group, consumer, Some(activity));
        }
        Ok(visit)
    }

    pub(super) fn fetch_new(&mut self, limit: usize, options: FetchOptions) -> Vec<StreamEntry> {
        let group = self.state();
        let entries = copy_out(self.log.new_to(group), limit, self.log.len());
        if !entries.is_empty() {
            let ids = || entries.iter().map(|entry| entry.id);
            let cursor = self.log.advance(group.cursor(), ids());
            self.log.pass(self.group, entries.len(), cursor);
            if !options.skips_pending {
                self.hand_over(ids(), self.now, 1);
            }
        }
        entries
    }

    pub(super) fn fetch(&mut self, limit: usize, options: FetchOptions) -> Vec<Fetched> {
        let mut fetched =
            options.min_idle.map_or_else(Vec::new, |min| self.claim_longest_idle(min, limit));
        let new = self.fetch_new(limit - fetched.len(), options).into_iter();
        fetched.extend(new.map(|entry| Fetched {
            entry,
            idle: Duration::ZERO,
            earlier_deliveries: 0,
        }));
        fetched
    }

    pub(super) fn claim_longest_idle(&mut self, min_idle: Duration, limit: usize) -> Vec<Fetched> {
        self.log.index_pending(self.group);
        let group = self.state();
        let oldest = group.longest_idle().filter_map(|id| Some((id, group.delivery(id)?)));
        let due = oldest.take_while(|(_, held)| idle(held, self.now) >= min_idle);
        let fetched = due.filter_map(|(id, held)| {
            let (entry, idle) = (self.entry(id)?, idle(held, self.now));
            Some(Fetched { entry, idle, earlier_deliveries: held.count })
        });
        let claimed: Vec<_> = fetched.take(limit).collect();
        for Fetched { entry, earlier_deliveries, .. } in &claimed {
            self.hand_over([entry.id], self.now, earlier_deliveries.saturating_add(1));
        }
        claimed
    }

    /// When the next pending entry that the stream still has will have been idle for `min_idle`.
    pub(super) fn next_idle(&mut self, min_idle: Duration) -> Option<SteadyTime> {
        self.log.index_pending(self.group);
        let held = self.state().delivery(self.state().longest_idle().next()?)?;
        Some(SteadyTime::from_millis(held.at_millis) + min_idle)
    }

    /// Claims idle entries in order of id, and forgets those on the way that the stream has lost.
    pub(super) fn claim_oldest(&mut self, min_idle: Duration, limit: usize) -> Vec<StreamEntry> {
        self.log.index_pending(self.group);
        let (now, mut entries, mut start) = (self.now, Vec::new(), Some(StreamId::MIN));
        let is_idle = |at| now.duration_since(SteadyTime::from_millis(at)) >= min_idle;
        while entries.len() < limit
            && let Some(id) = start.and_then(|start| self.state().next_claimable(start, is_idle))
        {
            entries.extend(self.claim_one(id, min_idle, ClaimOptions::new()));
            start = id.successor();
        }
        entries
    }

    pub(super) fn redeliver(
        &mut self,
        after: StreamId,
        limit: usize,
    ) -> Vec<(StreamId, Option<StreamEntry>)> {
        let group = self.state();
        let own =
            group.consumer(self.consumer).map(|own| group.pending_for(own, Span::after(after)));
        let own: Vec<_> =
            own.into_iter().flatten().take(limit).map(|(id, held)| (id, held.count)).collect();
        let again = own.into_iter().map(|(id, count)| {
            let entry = self.entry(id);
            if entry.is_some() {
                self.assign([id], self.now, count.saturating_add(1));
            }
            (id, entry)
        });
        again.collect()
    }

    pub(super) fn claim(
        &mut self,
        min_idle: Duration,
        ids: &[StreamId],
        options: ClaimOptions,
    ) -> Vec<StreamEntry> {
        let cursor = self.state().cursor();
        if options.last_delivered > cursor.last_delivered {
            self.log.set_cursor(
                self.group,
                Cursor { last_delivered: options.last_delivered, ..cursor },
            );
        }
        ids.iter().filter_map(|&id| self.claim_one(id, min_idle, options)).collect()
    }

    /// Looks at no more than `attempts` pending entries.
    pub(super) fn claim_idle(
        &mut self,
        min_idle: Duration,
        (limit, attempts): (usize, usize),
        options: ClaimIdleOptions,
    ) -> Claimed {
        let mut step = Claimed::default();
        let mut pending = self.state().pending(Span::new(options.start..));
        let due = pending
            .by_ref()
            .take(attempts)
            .filter(|(id, held)| idle(held, self.now) >= min_idle || self.log.get(*id).is_none());
        let due: Vec<_> = due.take(limit).map(|(id, _)| id).collect();
        step.next = pending.next().map(|(id, _)| id);
        drop(pending);
        for id in due {
            match self.claim_one(id, min_idle, ClaimOptions::new().deliveries(options.deliveries)) {
                Some(entry) => step.entries.push(entry),
                None => step.missing.push(id),
            }
        }
        step
    }

    /// An id that the stream no longer has stops being pending.
    fn claim_one(
        &mut self,
        id: StreamId,
        min_idle: Duration,
        options: ClaimOptions,
    ) -> Option<StreamEntry> {
        let Some(fields) = self.log.get(id) else {
            self.log.acknowledge(self.group, &[id]);
            return None;
        };
        let earlier = match self.state().delivery(id) {
            Some(held) if idle(held, self.now) >= min_idle => held.count,
            None if options.forced => 1,
            _ => return None,
        };
        let count = match options.deliveries {
            Deliveries::Increment => earlier.saturating_add(1),
            Deliveries::Keep => earlier,
            Deliveries::Set(count) => count,
        };
        let entry = StreamEntry::copied((id, fields));
        self.hand_over([id], options.delivery_time(self.reading), count);
        Some(entry)
    }

    /// Like `assign`, and it counts as activity.
    fn hand_over(&mut self, ids: impl IntoIterator<Item = StreamId>, at: SteadyTime, count: u64) {
        self.assign(ids, at, count);
        let now = Some(self.now.as_millis());
        if self.activity.active_millis != now {
            self.activity.active_millis = now;
            self.log.set_consumer(self.group, self.consumer, Some(self.activity));
        }
    }

    fn assign(&mut self, ids: impl IntoIterator<Item = StreamId>, at: SteadyTime, count: u64) {
        let delivery =
            Delivery { consumer: self.consumer.clone(), at_millis: at.as_millis(), count };
        self.log.deliver(self.group, ids.into_iter(), &delivery);
    }

    fn entry(&self, id: StreamId) -> Option<StreamEntry> {
        Some(StreamEntry::copied((id, self.log.get(id)?)))
    }

    fn state(&self) -> &Group {
        self.log.group(self.group).expect("the visit began by finding the group")
    }
}
