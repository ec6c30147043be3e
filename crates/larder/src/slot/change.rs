//! Primitive changes as data, and how the undo log applies them.

use super::string::Patch;
use super::{Ledger, Slot};
use crate::keyspace::{CollectionChange, Entry, KeyHash, Name, Stripe, Value};
use crate::store::Shared;
use crate::upkeep::Junk;
use crate::{Blob, Retention, Timestamp};

/// What a key, or a part of its value, is to become.
pub(super) enum Change {
    Entry(Option<Entry>),
    Integer(i64),
    Deadline(Option<Timestamp>),
    Retention(Retention),
    Text(Patch),
    Collection(CollectionChange),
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
    /// Takes out what a commit has made useless, if that may be slow to free.
    #[inline]
    pub(super) fn take_junk(&mut self) -> Option<Junk> {
        match self {
            Self::Key { change: Change::Entry(entry), .. } => {
                entry.take_if(|entry| entry.value().is_some())?.into_value().map(Junk::Value)
            }
            Self::Key { .. } => None,
            Self::Stripe { stripe, .. } => Some(Junk::Keys(stripe.take_table())),
        }
    }
}

/// Makes `change` just as it stands: nothing expires, and nothing is recorded.
pub(super) fn apply(
    shared: &Shared,
    stripe: &mut Stripe,
    ledger: &mut Ledger,
    name: Name<'_>,
    change: Change,
) {
    const PRESENT: &str = "a key's parts change only while it exists";
    let (mut slot, _) = Slot::open(shared, stripe, ledger, name);
    match change {
        Change::Entry(entry) => {
            if let Some(displaced) = slot.exchange(entry).and_then(Entry::into_value) {
                slot.recorder.ledger.discard(displaced);
            }
        }
        Change::Integer(number) => {
            slot.entry_mut().expect(PRESENT).0.put_value(Value::Integer(number));
        }
        Change::Deadline(deadline) => slot.entry_mut().expect(PRESENT).0.set_deadline(deadline),
        Change::Retention(retention) => slot.entry_mut().expect(PRESENT).0.set_retention(retention),
        Change::Text(patch) => patch.apply_to(slot.entry_mut().expect(PRESENT).0),
        Change::Collection(change) => {
            let (entry, _) = slot.entry_mut().expect(PRESENT);
            entry.value_mut().expect(PRESENT).apply(change, shared.seed);
            entry.note_member_deadlines();
        }
    }
    slot.settle();
}
