//! One small hash table in one allocation, shared by counting references and copied on write.
//!
//! ```text
//! | entry n-1 ... entry 0 | header | a control byte for each bucket | the first 16 again |
//!                         ^ the pointer, with log2(n) in its low bits
//! ```
//!
//! So the pointer alone tells where a hash's control bytes and its likeliest entry lie, and both
//! loads can start at once. Probing is that of a Swiss table.
//!
//! # Safety
//! - The allocation has `layout(n)`, for the power of two `n` in its header, and lives while `refs` is
//!   not zero. Each `Segment` owns one count. Every bucket index is masked or checked against `n`.
//! - An entry is initialised exactly if its control byte is a tag. The repeated bytes equal the
//!   first, so a bucket that a group shows as full is full.
//! - Header, control bytes and entries are written only through `&mut self` after `unshare`, when no
//!   other `Segment` can reach them. References into it borrow from `self`.
//! - `room` counts the `EMPTY` buckets that may still be filled, which is never all of them, so every
//!   probe ends.
#![expect(unsafe_code, reason = "one allocation of two arrays, behind a tagged pointer")]

use super::group::{self, Buckets, DELETED, EMPTY, Group, WIDTH};
use super::{Guess, allocator};
use crate::allocation_bytes;
use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{fmt, slice};

/// The buckets of a full-sized segment: few enough to copy or rehash in microseconds.
pub(super) const BUCKETS: usize = 512;
/// The entries that go in that many buckets.
pub(super) const CAPACITY: usize = capacity_of(BUCKETS);

/// Of the header, which leaves four bits of its address free.
const ALIGN: usize = 16;
const CACHE_LINE_BYTES: usize = 64;

const fn capacity_of(buckets: usize) -> usize {
    buckets - (buckets / 32 * 3 + (buckets % 32).div_ceil(8))
}

struct Header {
    refs: AtomicU32,
    len: u32,
    room: u32,
    start: u32,
    /// How many leading bits its positions share.
    depth: u8,
    log_buckets: u8,
}

/// A part of a [`Table`](super::Table), which holds an aligned range of positions.
pub struct Segment<T> {
    /// The low bits are zero if the logarithm does not fit them.
    tagged: NonNull<u8>,
    owns: PhantomData<T>,
}

// SAFETY: It shares and drops its entries as an `Arc<[T]>` would.
unsafe impl<T: Send + Sync> Send for Segment<T> {}
// SAFETY: As above.
unsafe impl<T: Send + Sync> Sync for Segment<T> {}

impl<T> Segment<T> {
    /// With room for at least `capacity` entries.
    pub(super) fn new(start: u32, depth: u32, capacity: usize) -> Self {
        let buckets = (2..32).map(|log| 1 << log).find(|&buckets| capacity_of(buckets) >= capacity);
        Self::with_buckets(start, depth, buckets.expect("a segment holds fewer than 2^31 entries"))
    }

    fn with_buckets(start: u32, depth: u32, buckets: usize) -> Self {
        const { assert!(align_of::<T>() <= ALIGN && size_of::<T>() > 0) };
        let ((layout, offset), log) = (Self::layout(buckets), buckets.ilog2() as usize);
        let base = match buckets {
            BUCKETS => allocator::allocate(layout),
            // SAFETY: The layout has a header, so its size is not zero.
            _ => NonNull::new(unsafe { alloc::alloc(layout) }),
        };
        let base = base.unwrap_or_else(|| alloc::handle_alloc_error(layout));
        let (room, depth) = (capacity_of(buckets) as u32, depth as u8);
        let header = Header { refs: 1.into(), len: 0, room, start, depth, log_buckets: log as u8 };
        // SAFETY: The header and the control bytes lie at `offset`, and take more than `ALIGN` bytes.
        let tagged = unsafe {
            let at = base.add(offset);
            at.cast().write(header);
            at.add(size_of::<Header>()).write_bytes(EMPTY, buckets + WIDTH);
            at.add(if log < ALIGN { log } else { 0 })
        };
        Self { tagged, owns: PhantomData }
    }

    /// The allocation, and where the header lies in it.
    #[inline]
    fn layout(buckets: usize) -> (Layout, usize) {
        let entries = Layout::array::<T>(buckets);
        let rest = Layout::from_size_align(size_of::<Header>() + buckets + WIDTH, ALIGN);
        entries.and_then(|entries| entries.extend(rest?)).expect("a segment fits in memory")
    }

    pub(super) fn is_clone_of(&self, other: &Self) -> bool {
        self.tagged == other.tagged
    }

    #[inline(always)]
    fn base(&self) -> *mut u8 {
        self.tagged.as_ptr().map_addr(|address| address & !(ALIGN - 1))
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: It is initialised, and is not written while `self` is borrowed.
        unsafe { &*self.base().cast() }
    }

    #[inline(always)]
    pub(super) fn buckets(&self) -> usize {
        1 << match self.tagged.addr().get() % ALIGN {
            0 => {
                std::hint::cold_path();
                self.header().log_buckets.into()
            }
            log => log,
        }
    }

    #[inline(always)]
    fn controls(&self) -> *mut u8 {
        self.base().wrapping_add(size_of::<Header>())
    }

    /// Where the entry of `bucket` would lie.
    #[inline(always)]
    fn entry(&self, bucket: usize) -> *mut T {
        self.base().cast::<T>().wrapping_sub(bucket + 1)
    }

    /// The group that starts at `bucket`.
    ///
    /// # Safety
    /// `bucket` is less than `self.buckets()`.
    #[inline(always)]
    unsafe fn group(&self, bucket: usize) -> Group {
        // SAFETY: `WIDTH` more control bytes follow the last bucket's.
        Group(unsafe { self.controls().add(bucket).cast::<[u8; WIDTH]>().read() })
    }

    #[inline(always)]
    fn holds(&self, bucket: usize) -> bool {
        // The first test is the cheaper, and fails for a bucket that exists only if the bits are zero.
        let exists = bucket >> (self.tagged.addr().get() % ALIGN) == 0 || bucket < self.buckets();
        // SAFETY: The control byte is read only for a bucket that exists.
        exists && group::is_full(unsafe { *self.controls().add(bucket) })
    }

    /// The entry in `bucket`, if there is one.
    #[inline(always)]
    pub(super) fn get(&self, bucket: usize) -> Option<&T> {
        // SAFETY: The bucket is full.
        self.holds(bucket).then(|| unsafe { &*self.entry(bucket) })
    }

    /// The entry with this `hash` that `eq` accepts.
    #[inline(always)]
    pub fn find(&self, hash: u64, eq: impl FnMut(&T) -> bool) -> Option<&T> {
        self.locate(hash, eq).map(|(_, entry)| entry)
    }

    /// Like `find`, with the bucket.
    #[inline(always)]
    pub(super) fn locate(&self, hash: u64, mut eq: impl FnMut(&T) -> bool) -> Option<(usize, &T)> {
        let mut probe = Probe::new(hash, self.buckets());
        self.prefetch_entry(probe.at);
        loop {
            // SAFETY: A probe stays below the number of buckets.
            let group = unsafe { self.group(probe.at) };
            for bucket in group.matching(group::tag(hash)).map(|offset| probe.bucket(offset)) {
                // SAFETY: Its control byte is a tag.
                let entry = unsafe { &*self.entry(bucket) };
                if eq(entry) {
                    return Some((bucket, entry));
                }
            }
            if group.matching(EMPTY).any() {
                return None;
            }
            probe.advance();
        }
    }

    /// The first step of `locate`, which is nearly always its last. It has no loop.
    #[inline(always)]
    pub(super) fn guess(&self, hash: u64) -> Guess<(usize, &T)> {
        let probe = Probe::new(hash, self.buckets());
        self.prefetch_entry(probe.at);
        // SAFETY: A probe stays below the number of buckets.
        let group = unsafe { self.group(probe.at) };
        match group.matching(group::tag(hash)).next().map(|offset| probe.bucket(offset)) {
            // SAFETY: Its control byte is a tag.
            Some(bucket) => Guess::Likely((bucket, unsafe { &*self.entry(bucket) })),
            None if group.matching(EMPTY).any() => Guess::Missing,
            None => Guess::Unsure,
        }
    }

    /// Starts loading what a search for `hash` will read, and waits for none of it.
    #[inline]
    pub fn warm(&self, hash: u64) {
        let home = Probe::new(hash, self.buckets()).at;
        prefetch(self.controls().wrapping_add(home));
        self.prefetch_entry(home);
    }

    /// Most entries lie in the bucket where their search starts, or in the next.
    #[inline(always)]
    fn prefetch_entry(&self, bucket: usize) {
        let last_byte = self.entry(bucket).wrapping_add(1).cast::<u8>().wrapping_sub(1);
        prefetch(last_byte);
        if size_of::<T>() > CACHE_LINE_BYTES / 4 {
            prefetch(last_byte.wrapping_sub(CACHE_LINE_BYTES));
        }
    }

    /// The entries that may have this `hash`, each once, found without reading any of them.
    #[inline]
    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = &T> {
        let mut next = Some(Probe::new(hash, self.buckets()));
        let groups = std::iter::from_fn(move || {
            let probe = next.take()?;
            // SAFETY: A probe stays below the number of buckets.
            let group = unsafe { self.group(probe.at) };
            if !group.matching(EMPTY).any() {
                next.insert(probe).advance();
            }
            let found = group.matching(group::tag(hash)).below(self.buckets());
            Some(found.map(move |offset| probe.bucket(offset)))
        });
        groups.flatten().filter_map(|bucket| self.get(bucket))
    }

    /// Every entry, in no particular order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        // SAFETY: The bucket is full.
        self.full_buckets().map(|bucket| unsafe { &*self.entry(bucket) })
    }

    #[inline]
    fn full_buckets(&self) -> impl Iterator<Item = usize> + Clone {
        let (mut first, mut next, mut found) = (0, 0, Buckets(0));
        std::iter::from_fn(move || {
            while !found.any() && next < self.buckets() {
                // SAFETY: The bucket exists.
                found = unsafe { self.group(next) }.full().below(self.buckets());
                (first, next) = (next, next + WIDTH);
            }
            found.next().map(|offset| first + offset)
        })
    }

    /// The entries, unless a clone of the table still holds them.
    pub fn into_unshared(mut self) -> Option<impl Iterator<Item = T>> {
        let buckets = self.is_unique().then(|| 0..self.buckets())?;
        // SAFETY: It is unique, and stays so since the closure owns it.
        Some(buckets.filter_map(move |bucket| unsafe { self.take(bucket, DELETED) }))
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.header().len as usize
    }

    pub(super) fn start(&self) -> u32 {
        self.header().start
    }

    pub(super) fn depth(&self) -> u32 {
        self.header().depth.into()
    }

    /// How many positions it holds.
    pub(super) fn span(&self) -> u64 {
        1 << (32 - self.depth())
    }

    /// The first position of the next segment.
    pub(super) fn end(&self) -> Option<u32> {
        u32::try_from(u64::from(self.start()) + self.span()).ok()
    }

    /// Whether it must be rebuilt before it takes another entry. Tombstones count.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.header().room == 0
    }

    #[inline]
    pub(super) fn is_sparse(&self) -> bool {
        self.len() < self.buckets() / 5
    }

    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        allocation_bytes((size_of::<T>() + 1) * self.buckets() + size_of::<Header>() + WIDTH)
    }

    #[inline(always)]
    fn is_unique(&self) -> bool {
        self.header().refs.load(Ordering::Acquire) == 1
    }

    /// # Safety
    /// It is unique. The caller keeps the invariants.
    #[inline(always)]
    unsafe fn parts_mut(&mut self) -> (&mut Header, &mut [u8]) {
        let len = self.buckets() + WIDTH;
        // SAFETY: Both are initialised and lie apart, and no one else can reach them.
        unsafe { (&mut *self.base().cast(), slice::from_raw_parts_mut(self.controls(), len)) }
    }

    /// Moves the entry out of `bucket`, whose control byte becomes `free`.
    ///
    /// # Safety
    /// It is unique, and `free` is `EMPTY` or `DELETED`.
    #[inline]
    unsafe fn take(&mut self, bucket: usize, free: u8) -> Option<T> {
        // SAFETY: The bucket is full, and is marked as free before anything can read it again.
        self.holds(bucket).then(|| unsafe {
            let (header, controls) = self.parts_mut();
            (header.len, header.room) = (header.len - 1, header.room + u32::from(free == EMPTY));
            set_control(controls, bucket, free);
            self.entry(bucket).read()
        })
    }

    pub(super) fn check_invariants(&self) {
        // SAFETY: That many control bytes are initialised.
        let controls = unsafe { slice::from_raw_parts(self.controls(), self.buckets() + WIDTH) };
        let own = &controls[..self.buckets()];
        assert!(own.iter().cycle().zip(controls).all(|(first, again)| first == again));
        assert_eq!(own.iter().filter(|&&control| group::is_full(control)).count(), self.len());
        let taken = own.iter().filter(|&&control| control != EMPTY).count();
        assert_eq!(taken + self.header().room as usize, capacity_of(self.buckets()));
    }
}

impl<T: Clone> Segment<T> {
    /// Afterwards it is unique, with each entry in the bucket that it had.
    #[inline(always)]
    fn unshare(&mut self) {
        if !self.is_unique() {
            *self = self.copy();
        }
    }

    #[cold]
    fn copy(&self) -> Self {
        let mut copy = Self::with_buckets(self.start(), self.depth(), self.buckets());
        // SAFETY: The copy is unique and has as many buckets. Its control bytes are written last, so
        // if a `clone` panics, the entries before it are leaked and none is dropped.
        unsafe {
            for bucket in self.full_buckets() {
                copy.entry(bucket).write((*self.entry(bucket)).clone());
            }
            let (header, controls) = copy.parts_mut();
            (header.len, header.room) = (self.header().len, self.header().room);
            controls.copy_from_slice(slice::from_raw_parts(self.controls(), controls.len()));
        }
        copy
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, bucket: usize) -> Option<&mut T> {
        if !self.is_unique() {
            return self.get_mut_in_a_copy(bucket);
        }
        // SAFETY: It is unique, and the bucket is full.
        self.holds(bucket).then(|| unsafe { &mut *self.entry(bucket) })
    }

    #[cold]
    #[inline(never)]
    fn get_mut_in_a_copy(&mut self, bucket: usize) -> Option<&mut T> {
        *self = self.copy();
        self.get_mut(bucket)
    }

    /// Returns the entry's bucket. It panics if the segment is full.
    #[inline]
    pub(super) fn insert(&mut self, hash: u64, entry: T) -> usize {
        assert!(!self.is_full(), "room is made before an insertion");
        self.unshare();
        let mut probe = Probe::new(hash, self.buckets());
        // SAFETY: It is unique, a probe stays below the number of buckets, and the bucket is free.
        unsafe {
            let bucket = loop {
                match self.group(probe.at).free().next() {
                    Some(offset) => break probe.bucket(offset),
                    None => probe.advance(),
                }
            };
            self.entry(bucket).write(entry);
            let (header, controls) = self.parts_mut();
            header.len += 1;
            header.room -= u32::from(controls[bucket] == EMPTY);
            set_control(controls, bucket, group::tag(hash));
            bucket
        }
    }

    /// Moves every entry to the first or the second of `halves`, which are empty and full-sized.
    ///
    /// A bitmap tells the free buckets. Reading a group of control bytes would stall on the byte
    /// that has just been written, since neighbours stay neighbours.
    pub(super) fn deal(mut self, halves: &mut [Self; 2], place: impl Fn(&T) -> (u64, bool)) {
        self.unshare();
        assert!(self.len() <= CAPACITY);
        assert!(
            halves
                .iter()
                .all(|half| half.buckets() == BUCKETS && half.len() == 0 && half.is_unique())
        );
        let (mut taken, mut lens) = ([[0_u64; BUCKETS / 64]; 2], [0; 2]);
        let mut crowded = Vec::new();
        // SAFETY: It is unique. With no length it drops no entries, so each is read out only once.
        unsafe { self.parts_mut().0.len = 0 };
        for bucket in self.full_buckets() {
            // SAFETY: The bucket is full.
            let entry = unsafe { self.entry(bucket).read() };
            let (hash, is_second) = place(&entry);
            let (half, home) = (usize::from(is_second), hash as usize % BUCKETS);
            let word = &mut taken[half][home / 64];
            let offset = (!*word >> (home % 64)).trailing_zeros() as usize;
            if offset >= WIDTH {
                crowded.push((half, hash, entry));
                continue;
            }
            *word |= 1 << (home % 64 + offset);
            lens[half] += 1;
            // SAFETY: The half is unique. The bucket is free, lies in the same word of the bitmap as
            // `home` and so exists, and is in the first group of its search.
            unsafe {
                halves[half].entry(home + offset).write(entry);
                halves[half].controls().add(home + offset).write(group::tag(hash));
            }
        }
        for (half, len) in halves.iter_mut().zip(lens) {
            // SAFETY: It is unique. If `place` has panicked instead, the entries are leaked.
            let (header, controls) = unsafe { half.parts_mut() };
            (header.len, header.room) = (len, header.room - len);
            controls.copy_within(..WIDTH, BUCKETS);
        }
        crowded.into_iter().for_each(|(half, hash, entry)| _ = halves[half].insert(hash, entry));
    }

    #[inline]
    pub(super) fn remove(&mut self, bucket: usize) -> Option<T> {
        self.unshare();
        let mask = self.buckets() - 1;
        // SAFETY: It is unique, and both groups start at masked buckets.
        unsafe {
            let [before, after] = [bucket.wrapping_sub(WIDTH), bucket]
                .map(|first| self.group(first & mask).matching(EMPTY).0);
            // A search can have gone past the bucket only if it lies in a group with none empty.
            let run = before.leading_zeros() + after.trailing_zeros();
            self.take(bucket, if run as usize >= WIDTH { DELETED } else { EMPTY })
        }
    }

    pub(super) fn into_entries(mut self) -> impl Iterator<Item = T> {
        self.unshare();
        self.into_unshared().expect("a fresh copy is not shared")
    }
}

/// Sets the control byte of `bucket` and its repeats, of which a small segment has several.
#[inline(always)]
fn set_control(controls: &mut [u8], mut bucket: usize, control: u8) {
    let buckets = controls.len() - WIDTH;
    while let Some(byte) = controls.get_mut(bucket) {
        *byte = control;
        bucket += buckets;
    }
}

/// The groups in which a hash is looked for. The steps grow, and so reach every bucket.
#[derive(Clone, Copy)]
struct Probe {
    at: usize,
    step: usize,
    mask: usize,
}

impl Probe {
    #[inline(always)]
    fn new(hash: u64, buckets: usize) -> Self {
        Self { at: hash as usize & (buckets - 1), step: 0, mask: buckets - 1 }
    }

    #[inline(always)]
    fn bucket(self, offset: usize) -> usize {
        (self.at + offset) & self.mask
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.step += WIDTH;
        self.at = self.bucket(self.step);
    }
}

#[inline(always)]
pub(crate) fn prefetch(_address: *const u8) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse"))]
    // SAFETY: A prefetch reads nothing, and may be given any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
    #[cfg(all(target_arch = "aarch64", not(miri)))]
    // SAFETY: As above.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

impl<T> Clone for Segment<T> {
    #[inline]
    fn clone(&self) -> Self {
        // A count that wrapped would free the segment under its owners.
        if self.header().refs.fetch_add(1, Ordering::Relaxed) > u32::MAX / 2 {
            std::process::abort();
        }
        Self { tagged: self.tagged, owns: PhantomData }
    }
}

impl<T> Drop for Segment<T> {
    fn drop(&mut self) {
        if self.header().refs.fetch_sub(1, Ordering::Release) != 1 {
            return;
        }
        // A load, and not a fence, since ThreadSanitizer understands only that.
        self.header().refs.load(Ordering::Acquire);
        let (buckets, (layout, offset)) = (self.buckets(), Self::layout(self.buckets()));
        // SAFETY: This was the last owner. If an entry's `drop` panics, the rest are leaked.
        unsafe {
            if std::mem::needs_drop::<T>() && self.len() > 0 {
                self.full_buckets().for_each(|bucket| self.entry(bucket).drop_in_place());
            }
            match (buckets, self.base().sub(offset)) {
                (BUCKETS, base) => allocator::free(base, layout),
                (_, base) => alloc::dealloc(base, layout),
            }
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for Segment<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
