//! A published message.

use crate::Blob;
use larder_collections::blob;

/// What was published.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Where it was published.
    pub channel: Blob,
    /// What it says.
    pub payload: Blob,
    /// The pattern through which it came, if it did not come by name.
    pub pattern: Option<Blob>,
}

impl Message {
    /// A message on `channel`, which came through `pattern` if there is one.
    pub fn new(channel: Blob, payload: Blob, pattern: Option<Blob>) -> Self {
        Self { channel, payload, pattern }
    }

    pub(super) fn payload_bytes(&self) -> usize {
        self.channel.len() + self.payload.len()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        blob::heap_bytes(&self.channel) + blob::heap_bytes(&self.payload)
    }
}
