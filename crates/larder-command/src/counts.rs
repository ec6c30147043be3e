//! How often each command has run and failed, for `INFO`.

use crate::Reply;
use larder::Blob;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

/// Threads count apart, so that they seldom write the same cache line.
const SHARDS: usize = 16;
/// Reading the clock twice would cost a fast command a third more, so one call in so many is timed.
const CALLS_A_SAMPLE: u64 = 64;
/// A script can make up any number of error codes.
const MOST_ERROR_CODES: usize = 128;
const LONGEST_ERROR_CODE_BYTES: usize = 32;

pub(crate) struct Counts {
    commands: usize,
    shards: [OnceLock<Box<[Row]>>; SHARDS],
    errors: Mutex<Errors>,
}

#[derive(Default)]
struct Row {
    calls: AtomicU64,
    rejected: AtomicU64,
    failed: AtomicU64,
    samples: AtomicU64,
    sampled_nanos: AtomicU64,
}

#[derive(Clone, Default)]
pub(crate) struct Errors {
    pub(crate) total: u64,
    pub(crate) by_code: BTreeMap<Blob, u64>,
}

/// The counts of one command.
pub(crate) struct Totals {
    pub(crate) calls: u64,
    pub(crate) rejected: u64,
    pub(crate) failed: u64,
    pub(crate) micros_a_call: f64,
}

impl Counts {
    /// For commands that have numbers below `commands`.
    pub(crate) fn new(commands: usize) -> Self {
        Self { commands, shards: Default::default(), errors: Mutex::default() }
    }

    #[inline]
    fn row(&self, command: usize) -> &Row {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static SHARD: usize = THREADS.fetch_add(1, Relaxed) % SHARDS);
        let rows = || (0..self.commands).map(|_| Row::default()).collect();
        &self.shards[SHARD.with(|shard| *shard)].get_or_init(rows)[command]
    }

    /// Counts a call, and gives the time if this one is to be timed.
    #[inline]
    pub(crate) fn start(&self, command: usize) -> Option<Instant> {
        self.row(command)
            .calls
            .fetch_add(1, Relaxed)
            .is_multiple_of(CALLS_A_SAMPLE)
            .then(Instant::now)
    }

    #[inline]
    pub(crate) fn stop(&self, command: usize, started: Option<Instant>) {
        if let Some(started) = started {
            let row = self.row(command);
            row.samples.fetch_add(1, Relaxed);
            row.sampled_nanos.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
        }
    }

    /// Counts a call that has been started as failed, if `reply` is an error.
    #[inline]
    pub(crate) fn note_failure(&self, command: usize, reply: &Reply) {
        if reply.is_error() {
            self.row(command).failed.fetch_add(1, Relaxed);
        }
    }

    /// Counts a call that was refused before it could start.
    pub(crate) fn note_rejection(&self, command: usize) {
        self.row(command).rejected.fetch_add(1, Relaxed);
    }

    /// Counts `reply` under its code, if it is an error.
    #[inline]
    pub(crate) fn note_error(&self, reply: &Reply) {
        if let Reply::Error(text) = reply {
            self.errors.lock().add(text);
        }
    }

    pub(crate) fn errors(&self) -> Errors {
        self.errors.lock().clone()
    }

    pub(crate) fn totals(&self, command: usize) -> Totals {
        let sum = |count: fn(&Row) -> &AtomicU64| -> u64 {
            let shards = self.shards.iter().filter_map(OnceLock::get);
            shards.map(|rows| count(&rows[command]).load(Relaxed)).sum()
        };
        let samples = sum(|row| &row.samples).max(1);
        Totals {
            calls: sum(|row| &row.calls),
            rejected: sum(|row| &row.rejected),
            failed: sum(|row| &row.failed),
            micros_a_call: sum(|row| &row.sampled_nanos) as f64 / 1e3 / samples as f64,
        }
    }

    pub(crate) fn reset(&self) {
        for row in self.shards.iter().filter_map(OnceLock::get).flatten() {
            let Row { calls, rejected, failed, samples, sampled_nanos } = row;
            for count in [calls, rejected, failed, samples, sampled_nanos] {
                count.store(0, Relaxed);
            }
        }
        *self.errors.lock() = Errors::default();
    }
}

impl Errors {
    #[cold]
    fn add(&mut self, text: &[u8]) {
        self.total += 1;
        let end = text.iter().take(LONGEST_ERROR_CODE_BYTES).position(|&byte| byte == b' ');
        let code = Blob::from(end.map_or(&b"ERR"[..], |end| &text[..end]));
        if self.by_code.len() < MOST_ERROR_CODES || self.by_code.contains_key(&code) {
            *self.by_code.entry(code).or_default() += 1;
        }
    }
}
