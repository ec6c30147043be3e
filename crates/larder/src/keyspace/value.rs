//! What a key can hold. The list of types is at the bottom.

use crate::slot::{Collection, HashValue, MemberDeadlines};
use crate::{Error, ErrorKind, digest::Digester};
use larder_collections::bitmap::Bitmap;
use larder_collections::blob::SharedBytes;
use larder_collections::bloom::Bloom;
use larder_collections::hll::Hll;
use larder_collections::{Seed, Shed, Structure, allocation_bytes};
use std::any::Any;
use std::fmt;
use triomphe::Arc;

/// The type of a key's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Bytes: a string, a counter, a bitmap or a HyperLogLog, as in Redis.
    String,
    /// Fields with values.
    Hash,
    /// A sequence.
    List,
    /// Distinct members.
    Set,
    /// Members ordered by score: a sorted set or a geo set.
    Zset,
    /// A leaderboard.
    Board,
    /// A log of entries.
    Stream,
    /// A Bloom filter.
    Bloom,
    /// A Rust value.
    Object,
}

impl Kind {
    /// The error for a call that needs this kind and finds `found`.
    #[cold]
    pub(crate) fn mismatch(self, found: Self) -> Error {
        Error::new(ErrorKind::WrongType, format!("its type is {found}, not {self}"))
    }
}

/// The name in lower case, which for Redis's types is what `TYPE` replies.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::String => "string",
            Self::Hash => "hash",
            Self::List => "list",
            Self::Set => "set",
            Self::Zset => "zset",
            Self::Board => "board",
            Self::Stream => "stream",
            Self::Bloom => "bloom",
            Self::Object => "object",
        })
    }
}

/// A user's value, with the bytes that it is said to take.
pub(crate) struct AnyObject {
    pub(crate) value: std::sync::Arc<dyn Any + Send + Sync>,
    pub(crate) weight_bytes: usize,
}

/// Ties a collection to its variant of [`Value`].
pub(crate) trait Stored: Sized {
    fn inside(value: &Value) -> Option<&Arc<Self>>;
    fn inside_mut(value: &mut Value) -> Option<&mut Arc<Self>>;
    fn into_value(self) -> Value;
    fn erase(change: Self::Change) -> CollectionChange
    where
        Self: Collection;
}

fn arc_bytes<T>(_: &Arc<T>) -> usize {
    allocation_bytes(size_of::<usize>() + size_of::<T>())
}

macro_rules! values {
    ($($variant:ident($collection:ty)),* $(,)?) => {
        /// A value in two words. Cloning shares it.
        ///
        /// With a one-byte tag, an `Entry` can hide its own tag in a key's, and takes 48 bytes.
        #[derive(Clone)]
        #[repr(u8)]
        pub(crate) enum Value {
            Bytes(SharedBytes),
            Integer(i64),
            Object(Arc<AnyObject>),
            $($variant(Arc<$collection>),)*
        }

        /// A primitive change to a collection of any type.
        pub(crate) enum CollectionChange {
            $($variant(<$collection as Collection>::Change),)*
        }

        $(impl Stored for $collection {
            #[inline]
            fn inside(value: &Value) -> Option<&Arc<Self>> {
                if let Value::$variant(collection) = value { Some(collection) } else { None }
            }

            #[inline]
            fn inside_mut(value: &mut Value) -> Option<&mut Arc<Self>> {
                if let Value::$variant(collection) = value { Some(collection) } else { None }
            }

            fn into_value(self) -> Value {
                Value::$variant(Arc::new(self))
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

            #[inline]
            pub(crate) fn heap_bytes(&self) -> usize {
                match self {
                    Self::Bytes(bytes) => bytes.heap_bytes(),
                    Self::Integer(_) => 0,
                    Self::Object(object) => arc_bytes(object) + object.weight_bytes,
                    $(Self::$variant(items) => arc_bytes(items) + items.heap_bytes(),)*
                }
            }

            /// `heap_bytes`, unless it is vacant or has members with deadlines.
            #[inline]
            pub(crate) fn plain_heap_bytes(&self) -> Option<usize> {
                match self {
                    $(Self::$variant(items) => (!items.is_vacant() && items.member_deadlines().is_none())
                        .then(|| arc_bytes(items) + items.heap_bytes()),)*
                    _ => Some(self.heap_bytes()),
                }
            }

            /// Whether it is a collection that has emptied, whose key must go.
            #[inline]
            pub(crate) fn is_vacant(&self) -> bool {
                match self {
                    $(Self::$variant(items) => items.is_vacant(),)*
                    _ => false,
                }
            }

            #[inline]
            pub(crate) fn member_deadlines(&self) -> Option<MemberDeadlines> {
                match self {
                    $(Self::$variant(items) => items.member_deadlines(),)*
                    _ => None,
                }
            }

            /// Feeds a collection's contents to `digester`, without members that are due.
            pub(crate) fn digest_collection(&self, digester: &mut Digester) {
                match self {
                    $(Self::$variant(items) => items.digest(digester),)*
                    _ => {}
                }
            }

            /// Makes a change that was recorded on a value of this type.
            pub(crate) fn apply(&mut self, change: CollectionChange, seed: Seed) {
                match (self, change) {
                    $((Self::$variant(items), CollectionChange::$variant(change)) => {
                        Arc::make_mut(items).apply(change, seed);
                    })*
                    _ => unreachable!("a change is applied to the type that recorded it"),
                }
            }

            /// Frees a part, unless another key or a fork still uses the value.
            pub(crate) fn shed(&mut self) -> Shed {
                match self {
                    $(Self::$variant(items) => Arc::get_mut(items).map_or(Shed::Done, Structure::shed),)*
                    _ => Shed::Done,
                }
            }

            pub(crate) fn check_invariants(&self) {
                match self {
                    $(Self::$variant(items) => items.check_invariants(),)*
                    _ => {}
                }
            }
        }

        impl crate::slot::Slot<'_> {
            /// Removes up to `most` members whose deadlines have come.
            pub(crate) fn purge_members(&mut self, most: usize) {
                match self.entry().and_then(super::Entry::value) {
                    $(Some(Value::$variant(_)) => <$collection>::purge(self, most),)*
                    _ => {}
                }
            }
        }
    };
}

values! {
    Bitmap(Bitmap),
    Bloom(Bloom),

    Hash(HashValue),
    List(larder_collections::deque::Deque),
    Set(crate::slot::SetValue),

    Hll(Hll),

    Stream(larder_collections::stream::Stream),

    Zset(crate::slot::ZsetValue),
    Board(crate::slot::BoardValue),
}
