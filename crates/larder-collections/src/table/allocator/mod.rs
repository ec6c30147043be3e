//! Where full-sized segments come from.
//!
//! A lookup in a big table misses the TLB as well as the cache, unless its segment lies in a huge
//! page. So on Linux these segments share chunks of 2 MiB, and elsewhere they are plain allocations.
//!
//! The first touch of a huge page takes hundreds of microseconds, which no insertion should pay. So a
//! big pool asks for its next chunk ahead of need, and whoever has time calls [`prepare_huge_page`].
//! Any other chunk starts in ordinary pages, and is offered to the kernel once it is full.
#![expect(unsafe_code, reason = "it is an allocator")]

#[cfg(target_os = "linux")]
mod chunk;
#[cfg(target_os = "linux")]
mod pool;

#[cfg(not(target_os = "linux"))]
pub(super) use plain::{allocate, free};
#[cfg(not(target_os = "linux"))]
pub use plain::{pooled_bytes, prepare_huge_page, take_huge_page_request};
#[cfg(target_os = "linux")]
pub(super) use pooled::{allocate, free};
#[cfg(target_os = "linux")]
pub use pooled::{pooled_bytes, prepare_huge_page, take_huge_page_request};

#[cfg(target_os = "linux")]
mod pooled {
    use super::chunk::Chunk;
    use super::pool::Pool;
    use std::alloc::Layout;
    use std::ptr::NonNull;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    use std::sync::{Mutex, MutexGuard, PoisonError};

    static POOL: Mutex<Pool> = Mutex::new(Pool::new());
    static IS_PAGE_REQUESTED: AtomicBool = AtomicBool::new(false);

    fn pool() -> MutexGuard<'static, Pool> {
        POOL.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(in crate::table) fn allocate(layout: Layout) -> Option<NonNull<u8>> {
        let mut pool = pool();
        let (had_chunks, block) = (pool.chunks_made(), pool.allocate(layout));
        if pool.chunks_made() != had_chunks && pool.wants_spare() {
            IS_PAGE_REQUESTED.store(true, Relaxed);
        }
        block
    }

    /// # Safety
    /// `allocate` gave `block` for `layout`, and it is not used again.
    pub(in crate::table) unsafe fn free(block: *mut u8, layout: Layout) {
        // SAFETY: As the caller promises.
        unsafe { pool().free(block, layout) }
    }

    /// The bytes of the segments in this process that the global allocator does not know of.
    pub fn pooled_bytes() -> usize {
        pool().used_bytes()
    }

    /// Whether [`prepare_huge_page`] has work. It says so once, to the one who is to arrange the call.
    #[inline]
    pub fn take_huge_page_request() -> bool {
        IS_PAGE_REQUESTED.load(Relaxed) && IS_PAGE_REQUESTED.swap(false, Relaxed)
    }

    /// Gets the next huge page ready, if the process's tables are big enough to want one.
    pub fn prepare_huge_page() {
        if pool().wants_spare()
            && let Some(chunk) = Chunk::in_huge_page()
        {
            pool().offer_spare(chunk);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod plain {
    use std::alloc::{self, Layout};
    use std::ptr::NonNull;

    pub(in crate::table) fn allocate(layout: Layout) -> Option<NonNull<u8>> {
        // SAFETY: The size is not zero.
        (layout.size() > 0).then(|| NonNull::new(unsafe { alloc::alloc(layout) }))?
    }

    /// # Safety
    /// `allocate` gave `block` for `layout`, and it is not used again.
    pub(in crate::table) unsafe fn free(block: *mut u8, layout: Layout) {
        // SAFETY: As the caller promises.
        unsafe { alloc::dealloc(block, layout) }
    }

    /// The bytes of the segments that the global allocator does not know of: none on this system.
    pub fn pooled_bytes() -> usize {
        0
    }

    /// Whether [`prepare_huge_page`] has work, which on this system it never has.
    #[inline]
    pub fn take_huge_page_request() -> bool {
        false
    }

    /// Does nothing on this system.
    pub fn prepare_huge_page() {}
}
