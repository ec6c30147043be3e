//! A hash's values as numbers.

use super::Hash;
use super::write::set;
use crate::base::{Action, Addend, parse_integer};
use crate::engine::Slot;
use crate::types::counter::{checked_add, checked_take};
use crate::{Blob, ErrorKind, Expiry, Result, Scope, ToBytes};
use larder_collections::dict::Dict;

/// Each of these keeps the field's deadline.
impl<S: Scope> Hash<'_, S> {
    /// Adds `delta` to the integer in `field`, which starts at zero, and returns the sum.
    ///
    /// # Errors
    /// [`ErrorKind::Parse`] if the value is no integer, and
    /// [`ErrorKind::Overflow`].
    #[doc(alias = "HINCRBY")]
    #[inline]
    pub fn incr(&self, field: impl ToBytes, delta: i64) -> Result<i64> {
        field.with_bytes(|field| self.key.add(field.len(), |slot| incr(slot, field, delta)))
    }

    /// [`incr`](Self::incr), if `field` exists.
    ///
    /// # Errors
    /// As for `incr`.
    pub fn incr_if_present(&self, field: impl ToBytes, delta: i64) -> Result<Option<i64>> {
        field.with_bytes(|field| {
            self.key.write(|slot| {
                value(slot, field)?.is_some().then(|| incr(slot, field, delta)).transpose()
            })
        })
    }

    /// Subtracts `amount` from the integer in `field` if that much is there, and returns the rest.
    ///
    /// Taking zero changes nothing, and so creates no field.
    ///
    /// # Errors
    /// [`ErrorKind::Parse`] if the value is no integer, and
    /// [`ErrorKind::Insufficient`].
    pub fn take(&self, field: impl ToBytes, amount: u64) -> Result<i64> {
        let rest = |text: &[u8]| checked_take(parse_integer(text)?, amount);
        field.with_bytes(|field| {
            self.key.write(|slot| match amount {
                0 => value(slot, field)?.map_or(Ok(0), rest),
                _ => update(slot, field, Action::HIncrBy, rest),
            })
        })
    }

    /// Adds `delta` to the number in `field`, which starts at zero, and returns the sum.
    ///
    /// It adds in decimal, as [`Counter::incr_float`](crate::Counter::incr_float) does.
    ///
    /// # Errors
    /// [`ErrorKind::Parse`] if the value is no number, and [`ErrorKind::NotANumber`] if the sum is
    /// no finite `f64`.
    #[doc(alias = "HINCRBYFLOAT")]
    pub fn incr_float(&self, field: impl ToBytes, delta: f64) -> Result<f64> {
        let delta = Addend::from(delta);
        field.with_bytes(|field| {
            self.key.write(|slot| {
                let (text, sum) = delta.add_as_float(value(slot, field)?.unwrap_or(b"0"))?;
                set(slot, field, &text, Expiry::Keep)?;
                slot.stand_for(Action::HIncrByFloat);
                Ok(sum)
            })
        })
    }

    /// [`incr_float`](Self::incr_float) with `delta` and the sum as text, which can have more
    /// digits than an `f64`.
    ///
    /// # Errors
    /// As for [`Counter::incr_decimal`](crate::Counter::incr_decimal).
    #[doc(alias = "HINCRBYFLOAT")]
    pub fn incr_decimal(&self, field: impl ToBytes, delta: impl ToBytes) -> Result<Blob> {
        let delta = delta.with_bytes(|text| Addend::parse(text, ErrorKind::InvalidArgument))?;
        field.with_bytes(|field| {
            self.key
                .write(|slot| update(slot, field, Action::HIncrByFloat, |text| delta.add_to(text)))
        })
    }
}

#[inline]
fn value<'a>(slot: &'a Slot<'_>, field: &[u8]) -> Result<Option<&'a [u8]>> {
    Ok(slot.view().about::<Dict>(field)?.and_then(|hash| hash.get(field)))
}

#[inline]
fn incr(slot: &mut Slot<'_>, field: &[u8], delta: i64) -> Result<i64> {
    update(slot, field, Action::HIncrBy, |text| checked_add(parse_integer(text)?, delta))
}

#[inline]
fn update<T: ToBytes>(
    slot: &mut Slot<'_>,
    field: &[u8],
    action: Action,
    change: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    let number = change(value(slot, field)?.unwrap_or(b"0"))?;
    set(slot, field, &number.to_blob(), Expiry::Keep)?;
    slot.stand_for(action);
    Ok(number)
}
