//! Combining bitmaps.

use super::{BitOp, BitRange, Bitmap, text};
use crate::base::check_len;
use crate::keyspace::KeyName;
use crate::scope::Access;
use crate::{Error, ErrorKind, Result, Scope, ToBytes};
use larder_collections::bitmap::Bitmap as Bits;
use smallvec::SmallVec;

/// A missing bitmap is empty, and a shorter one continues with zeros. The time follows the bits
/// that are set: at most a vector step for each 512 offsets of each bitmap.
#[expect(clippy::missing_errors_doc, reason = "the `_combined` methods give them")]
impl<S: Scope> Bitmap<'_, S> {
    /// How many bits are set in this bitmap and in all `others`.
    pub fn count_and(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        self.count_combined(BitOp::And, others)
    }

    /// How many bits are set in this bitmap or in any of `others`.
    pub fn count_or(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        self.count_combined(BitOp::Or, others)
    }

    /// How many bits are set in an odd number of this bitmap and `others`.
    pub fn count_xor(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        self.count_combined(BitOp::Xor, others)
    }

    /// How many bits `op` keeps of this bitmap, which is the first, and `others`.
    ///
    /// It sees them at one instant and builds no result. On a store it combines outside the locks.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if a key holds no string, and [`ErrorKind::InvalidArgument`] if
    /// `op` sets the first against others and there are none.
    pub fn count_combined(
        &self,
        op: BitOp,
        others: impl IntoIterator<Item: ToBytes>,
    ) -> Result<u64> {
        let keys = self.key.and(others);
        self.key.about(check_sources(op, keys.len()))?;
        let sources = read_all(self.key.scope(), &keys)?;
        Ok(Bits::count_combined(op, &SmallVec::<[_; 4]>::from_iter(&sources)))
    }

    /// How many bits of the string are clear.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds no string, and [`ErrorKind::Overflow`] if that is
    /// all 2^64 of them.
    pub fn count_not(&self) -> Result<u64> {
        self.key.read(|view| {
            let text = text(view)?;
            let clear = u128::from(text.len()) * 8 - u128::from(BitRange::from(..).count(text));
            clear.try_into().map_err(|_| Error::new(ErrorKind::Overflow, "2^64 does not fit a u64"))
        })
    }

    /// [`store_combined`](Self::store_combined) with the bits that are set in all `sources`.
    pub fn store_and(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        self.store_combined(BitOp::And, sources)
    }

    /// [`store_combined`](Self::store_combined) with the bits that are set in any of `sources`.
    pub fn store_or(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        self.store_combined(BitOp::Or, sources)
    }

    /// [`store_combined`](Self::store_combined) with the bits set in an odd number of `sources`.
    pub fn store_xor(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        self.store_combined(BitOp::Xor, sources)
    }

    /// Makes the key hold the bits that `op` keeps of `sources`, whatever it held, with no
    /// deadline. It may be a source itself.
    ///
    /// Returns the length in bytes, which is the longest source's. A length of 0 deletes the key.
    ///
    /// # Errors
    /// As for [`count_combined`](Self::count_combined), and [`ErrorKind::InvalidArgument`] if there
    /// is no source.
    #[doc(alias = "BITOP")]
    pub fn store_combined(
        &self,
        op: BitOp,
        sources: impl IntoIterator<Item: ToBytes>,
    ) -> Result<u64> {
        let keys = self.key.and(sources);
        self.key.about(check_sources(op, keys.len() - 1))?;
        store(self.key.scope(), &keys, &|sources| Ok(Bits::combine(op, sources)))
    }

    /// [`store_combined`](Self::store_combined) with every bit of the string `source` flipped.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if `source` holds no string, and [`ErrorKind::TooLarge`] if it is
    /// longer than 512 MiB. [`BitOp::OnlyFirst`] subtracts bitmaps of any length.
    pub fn store_not(&self, source: impl ToBytes) -> Result<u64> {
        let keys = self.key.and([source]);
        store(self.key.scope(), &keys, &|sources| {
            check_len("bitmap", sources[0].len_bytes())
                .map_err(|error| error.on_key(keys[1].bytes()))?;
            Ok(sources[0].inverted())
        })
    }
}

fn check_sources(op: BitOp, sources: usize) -> Result<()> {
    let least =
        if matches!(op, BitOp::OnlyFirst | BitOp::OnlyRest | BitOp::FirstAndAny) { 2 } else { 1 };
    if sources < least {
        let cause = format!("{op:?} needs {least} or more bitmaps, not {sources}");
        return Err(Error::new(ErrorKind::InvalidArgument, cause));
    }
    Ok(())
}

/// Copies that share the stored pages, so that the work on them needs no lock.
fn read_all(scope: &impl Access, keys: &[KeyName]) -> Result<SmallVec<[Bits; 4]>> {
    scope.read_many(keys, |views| {
        let texts = views
            .iter()
            .zip(keys)
            .map(|(view, key)| text(*view).map_err(|error| error.on_key(key.bytes())));
        texts.map(|text| Ok(text?.either(Bits::clone, Bits::from_bytes))).collect()
    })
}

/// Makes the first of `keys` hold what `combine` makes of the others.
fn store(
    scope: &impl Access,
    keys: &[KeyName],
    combine: &dyn Fn(&[&Bits]) -> Result<Bits>,
) -> Result<u64> {
    scope.write_many(keys, |tx| {
        let result = combine(&SmallVec::<[_; 4]>::from_iter(&read_all(tx, &keys[1..])?))?;
        tx.write(&keys[0], |slot| {
            slot.put_bitmap(result.clone());
            Ok(result.len_bytes())
        })
    })
}
