//! Makes a server's replies fit for the parser of the `redis` crate.
//!
//! That parser gives up the whole connection on a line that is not UTF-8, as an error is when it
//! quotes a binary key, and on a reply that nests deeply. It also takes a push inside a reply for a
//! part of it, after which each caller would get another's answer.

use super::socket::Socket;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const READ_BYTES: usize = 16 << 10;
/// Below the parser's limit of 100, at which its recursion could also use up a small stack.
const DEEPEST: usize = 32;
const TYPES: &[u8] = b"+-:$*%|~_,#!=(>";

pub(super) struct Sanitized {
    socket: Socket,
    input: Box<[u8]>,
    filter: Filter,
    /// How much of the filter's output has been read.
    taken: usize,
}

#[derive(Default)]
struct Filter {
    output: Vec<u8>,
    /// The start of a line whose end has not come.
    line: Vec<u8>,
    /// What is left of a string, with its line end.
    string_bytes: usize,
    /// How many elements each open aggregate still lacks, outermost first.
    open: Vec<usize>,
}

impl Sanitized {
    pub(super) fn new(socket: Socket) -> Self {
        Self { socket, input: vec![0; READ_BYTES].into(), filter: Filter::default(), taken: 0 }
    }
}

impl Filter {
    fn feed(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let [first, ..] = bytes {
            let part;
            if self.string_bytes > 0 {
                (part, bytes) = bytes.split_at(self.string_bytes.min(bytes.len()));
                self.emit(part);
                self.string_bytes -= part.len();
                if self.string_bytes == 0 {
                    self.end_element();
                }
            } else if self.line.is_empty() && !TYPES.contains(first) {
                // This is not Redis, as the parser will say.
                self.output.extend_from_slice(bytes);
                break;
            } else {
                let end = bytes.iter().position(|&byte| byte == b'\n');
                (part, bytes) = bytes.split_at(end.map_or(bytes.len(), |end| end + 1));
                self.line.extend_from_slice(part);
                if self.line.ends_with(b"\r\n") {
                    let mut line = std::mem::take(&mut self.line);
                    self.take_line(&line)?;
                    line.clear();
                    self.line = line;
                }
            }
        }
        Ok(())
    }

    fn take_line(&mut self, line: &[u8]) -> io::Result<()> {
        let (kind, text) = (line[0], &line[1..line.len() - 2]);
        // A nil has the length -1.
        let length = || str::from_utf8(text).ok()?.parse::<usize>().ok();
        let elements = match kind {
            b'>' if !self.open.is_empty() => {
                return Err(io::Error::new(io::ErrorKind::InvalidData, "a push inside a reply"));
            }
            b'*' | b'~' | b'>' => length(),
            b'%' => length().map(|pairs| pairs.saturating_mul(2)),
            b'|' => length().map(|pairs| pairs.saturating_mul(2).saturating_add(1)),
            _ => None,
        };
        if let Some(elements @ 1..) = elements {
            let is_too_deep = self.open.len() == DEEPEST;
            self.emit(if is_too_deep { b"-ERR the reply nests too deeply\r\n" } else { line });
            self.open.push(elements);
            return Ok(());
        }
        match kind {
            b'-' => self.emit(String::from_utf8_lossy(line).as_bytes()),
            // The type of a big number depends on the features of the `redis` crate.
            b'+' | b'(' if kind == b'(' || str::from_utf8(text).is_err() => {
                self.emit(&[format!("${}\r\n", text.len()).as_bytes(), &line[1..]].concat());
            }
            _ => self.emit(line),
        }
        match matches!(kind, b'$' | b'=' | b'!').then(length).flatten() {
            Some(length) => self.string_bytes = length.saturating_add(2),
            None => self.end_element(),
        }
        Ok(())
    }

    fn emit(&mut self, bytes: &[u8]) {
        if self.open.len() <= DEEPEST {
            self.output.extend_from_slice(bytes);
        }
    }

    fn end_element(&mut self) {
        while let Some(left) = self.open.last_mut() {
            *left -= 1;
            if *left > 0 {
                return;
            }
            self.open.pop();
        }
    }
}

impl AsyncRead for Sanitized {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { socket, input, filter, taken } = self.get_mut();
        while *taken == filter.output.len() {
            filter.output.clear();
            *taken = 0;
            let mut input = ReadBuf::new(input);
            ready!(socket.as_mut().poll_read(context, &mut input))?;
            if input.filled().is_empty() {
                return Poll::Ready(Ok(()));
            }
            filter.feed(input.filled())?;
        }
        let ready = &filter.output[*taken..];
        let part = &ready[..ready.len().min(buffer.remaining())];
        buffer.put_slice(part);
        *taken += part.len();
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Sanitized {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.socket.as_mut().poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.as_mut().poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.as_mut().poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::{DEEPEST, Filter};

    #[track_caller]
    fn assert_becomes(input: &[u8], expected: &[u8]) {
        for step in 1..=input.len() {
            let mut filter = Filter::default();
            input.chunks(step).for_each(|chunk| filter.feed(chunk).unwrap());
            assert_eq!(filter.output, expected, "in steps of {step}");
            assert!(filter.open.is_empty() && filter.line.is_empty() && filter.string_bytes == 0);
        }
    }

    #[test]
    fn sound_replies_pass_unchanged_however_they_are_split() {
        let replies = b"*3\r\n$6\r\n\r\n-\xff\r\n\r\n$-1\r\n%1\r\n+caf\xc3\xa9\r\n*0\r\n\
            |1\r\n+a\r\n:1\r\n,1.5\r\n>2\r\n$0\r\n\r\n_\r\n*-1\r\n";
        assert_becomes(replies, replies);
    }

    #[test]
    fn binary_lines_become_text_or_strings() {
        assert_becomes(
            b"*2\r\n-ERR \xff\r\n+\xff\r\n",
            b"*2\r\n-ERR \xef\xbf\xbd\r\n$1\r\n\xff\r\n",
        );
    }

    #[test]
    fn what_nests_too_deeply_becomes_an_error() {
        let nested = |depth, core: &str| "*1\r\n".repeat(depth) + core + ":7\r\n";
        let error = nested(DEEPEST, "-ERR the reply nests too deeply\r\n");
        assert_becomes(nested(DEEPEST + 3, "$1\r\na\r\n").as_bytes(), error.as_bytes());
    }

    #[test]
    fn a_push_inside_a_reply_ends_the_connection() {
        assert!(Filter::default().feed(b"*2\r\n>2\r\n").is_err());
    }
}
