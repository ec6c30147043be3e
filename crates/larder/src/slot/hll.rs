//! A HyperLogLog in a slot.
//!
//! Any string that holds a sketch's bytes is a sketch. It stays as it was written until a register
//! changes, since the same registers can be written in many ways.

use super::{Collection, Editor, Slot, View};
use crate::digest::Digester;
use crate::keyspace::{Stored, Text};
use crate::{Error, ErrorKind, Kind, Result};
use larder_collections::Seed;
use larder_collections::hll::{DecodeError, Hll, MAX_BYTES, Register};
use std::borrow::Cow;

impl Collection for Hll {
    const KIND: Kind = Kind::String;

    type Change = Register;

    fn apply(&mut self, register: Register, _: Seed) {
        self.set(register);
    }

    #[inline]
    fn is_vacant(&self) -> bool {
        false
    }

    fn digest(&self, digester: &mut Digester) {
        digester.string(&self.to_bytes());
    }
}

impl<'a> View<'a> {
    /// The sketch, if the key exists; an error if it holds anything else.
    #[inline]
    pub(crate) fn sketch(self) -> Result<Option<Cow<'a, Hll>>> {
        Ok(match self.text()? {
            None => None,
            Some(Text::Hll(sketch)) => Some(Cow::Borrowed(sketch)),
            Some(text) => Some(Cow::Owned(decode(text)?)),
        })
    }
}

#[cold]
fn decode(text: Text<'_>) -> Result<Hll> {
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

impl Slot<'_> {
    /// The sketch, for a caller that will change it. A missing key gets an empty one.
    pub(crate) fn edit_sketch(&mut self) -> Result<Editor<'_, Hll>> {
        if let Some(Cow::Owned(decoded)) = self.view().sketch()? {
            self.convert(decoded.into_value());
        }
        self.edit_or_create(|_| Hll::new())
    }
}

impl Editor<'_, Hll> {
    /// Gives a register the value of `register`, if that is greater.
    #[inline]
    pub(crate) fn raise(&mut self, register: Register) {
        if self.is_raised_by(register) {
            let old = self.items.set(register);
            self.record(|| register, || old);
        }
    }
}
