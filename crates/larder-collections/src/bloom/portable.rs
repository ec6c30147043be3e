//! A filter's stored form: its shape, its number of items and its bits.

use super::{Bloom, Shape};
use crate::bitmap::Bitmap;
use crate::portable::{Malformed, Portable, Sink, Source};

crate::portable_fields!(Shape { capacity, error_rate, expansion });

impl Portable for Bloom {
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.shape);
        out.put(&self.len);
        out.put(&self.bits);
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let blank = Self::blank(input.get()?, input.get()?)
            .map_err(|_| Malformed("a Bloom filter has an impossible shape"))?;
        let bits: Bitmap = input.get()?;
        let fits = bits.len_bytes() == blank.bits.len_bytes();
        Malformed::unless(fits, "a Bloom filter's bits do not fit its shape")?;
        Ok(Self { bits, ..blank })
    }
}
