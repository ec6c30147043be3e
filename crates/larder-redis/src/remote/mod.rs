//! The way to Redis: commands, scripts and subscriptions, over the network or in process.
//!
//! - Replies have RESP3's shapes. Decode into [`Reply`] to see them as they are.
//! - Every key of a command that is not `read_only` is dropped from each L1 over this `Remote` when
//!   the call ends, however it ends. So a writer reads its own writes, scripts included.
//! - Such a command is never sent twice: a lost answer is [`ErrorKind::FateUnknown`].
//!   [`Error::is_outage`] covers that and [`ErrorKind::Unavailable`].
//! - To wait without polling: listen, then try, then wait for a notice, and try again after a gap
//!   too. Scripts wake listeners with `PUBLISH`, which reaches every node of a cluster.
//!
//! [`Error::is_outage`]: crate::Error::is_outage
//! [`ErrorKind::FateUnknown`]: crate::ErrorKind::FateUnknown
//! [`ErrorKind::Unavailable`]: crate::ErrorKind::Unavailable

mod builder;
mod cluster;
mod coherence;
mod command;
mod dispatch;
#[cfg(feature = "in-process")]
mod in_process;
mod link;
mod listener;
mod network;
mod node;
mod peek;
mod relay;
mod reply;
mod request;
mod routes;
mod sentinel;
mod subscriber;
mod target;

pub use builder::RemoteBuilder;
pub use command::{Command, Script};
pub use reply::{FromReply, Reply};

pub(crate) use coherence::{Coherence, Observer, cluster_slot};
pub(crate) use listener::{Listener, Notice, Topic};
pub(crate) use peek::{leave_process, peek};
pub(crate) use request::Request;

use crate::Result;
use futures_util::FutureExt;
use larder::Store;
use listener::Source;
use network::OpenNetwork;
use std::fmt;
use std::sync::Arc;
use subscriber::Membership;

/// Redis or Valkey: one server, a primary behind sentinels, or a cluster.
///
/// Clones share one connection to each primary, which is restored by itself when it is lost, and
/// closed with the last clone. Calls must be made within a tokio runtime.
///
/// # Examples
/// ```
/// use larder_redis::{Command, Remote, Script};
///
/// static DOUBLE: Script = Script::new("return 2 * redis.call('GET', KEYS[1])");
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// let remote = Remote::in_process(&larder::Store::new());
/// remote.run::<()>(Command::new("SET").key("price").arg(21)).await?;
/// assert_eq!(remote.run::<i64>(DOUBLE.call().key("price")).await?, 42);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Remote(Arc<Backend>);

enum Backend {
    Network(OpenNetwork),
    #[cfg(feature = "in-process")]
    InProcess(in_process::InProcess),
}

impl Remote {
    fn new(backend: Backend) -> Self {
        Self(Arc::new(backend))
    }

    /// Connects to `url` with the default settings.
    ///
    /// | URL | Names |
    /// |---|---|
    /// | `redis://user:password@host:6379/2` | A server. All but the host is optional. |
    /// | `rediss://host` | The same over TLS, with the feature `tls` |
    /// | `redis://a:7000,b:7000` | Any nodes of a cluster |
    /// | `redis://:password@a:26379,b:26379/2?sentinel=name` | The primary that these sentinels call `name`, with its password and database |
    /// | `unix:///run/redis.sock?db=2` | A server on this machine |
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a bad URL or setting,
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if no server answers,
    /// [`Denied`](crate::ErrorKind::Denied) for a wrong password,
    /// [`NotFound`](crate::ErrorKind::NotFound) if the sentinels do not know the name, and
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the server offers no client tracking.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::builder(url).connect().await
    }

    /// Settings for connecting to `url`, which is as for [`connect`](Self::connect).
    pub fn builder(url: &str) -> RemoteBuilder {
        RemoteBuilder::new(url)
    }

    /// Answers from `store` as a server would, so that the same code runs with no Redis.
    #[cfg(feature = "in-process")]
    pub fn in_process(store: &Store) -> Self {
        Self::new(Backend::InProcess(in_process::InProcess::new(store)))
    }

    /// Runs a command or a script, in one round trip. Calls that overlap are pipelined.
    ///
    /// # Errors
    /// The server's refusal; [`Unavailable`](crate::ErrorKind::Unavailable) if it did not run;
    /// [`FateUnknown`](crate::ErrorKind::FateUnknown) if it may have;
    /// [`Decode`](crate::ErrorKind::Decode) if it ran and the reply is no `T`; and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a command such as `SELECT` or
    /// `SUBSCRIBE`, which would change the shared connection.
    pub async fn run<T: FromReply>(&self, command: Command) -> Result<T> {
        let commands = [command];
        let request = Request::plain(&commands);
        let reply = self.send(request).await?.pop().unwrap_or(Reply::Nil);
        reply.decode().map_err(|error| request.blame(error))
    }

    /// Runs `commands` with no other client's in between, and decodes the array of their replies.
    ///
    /// In a cluster their keys must share a slot.
    ///
    /// # Errors
    /// As [`run`](Self::run). Redis does not roll back: if one command fails as it runs, the error
    /// is returned and the others have still run.
    #[doc(alias = "MULTI", alias = "EXEC")]
    pub fn atomic<T: FromReply>(
        &self,
        commands: impl IntoIterator<Item = Command>,
    ) -> impl Future<Output = Result<T>> + Send {
        self.run_atomic(commands.into_iter().collect())
    }

    async fn run_atomic<T: FromReply>(&self, commands: Vec<Command>) -> Result<T> {
        let request = Request::atomic(&commands);
        Reply::Array(self.send(request).await?).decode().map_err(|error| request.blame(error))
    }

    /// One reply for each command.
    pub(crate) async fn send(&self, request: Request<'_>) -> Result<Vec<Reply>> {
        request.commands.iter().try_for_each(Command::check)?;
        leave_process().await;
        let replies = match &*self.0 {
            Backend::Network(network) => {
                let _eviction = Eviction { coherence: &network.routes.coherence, request };
                // Its type is erased, or proving it `Send` would use up the caller's recursion limit.
                dispatch::send(network, request).boxed().await
            }
            #[cfg(feature = "in-process")]
            Backend::InProcess(local) => local.send(request).await,
        };
        replies.map_err(|error| request.blame(error))
    }

    /// Subscribes to `topics`. Whatever is published after this returns is heard, or is a gap.
    pub(crate) async fn listen(&self, topics: impl IntoIterator<Item = Topic>) -> Result<Listener> {
        let topics: Vec<Topic> = topics.into_iter().collect();
        leave_process().await;
        let source = match &*self.0 {
            Backend::Network(network) => {
                Source::Network(Membership::join(network, topics).boxed().await?)
            }
            #[cfg(feature = "in-process")]
            Backend::InProcess(local) => Source::InProcess(local.listen(&topics)?),
        };
        Ok(Listener { source, remote: self.clone() })
    }

    /// The store that answers, if that is in this process.
    #[inline]
    pub(crate) fn local_store(&self) -> Option<&Store> {
        match &*self.0 {
            Backend::Network(_) => None,
            #[cfg(feature = "in-process")]
            Backend::InProcess(local) => Some(local.store()),
        }
    }

    fn network(&self) -> Option<&OpenNetwork> {
        match &*self.0 {
            Backend::Network(network) => Some(network),
            #[cfg(feature = "in-process")]
            Backend::InProcess(_) => None,
        }
    }

    pub(crate) fn coherence(&self) -> Option<&Arc<Coherence>> {
        self.network().map(|network| &network.routes.coherence)
    }

    pub(crate) fn is_cluster(&self) -> bool {
        self.coherence().is_some_and(|coherence| coherence.is_cluster())
    }

    pub(crate) async fn barrier(&self) -> Result<()> {
        leave_process().await;
        match self.network() {
            Some(network) => network.barrier().boxed().await,
            None => Ok(()),
        }
    }
}

/// The reply to a write can arrive before its invalidation, and a write can be cancelled.
struct Eviction<'a> {
    coherence: &'a Coherence,
    request: Request<'a>,
}

impl Drop for Eviction<'_> {
    fn drop(&mut self) {
        self.request.written_keys().for_each(|key| self.coherence.invalidate(key));
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(network) = self.network() else { return f.write_str("Remote(in process)") };
        let seeds: Vec<String> = network.target.seeds.iter().map(ToString::to_string).collect();
        write!(f, "Remote({})", seeds.join(","))
    }
}
