//! What a command answers.

use crate::format_double;
use larder::{Blob, StreamId, ToBytes};

/// The version of Redis's protocol, which decides the shape of a few replies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    /// What a connection speaks until it sends `HELLO 3`.
    #[default]
    Resp2,
    /// Adds maps, sets, doubles and pushed messages.
    Resp3,
}

impl Protocol {
    pub(crate) fn version(self) -> i64 {
        match self {
            Self::Resp2 => 2,
            Self::Resp3 => 3,
        }
    }
}

/// The answer to a command, in RESP3's types.
///
/// A session nests replies as its [`Protocol`] does, but keeps these types under either. For RESP2,
/// send each as its variant's docs say, or call [`into_resp2`](Self::into_resp2).
///
/// It will gain no variant, so that a server of your own can be sure to send them all.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    /// No value: `$-1` in RESP2.
    Nil,
    /// No array: `*-1` in RESP2, and the same as `Nil` in RESP3.
    NilArray,
    /// One line, such as `OK`.
    Status(Blob),
    /// One line that starts with a code, such as `ERR` or `WRONGTYPE`.
    Error(Blob),
    /// An integer.
    Integer(i64),
    /// A float, written by [`format_double`]: a bulk string in RESP2.
    Double(f64),
    /// The integer 1 or 0 in RESP2.
    Bool(bool),
    /// Any bytes.
    Bulk(Blob),
    /// Text for people, a verbatim string of format `txt`: a bulk string in RESP2.
    Text(Blob),
    /// Replies in order.
    Array(Vec<Reply>),
    /// Replies in no order: an array in RESP2.
    Set(Vec<Reply>),
    /// Names with values: a flat array in RESP2.
    Map(Vec<(Reply, Reply)>),
    /// A published message or news of a subscription: an array in RESP2.
    Push(Vec<Reply>),
    /// Whole replies, sent one after another with nothing around them, as `SUBSCRIBE a b` gives.
    Several(Vec<Reply>),
}

impl Reply {
    /// The status `OK`.
    #[inline]
    pub fn ok() -> Self {
        Self::Status("OK".into())
    }

    /// A status. Line ends become spaces, so that `text` cannot forge a second reply.
    pub fn status(text: impl ToBytes) -> Self {
        Self::Status(text.with_bytes(one_line))
    }

    /// An error, whose `text` starts with its code. Line ends become spaces.
    pub fn error(text: impl ToBytes) -> Self {
        Self::Error(text.with_bytes(one_line))
    }

    /// A bulk string.
    #[inline]
    pub fn bulk(bytes: impl ToBytes) -> Self {
        Self::Bulk(bytes.to_blob())
    }

    /// An array of anything that converts into a reply.
    pub fn array(items: impl IntoIterator<Item: Into<Self>>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }

    /// Whether this is an error.
    pub fn is_error(&self) -> bool {
        matches!(self, Self::Error(_))
    }

    /// The same reply without the types that RESP3 added.
    #[must_use]
    pub fn into_resp2(self) -> Self {
        let each = |items: Vec<Self>| items.into_iter().map(Self::into_resp2).collect();
        match self {
            Self::Double(number) => Self::Bulk(format_double(number)),
            Self::Bool(truth) => Self::Integer(truth.into()),
            Self::Text(text) => Self::Bulk(text),
            Self::Array(items) | Self::Set(items) | Self::Push(items) => Self::Array(each(items)),
            Self::Map(pairs) => {
                Self::Array(each(pairs.into_iter().flat_map(<[_; 2]>::from).collect()))
            }
            Self::Several(replies) => Self::Several(each(replies)),
            plain => plain,
        }
    }

    pub(crate) fn set(items: impl IntoIterator<Item: Into<Self>>) -> Self {
        Self::Set(items.into_iter().map(Into::into).collect())
    }

    pub(crate) fn flat(pairs: Vec<(Blob, impl Into<Self>)>) -> Self {
        Self::array(
            pairs.into_iter().flat_map(|(name, value)| [name.into(), value.into()] as [Self; 2]),
        )
    }

    /// `value`, or else [`NilArray`](Self::NilArray).
    pub(crate) fn or_nil_array(value: Option<impl Into<Self>>) -> Self {
        value.map_or(Self::NilArray, Into::into)
    }

    pub(crate) fn map(pairs: impl IntoIterator<Item = (impl Into<Self>, impl Into<Self>)>) -> Self {
        Self::Map(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

pub(crate) fn one_line(text: &[u8]) -> Blob {
    let spaced = text.iter().map(|&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte });
    spaced.collect::<Vec<u8>>().into()
}

macro_rules! into_reply {
    ($($(#[$meta:meta])* $type:ty => $convert:expr,)*) => {$(
        $(#[$meta])*
        impl From<$type> for Reply {
            #[inline]
            fn from(value: $type) -> Self {
                $convert(value)
            }
        }
    )*};
}

into_reply! {
    Blob => Self::Bulk,
    &str => Self::bulk,
    &[u8] => Self::bulk,
    String => Self::bulk,
    f64 => Self::Double,
    i64 => Self::Integer,
    u64 => |count| Self::Integer(i64::try_from(count).unwrap_or(i64::MAX)),
    usize => |count| Self::from(count as u64),
    /// The integer 1 or 0, which is how Redis's own commands say yes and no.
    bool => |truth| Self::Integer(i64::from(truth)),
    StreamId => |id: StreamId| Self::bulk(id.to_string()),
    () => |()| Self::ok(),
}

impl<T: Into<Reply>> From<Option<T>> for Reply {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Nil, Into::into)
    }
}

impl<T: Into<Reply>> From<Vec<T>> for Reply {
    fn from(items: Vec<T>) -> Self {
        Self::array(items)
    }
}

impl<A: Into<Reply>, B: Into<Reply>> From<(A, B)> for Reply {
    fn from((first, second): (A, B)) -> Self {
        Self::Array(vec![first.into(), second.into()])
    }
}
