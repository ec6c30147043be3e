//! What follows a stream's entries: its history, its groups and its producers.

use super::input::Input;
use crate::batch::{Consumer, Group, Pending, StreamCounts, StreamState};
use crate::error::{Error, Result};
use crate::item::date;
use crate::summary::Summary;
use larder::{Blob, StreamId};
use std::io::Read;

/// Each has all that the one before it has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Layout {
    First,
    /// Since Redis 7.0.
    WithCounts,
    /// Since Redis 7.2.
    WithActiveTimes,
    /// Since Redis 8.6, for `XADD .. IDMP`.
    WithProducers,
    /// Since Redis 8.8, for `XNACK`.
    WithReleased,
}

fn from_bytes(bytes: [u8; 16]) -> StreamId {
    let id = u128::from_be_bytes(bytes);
    StreamId::new((id >> 64) as u64, id as u64)
}

pub(super) fn node_id(input: &mut Input<impl Read>) -> Result<StreamId> {
    let bytes = input.blob()?[..].try_into();
    bytes.map(from_bytes).map_err(|_| Error::damaged("a stream's node has no id"))
}

fn id(input: &mut Input<impl Read>) -> Result<StreamId> {
    Ok(StreamId::new(input.length()?, input.length()?))
}

/// Reads a count, and so many elements.
fn list<R: Read, T>(
    input: &mut Input<R>,
    mut element: impl FnMut(&mut Input<R>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut elements = Vec::new();
    for _ in 0..input.length()? {
        elements.push(element(input)?);
    }
    Ok(elements)
}

pub(super) fn state(
    input: &mut Input<impl Read>,
    layout: Layout,
    node_ids: Vec<StreamId>,
    summary: &mut Summary,
) -> Result<StreamState> {
    let (len, last_id, mut counts) = (input.length()?, id(input)?, None);
    if layout >= Layout::WithCounts {
        let _first_id = id(input)?;
        counts = Some(StreamCounts { max_deleted_id: id(input)?, entries_added: input.length()? });
    }
    let groups = list(input, |input| group(input, layout))?;
    if layout >= Layout::WithProducers {
        summary.skipped_idempotent_ids += skip_producers(input)?;
    }
    Ok(StreamState { node_ids, len, last_id, counts, groups })
}

fn group(input: &mut Input<impl Read>, layout: Layout) -> Result<Group> {
    let (name, last_delivered) = (input.blob()?, id(input)?);
    let entries_read = (layout >= Layout::WithCounts).then(|| input.length()).transpose()?;
    let mut pending = list(input, |input| {
        let (id, delivered_at) = (from_bytes(input.array()?), date(input.millis()?));
        Ok(Pending { id, consumer: None, delivered_at, deliveries: input.length()? })
    })?;
    let is_in_order = pending.is_sorted_by(|earlier, later| earlier.id < later.id);
    Error::unless(is_in_order, "a group's pending entries are out of order")?;

    let consumers = list(input, |input| {
        let (name, seen_at) = (input.blob()?, date(input.millis()?));
        let active_at = match layout {
            Layout::First | Layout::WithCounts => Some(seen_at),
            _ => Some(input.millis()?).filter(|&millis| millis != -1).map(date),
        };
        assign(input, &mut pending, &name)?;
        Ok(Consumer { name, seen_at, active_at })
    })?;
    if layout >= Layout::WithReleased {
        // These have no consumer. Redis's own replies give them the one with the empty name.
        assign(input, &mut pending, &Blob::from(""))?;
    }
    let entries_read = entries_read.filter(|&count| count != u64::MAX);
    Ok(Group { name, last_delivered, entries_read, consumers, pending })
}

/// Reads the ids that are pending for `consumer`.
fn assign(input: &mut Input<impl Read>, pending: &mut [Pending], consumer: &Blob) -> Result<()> {
    (0..input.length()?).try_for_each(|_| {
        let id = from_bytes(input.array()?);
        let place = pending.binary_search_by_key(&id, |entry| entry.id);
        let is_free =
            place.is_ok_and(|at| pending[at].consumer.replace(consumer.clone()).is_none());
        Error::unless(is_free, "a consumer holds an entry that is not pending, or is another's")
    })
}

/// Returns how many ids they had.
fn skip_producers(input: &mut Input<impl Read>) -> Result<u64> {
    // How long ids are kept, and how many.
    input.skip_lengths(2)?;
    let mut ids = 0;
    for _ in 0..input.length()? {
        input.skip_string()?;
        for _ in 0..input.length()? {
            input.skip_string()?;
            id(input)?;
            ids += 1;
        }
    }
    // How many were ever added, and how many retries were seen.
    input.skip_lengths(2).map(|()| ids)
}
