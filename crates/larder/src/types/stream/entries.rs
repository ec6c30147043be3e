//! Adding entries to a stream and removing them.

use super::options::NewStreamId;
use super::{References, Removal, StreamAddOptions, StreamHistory, StreamId, Trim};
use crate::base::{Action, check_len};
use crate::engine::{Editor, Slot};
use crate::{Blob, Error, ErrorKind, Result, ToBytes};
use larder_collections::stream::{Fields, FieldsBuilder, History, Span, Stream as Log};

#[inline]
pub(super) fn pack(
    packed: &mut FieldsBuilder,
    fields: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
) -> Result<()> {
    for (name, value) in fields {
        name.with_bytes(|name| {
            value.with_bytes(|value| {
                check_len("field", name.len() as u64)?;
                check_len("value", value.len() as u64).map(|()| packed.push(name, value))
            })
        })?;
    }
    if packed.fields().is_empty() {
        return Err(Error::new(ErrorKind::InvalidArgument, "an entry needs at least one field"));
    }
    Ok(())
}

pub(super) fn add(
    slot: &mut Slot<'_>,
    fields: Fields<'_>,
    options: &StreamAddOptions,
) -> Result<StreamId> {
    let last_id = match slot.view().get::<Log>()? {
        Some(log) => log.history().last_id,
        None if options.existing_only => return Err(no_stream()),
        None => StreamId::MIN,
    };
    let Some(least) = last_id.successor() else {
        return Err(Error::new(ErrorKind::Overflow, "the stream has used the last possible id"));
    };
    let id = match options.id {
        NewStreamId::FromClock => least.max(StreamId::new(slot.now().date().as_unix_millis(), 0)),
        NewStreamId::WithMillis(millis) => {
            least.clamp(StreamId::new(millis, 0), StreamId::new(millis, u64::MAX))
        }
        NewStreamId::Exactly(id) => id,
    };
    if id < least {
        return Err(out_of_range(format!("a new entry's id must be after {last_id}")));
    }
    slot.stand_for(Action::XAdd);
    let mut log = slot.edit_or_create(|_| Log::new())?;
    log.append(id, fields);
    if options.trim.is_some_and(|rule| trim(&mut log, rule) > 0) {
        drop(log);
        slot.notify(Action::XTrim);
    }
    Ok(id)
}

pub(super) fn trim(log: &mut Editor<'_, Log>, rule: Trim) -> usize {
    let Trim { threshold: keep, precision, references } = rule;
    let count = match references {
        References::Keep => log.excess_in_batches(keep, precision),
        References::Respect if log.group_count() > 0 => {
            let ids = log.acknowledged_excess(keep, precision);
            let oldest =
                log.range(Span::ALL).zip(&ids).take_while(|((old, _), id)| old == *id).count();
            log.trim(oldest);
            ids[oldest..].iter().for_each(|id| _ = log.remove(*id));
            return ids.len();
        }
        References::Respect | References::Remove => log.excess(keep, precision),
    };
    if references == References::Remove
        && let Some((last, _)) = log.range(Span::ALL).take(count).last()
    {
        forget(log, Span::new(log.first_id().unwrap_or(last)..=last), |log, id| {
            log.get(id).is_some()
        });
    }
    log.trim(count);
    count
}

/// Takes the ids in `span` that `chosen` accepts off every pending list.
fn forget(log: &mut Editor<'_, Log>, span: Span, chosen: impl Fn(&Log, StreamId) -> bool) {
    let pending =
        log.groups().flat_map(|(name, group)| group.pending(span).map(move |(id, _)| (name, id)));
    let pending: Vec<(Blob, _)> =
        pending.filter(|(_, id)| chosen(log, *id)).map(|(name, id)| (name.clone(), id)).collect();
    for (group, id) in pending {
        log.acknowledge(&group, &[id]);
    }
}

pub(super) fn remove(log: &mut Editor<'_, Log>, id: StreamId, references: References) -> Removal {
    match references {
        References::Respect if log.is_needed(id) => return Removal::Needed,
        References::Remove => forget(log, Span::new(id..=id), |_, _| true),
        References::Respect | References::Keep => {}
    }
    if !log.remove(id) {
        return Removal::Missing;
    }
    let history = log.history();
    if id > history.max_deleted_id {
        log.set_history(History { max_deleted_id: id, ..history });
    }
    Removal::Removed
}

pub(super) fn set_history(slot: &mut Slot<'_>, new: StreamHistory) -> Result<()> {
    let mut log = slot.edit::<Log>()?.ok_or_else(no_stream)?;
    let (old, last_id) = (log.history(), new.last_id);
    let newest = log.range_rev(Span::ALL).next().map_or(StreamId::MIN, |(id, _)| id);
    let deleted = old.max_deleted_id.max(new.max_deleted_id);
    for (what, id) in [("the greatest deleted id", deleted), ("the newest entry", newest)] {
        if last_id < id {
            return Err(out_of_range(format!("the last id {last_id} is before {what}, {id}")));
        }
    }
    let (entries_added, len) = (new.entries_added.unwrap_or(old.entries_added), log.len());
    if entries_added < len as u64 {
        let cause = format!("{entries_added} entries added are fewer than the {len} that it has");
        return Err(Error::new(ErrorKind::InvalidArgument, cause));
    }
    let max_deleted_id = match new.max_deleted_id {
        StreamId::MIN => old.max_deleted_id,
        id => id,
    };
    log.set_history(History { last_id, max_deleted_id, entries_added });
    drop(log);
    slot.notify(Action::XSetId);
    Ok(())
}

/// Runs `change` on the stream, if there is one, and notifies if that has removed an entry.
pub(super) fn removing<R>(
    slot: &mut Slot<'_>,
    change: impl FnOnce(&mut Editor<'_, Log>) -> R,
) -> Result<Option<R>> {
    let Some(mut log) = slot.edit::<Log>()? else { return Ok(None) };
    let (old_len, result, len) = (log.len(), change(&mut log), log.len());
    drop(log);
    if len < old_len {
        slot.stand_for(Action::XDel);
    }
    Ok(Some(result))
}

#[cold]
pub(super) fn no_stream() -> Error {
    Error::new(ErrorKind::NotFound, "there is no such stream")
}

#[cold]
fn out_of_range(cause: String) -> Error {
    Error::new(ErrorKind::OutOfRange, cause)
}
