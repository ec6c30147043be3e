//! Numbers, byte strings, options and sequences.

use super::{Malformed, Portable, Sink, Source};
use crate::blob::Blob;

const TOO_LARGE: Malformed = Malformed("a number is too large");

impl Portable for u8 {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        out.byte(*self);
    }

    #[inline]
    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        input.byte()
    }
}

impl Portable for bool {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        out.byte((*self).into());
    }

    #[inline]
    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        input.byte()?.try_into().map_err(|_| Malformed("a flag is neither 0 nor 1"))
    }
}

impl Portable for u64 {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        out.number(*self);
    }

    #[inline]
    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let mut number = 0;
        for shift in (0..Self::BITS).step_by(7) {
            let byte = input.byte()?;
            number |= Self::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return if shift == 63 && byte > 1 { Err(TOO_LARGE) } else { Ok(number) };
            }
        }
        Err(TOO_LARGE)
    }
}

macro_rules! narrower {
    ($($number:ty),*) => {$(
        impl Portable for $number {
            #[inline]
            fn encode(&self, out: &mut impl Sink) {
                out.number(*self as u64);
            }

            #[inline]
            fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
                input.get::<u64>()?.try_into().map_err(|_| TOO_LARGE)
            }
        }
    )*};
}

narrower!(u32, usize);

/// The sign goes in the lowest bit, so that small negative numbers are short too.
impl Portable for i64 {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        out.number((self << 1 ^ self >> 63).cast_unsigned());
    }

    #[inline]
    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let folded: u64 = input.get()?;
        Ok((folded >> 1).cast_signed() ^ -(folded & 1).cast_signed())
    }
}

/// Most scores are whole numbers, which are stored as such.
impl Portable for f64 {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        let whole = *self as i64;
        if (whole as Self).to_bits() == self.to_bits() && whole.unsigned_abs() < 1 << 53 {
            out.put(&(whole * 2));
        } else {
            out.put(&1_i64);
            out.raw(&self.to_le_bytes());
        }
    }

    #[inline]
    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let doubled: i64 = input.get()?;
        if doubled % 2 == 0 {
            return Ok((doubled / 2) as Self);
        }
        let bytes = input.raw(8)?;
        Ok(Self::from_le_bytes(std::array::from_fn(|at| bytes[at])))
    }
}

impl Portable for Blob {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        out.text(self);
    }

    #[inline]
    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let head: u64 = input.get()?;
        if head & 1 == 1 {
            return Ok(itoa::Buffer::new().format(head >> 1).as_bytes().into());
        }
        input.raw(head >> 1)
    }
}

impl Portable for () {
    #[inline]
    fn encode(&self, _: &mut impl Sink) {}

    #[inline]
    fn decode(_: &mut Source<'_>) -> Result<Self, Malformed> {
        Ok(())
    }
}

impl<T: Portable> Portable for Option<T> {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.is_some());
        if let Some(value) = self {
            out.put(value);
        }
    }

    #[inline]
    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        input.get::<bool>()?.then(|| input.get()).transpose()
    }
}

impl<T: Portable> Portable for Box<T> {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        out.put(&**self);
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        input.get().map(Self::new)
    }
}

impl Portable for Box<[usize]> {
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.len());
        self.iter().for_each(|item| out.put(item));
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        (0..input.get::<u64>()?).map(|_| input.get()).collect()
    }
}
