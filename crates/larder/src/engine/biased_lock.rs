//! A read-write lock that readers leave alone while it is seldom written.
//!
//! After a few reads in a row the lock is *biased*. A reader then only names the lock in a cache line
//! of its own, so readers on different cores share no line that is written. A writer takes the inner
//! lock, ends the bias, and waits for the readers that name it (Dice and Kogan, "BRAVO", 2019).
//!
//! # Safety
//! A reader that goes past the inner lock must overlap with no write guard.
//! - It names the lock and then loads `bias`. A writer stores `DRAINING` and then loads every line
//!   below `known`, which was raised before the line became usable. All of these are sequentially
//!   consistent, so the reader sees that the bias has ended, or the writer sees the reader.
//! - `ON` is stored only under the inner read lock, and `OFF` only under the write lock once no line
//!   names the lock. A write guard is given out only at `OFF`.
//! - So the last writer happens before the store of `ON` that a reader loads, and a reader's release
//!   of its line happens before the load that lets the next writer in.

use crate::base::sync::atomic::{AtomicU8, AtomicUsize, Ordering::*};
use crate::base::sync::{self, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant};

const OFF: u8 = 0;
const ON: u8 = 1;
/// No more readers go past the inner lock, but some may still be inside.
const DRAINING: u8 = 2;

/// What a line holds while it names no lock.
const UNKNOWN: usize = 0;
const IDLE: usize = 1;

/// The lines of the readers of some locks. Each has room for a `P` that its thread writes too.
pub(crate) struct Readers<P> {
    lines: [Line<P>; Readers::<()>::LINES],
    /// No line from here on has been used.
    known: AtomicUsize,
}

#[derive(Default)]
#[repr(align(64))]
struct Line<P> {
    reading: AtomicUsize,
    own: P,
}

impl<P> Readers<P> {
    pub(crate) const LINES: usize = 64;

    #[inline(always)]
    pub(crate) fn get(&self, line: usize) -> Option<&P> {
        self.lines.get(line).map(|line| &line.own)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &P> {
        self.lines.iter().map(|line| &line.own)
    }
}

impl<P: Default> Default for Readers<P> {
    fn default() -> Self {
        Self { lines: std::array::from_fn(|_| Line::default()), known: AtomicUsize::new(0) }
    }
}

/// What every call needs comes first, so that it shares a cache line with the start of `T`.
#[repr(C)]
pub(crate) struct BiasedLock<T, P> {
    bias: AtomicU8,
    /// Reads since the last write. Readers that race may lose one.
    calm_reads: std::sync::atomic::AtomicU16,
    readers: Arc<Readers<P>>,
    inner: RwLock<T>,
}

pub(crate) struct ReadGuard<'a, T> {
    data: *const T,
    _held: Admission<'a, T>,
}

enum Admission<'a, T> {
    Line(#[expect(dead_code, reason = "it is only dropped")] Named<'a>),
    Inner(#[expect(dead_code, reason = "it is only dropped")] RwLockReadGuard<'a, T>),
}

/// A line that names a lock, until this is dropped.
struct Named<'a>(&'a AtomicUsize);

impl Drop for Named<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store(IDLE, Release);
    }
}

impl<T> Deref for ReadGuard<'_, T> {
    type Target = T;

    #[inline(always)]
    #[expect(unsafe_code, reason = "it reads without the inner lock")]
    fn deref(&self) -> &T {
        // SAFETY: The guard borrows the lock, and keeps writers out as the module explains.
        unsafe { &*self.data }
    }
}

impl<T: Sync, P> BiasedLock<T, P> {
    pub(crate) fn new(data: T, readers: Arc<Readers<P>>) -> Self {
        Self { bias: AtomicU8::new(OFF), calm_reads: 0.into(), readers, inner: RwLock::new(data) }
    }

    #[inline(always)]
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Reads through `line` if the lock is biased and that line is free, and otherwise through `lock`.
    #[inline(always)]
    pub(crate) fn read_through<'a>(
        &'a self,
        line: usize,
        lock: impl FnOnce() -> RwLockReadGuard<'a, T>,
    ) -> ReadGuard<'a, T> {
        let held = self
            .name_in(line)
            .map_or_else(|| Admission::Inner(self.read_inner(line, lock)), Admission::Line);
        ReadGuard { data: self.inner.data_ptr(), _held: held }
    }

    #[inline(always)]
    fn name_in(&self, line: usize) -> Option<Named<'_>> {
        let line = &self.readers.lines.get(line).filter(|_| self.bias.load(Relaxed) == ON)?.reading;
        line.compare_exchange(IDLE, self.address(), SeqCst, Relaxed).ok()?;
        Some(Named(line)).filter(|_| self.bias.load(SeqCst) == ON)
    }

    #[inline(never)]
    fn read_inner<'a>(
        &'a self,
        line: usize,
        lock: impl FnOnce() -> RwLockReadGuard<'a, T>,
    ) -> RwLockReadGuard<'a, T> {
        let guard = lock();
        assert!(std::ptr::eq(RwLockReadGuard::rwlock(&guard), &self.inner));
        if let Some(Line { reading, .. }) = self.readers.lines.get(line)
            && reading.load(Relaxed) == UNKNOWN
        {
            self.readers.known.fetch_max(line + 1, SeqCst);
            _ = reading.compare_exchange(UNKNOWN, IDLE, SeqCst, Relaxed);
        }
        // The bias must save more than it costs a writer to look at every line.
        match self.calm_reads.load(Relaxed) {
            reads if usize::from(reads) < 2 * self.readers.known.load(Relaxed) => {
                self.calm_reads.store(reads + 1, Relaxed);
            }
            _ if self.bias.load(Relaxed) != ON => self.bias.store(ON, SeqCst),
            _ => {}
        }
        guard
    }

    #[inline]
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, T> {
        self.inner.read()
    }

    #[inline]
    pub(crate) fn try_read(&self) -> Option<RwLockReadGuard<'_, T>> {
        self.inner.try_read()
    }

    /// Calls `on_wait` if the inner lock is busy, or a reader that went past it is slow to leave.
    #[inline(always)]
    pub(crate) fn write(&self, on_wait: impl Fn() + Copy) -> RwLockWriteGuard<'_, T> {
        #[cold]
        fn wait<T>(inner: &RwLock<T>, on_wait: impl FnOnce()) -> RwLockWriteGuard<'_, T> {
            on_wait();
            inner.write()
        }
        let guard = self.inner.try_write().unwrap_or_else(|| wait(&self.inner, on_wait));
        if !self.end_bias(Some(Duration::ZERO)) {
            self.wait_for_readers(on_wait);
        }
        guard
    }

    #[cold]
    fn wait_for_readers(&self, on_wait: impl FnOnce()) {
        on_wait();
        self.drain(None);
    }

    /// Takes the lock if that needs no waiting to speak of.
    pub(crate) fn try_write(&self) -> Option<RwLockWriteGuard<'_, T>> {
        self.inner.try_write().filter(|_| self.end_bias(Some(Duration::ZERO)))
    }

    /// Keeps new readers out for about `patience`, and takes the lock if the others leave.
    pub(crate) fn try_write_for(&self, patience: Duration) -> Option<RwLockWriteGuard<'_, T>> {
        sync::try_write_for(&self.inner, patience).filter(|_| self.end_bias(Some(patience)))
    }

    /// Called under the inner write lock. Says whether every reader has left.
    #[inline(always)]
    fn end_bias(&self, patience: Option<Duration>) -> bool {
        self.calm_reads.store(0, Relaxed);
        self.bias.load(Relaxed) == OFF || self.drain(patience)
    }

    #[inline(never)]
    fn drain(&self, patience: Option<Duration>) -> bool {
        self.bias.store(DRAINING, SeqCst);
        let (mut tries, mut since) = (0, None);
        for line in &self.readers.lines[..self.readers.known.load(SeqCst)] {
            while line.reading.load(SeqCst) == self.address() {
                let mut is_over = |most: Duration| {
                    most.is_zero() || since.get_or_insert_with(Instant::now).elapsed() >= most
                };
                if tries >= sync::SPINS && patience.is_some_and(&mut is_over) {
                    return false;
                }
                sync::back_off(&mut tries);
            }
        }
        self.bias.store(OFF, Relaxed);
        true
    }
}
