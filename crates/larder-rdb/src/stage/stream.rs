//! Making a stream: its entries, then its history, then its groups.
//!
//! A node starts with its counts of live and deleted entries, the names of the fields of its first
//! entry, and a zero. Each entry has flags, the two parts of its id less those of the node's, its
//! fields or only their values, and a count of those items.

use crate::batch::{Group, StreamCounts, StreamState};
use crate::error::{Error, ErrorKind, Result};
use crate::item::Item;
use larder::{GroupStart, Stream, StreamHistory, StreamId, ToBytes};

const IS_DELETED: i64 = 1;
const HAS_SAME_FIELDS: i64 = 2;

/// A node has its names once, and a store's files have them in each entry. This bounds how much
/// longer they may come to than the node is. A server's nodes have 100 entries by default.
const MOST_GROWTH_OF_NAMES: usize = 1_000;

/// The items of a node that are still to be read.
struct Node<'a>(&'a [Item]);

impl<'a> Node<'a> {
    fn items(&mut self, count: usize) -> Result<&'a [Item]> {
        self.0.split_off(..count).ok_or_else(|| Error::damaged("a stream's node ends too soon"))
    }

    fn integer(&mut self) -> Result<i64> {
        self.items(1)?[0].integer()
    }

    fn count(&mut self) -> Result<usize> {
        Ok(self.integer()?.try_into().unwrap_or(usize::MAX))
    }
}

fn bytes_in(items: &[Item]) -> usize {
    items.iter().map(|item| if let Item::Text(text) = item { text.len() + 2 } else { 2 }).sum()
}

/// What the store refuses here is the file's fault, unless it is a matter of size.
fn misfit(fault: &'static str) -> impl Fn(larder::Error) -> Error {
    move |error| match error.kind() {
        larder::ErrorKind::TooLarge => error.into(),
        _ => Error::damaged(fault),
    }
}

/// Makes the key, since a stream may have neither entries nor groups.
pub(super) fn create(stream: &Stream<'_>) -> Result<()> {
    let group = stream.group("");
    group.create(StreamId::MIN)?;
    group.delete()?;
    Ok(())
}

pub(super) fn add_node(stream: &Stream<'_>, node_id: StreamId, items: &[Item]) -> Result<()> {
    let mut node = Node(items);
    let (live, _deleted, name_count) = (node.count()?, node.count()?, node.count()?);
    let names = node.items(name_count)?;
    node.items(1)?;
    let (name_bytes, mut room) =
        (bytes_in(names), bytes_in(items).saturating_mul(MOST_GROWTH_OF_NAMES));

    let mut added = 0;
    while !node.0.is_empty() {
        let flags = node.integer()?;
        let millis = node_id.millis().wrapping_add_signed(node.integer()?);
        let id = StreamId::new(millis, node_id.sequence().wrapping_add_signed(node.integer()?));
        let is_live = flags & IS_DELETED == 0;
        if flags & HAS_SAME_FIELDS == 0 {
            let count = node.count()?.saturating_mul(2);
            let fields = node.items(count)?.as_chunks().0.iter().map(|[name, value]| (name, value));
            is_live.then(|| add(stream, id, fields)).transpose()?;
        } else {
            room = room.checked_sub(name_bytes).ok_or_else(names_too_long)?;
            let fields = names.iter().zip(node.items(names.len())?);
            is_live.then(|| add(stream, id, fields)).transpose()?;
        }
        node.items(1)?;
        added += usize::from(is_live);
    }
    Error::unless(added == live, "a stream's node has another number of entries than it states")
}

fn add(
    stream: &Stream<'_>,
    id: StreamId,
    fields: impl Iterator<Item = (impl ToBytes, impl ToBytes)>,
) -> Result<StreamId> {
    stream.add_with(fields, id).map_err(misfit("a stream's entry is out of order, or is empty"))
}

fn names_too_long() -> Error {
    let cause = format_args!(
        "the names of a stream's fields would take over {MOST_GROWTH_OF_NAMES} times the room that \
         their entries have in the file"
    );
    Error::new(ErrorKind::Unsupported, cause)
}

/// Gives a stream that has its entries the rest of its state.
pub(super) fn restore(stream: &Stream<'_>, state: &StreamState) -> Result<()> {
    let StreamState { len, last_id, counts, .. } = *state;
    let is_whole = stream.len()? as u64 == len;
    Error::unless(is_whole, "a stream has another number of entries than it states")?;
    let StreamCounts { max_deleted_id, entries_added } =
        counts.unwrap_or(StreamCounts { max_deleted_id: StreamId::MIN, entries_added: len });
    // Some releases let `XSETID` contradict these two, and load the result.
    let history = StreamHistory::new(last_id)
        .max_deleted_id(max_deleted_id.min(last_id))
        .entries_added(entries_added.max(len));
    stream.set_history(history).map_err(misfit("a stream has an entry after its last id"))?;

    let first_id = stream.range(.., 1)?.first().map(|entry| entry.id);
    state.groups.iter().try_for_each(|group| {
        let entries_read = match counts {
            Some(_) => group.entries_read,
            None => entries_up_to(group.last_delivered, first_id, state),
        };
        restore_group(stream, group, entries_read)
    })
}

/// What a server takes a group to have read if the file does not say. It knows only at the ends.
fn entries_up_to(id: StreamId, first_id: Option<StreamId>, state: &StreamState) -> Option<u64> {
    match first_id {
        None => Some(0),
        Some(_) if id == state.last_id => Some(state.len),
        Some(first_id) => (id <= first_id).then_some((id == first_id).into()),
    }
}

fn restore_group(stream: &Stream<'_>, saved: &Group, entries_read: Option<u64>) -> Result<()> {
    let (group, mut start) = (stream.group(&saved.name), GroupStart::new(saved.last_delivered));
    start.entries_read = entries_read;
    group.create(start).map_err(misfit("a stream has a group twice"))?;
    for consumer in &saved.consumers {
        group.restore_consumer(&consumer.name, consumer.seen_at, consumer.active_at)?;
    }
    for entry in &saved.pending {
        let consumer = entry.consumer.as_ref();
        let consumer = consumer.ok_or_else(|| Error::damaged("a pending entry has no consumer"))?;
        group.restore_pending(entry.id, consumer, entry.delivered_at, entry.deliveries)?;
    }
    Ok(())
}
