//! Which words of a command are keys.

use super::Words;
use crate::number::parse_integer;

/// Where a command's keys are. Its name is word 0.
#[derive(Clone, Copy)]
pub(crate) enum Keys {
    None,
    /// The first argument.
    One,
    /// The first, the last (from the end if negative) and the step.
    Range(usize, isize, usize),
    /// This word gives the number of keys after it.
    Counted(usize),
    /// The first argument gives the number of keys after it, each with a value.
    CountedPairs,
    /// A destination, and then `Counted(2)`.
    StoredAndCounted,
    /// The first argument, and whatever follows `STORE` or `STOREDIST` from this word on.
    Storing(usize),
    /// The first half of what follows `STREAMS`, from this word on.
    Streams(usize),
    /// It names none, and may use any.
    Keyspace,
    /// It names the first argument and a `STORE`, and its patterns may reach any other.
    Sorting,
}

impl Keys {
    /// The keys that `words` name. Where they are malformed, the command will not get to its keys.
    pub(crate) fn named<'a>(self, words: &[&'a [u8]]) -> Words<'a> {
        let from = |at: usize| words.get(at..).unwrap_or_default();
        let counted = |at: usize, step: usize| {
            let count = words.get(at).and_then(|count| usize::try_from(parse_integer(count)?).ok());
            count.and_then(|count| from(at + 1).get(..count.checked_mul(step)?)).unwrap_or_default()
        };
        let is = |word: &[u8], keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
        let first = from(1).iter().take(1).copied();
        match self {
            Self::None | Self::Keyspace => Words::new(),
            Self::One => first.collect(),
            Self::Range(first, last, step) => {
                let end = usize::try_from(last).unwrap_or(words.len().saturating_add_signed(last));
                words.iter().take(end + 1).skip(first).step_by(step).copied().collect()
            }
            Self::Counted(at) => counted(at, 1).into(),
            Self::CountedPairs => counted(1, 2).iter().step_by(2).copied().collect(),
            Self::StoredAndCounted => first.chain(counted(2, 1).iter().copied()).collect(),
            Self::Storing(at) => {
                let stores = |pair: &&[&[u8]]| is(pair[0], "STORE") || is(pair[0], "STOREDIST");
                first.chain(from(at).windows(2).filter(stores).map(|pair| pair[1])).collect()
            }
            Self::Streams(at) => {
                let mut after = from(at).splitn(2, |word| is(word, "STREAMS")).skip(1);
                after.next().map_or_else(Words::new, |rest| rest[..rest.len() / 2].into())
            }
            Self::Sorting => {
                let stored = Self::Storing(2).named(words).into_iter().skip(1).next_back();
                first.chain(stored).collect()
            }
        }
    }

    /// Whether the command uses no key but those that it names.
    pub(crate) fn are_all_named(self) -> bool {
        !matches!(self, Self::Keyspace | Self::Sorting)
    }

    /// The first, last and step of the keys that are always in the same place, as `COMMAND` has them.
    pub(crate) fn fixed(self) -> [i64; 3] {
        match self {
            Self::None
            | Self::Keyspace
            | Self::Counted(_)
            | Self::CountedPairs
            | Self::Streams(_) => [0; 3],
            Self::One | Self::StoredAndCounted | Self::Storing(_) | Self::Sorting => [1; 3],
            Self::Range(first, last, step) => [first as i64, last as i64, step as i64],
        }
    }

    pub(crate) fn are_movable(self) -> bool {
        !matches!(self, Self::None | Self::One | Self::Range(..) | Self::Keyspace)
    }
}
