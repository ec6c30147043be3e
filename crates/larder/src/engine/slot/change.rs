//! Primitive changes as data, and how the undo log applies them.

use super::string::plain_mut;
use super::{Slot, WriteSet};
use crate::base::Deadline;
use crate::engine::shared::Shared;
use crate::engine::upkeep::Garbage;
use crate::keyspace::{Entry, KeyHash, Name, Stripe};
use crate::value::{CollectionChange, Patch, Value, write_plain};
use crate::{Blob, Retention};
use larder_collections::{Seed, blob};

const PRESENT: &str = "a key's parts change only while it exists";

/// What a key, or a part of its value, is to become.
pub(crate) enum Change {
    Entry(Option<Entry>),
    /// A copy of the collection, for the sake of its size.
    Value(Value),
    Integer(i64),
    Deadline(Option<Deadline>),
    Retention(Retention),
    Text(Patch),
    Collection(CollectionChange),
    /// No change, but a note that the key, or up to so many of its members, expired next. Once a
    /// rollback is done it removes them again, so that the next call need not.
    Expiry(usize),
}

impl Change {
    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        match self {
            Self::Entry(entry) => entry.as_ref().map_or(0, Entry::heap_bytes),
            Self::Value(value) => value.heap_bytes(),
            Self::Text(patch) => patch.bytes.len(),
            Self::Collection(change) => change.heap_bytes(),
            Self::Integer(_) | Self::Deadline(_) | Self::Retention(_) | Self::Expiry(_) => 0,
        }
    }

    /// Makes a change to a part of `entry`, and returns the value that it displaces.
    pub(super) fn apply_to(self, entry: &mut Entry, seed: Seed) -> Option<Value> {
        match self {
            Self::Value(value) => return entry.put_value(value),
            Self::Integer(number) => return entry.put_value(Value::Integer(number)),
            Self::Deadline(deadline) => entry.set_deadline(deadline),
            Self::Retention(retention) => entry.set_retention(retention),
            Self::Text(Patch { start, bytes, len }) => {
                write_plain(plain_mut(entry), start, &bytes, len)
            }
            Self::Collection(change) => {
                change.apply_to(entry.value_mut().expect(PRESENT), seed);
                entry.note_member_deadlines();
            }
            Self::Entry(_) | Self::Expiry(_) => unreachable!("it is no change to a part"),
        }
        None
    }
}

/// A step of a rollback.
pub(super) enum Undo {
    Key {
        hash: KeyHash,
        key: Blob,
        change: Change,
    },
    /// A stripe as it was before it was cleared.
    Stripe {
        index: usize,
        stripe: Box<Stripe>,
    },
}

impl Undo {
    #[inline]
    pub(super) fn bytes(&self) -> usize {
        let held = match self {
            Self::Key { key, change, .. } => blob::heap_bytes(key) + change.heap_bytes(),
            Self::Stripe { stripe, .. } => size_of::<Stripe>() + stripe.usage().bytes as usize,
        };
        size_of::<Self>() + held
    }

    /// Takes out what a commit has made useless, if that may be slow to free.
    #[inline]
    pub(super) fn take_garbage(&mut self) -> Option<Garbage> {
        match self {
            Self::Key { change: Change::Entry(entry), .. } => {
                entry.take_if(|entry| entry.value().is_some())?.into_value().map(Garbage::Value)
            }
            Self::Key { .. } => None,
            Self::Stripe { stripe, .. } => Some(Garbage::keys_of(stripe)),
        }
    }
}

/// Makes `change` just as it stands: nothing expires, and nothing is recorded.
pub(super) fn apply(
    shared: &Shared,
    stripe: &mut Stripe,
    writes: &mut WriteSet,
    name: Name<'_>,
    change: Change,
) {
    let mut slot = Slot::open(shared, stripe, writes, name);
    let displaced = match change {
        Change::Entry(entry) => slot.exchange(entry).and_then(Entry::into_value),
        part => part.apply_to(slot.entry_mut().expect(PRESENT).0, shared.seed),
    };
    if let Some(displaced) = displaced {
        slot.recorder.writes.discard(displaced);
    }
    slot.settle();
}
