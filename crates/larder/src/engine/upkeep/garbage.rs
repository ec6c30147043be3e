//! What no key holds any more, freed a slice at a time.

use crate::keyspace::{Entry, Stripe};
use crate::value::Value;
use larder_collections::Shed;
use larder_collections::table::Table;
use std::hint::black_box;

/// Up to this size, a value is freed in a few microseconds.
const SMALL_BYTES: usize = 32 << 10;

pub(crate) enum Garbage {
    Value(Value),
    /// The keys of a stripe that was cleared, and the bytes that they took.
    Keys(Table<Entry>, usize),
    /// The values of one of its segments.
    Values(Vec<Value>),
}

impl Garbage {
    /// Afterwards the stripe is fit only to be dropped.
    pub(crate) fn keys_of(stripe: &mut Stripe) -> Self {
        let bytes = stripe.usage().bytes as usize;
        Self::Keys(stripe.take_table(), bytes)
    }

    /// What it takes, until `shed` has been called on it.
    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Value(value) => value.heap_bytes(),
            Self::Keys(_, bytes) => *bytes,
            Self::Values(values) => values.iter().map(Value::heap_bytes).sum(),
        }
    }

    /// What it weighs, if it is an object.
    pub(crate) fn object_bytes(&self) -> usize {
        if let Self::Value(Value::Object(_)) = self { self.bytes() } else { 0 }
    }

    /// For use under a lock, where a user's `Drop` may not run: the objects go to `kept`.
    pub(crate) fn drop_all_but_objects(self, kept: &mut Vec<Self>) {
        let mut keep = |value: &Value| {
            if let Value::Object(_) = value {
                kept.push(Self::Value(value.clone()));
            }
        };
        match &self {
            Self::Value(value) => keep(value),
            Self::Keys(table, _) => table.iter().filter_map(Entry::value).for_each(keep),
            Self::Values(values) => values.iter().for_each(keep),
        }
    }

    #[inline]
    pub(super) fn is_big(&self) -> bool {
        match self {
            // Its `Drop` is the user's, and cannot be sliced.
            Self::Value(Value::Object(_)) => false,
            Self::Value(value) => value.heap_bytes() > SMALL_BYTES,
            Self::Keys(..) | Self::Values(_) => true,
        }
    }

    /// Whether a writer should be spared freeing it even when upkeep is behind.
    pub(super) fn would_stall(&self) -> bool {
        const BEARABLE_BYTES: usize = 1 << 20;
        match self {
            // One allocation, which costs less to free than it did to fill.
            Self::Value(Value::Bytes(_)) => false,
            Self::Value(value) => value.heap_bytes() > BEARABLE_BYTES,
            Self::Keys(..) | Self::Values(_) => self.bytes() > SMALL_BYTES,
        }
    }

    /// Frees one slice, and returns what is left: the rest, and a part that has come loose.
    pub(super) fn shed(mut self) -> [Option<Self>; 2] {
        settle_allocator();
        let loose = match &mut self {
            Self::Value(value) => return [(value.shed() == Shed::More).then_some(self), None],
            Self::Keys(table, _) => table.pop_segment().map(|segment| {
                let entries = segment.into_unshared().into_iter().flatten();
                Some(Self::Values(entries.filter_map(Entry::into_value).collect()))
            }),
            Self::Values(values) => (!values.is_empty()).then(|| drop_small(values)),
        };
        loose.map_or([None, None], |loose| [Some(self), loose])
    }
}

/// Drops a slice's worth of values, and stops at one that is big itself.
fn drop_small(values: &mut Vec<Value>) -> Option<Garbage> {
    let mut freed_bytes = 0;
    while let Some(value) = values.pop_if(|_| freed_bytes < SMALL_BYTES) {
        freed_bytes += value.heap_bytes();
        let garbage = Garbage::Value(value);
        if garbage.is_big() {
            return Some(garbage);
        }
    }
    None
}

/// glibc puts off merging small freed blocks until a large one is asked for or freed. Asking for one
/// in each slice keeps a later slice from paying for all of them. It reaches only this thread's arena,
/// so it does nothing for a value that another thread built.
fn settle_allocator() {
    const LARGE_BYTES: usize = 2 << 10;
    drop(black_box(Vec::<u8>::with_capacity(LARGE_BYTES)));
}
