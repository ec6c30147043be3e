//! Stands between a value and serde_json's writer, and refuses what JSON would change.
//!
//! JSON has one `null`, which serde also writes for NaN, for the infinities, and for `Some` of
//! anything that is itself `null`.

use super::shape::{Novelties, Shape};
use serde::ser::{self, Error, Serialize, Serializer};
use std::fmt::Display;

/// How many arrays and objects serde_json reads inside each other.
const MOST_LEVELS: u8 = 127;

/// Its shortest digits give another `f32` if they are read as an `f64` first, which serde does in a
/// flattened field or a tagged enum. No other has such digits.
const ROUNDS_TWICE: f32 = 7.038_531e-26;

/// A place in the value that is being written.
#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    shape: Shape,
    novelties: &'a Novelties,
    levels: u8,
    /// Whether a `Some` encloses this, with no array or object in between.
    is_in_some: bool,
}

/// What serde finds at a spot.
#[derive(Clone, Copy)]
enum Form {
    Bool,
    Integer,
    /// Serde reads it as a float in a flattened field or a tagged enum.
    HugeInteger,
    WideInteger,
    Float,
    Text,
    Bytes,
    Null,
    Some,
    List,
    Map,
}

impl<'a> Spot<'a> {
    #[inline]
    pub(super) fn top(shape: Shape, novelties: &'a Novelties) -> Self {
        Self { shape, novelties, levels: 0, is_in_some: false }
    }

    #[inline]
    fn then(self, step: usize) -> Self {
        Self { shape: self.shape.then(step), ..self }
    }

    #[inline]
    fn then_name(self, name: &'static str) -> Self {
        Self { shape: self.shape.then_name(name), ..self }
    }

    #[inline]
    fn met(self) -> Self {
        self.novelties.meet(self.shape);
        self
    }

    #[inline]
    fn holding(self, form: Form) -> Self {
        self.then(form as usize).met()
    }

    #[inline]
    fn nested<E: Error>(self) -> Result<Self, E> {
        if self.levels == MOST_LEVELS {
            return Err(refusal(format_args!("it nests more than {MOST_LEVELS} levels")));
        }
        Ok(Self { levels: self.levels + 1, is_in_some: false, ..self })
    }

    #[inline]
    fn null<E: Error>(self) -> Result<(), E> {
        if self.holding(Form::Null).is_in_some {
            return Err(refusal("JSON cannot tell `Some(None)` or `Some(())` from `None`"));
        }
        Ok(())
    }

    #[inline]
    fn float<E: Error>(self, number: f64) -> Result<(), E> {
        self.holding(Form::Float);
        if number.is_finite() {
            Ok(())
        } else {
            Err(refusal(format!("JSON has no number {number}")))
        }
    }

    #[inline]
    fn wide_integer(self, fits_a_word: bool) {
        self.holding(if fits_a_word { Form::WideInteger } else { Form::HugeInteger });
    }
}

#[cold]
fn refusal<E: Error>(cause: impl Display) -> E {
    E::custom(cause)
}

/// A part of a value, which is checked as it is written.
pub(super) struct Part<'a, T: ?Sized>(pub(super) &'a T, pub(super) Spot<'a>);

impl<T: Serialize + ?Sized> Serialize for Part<'_, T> {
    #[inline]
    fn serialize<S: Serializer>(&self, inner: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Checked { inner, spot: self.1 })
    }
}

/// A serializer, or its writer of a compound.
struct Checked<'a, S> {
    inner: S,
    spot: Spot<'a>,
}

macro_rules! exact {
    ($($form:ident: $($method:ident($type:ty))*;)*) => {$($(
        #[inline]
        fn $method(self, value: $type) -> Result<S::Ok, S::Error> {
            self.spot.holding(Form::$form);
            self.inner.$method(value)
        }
    )*)*};
}

/// Each row gives the spot inside the compound.
macro_rules! openings {
    ($($method:ident($($arg:ident: $type:ty),*) -> $compound:ident = |$spot:ident| $inside:expr;)*) => {$(
        type $compound = Checked<'a, S::$compound>;

        #[inline]
        fn $method(self, $($arg: $type),*) -> Result<Self::$compound, S::Error> {
            let $spot = self.spot.nested()?;
            Ok(Checked { spot: $inside.met(), inner: self.inner.$method($($arg),*)? })
        }
    )*};
}

impl<'a, S: Serializer> Serializer for Checked<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    exact! {
        Bool: serialize_bool(bool);
        Text: serialize_char(char) serialize_str(&str);
        Integer: serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
            serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64);
    }

    openings! {
        serialize_seq(len: Option<usize>) -> SerializeSeq = |spot| spot.then(Form::List as usize);
        serialize_tuple(len: usize) -> SerializeTuple = |spot| spot.then(!len);
        serialize_tuple_struct(name: &'static str, len: usize) -> SerializeTupleStruct =
            |spot| spot.then_name(name).then(len);
        serialize_struct(name: &'static str, len: usize) -> SerializeStruct =
            |spot| spot.then_name(name).then(len);
        serialize_tuple_variant(name: &'static str, index: u32, variant: &'static str, len: usize)
            -> SerializeTupleVariant = |spot| spot.nested()?.then_name(variant).then(len);
        serialize_struct_variant(name: &'static str, index: u32, variant: &'static str, len: usize)
            -> SerializeStructVariant = |spot| spot.nested()?.then_name(variant).then(len);
        serialize_map(len: Option<usize>) -> SerializeMap = |spot| {
            // A struct with a flattened field, whose keys may be fields, or clash with them.
            if len.is_none() {
                spot.novelties.meet_shapeless();
            }
            spot.then(Form::Map as usize)
        };
    }

    fn serialize_i128(self, number: i128) -> Result<S::Ok, S::Error> {
        self.spot.wide_integer(i64::try_from(number).is_ok());
        self.inner.serialize_i128(number)
    }

    fn serialize_u128(self, number: u128) -> Result<S::Ok, S::Error> {
        self.spot.wide_integer(u64::try_from(number).is_ok());
        self.inner.serialize_u128(number)
    }

    #[inline]
    fn serialize_f32(self, number: f32) -> Result<S::Ok, S::Error> {
        self.spot.float(number.into())?;
        if number.abs() == ROUNDS_TWICE {
            return self.inner.serialize_f64(number.into());
        }
        self.inner.serialize_f32(number)
    }

    #[inline]
    fn serialize_f64(self, number: f64) -> Result<S::Ok, S::Error> {
        self.spot.float(number)?;
        self.inner.serialize_f64(number)
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<S::Ok, S::Error> {
        self.spot.nested()?.holding(Form::Bytes);
        self.inner.serialize_bytes(bytes)
    }

    fn collect_str<T: Display + ?Sized>(self, text: &T) -> Result<S::Ok, S::Error> {
        self.spot.holding(Form::Text);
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
        let spot = Spot { is_in_some: true, ..self.spot.then(Form::Some as usize) };
        self.inner.serialize_some(&Part(value, spot))
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        self.inner.serialize_newtype_struct(name, &Part(value, self.spot.then_name(name)))
    }

    #[inline]
    fn serialize_unit_variant(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
    ) -> Result<S::Ok, S::Error> {
        self.spot.then_name(variant).met();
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
        let spot = self.spot.nested()?.then_name(variant);
        self.inner.serialize_newtype_variant(name, index, variant, &Part(value, spot))
    }
}

/// Each method gives the spot of its part, and may move on the compound's own.
macro_rules! compounds {
    ($($name:ident { $($method:ident($($field:ident)?) = |$spot:ident| $of_part:expr;)* $(+ $skip:ident)? })*) => {$(
        impl<S: ser::$name> ser::$name for Checked<'_, S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(
                &mut self,
                $($field: &'static str,)?
                part: &T,
            ) -> Result<(), S::Error> {
                let $spot = &mut self.spot;
                self.inner.$method($($field,)? &Part(part, $of_part))
            })*

            $(fn $skip(&mut self, field: &'static str) -> Result<(), S::Error> {
                self.spot.then_name(field).met();
                self.inner.$skip(field)
            })?

            #[inline]
            fn end(self) -> Result<S::Ok, S::Error> {
                self.inner.end()
            }
        }
    )*};
}

/// The items of a tuple differ in type, so each has its own shape.
#[inline]
fn next_item<'a>(spot: &mut Spot<'a>) -> Spot<'a> {
    let item = spot.then(0);
    *spot = spot.then(1);
    item
}

compounds! {
    SerializeSeq { serialize_element() = |spot| *spot; }
    SerializeTuple { serialize_element() = |spot| next_item(spot); }
    SerializeTupleStruct { serialize_field() = |spot| next_item(spot); }
    SerializeTupleVariant { serialize_field() = |spot| next_item(spot); }
    SerializeMap { serialize_key() = |spot| spot.then(0); serialize_value() = |spot| spot.then(1); }
    SerializeStruct { serialize_field(field) = |spot| spot.then_name(field); + skip_field }
    SerializeStructVariant { serialize_field(field) = |spot| spot.then_name(field); + skip_field }
}
