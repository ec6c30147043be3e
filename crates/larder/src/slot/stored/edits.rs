//! The stored form of each collection's primitive changes, and what one must fit to be replayed.

use super::form;
use crate::slot::bloom::BloomChange;
use crate::slot::list::ListChange;
use crate::slot::stream::{self, StreamChange};
use crate::slot::string::Patch;
use crate::slot::{Collection, Keyed, MemberChange, Members};
use crate::{Blob, Kind};
use larder_collections::bitmap::Bitmap;
use larder_collections::bloom::Bloom;
use larder_collections::deque::Deque;
use larder_collections::hll::{Hll, Register};
use larder_collections::portable::{Malformed, Portable, Sink, Source};
use larder_collections::stream::Stream;
use larder_collections::{Seed, portable_fields};

const MISFIT: &str = "a change does not fit the value that it is for";

/// A collection that can be stored, whole or change by change.
pub(crate) trait Journaled: Collection<Change: Portable> + Portable {
    const FORM: u8;

    /// Like [`Collection::apply`], for a change that may have been recorded on any state or none.
    fn replay(&mut self, change: Self::Change, seed: Seed) -> Result<(), Malformed>;
}

/// Stores a change as the number of its variant, then its fields. Variants after `undo` are only
/// ever recorded for a rollback.
macro_rules! portable_change {
    ($name:ident $(<$item:ident>)? {
        $($number:literal => $variant:ident { $($field:tt: $value:ident),* },)*
    } $(undo $($undo:ident),*)?) => {
        impl $(<$item: Portable>)? Portable for $name $(<$item>)? {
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
                    _ => Err(Malformed("a change is of an unknown kind")),
                }
            }
        }
    };
}

portable_change!(MemberChange<I> {
    0 => Item { 0: member, 1: item },
    1 => Deadline { 0: member, 1: deadline },
});

portable_change!(ListChange {
    0 => Push { 0: end, 1: item },
    1 => Pop { 0: end },
    2 => Cut { 0: end, 1: count },
    3 => Replace { 0: index, 1: item },
    4 => InsertAt { 0: indices, 1: item },
    5 => RemoveAt { 0: indices },
} undo Join);

portable_change!(StreamChange {
    0 => Append { 0: id, 1: fields },
    1 => Entry { 0: id, 1: fields },
    2 => Trim { 0: count },
    3 => History { 0: history },
    4 => Group { 0: name, 1: group },
    5 => Cursor { 0: group, 1: cursor },
    6 => Consumer { group: of, consumer: name, activity: latest },
    7 => Pending { group: of, id: entry, delivery: latest },
} undo Retract, Untrim);

portable_change!(BloomChange {
    0 => Add { 0: item },
    1 => Write { start: at, bytes: bits },
} undo TakeBack);

portable_fields!(Patch { start, bytes, len });

impl<K: Keyed> Journaled for Members<K>
where
    Self: Collection<Change = MemberChange<K::Item>>,
{
    const FORM: u8 = match K::KIND {
        Kind::Hash => form::HASH,
        Kind::Set => form::SET,
        Kind::Zset => form::ZSET,
        Kind::Board => form::BOARD,
        _ => panic!("every collection of members needs a form"),
    };

    #[inline]
    fn replay(&mut self, change: Self::Change, seed: Seed) -> Result<(), Malformed> {
        let fits = match &change {
            MemberChange::Item(_, Some(item)) => self.items.admits(item),
            MemberChange::Item(member, None) => self.deadline_of(member).is_none(),
            MemberChange::Deadline(member, deadline) => {
                deadline.is_none() || self.items.contains(member)
            }
        };
        Malformed::unless(fits, MISFIT).map(|()| self.apply(change, seed))
    }
}

impl Journaled for Deque {
    const FORM: u8 = form::LIST;

    fn replay(&mut self, change: ListChange, seed: Seed) -> Result<(), Malformed> {
        let ascend_below = |indices: &[usize], end| {
            indices.is_sorted_by(|a, b| a < b) && indices.last() < Some(&end)
        };
        let fits = match &change {
            ListChange::Push(..) | ListChange::Join(..) => true,
            ListChange::Pop(_) => !self.is_empty(),
            ListChange::Cut(_, count) => *count <= self.len(),
            ListChange::Replace(index, _) => *index < self.len(),
            ListChange::InsertAt(indices, _) => ascend_below(indices, self.len() + indices.len()),
            ListChange::RemoveAt(indices) => ascend_below(indices, self.len()),
        };
        Malformed::unless(fits, MISFIT).map(|()| self.apply(change, seed))
    }
}

impl Journaled for Stream {
    const FORM: u8 = form::STREAM;

    fn replay(&mut self, change: Box<StreamChange>, _: Seed) -> Result<(), Malformed> {
        Ok(stream::try_apply(self, *change)?)
    }
}

/// Whether `bytes`, written at `start`, end at `end` or before.
pub(super) fn end_by(start: u64, bytes: &Blob, end: u64) -> bool {
    start.checked_add(bytes.len() as u64).is_some_and(|written| written <= end)
}

impl Journaled for Bitmap {
    const FORM: u8 = form::BITMAP;

    fn replay(&mut self, patch: Patch, seed: Seed) -> Result<(), Malformed> {
        let fits = patch.len <= Self::MAX_BYTES && end_by(patch.start, &patch.bytes, patch.len);
        Malformed::unless(fits, MISFIT).map(|()| self.apply(patch, seed))
    }
}

impl Journaled for Bloom {
    const FORM: u8 = form::BLOOM;

    fn replay(&mut self, change: BloomChange, seed: Seed) -> Result<(), Malformed> {
        match &change {
            BloomChange::Add(item) => self.add(item).map(drop).map_err(|_| Malformed(MISFIT)),
            BloomChange::Write { start, bytes }
                if end_by(*start, bytes, self.bits().len_bytes()) =>
            {
                self.apply(change, seed);
                Ok(())
            }
            _ => Err(Malformed(MISFIT)),
        }
    }
}

impl Journaled for Hll {
    const FORM: u8 = form::HLL;

    fn replay(&mut self, register: Register, seed: Seed) -> Result<(), Malformed> {
        self.apply(register, seed);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use larder_collections::End;

    #[test]
    fn a_list_refuses_to_lose_items_whose_indices_repeat_descend_or_overrun() {
        let mut list = Deque::new();
        ["a", "b", "c"].into_iter().for_each(|item| list.push(End::Back, item.into()));
        for indices in [[1, 1], [2, 1], [1, 3]] {
            let replayed = list.replay(ListChange::RemoveAt(indices.into()), Seed::new(1));
            assert_eq!((replayed, list.len()), (Err(Malformed(MISFIT)), 3), "{indices:?}");
        }
    }
}
