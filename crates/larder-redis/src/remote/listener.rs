//! The receiving end of a subscription.

use super::Remote;
use super::subscriber::Membership;
use crate::Result;
use larder::{Blob, ToBytes};
use std::fmt;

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

/// What a [`Listener`] hears.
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

/// A subscription, which ends when this is dropped. It keeps its [`Remote`] open.
pub(crate) struct Listener {
    pub(super) source: Source,
    pub(super) remote: Remote,
}

pub(super) enum Source {
    Network(Membership),
    #[cfg(feature = "in-process")]
    InProcess(larder::Subscription),
}

impl Listener {
    /// Waits for the next notice. Dropping the future loses nothing.
    pub(crate) async fn next(&mut self) -> Result<Notice> {
        match &mut self.source {
            Source::Network(membership) => Ok(membership.next().await),
            #[cfg(feature = "in-process")]
            Source::InProcess(subscription) => super::in_process::next_notice(subscription).await,
        }
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener").field("remote", &self.remote).finish_non_exhaustive()
    }
}
