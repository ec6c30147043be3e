//! What stored bytes can be read as.

use crate::base::error::Quoted;
use crate::{Blob, Error, ErrorKind, Result};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// A type that `get_as` can parse: the reverse of [`ToBytes`](crate::ToBytes).
///
/// # Examples
/// It reads any [`Blob`], such as a member, a payload or the key of an event.
/// ```
/// use larder::{FromBytes, ToBytes};
///
/// let key = ("shop:bag", 7, "a:b").to_blob();
/// let (prefix, id, slot) = <(String, u64, String)>::from_bytes(&key)?;
/// assert_eq!((&*prefix, id, &*slot), ("shop:bag", 7, "a:b"));
/// assert!(<(String, u64)>::from_bytes(b"bag").is_err());
/// # Ok::<(), larder::Error>(())
/// ```
pub trait FromBytes: Sized {
    /// Parses `bytes`.
    ///
    /// # Errors
    /// [`ErrorKind::Parse`] if they are not a value of this type.
    fn from_bytes(bytes: &[u8]) -> Result<Self>;
}

#[cold]
fn unreadable(bytes: &[u8], wanted: &str) -> Error {
    Error::new(ErrorKind::Parse, format!("{} is not a valid {wanted}", Quoted(bytes)))
}

/// Reads an integer as Redis does: only in the one form in which it would be written.
pub(crate) fn parse_integer(bytes: &[u8]) -> Result<i64> {
    match bytes {
        b"0" | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] => i64::from_bytes(bytes),
        _ => Err(unreadable(bytes, "i64")),
    }
}

impl FromBytes for Blob {
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(bytes.into())
    }
}

impl FromBytes for Vec<u8> {
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(bytes.into())
    }
}

impl FromBytes for bool {
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        match bytes {
            b"1" => Ok(true),
            b"0" => Ok(false),
            _ => Err(unreadable(bytes, "bool (1 or 0)")),
        }
    }
}

macro_rules! from_text {
    ($($type:ty),*) => {$(
        impl FromBytes for $type {
            #[inline]
            fn from_bytes(bytes: &[u8]) -> Result<Self> {
                let parsed = str::from_utf8(bytes).ok().and_then(|text| text.parse().ok());
                parsed.ok_or_else(|| unreadable(bytes, stringify!($type)))
            }
        }
    )*};
}

from_text!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
from_text!(String, char, IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr);
#[cfg(feature = "uuid")]
from_text!(uuid::Uuid);

/// A part of a tuple after the first.
fn from_escaped<T: FromBytes>(part: &[u8]) -> Result<T> {
    let mut pieces = part.split(|&byte| byte == b'%');
    let mut plain = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        plain.push(match piece {
            [b'3', b'A', ..] => b':',
            [b'2', b'5', ..] => b'%',
            _ => return Err(unreadable(part, "part of a tuple")),
        });
        plain.extend_from_slice(&piece[2..]);
    }
    T::from_bytes(&plain)
}

macro_rules! split {
    ($($len:literal: $($part:ident $index:tt),+;)*) => {$(
        impl<A: FromBytes, $($part: FromBytes),+> FromBytes for (A, $($part),+) {
            fn from_bytes(bytes: &[u8]) -> Result<Self> {
                // From the end, since only the first part can hold a `:`.
                let parts: Vec<_> = bytes.rsplitn($len, |&byte| byte == b':').collect();
                if parts.len() < $len {
                    return Err(unreadable(bytes, concat!("tuple of ", $len)));
                }
                Ok((A::from_bytes(parts[$len - 1])?, $(from_escaped::<$part>(parts[$len - 1 - $index])?),+))
            }
        }
    )*};
}

split! {
    2: B 1;
    3: B 1, C 2;
    4: B 1, C 2, D 3;
    5: B 1, C 2, D 3, E 4;
    6: B 1, C 2, D 3, E 4, F 5;
}
