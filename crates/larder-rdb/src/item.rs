//! One element of a collection, in whichever form the file has it.

use crate::error::{Error, Result};
use larder::{Blob, Timestamp, ToBytes};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Item {
    Text(Blob),
    /// It stands for its decimal digits wherever text is expected.
    Integer(i64),
    Score(f64),
}

impl Item {
    #[inline]
    pub(crate) fn integer(&self) -> Result<i64> {
        match self {
            Self::Integer(number) => Ok(*number),
            _ => Err(Error::damaged("text stands in the place of an integer")),
        }
    }

    /// NaN if it is no number.
    #[inline]
    pub(crate) fn score(&self) -> f64 {
        match self {
            Self::Text(text) => parse_score(text),
            Self::Integer(number) => *number as f64,
            Self::Score(score) => *score,
        }
    }
}

/// NaN if `text` is no number.
pub(crate) fn parse_score(text: &[u8]) -> f64 {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).unwrap_or(f64::NAN)
}

/// A time before 1970 becomes its start.
pub(crate) fn date(unix_millis: i64) -> Timestamp {
    Timestamp::from_unix_millis(unix_millis.try_into().unwrap_or(0))
}

impl ToBytes for Item {
    #[inline]
    fn with_bytes<R>(&self, lend: impl FnOnce(&[u8]) -> R) -> R {
        match self {
            Self::Text(text) => lend(text),
            Self::Integer(number) => number.with_bytes(lend),
            Self::Score(score) => score.with_bytes(lend),
        }
    }

    #[inline]
    fn to_blob(&self) -> Blob {
        match self {
            Self::Text(text) => text.clone(),
            number => number.with_bytes(|digits| digits.into()),
        }
    }
}
