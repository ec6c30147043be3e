//! Replies that have not been sent yet, in RESP.

use crate::{Protocol, Reply, format_double};
use larder::Blob;
use std::collections::VecDeque;

/// Replies gather up to this size before they are sent, and longer values are sent in place.
const BATCH_BYTES: usize = 64 << 10;

/// The bytes of `chunks` and then of `buffer`, less the first `sent`.
#[derive(Default)]
pub(super) struct Output {
    chunks: VecDeque<Blob>,
    chunk_bytes: usize,
    buffer: Vec<u8>,
    sent: usize,
}

impl Output {
    /// Whether more replies should wait until these have gone.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.buffer.len() >= BATCH_BYTES || !self.chunks.is_empty()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.buffer.is_empty() && self.chunks.is_empty()
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.chunk_bytes + self.buffer.capacity()
    }

    /// Frees a buffer that has grown and is empty.
    pub(super) fn shrink(&mut self) {
        if self.buffer.is_empty() {
            self.buffer.shrink_to(1 << 10);
        }
    }

    /// The next bytes to send. There are none only if everything has been sent.
    pub(super) fn front(&self) -> &[u8] {
        &self.chunks.front().map_or(&self.buffer[..], Blob::as_bytes)[self.sent..]
    }

    /// Notes that `count` bytes of [`front`](Self::front) have been sent.
    pub(super) fn advance(&mut self, count: usize) {
        self.sent += count;
        if self.front().is_empty() {
            self.sent = 0;
            if let Some(chunk) = self.chunks.pop_front() {
                self.chunk_bytes -= chunk.len();
            } else {
                self.chunks.shrink_to(16);
                self.buffer.clear();
                self.buffer.shrink_to(2 * BATCH_BYTES);
            }
        }
    }

    pub(super) fn push(&mut self, reply: &Reply, protocol: Protocol) {
        let resp3 = protocol == Protocol::Resp3;
        match reply {
            Reply::Nil | Reply::NilArray if resp3 => self.line(b'_', b""),
            Reply::Nil => self.line(b'$', b"-1"),
            Reply::NilArray => self.line(b'*', b"-1"),
            Reply::Status(text) => self.text(b'+', text),
            Reply::Error(text) => self.text(b'-', text),
            Reply::Integer(number) => self.number(b':', *number),
            Reply::Double(number) if resp3 => self.line(b',', &format_double(*number)),
            Reply::Double(number) => self.bulk(&format_double(*number)),
            Reply::Bool(truth) if resp3 => self.line(b'#', if *truth { b"t" } else { b"f" }),
            Reply::Bool(truth) => self.number(b':', u8::from(*truth)),
            Reply::Text(text) if resp3 => {
                self.number(b'=', "txt:".len() + text.len());
                self.buffer.extend_from_slice(b"txt:");
                self.body(text);
            }
            Reply::Bulk(bytes) | Reply::Text(bytes) => self.bulk(bytes),
            Reply::Set(items) if resp3 => self.items(b'~', items, protocol),
            Reply::Push(items) if resp3 => self.items(b'>', items, protocol),
            Reply::Array(items) | Reply::Set(items) | Reply::Push(items) => {
                self.items(b'*', items, protocol);
            }
            Reply::Map(pairs) => {
                let (mark, count) =
                    if resp3 { (b'%', pairs.len()) } else { (b'*', 2 * pairs.len()) };
                self.number(mark, count);
                for (name, value) in pairs {
                    self.push(name, protocol);
                    self.push(value, protocol);
                    self.end_chunk_if_long();
                }
            }
            Reply::Several(replies) => replies.iter().for_each(|reply| self.push(reply, protocol)),
        }
    }

    fn items(&mut self, mark: u8, items: &[Reply], protocol: Protocol) {
        self.number(mark, items.len());
        for item in items {
            match item {
                Reply::Bulk(bytes) => self.bulk(bytes),
                other => self.push(other, protocol),
            }
            self.end_chunk_if_long();
        }
    }

    /// Keeps a long reply in chunks, which are freed as they are sent and never reallocated.
    #[inline]
    fn end_chunk_if_long(&mut self) {
        if self.buffer.len() >= BATCH_BYTES {
            self.end_chunk();
        }
    }

    fn end_chunk(&mut self) {
        self.chunk_bytes += self.buffer.len();
        self.chunks.push_back(self.buffer[..].into());
        self.buffer.clear();
    }

    #[inline]
    fn line(&mut self, mark: u8, text: &[u8]) {
        self.buffer.push(mark);
        self.buffer.extend_from_slice(text);
        self.buffer.extend_from_slice(b"\r\n");
    }

    /// A host's command can build a status by hand, so line ends are taken out here too.
    fn text(&mut self, mark: u8, text: &[u8]) {
        let spaced = |&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte };
        self.buffer.push(mark);
        self.buffer.extend(text.iter().map(spaced));
        self.buffer.extend_from_slice(b"\r\n");
    }

    #[inline]
    fn number(&mut self, mark: u8, number: impl itoa::Integer) {
        self.line(mark, itoa::Buffer::new().format(number).as_bytes());
    }

    #[inline]
    fn bulk(&mut self, bytes: &Blob) {
        match u8::try_from(bytes.len()) {
            Ok(len @ ..10) => self.buffer.extend_from_slice(&[b'$', b'0' + len, b'\r', b'\n']),
            _ => self.number(b'$', bytes.len()),
        }
        self.body(bytes);
    }

    #[inline]
    fn body(&mut self, bytes: &Blob) {
        if bytes.len() < BATCH_BYTES {
            self.buffer.extend_from_slice(bytes);
        } else {
            self.end_chunk();
            self.chunk_bytes += bytes.len();
            self.chunks.push_back(bytes.clone());
        }
        self.buffer.extend_from_slice(b"\r\n");
    }
}
