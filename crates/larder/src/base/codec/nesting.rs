//! Bounds the recursion of a deserializer that has no bound of its own. Without one, a long run of
//! bytes that is read as a recursive type overflows the stack.

use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use std::cell::Cell;
use std::fmt;

const MOST_LEVELS: u16 = 512;
pub(super) const TOO_DEEP: &str = "it nests more than 512 levels";

/// Any of serde's go-betweens, at a known depth.
pub(super) struct Limited<'a, T> {
    inner: T,
    depth: Depth<'a>,
}

#[derive(Clone, Copy)]
struct Depth<'a> {
    levels: u16,
    was_too_deep: &'a Cell<bool>,
}

impl<'a, T> Limited<'a, T> {
    pub(super) fn new(deserializer: T, was_too_deep: &'a Cell<bool>) -> Self {
        Depth { levels: 0, was_too_deep }.of(deserializer)
    }
}

impl<'a> Depth<'a> {
    fn of<T>(self, inner: T) -> Limited<'a, T> {
        Limited { inner, depth: self }
    }

    fn below<T, E: Error>(self, inner: T) -> Result<Limited<'a, T>, E> {
        if self.levels == MOST_LEVELS {
            self.was_too_deep.set(true);
            return Err(E::custom(TOO_DEEP));
        }
        Ok(Self { levels: self.levels + 1, ..self }.of(inner))
    }
}

/// A visitor of a plain value is given nothing to descend into, so only the others are wrapped.
macro_rules! requests {
    (plain $($plain:ident($($plain_arg:ident: $plain_type:ty),*))*;
     nested $($method:ident($($arg:ident: $type:ty),*))*) => {
        $(fn $plain<V: Visitor<'de>>(self, $($plain_arg: $plain_type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.inner.$plain($($plain_arg,)* visitor)
        })*
        $(fn $method<V: Visitor<'de>>(self, $($arg: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.inner.$method($($arg,)* self.depth.below(visitor)?)
        })*
    };
}

type Names = &'static [&'static str];

/// For a format that does not describe itself, and so refuses `any` and `ignored_any`.
impl<'de, D: Deserializer<'de>> Deserializer<'de> for Limited<'_, D> {
    type Error = D::Error;

    requests! {
        plain
        deserialize_any() deserialize_ignored_any() deserialize_identifier() deserialize_bool()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_f32() deserialize_f64() deserialize_char() deserialize_str() deserialize_string()
        deserialize_bytes() deserialize_byte_buf() deserialize_unit()
        deserialize_unit_struct(name: &'static str);
        nested
        deserialize_option() deserialize_seq() deserialize_map() deserialize_tuple(len: usize)
        deserialize_newtype_struct(name: &'static str)
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: Names)
        deserialize_enum(name: &'static str, variants: Names)
    }

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! visits {
    ($($method:ident($bound:ident))*) => {$(
        fn $method<A: $bound<'de>>(self, parts: A) -> Result<V::Value, A::Error> {
            self.inner.$method(self.depth.of(parts))
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Limited<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    fn visit_none<E: Error>(self) -> Result<V::Value, E> {
        self.inner.visit_none()
    }

    visits! {
        visit_some(Deserializer) visit_newtype_struct(Deserializer)
        visit_seq(SeqAccess) visit_map(MapAccess) visit_enum(EnumAccess)
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Limited<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(self.depth.of(deserializer))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Limited<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_element_seed(self.depth.of(seed))
    }

    fn size_hint(&self) -> Option<usize> {
        self.inner.size_hint()
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Limited<'_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_key_seed(self.depth.of(seed))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.next_value_seed(self.depth.of(seed))
    }

    fn size_hint(&self) -> Option<usize> {
        self.inner.size_hint()
    }
}

impl<'a, 'de, A: EnumAccess<'de>> EnumAccess<'de> for Limited<'a, A> {
    type Error = A::Error;
    type Variant = Limited<'a, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        let (name, contents) = self.inner.variant_seed(seed)?;
        Ok((name, self.depth.of(contents)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Limited<'_, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.inner.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.newtype_variant_seed(self.depth.of(seed))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, A::Error> {
        self.inner.tuple_variant(len, self.depth.of(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.inner.struct_variant(fields, self.depth.of(visitor))
    }
}
