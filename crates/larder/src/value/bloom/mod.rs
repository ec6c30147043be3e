//! A Bloom filter as a value.

use super::collection::MISFIT;
use super::{Collection, Digester, Editor, Recording, end_by};
use crate::{Blob, Kind, Result};
use larder_collections::Seed;
use larder_collections::bloom::{Addition, Bloom, Refusal, Shape};
use larder_collections::portable::{Malformed, Portable, Sink, Source};

pub(crate) enum BloomChange {
    Add(Blob),
    /// Boxed, so that it does not widen every type's steps of rollback.
    TakeBack(Box<Addition>),
    Write {
        start: u64,
        bytes: Blob,
    },
}

portable_change!(BloomChange {
    0 => Add { 0: item },
    1 => Write { start: at, bytes: bits },
} undo TakeBack);

impl Collection for Bloom {
    const KIND: Kind = Kind::Bloom;

    type Change = BloomChange;

    fn apply(&mut self, change: BloomChange, _: Seed) {
        match change {
            BloomChange::Add(item) => drop(self.add(&item).expect("it had room when recorded")),
            BloomChange::TakeBack(addition) => self.undo(*addition),
            BloomChange::Write { start, bytes } => self.write_bytes(start, &bytes),
        }
    }

    fn replay(&mut self, change: BloomChange, seed: Seed) -> Result<(), Malformed> {
        match &change {
            BloomChange::Add(item) => self.add(item).map(drop).map_err(|_| Malformed(MISFIT)),
            BloomChange::Write { start, bytes }
                if end_by(*start, bytes, self.bits().len_bytes()) =>
            {
                self.apply(change, seed);
                Ok(())
            }
            _ => Err(Malformed(MISFIT)),
        }
    }

    fn change_bytes(change: &BloomChange) -> usize {
        match change {
            BloomChange::Add(bytes) | BloomChange::Write { bytes, .. } => bytes.len(),
            BloomChange::TakeBack(_) => size_of::<Addition>(),
        }
    }

    #[inline]
    fn is_vacant(&self) -> bool {
        false
    }

    fn digest(&self, digester: &mut Digester) {
        let Shape { capacity, error_rate, expansion } = self.shape();
        for number in [capacity, error_rate.to_bits(), expansion.into(), self.len()] {
            digester.number(number);
        }
        self.bits().digest(digester);
    }
}

impl<R: Recording> Editor<'_, Bloom, R> {
    /// Returns whether `item` is new.
    pub(crate) fn add(&mut self, item: &[u8]) -> Result<bool, Refusal> {
        let addition = self.items.add(item)?;
        Ok(self.record_addition(item, addition))
    }

    /// Adds all of `items` or none, and returns whether each is new.
    pub(crate) fn add_all(&mut self, items: &[Blob]) -> Result<Vec<bool>, Refusal> {
        let additions = self.items.add_all(items)?;
        Ok(items
            .iter()
            .zip(additions)
            .map(|(item, addition)| self.record_addition(item, addition))
            .collect())
    }

    fn record_addition(&mut self, item: &[u8], addition: Option<Addition>) -> bool {
        let Some(addition) = addition else { return false };
        self.record(|| BloomChange::Add(item.into()), || BloomChange::TakeBack(Box::new(addition)));
        true
    }

    /// Overwrites part of the filter's bits.
    pub(crate) fn write(&mut self, start: u64, bytes: &[u8]) {
        let bits = self.items.bits();
        let old = || bits.to_bytes(start..start + bytes.len() as u64).into();
        self.recorder.record_edit::<Bloom>(
            || BloomChange::Write { start, bytes: bytes.into() },
            || BloomChange::Write { start, bytes: old() },
        );
        self.items.write_bytes(start, bytes);
    }
}
