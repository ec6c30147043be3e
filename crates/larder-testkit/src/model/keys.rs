//! Keys of any type, and objects.

use super::text::Text;
use super::{Model, Outcome, done, require};
use crate::op::{KeyOp, KeyspaceOp, ObjectOp};
use crate::reply::list;
use larder::{Blob, ErrorKind, Expiry, When};

impl Model {
    pub(super) fn on_key(&mut self, key: &Blob, op: &KeyOp) -> Outcome {
        let entry = self.keys.get(key).cloned();
        match *op {
            KeyOp::Exists => done(entry.is_some()),
            KeyOp::Kind => done(entry.map(|entry| entry.value.kind())),
            KeyOp::Delete => done(self.keys.remove(key).is_some()),
            KeyOp::Expire { expiry, when } => done(self.expire(key, expiry, when)),
            KeyOp::Persist => done(self.expire(key, Expiry::Never, When::Present)),
            KeyOp::Ttl => done(self.now().ttl(entry.map(|entry| entry.deadline))),
            KeyOp::Deadline => done(entry.and_then(|entry| entry.deadline)),
            KeyOp::Retention => done(entry.map(|entry| entry.retention())),
            KeyOp::SetRetention { retention } => {
                done(self.keys.get_mut(key).map(|entry| entry.set_retention(retention)).is_some())
            }
            KeyOp::Rename { ref target, if_absent } => {
                let entry = entry.ok_or(ErrorKind::NotFound)?;
                let moves = !(if_absent && self.keys.contains_key(target));
                if moves {
                    self.keys.remove(key);
                    self.keys.insert(target.clone(), entry);
                }
                done(moves)
            }
            KeyOp::CopyTo { ref target, if_absent } => {
                require(key != target, ErrorKind::InvalidArgument)?;
                let copy = entry.filter(|_| !(if_absent && self.keys.contains_key(target)));
                done(copy.map(|copy| self.keys.insert(target.clone(), copy)).is_some())
            }
        }
    }

    pub(super) fn expire(&mut self, key: &Blob, expiry: Expiry, when: When) -> bool {
        let now = self.now();
        self.keys.get_mut(key).is_some_and(|entry| now.expire(&mut entry.deadline, expiry, when))
    }

    pub(super) fn on_keyspace(&mut self, op: &KeyspaceOp) -> Outcome {
        match op {
            KeyspaceOp::Len => done(self.keys.len()),
            KeyspaceOp::Clear => {
                self.clear();
                done(())
            }
            KeyspaceOp::ClearOwnKeys => {
                self.keys.clear();
                done(())
            }
            KeyspaceOp::RandomKey => done(self.keys.len().min(1)),
            KeyspaceOp::Scan { prefix, kind, .. } => {
                let found = self.keys.iter().filter(|(key, entry)| {
                    key.starts_with(prefix) && kind.is_none_or(|kind| kind == entry.value.kind())
                });
                Ok(list(found.map(|(key, _)| key.clone())))
            }
            KeyspaceOp::DeleteMany { keys } => {
                done(keys.iter().filter_map(|key| self.keys.remove(key)).count())
            }
            KeyspaceOp::CountExisting { keys } => {
                done(keys.iter().filter(|key| self.keys.contains_key(*key)).count())
            }
            KeyspaceOp::GetMany { keys } => {
                let texts = keys.iter().map(|key| self.get::<Text>(key).unwrap_or(None));
                let strings = texts.map(|text| text.map(|text| text.to_vec()).transpose());
                done(strings.collect::<Outcome<Vec<_>>>()?)
            }
            KeyspaceOp::SetMany { pairs, expect, expiry } => {
                for (key, _) in pairs {
                    if !self.meets(key, expect)? {
                        return done(false);
                    }
                }
                pairs.iter().for_each(|(key, value)| self.put(key, Text::of(value), *expiry));
                done(true)
            }
        }
    }

    pub(super) fn on_object(&mut self, key: &Blob, op: &ObjectOp) -> Outcome {
        let old = self.get::<u64>(key);
        match *op {
            ObjectOp::Get => {}
            ObjectOp::Set { value, expiry, if_absent } => {
                let sets = !(if_absent && self.keys.contains_key(key));
                if sets {
                    self.put(key, value, expiry);
                }
                return done(sets);
            }
            ObjectOp::GetAndExpire { expiry } => _ = self.expire(key, expiry, When::Always),
            ObjectOp::GetAndDelete => _ = self.keys.remove(key),
        }
        done(old?)
    }
}
