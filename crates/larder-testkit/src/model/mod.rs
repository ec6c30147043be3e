//! What each operation means, on std's collections. It calls none of the store's logic.
//!
//! An operation copies a key's value, changes the copy and puts it back. After an error, the keys
//! are put back as they were.

mod bitmap;
mod bloom;
mod board;
mod decimal;
mod geo;
mod group;
mod hash;
mod hll;
mod keys;
mod list;
mod members;
mod namespace;
mod plane;
mod set;
mod state;
mod stream;
mod string;
mod text;
mod time;
mod zset;

use crate::Reply;
use crate::op::{GroupOp, ListOp, Op, ZsetOp};
use crate::reply::{ToReply, list};
use crate::simulation::START;
use larder::{Blob, ErrorKind, Expiry, Kind, Retention};
use members::Members;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use time::{Deadline, Now};

type Outcome<T = Reply> = Result<T, ErrorKind>;

fn done(answer: impl ToReply) -> Outcome {
    Ok(answer.to_reply())
}

fn require(holds: bool, otherwise: ErrorKind) -> Outcome<()> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// For a variant that a later Larder has added to one of its enums.
fn unknown(variant: impl std::fmt::Debug) -> ! {
    panic!("the model does not know {variant:?}")
}

/// A slow and obvious store, to compare a real one with. It needs no seed.
///
/// Its clock starts where a [`Simulation`](crate::Simulation)'s does, and moves by
/// [`Op::Advance`]. It has no memory limit, and knows no limit on the size of a key or an argument, or
/// on the depth of namespaces.
///
/// # Examples
/// ```
/// use larder_testkit::{Model, Reply, op::*};
///
/// let incr = Op::Counter("visits".into(), CounterOp::Incr { delta: 2 });
/// let mut model = Model::new();
/// model.apply(&incr);
/// assert_eq!(model.apply(&incr), Reply::Integer(4));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Model {
    elapsed: Duration,
    keys: BTreeMap<Blob, Entry>,
    /// Each has the same `elapsed`.
    namespaces: BTreeMap<Blob, Model>,
    checkpoint: Option<Arc<Model>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Entry {
    value: Arc<Value>,
    deadline: Option<Deadline>,
    /// `Retention` is not `Hash`: this is whether it is pinned, unless it is normal.
    is_pinned: Option<bool>,
}

/// What a key of one kind holds.
trait Held: Clone {
    fn inside(value: &Value) -> Option<&Self>;
    fn into_value(self) -> Value;
}

macro_rules! values {
    ($($kind:ident($type:ty)),*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        enum Value {
            $($kind($type)),*
        }

        impl Value {
            fn kind(&self) -> Kind {
                match self {
                    $(Self::$kind(_) => Kind::$kind),*
                }
            }
        }

        $(impl Held for $type {
            fn inside(value: &Value) -> Option<&Self> {
                if let Value::$kind(held) = value { Some(held) } else { None }
            }

            fn into_value(self) -> Value {
                Value::$kind(self)
            }
        })*
    };
}

values! {
    String(text::Text),
    Hash(Members<Blob>),
    List(Vec<Blob>),
    Set(Members<()>),
    Zset(Members<zset::Score>),
    Board(board::Board),
    Plane(Members<plane::Spot>),
    Stream(stream::Stream),
    Bloom(bloom::Filter),
    Object(u64)
}

impl Value {
    fn is_empty_collection(&self) -> bool {
        match self {
            Self::Hash(hash) => hash.is_empty(),
            Self::List(list) => list.is_empty(),
            Self::Set(set) => set.is_empty(),
            Self::Zset(zset) => zset.is_empty(),
            Self::Board(board) => board.is_vacant(),
            Self::Plane(plane) => plane.is_empty(),
            Self::String(_) | Self::Stream(_) | Self::Bloom(_) | Self::Object(_) => false,
        }
    }

    fn forget_expired(&mut self, now: Now) {
        match self {
            Self::Hash(hash) => hash.forget_expired(now),
            Self::Set(set) => set.forget_expired(now),
            Self::Zset(zset) => zset.forget_expired(now),
            Self::Board(board) => board.members.forget_expired(now),
            Self::Plane(plane) => plane.forget_expired(now),
            _ => {}
        }
    }
}

impl Entry {
    fn retention(&self) -> Retention {
        match self.is_pinned {
            None => Retention::Normal,
            Some(false) => Retention::Evictable,
            Some(true) => Retention::Pinned,
        }
    }

    fn set_retention(&mut self, retention: Retention) {
        self.is_pinned = (retention != Retention::Normal).then_some(retention == Retention::Pinned);
    }
}

impl Model {
    /// An empty model.
    pub fn new() -> Self {
        Self::default()
    }

    /// Does `op`, and gives what a store should answer. Takes time in the size of the data.
    pub fn apply(&mut self, op: &Op) -> Reply {
        match op {
            Op::Advance(step) => {
                self.move_to(self.elapsed.saturating_add(*step));
                Reply::Done
            }
            Op::Tick => Reply::Done,
            Op::Namespace(name, op) if !op.is_on_time() => {
                self.inside(name, |inner| inner.apply(op))
            }
            Op::Checkpoint => self.take_checkpoint(),
            Op::Restore => self.restore(),
            _ => self.step(op),
        }
    }

    /// Like `apply`, for a wait that has got in line: a pop then passes over keys of other types.
    pub(crate) fn apply_in_line(&mut self, op: &Op) -> Reply {
        if let Op::Namespace(name, op) = op
            && !op.is_on_time()
        {
            return self.inside(name, |inner| inner.apply_in_line(op));
        }
        let Op::Wait(pop) = op else { return self.apply(op) };
        let (kind, first, others) = match &**pop {
            Op::List(key, ListOp::PopOr { others, .. }) => (Kind::List, key, &others[..]),
            Op::Zset(key, ZsetOp::PopOr { others, .. }) => (Kind::Zset, key, &others[..]),
            Op::List(key, _) => (Kind::List, key, &[][..]),
            Op::Zset(key, _) => (Kind::Zset, key, &[][..]),
            _ => return self.apply(op),
        };
        let is_passed = |key: &Blob, entry: &mut Entry| {
            (key == first || others.contains(key)) && entry.value.kind() != kind
        };
        let mut passed = self.keys.clone();
        passed.retain(|key, entry| is_passed(key, entry) && crate::perform::has_blocking_form(pop));
        self.keys.retain(|key, _| !passed.contains_key(key));
        let reply = self.apply(op);
        self.keys.extend(passed);
        reply
    }

    fn step(&mut self, op: &Op) -> Reply {
        let before = (self.keys.clone(), self.namespaces.clone());
        let reply = self.call(op).unwrap_or_else(Reply::Error);
        let is_undone = match op {
            Op::Rollback(..) => true,
            // A consumer that has waited in vain has still been seen.
            Op::Wait(op) if matches!(**op, Op::Group(.., GroupOp::Fetch { limit: 1.., .. })) => {
                false
            }
            Op::Wait(_) => reply == Reply::Nil,
            _ => matches!(reply, Reply::Error(_)),
        };
        if is_undone {
            (self.keys, self.namespaces) = before;
        }
        self.forget_dead_keys();
        reply
    }

    fn call(&mut self, op: &Op) -> Outcome {
        match op {
            Op::Key(key, op) => self.on_key(key, op),
            Op::Keyspace(op) => self.on_keyspace(op),
            Op::String(key, op) => self.on_string(key, op),
            Op::Counter(key, op) => self.on_counter(key, op),
            Op::Value(key, op) => self.on_value(key, op),
            Op::Bitmap(key, op) => self.on_bitmap(key, op),
            Op::Hll(key, op) => self.on_hll(key, op),
            Op::Bloom(key, op) => self.on_bloom(key, op),
            Op::Hash(key, op) => self.on_hash(key, op),
            Op::List(key, op) => self.on_list(key, op),
            Op::Set(key, op) => self.on_set(key, op),
            Op::Zset(key, op) => self.on_zset(key, op),
            Op::Board(key, handle, op) => self.on_board(key, handle, op),
            Op::Geo(key, op) => self.on_geo(key, op),
            Op::Plane(key, op) => self.on_plane(key, op),
            Op::Stream(key, op) => self.on_stream(key, op),
            Op::Group(key, group, op) => self.on_group(key, group, op),
            Op::Object(key, op) => self.on_object(key, op),
            Op::Transaction(_, ops) | Op::Rollback(_, ops) => {
                Ok(list(ops.iter().map(|op| self.step(op))))
            }
            Op::Wait(op) => done(Some(self.step(op)).filter(|reply| !reply.is_nothing())),
            Op::Namespace(name, op) => Ok(self.inside(name, |inner| inner.step(op))),
            Op::Advance(_) | Op::Tick | Op::Checkpoint | Op::Restore => {
                Err(ErrorKind::InvalidArgument)
            }
        }
    }

    fn move_to(&mut self, elapsed: Duration) {
        self.elapsed = elapsed;
        let now = self.now();
        for entry in self.keys.values_mut() {
            Arc::make_mut(&mut entry.value).forget_expired(now);
        }
        self.forget_dead_keys();
        self.namespaces.values_mut().for_each(|inner| inner.move_to(elapsed));
    }

    fn now(&self) -> Now {
        Now(time::plus_millis(START, self.elapsed.as_millis()))
    }

    fn forget_dead_keys(&mut self) {
        let now = self.now();
        self.keys.retain(|_, entry| {
            !now.has_reached(entry.deadline) && !entry.value.is_empty_collection()
        });
    }

    /// A copy of the key's value, which must be a `T`.
    fn get<T: Held>(&self, key: &Blob) -> Outcome<Option<T>> {
        let held = self.keys.get(key).map(|entry| T::inside(&entry.value).cloned());
        held.map(|held| held.ok_or(ErrorKind::WrongType)).transpose()
    }

    fn get_or_empty<T: Held + Default>(&self, key: &Blob) -> Outcome<T> {
        Ok(self.get(key)?.unwrap_or_default())
    }

    /// Sets the key's value, whatever it was. Its retention stays.
    fn put(&mut self, key: &Blob, value: impl Held, expiry: Expiry) {
        let old = self.keys.remove(key);
        let deadline = self.now().deadline(expiry, old.as_ref().and_then(|old| old.deadline));
        let (value, is_pinned) = (Arc::new(value.into_value()), old.and_then(|old| old.is_pinned));
        self.keys.insert(key.clone(), Entry { value, deadline, is_pinned });
    }

    /// Changes a collection. A missing one is empty, and so is gone again unless it is added to.
    fn edit<T: Held + Default, R>(
        &mut self,
        key: &Blob,
        change: impl FnOnce(&mut T) -> Outcome<R>,
    ) -> Outcome<R> {
        let mut value = self.get_or_empty(key)?;
        let answer = change(&mut value)?;
        self.put(key, value, Expiry::Keep);
        Ok(answer)
    }
}

/// `key`, and then `others`.
fn and(key: &Blob, others: &[Blob]) -> Vec<Blob> {
    std::iter::once(key).chain(others).cloned().collect()
}
