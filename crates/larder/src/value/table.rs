//! The macro that makes [`Value`] from the table of types.

use super::{Collection, CollectionChange, Holder, Value};
use larder_collections::allocation_bytes;
use triomphe::Arc;

/// Ties a collection to its row in the table.
pub(crate) trait Stored: Sized {
    /// The number of its type in the files.
    const FORM: u8;

    type Holder: Holder<Target = Self>;

    fn inside(value: &Value) -> Option<&Self>;
    fn inside_mut(value: &mut Value) -> Option<&mut Self::Holder>;
    fn into_value(self) -> Value;
    fn erase(change: Self::Change) -> CollectionChange
    where
        Self: Collection;
}

pub(crate) const TEXT_FORM: u8 = 0;
pub(super) const INTEGER_FORM: u8 = 1;

pub(super) fn arc_bytes<T>(_: &Arc<T>) -> usize {
    allocation_bytes(size_of::<usize>() + size_of::<T>())
}

macro_rules! value_table {
    ($($form:literal => $variant:ident($holder:ident<$collection:ty>),)*) => {
        /// A value in two words. Cloning shares it.
        ///
        /// Its tag is the first byte, in which a hash has its own.
        #[derive(Clone)]
        pub(crate) enum Value {
            Bytes(SharedBytes),
            Integer(i64),
            Object(Arc<AnyObject>),
            $($variant($holder<$collection>),)*
        }

        /// A primitive change to a collection of any type.
        pub(crate) enum CollectionChange {
            $($variant(<$collection as Collection>::Change),)*
        }

        impl CollectionChange {
            #[inline]
            pub(crate) fn heap_bytes(&self) -> usize {
                match self {
                    $(Self::$variant(change) => <$collection>::change_bytes(change),)*
                }
            }

            /// Makes it on a value of the type that recorded it.
            pub(crate) fn apply_to(self, value: &mut Value, seed: Seed) {
                match self {
                    $(Self::$variant(change) => <$collection>::of(value).apply(change, seed),)*
                }
            }

            /// Like `apply_to`, for one that may have been recorded on any state or none.
            #[inline]
            pub(crate) fn replay_on(self, value: &mut Value, seed: Seed) -> Result<(), Malformed> {
                match self {
                    $(Self::$variant(change) => <$collection>::of(value).replay(change, seed),)*
                }
            }

            #[inline]
            pub(crate) fn decode(form: u8, input: &mut Source<'_>) -> Result<Self, Malformed> {
                match form {
                    $($form => input.get().map(Self::$variant),)*
                    TEXT_FORM.. => Err(UNKNOWN_CHANGE),
                }
            }
        }

        $(impl Stored for $collection {
            const FORM: u8 = $form;

            type Holder = $holder<Self>;

            #[inline]
            fn inside(value: &Value) -> Option<&Self> {
                if let Value::$variant(collection) = value { Some(collection) } else { None }
            }

            #[inline]
            fn inside_mut(value: &mut Value) -> Option<&mut Self::Holder> {
                if let Value::$variant(collection) = value { Some(collection) } else { None }
            }

            fn into_value(self) -> Value {
                Value::$variant(Holder::hold(self))
            }

            #[inline]
            fn erase(change: <Self as Collection>::Change) -> CollectionChange {
                CollectionChange::$variant(change)
            }
        })*

        impl Value {
            pub(crate) fn kind(&self) -> Kind {
                match self {
                    Self::Bytes(_) | Self::Integer(_) => Kind::String,
                    Self::Object(_) => Kind::Object,
                    $(Self::$variant(_) => <$collection>::KIND,)*
                }
            }

            /// `None` for an object, which is never stored.
            #[inline]
            pub(crate) fn form(&self) -> Option<u8> {
                match self {
                    Self::Bytes(_) => Some(TEXT_FORM),
                    Self::Integer(_) => Some(INTEGER_FORM),
                    Self::Object(_) => None,
                    $(Self::$variant(_) => Some($form),)*
                }
            }

            #[inline]
            pub(crate) fn encode(&self, out: &mut impl Sink) {
                match self {
                    Self::Bytes(bytes) => out.text(bytes),
                    Self::Integer(number) => out.put(number),
                    Self::Object(_) => {}
                    $(Self::$variant(items) => out.put(&**items),)*
                }
            }

            pub(crate) fn decode(form: u8, input: &mut Source<'_>) -> Result<Self, Malformed> {
                match form {
                    INTEGER_FORM => input.get().map(Self::Integer),
                    $($form => input.get().map(<$collection>::into_value),)*
                    TEXT_FORM.. => Err(UNKNOWN_CHANGE),
                }
            }

            /// The string that it is, if it is one.
            #[inline]
            pub(crate) fn text(&self) -> Option<Text<'_>> {
                match self {
                    Self::Bytes(bytes) => Some(Text::Plain(bytes)),
                    Self::Integer(number) => Some(Text::Integer(*number)),
                    Self::Object(_) => None,
                    $(Self::$variant(items) => items.as_text(),)*
                }
            }

            /// `text`, held as the collection that has the number `form`.
            pub(crate) fn from_text(form: u8, text: Text<'_>) -> Result<Self> {
                match form {
                    $($form => <$collection>::from_text(text).map(Stored::into_value),)*
                    TEXT_FORM.. => unreachable!("{form} is no collection's form"),
                }
            }

            #[inline]
            pub(crate) fn heap_bytes(&self) -> usize {
                match self {
                    Self::Bytes(bytes) => bytes.heap_bytes(),
                    Self::Integer(_) => 0,
                    Self::Object(object) => arc_bytes(object) + object.weight_bytes,
                    $(Self::$variant(items) => items.own_bytes() + items.heap_bytes(),)*
                }
            }

            /// Whether it is a collection that has emptied, whose key must go.
            #[inline]
            pub(crate) fn is_vacant(&self) -> bool {
                collection_or!(self, [$($variant)*], |items| items.is_vacant(), false)
            }

            #[inline]
            pub(crate) fn most_copied_bytes(&self) -> usize {
                collection_or!(self, [$($variant)*], |items| items.most_copied_bytes(), 0)
            }

            pub(crate) fn has_members(&self) -> bool {
                collection_or!(self, [$($variant)*], |items| items.has_members(), false)
            }

            #[inline]
            pub(crate) fn member_deadlines(&self) -> Option<collection::MemberDeadlines> {
                collection_or!(self, [$($variant)*], |items| items.member_deadlines(), None)
            }

            pub(crate) fn members_due_after(&self, now: Reading) -> Due {
                collection_or!(self, [$($variant)*], |items| items.members_due_after(now), Due::NEVER)
            }

            /// A copy with the deadlines that `moved` makes of its members', unless those are the same.
            pub(crate) fn with_moved_deadlines(&self, moved: &impl Fn(Deadline) -> Deadline) -> Option<Self> {
                collection_or!(self, [$($variant)*], |items| items.with_moved_deadlines(moved).map(Stored::into_value), None)
            }

            /// Whether neither has changed since one was cloned from the other. Takes O(1) time.
            pub(crate) fn is_clone_of(&self, other: &Self) -> bool {
                match self {
                    Self::Bytes(own) => matches!(other, Self::Bytes(other) if std::ptr::eq::<[u8]>(&**own, &**other)),
                    Self::Integer(own) => matches!(other, Self::Integer(other) if own == other),
                    Self::Object(own) => matches!(other, Self::Object(other) if Arc::ptr_eq(own, other)),
                    $(Self::$variant(own) => matches!(other, Self::$variant(other) if own.address() == other.address()),)*
                }
            }

            /// Removes up to `most` members whose deadlines have come.
            pub(crate) fn purge(&mut self, recorder: impl Recording, most: usize) {
                collection_or!(self, [$($variant)*], |items| Collection::purge(Editor::new(items, recorder), most), ())
            }

            /// Feeds the contents to `digester`, without members that are due.
            pub(crate) fn digest(&self, digester: &mut Digester) {
                match self {
                    Self::Bytes(bytes) => digester.string(bytes),
                    Self::Integer(number) => number.with_bytes(|bytes| digester.string(bytes)),
                    Self::Object(_) => {}
                    $(Self::$variant(items) => items.digest(digester),)*
                }
            }

            /// Frees a part, unless another key or a fork still uses the value.
            pub(crate) fn shed(&mut self) -> Shed {
                collection_or!(self, [$($variant)*], |items| items.open_unshared().map_or(Shed::Done, Structure::shed), Shed::Done)
            }

            pub(crate) fn check_invariants(&self) {
                collection_or!(self, [$($variant)*], |items| items.check_invariants(), ())
            }
        }
    };
}

/// Evaluates `$some` on the collection in `$value`, or else `$none`.
macro_rules! collection_or {
    ($value:ident, [$($variant:ident)*], |$items:ident| $some:expr, $none:expr) => {
        match $value {
            Value::Bytes(_) | Value::Integer(_) | Value::Object(_) => $none,
            $(Value::$variant($items) => $some,)*
        }
    };
}
