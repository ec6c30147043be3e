//! Arguments that many verbs share, as Redis takes them.

use crate::{Command, Error, ErrorKind, Result};
use larder::{Blob, Cursor, End, Page, ToBytes, When};
use std::ops::{Bound, RangeBounds};

/// The first and last index of a range that is empty whatever the length.
pub(super) const NO_INDICES: [i64; 2] = [1, 0];

/// No collection in Redis has more members than this, and some commands refuse a greater count.
pub(super) fn count(count: usize) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

/// The negative count that asks for picks with repeats. Redis would build a reply of any size.
pub(super) fn repeats(count: usize) -> Result<i64> {
    const MOST_PICKS: usize = 1 << 24;
    if count > MOST_PICKS {
        let cause = format!("{count} picks are over the limit of {MOST_PICKS}");
        return Err(Error::new(ErrorKind::TooLarge, cause));
    }
    Ok(-(count as i64))
}

pub(super) fn blobs(items: impl IntoIterator<Item: ToBytes>) -> Vec<Blob> {
    items.into_iter().map(|item| item.to_blob()).collect()
}

pub(super) fn flat_pairs(
    pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
) -> Vec<Blob> {
    pairs.into_iter().flat_map(|(name, value)| [name.to_blob(), value.to_blob()]).collect()
}

pub(super) fn number(what: &str, number: f64) -> Result<f64> {
    if number.is_nan() {
        return Err(Error::new(ErrorKind::NotANumber, format!("{what} is NaN")));
    }
    Ok(number)
}

/// The first and the last index of `range`, where -1 is the last of all.
pub(super) fn indices(range: impl RangeBounds<i64>) -> [i64; 2] {
    let first = match range.start_bound().cloned() {
        Bound::Excluded(-1) => return NO_INDICES,
        Bound::Excluded(index) => index.saturating_add(1),
        Bound::Included(index) => index,
        Bound::Unbounded => 0,
    };
    let last = match range.end_bound().cloned() {
        Bound::Excluded(0) => return NO_INDICES,
        Bound::Excluded(index) => index.saturating_sub(1),
        Bound::Included(index) => index,
        Bound::Unbounded => -1,
    };
    // Redis refuses the very lowest for a string.
    [first, last].map(|index| index.max(-i64::MAX))
}

pub(super) fn side(end: End) -> &'static str {
    match end {
        End::Front => "LEFT",
        End::Back => "RIGHT",
    }
}

pub(super) fn flags(when: When) -> Result<&'static [&'static str]> {
    Ok(match when {
        When::Always => &[],
        When::Absent => &["NX"],
        When::Present => &["XX"],
        When::Greater => &["GT"],
        When::Less => &["LT"],
        When::PresentAndGreater => &["XX", "GT"],
        When::PresentAndLess => &["XX", "LT"],
        _ => return Err(unsupported("this condition")),
    })
}

pub(super) fn unsupported(what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("Redis has nothing like {what}"))
}

/// Adds the arguments of `HSCAN`, `SSCAN` and `ZSCAN`.
pub(super) fn scan(
    command: Command,
    cursor: Cursor,
    count: usize,
    pattern: impl ToBytes,
) -> Command {
    let count = self::count(count).max(1);
    command.arg(u64::from(cursor)).arg("MATCH").arg(pattern).arg("COUNT").arg(count)
}

pub(super) fn page<T>(next: u64, items: Vec<T>) -> Page<T> {
    let mut page = Page::default();
    page.items = items;
    page.next = (next != 0).then(|| next.into());
    page
}
