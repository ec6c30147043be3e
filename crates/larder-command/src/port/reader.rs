//! The port's parser, for a server of your own.

use super::input::Input;
use super::request::{Parser, ProtocolError, RequestLimits};
use std::fmt;

/// Finds the commands in a client's bytes, in RESP or inline, however the bytes are cut.
///
/// It has a [`Port`](crate::Port)'s limits on one command, and keeps all that is pushed until it is
/// taken.
///
/// # Examples
/// ```
/// let mut reader = larder_command::RequestReader::new();
/// reader.push(b"*2\r\n$3\r\nGET\r\n");
/// assert_eq!(reader.next_request()?, None);
/// reader.push(b"$1\r\nk\r\n");
/// assert_eq!(reader.next_request()?.unwrap(), [&b"GET"[..], b"k"]);
/// # Ok::<(), larder_command::ProtocolError>(())
/// ```
#[derive(Default)]
pub struct RequestReader {
    input: Input,
    parser: Parser,
}

impl RequestReader {
    /// A reader that has had no bytes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the next bytes from the client.
    pub fn push(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let room = self.input.room(|_| true);
            let count = room.len().min(bytes.len());
            room[..count].copy_from_slice(&bytes[..count]);
            self.input.fill(count);
            bytes = &bytes[count..];
        }
    }

    /// The name and arguments of the next command, or `None` until all of it has been pushed.
    ///
    /// # Errors
    /// If the next bytes are no command. Nothing after them can be read.
    pub fn next_request(&mut self) -> Result<Option<Vec<Vec<u8>>>, ProtocolError> {
        loop {
            let parsed = self.parser.parse(self.input.unread(), RequestLimits::AUTHENTICATED)?;
            let Some((words, bytes)) = parsed.map(|request| {
                (Vec::from_iter(request.words.into_iter().map(<[u8]>::to_vec)), request.bytes)
            }) else {
                return Ok(None);
            };
            self.input.consume(bytes);
            if !words.is_empty() {
                return Ok(Some(words));
            }
        }
    }
}

impl fmt::Debug for RequestReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RequestReader").field("unread_bytes", &self.input.unread().len()).finish()
    }
}
