//! What is listened to, and what is heard.

use larder::{Blob, ToBytes};

/// What to listen to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    Channel(Blob),
    /// The channels that match a glob.
    Pattern(Blob),
}

impl Topic {
    pub(crate) fn channel(name: impl ToBytes) -> Self {
        Self::Channel(name.to_blob())
    }

    pub(crate) fn pattern(glob: impl ToBytes) -> Self {
        Self::Pattern(glob.to_blob())
    }
}

/// What a listener hears.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Notice {
    Message {
        channel: Blob,
        payload: Blob,
        pattern: Option<Blob>,
    },
    /// Messages may be missing here, because the connection was lost or the listener fell behind.
    /// The subscription is in force again.
    Gap,
}
