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
