//! What threads coordinate with: the real thing, or in this crate's unit tests shuttle's, whose
//! scheduler picks the next thread at every use.
//!
//! So a unit test can use a store only inside [`shuttle`](https://docs.rs/shuttle), as those in
//! `interleavings` do. Tests in `tests/` get the real thing. Counts that decide nothing, and the
//! upkeep thread, which a manual clock never starts, do not go through here.

#[cfg(not(test))]
pub(crate) use {
    parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard},
    std::{sync::atomic, thread, thread_local},
};

#[cfg(test)]
pub(crate) use {
    shuttle::{sync::atomic, thread, thread_local},
    shuttle_parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard},
};

/// shuttle has no time, so there the wait ends at once.
pub(crate) fn try_write_for<T>(
    lock: &RwLock<T>,
    _patience: std::time::Duration,
) -> Option<RwLockWriteGuard<'_, T>> {
    #[cfg(not(test))]
    return lock.try_write_for(_patience);
    #[cfg(test)]
    lock.try_write()
}

/// How often `back_off` only spins.
pub(crate) const SPINS: u32 = if cfg!(test) { 1 } else { 32 };

/// Waits a little for another thread, and longer with each of the `tries`.
pub(crate) fn back_off(tries: &mut u32) {
    const YIELDS: u32 = 16;
    *tries = tries.saturating_add(1);
    match tries.checked_sub(SPINS + YIELDS) {
        _ if cfg!(test) => thread::yield_now(),
        None if *tries <= SPINS => std::hint::spin_loop(),
        None => thread::yield_now(),
        Some(naps) => thread::sleep(std::time::Duration::from_micros(16 << naps.min(6))),
    }
}
