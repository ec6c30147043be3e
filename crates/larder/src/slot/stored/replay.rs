//! Making stored changes again, through the slot, with time standing before every deadline.

use super::edits::end_by;
use super::{Journaled, form, tag};
use crate::keyspace::{Entry, Held, KeyHash, Name, Stored, Value};
use crate::sizes::{MAX_KEY_BYTES, MAX_VALUE_BYTES};
use crate::slot::{BoardValue, Editor, HashValue, Ledger, SetValue, Slot, ZsetValue};
use crate::store::Shared;
use crate::{Blob, Retention};
use larder_collections::bitmap::Bitmap;
use larder_collections::bloom::Bloom;
use larder_collections::deque::Deque;
use larder_collections::hll::Hll;
use larder_collections::portable::{Malformed, Source};
use larder_collections::stream::Stream;

const UNKNOWN: Malformed = Malformed("a change is of an unknown kind");
const WRONG_TYPE: Malformed = Malformed("a change is for another type than its key holds");

/// Replays changes into a store that nobody else has yet.
pub(crate) struct Replay<'a, 'i> {
    pub(crate) shared: &'a Shared,
    pub(crate) input: Source<'i>,
    /// Whether keys may have been lost, so that a change to a missing one is passed over.
    pub(crate) tolerates_missing_keys: bool,
    pub(crate) changes: u64,
}

impl Replay<'_, '_> {
    pub(crate) fn run(&mut self) -> Result<(), Malformed> {
        let (mut ledger, mut next) = (Ledger::for_replay(), self.next_tag()?);
        while let Some(tag) = next {
            next = if tag == tag::CLEAR { self.clear()? } else { self.key(tag, &mut ledger)? };
            ledger.drop_junk();
        }
        Ok(())
    }

    #[inline]
    fn next_tag(&mut self) -> Result<Option<u8>, Malformed> {
        if self.input.is_exhausted() {
            return Ok(None);
        }
        self.changes += 1;
        self.input.get().map(Some)
    }

    fn clear(&mut self) -> Result<Option<u8>, Malformed> {
        let stripes = 0..self.shared.shards.len();
        let mut held: Vec<_> = stripes.map(|index| Held::lock(self.shared, index)).collect();
        Ledger::for_replay().clear(self.shared, &mut held);
        self.next_tag()
    }

    fn name<'k>(&self, key: &'k [u8]) -> Name<'k> {
        Name { hash: KeyHash::of(key, self.shared.seed), bytes: key }
    }

    /// Replays the changes that were made in one slot, and gives the tag after them.
    #[inline]
    fn key(&mut self, first: u8, ledger: &mut Ledger) -> Result<Option<u8>, Malformed> {
        let (shared, key) = (self.shared, self.input.get::<Blob>()?);
        Malformed::unless(key.len() <= MAX_KEY_BYTES, "a key is too long")?;
        let copied = (first == tag::COPY).then(|| self.copy_of_source(&key)).transpose()?;
        let name = self.name(&key);
        let mut stripe = shared.shard(name.hash).write();
        let (mut slot, _) = Slot::open(shared, &mut stripe, ledger, name);
        let changes = || {
            match copied {
                Some(entry) => slot.restore(entry),
                None => self.change(first, &mut slot)?,
            }
            loop {
                match self.next_tag()? {
                    Some(tag @ tag::SAME_KEY..) => self.change(tag - tag::SAME_KEY, &mut slot)?,
                    next => return Ok(next),
                }
            }
        };
        let next = changes();
        slot.close();
        next
    }

    fn copy_of_source(&mut self, key: &[u8]) -> Result<Option<Entry>, Malformed> {
        let source: Blob = self.input.get()?;
        let name = self.name(&source);
        let copy = self.shared.shard(name.hash).read().find(name).map(|entry| entry.renamed(key));
        self.is_present(copy.is_some()).map(|_| copy)
    }

    #[inline]
    fn is_present(&self, exists: bool) -> Result<bool, Malformed> {
        let is_fine = exists || self.tolerates_missing_keys;
        Malformed::unless(is_fine, "a change is for a key that is missing").map(|()| exists)
    }

    #[inline]
    fn change(&mut self, tag: u8, slot: &mut Slot<'_>) -> Result<(), Malformed> {
        match tag {
            ..tag::EDIT => slot.restore(Some(self.entry(tag, slot.recorder.name.bytes)?)),
            tag::EDIT..tag::DELETE => self.edit(tag & form::MASK, slot)?,
            tag::DELETE => slot.restore(None),
            tag::DEADLINE => slot.set_deadline(self.input.get()?),
            tag::RETENTION => slot.set_retention(self.input.get()?),
            _ => return Err(UNKNOWN),
        }
        Ok(())
    }

    #[inline]
    fn entry(&mut self, tag: u8, key: &[u8]) -> Result<Entry, Malformed> {
        let input = &mut self.input;
        let (deadline, retention) = match tag & tag::PUT_MARKED {
            tag::PUT => (None, Retention::Normal),
            _ => (input.get()?, input.get()?),
        };
        let mut entry = match tag & form::MASK {
            form::TEXT => Entry::from_text(key, &input.get()?),
            form => Entry::new(key, value(form, input)?),
        };
        entry.set_deadline(deadline);
        entry.set_retention(retention);
        Ok(entry)
    }

    fn edit(&mut self, form: u8, slot: &mut Slot<'_>) -> Result<(), Malformed> {
        match form {
            form::TEXT => self.edit_text(slot),
            // A string's change of representation is not recorded, and is made again here.
            form::BITMAP => self.edit_with(slot, |slot| slot.edit_as_bitmap().map(Some)),
            form::HLL => self.edit_with(slot, |slot| slot.edit_sketch().map(Some)),
            form::HASH => self.edit_with::<HashValue>(slot, |slot| slot.edit()),
            form::LIST => self.edit_with::<Deque>(slot, |slot| slot.edit()),
            form::SET => self.edit_with::<SetValue>(slot, |slot| slot.edit()),
            form::ZSET => self.edit_with::<ZsetValue>(slot, |slot| slot.edit()),
            form::BOARD => self.edit_with::<BoardValue>(slot, |slot| slot.edit()),
            form::STREAM => self.edit_with::<Stream>(slot, |slot| slot.edit()),
            form::BLOOM => self.edit_with::<Bloom>(slot, |slot| slot.edit()),
            _ => Err(UNKNOWN),
        }
    }

    fn edit_text(&mut self, slot: &mut Slot<'_>) -> Result<(), Malformed> {
        let (start, bytes) = (self.input.get()?, self.input.get()?);
        Malformed::unless(end_by(start, &bytes, MAX_VALUE_BYTES as u64), "a string is too long")?;
        if self.is_present(slot.exists())? {
            slot.write_text(start, &bytes).map_err(|_| WRONG_TYPE)?;
        }
        Ok(())
    }

    #[inline]
    fn edit_with<C: Journaled>(
        &mut self,
        slot: &mut Slot<'_>,
        open: impl for<'s> FnOnce(&'s mut Slot<'_>) -> crate::Result<Option<Editor<'s, C>>>,
    ) -> Result<(), Malformed> {
        let change = self.input.get()?;
        if !self.is_present(slot.exists())? {
            return Ok(());
        }
        open(slot).ok().flatten().ok_or(WRONG_TYPE)?.items.replay(change, self.shared.seed)
    }
}

fn value(form: u8, input: &mut Source<'_>) -> Result<Value, Malformed> {
    match form {
        form::INTEGER => input.get().map(Value::Integer),
        form::BITMAP => input.get().map(Bitmap::into_value),
        form::HLL => input.get().map(Hll::into_value),
        form::HASH => input.get().map(HashValue::into_value),
        form::LIST => input.get().map(Deque::into_value),
        form::SET => input.get().map(SetValue::into_value),
        form::ZSET => input.get().map(ZsetValue::into_value),
        form::BOARD => input.get().map(BoardValue::into_value),
        form::STREAM => input.get().map(Stream::into_value),
        form::BLOOM => input.get().map(Bloom::into_value),
        _ => Err(UNKNOWN),
    }
}

impl Slot<'_> {
    /// Makes the key `entry`. If that is an empty collection, it lasts until the slot closes.
    #[inline]
    fn restore(&mut self, entry: Option<Entry>) {
        let is_vacant = entry.as_ref().and_then(Entry::value).is_some_and(Value::is_vacant);
        self.recorder.ledger.open_key.edited |= is_vacant;
        self.exchange(entry);
    }
}
