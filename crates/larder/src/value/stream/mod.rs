//! A stream as a value.

use super::{Collection, Digester, Editor, Effect, Recording, Stored};
use crate::{Blob, Kind, Result};
use larder_collections::portable::{Malformed, Portable, Sink, Source};
use larder_collections::stream::{
    Activity, Cursor, Delivery, Fields, Group, History, Misfit, OwnedFields, Span, Stream,
    StreamId, TrimPrecision, TrimThreshold, Trimmed,
};
use larder_collections::{Seed, Structure};

/// Freeing this much takes no longer than putting it aside.
const FREED_AT_ONCE_BYTES: usize = 32 << 10;

pub(crate) enum StreamChange {
    Append(StreamId, OwnedFields),
    /// Takes back an append, given the history before it.
    Retract(History),
    Entry(StreamId, Option<OwnedFields>),
    Trim(usize),
    Untrim(Trimmed),
    History(History),
    Group(Blob, Option<Group>),
    Cursor(Blob, Cursor),
    Consumer {
        group: Blob,
        consumer: Blob,
        activity: Option<Activity>,
    },
    Pending {
        group: Blob,
        id: StreamId,
        delivery: Option<Delivery>,
    },
}

fn pending(group: &Blob, id: StreamId, delivery: Option<Delivery>) -> Box<StreamChange> {
    StreamChange::Pending { group: group.clone(), id, delivery }.into()
}

#[inline]
fn fits<T>(result: Result<T, Misfit>) -> T {
    result.expect("a change is checked before it is made")
}

fn try_apply(stream: &mut Stream, change: StreamChange) -> Result<(), Misfit> {
    match change {
        StreamChange::Append(id, fields) => _ = stream.append(id, fields.fields())?,
        StreamChange::Retract(history) => {
            stream.remove(stream.history().last_id)?;
            stream.set_history(history)?;
        }
        StreamChange::Entry(id, Some(fields)) => stream.insert(id, fields.fields())?,
        StreamChange::Entry(id, None) => stream.remove(id)?,
        StreamChange::Trim(count) => _ = stream.trim(count),
        StreamChange::Untrim(trimmed) => stream.untrim(trimmed),
        StreamChange::History(history) => _ = stream.set_history(history)?,
        StreamChange::Group(name, group) => _ = stream.set_group(&name, group),
        StreamChange::Cursor(group, cursor) => _ = stream.set_cursor(&group, cursor)?,
        StreamChange::Consumer { group, consumer, activity } => {
            stream.set_consumer(&group, &consumer, activity)?;
        }
        StreamChange::Pending { group, id, delivery } => {
            stream.set_pending(&group, id, delivery)?;
        }
    }
    Ok(())
}

portable_change!(StreamChange {
    0 => Append { 0: id, 1: fields },
    1 => Entry { 0: id, 1: fields },
    2 => Trim { 0: count },
    3 => History { 0: history },
    4 => Group { 0: name, 1: group },
    5 => Cursor { 0: group, 1: cursor },
    6 => Consumer { group: of, consumer: name, activity: latest },
    7 => Pending { group: of, id: entry, delivery: latest },
} undo Retract, Untrim);

impl Collection for Stream {
    const KIND: Kind = Kind::Stream;

    /// Boxed, or it would widen the undo records of every type.
    type Change = Box<StreamChange>;

    fn apply(&mut self, change: Self::Change, _: Seed) {
        fits(try_apply(self, *change));
    }

    fn replay(&mut self, change: Box<StreamChange>, _: Seed) -> Result<(), Malformed> {
        Ok(try_apply(self, *change)?)
    }

    #[inline]
    fn effect(undo: &Self::Change) -> Effect {
        match **undo {
            StreamChange::Retract(_)
            | StreamChange::Entry(_, None)
            | StreamChange::Group(_, None)
            | StreamChange::Consumer { activity: None, .. }
            | StreamChange::Pending { delivery: None, .. } => Effect::Adds,
            _ => Effect::Frees,
        }
    }

    fn change_bytes(change: &Self::Change) -> usize {
        let held = match &**change {
            StreamChange::Entry(_, Some(fields)) => {
                fields.fields().map(|(name, value)| name.len() + value.len()).sum()
            }
            StreamChange::Untrim(trimmed) => trimmed.heap_bytes(),
            StreamChange::Group(_, Some(group)) => group.heap_bytes(),
            _ => 0,
        };
        size_of::<StreamChange>() + held
    }

    #[inline]
    fn is_vacant(&self) -> bool {
        false
    }

    fn digest(&self, digester: &mut Digester) {
        let history = self.history();
        digest_id(digester, history.last_id);
        digest_id(digester, history.max_deleted_id);
        digester.number(history.entries_added);
        digester.unordered(self.range(Span::ALL), |digester, (id, fields)| {
            digest_id(digester, id);
            fields.flat_map(<[_; 2]>::from).for_each(|bytes| digester.bytes(bytes));
        });
        digester.unordered(self.groups(), digest_group);
    }
}

fn digest_group(digester: &mut Digester, (name, group): (&Blob, &Group)) {
    digester.bytes(name);
    digest_id(digester, group.cursor().last_delivered);
    digester.unordered(group.cursor().entries_read, Digester::number);
    digester.unordered(group.consumers(), |digester, (name, consumer)| {
        digester.bytes(name);
        digester.number(consumer.activity().seen_millis);
        digester.unordered(consumer.activity().active_millis, Digester::number);
    });
    digester.unordered(group.pending(Span::ALL), |digester, (id, delivery)| {
        digest_id(digester, id);
        digester.bytes(&delivery.consumer);
        digester.number(delivery.at_millis);
        digester.number(delivery.count);
    });
}

fn digest_id(digester: &mut Digester, id: StreamId) {
    digester.number(id.millis());
    digester.number(id.sequence());
}

/// The caller has checked that each change fits: the id is in order, the group is there.
impl<R: Recording> Editor<'_, Stream, R> {
    #[inline]
    pub(crate) fn append(&mut self, id: StreamId, fields: Fields<'_>) {
        let old = fits(self.items.append(id, fields));
        self.record(
            || StreamChange::Append(id, fields.into()).into(),
            || StreamChange::Retract(old).into(),
        );
    }

    /// Returns whether the entry was there.
    pub(crate) fn remove(&mut self, id: StreamId) -> bool {
        let Some(fields) = self.items.get(id) else { return false };
        // Recorded first, so that the fields are copied only for an undo log.
        self.recorder.record_edit::<Stream>(
            || StreamChange::Entry(id, None).into(),
            || StreamChange::Entry(id, Some(fields.into())).into(),
        );
        fits(self.items.remove(id));
        true
    }

    #[inline]
    pub(crate) fn trim(&mut self, count: usize) {
        if count == 0 {
            return;
        }
        let trimmed = self.items.trim(count);
        self.record(
            || StreamChange::Trim(count).into(),
            || StreamChange::Untrim(trimmed.clone()).into(),
        );
        if trimmed.heap_bytes() > FREED_AT_ONCE_BYTES {
            self.recorder.release(Some(trimmed.into_remains().into_value()));
        }
    }

    /// Builds an index, which is no part of the value and so needs no record.
    pub(crate) fn index_pending(&mut self, group: &Blob) {
        fits(self.items.index_pending(group));
    }

    /// Changes only what the stream remembers of its last search, which needs no record.
    pub(crate) fn acknowledged_excess(
        &mut self,
        keep: TrimThreshold,
        precision: TrimPrecision,
    ) -> Vec<StreamId> {
        self.items.acknowledged_excess(keep, precision)
    }

    pub(crate) fn set_history(&mut self, history: History) {
        let old = fits(self.items.set_history(history));
        self.record(|| StreamChange::History(history).into(), || StreamChange::History(old).into());
    }

    /// Starts a group afresh at `cursor`, or removes it.
    pub(crate) fn set_group(&mut self, name: &Blob, cursor: Option<Cursor>) {
        let old = self.items.set_group(name, cursor.map(Group::new));
        let change = |group| StreamChange::Group(name.clone(), group).into();
        self.record(|| change(cursor.map(Group::new)), || change(old.clone()));
        if old.is_some() {
            let mut remains = Stream::new();
            remains.set_group(name, old);
            if remains.heap_bytes() > FREED_AT_ONCE_BYTES {
                self.recorder.release(Some(remains.into_value()));
            }
        }
    }

    pub(crate) fn set_cursor(&mut self, group: &Blob, cursor: Cursor) {
        self.pass(group, 0, cursor);
    }

    /// Moves a group that has been given `count` more entries.
    #[inline]
    pub(crate) fn pass(&mut self, group: &Blob, count: usize, cursor: Cursor) {
        let old = fits(self.items.pass(group, count, cursor));
        let change = |cursor| StreamChange::Cursor(group.clone(), cursor).into();
        self.record(|| change(cursor), || change(old));
    }

    #[inline]
    pub(crate) fn set_consumer(&mut self, group: &Blob, name: &Blob, activity: Option<Activity>) {
        let old = fits(self.items.set_consumer(group, name, activity));
        let change = |activity| {
            StreamChange::Consumer { group: group.clone(), consumer: name.clone(), activity }.into()
        };
        self.record(|| change(activity), || change(old));
    }

    /// Makes `ids` pending, or hands them over.
    #[inline]
    pub(crate) fn deliver(
        &mut self,
        group: &Blob,
        ids: impl Iterator<Item = StreamId>,
        new: &Delivery,
    ) {
        fits(self.items.deliver(group, ids, new, |id, old| {
            self.recorder.record_edit::<Stream>(
                || pending(group, id, Some(new.clone())),
                || pending(group, id, old),
            );
        }));
    }

    /// Returns how many of `ids` were pending, which in a missing group is none.
    #[inline]
    pub(crate) fn acknowledge(&mut self, group: &Blob, ids: &[StreamId]) -> usize {
        let mut count = 0;
        let found = self.items.acknowledge(group, ids.iter().copied(), |id, old| {
            self.recorder.record_edit::<Stream>(
                || pending(group, id, None),
                || pending(group, id, Some(old)),
            );
            count += 1;
        });
        found.map_or(0, |()| count)
    }
}
