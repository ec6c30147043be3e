//! Small integers packed into a bitmap.

use super::{Bitmap, text};
use crate::engine::Slot;
use crate::value::Text;
use crate::{Error, ErrorKind, Result, Scope};
use std::ops::RangeInclusive;

/// An integer within a [`Bitmap`], highest bit first.
///
/// # Examples
/// ```
/// use larder::{BitField, OnOverflow};
///
/// let store = larder::Store::new();
/// let level_of = |player| BitField::unsigned(4).nth(player).on_overflow(OnOverflow::Saturate);
/// store.bitmap("levels").set_field(level_of(1_000), 14)?;
/// assert_eq!(store.bitmap("levels").incr_field(level_of(1_000), 5)?, 15);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct BitField {
    /// Its first bit. The call that uses the field refuses an offset that is out of range.
    pub offset: u128,
    /// How many bits it has.
    pub width_bits: u32,
    /// Whether it is in two's complement.
    pub is_signed: bool,
    /// What a write does with a number that does not fit.
    pub on_overflow: OnOverflow,
}

/// What becomes of a number that does not fit its [`BitField`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnOverflow {
    /// Its lowest bits are kept.
    #[default]
    #[doc(alias = "WRAP")]
    Wrap,
    /// The field takes its lowest or highest value.
    #[doc(alias = "SAT")]
    Saturate,
    /// The field stays as it is.
    #[doc(alias = "FAIL")]
    Fail,
}

/// A step of [`Bitmap::apply_fields`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FieldOp {
    /// Gives the field's value.
    Get(BitField),
    /// Sets the field, and gives the old value.
    Set(BitField, i64),
    /// Adds to the field, and gives the new value.
    Incr(BitField, i64),
}

impl BitField {
    /// An unsigned field of 1 to 63 bits, at offset 0.
    pub const fn unsigned(width_bits: u32) -> Self {
        Self { offset: 0, width_bits, is_signed: false, on_overflow: OnOverflow::Wrap }
    }

    /// A two's complement field of 1 to 64 bits, at offset 0.
    pub const fn signed(width_bits: u32) -> Self {
        Self { is_signed: true, ..Self::unsigned(width_bits) }
    }

    /// Starts it at the bit `offset`.
    pub const fn at(self, offset: u64) -> Self {
        Self { offset: offset as u128, ..self }
    }

    /// Places it after `index` fields of its width, as in an array.
    pub const fn nth(self, index: u64) -> Self {
        Self { offset: index as u128 * self.width_bits as u128, ..self }
    }

    /// Sets what a write does with a number that does not fit.
    pub const fn on_overflow(self, on_overflow: OnOverflow) -> Self {
        Self { on_overflow, ..self }
    }

    fn check(self) -> Result<()> {
        let (width, widest) = (self.width_bits, if self.is_signed { 64 } else { 63 });
        if !(1..=widest).contains(&width) {
            let cause = format!("a field of {width} bits is not from 1 to {widest} wide");
            return Err(Error::new(ErrorKind::InvalidArgument, cause));
        }
        if self.offset.saturating_add(width.into()) > 1 << 64 {
            let cause =
                format!("a field at offset {} ends past the last of 2^64 bits", self.offset);
            return Err(Error::new(ErrorKind::OutOfRange, cause));
        }
        Ok(())
    }

    fn values(self) -> RangeInclusive<i128> {
        let lowest = if self.is_signed { -1 << (self.width_bits - 1) } else { 0 };
        lowest..=lowest + (1 << self.width_bits) - 1
    }

    fn wrap(self, number: i128) -> i64 {
        let lowest = *self.values().start();
        (lowest + (number.wrapping_sub(lowest) & ((1 << self.width_bits) - 1))) as i64
    }

    fn fit(self, number: i128) -> Option<i64> {
        let values = self.values();
        match self.on_overflow {
            OnOverflow::Wrap => Some(self.wrap(number)),
            OnOverflow::Saturate => Some(number.clamp(*values.start(), *values.end()) as i64),
            OnOverflow::Fail => values.contains(&number).then_some(number as i64),
        }
    }

    fn first_byte(self) -> u64 {
        (self.offset / 8) as u64
    }

    /// The bytes from the field's first on, as one number, and how many bits lie below the field.
    fn window(self, text: Text<'_>) -> (i128, u32) {
        let below = 128 - (self.offset % 8) as u32 - self.width_bits;
        (i128::from_be_bytes(text.to_array(self.first_byte())), below)
    }

    fn read(self, text: Text<'_>) -> i64 {
        let (window, below) = self.window(text);
        self.wrap(window >> below)
    }

    fn write(self, slot: &mut Slot<'_>, value: i64) -> Result<()> {
        let text = text(slot.view())?;
        let (old, below) = self.window(text);
        let mask = ((1 << self.width_bits) - 1) << below;
        let new = old & !mask | i128::from(value) << below & mask;
        let len = (128 - below).div_ceil(8);
        if new != old || self.first_byte() + u64::from(len) > text.len() {
            slot.write_bits(self.first_byte(), &new.to_be_bytes()[..len as usize])?;
        }
        Ok(())
    }
}

impl FieldOp {
    fn field(self) -> BitField {
        let (Self::Get(field) | Self::Set(field, _) | Self::Incr(field, _)) = self;
        field
    }

    /// The value that the field is to have and the answer, unless the write overflows and fails.
    fn outcome(self, old: i64) -> Option<(i64, i64)> {
        match self {
            Self::Get(_) => Some((old, old)),
            Self::Set(field, value) if field.is_signed => Some((field.fit(value.into())?, old)),
            Self::Set(field, value) => Some((field.fit(value.cast_unsigned().into())?, old)),
            Self::Incr(field, delta) => {
                field.fit(i128::from(old) + i128::from(delta)).map(|new| (new, new))
            }
        }
    }
}

impl<S: Scope> Bitmap<'_, S> {
    /// The value of `field`. Takes O(log n) time for n bits set, as the writes of a field do.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds no string, [`ErrorKind::InvalidArgument`] for the
    /// field's width and [`ErrorKind::OutOfRange`] if it ends past the last offset.
    #[doc(alias = "BITFIELD_RO")]
    pub fn get_field(&self, field: BitField) -> Result<i64> {
        self.key.read(|view| field.check().and_then(|()| Ok(field.read(text(view)?))))
    }

    /// Sets `field`, and returns its old value. As in Redis, a negative `value` is too high for an
    /// unsigned field, not too low. Unlike in Redis, one below -2^62 saturates a signed field at
    /// its lowest value.
    ///
    /// # Errors
    /// As for [`get_field`](Self::get_field), and [`ErrorKind::Overflow`] under
    /// [`OnOverflow::Fail`].
    pub fn set_field(&self, field: BitField, value: i64) -> Result<i64> {
        self.key.write(|slot| write_one(slot, FieldOp::Set(field, value)))
    }

    /// Adds `delta` to `field`, and returns its new value.
    ///
    /// # Errors
    /// As for [`set_field`](Self::set_field).
    pub fn incr_field(&self, field: BitField, delta: i64) -> Result<i64> {
        self.key.write(|slot| write_one(slot, FieldOp::Incr(field, delta)))
    }

    /// Does `ops` in order and in one step, and returns what each gives.
    ///
    /// A write that fails under [`OnOverflow::Fail`] gives `None` and the rest go on. As in Redis,
    /// it still extends the string to hold its field.
    ///
    /// # Errors
    /// As for [`get_field`](Self::get_field).
    #[doc(alias = "BITFIELD")]
    pub fn apply_fields(&self, ops: impl IntoIterator<Item = FieldOp>) -> Result<Vec<Option<i64>>> {
        let ops = Vec::from_iter(ops);
        self.key.about(ops.iter().try_for_each(|op| op.field().check()))?;
        if !ops.iter().all(|op| matches!(op, FieldOp::Get(_))) {
            return self.key.write(|slot| ops.iter().map(|&op| apply(slot, op)).collect());
        }
        self.key.read(|view| {
            let text = text(view)?;
            Ok(ops.iter().map(|op| Some(op.field().read(text))).collect())
        })
    }
}

fn write_one(slot: &mut Slot<'_>, op: FieldOp) -> Result<i64> {
    let field = op.field();
    field.check()?;
    let (new, answer) = op.outcome(field.read(text(slot.view())?)).ok_or_else(|| {
        Error::new(ErrorKind::Overflow, format!("the field holds only {:?}", field.values()))
    })?;
    field.write(slot, new)?;
    Ok(answer)
}

fn apply(slot: &mut Slot<'_>, op: FieldOp) -> Result<Option<i64>> {
    let old = op.field().read(text(slot.view())?);
    let outcome = op.outcome(old);
    if !matches!(op, FieldOp::Get(_)) {
        op.field().write(slot, outcome.map_or(old, |(new, _)| new))?;
    }
    Ok(outcome.map(|(_, answer)| answer))
}
