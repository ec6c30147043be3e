//! Listing all that a model holds.

use super::members::Members;
use super::{Model, Value};
use crate::State;
use crate::reply::{ToReply, record};
use crate::state::PART_BYTES;
use larder::Blob;
use std::collections::BTreeSet;

impl Model {
    /// All that it holds, to compare with [`Simulation::state`](crate::Simulation::state).
    pub fn state(&self) -> State {
        let mut state = State::default();
        for (key, entry) in &self.keys {
            state.note(key, "type", entry.value.kind());
            state.note(key, "deadline", entry.deadline);
            state.note(key, "retention", entry.retention());
            self.note_value(&mut state, key, &entry.value);
        }
        for (name, inner) in &self.namespaces {
            state.note_namespace(name, inner.state());
        }
        state
    }

    fn note_value(&self, state: &mut State, key: &Blob, value: &Value) {
        match value {
            Value::String(text) => {
                state.note(key, "length", text.len);
                for part in BTreeSet::from_iter(text.nonzero.keys().map(|at| at / PART_BYTES)) {
                    let bytes = part * PART_BYTES..text.len.min((part + 1) * PART_BYTES);
                    state.note_part(key, "bytes from", bytes.start, text.part(bytes).ok());
                }
            }
            Value::Hash(hash) => note_members(state, key, hash),
            Value::Set(set) => note_members(state, key, set),
            Value::Zset(zset) => note_members(state, key, zset),
            Value::Plane(plane) => note_members(state, key, plane),
            Value::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    state.note_part(key, "item", index, item.clone());
                }
            }
            Value::Board(board) => {
                state.note(key, "lowest first", board.lowest_first);
                state.note(key, "cap", board.cap);
                for row in board.rows() {
                    let deadline = board.members.deadline(&row.member);
                    state.note_part(key, "deadline of", &row.member, deadline);
                    state.note_part(
                        key,
                        "member",
                        row.member,
                        record![row.rank, row.score, row.subscore],
                    );
                }
            }
            Value::Stream(stream) => {
                let history = record![stream.last_id, stream.max_deleted_id, stream.entries_added];
                state.note(key, "history", history);
                for (id, fields) in &stream.entries {
                    state.note_part(key, "entry", id.to_string(), fields.clone());
                }
                for (name, group) in &stream.groups {
                    state.note_part(
                        key,
                        "group",
                        name,
                        group.details(name, stream, usize::MAX, self.now()),
                    );
                }
            }
            Value::Bloom(filter) => state.note(key, "filter", filter.info()),
            Value::Object(number) => state.note(key, "object", *number),
        }
    }
}

fn note_members<T: ToReply + Clone>(state: &mut State, key: &Blob, members: &Members<T>) {
    for (member, (item, deadline)) in &members.0 {
        state.note_part(key, "member", member, item.clone());
        state.note_part(key, "deadline of", member, *deadline);
    }
}
