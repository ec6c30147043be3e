//! The receiving end of a subscription.

use super::client::{Backend, Remote};
use super::peek::leave_process;
use super::relay;
use super::subscriber::Membership;
use super::topic::{Notice, Topic};
use crate::Result;
use futures_util::FutureExt;
use std::fmt;
use std::sync::Arc;

/// A subscription, which ends when this is dropped. It keeps its [`Remote`] open.
pub(crate) struct Listener {
    source: Source,
    remote: Remote,
}

enum Source {
    Network(Membership),
    #[cfg(feature = "in-process")]
    InProcess(larder::Subscription),
}

impl Remote {
    /// Subscribes to `topics`. Whatever is published after this returns is heard, or is a gap.
    pub(crate) async fn listen(&self, topics: impl IntoIterator<Item = Topic>) -> Result<Listener> {
        let topics: Vec<Topic> = topics.into_iter().collect();
        leave_process().await;
        let _under_way = self.0.lifecycle.admit()?;
        let source = match &self.0.backend {
            Backend::Network(network) => {
                let start = |queue| network.spawn(relay::run(Arc::clone(network), queue));
                let joining = network.subscriber.join(topics, network.timing.timeout, start);
                Source::Network(joining.boxed().await?)
            }
            #[cfg(feature = "in-process")]
            Backend::InProcess(local) => Source::InProcess(local.listen(&topics)?),
        };
        Ok(Listener { source, remote: self.clone() })
    }
}

impl Listener {
    /// Waits for the next notice. Dropping the future loses nothing.
    pub(crate) async fn next(&mut self) -> Result<Notice> {
        let notice = async {
            match &mut self.source {
                Source::Network(membership) => Ok(membership.next().await),
                #[cfg(feature = "in-process")]
                Source::InProcess(subscription) => {
                    super::in_process::next_notice(subscription).await
                }
            }
        };
        self.remote.check_open()?;
        self.remote.while_open(notice).await?
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener").field("remote", &self.remote).finish_non_exhaustive()
    }
}
