//! A Bloom filter of the ids that exist, in a plain bitmap, since not every server has `BF.ADD`.
//!
//! The filter denies ids only while its bit `COMPLETE` is set. So one that Redis has lost, and that
//! later additions have partly rebuilt, denies none.

use super::layout::Layout;
use crate::{Command, Remote, Result, Script};
use larder::{Blob, ToBytes};
use larder_patterns::loading::invalid;
use xxhash_rust::xxh3::xxh3_128;

const COMPLETE: u64 = 0;
/// Set when a fill begins. If it is clear at the end, the filter was lost in between.
const BEGUN: u64 = 1;
const FIRST_ID_BIT: u64 = 8;
/// The size of Redis's longest string.
const MOST_BITS: u64 = 1 << 32;
const LEAST_ERROR_RATE: f64 = 1e-12;
const IDS_A_COMMAND: usize = 256;

static FINISH: Script = script!("cache/finish_guard");

#[derive(Debug)]
pub(super) struct Guard {
    key: Blob,
    bits: u64,
    hashes: u64,
}

impl Guard {
    pub(super) fn new(layout: &Layout, capacity: u64, error_rate: f64) -> Result<Self> {
        if capacity == 0 || !(LEAST_ERROR_RATE..1.0).contains(&error_rate) {
            let cause = "`bloom_guard` needs ids, and an error rate from 1e-12 to below 1";
            return Err(invalid(cause).into());
        }
        // Each hash halves the rate if it has 1/ln 2 bits an id. Integers agree on every machine.
        let hashes =
            u64::from(((1.0 / error_rate).ceil() as u64).next_power_of_two().ilog2().max(1));
        let bits = capacity.max(64).saturating_mul(hashes * 3) / 2;
        if bits > MOST_BITS - FIRST_ID_BIT {
            return Err(invalid("`bloom_guard` would be over the limit of 512 MiB").into());
        }
        Ok(Self { key: (&layout.namespace, "ids", bits, hashes).to_blob(), bits, hashes })
    }

    fn offsets(&self, id: impl ToBytes) -> impl Iterator<Item = u64> {
        let hash = id.with_bytes(xxh3_128);
        let (start, step) = (hash as u64, (hash >> 64) as u64);
        (0..self.hashes)
            .map(move |n| FIRST_ID_BIT + start.wrapping_add(step.wrapping_mul(n)) % self.bits)
    }

    pub(super) async fn admits(&self, remote: &Remote, id: impl ToBytes) -> Result<bool> {
        let read = Command::new("BITFIELD_RO").key(&self.key).read_only();
        let get = |read: Command, offset| read.arg("GET").arg("u1").arg(offset);
        let read = self.offsets(id).fold(get(read, COMPLETE), get);
        let bits: Vec<bool> = remote.run(read).await?;
        Ok(bits.first() != Some(&true) || !bits.contains(&false))
    }

    pub(super) async fn add(
        &self,
        remote: &Remote,
        mut ids: impl Iterator<Item: ToBytes>,
    ) -> Result<()> {
        while let Some(write) = self.next_addition(&mut ids) {
            remote.run::<()>(write).await?;
        }
        Ok(())
    }

    fn next_addition(&self, ids: impl Iterator<Item: ToBytes>) -> Option<Command> {
        let mut offsets = ids.take(IDS_A_COMMAND).flat_map(|id| self.offsets(id)).peekable();
        offsets.peek()?;
        let set = |write: Command, offset| write.arg("SET").arg("u1").arg(offset).arg(1);
        Some(offsets.fold(Command::new("BITFIELD").key(&self.key), set))
    }

    /// Adds `ids`, and declares the filter complete.
    pub(super) async fn fill(
        &self,
        remote: &Remote,
        ids: impl Iterator<Item: ToBytes>,
    ) -> Result<()> {
        remote.run::<()>(Command::new("SETBIT").key(&self.key).args([BEGUN, 1])).await?;
        self.add(remote, ids).await?;
        if remote.run(FINISH.call().key(&self.key).args([BEGUN, COMPLETE])).await? {
            return Ok(());
        }
        let cause = "Redis lost the Bloom guard while it was being filled";
        Err(crate::Error::new(crate::ErrorKind::NotFound, cause).on_key(&self.key))
    }
}
