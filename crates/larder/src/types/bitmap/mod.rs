//! Bits with 64-bit offsets.

mod algebra;
mod fields;
mod range;
mod write;

pub use fields::{BitField, FieldOp, OnOverflow};
pub use larder_collections::bitmap::BitOp;
pub use range::BitRange;

use crate::base::Pages;
use crate::engine::View;
use crate::value::Text;
use crate::{Cursor, Page, Result, Scope};
use larder_collections::bitmap::plain;

handle! {
    /// Bits at any `u64` offset, such as one for each player who signed in today.
    ///
    /// Memory follows the bits that are set, not the highest offset, so Steam ids and hashes make
    /// good offsets. A bit that was never set is zero.
    ///
    /// As in Redis, a bitmap is a string whose first byte has offset 0 as its highest bit, and any
    /// string is a bitmap. The two kinds of call can be mixed freely. Writes keep the deadline.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let steam_id = 76_561_198_000_000_001;
    /// store.bitmap("monday").set_many([7, steam_id], true)?;
    /// store.bitmap("tuesday").set_many([9, steam_id], true)?;
    /// assert_eq!(store.bitmap("monday").count()?, 2);
    /// assert_eq!(store.bitmap("monday").count_and(["tuesday"])?, 1);
    /// # Ok::<(), larder::Error>(())
    /// ```
    Bitmap
}

impl<S: Scope> Bitmap<'_, S> {
    /// The bit at `offset`. Takes O(log n) time for n bits set.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`](crate::ErrorKind::WrongType) if the key holds no string.
    #[doc(alias = "GETBIT")]
    #[inline]
    pub fn get(&self, offset: u64) -> Result<bool> {
        self.key.read(|view| Ok(get(text(view)?, offset)))
    }

    /// The bits at `offsets`, at one instant. Each costs as [`get`](Self::get) does.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn get_many(&self, offsets: impl IntoIterator<Item = u64>) -> Result<Vec<bool>> {
        let offsets = Vec::from_iter(offsets);
        self.key.read(|view| {
            let text = text(view)?;
            Ok(offsets.iter().map(|&offset| get(text, offset)).collect())
        })
    }

    /// Sets the bit at `offset`, and returns what it was. Even a zero extends the string to hold
    /// it. Takes O(log n) time for n bits set.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    #[doc(alias = "SETBIT")]
    #[inline]
    pub fn set(&self, offset: u64, value: bool) -> Result<bool> {
        self.key.write(|slot| slot.set_bit(offset, value))
    }

    /// Sets the bits at `offsets` in one step, and returns how many of them changed. Each costs as
    /// [`set`](Self::set) does.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn set_many(&self, offsets: impl IntoIterator<Item = u64>, value: bool) -> Result<usize> {
        let offsets = Vec::from_iter(offsets);
        self.key.write(|slot| {
            text(slot.view())?;
            offsets
                .iter()
                .map(|&offset| Ok(usize::from(slot.set_bit(offset, value)? != value)))
                .sum()
        })
    }

    /// How many bits are set. Takes O(1) time, unless a long string was only ever written as
    /// bytes: that is counted.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    #[doc(alias = "BITCOUNT")]
    pub fn count(&self) -> Result<u64> {
        self.count_in(..)
    }

    /// How many bits are set in `range`. Takes a step for each 2^20 offsets that have any.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn count_in(&self, range: impl Into<BitRange>) -> Result<u64> {
        let range = range.into();
        self.key.read(|view| Ok(range.count(text(view)?)))
    }

    /// The first offset in `range` whose bit is `value`. Takes time in proportion to the bits
    /// that are set before it.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let seats = store.bitmap("seats");
    /// seats.set_many([0, 1, 2, 4], true)?;
    /// assert_eq!(seats.find(false, ..)?, Some(3));
    /// assert_eq!(seats.find(true, 5..)?, None);
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "BITPOS")]
    pub fn find(&self, value: bool, range: impl Into<BitRange>) -> Result<Option<u64>> {
        let range = range.into();
        self.key.read(|view| Ok(range.find(view.text()?, value)))
    }

    /// Up to `count` offsets of set bits, ascending from `cursor`, which is itself an offset.
    /// Takes O(`count`) time, and that of skipping the clear bits of the pages that it reads.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn scan_page(&self, cursor: Cursor, count: usize) -> Result<Page<u64>> {
        self.key.read(|view| Ok(scan_page(text(view)?, cursor.into(), count.max(1))))
    }

    /// The offsets of the set bits, ascending. It holds no lock between pages, and yields every
    /// bit that stays set meanwhile.
    pub fn iter(&self) -> impl Iterator<Item = Result<u64>> {
        Pages::new(|cursor, count| self.scan_page(cursor, count))
    }
}

#[inline]
fn text(view: View<'_>) -> Result<Text<'_>> {
    view.text().map(Option::unwrap_or_default)
}

#[inline]
fn get(text: Text<'_>, offset: u64) -> bool {
    text.either(|bitmap| bitmap.get(offset), |bytes| plain::get(bytes, offset))
}

fn scan_page(text: Text<'_>, first: u64, count: usize) -> Page<u64> {
    fn page(mut ones: impl Iterator<Item = u64>, count: usize) -> Page<u64> {
        Page { items: ones.by_ref().take(count).collect(), next: ones.next().map(Cursor::from) }
    }
    text.either(
        |bitmap| page(bitmap.ones_in(first..=u64::MAX), count),
        |bytes| {
            let from = |first| plain::find(bytes, true, first..=u64::MAX);
            page(std::iter::successors(from(first), |one| from(one + 1)), count)
        },
    )
}
