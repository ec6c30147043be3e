//! Finding a command in a client's bytes.
//!
//! General RESP codecs build a tree of frames, start again when one is incomplete, and know no
//! inline commands. This one borrows the words and resumes where it stopped.

use crate::number::parse_integer;
use crate::split_line;
use crate::table::Words;
use std::fmt;
use std::ops::Range;

const MAX_LINE_BYTES: usize = 64 << 10;
/// A mark, a sign, 19 digits and a line end.
const MAX_HEADER_BYTES: usize = 23;

/// How large a command may be.
#[derive(Clone, Copy)]
pub(super) struct RequestLimits {
    words: i64,
    word_bytes: i64,
}

impl RequestLimits {
    pub(super) const AUTHENTICATED: Self =
        Self { words: 1 + 1_000_000, word_bytes: larder::MAX_VALUE_BYTES as i64 };
    /// Enough to give a password.
    pub(super) const UNAUTHENTICATED: Self = Self { words: 10, word_bytes: 16 << 10 };
}

/// Why a client's bytes are no command, so that its connection must end.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProtocolError {
    /// A web page can make a browser post commands to loopback, so HTTP gets no further.
    Http,
    /// A frame breaks RESP's rules or is past a limit, as the text says.
    Malformed(String),
}

impl fmt::Display for ProtocolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Http => f.write_str("Protocol error: the client speaks HTTP"),
            Self::Malformed(cause) => write!(f, "Protocol error: {cause}"),
        }
    }
}

impl std::error::Error for ProtocolError {}

fn malformed(cause: impl Into<String>) -> ProtocolError {
    ProtocolError::Malformed(cause.into())
}

/// A whole command. One with no words is to be ignored.
pub(super) struct Request<'a> {
    pub(super) words: Words<'a>,
    /// How much of the input it took.
    pub(super) bytes: usize,
}

/// What is known of the command at the start of the input.
#[derive(Default)]
pub(super) struct Parser {
    examined: usize,
    /// The number of words, once the array's header has been read.
    declared: Option<usize>,
    spans: Vec<Range<usize>>,
    /// The words of an inline command, which differ from its bytes by their quoting.
    unquoted: Vec<Vec<u8>>,
}

impl Parser {
    pub(super) fn memory_bytes(&self) -> usize {
        self.spans.capacity() * size_of::<Range<usize>>()
    }

    /// Frees what the last command has left.
    pub(super) fn shrink(&mut self) {
        const KEPT_SPANS: usize = 64;
        self.unquoted = Vec::new();
        if self.spans.is_empty() {
            self.spans.shrink_to(KEPT_SPANS);
        }
    }

    /// The first command, or `None` until more has been appended to `input`.
    #[inline]
    pub(super) fn parse<'a>(
        &'a mut self,
        input: &'a [u8],
        limits: RequestLimits,
    ) -> Result<Option<Request<'a>>, ProtocolError> {
        match input.first() {
            None => Ok(None),
            Some(b'*') => self.array(input, limits),
            Some(_) => self.inline(input),
        }
    }

    #[inline]
    fn array<'a>(
        &mut self,
        input: &'a [u8],
        limits: RequestLimits,
    ) -> Result<Option<Request<'a>>, ProtocolError> {
        let declared = match self.declared {
            Some(declared) => declared,
            None => {
                let allowed = i64::MIN..limits.words + 1;
                let Some((count, end)) = header(input, allowed, "multibulk")? else {
                    return Ok(None);
                };
                self.examined = end;
                *self.declared.insert(count)
            }
        };
        while self.spans.len() < declared {
            let rest = &input[self.examined..];
            match rest.first() {
                None => return Ok(None),
                Some(b'$') => {}
                Some(other) => {
                    return Err(malformed(format!("expected '$', got '{}'", other.escape_ascii())));
                }
            }
            let Some((len, start)) = header(rest, 0..limits.word_bytes + 1, "bulk")? else {
                return Ok(None);
            };
            match rest.get(start + len..start + len + 2) {
                None => return Ok(None),
                Some(b"\r\n") => {}
                Some(_) => return Err(malformed("a bulk string does not end at its length")),
            }
            let start = self.examined + start;
            self.spans.push(start..start + len);
            self.examined = start + len + 2;
        }
        let words = self.spans.drain(..).map(|span| &input[span]).collect();
        self.spans.shrink_to(1_024);
        self.declared = None;
        Ok(Some(Request { words, bytes: std::mem::take(&mut self.examined) }))
    }

    fn inline(&mut self, input: &[u8]) -> Result<Option<Request<'_>>, ProtocolError> {
        let found = memchr::memchr(b'\n', &input[self.examined..]);
        self.examined = found.map_or(input.len(), |at| self.examined + at);
        let line = &input[..self.examined];
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if line.len() > MAX_LINE_BYTES {
            return Err(malformed("too big inline request"));
        }
        if found.is_none() {
            return Ok(None);
        }
        if is_http(line) {
            return Err(ProtocolError::Http);
        }
        self.unquoted = split_line(line).map_err(|_| malformed("unbalanced quotes in request"))?;
        let words = self.unquoted.iter().map(Vec::as_slice).collect();
        Ok(Some(Request { words, bytes: std::mem::take(&mut self.examined) + 1 }))
    }
}

/// The length in a line such as `$5`, and where that line ends. A negative one counts as 0.
#[inline]
fn header(
    input: &[u8],
    allowed: Range<i64>,
    what: &str,
) -> Result<Option<(usize, usize)>, ProtocolError> {
    let (length, end) = match *input {
        [_, ones @ b'0'..=b'9', b'\r', b'\n', ..] => (Some(i64::from(ones - b'0')), 4),
        [_, tens @ b'1'..=b'9', ones @ b'0'..=b'9', b'\r', b'\n', ..] => {
            (Some(i64::from((tens - b'0') * 10 + (ones - b'0'))), 5)
        }
        _ => match input.iter().take(MAX_HEADER_BYTES).position(|&byte| byte == b'\n') {
            Some(at) => (input[1..at].strip_suffix(b"\r").and_then(parse_integer), at + 1),
            None if input.len() < MAX_HEADER_BYTES => return Ok(None),
            None => (None, 0),
        },
    };
    match length.filter(|length| allowed.contains(length)) {
        Some(length) => Ok(Some((length.max(0) as usize, end))),
        None => Err(malformed(format!("invalid {what} length"))),
    }
}

/// Whether `line` is a request line, or the header that every request has.
fn is_http(line: &[u8]) -> bool {
    let mut words = line.split(|&byte| byte == b' ');
    match [words.next(), words.next(), words.next()] {
        [Some(first), ..] if first.eq_ignore_ascii_case(b"host:") || first == b"POST" => true,
        [Some(method), Some(target), Some(version)] if version.starts_with(b"HTTP/") => {
            method == b"CONNECT" || [&b"/"[..], b"*", b"http"].iter().any(|s| target.starts_with(s))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RequestReader;
    use proptest::collection::vec;
    use proptest::prelude::*;

    /// The commands in `bytes`, which arrive `step` at a time, and why the connection would end.
    fn split(bytes: &[u8], step: usize) -> (Vec<Vec<Vec<u8>>>, Option<ProtocolError>) {
        let (mut reader, mut found) = (RequestReader::new(), Vec::new());
        for piece in bytes.chunks(step) {
            reader.push(piece);
            while let Some(request) = reader.next_request().transpose() {
                match request {
                    Ok(words) => found.push(words),
                    Err(error) => return (found, Some(error)),
                }
            }
        }
        (found, None)
    }

    proptest! {
        #[test]
        fn commands_are_the_same_however_they_are_cut(
            sent in vec((any::<bool>(), vec(vec(any::<u8>(), 0..120), 0..5)), 0..20),
            step in 1..2_000_usize,
        ) {
            let mut bytes = Vec::new();
            for (inline, words) in &sent {
                if *inline {
                    words.iter().for_each(|word| bytes.extend((crate::quote(word) + " ").bytes()));
                    bytes.extend(b"\r\n");
                    continue;
                }
                bytes.extend(format!("*{}\r\n", words.len()).bytes());
                for word in words {
                    bytes.extend([format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat());
                }
            }
            let words = sent.into_iter().map(|(_, words)| words).filter(|words| !words.is_empty()).collect();
            prop_assert_eq!(split(&bytes, step), (words, None));
        }

        #[test]
        fn noise_has_one_meaning_however_it_is_cut(noise in "([*$][-0-3]{0,2}\r?\n|[a\"]|\r\n){0,12}") {
            prop_assert_eq!(split(noise.as_bytes(), 1), split(noise.as_bytes(), usize::MAX));
        }
    }

    #[test]
    fn the_limits_are_exact() {
        let refusal = |text: &str| split(text.as_bytes(), usize::MAX).1;
        assert_eq!(refusal("*1000001\r\n$536870912\r\n"), None);
        assert_eq!(refusal("*1000002\r\n"), Some(malformed("invalid multibulk length")));
        assert_eq!(refusal("*1\r\n$536870913\r\n"), Some(malformed("invalid bulk length")));
        assert_eq!(refusal(&("a".repeat(65_536) + "\r\n")), None);
        assert_eq!(refusal(&"a".repeat(65_537)), Some(malformed("too big inline request")));
    }
}
