//! Which seasons a leaderboard has, on a store or on Redis.

use super::Edition;
use crate::namespace::Namespace;
use larder::{Blob, Error, ErrorKind, FromBytes, Result, ToBytes};
use std::ops::Range;

/// Bounds the work of ending a season after `keep_seasons` has been lowered by a lot.
const MOST_DROPPED: u64 = 100;

/// How far a leaderboard's seasons have got. It is stored as the string `<current>:<oldest>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seasons {
    current: u64,
    /// The first season whose board has not been dropped.
    oldest: u64,
}

/// What ending a season changes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SeasonEnd {
    /// What to store.
    pub next: Seasons,
    /// The seasons whose boards go.
    pub dropped: Range<u64>,
}

impl Seasons {
    /// Where those of the leaderboard at `namespace` are stored.
    pub fn key(namespace: &Namespace) -> Blob {
        (namespace, "seasons").to_blob()
    }

    /// Reads what that key holds. Without it, the first season is on.
    ///
    /// # Errors
    /// [`ErrorKind::Parse`] if it holds anything else.
    pub fn parse(stored: Option<&Blob>) -> Result<Self> {
        let Some(stored) = stored else { return Ok(Self { current: 1, oldest: 1 }) };
        let seasons =
            FromBytes::from_bytes(stored).ok().map(|(current, oldest)| Self { current, oldest });
        let is_sound = |seasons: &Self| {
            // A script compares the text, so there is only one way to write it.
            (1..=seasons.current).contains(&seasons.oldest) && seasons.to_blob() == *stored
        };
        seasons.filter(is_sound).ok_or_else(|| {
            Error::new(ErrorKind::Parse, "the leaderboard's key `seasons` holds foreign data")
        })
    }

    /// The number of the season that takes scores.
    pub fn current(self) -> u64 {
        self.current
    }

    /// The number of the season that came `back` seasons before the current one.
    ///
    /// # Errors
    /// [`ErrorKind::OutOfRange`] if that is before the first.
    pub fn back(self, back: u32) -> Result<u64> {
        self.begun(self.current.saturating_sub(back.into()))
    }

    /// The board of season `number`.
    ///
    /// # Errors
    /// [`ErrorKind::OutOfRange`] if no such season has begun.
    pub fn edition(self, namespace: &Namespace, number: u64) -> Result<Edition> {
        Ok(Edition::of_season(namespace, self.begun(number)?))
    }

    /// What ends season `number` and leaves `keep` that have ended, unless it has ended already.
    ///
    /// # Errors
    /// [`ErrorKind::OutOfRange`] if no such season has begun, or none can follow it.
    pub fn end(self, number: u64, keep: u32) -> Result<Option<SeasonEnd>> {
        if self.begun(number)? < self.current {
            return Ok(None);
        }
        let current = (number.checked_add(1))
            .ok_or_else(|| Error::new(ErrorKind::OutOfRange, "the seasons have run out"))?;
        let oldest = (current.saturating_sub(keep.into()))
            .clamp(self.oldest, self.oldest.saturating_add(MOST_DROPPED));
        Ok(Some(SeasonEnd { next: Self { current, oldest }, dropped: self.oldest..oldest }))
    }

    fn begun(self, number: u64) -> Result<u64> {
        if (1..=self.current).contains(&number) {
            return Ok(number);
        }
        let cause = format!("only the seasons from 1 to {} have begun", self.current);
        Err(Error::new(ErrorKind::OutOfRange, cause))
    }
}

impl ToBytes for Seasons {
    fn with_bytes<R>(&self, lend: impl FnOnce(&[u8]) -> R) -> R {
        (self.current, self.oldest).with_bytes(lend)
    }
}
