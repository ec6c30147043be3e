//! An aligned mapping of the size of a huge page.
//!
//! # Safety
//! A chunk owns its `BYTES` bytes from when it is mapped until it is dropped, and makes no reference
//! to them. Advice changes no contents, except that of `release`.

use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous, munmap};
use std::ops::Range;
use std::ptr::{NonNull, null_mut};

pub(super) const BYTES: usize = 2 << 20;

pub(super) struct Chunk {
    base: NonNull<u8>,
    may_be_huge: bool,
}

// SAFETY: A mapping belongs to no thread.
unsafe impl Send for Chunk {}

impl Chunk {
    /// Only the pages that are used become resident.
    pub(super) fn in_small_pages() -> Option<Self> {
        let mut chunk = Self::map()?;
        chunk.advise(Advice::LinuxNoHugepage);
        Some(chunk)
    }

    /// Resident as a whole, if the system has a huge page to give.
    pub(super) fn in_huge_page() -> Option<Self> {
        let mut chunk = Self::map()?;
        chunk.advise(Advice::LinuxHugepage);
        // SAFETY: The byte is this chunk's, and no one has been given it.
        unsafe { chunk.base.write_volatile(0) };
        Some(chunk)
    }

    fn map() -> Option<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: The mapping is new, and what is unmapped lies within it, around the chunk.
        unsafe {
            let wide =
                mmap_anonymous(null_mut(), 2 * BYTES, access, MapFlags::PRIVATE).ok()?.cast::<u8>();
            // The highest place, since mappings go downwards and neighbours then merge.
            let before = BYTES - wide.addr() % BYTES;
            let base = wide.add(before);
            _ = munmap(wide.cast(), before);
            if before < BYTES {
                _ = munmap(base.add(BYTES).cast(), BYTES - before);
            }
            Some(Self { base: NonNull::new(base)?, may_be_huge: false })
        }
    }

    pub(super) fn base(&self) -> NonNull<u8> {
        self.base
    }

    /// Lets the kernel gather it into a huge page, which wastes nothing once all of it is used.
    pub(super) fn allow_huge_page(&mut self) {
        if !self.may_be_huge {
            self.advise(Advice::LinuxHugepage);
        }
    }

    /// A kernel without huge pages refuses, which changes nothing.
    fn advise(&mut self, advice: Advice) {
        self.may_be_huge = advice == Advice::LinuxHugepage;
        // SAFETY: The range is this chunk, and the advice is only about the size of its pages.
        _ = unsafe { madvise(self.base.as_ptr().cast(), BYTES, advice) };
    }

    /// Gives the system the whole pages within `bytes`.
    ///
    /// # Safety
    /// Those bytes are not in use.
    pub(super) unsafe fn release(&mut self, bytes: Range<usize>) {
        let page = rustix::param::page_size();
        let (start, end) = (bytes.start.next_multiple_of(page), bytes.end.min(BYTES) / page * page);
        if start < end {
            // Or the kernel would gather the chunk again, and fill the hole.
            if self.may_be_huge {
                self.advise(Advice::LinuxNoHugepage);
            }
            // SAFETY: The pages lie in this chunk, and their contents are not needed.
            _ = unsafe {
                madvise(self.base.add(start).as_ptr().cast(), end - start, Advice::LinuxDontNeed)
            };
        }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: The pool drops a chunk only when none of its blocks is in use.
        _ = unsafe { munmap(self.base.as_ptr().cast(), BYTES) };
    }
}
