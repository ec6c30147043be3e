//! What a lone call says of itself in advance, so that it pays only for what it needs.

use crate::Expiry;
use crate::keyspace::{COPIED_BYTES, Entry, Footprint};
use crate::value::{Value, most_growth_bytes};

/// A pair, so that it is passed in registers.
#[derive(Clone, Copy)]
pub(crate) struct Intent {
    action: Action,
    bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Any,
    AnyAtExactTime,
    Remove,
    Add,
    SetInteger,
    /// It sets no new deadline.
    SetText,
    SetTextWithTtl,
    SetTextWithDeadline,
}

impl Intent {
    /// It may do anything.
    pub(crate) const ANY: Self = Self { action: Action::Any, bytes: 0 };
    /// It may do anything, and reads the clock.
    pub(crate) const ANY_AT_EXACT_TIME: Self = Self { action: Action::AnyAtExactTime, bytes: 0 };
    /// It only removes.
    pub(crate) const REMOVE: Self = Self { action: Action::Remove, bytes: 0 };
    /// It makes the key hold an integer, and keeps its deadline.
    pub(crate) const SET_INTEGER: Self = Self { action: Action::SetInteger, bytes: 0 };

    /// It adds or replaces one item of a collection, which takes so many `bytes`.
    #[inline(always)]
    pub(crate) fn add(bytes: usize) -> Self {
        Self { action: Action::Add, bytes }
    }

    /// It makes the key hold a string of so many `bytes`.
    #[inline(always)]
    pub(crate) fn set_text(bytes: usize, expiry: Expiry) -> Self {
        let action = match expiry {
            Expiry::Never | Expiry::Keep => Action::SetText,
            Expiry::After(_) | Expiry::Between(..) => Action::SetTextWithTtl,
            Expiry::At(_) | Expiry::Until(_) => Action::SetTextWithDeadline,
        };
        Self { action, bytes }
    }

    /// Whether it will need the exact time, which then also tells whether the key has expired.
    #[inline(always)]
    pub(super) fn reads_clock(self) -> bool {
        matches!(self.action, Action::SetTextWithTtl | Action::AnyAtExactTime)
    }

    /// The most that it can add to `entry`, or to a missing key, if that is known.
    #[inline(always)]
    pub(super) fn most_growth_bytes(self, key: &[u8], entry: Option<&Entry>) -> Option<usize> {
        let (bytes, new_key) = (self.bytes, Footprint::MOST_OVERHEAD_BYTES + key.len());
        Some(match self.action {
            Action::Any | Action::AnyAtExactTime => return None,
            Action::Remove => 0,
            // A member lies in the collection, and may lie in its index of deadlines too.
            Action::Add => {
                new_key
                    + entry.and_then(Entry::value).map_or(0, Value::most_copied_bytes)
                    + 2 * (bytes + most_growth_bytes(entry.map_or(0, Entry::heap_bytes) + bytes))
            }
            Action::SetInteger => match entry.and_then(Entry::value) {
                Some(Value::Integer(_)) => 0,
                _ => new_key,
            },
            Action::SetText | Action::SetTextWithTtl | Action::SetTextWithDeadline => {
                let adds_no_deadline =
                    |entry: &Entry| self.action == Action::SetText || entry.is_timed();
                let keeps_size =
                    entry.is_some_and(|entry| entry.has_room_for(bytes) && adds_no_deadline(entry));
                // A string that is shared can have spare room of three times its length, and a prefix.
                if keeps_size { 0 } else { new_key + 4 * bytes + 2 * COPIED_BYTES }
            }
        })
    }
}
