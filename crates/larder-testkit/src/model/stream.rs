//! Streams.

use super::group::Group;
use super::time::Now;
use super::{Model, Outcome, done, require, unknown};
use crate::Reply;
use crate::op::{Kept, NewId, StreamOp, Trimming};
use crate::reply::{list, record};
use larder::{Blob, ErrorKind, Expiry, References, Removal, StreamId, StreamStart};
use std::collections::BTreeMap;
use std::ops::RangeBounds;

/// An approximate trim counts entries by the hundred.
const BATCH: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Stream {
    pub(super) entries: BTreeMap<StreamId, Vec<(Blob, Blob)>>,
    pub(super) last_id: StreamId,
    pub(super) max_deleted_id: StreamId,
    pub(super) entries_added: u64,
    pub(super) groups: BTreeMap<Blob, Group>,
}

impl Model {
    pub(super) fn on_stream(&mut self, key: &Blob, op: &StreamOp) -> Outcome {
        let (now, exists) = (self.now(), self.keys.contains_key(key));
        let creates = match op {
            StreamOp::Add { fields, existing_only, .. } => {
                require(!fields.is_empty(), ErrorKind::InvalidArgument)?;
                require(exists || !existing_only, ErrorKind::NotFound)?;
                true
            }
            StreamOp::AddMany { count: 0, .. } => return done(()),
            StreamOp::AddMany { .. } => true,
            StreamOp::SetHistory { .. } if !exists => return Err(ErrorKind::NotFound),
            StreamOp::Info | StreamOp::Details { .. } if !exists => return Ok(Reply::Nil),
            _ => false,
        };
        let mut stream = self.get_or_empty::<Stream>(key)?;
        let reply = stream.apply(op, now)?;
        if exists || creates {
            self.put(key, stream, Expiry::Keep);
        }
        Ok(reply)
    }
}

impl Stream {
    pub(super) fn ids(&self) -> impl DoubleEndedIterator<Item = StreamId> {
        self.entries.keys().copied()
    }

    pub(super) fn entry(&self, id: StreamId) -> Option<Reply> {
        self.entries.get(&id).map(|fields| record![id, fields.clone()])
    }

    pub(super) fn show(&self, ids: impl IntoIterator<Item = StreamId>) -> Reply {
        list(ids.into_iter().map(|id| self.entry(id)))
    }

    /// The id after which reading starts.
    pub(super) fn resolve(&self, start: StreamStart) -> StreamId {
        match (start, self.ids().next_back()) {
            (StreamStart::After(id), _) => id,
            (StreamStart::Newest, Some(newest)) => match newest.sequence() {
                0 => StreamId::new(newest.millis() - 1, u64::MAX),
                sequence => StreamId::new(newest.millis(), sequence - 1),
            },
            (StreamStart::Newest | StreamStart::End, _) => self.last_id,
            (other, _) => unknown(other),
        }
    }

    fn add(&mut self, fields: Vec<(Blob, Blob)>, id: NewId, now: Now) -> Outcome<StreamId> {
        let last = self.last_id;
        require(last != StreamId::MAX, ErrorKind::Overflow)?;
        let next = match last.sequence() {
            u64::MAX => StreamId::new(last.millis() + 1, 0),
            sequence => StreamId::new(last.millis(), sequence + 1),
        };
        let id = match id {
            NewId::FromClock => next.max(StreamId::new(now.0.as_unix_millis(), 0)),
            NewId::Within { millis } if millis == next.millis() => next,
            NewId::Within { millis } => StreamId::new(millis, 0),
            NewId::Exactly { id } => id,
        };
        require(id > last, ErrorKind::OutOfRange)?;
        self.entries.insert(id, fields);
        (self.last_id, self.entries_added) = (id, self.entries_added.saturating_add(1));
        Ok(id)
    }

    fn is_needed(&self, id: StreamId) -> bool {
        self.groups
            .values()
            .any(|group| group.last_delivered < id || group.pending.contains_key(&id))
    }

    fn drop_entry(&mut self, id: StreamId, references: References) -> Removal {
        match references {
            References::Keep => {}
            References::Remove => {
                self.groups.values_mut().for_each(|group| _ = group.pending.remove(&id))
            }
            References::Respect if self.is_needed(id) => return Removal::Needed,
            References::Respect => {}
            other => unknown(other),
        }
        if self.entries.remove(&id).is_some() { Removal::Removed } else { Removal::Missing }
    }

    /// Unlike a trim, it is remembered.
    pub(super) fn remove(&mut self, id: StreamId, references: References) -> Removal {
        let removal = self.drop_entry(id, references);
        if removal == Removal::Removed {
            self.max_deleted_id = self.max_deleted_id.max(id);
        }
        removal
    }

    fn trim(&mut self, &Trimming { kept, approximate_up_to, references }: &Trimming) -> usize {
        let len = self.entries.len();
        let mut doomed = Vec::from_iter(self.ids());
        doomed.retain(|&id| references != References::Respect || !self.is_needed(id));
        match kept {
            Kept::MaxLen { len: most } => doomed.truncate(len.saturating_sub(most)),
            Kept::MinId { id: least } => doomed.retain(|&id| id < least),
        }
        if let Some(limit) = approximate_up_to {
            doomed.truncate(if limit < len { limit / BATCH * BATCH } else { len });
            if references == References::Keep && doomed.len() < len {
                doomed.truncate(doomed.len() / BATCH * BATCH);
            }
        }
        doomed.iter().for_each(|&id| _ = self.drop_entry(id, references));
        doomed.len()
    }

    pub(super) fn info(&self) -> Reply {
        let [first, last] = [self.ids().next(), self.ids().next_back()].map(|id| self.entry(id?));
        let Self { last_id, max_deleted_id, entries_added, .. } = *self;
        record![
            self.entries.len(),
            last_id,
            max_deleted_id,
            entries_added,
            self.groups.len(),
            first,
            last
        ]
    }

    fn apply(&mut self, op: &StreamOp, now: Now) -> Outcome {
        match *op {
            StreamOp::Add { ref fields, id, ref trim, .. } => {
                let id = self.add(fields.clone(), id, now)?;
                trim.iter().for_each(|trim| _ = self.trim(trim));
                done(id)
            }
            StreamOp::AddMany { count, ref value, id } => {
                let mut add =
                    |_| self.add(vec![("field".into(), value.clone())], id, now).map(drop);
                done((0..count).try_for_each(&mut add)?)
            }
            StreamOp::Len => done(self.entries.len()),
            StreamOp::Get { id } => done(self.entry(id)),
            StreamOp::Range { ids, limit, is_reversed } => {
                let within = self.ids().filter(|id| ids.contains(id));
                Ok(if is_reversed {
                    self.show(within.rev().take(limit))
                } else {
                    self.show(within.take(limit))
                })
            }
            StreamOp::Since { start, limit } => {
                let after = self.resolve(start);
                Ok(self.show(self.ids().filter(|&id| id > after).take(limit)))
            }
            StreamOp::Remove { ref ids, references: Some(references) } => {
                Ok(list(ids.iter().map(|&id| self.remove(id, references))))
            }
            StreamOp::Remove { ref ids, references: None } => done(
                ids.iter()
                    .filter(|&&id| self.remove(id, References::Keep) == Removal::Removed)
                    .count(),
            ),
            StreamOp::Trim { ref trim } => done(self.trim(trim)),
            StreamOp::SetHistory { last_id, entries_added, max_deleted_id } => {
                let max_deleted_id = max_deleted_id.filter(|&id| id != StreamId::MIN);
                let mut known = self.ids().chain([self.max_deleted_id]).chain(max_deleted_id);
                require(known.all(|id| id <= last_id), ErrorKind::OutOfRange)?;
                drop(known);
                self.last_id = last_id;
                self.max_deleted_id = max_deleted_id.unwrap_or(self.max_deleted_id);
                self.entries_added = entries_added.unwrap_or(self.entries_added);
                done(require(
                    self.entries_added >= self.entries.len() as u64,
                    ErrorKind::InvalidArgument,
                )?)
            }
            StreamOp::Info => Ok(self.info()),
            StreamOp::Details { limit } => {
                let groups =
                    self.groups.iter().map(|(name, group)| group.details(name, self, limit, now));
                Ok(record![self.info(), self.show(self.ids().take(limit)), list(groups)])
            }
            StreamOp::Groups => {
                Ok(list(self.groups.iter().map(|(name, group)| group.info(name, self))))
            }
        }
    }
}
