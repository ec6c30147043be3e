//! What can go into a store.

use crate::Blob;
use larder_collections::blob::{copy_short, padded};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::rc::Rc;
use std::sync::Arc;

/// A key, field, member or value: text, bytes, a number (in decimal), an address, or a tuple.
///
/// A tuple's parts are joined by `:`. In every part after the first, `:` and `%` become `%3A` and
/// `%25`, so text from a user cannot reach another key.
///
/// # Examples
/// ```
/// use larder::ToBytes;
///
/// struct PlayerId(u64);
///
/// impl ToBytes for PlayerId {
///     fn with_bytes<R>(&self, lend: impl FnOnce(&[u8]) -> R) -> R {
///         self.0.with_bytes(lend)
///     }
/// }
///
/// assert_eq!(("bag", PlayerId(7), "a:b").to_blob(), "bag:7:a%3Ab");
/// ```
#[diagnostic::on_unimplemented(
    note = "implement `ToBytes` for it, encode it yourself, or keep it as it is with `store.object(key)`"
)]
pub trait ToBytes {
    /// Calls `lend` with the bytes.
    fn with_bytes<R>(&self, lend: impl FnOnce(&[u8]) -> R) -> R;

    /// The bytes, owned.
    #[inline]
    fn to_blob(&self) -> Blob {
        self.with_bytes(|bytes| bytes.into())
    }

    /// Whether the bytes can hold a `:` or a `%`. If they never do, a tuple need not look for them.
    const MAY_NEED_ESCAPING: bool = true;
}

impl ToBytes for Blob {
    #[inline]
    fn with_bytes<R>(&self, lend: impl FnOnce(&[u8]) -> R) -> R {
        lend(self)
    }

    #[inline]
    fn to_blob(&self) -> Blob {
        self.clone()
    }
}

macro_rules! as_they_are {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> ToBytes for $type {
            #[inline]
            fn with_bytes<R>(&self, lend: impl FnOnce(&[u8]) -> R) -> R {
                lend(self.as_ref())
            }
        }
    )*};
}

as_they_are!([] str, [] String, [] [u8], [] Vec<u8>, [const N: usize] [u8; N]);

macro_rules! as_their_target {
    ($($pointer:ty $(where T: $bound:ident)?),*) => {$(
        impl<T: ToBytes + ?Sized $(+ $bound)?> ToBytes for $pointer {
            const MAY_NEED_ESCAPING: bool = T::MAY_NEED_ESCAPING;

            #[inline]
            fn with_bytes<R>(&self, lend: impl FnOnce(&[u8]) -> R) -> R {
                (**self).with_bytes(lend)
            }

            #[inline]
            fn to_blob(&self) -> Blob {
                (**self).to_blob()
            }
        }
    )*};
}

as_their_target!(&T, &mut T, Box<T>, Rc<T>, Arc<T>, Cow<'_, T> where T: ToOwned);

macro_rules! in_decimal {
    ($($type:ty),*) => {$(
        impl ToBytes for $type {
            const MAY_NEED_ESCAPING: bool = false;

            #[inline]
            fn with_bytes<R>(&self, lend: impl FnOnce(&[u8]) -> R) -> R {
                lend(itoa::Buffer::new().format(*self).as_bytes())
            }
        }
    )*};
}

in_decimal!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

macro_rules! as_displayed {
    ($($type:ty),*) => {$(
        impl ToBytes for $type {
            fn with_bytes<R>(&self, lend: impl FnOnce(&[u8]) -> R) -> R {
                let mut text = SmallVec::<[u8; 64]>::new();
                write!(text, "{self}").expect("a write to memory succeeds");
                lend(&text)
            }
        }
    )*};
}

as_displayed!(f32, f64, char, IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr);
#[cfg(feature = "uuid")]
as_displayed!(uuid::Uuid);

/// `1` or `0`, as Redis's clients write it.
impl ToBytes for bool {
    fn with_bytes<R>(&self, lend: impl FnOnce(&[u8]) -> R) -> R {
        u8::from(*self).with_bytes(lend)
    }
}

/// A tuple's bytes: on the stack, until they outgrow it.
struct Joined {
    len: usize,
    short: [u8; 128],
    long: Vec<u8>,
}

impl Joined {
    #[inline]
    fn new() -> Self {
        Self { len: 0, short: [0; 128], long: Vec::new() }
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        self.short.get(..self.len).unwrap_or(&self.long)
    }

    #[inline(always)]
    fn push(&mut self, bytes: &[u8]) {
        match self.short.get_mut(self.len..).and_then(|room| room.get_mut(..bytes.len())) {
            Some(room) => copy_short(room, bytes),
            None => self.spill(bytes),
        }
        self.len += bytes.len();
    }

    #[cold]
    fn spill(&mut self, bytes: &[u8]) {
        self.long.extend_from_slice(self.short.get(..self.len).unwrap_or_default());
        self.long.extend_from_slice(bytes);
    }

    #[inline(always)]
    fn push_part<T: ToBytes>(&mut self, part: &[u8]) {
        self.push(b":");
        if T::MAY_NEED_ESCAPING && needs_escaping(part) {
            self.push_escaped(part)
        } else {
            self.push(part)
        }
    }

    #[cold]
    fn push_escaped(&mut self, mut part: &[u8]) {
        while let Some(at) = part.iter().position(|byte| matches!(byte, b':' | b'%')) {
            self.push(&part[..at]);
            self.push(if part[at] == b':' { b"%3A" } else { b"%25" });
            part = &part[at + 1..];
        }
        self.push(part);
    }
}

/// Looks at a word at a time, since most parts are too short for `memchr`.
#[inline]
fn needs_escaping(part: &[u8]) -> bool {
    const ONES: u64 = u64::MAX / 0xff;
    let marks = |word: &[u8; 8]| {
        let zeros = |byte: u8| {
            let differences = u64::from_ne_bytes(*word) ^ (ONES * u64::from(byte));
            differences.wrapping_sub(ONES) & !differences
        };
        (zeros(b':') | zeros(b'%')) & (ONES << 7) != 0
    };
    match part.last_chunk() {
        Some(last) => marks(last) || part.as_chunks().0.iter().any(marks),
        None => marks(&padded::<1>(part)[0]),
    }
}

macro_rules! joined {
    ($(($($part:ident $index:tt),+))*) => {$(
        impl<A: ToBytes, $($part: ToBytes),+> ToBytes for (A, $($part),+) {
            #[inline]
            fn with_bytes<R>(&self, lend: impl FnOnce(&[u8]) -> R) -> R {
                let mut joined = Joined::new();
                self.0.with_bytes(|first| joined.push(first));
                $(self.$index.with_bytes(|part| joined.push_part::<$part>(part));)+
                lend(joined.bytes())
            }
        }
    )*};
}

joined!((B 1) (B 1, C 2) (B 1, C 2, D 3) (B 1, C 2, D 3, E 4) (B 1, C 2, D 3, E 4, F 5));
