//! What a command answers, and how that becomes a Rust value.

use crate::{Error, ErrorKind, Result};
use larder::{Blob, FromBytes, StreamId, ToBytes};
use redis::Value;
use std::collections::HashMap;
use std::hash::Hash;

/// The answer to a command, in the shapes of RESP3. An error reply is an [`Error`] instead.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reply {
    /// No value.
    Nil,
    /// An integer, or a boolean as 1 or 0.
    Integer(i64),
    /// A float.
    Double(f64),
    /// A string, or a status such as `OK`.
    Bytes(Blob),
    /// An array or a set.
    Array(Vec<Reply>),
    /// Names with values.
    Map(Vec<(Reply, Reply)>),
}

impl Reply {
    /// The reply as a `T`.
    ///
    /// # Errors
    /// [`ErrorKind::Decode`] if it has another shape, [`ErrorKind::Parse`] if its bytes are not the
    /// number or text asked for.
    pub fn decode<T: FromReply>(self) -> Result<T> {
        T::from_reply(self)
    }

    /// The pairs of a map, of an array of pairs, or of a flat array such as a script returns.
    ///
    /// # Errors
    /// As [`decode`](Self::decode).
    pub fn into_pairs<A: FromReply, B: FromReply>(self) -> Result<Vec<(A, B)>> {
        match self {
            Self::Array(items) if !matches!(items.first(), Some(Self::Array(_))) => {
                let (mut pairs, mut items) = (Vec::new(), items.into_iter());
                while let Some(first) = items.next() {
                    let second = items.next().ok_or_else(|| first.mismatch("a pair"))?;
                    pairs.push((first.decode()?, second.decode()?));
                }
                Ok(pairs)
            }
            Self::Map(pairs) => pairs
                .into_iter()
                .map(|(name, value)| Ok((name.decode()?, value.decode()?)))
                .collect(),
            nested => nested.decode(),
        }
    }

    #[cold]
    fn mismatch(&self, wanted: &str) -> Error {
        let found = match self {
            Self::Nil => "nil".into(),
            Self::Integer(_) => "an integer".into(),
            Self::Double(_) => "a float".into(),
            Self::Bytes(_) => "a string".into(),
            Self::Array(items) => format!("an array of {}", items.len()),
            Self::Map(_) => "a map".into(),
        };
        Error::new(ErrorKind::Decode, format!("the reply is {found}, not {wanted}"))
    }

    /// An error anywhere inside `value` is the error of the whole.
    pub(super) fn from_wire(value: Value) -> Result<Self> {
        Ok(match value {
            Value::Nil => Self::Nil,
            Value::Int(number) => Self::Integer(number),
            Value::Boolean(truth) => Self::Integer(truth.into()),
            Value::Double(number) => Self::Double(number),
            Value::Okay => Self::Bytes("OK".into()),
            Value::BulkString(bytes) => Self::Bytes(bytes.into()),
            Value::SimpleString(text) | Value::VerbatimString { text, .. } => {
                Self::Bytes(text.into())
            }
            Value::Array(items) | Value::Set(items) | Value::Push { data: items, .. } => {
                Self::Array(items.into_iter().map(Self::from_wire).collect::<Result<_>>()?)
            }
            Value::Map(pairs) => {
                let pair = |(name, value)| Ok((Self::from_wire(name)?, Self::from_wire(value)?));
                Self::Map(pairs.into_iter().map(pair).collect::<Result<_>>()?)
            }
            Value::Attribute { data, .. } => Self::from_wire(*data)?,
            Value::ServerError(error) => return Err(refusal(&error)),
            _ => return Err(Error::new(ErrorKind::Decode, "the reply is of an unknown type")),
        })
    }
}

pub(super) fn refusal(error: &redis::ServerError) -> Error {
    Error::refusal(match error.details() {
        Some(details) => format!("{} {details}", error.code()),
        None => error.code().to_owned(),
    })
}

/// A type that a [`Reply`] can become.
///
/// Numbers are read from strings too, as scripts return them. `()` takes any reply, `bool` is false
/// for nil and 0, a tuple takes an array of its length, and a `Vec` of pairs takes a map.
pub trait FromReply: Sized {
    /// Converts `reply`.
    ///
    /// # Errors
    /// As [`Reply::decode`].
    fn from_reply(reply: Reply) -> Result<Self>;
}

impl FromReply for Reply {
    fn from_reply(reply: Reply) -> Result<Self> {
        Ok(reply)
    }
}

impl FromReply for () {
    fn from_reply(_: Reply) -> Result<Self> {
        Ok(())
    }
}

impl FromReply for bool {
    fn from_reply(reply: Reply) -> Result<Self> {
        match reply {
            Reply::Nil => Ok(false),
            Reply::Integer(number) => Ok(number != 0),
            Reply::Bytes(status) if status == "OK" => Ok(true),
            other => Err(other.mismatch("a yes or a no")),
        }
    }
}

impl FromReply for Blob {
    fn from_reply(reply: Reply) -> Result<Self> {
        match reply {
            Reply::Bytes(bytes) => Ok(bytes),
            Reply::Integer(number) => Ok(number.to_blob()),
            Reply::Double(number) => Ok(number.to_blob()),
            other => Err(other.mismatch("a string or a number")),
        }
    }
}

impl FromReply for StreamId {
    fn from_reply(reply: Reply) -> Result<Self> {
        let not_an_id = |_| Error::new(ErrorKind::Decode, "the reply is no id of a stream's entry");
        reply.decode::<String>()?.parse().map_err(not_an_id)
    }
}

impl FromReply for f64 {
    fn from_reply(reply: Reply) -> Result<Self> {
        match reply {
            Reply::Double(number) => Ok(number),
            other => parse(other),
        }
    }
}

impl FromReply for String {
    fn from_reply(reply: Reply) -> Result<Self> {
        parse(reply)
    }
}

fn parse<T: FromBytes>(reply: Reply) -> Result<T> {
    Ok(T::from_bytes(&Blob::from_reply(reply)?)?)
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl FromReply for $type {
            fn from_reply(reply: Reply) -> Result<Self> {
                match reply {
                    Reply::Integer(number) => number.try_into().or_else(|_| parse(reply)),
                    other => parse(other),
                }
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

impl<T: FromReply> FromReply for Option<T> {
    fn from_reply(reply: Reply) -> Result<Self> {
        match reply {
            Reply::Nil => Ok(None),
            other => other.decode().map(Some),
        }
    }
}

impl<K: FromReply + Eq + Hash, V: FromReply> FromReply for HashMap<K, V> {
    fn from_reply(reply: Reply) -> Result<Self> {
        Vec::<(K, V)>::from_reply(reply).map(Self::from_iter)
    }
}

impl<T: FromReply> FromReply for Vec<T> {
    fn from_reply(reply: Reply) -> Result<Self> {
        match reply {
            Reply::Nil => Ok(Self::new()),
            Reply::Array(items) => items.into_iter().map(Reply::decode).collect(),
            Reply::Map(pairs) => pairs
                .into_iter()
                .map(|(name, value)| Reply::Array(vec![name, value]).decode())
                .collect(),
            other => Err(other.mismatch("an array")),
        }
    }
}

macro_rules! tuples {
    ($($len:literal: $($type:ident $item:ident),*;)*) => {$(
        impl<$($type: FromReply),*> FromReply for ($($type,)*) {
            fn from_reply(reply: Reply) -> Result<Self> {
                let wanted = concat!("an array of ", $len);
                let Reply::Array(items) = reply else { return Err(reply.mismatch(wanted)) };
                let [$($item),*] = <[Reply; $len]>::try_from(items)
                    .map_err(|items| Reply::Array(items).mismatch(wanted))?;
                Ok(($($item.decode()?,)*))
            }
        }
    )*};
}

tuples! {
    1: A a;
    2: A a, B b;
    3: A a, B b, C c;
    4: A a, B b, C c, D d;
    5: A a, B b, C c, D d, E e;
    6: A a, B b, C c, D d, E e, F f;
    7: A a, B b, C c, D d, E e, F f, G g;
    8: A a, B b, C c, D d, E e, F f, G g, H h;
}
