//! Replies that have not been sent yet, in RESP.

use crate::{Protocol, Reply, format_double};
use larder::Blob;
use std::collections::VecDeque;

/// Replies gather up to this size before they are sent, and longer values are sent in place.
const BATCH_BYTES: usize = 64 << 10;

/// The bytes of `sealed` and then of `open`, less the first `sent`.
#[derive(Default)]
pub(super) struct Output {
    sealed: VecDeque<Blob>,
    open: Vec<u8>,
    sent: usize,
}

impl Output {
    /// Whether more replies should wait until these have gone.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.open.len() >= BATCH_BYTES || !self.sealed.is_empty()
    }

    /// The next bytes to send. There are none only if everything has been sent.
    pub(super) fn front(&self) -> &[u8] {
        &self.sealed.front().map_or(&self.open[..], Blob::as_bytes)[self.sent..]
    }

    /// Notes that `count` bytes of [`front`](Self::front) have been sent.
    pub(super) fn advance(&mut self, count: usize) {
        self.sent += count;
        if self.front().is_empty() {
            self.sent = 0;
            if self.sealed.pop_front().is_none() {
                self.open.clear();
                self.open.shrink_to(2 * BATCH_BYTES);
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
                self.open.extend_from_slice(b"txt:");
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
        }
    }

    #[inline]
    fn line(&mut self, mark: u8, text: &[u8]) {
        self.open.push(mark);
        self.open.extend_from_slice(text);
        self.open.extend_from_slice(b"\r\n");
    }

    /// A host's command can build a status by hand, so line ends are taken out here too.
    fn text(&mut self, mark: u8, text: &[u8]) {
        let spaced = |&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte };
        self.open.push(mark);
        self.open.extend(text.iter().map(spaced));
        self.open.extend_from_slice(b"\r\n");
    }

    #[inline]
    fn number(&mut self, mark: u8, number: impl itoa::Integer) {
        self.line(mark, itoa::Buffer::new().format(number).as_bytes());
    }

    #[inline]
    fn bulk(&mut self, bytes: &Blob) {
        match u8::try_from(bytes.len()) {
            Ok(len @ ..10) => self.open.extend_from_slice(&[b'$', b'0' + len, b'\r', b'\n']),
            _ => self.number(b'$', bytes.len()),
        }
        self.body(bytes);
    }

    #[inline]
    fn body(&mut self, bytes: &Blob) {
        if bytes.len() < BATCH_BYTES {
            self.open.extend_from_slice(bytes);
        } else {
            self.sealed.extend([Blob::from(&self.open[..]), bytes.clone()]);
            self.open.clear();
        }
        self.open.extend_from_slice(b"\r\n");
    }
}
