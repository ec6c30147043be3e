//! A part of a file that is mapped into memory. This is the crate's only `unsafe`.
//!
//! # Safety
//! The mapping is only ever written, through a raw pointer and within bounds that are checked. No
//! reference to it is made, so it does no harm if the kernel or another program changes its bytes.
//!
//! A write to a page that the file system cannot back raises `SIGBUS`. So the blocks are allocated
//! before they are mapped, and only on file systems that overwrite a block in place: one that
//! copies on write needs new room for every write. The log is cut only once its window is gone, and
//! the directory's lock keeps other stores from cutting it. What can still raise the signal is a file
//! system that shuts itself down, or another program that cuts the file. Either ends the process as a
//! kill would, and corrupts no memory.

use super::Window;
use memmap2::{Advice, MmapOptions, MmapRaw};
use rustix::fs::{FallocateFlags, FsWord, fallocate, fstatfs};
use std::{fs, io, ptr};

/// Making a window costs a few system calls, and a sync also writes its unused part.
const WINDOW_BYTES: usize = 256 << 10;

/// The magic numbers of ext4 and tmpfs. XFS is not here, since it shares blocks with a file's copies.
const OVERWRITE_IN_PLACE: [FsWord; 2] = [0xEF53, 0x0102_1994];

pub(super) struct Mapped {
    map: MmapRaw,
    start: u64,
}

impl Mapped {
    pub(super) fn new(file: &fs::File, start: u64) -> io::Result<Self> {
        if !OVERWRITE_IN_PLACE.contains(&fstatfs(file)?.f_type) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        fallocate(file, FallocateFlags::empty(), start, WINDOW_BYTES as u64)?;
        let map = MmapOptions::new().offset(start).len(WINDOW_BYTES).map_raw(file)?;
        // This takes the page faults here, under no stripe's lock, and reports a failure as an error.
        map.advise(Advice::PopulateWrite).map_err(|error| match error.kind() {
            // Linux has it since 5.14.
            io::ErrorKind::InvalidInput => io::ErrorKind::Unsupported.into(),
            _ => error,
        })?;
        Ok(Self { map, start })
    }
}

impl Window for Mapped {
    fn end(&self) -> u64 {
        self.start + self.map.len() as u64
    }

    fn write(&mut self, at: u64, bytes: &[u8]) {
        let is_within = (self.start..=self.end()).contains(&at);
        assert!(is_within && bytes.len() as u64 <= self.end() - at, "a write leaves its window");
        // SAFETY: the check above keeps the target within the mapping, which lives as long as `self`.
        // `bytes` cannot overlap it, since no reference to the mapping is ever made.
        unsafe {
            let target = self.map.as_mut_ptr().add((at - self.start) as usize);
            ptr::copy_nonoverlapping(bytes.as_ptr(), target, bytes.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Read;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    /// The temporary directory may lie on any file system, and this one is a tmpfs.
    fn file() -> fs::File {
        tempfile::tempfile_in("/dev/shm").unwrap()
    }

    #[test]
    fn writes_at_any_offset_reach_the_file() {
        let (mut file, mut model, mut rng) = (file(), Vec::new(), fastrand::Rng::with_seed(1));
        for start in [0, 4_095, 70_001] {
            let mut window = Mapped::new(&file, start).unwrap();
            model.resize(window.end() as usize, 0);
            for len in (0..200).chain([WINDOW_BYTES / 2]) {
                let last = model.len() - len;
                let at = [start as usize, last, rng.usize(start as usize..=last)][len % 3];
                model[at..][..len].fill(rng.u8(..));
                window.write(at as u64, &model[at..][..len]);
            }
        }
        let mut stored = Vec::new();
        file.read_to_end(&mut stored).unwrap();
        assert!(stored == model);
    }

    #[test]
    fn a_write_outside_the_window_is_refused() {
        let mut window = Mapped::new(&file(), 100).unwrap();
        for at in [99, window.end() - 1, window.end() + 1, u64::MAX] {
            assert!(catch_unwind(AssertUnwindSafe(|| window.write(at, b"ab"))).is_err(), "{at}");
        }
    }

    #[test]
    fn another_file_system_is_not_mapped() {
        let refusal = Mapped::new(&fs::File::open("/proc/self/status").unwrap(), 0).err();
        assert_eq!(refusal.map(|error| error.kind()), Some(io::ErrorKind::Unsupported));
    }
}
