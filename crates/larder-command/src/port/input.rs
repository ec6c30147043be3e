//! Bytes that a client has sent and that have not run yet.

/// `bytes[start..end]` is unread, and what follows is room. It grows only when it is full, so its
/// size follows the bytes that arrive and not the lengths that they declare.
#[derive(Default)]
pub(super) struct Input {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
}

const FIRST_BYTES: usize = 1 << 10;
/// The most that is kept while nothing is unread, and the most that is added at once.
const KEPT_BYTES: usize = 256 << 10;

impl Input {
    pub(super) fn unread(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    pub(super) fn consume(&mut self, count: usize) {
        self.start += count;
        if self.start == self.end {
            (self.start, self.end) = (0, 0);
            if self.bytes.len() > KEPT_BYTES {
                self.bytes = Vec::new();
            }
        }
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.bytes.capacity()
    }

    /// Frees a buffer that has grown and is empty.
    pub(super) fn shrink(&mut self) {
        if self.end == 0 && self.bytes.capacity() > FIRST_BYTES {
            self.bytes = Vec::new();
        }
    }

    /// Where the next bytes go. It is empty only if the buffer is full, and `may_grow` refuses the
    /// bytes that it would take more.
    pub(super) fn room(&mut self, may_grow: impl FnOnce(usize) -> bool) -> &mut [u8] {
        if self.end == self.bytes.len() {
            // Moving no more than was consumed keeps the work linear.
            if self.start >= self.end - self.start {
                self.bytes.copy_within(self.start..self.end, 0);
                (self.start, self.end) = (0, self.end - self.start);
            }
            let (len, capacity) = (self.bytes.len(), self.bytes.capacity());
            let wanted = len.max(self.end + len.clamp(FIRST_BYTES, KEPT_BYTES));
            // Doubling would reserve twice what the longest value needs.
            let grown =
                if wanted > capacity { wanted.max(capacity + capacity / 8) } else { capacity };
            if grown == capacity || may_grow(grown - capacity) || capacity == 0 {
                self.bytes.reserve_exact(grown - len);
                self.bytes.resize(wanted, 0);
            }
        }
        &mut self.bytes[self.end..]
    }

    /// Notes that `count` bytes were put in [`room`](Self::room).
    pub(super) fn fill(&mut self, count: usize) {
        self.end += count;
    }
}
