//! A HyperLogLog as a value.
//!
//! Any string that holds a sketch's bytes is a sketch. It stays as it was written until a register
//! changes, since the same registers can be written in many ways.

use super::{Collection, Digester, Editor, Recording, Text};
use crate::{Error, ErrorKind, Kind, Result};
use larder_collections::Seed;
use larder_collections::hll::{DecodeError, Hll, MAX_BYTES, Register};
use larder_collections::portable::Malformed;

impl Collection for Hll {
    const KIND: Kind = Kind::String;

    type Change = Register;

    fn apply(&mut self, register: Register, _: Seed) {
        self.set(register);
    }

    fn replay(&mut self, register: Register, seed: Seed) -> Result<(), Malformed> {
        self.apply(register, seed);
        Ok(())
    }

    fn change_bytes(_: &Register) -> usize {
        0
    }

    #[inline]
    fn is_vacant(&self) -> bool {
        false
    }

    #[inline]
    fn as_text(&self) -> Option<Text<'_>> {
        Some(Text::Hll(self))
    }

    #[cold]
    fn from_text(text: Text<'_>) -> Result<Hll> {
        // A byte past the longest sketch tells as much as all of them, which in a sparse bitmap could
        // take far more memory than it holds.
        let decoded = text.either(
            |bitmap| Hll::from_bytes(&bitmap.to_bytes(0..MAX_BYTES as u64 + 1)),
            Hll::from_bytes,
        );
        decoded.map_err(|error| {
            let kind = match error {
                DecodeError::NotASketch => ErrorKind::Parse,
                DecodeError::Corrupt => ErrorKind::Corrupt,
            };
            Error::new(kind, error.to_string())
        })
    }

    fn digest(&self, digester: &mut Digester) {
        digester.string(&self.to_bytes());
    }
}

impl<R: Recording> Editor<'_, Hll, R> {
    /// Gives a register the value of `register`, if that is greater.
    #[inline]
    pub(crate) fn raise(&mut self, register: Register) {
        if self.is_raised_by(register) {
            let old = self.items.set(register);
            self.record(|| register, || old);
        }
    }
}
