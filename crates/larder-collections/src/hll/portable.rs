//! A sketch is stored as Redis's bytes.

use super::{Hll, MAX_VALUE, REGISTERS, Register};
use crate::blob::Blob;
use crate::portable::{Malformed, Portable, Sink, Source};

impl Portable for Hll {
    fn encode(&self, out: &mut impl Sink) {
        out.text(&self.to_bytes());
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        Self::from_bytes(&input.get::<Blob>()?).map_err(|_| Malformed("a HyperLogLog is corrupt"))
    }
}

impl Portable for Register {
    fn encode(&self, out: &mut impl Sink) {
        out.number(self.index.into());
        out.byte(self.value);
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let (index, value): (usize, u8) = (input.get()?, input.get()?);
        Malformed::unless(index < REGISTERS && value <= MAX_VALUE, "a register is out of range")?;
        Ok(Self { index: index as u16, value })
    }
}
