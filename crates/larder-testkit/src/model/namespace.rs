//! Namespaces, which are models inside a model, and checkpoints.

use super::{Model, Value};
use crate::Reply;
use larder::Blob;
use std::sync::Arc;
use std::time::Duration;

impl Model {
    pub(super) fn inside<R>(&mut self, name: &Blob, work: impl FnOnce(&mut Self) -> R) -> R {
        let empty = Self { elapsed: self.elapsed, ..Self::default() };
        let mut inner = self.namespaces.remove(name).unwrap_or_else(|| empty.clone());
        let answer = work(&mut inner);
        if inner != empty {
            self.namespaces.insert(name.clone(), inner);
        }
        answer
    }

    /// Checkpoints stay.
    pub(super) fn clear(&mut self) {
        self.keys.clear();
        self.namespaces.values_mut().for_each(Self::clear);
    }

    pub(super) fn take_checkpoint(&mut self) -> Reply {
        self.checkpoint = Some(Arc::new(self.without_checkpoints()));
        Reply::Done
    }

    fn without_checkpoints(&self) -> Self {
        let inner =
            self.namespaces.iter().map(|(name, one)| (name.clone(), one.without_checkpoints()));
        Self { keys: self.keys.clone(), namespaces: inner.collect(), checkpoint: None, ..*self }
    }

    pub(super) fn restore(&mut self) -> Reply {
        let Some(saved) = self.checkpoint.clone() else { return Reply::Bool(false) };
        self.clear();
        self.put_back(&saved, self.now().since(saved.now().0));
        self.move_to(self.elapsed);
        Reply::Bool(true)
    }

    fn put_back(&mut self, saved: &Self, passed: Duration) {
        self.keys = saved.keys.clone();
        for entry in self.keys.values_mut() {
            entry.deadline = entry.deadline.map(|deadline| deadline.restored(passed));
            match Arc::make_mut(&mut entry.value) {
                Value::Hash(hash) => hash.restore_deadlines(passed),
                Value::Set(set) => set.restore_deadlines(passed),
                Value::Zset(zset) => zset.restore_deadlines(passed),
                Value::Plane(plane) => plane.restore_deadlines(passed),
                Value::Board(board) => board.members.restore_deadlines(passed),
                Value::String(_)
                | Value::List(_)
                | Value::Stream(_)
                | Value::Bloom(_)
                | Value::Object(_) => {}
            }
        }
        for (name, saved) in &saved.namespaces {
            self.inside(name, |inner| inner.put_back(saved, passed));
        }
    }
}
