//! The users of a day, as a hash with a field for each block of ids that has any.
//!
//! A string of bits would be as long as the greatest id. `lua/daily/write.lua` gives the layout.

use crate::{Command, Error, ErrorKind, Remote, Result};
use futures_util::future::try_join_all;
use larder::Blob;
use std::collections::BTreeMap;

const BLOCK_IDS: u64 = 1_024;
const BLOCK_BYTES: usize = BLOCK_IDS as usize / 8;
const COUNT_FIELD: &str = "count";
/// Few enough that a command does not hold the server up.
const BLOCKS_AT_ONCE: usize = 1_000;

/// The block of `user`, and their bit in it.
pub(super) fn locate(user: u64) -> (u64, u64) {
    (user / BLOCK_IDS, user % BLOCK_IDS)
}

/// The bits of one block, without the bytes of zeros at either end.
#[derive(Clone, Default)]
pub(super) struct Block(Blob);

impl Block {
    fn parse(key: &Blob, stored: Option<Blob>) -> Result<Self> {
        let block = Self(stored.unwrap_or_default());
        if block.span().end > BLOCK_BYTES { Err(foreign(key)) } else { Ok(block) }
    }

    fn span(&self) -> std::ops::Range<usize> {
        let Some((&skipped, bytes)) = self.0.split_first() else { return 0..0 };
        usize::from(skipped)..usize::from(skipped) + bytes.len()
    }

    fn byte(&self, place: usize) -> u8 {
        let span = self.span();
        if span.contains(&place) { self.0[1 + place - span.start] } else { 0 }
    }

    fn has(&self, bit: u64) -> bool {
        self.byte(bit as usize / 8) >> (bit % 8) & 1 == 1
    }

    fn combine(&self, other: &Self, operation: fn(u8, u8) -> u8) -> Self {
        let bytes: [u8; BLOCK_BYTES] =
            std::array::from_fn(|place| operation(self.byte(place), other.byte(place)));
        let Some(first) = bytes.iter().position(|&byte| byte != 0) else { return Self::default() };
        let last = bytes.iter().rposition(|&byte| byte != 0).unwrap_or(first);
        Self([&[first as u8], &bytes[first..=last]].concat().into())
    }

    fn count(&self) -> u64 {
        self.0.iter().skip(1).map(|byte| u64::from(byte.count_ones())).sum()
    }
}

/// Users of several days, by the numbers of their blocks.
#[derive(Default)]
pub(super) struct Users(BTreeMap<u64, Block>);

impl Users {
    pub(super) async fn on_any(remote: &Remote, keys: &[Blob]) -> Result<Self> {
        let mut users = Self::default();
        for key in keys {
            users.add(remote, key).await?;
        }
        Ok(users)
    }

    pub(super) async fn on_all(remote: &Remote, keys: &[Blob]) -> Result<Self> {
        let counts = try_join_all(keys.iter().map(|key| count(remote, key))).await?;
        let mut quietest_first = Vec::from_iter(counts.into_iter().zip(keys));
        quietest_first.sort_unstable();
        let mut users = Self::default();
        for (place, (_, key)) in quietest_first.into_iter().enumerate() {
            if place == 0 {
                users.add(remote, key).await?;
            } else {
                users.retain(remote, key).await?;
            }
        }
        Ok(users)
    }

    pub(super) fn count(&self) -> u64 {
        self.0.values().map(Block::count).sum()
    }

    pub(super) fn ids(&self) -> Vec<u64> {
        let mut ids = Vec::new();
        for (number, block) in &self.0 {
            let bits = 8 * block.span().start as u64..8 * block.span().end as u64;
            ids.extend(bits.filter(|&bit| block.has(bit)).map(|bit| number * BLOCK_IDS + bit));
        }
        ids
    }

    async fn add(&mut self, remote: &Remote, key: &Blob) -> Result<()> {
        let mut cursor = Blob::from("0");
        loop {
            let scan = Command::new("HSCAN").key(key).arg(cursor).arg("COUNT").arg(BLOCKS_AT_ONCE);
            let (next, fields): (Blob, Vec<Blob>) = remote.run(scan.read_only()).await?;
            for pair in fields.chunks_exact(2).filter(|pair| pair[0] != COUNT_FIELD) {
                let number = str::from_utf8(&pair[0]).ok().and_then(|text| text.parse().ok());
                let number = number.filter(|&it| it <= locate(u64::MAX).0);
                let block = Block::parse(key, Some(pair[1].clone()))?;
                (self.0.entry(number.ok_or_else(|| foreign(key))?))
                    .and_modify(|known| *known = known.combine(&block, |one, other| one | other))
                    .or_insert(block);
            }
            if next == "0" {
                return Ok(());
            }
            cursor = next;
        }
    }

    async fn retain(&mut self, remote: &Remote, key: &Blob) -> Result<()> {
        for batch in Vec::from_iter(&mut self.0).chunks_mut(BLOCKS_AT_ONCE) {
            let read =
                Command::new("HMGET").key(key).args(batch.iter().map(|(number, _)| **number));
            let stored: Vec<Option<Blob>> = remote.run(read.read_only()).await?;
            for ((_, known), stored) in batch.iter_mut().zip(stored) {
                **known = known.combine(&Block::parse(key, stored)?, |one, other| one & other);
            }
        }
        self.0.retain(|_, block| !block.0.is_empty());
        Ok(())
    }
}

pub(super) async fn contains(remote: &Remote, key: &Blob, user: u64) -> Result<bool> {
    let (number, bit) = locate(user);
    let stored = remote.run(Command::new("HGET").key(key).arg(number).read_only()).await?;
    Ok(Block::parse(key, stored)?.has(bit))
}

pub(super) async fn count(remote: &Remote, key: &Blob) -> Result<u64> {
    let read = Command::new("HGET").key(key).arg(COUNT_FIELD).read_only();
    Ok(remote.run::<Option<u64>>(read).await?.unwrap_or(0))
}

fn foreign(key: &Blob) -> Error {
    Error::new(ErrorKind::WrongType, "the key holds foreign data").on_key(key)
}
