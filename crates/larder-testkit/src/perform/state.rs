//! Listing all that a store holds.

use crate::State;
use crate::reply::{list, record};
use crate::state::PART_BYTES;
use larder::{Blob, Kind, Result, Store, Ttl};

pub(crate) fn state_of(store: &Store) -> State {
    // Reading the store itself would reclaim what has expired, and count as a use of each key.
    state_of_fork(&store.fork())
}

fn state_of_fork(store: &Store) -> State {
    let mut state = State::default();
    for key in store.scan("*") {
        note_key(&mut state, store, &key).expect("a key can be read as the type that it has");
    }
    for name in store.namespaces() {
        state.note_namespace(&name, state_of_fork(&store.namespace(&name)));
    }
    state
}

fn note_key(state: &mut State, store: &Store, key: &Blob) -> Result<()> {
    let kind = store.key(key).kind()?;
    state.note(key, "type", kind);
    state.note(key, "deadline", store.key(key).deadline()?);
    state.note(key, "retention", store.key(key).retention()?);
    let deadline = |ttl| if let Ttl::In(left) = ttl { Some(store.now() + left) } else { None };
    match kind {
        Some(Kind::String) => note_string(state, store, key)?,
        Some(Kind::Hash) => {
            let hash = store.hash(key);
            for (field, value) in hash.get_all()? {
                state.note_part(key, "deadline of", &field, hash.field_deadline(&field)?);
                state.note_part(key, "member", field, value);
            }
        }
        Some(Kind::Set) => {
            let set = store.set(key);
            for member in set.members()? {
                state.note_part(key, "deadline of", &member, deadline(set.member_ttl(&member)?));
                state.note_part(key, "member", member, ());
            }
        }
        Some(Kind::Zset) => {
            let set = store.zset(key);
            for (member, score) in set.range(..)? {
                state.note_part(key, "deadline of", &member, deadline(set.member_ttl(&member)?));
                state.note_part(key, "member", member, score);
            }
        }
        Some(Kind::List) => {
            for (index, item) in store.list(key).range(..)?.into_iter().enumerate() {
                state.note_part(key, "item", index, item);
            }
        }
        Some(Kind::Board) => {
            let board = store.board(key);
            state.note(key, "lowest first", board.clone().lowest_first().len().is_ok());
            state.note(key, "cap", board.cap()?);
            for row in board.range(..)? {
                state.note_part(
                    key,
                    "deadline of",
                    &row.member,
                    deadline(board.member_ttl(&row.member)?),
                );
                state.note_part(
                    key,
                    "member",
                    row.member,
                    record![row.rank, row.score, row.subscore],
                );
            }
        }
        Some(Kind::Plane) => {
            let plane = store.plane(key);
            for (id, position) in plane.get_all()? {
                state.note_part(key, "deadline of", id, deadline(plane.member_ttl(id)?));
                state.note_part(key, "member", id, position);
            }
        }
        Some(Kind::Stream) => note_stream(state, store, key)?,
        Some(Kind::Bloom) => state.note(key, "filter", store.bloom(key).info()?),
        _ => state.note(
            key,
            "object",
            store.object(key).read(|number: &u64| *number).unwrap_or(None),
        ),
    }
    Ok(())
}

fn note_string(state: &mut State, store: &Store, key: &Blob) -> Result<()> {
    let (string, mut start) = (store.string(key), 0_u64);
    state.note(key, "length", string.len()?);
    while let Some(from) = start.checked_mul(8)
        && let Some(one) = store.bitmap(key).find(true, from..)?
    {
        let first = one / 8 / PART_BYTES * PART_BYTES;
        start = first + PART_BYTES;
        state.note_part(key, "bytes from", first, string.get_range(first as i64..start as i64)?);
    }
    Ok(())
}

fn note_stream(state: &mut State, store: &Store, key: &Blob) -> Result<()> {
    let Some(stream) = store.stream(key).details(usize::MAX)? else { return Ok(()) };
    let info = stream.info;
    state.note(key, "history", record![info.last_id, info.max_deleted_id, info.entries_added]);
    for entry in stream.entries {
        state.note_part(key, "entry", entry.id.to_string(), list(entry.fields()));
    }
    for group in stream.groups {
        state.note_part(key, "group", group.info.name.clone(), group);
    }
    Ok(())
}
