//! What a data type must provide.

use super::{Digester, Editor, Holder, Recording, Stored, Text, Value};
use crate::base::{Deadline, Due, Reading};
use crate::{Blob, Kind, Result};
use larder_collections::portable::{Malformed, Portable};
use larder_collections::{Seed, Structure};

pub(crate) const UNKNOWN_CHANGE: Malformed = Malformed("a change is of an unknown kind");
pub(super) const MISFIT: &str = "a change does not fit the value that it is for";

/// A structure that a key can hold.
pub(crate) trait Collection: Stored + Structure + Portable + Clone {
    const KIND: Kind;

    /// A primitive change with resolved values, no larger than what it changes.
    type Change: Portable;

    /// Makes a recorded change, to the state that it was recorded on.
    fn apply(&mut self, change: Self::Change, seed: Seed);

    /// Like `apply`, for a change that may have been recorded on any state or none.
    fn replay(&mut self, change: Self::Change, seed: Seed) -> Result<(), Malformed>;

    /// Whether it has emptied and its key must go, as for Redis's lists but not its streams.
    fn is_vacant(&self) -> bool;

    /// Feeds `digester` the contents, the same for every representation of them.
    fn digest(&self, digester: &mut Digester);

    /// What the change that `undo` takes back means to a memory limit.
    fn effect(_undo: &Self::Change) -> Effect {
        Effect::Adds
    }

    /// The bytes that `change` holds on the heap.
    fn change_bytes(change: &Self::Change) -> usize;

    /// What an event tells of the state after `change`.
    fn notice(_change: &Self::Change) -> Notice {
        Notice::Key
    }

    /// Whether it is a [`Members`](super::Members), whose primitives guard its spare room.
    fn has_members(&self) -> bool {
        false
    }

    #[inline]
    fn member_deadlines(&self) -> Option<MemberDeadlines> {
        None
    }

    /// The first deadline of a member that is later than `now`.
    fn members_due_after(&self, _now: Reading) -> Due {
        Due::NEVER
    }

    /// A copy with the deadlines that `moved` makes of its members', unless those are the same.
    fn with_moved_deadlines(&self, _moved: &impl Fn(Deadline) -> Deadline) -> Option<Self> {
        debug_assert!(self.member_deadlines().is_none());
        None
    }

    /// Removes up to `most` members whose deadlines have come.
    fn purge(_editor: Editor<'_, Self, impl Recording>, _most: usize) {}

    /// The string that it stands for, if it is one of the ways to hold a string.
    #[inline]
    fn as_text(&self) -> Option<Text<'_>> {
        None
    }

    /// The reverse of `as_text`.
    fn from_text(_text: Text<'_>) -> Result<Self> {
        Err(Self::KIND.mismatch(Kind::String))
    }

    /// The collection in `value`, which must be of this type, for a change that is not recorded.
    #[inline]
    fn of(value: &mut Value) -> &mut Self {
        Self::inside_mut(value).expect("a change is made to the type that it is for").open()
    }
}

/// What a change shows to those who subscribe to events.
pub(crate) enum Notice {
    Nothing,
    /// The key has been written.
    Key,
    /// This member is there, with this value.
    Member(Blob, Option<Blob>),
    NoMember(Blob),
}

/// The most that the changes of a call or transaction do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// They remove things, or keep books on what is there.
    #[default]
    Frees,
    /// They set a key, or an item that is there.
    Overwrites,
    /// They add to a collection.
    Adds,
}

/// When a collection's members expire.
#[derive(Clone, Copy)]
pub(crate) struct MemberDeadlines {
    pub(crate) first: Due,
    /// The key goes once both of these have come. It is `NEVER` if the key outlives its members.
    pub(crate) last: Due,
}

/// Stores a change as the number of its variant, then its fields. Variants after `undo` are only
/// ever recorded for a rollback.
macro_rules! portable_change {
    ($name:ident $(<$item:ident>)? {
        $($number:literal => $variant:ident { $($field:tt: $value:ident),* },)*
    } $(undo $($undo:ident),*)?) => {
        impl $(<$item: $crate::value::Keyed>)? Portable for $name $(<$item>)? {
            #[inline]
            fn encode(&self, out: &mut impl Sink) {
                match self {
                    $(Self::$variant { $($field: $value),* } => {
                        out.byte($number);
                        $(out.put($value);)*
                    })*
                    $($(Self::$undo(..))|* => unreachable!("it is never a change to redo"),)?
                }
            }

            #[inline]
            fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
                match input.get::<u8>()? {
                    $($number => Ok(Self::$variant { $($field: input.get()?),* }),)*
                    _ => Err($crate::value::UNKNOWN_CHANGE),
                }
            }
        }
    };
}
