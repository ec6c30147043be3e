//! What an operation answers.

use larder::{Blob, ErrorKind, Kind, Point, Removal, Retention, StreamId, Timestamp, Ttl};
use std::time::Duration;

/// The answer to an [`Op`](crate::Op), in a form that can be compared.
///
/// A struct is a list of its fields, a time or a duration its milliseconds, and a plain enum its
/// name. The shape of a given operation's reply may change between versions.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reply {
    /// The call has nothing to tell.
    Done,
    /// No value.
    Nil,
    /// Yes or no.
    Bool(bool),
    /// Any integer.
    Integer(i128),
    /// A float.
    Float(f64),
    /// A key, member or value.
    Bytes(Blob),
    /// Several replies.
    List(Vec<Reply>),
    /// The call failed.
    Error(ErrorKind),
    /// The store made this random choice, which it could not have. No model answers so.
    Impossible(Box<Reply>),
}

impl Reply {
    /// Whether a wait goes on after it.
    pub(crate) fn is_nothing(&self) -> bool {
        match self {
            Self::Nil | Self::Bool(false) => true,
            Self::List(items) => items.is_empty(),
            _ => false,
        }
    }
}

/// Like `Into<Reply>`, without adding to the public API.
pub(crate) trait ToReply {
    fn to_reply(self) -> Reply;
}

pub(crate) fn list(items: impl IntoIterator<Item: ToReply>) -> Reply {
    Reply::List(items.into_iter().map(ToReply::to_reply).collect())
}

/// A reply of several fields.
macro_rules! record {
    ($($field:expr),+ $(,)?) => {
        $crate::Reply::List(vec![$($crate::reply::ToReply::to_reply($field)),+])
    };
}
pub(crate) use record;

macro_rules! conversions {
    ($($($type:ty),+ => $convert:expr;)*) => {$($(
        impl ToReply for $type {
            fn to_reply(self) -> Reply {
                let convert: fn(Self) -> Reply = $convert;
                convert(self)
            }
        }
    )+)*};
}

conversions! {
    Reply => |reply| reply;
    () => |()| Reply::Done;
    bool => Reply::Bool;
    i64, u32, u64, usize => |number| Reply::Integer(number as i128);
    f64 => Reply::Float;
    Blob => Reply::Bytes;
    String, Vec<u8>, &[u8], &str => |bytes| Reply::Bytes(bytes.into());
    Kind, Removal, Retention => |variant| format!("{variant:?}").to_reply();
    Duration => |duration| Reply::Integer(duration.as_millis() as i128);
    Timestamp => |time| time.as_unix_millis().to_reply();
    StreamId => |id| record![id.millis(), id.sequence()];
    Point => |point| record![point.lon(), point.lat()];
    [f32; 2] => |at| list(at.map(f64::from));
    Ttl => |ttl| match ttl {
        Ttl::Missing => Reply::Nil,
        Ttl::Never => "Never".to_reply(),
        Ttl::In(left) => left.to_reply(),
    };
}

impl<T: ToReply> ToReply for Option<T> {
    fn to_reply(self) -> Reply {
        self.map_or(Reply::Nil, T::to_reply)
    }
}

impl<T: ToReply> ToReply for Vec<T> {
    fn to_reply(self) -> Reply {
        list(self)
    }
}

impl<A: ToReply, B: ToReply> ToReply for (A, B) {
    fn to_reply(self) -> Reply {
        record![self.0, self.1]
    }
}
