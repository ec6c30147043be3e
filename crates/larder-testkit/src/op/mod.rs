//! Calls on a store, as plain data.
//!
//! An [`Op`] prints as Rust. Paste it into a test, under `use larder_testkit::op::*`.
//!
//! A variant is named for the method that it calls, and stands for that method's shorter forms too:
//! with one item, or with default options, the call goes to the method that takes just that.

#[macro_use]
mod define;

mod argument;
mod collections;
mod dice;
mod draw;
pub(crate) mod generate;
mod keys;
mod plane;
mod shrink;
mod sorted;
mod stream;
mod strings;

pub use collections::{Algebra, HashOp, ListOp, MemberOp, Picks, SetOp};
pub use keys::{KeyOp, KeyspaceOp, Locks, ObjectOp};
pub use plane::PlaneOp;
pub use sorted::{
    BoardHandle, BoardOp, Centre, Extreme, GeoOp, Run, Search, Selection, Shape, ZsetOp,
};
pub use stream::{Delivered, GroupOp, Kept, NewId, StreamOp, Trimming};
pub use strings::{
    BitmapOp, Bits, BloomOp, CounterOp, Expect, Field, FieldStep, HllOp, StringOp, ValueOp,
};

#[doc(no_inline)]
pub use {
    larder::{
        Aggregate, BitOp, Blob, Deliveries, End, Expiry, Kind, OnOverflow, Point, References,
        Retention, StreamId, StreamStart, Timestamp, When,
    },
    std::{ops::Bound, time::Duration},
};

use argument::{Argument, print_call};
use std::fmt;

/// The two ends of a range.
pub type Bounds<T> = (Bound<T>, Bound<T>);

/// One call on a store, a transaction of several, or a step of time. The first field is the key.
///
/// `any::<Op>()` and `arbitrary` generate every one, and [`Ops`](crate::Ops) a part of them.
///
/// Its reply depends on no seed. What has no order is sorted. A random pick is checked for being a
/// possible one, and only counted; if it changes the store, the least possible pick then takes its
/// place. So it is for [`Expiry::Between`] in [`KeyOp::Expire`], the only place where it may stand.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum Op {
    /// On a key of any type.
    Key(Blob, KeyOp),
    /// On several keys, or all.
    Keyspace(KeyspaceOp),
    /// On a string.
    String(Blob, StringOp),
    /// On a counter.
    Counter(Blob, CounterOp),
    /// On a typed value.
    Value(Blob, ValueOp),
    /// On a bitmap.
    Bitmap(Blob, BitmapOp),
    /// On a HyperLogLog.
    Hll(Blob, HllOp),
    /// On a Bloom filter.
    Bloom(Blob, BloomOp),
    /// On a hash.
    Hash(Blob, HashOp),
    /// On a list.
    List(Blob, ListOp),
    /// On a set.
    Set(Blob, SetOp),
    /// On a sorted set.
    Zset(Blob, ZsetOp),
    /// On a board.
    Board(Blob, BoardHandle, BoardOp),
    /// On a geo set.
    Geo(Blob, GeoOp),
    /// On a plane.
    Plane(Blob, PlaneOp),
    /// On a stream.
    Stream(Blob, StreamOp),
    /// On the consumer group of a stream that the second field names.
    Group(Blob, Blob, GroupOp),
    /// On an object that is a `u64`.
    Object(Blob, ObjectOp),
    /// A transaction, which goes on past an error and commits. It gives every reply.
    Transaction(Locks, Vec<Op>),
    /// The same, but it rolls back at its end.
    Rollback(Locks, Vec<Op>),
    /// Waits until the operation gives something other than nil, false or an empty list: by its
    /// blocking form if it has one, or else by [`wait_for`](larder::Store::wait_for).
    ///
    /// It gives up with [`Reply::Nil`](crate::Reply::Nil): at once, unless it is in a
    /// [`History`](crate::History).
    Wait(Box<Op>),
    /// Moves the clock. Inside a transaction or a wait it is an `InvalidArgument`.
    Advance(Duration),
    /// Does all upkeep that is due. Inside a transaction or a wait it is an `InvalidArgument`.
    Tick,
    /// The operation in the namespace of this name. One on time is an `InvalidArgument` there.
    Namespace(Blob, Box<Op>),
    /// Takes a checkpoint, in place of the last of its store or namespace. Inside a transaction or a
    /// wait it is an `InvalidArgument`.
    Checkpoint,
    /// Restores that checkpoint, and says whether there is one. A crash or a fork of a simulation has
    /// none. Inside a transaction or a wait it is an `InvalidArgument`.
    Restore,
}

impl Op {
    pub(crate) fn is_on_time(&self) -> bool {
        matches!(self, Self::Advance(_) | Self::Tick)
    }
}

impl Argument for Op {
    fn print(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key, op) => print_call(f, "Op::Key", &[key, op]),
            Self::Keyspace(op) => print_call(f, "Op::Keyspace", &[op]),
            Self::String(key, op) => print_call(f, "Op::String", &[key, op]),
            Self::Counter(key, op) => print_call(f, "Op::Counter", &[key, op]),
            Self::Value(key, op) => print_call(f, "Op::Value", &[key, op]),
            Self::Bitmap(key, op) => print_call(f, "Op::Bitmap", &[key, op]),
            Self::Hll(key, op) => print_call(f, "Op::Hll", &[key, op]),
            Self::Bloom(key, op) => print_call(f, "Op::Bloom", &[key, op]),
            Self::Hash(key, op) => print_call(f, "Op::Hash", &[key, op]),
            Self::List(key, op) => print_call(f, "Op::List", &[key, op]),
            Self::Set(key, op) => print_call(f, "Op::Set", &[key, op]),
            Self::Zset(key, op) => print_call(f, "Op::Zset", &[key, op]),
            Self::Board(key, handle, op) => print_call(f, "Op::Board", &[key, handle, op]),
            Self::Geo(key, op) => print_call(f, "Op::Geo", &[key, op]),
            Self::Plane(key, op) => print_call(f, "Op::Plane", &[key, op]),
            Self::Stream(key, op) => print_call(f, "Op::Stream", &[key, op]),
            Self::Group(key, group, op) => print_call(f, "Op::Group", &[key, group, op]),
            Self::Object(key, op) => print_call(f, "Op::Object", &[key, op]),
            Self::Transaction(locks, ops) => print_call(f, "Op::Transaction", &[locks, ops]),
            Self::Rollback(locks, ops) => print_call(f, "Op::Rollback", &[locks, ops]),
            Self::Wait(op) => print_call(f, "Op::Wait", &[op]),
            Self::Advance(step) => print_call(f, "Op::Advance", &[step]),
            Self::Tick => f.write_str("Op::Tick"),
            Self::Namespace(name, op) => print_call(f, "Op::Namespace", &[name, op]),
            Self::Checkpoint => f.write_str("Op::Checkpoint"),
            Self::Restore => f.write_str("Op::Restore"),
        }
    }

    fn shrink(&mut self, nth: &mut usize) -> bool {
        match self {
            Self::Key(_, op) => op.shrink(nth),
            Self::Keyspace(op) => op.shrink(nth),
            Self::String(_, op) => op.shrink(nth),
            Self::Counter(_, op) => op.shrink(nth),
            Self::Value(_, op) => op.shrink(nth),
            Self::Bitmap(_, op) => op.shrink(nth),
            Self::Hll(_, op) => op.shrink(nth),
            Self::Bloom(_, op) => op.shrink(nth),
            Self::Hash(_, op) => op.shrink(nth),
            Self::List(_, op) => op.shrink(nth),
            Self::Set(_, op) => op.shrink(nth),
            Self::Zset(_, op) => op.shrink(nth),
            Self::Board(_, handle, op) => op.shrink(nth) || handle.shrink(nth),
            Self::Geo(_, op) => op.shrink(nth),
            Self::Plane(_, op) => op.shrink(nth),
            Self::Stream(_, op) => op.shrink(nth),
            Self::Group(_, _, op) => op.shrink(nth),
            Self::Object(_, op) => op.shrink(nth),
            Self::Transaction(_, ops) | Self::Rollback(_, ops) => {
                let Some(inner) = ops.get(*nth).cloned() else {
                    *nth -= ops.len();
                    return ops.shrink(nth);
                };
                *self = inner;
                true
            }
            Self::Wait(op) => op.shrink(nth),
            Self::Advance(step) => step.shrink(nth),
            Self::Tick | Self::Checkpoint | Self::Restore => false,
            Self::Namespace(_, op) if *nth == 0 => {
                *self = Self::clone(op);
                true
            }
            Self::Namespace(_, op) => {
                *nth -= 1;
                op.shrink(nth)
            }
        }
    }
}

debug_as_rust!(Op);
