//! A hash's values as numbers.

use super::Hash;
use super::write::set;
use crate::base::{Action, parse_integer};
use crate::engine::Slot;
use crate::types::counter::{add_float, checked_add, checked_take};
use crate::{Expiry, Result, Scope, ToBytes};
use larder_collections::dict::Dict;

/// Each of these keeps the field's deadline.
impl<S: Scope> Hash<'_, S> {
    /// Adds `delta` to the integer in `field`, which starts at zero, and returns the sum.
    ///
    /// # Errors
    /// [`ErrorKind::Parse`](crate::ErrorKind::Parse) if the value is no integer, and
    /// [`ErrorKind::Overflow`](crate::ErrorKind::Overflow).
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
    /// [`ErrorKind::Parse`](crate::ErrorKind::Parse) if the value is no integer, and
    /// [`ErrorKind::Insufficient`](crate::ErrorKind::Insufficient).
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
    /// # Errors
    /// [`ErrorKind::Parse`](crate::ErrorKind::Parse) if the value is no number, and
    /// [`ErrorKind::NotANumber`](crate::ErrorKind::NotANumber) if the sum is not finite.
    #[doc(alias = "HINCRBYFLOAT")]
    pub fn incr_float(&self, field: impl ToBytes, delta: f64) -> Result<f64> {
        field.with_bytes(|field| {
            self.key.write(|slot| {
                update(slot, field, Action::HIncrByFloat, |text| add_float(text, delta))
            })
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
