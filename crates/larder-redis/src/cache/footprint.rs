//! Estimates the heap memory of a value while it is deserialized.
//!
//! Serde tells a deserializer the type of each item that it asks for, and so its size. What a
//! collection reserves beyond its items is taken from those of the standard library. Memory that the
//! input does not account for, such as a skipped field's, is not seen.

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess,
    Visitor,
};
use serde::{Serialize, Serializer};
use std::any::type_name;
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

/// A node of a B-tree has room for this many, however few it holds.
const LEAST_TABLE_SLOTS: usize = 11;
const LEAST_VEC_SLOTS: usize = 4;

/// A value, and about how many bytes it owns besides its own size.
pub(super) fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<(T, usize), D::Error> {
    let total = Cell::new(0);
    let value = Scale { total: &total, slot_bytes: 0 }.on(PhantomData).deserialize(deserializer)?;
    Ok((value, total.get()))
}

/// To a codec it is the value alone. Reading it also gives the weight, as [`deserialize`] does.
pub(super) struct WithWeight<T>(pub(super) T, pub(super) usize);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for WithWeight<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize(deserializer).map(|(value, weight)| Self(value, weight))
    }
}

impl<T: Serialize> Serialize for WithWeight<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

#[derive(Clone, Copy)]
struct Scale<'a> {
    total: &'a Cell<usize>,
    /// The room that has been counted for the value at hand.
    slot_bytes: usize,
}

impl<'a> Scale<'a> {
    fn on<T>(self, inner: T) -> Weighed<'a, T> {
        Weighed { inner, scale: self, parts: Parts::OnHeap }
    }

    /// Counts one allocation, with an allocator's header and rounding.
    fn allocate(self, bytes: usize) {
        if bytes > 0 {
            let block = (bytes + 8).next_multiple_of(16).max(32);
            self.total.set(self.total.get().saturating_add(block));
        }
    }

    /// A value that is larger than its slot is behind a pointer.
    fn visitor<'de, V: Visitor<'de>>(mut self, inner: V, parts: Parts) -> Weighed<'a, V> {
        if size_of::<V::Value>() > self.slot_bytes {
            self.slot_bytes = size_of::<V::Value>();
            self.allocate(self.slot_bytes);
        }
        Weighed { inner, scale: self, parts }
    }
}

/// Where a visitor puts the items that it is given.
#[derive(Clone, Copy, PartialEq)]
enum Parts {
    OnHeap,
    /// They are the fields of a struct, a tuple or an array.
    Inline,
}

/// Any of serde's go-betweens, on the scale.
struct Weighed<'a, T> {
    inner: T,
    scale: Scale<'a>,
    parts: Parts,
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Weighed<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        let scale = Scale { slot_bytes: size_of::<S::Value>(), ..self.scale };
        self.inner.deserialize(scale.on(deserializer))
    }
}

macro_rules! forward {
    ($parts:ident: $($method:ident($($arg:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($arg: $type,)* visitor: V) -> Result<V::Value, Self::Error> {
            self.inner.$method($($arg,)* self.scale.visitor(visitor, Parts::$parts))
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Weighed<'_, D> {
    type Error = D::Error;

    forward! { OnHeap:
        deserialize_any() deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
        deserialize_option() deserialize_unit() deserialize_seq() deserialize_map()
        deserialize_unit_struct(name: &'static str) deserialize_newtype_struct(name: &'static str)
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    forward! { Inline:
        deserialize_tuple(len: usize) deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_identifier(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_ignored_any(visitor)
    }

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! visit {
    (plain: $($method:ident($($arg:ident: $type:ty)?))*) => {$(
        fn $method<E: serde::de::Error>(self $(, $arg: $type)?) -> Result<V::Value, E> {
            self.inner.$method($($arg)?)
        }
    )*};
    (owned: $($method:ident($type:ty))*) => {$(
        fn $method<E: serde::de::Error>(self, text: $type) -> Result<V::Value, E> {
            self.scale.allocate(text.len());
            self.inner.$method(text)
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Weighed<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    visit! { plain:
        visit_none() visit_unit() visit_bool(v: bool) visit_char(v: char)
        visit_i8(v: i8) visit_i16(v: i16) visit_i32(v: i32) visit_i64(v: i64) visit_i128(v: i128)
        visit_u8(v: u8) visit_u16(v: u16) visit_u32(v: u32) visit_u64(v: u64) visit_u128(v: u128)
        visit_f32(v: f32) visit_f64(v: f64)
    }

    visit! { owned:
        visit_str(&str) visit_borrowed_str(&'de str) visit_string(String)
        visit_bytes(&[u8]) visit_borrowed_bytes(&'de [u8]) visit_byte_buf(Vec<u8>)
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.inner.visit_some(self.scale.on(inner))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.inner.visit_newtype_struct(self.scale.on(inner))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        self.inner.visit_enum(self.scale.on(inner))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        let is_told_length = inner.size_hint().is_some();
        let mut items = Items { inner, scale: self.scale, count: 0, bytes: 0 };
        let value = self.inner.visit_seq(&mut items)?;
        if self.parts == Parts::OnHeap {
            let is_set =
                type_name::<V::Value>().split('<').next().is_some_and(|it| it.ends_with("Set"));
            items.reserve(match items.count {
                count if is_set => table_slots(count),
                count if is_told_length => count,
                count => count.next_power_of_two().max(LEAST_VEC_SLOTS),
            });
        }
        Ok(value)
    }

    fn visit_map<A: MapAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        let mut items = Items { inner, scale: self.scale, count: 0, bytes: 0 };
        let value = self.inner.visit_map(&mut items)?;
        if self.parts == Parts::OnHeap {
            items.reserve(table_slots(items.count));
        }
        Ok(value)
    }
}

/// B-trees and hash tables are both about half full at worst.
fn table_slots(count: usize) -> usize {
    (2 * count).max(LEAST_TABLE_SLOTS)
}

/// The items of a sequence, or the entries of a map.
struct Items<'a, A> {
    inner: A,
    scale: Scale<'a>,
    count: usize,
    bytes: usize,
}

impl<A> Items<'_, A> {
    fn note<T>(&mut self, item: Option<T>) -> Option<T> {
        item.inspect(|_| (self.count, self.bytes) = (self.count + 1, self.bytes + size_of::<T>()))
    }

    fn reserve(&self, slots: usize) {
        self.scale.allocate(self.bytes.div_ceil(self.count.max(1)) * slots);
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Items<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_element_seed(self.scale.on(seed)).map(|item| self.note(item))
    }

    fn size_hint(&self) -> Option<usize> {
        self.inner.size_hint()
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Items<'_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_key_seed(self.scale.on(seed)).map(|key| self.note(key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.bytes += size_of::<S::Value>();
        self.inner.next_value_seed(self.scale.on(seed))
    }

    fn size_hint(&self) -> Option<usize> {
        self.inner.size_hint()
    }
}

impl<'a, 'de, A: EnumAccess<'de>> EnumAccess<'de> for Weighed<'a, A> {
    type Error = A::Error;
    type Variant = Weighed<'a, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        self.inner.variant_seed(seed).map(|(name, variant)| (name, self.scale.on(variant)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Weighed<'_, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.inner.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.newtype_variant_seed(self.scale.on(seed))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, A::Error> {
        self.inner.tuple_variant(len, self.scale.visitor(visitor, Parts::Inline))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.inner.struct_variant(fields, self.scale.visitor(visitor, Parts::Inline))
    }
}
