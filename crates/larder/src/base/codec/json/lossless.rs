//! Stands between a value and serde_json's writer, and refuses what JSON would change.
//!
//! JSON has one `null`, which serde also writes for NaN, for the infinities, and for `Some` of
//! anything that is itself `null`.

use serde::ser::{self, Error, Serialize, Serializer};
use std::fmt::Display;

/// How many arrays and objects serde_json reads inside each other.
const MOST_LEVELS: u8 = 127;

/// Its shortest digits give another `f32` if they are read as an `f64` first, which serde does in a
/// flattened field or a tagged enum. No other has such digits.
const ROUNDS_TWICE: f32 = 7.038_531e-26;

/// A place in the value that is being written. The default is its top.
#[derive(Clone, Copy, Default)]
pub(super) struct Spot {
    levels: u8,
    /// Whether a `Some` encloses this, with no array or object in between.
    is_in_some: bool,
}

impl Spot {
    #[inline]
    fn nested<E: Error>(self) -> Result<Self, E> {
        if self.levels == MOST_LEVELS {
            return Err(refusal(format_args!("it nests more than {MOST_LEVELS} levels")));
        }
        Ok(Self { levels: self.levels + 1, is_in_some: false })
    }

    #[inline]
    fn null<E: Error>(self) -> Result<(), E> {
        if self.is_in_some {
            return Err(refusal("JSON cannot tell `Some(None)` or `Some(())` from `None`"));
        }
        Ok(())
    }
}

#[inline]
fn check_finite<E: Error>(number: f64) -> Result<(), E> {
    if number.is_finite() { Ok(()) } else { Err(refusal(format!("JSON has no number {number}"))) }
}

#[cold]
fn refusal<E: Error>(cause: impl Display) -> E {
    E::custom(cause)
}

/// A part of a value, which is checked as it is written.
pub(super) struct Part<'a, T: ?Sized>(pub(super) &'a T, pub(super) Spot);

impl<T: Serialize + ?Sized> Serialize for Part<'_, T> {
    #[inline]
    fn serialize<S: Serializer>(&self, inner: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Checked { inner, spot: self.1 })
    }
}

/// A serializer, or its writer of a compound.
struct Checked<S> {
    inner: S,
    spot: Spot,
}

macro_rules! exact {
    ($($method:ident($type:ty))*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result<S::Ok, S::Error> {
            self.inner.$method(value)
        }
    )*};
}

/// Each row says how many arrays and objects JSON opens for the compound.
macro_rules! openings {
    ($($method:ident($($arg:ident: $type:ty),*) -> $compound:ident, $levels:literal;)*) => {$(
        type $compound = Checked<S::$compound>;

        #[inline]
        fn $method(self, $($arg: $type),*) -> Result<Self::$compound, S::Error> {
            let spot = (0..$levels).try_fold(self.spot, |spot, _| spot.nested())?;
            Ok(Checked { spot, inner: self.inner.$method($($arg),*)? })
        }
    )*};
}

impl<S: Serializer> Serializer for Checked<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    exact! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
    }

    openings! {
        serialize_seq(len: Option<usize>) -> SerializeSeq, 1;
        serialize_map(len: Option<usize>) -> SerializeMap, 1;
        serialize_tuple(len: usize) -> SerializeTuple, 1;
        serialize_tuple_struct(name: &'static str, len: usize) -> SerializeTupleStruct, 1;
        serialize_struct(name: &'static str, len: usize) -> SerializeStruct, 1;
        serialize_tuple_variant(name: &'static str, index: u32, variant: &'static str, len: usize)
            -> SerializeTupleVariant, 2;
        serialize_struct_variant(name: &'static str, index: u32, variant: &'static str, len: usize)
            -> SerializeStructVariant, 2;
    }

    #[inline]
    fn serialize_f32(self, number: f32) -> Result<S::Ok, S::Error> {
        check_finite(number.into())?;
        if number.abs() == ROUNDS_TWICE {
            return self.inner.serialize_f64(number.into());
        }
        self.inner.serialize_f32(number)
    }

    #[inline]
    fn serialize_f64(self, number: f64) -> Result<S::Ok, S::Error> {
        check_finite(number)?;
        self.inner.serialize_f64(number)
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<S::Ok, S::Error> {
        self.spot.nested()?;
        self.inner.serialize_bytes(bytes)
    }

    fn collect_str<T: Display + ?Sized>(self, text: &T) -> Result<S::Ok, S::Error> {
        self.inner.collect_str(text)
    }

    #[inline]
    fn serialize_none(self) -> Result<S::Ok, S::Error> {
        self.spot.null()?;
        self.inner.serialize_none()
    }

    #[inline]
    fn serialize_unit(self) -> Result<S::Ok, S::Error> {
        self.spot.null()?;
        self.inner.serialize_unit()
    }

    #[inline]
    fn serialize_unit_struct(self, name: &'static str) -> Result<S::Ok, S::Error> {
        self.spot.null()?;
        self.inner.serialize_unit_struct(name)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        let spot = Spot { is_in_some: true, ..self.spot };
        self.inner.serialize_some(&Part(value, spot))
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        self.inner.serialize_newtype_struct(name, &Part(value, self.spot))
    }

    #[inline]
    fn serialize_unit_variant(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
    ) -> Result<S::Ok, S::Error> {
        self.inner.serialize_unit_variant(name, index, variant)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        let spot = self.spot.nested()?;
        self.inner.serialize_newtype_variant(name, index, variant, &Part(value, spot))
    }
}

macro_rules! compounds {
    ($($name:ident: $($method:ident($($field:ident)?))*;)*) => {$(
        impl<S: ser::$name> ser::$name for Checked<S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(
                &mut self,
                $($field: &'static str,)?
                part: &T,
            ) -> Result<(), S::Error> {
                self.inner.$method($($field,)? &Part(part, self.spot))
            })*

            #[inline]
            fn end(self) -> Result<S::Ok, S::Error> {
                self.inner.end()
            }
        }
    )*};
}

compounds! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key() serialize_value();
    SerializeStruct: serialize_field(field);
    SerializeStructVariant: serialize_field(field);
}
