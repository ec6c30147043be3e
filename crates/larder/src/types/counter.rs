//! Integers.

use crate::base::{Action, parse_integer};
use crate::engine::{Intent, Slot, View};
use crate::value::{Text, Value};
use crate::{Error, ErrorKind, Expiry, FromBytes, Result, Scope, SetOptions, ToBytes};

handle! {
    /// An `i64` that starts at zero. To a reader of bytes it is a string, in decimal.
    ///
    /// Every method takes O(1) time.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let stock = store.counter("stock:tea");
    /// stock.incr(3)?;
    /// assert_eq!(stock.take(2)?, 1);
    /// assert_eq!(stock.take(2).unwrap_err().kind(), larder::ErrorKind::Insufficient);
    /// # Ok::<(), larder::Error>(())
    /// ```
    Counter
}

impl<S: Scope> Counter<'_, S> {
    /// The count, which is zero for a missing key.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds no string, and [`ErrorKind::Parse`] if that is
    /// no integer.
    #[inline]
    pub fn get(&self) -> Result<i64> {
        self.key.read(get)
    }

    /// Makes the key hold `count`, whatever it held, with no deadline.
    ///
    /// # Errors
    /// Only those of every [`Key`](crate::Key).
    pub fn set(&self, count: i64) -> Result<()> {
        self.set_with(count, SetOptions::new())
    }

    /// [`set`](Self::set) with a deadline or other options.
    ///
    /// # Errors
    /// As for `set`.
    pub fn set_with(&self, count: i64, options: impl Into<SetOptions>) -> Result<()> {
        let options = options.into();
        self.key.write(|slot| {
            slot.put_value(Value::Integer(count), options);
            slot.stand_for_set(options.expiry);
            Ok(())
        })
    }

    /// Adds `delta`, which may be negative, and returns the new count. The deadline stays.
    ///
    /// # Errors
    /// As for [`get`](Self::get), and [`ErrorKind::Overflow`].
    #[doc(alias = "INCR", alias = "INCRBY", alias = "DECR", alias = "DECRBY")]
    #[inline]
    pub fn incr(&self, delta: i64) -> Result<i64> {
        self.key.write_with(
            Intent::SET_INTEGER,
            #[inline(always)]
            move |slot| {
                slot.stand_for(Action::IncrBy);
                slot.update_integer(get, |count| checked_add(count, delta))
            },
        )
    }

    /// Adds `delta` to the number that the string spells, and returns the sum. The deadline stays.
    ///
    /// The sum is stored in the fewest digits that read back as the same `f64`, with no exponent;
    /// `store.string(key).get_as::<f64>()` reads it. Redis adds in extended precision, so its last
    /// digits can differ.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds no string, [`ErrorKind::Parse`] if that is no
    /// number, and [`ErrorKind::NotANumber`] if the sum is not finite.
    #[doc(alias = "INCRBYFLOAT")]
    pub fn incr_float(&self, delta: f64) -> Result<f64> {
        self.key.write(|slot| incr_float(slot, delta))
    }

    /// Subtracts `amount` if that much is there, and returns what is left. The deadline stays.
    ///
    /// Taking zero changes nothing, and so creates no key.
    ///
    /// # Errors
    /// As for [`get`](Self::get), and [`ErrorKind::Insufficient`].
    #[inline]
    pub fn take(&self, amount: u64) -> Result<i64> {
        self.key.write_with(Intent::SET_INTEGER, |slot| match amount {
            0 => checked_take(get(slot.view())?, 0),
            _ => {
                slot.stand_for(Action::IncrBy);
                slot.update_integer(get, |count| checked_take(count, amount))
            }
        })
    }
}

#[inline]
pub(super) fn checked_add(count: i64, delta: i64) -> Result<i64> {
    count.checked_add(delta).ok_or_else(|| {
        Error::new(ErrorKind::Overflow, format!("{count} + {delta} does not fit an i64"))
    })
}

#[inline]
pub(super) fn checked_take(count: i64, amount: u64) -> Result<i64> {
    let left = count.checked_sub_unsigned(amount).filter(|&left| left >= 0);
    left.ok_or_else(|| {
        Error::new(ErrorKind::Insufficient, format!("{amount} cannot be taken from {count}"))
    })
}

/// The number in `text` plus `delta`.
pub(super) fn add_float(text: &[u8], delta: f64) -> Result<f64> {
    let number = f64::from_bytes(text)?;
    if number.is_nan() {
        return Err(Error::new(ErrorKind::Parse, "NaN is not a number to add to"));
    }
    // Adding zero turns -0 into 0.
    Some(number + delta + 0.0).filter(|sum| sum.is_finite()).ok_or_else(|| {
        Error::new(ErrorKind::NotANumber, format!("{number:?} + {delta:?} is not finite"))
    })
}

#[inline]
fn get(view: View<'_>) -> Result<i64> {
    match view.text()? {
        None => Ok(0),
        Some(Text::Integer(count)) => Ok(count),
        Some(text) => parse(text, parse_integer),
    }
}

/// Looks at the length first, since a sparse string would have to be written out.
fn parse<T>(text: Text<'_>, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    match text.len() {
        ..=0xffff => text.with_bytes(parse)?,
        len => Err(Error::new(ErrorKind::Parse, format!("{len} bytes are too many for a number"))),
    }
}

fn incr_float(slot: &mut Slot<'_>, delta: f64) -> Result<f64> {
    slot.stand_for(Action::IncrByFloat);
    let text = slot.view().text()?.unwrap_or(Text::Integer(0));
    let sum = parse(text, |text| add_float(text, delta))?;
    slot.put_text(&sum.to_blob(), Expiry::Keep.into());
    Ok(sum)
}
