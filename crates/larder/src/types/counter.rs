//! Integers.

use crate::base::{Action, Addend, MAX_NUMBER_BYTES, parse_integer};
use crate::engine::{Intent, Slot, View};
use crate::value::{Text, Value};
use crate::{Blob, Error, ErrorKind, Expiry, Result, Scope, SetOptions, ToBytes};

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
    /// It adds in decimal and rounds to 17 places, so 0.7 and 0.1 make 0.8, and a large integer
    /// keeps every digit. The sum is stored with no exponent, and the nearest `f64` is returned.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds no string, [`ErrorKind::Parse`] if that is no
    /// number, and [`ErrorKind::NotANumber`] if the sum is no finite `f64`.
    #[doc(alias = "INCRBYFLOAT")]
    pub fn incr_float(&self, delta: f64) -> Result<f64> {
        let delta = Addend::from(delta);
        self.key.write(|slot| update(slot, |text| delta.add_as_float(text)))
    }

    /// [`incr_float`](Self::incr_float) with `delta` and the sum as text, which can have more
    /// digits than an `f64`.
    ///
    /// A number has at most 5,119 bytes, and a size of zero or from 1e-4951 to about 1.18e4932.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] if `delta` is no such number, and otherwise as for
    /// `incr_float`, but with this range for the sum.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.counter("debt").set(i64::MAX)?;
    /// assert_eq!(store.counter("debt").incr_decimal("0.01")?, "9223372036854775807.01");
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "INCRBYFLOAT")]
    pub fn incr_decimal(&self, delta: impl ToBytes) -> Result<Blob> {
        let delta = delta.with_bytes(|text| Addend::parse(text, ErrorKind::InvalidArgument))?;
        self.key.write(|slot| update(slot, |text| delta.add_to(text).map(|sum| (sum.clone(), sum))))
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
        len if len <= MAX_NUMBER_BYTES as u64 => text.with_bytes(parse)?,
        len => Err(Error::new(ErrorKind::Parse, format!("{len} bytes are too many for a number"))),
    }
}

/// `change` gives the new text, and what to return.
fn update<T>(slot: &mut Slot<'_>, change: impl FnOnce(&[u8]) -> Result<(Blob, T)>) -> Result<T> {
    slot.stand_for(Action::IncrByFloat);
    let (text, sum) = parse(slot.view().text()?.unwrap_or(Text::Integer(0)), change)?;
    slot.put_text(&text, Expiry::Keep.into());
    Ok(sum)
}
