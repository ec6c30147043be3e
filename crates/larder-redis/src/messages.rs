//! Messages between machines.

use crate::remote::{Listener, Notice, Topic};
use crate::{Command, Error, ErrorKind, Remote, Result};
use larder::{Blob, Message, ToBytes};

/// A channel on which any client of Redis may publish and listen.
///
/// # Examples
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// # let remote = larder_redis::Remote::in_process(&larder::Store::new());
/// let mut lobby = remote.subscribe("lobby").await?;
/// remote.channel("lobby").publish("hello").await?;
/// assert_eq!(lobby.recv().await?.payload, "hello");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use = "a handle does nothing until a method is called"]
pub struct Channel {
    remote: Remote,
    name: Blob,
}

impl Channel {
    /// Sends `payload`, and returns how many connections of the node that took it were listening.
    ///
    /// # Errors
    /// As for [`Remote::run`].
    #[doc(alias = "PUBLISH")]
    pub async fn publish(&self, payload: impl ToBytes) -> Result<usize> {
        self.remote.run(Command::new("PUBLISH").arg(&self.name).arg(payload)).await
    }
}

/// Receives messages until it is dropped, and resumes by itself after a lost connection.
///
/// It holds up to 16,384 unread messages, and keeps its [`Remote`] open.
#[derive(Debug)]
#[must_use = "dropping it unsubscribes"]
pub struct Subscription(Listener);

impl Subscription {
    /// Waits for the next message. Dropping the future loses none, so `tokio::time::timeout` suits it.
    ///
    /// # Errors
    /// [`Lagged`](ErrorKind::Lagged), once, where messages may be missing because the connection was
    /// lost or this fell behind. The subscription is then in force again, so catch up and go on.
    /// [`Closed`](ErrorKind::Closed) once the [`Remote`] is.
    pub async fn recv(&mut self) -> Result<Message> {
        match self.0.next().await? {
            Notice::Message { channel, payload, pattern } => {
                Ok(Message::new(channel, payload, pattern))
            }
            Notice::Gap => Err(Error::new(ErrorKind::Lagged, "messages may have been missed")),
        }
    }
}

impl Remote {
    /// The channel `name`.
    pub fn channel(&self, name: impl ToBytes) -> Channel {
        Channel { remote: self.clone(), name: name.to_blob() }
    }

    /// Listens to `channel`. What is published after this returns is received, or reported missing.
    ///
    /// # Errors
    /// [`Unavailable`](ErrorKind::Unavailable), and [`Denied`](ErrorKind::Denied) if the user may not.
    #[doc(alias = "SUBSCRIBE")]
    pub async fn subscribe(&self, channel: impl ToBytes) -> Result<Subscription> {
        self.subscribe_many([channel]).await
    }

    /// [`subscribe`](Self::subscribe) for several channels, whose messages come in one order.
    ///
    /// # Errors
    /// As for `subscribe`.
    pub async fn subscribe_many(
        &self,
        channels: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Subscription> {
        let topics = Vec::from_iter(channels.into_iter().map(Topic::channel));
        self.listen(topics).await.map(Subscription)
    }

    /// [`subscribe`](Self::subscribe) for the channels that match the glob `pattern`. Pass users' text
    /// through [`larder::escape_pattern`].
    ///
    /// # Errors
    /// As for `subscribe`.
    #[doc(alias = "PSUBSCRIBE")]
    pub async fn subscribe_matching(&self, pattern: impl ToBytes) -> Result<Subscription> {
        self.listen([Topic::pattern(pattern)]).await.map(Subscription)
    }
}
