//! The exact sliding window: a list of what was admitted, oldest first.
//!
//! Entries carry running totals, so the cost of any run of them is one subtraction, and the entry
//! that must leave before a call fits is found by bisection.

use super::{Decision, Window};
use larder::{Error, ErrorKind, ListView, Result, SteadyTime, ToBytes, Txn};
use std::ops::Range;

/// The calls that were admitted in one millisecond. The totals wrap.
#[derive(Clone, Copy)]
struct Entry {
    at_millis: u64,
    total_before: u64,
    total_after: u64,
}

impl Entry {
    fn read(log: &ListView<'_>, index: usize) -> Result<Self> {
        let (&[time, before, after], []) = log.get(index).unwrap_or_default().as_chunks() else {
            return Err(Error::new(ErrorKind::Corrupt, "a limiter's log holds a foreign item"));
        };
        let [at_millis, total_before, total_after] = [time, before, after].map(u64::from_le_bytes);
        Ok(Self { at_millis, total_before, total_after })
    }

    fn encoded(self) -> [[u8; 8]; 3] {
        [self.at_millis, self.total_before, self.total_after].map(u64::to_le_bytes)
    }
}

/// What the log says about a call.
#[derive(Default)]
struct Usage {
    /// How many entries have left the window.
    outdated: usize,
    used: u64,
    /// The newest entry, if it is in the window.
    newest: Option<Entry>,
    retry_millis: u64,
}

pub(super) fn check(
    tx: &Txn<'_>,
    key: impl ToBytes,
    window: Window,
    cost: u64,
) -> Result<Decision> {
    let log = tx.list(key);
    // Locking first keeps a wait for the lock from making the instant stale.
    log.exists()?;
    let now = tx.steady_now().as_millis();
    let Usage { outdated, used, newest, retry_millis } =
        log.read(|log| usage(&log, window, cost, now))?.transpose()?.unwrap_or_default();
    let remaining = window.limit.saturating_sub(used);
    if retry_millis > 0 || cost == 0 {
        let reset_millis = newest.map_or(0, |newest| millis_left(newest, window, now));
        return Ok(Decision::from_millis(remaining, retry_millis, reset_millis));
    }

    let total = newest.map_or(0, |newest| newest.total_after);
    let total_after = total.wrapping_add(cost);
    // A transaction's instant can lie before that of a call which committed ahead of it.
    if let Some(newest) = newest.filter(|newest| newest.at_millis >= now) {
        log.set(-1, Entry { total_after, ..newest }.encoded().as_flattened())?;
    } else {
        let entry = Entry { at_millis: now, total_before: total, total_after };
        if log.push_back(entry.encoded().as_flattened())? == 1 {
            log.key().pin()?;
        }
        log.expire(SteadyTime::from_millis(now + window.period_millis))?;
    }
    if outdated > 0 {
        log.trim(outdated as i64..)?;
    }
    Ok(Decision::from_millis(remaining - cost, 0, window.period_millis))
}

fn usage(log: &ListView<'_>, window: Window, cost: u64, now: u64) -> Result<Usage> {
    let outdated = first(log, 0..log.len(), |entry| millis_left(entry, window, now) > 0)?;
    if outdated == log.len() {
        return Ok(Usage { outdated, ..Usage::default() });
    }
    let (oldest, newest) = (Entry::read(log, outdated)?, Entry::read(log, log.len() - 1)?);
    let used = newest.total_after.wrapping_sub(oldest.total_before);
    let mut usage = Usage { outdated, used, newest: Some(newest), retry_millis: 0 };
    if cost > window.limit.saturating_sub(used) {
        let last_to_leave = first(log, outdated..log.len(), |entry| {
            newest.total_after.wrapping_sub(entry.total_after) <= window.limit - cost
        })?;
        usage.retry_millis = millis_left(Entry::read(log, last_to_leave)?, window, now).max(1);
    }
    Ok(usage)
}

fn millis_left(entry: Entry, window: Window, now: u64) -> u64 {
    entry.at_millis.saturating_add(window.period_millis).saturating_sub(now)
}

/// The first index in `range` whose entry passes `test`, as all later ones do; or else the end.
///
/// It is usually near the start, so the steps begin small.
fn first(log: &ListView<'_>, range: Range<usize>, test: impl Fn(Entry) -> bool) -> Result<usize> {
    let (Range { mut start, mut end }, mut step) = (range, 0);
    while start < end {
        let probe = start + step.min((end - start) / 2);
        if test(Entry::read(log, probe)?) {
            end = probe;
        } else {
            (start, step) = (probe + 1, step.saturating_mul(2) | 1);
        }
    }
    Ok(start)
}
