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

    /// Where the next bytes go. It is never empty.
    pub(super) fn room(&mut self) -> &mut [u8] {
        if self.end == self.bytes.len() {
            // Moving no more than was consumed keeps the work linear.
            if self.start >= self.end - self.start {
                self.bytes.copy_within(self.start..self.end, 0);
                (self.start, self.end) = (0, self.end - self.start);
            }
            let wanted = self.end + self.bytes.len().clamp(FIRST_BYTES, KEPT_BYTES);
            self.bytes.resize(wanted.max(self.bytes.len()), 0);
        }
        &mut self.bytes[self.end..]
    }

    /// Notes that `count` bytes were put in [`room`](Self::room).
    pub(super) fn fill(&mut self, count: usize) {
        self.end += count;
    }
}
