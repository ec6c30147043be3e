//! Structures as bytes that depend on no seed, platform or layout in memory.
//!
//! `docs/format.md` specifies them. Both directions stream, so a huge value needs no huge buffer.
//! Decoding trusts nothing: no count reserves memory, and each item consumes at least a byte.

mod plain;
mod source;
mod structures;
#[cfg(test)]
mod tests;

pub use source::Source;

use std::fmt;

/// A number of up to this many digits is stored as a number, not as text.
const MOST_DIGITS: usize = 18;

/// Something with a stored form.
pub trait Portable: Sized {
    /// Writes it.
    fn encode(&self, out: &mut impl Sink);

    /// Reads what `encode` wrote.
    ///
    /// # Errors
    /// If the bytes end early, or break the format or an invariant.
    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed>;
}

/// What is wrong with stored bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed(pub &'static str);

impl Malformed {
    /// Fails with `fault` unless `holds`.
    ///
    /// # Errors
    /// That fault.
    #[inline]
    pub fn unless(holds: bool, fault: &'static str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self(fault)) }
    }
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Malformed {}

/// Where stored bytes go.
pub trait Sink: Sized {
    /// Writes one byte.
    fn byte(&mut self, byte: u8);

    /// Writes `bytes` as they are.
    fn raw(&mut self, bytes: &[u8]);

    /// Writes `number` seven bits a byte, lowest first; the top bit says that more follow.
    #[inline]
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }

    /// Writes a byte string, which reads back as a [`Blob`](crate::blob::Blob).
    #[inline]
    fn text(&mut self, text: &[u8]) {
        if let Some(number) = as_number(text) {
            self.number(number << 1 | 1);
        } else {
            self.number((text.len() as u64) << 1);
            self.raw(text);
        }
    }

    /// Writes `value`.
    #[inline]
    fn put(&mut self, value: &impl Portable) {
        value.encode(self);
    }
}

/// The number that prints as exactly `text`.
#[inline]
fn as_number(text: &[u8]) -> Option<u64> {
    if !matches!(text, [b'0'] | [b'1'..=b'9', ..]) || text.len() > MOST_DIGITS {
        return None;
    }
    text.iter().try_fold(0, |number, digit| {
        digit.is_ascii_digit().then(|| number * 10 + u64::from(digit - b'0'))
    })
}

impl Sink for Vec<u8> {
    #[inline]
    fn byte(&mut self, byte: u8) {
        self.push(byte);
    }

    #[inline]
    fn raw(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

/// Stores a struct as its fields, in the order given.
#[macro_export]
macro_rules! portable_fields {
    ($name:ty { $($field:ident),* }) => {
        impl $crate::portable::Portable for $name {
            #[inline]
            fn encode(&self, out: &mut impl $crate::portable::Sink) {
                let Self { $($field),* } = self;
                $(out.put($field);)*
            }

            #[inline]
            fn decode(
                input: &mut $crate::portable::Source<'_>,
            ) -> Result<Self, $crate::portable::Malformed> {
                Ok(Self { $($field: input.get()?),* })
            }
        }
    };
}
