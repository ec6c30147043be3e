//! Counting distinct items in a few kilobytes.

use crate::base::Action;
use crate::engine::{Slot, View};
use crate::keyspace::KeyName;
use crate::scope::Access;
use crate::value::{Collection, Stored, Text};
use crate::{Expiry, Result, Scope, ToBytes};
use larder_collections::hll::{Hll as Sketch, Register};
use smallvec::SmallVec;
use std::borrow::Cow;

handle! {
    /// A HyperLogLog: an estimate of how many distinct items were added, in at most 17 KB.
    ///
    /// The standard error is 0.81%, and the same items give the same count as in Redis. To a reader
    /// of bytes it is a string in Redis's format, so `get` and `set` on a [`Str`](crate::Str) move a
    /// sketch to or from Redis. One that was set as bytes is decoded by each call until it changes.
    ///
    /// # Errors
    /// Every method of its own fails with [`WrongType`](crate::ErrorKind::WrongType) if a key holds
    /// no string, [`Parse`](crate::ErrorKind::Parse) if the string is no sketch, and
    /// [`Corrupt`](crate::ErrorKind::Corrupt) if it is a damaged one.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.hll("visitors:mon").add_many(["ann", "bo", "ann"])?;
    /// store.hll("visitors:tue").add_many(["bo", "cy"])?;
    /// assert_eq!(store.hll("visitors:mon").count()?, 2);
    /// assert_eq!(store.hll("visitors:mon").count_union(["visitors:tue"])?, 3);
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "HyperLogLog")]
    Hll
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give them")]
impl<S: Scope> Hll<'_, S> {
    /// Adds `item`, and returns whether the sketch changed. Takes O(1) time.
    ///
    /// `true` means that the item is new. `false` does not mean that it was seen before.
    #[doc(alias = "PFADD")]
    #[inline]
    pub fn add(&self, item: impl ToBytes) -> Result<bool> {
        self.raise(&[item.with_bytes(Register::of)])
    }

    /// Adds `items`, and returns whether the sketch changed. Takes O(1) time for each.
    ///
    /// A missing key is created even if there are none, which counts as a change.
    #[doc(alias = "PFADD")]
    pub fn add_many(&self, items: impl IntoIterator<Item: ToBytes>) -> Result<bool> {
        let registers = items.into_iter().map(|item| item.with_bytes(Register::of));
        self.raise(&registers.collect::<SmallVec<[_; 64]>>())
    }

    /// The estimated number of distinct items, which is zero for a missing key. Takes O(1) time.
    #[doc(alias = "PFCOUNT")]
    #[inline]
    pub fn count(&self) -> Result<u64> {
        self.key.read(|view| Ok(sketch_of(view)?.map_or(0, |sketch| sketch.count())))
    }

    /// The estimated number of distinct items in this sketch and `others` together.
    ///
    /// Takes O(1) time for each sketch.
    #[doc(alias = "PFCOUNT")]
    pub fn count_union(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        Ok(union(self.key.scope(), &self.key.and(others))?.count())
    }

    /// Adds all items of the sketches `sources` to this one. Takes O(1) time for each sketch.
    ///
    /// A missing key is created, and a missing source is empty. The deadline stays.
    #[doc(alias = "PFMERGE")]
    pub fn merge_from(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<()> {
        let keys = self.key.and(sources);
        self.key.scope().write_many(&keys, |tx| {
            let merged = union(tx, &keys)?.into_value();
            tx.write(&keys[0], |slot| {
                slot.stand_for(Action::PfAdd);
                slot.put_value(merged.clone(), Expiry::Keep.into());
                Ok(())
            })
        })
    }

    #[inline]
    fn raise(&self, registers: &[Register]) -> Result<bool> {
        // Few items change a big sketch, so most calls can share the lock with other threads.
        Ok(self.key.read(|view| would_change(view, registers))?
            && self.key.write(|slot| raise(slot, registers))?)
    }
}

#[inline]
fn would_change(view: View<'_>, registers: &[Register]) -> Result<bool> {
    let sketch = sketch_of(view)?;
    Ok(sketch.is_none_or(|sketch| registers.iter().any(|&new| sketch.is_raised_by(new))))
}

fn raise(slot: &mut Slot<'_>, registers: &[Register]) -> Result<bool> {
    slot.stand_for(Action::PfAdd);
    let changes = would_change(slot.view(), registers)?;
    if changes {
        let mut sketch = slot.edit_string_as(Sketch::new)?;
        registers.iter().for_each(|&register| sketch.raise(register));
    }
    Ok(changes)
}

fn union(scope: &impl Access, keys: &[KeyName]) -> Result<Sketch> {
    scope.read_many(keys, |views| {
        let mut sketches = Vec::with_capacity(views.len());
        for (view, key) in views.iter().zip(keys) {
            sketches.extend(sketch_of(*view).map_err(|error| error.on_key(key.bytes()))?);
        }
        Ok(Sketch::union(sketches.iter().map(|sketch| &**sketch)))
    })
}

/// The sketch, if the key exists; an error if it holds anything else.
#[inline]
fn sketch_of(view: View<'_>) -> Result<Option<Cow<'_, Sketch>>> {
    Ok(match view.text()? {
        None => None,
        Some(Text::Hll(sketch)) => Some(Cow::Borrowed(sketch)),
        Some(text) => Some(Cow::Owned(Sketch::from_text(text)?)),
    })
}
