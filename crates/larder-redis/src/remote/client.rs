//! The handle through which every call goes.

use super::capabilities::{Feature, L1Off};
use super::coherence::Coherence;
#[cfg(feature = "in-process")]
use super::in_process;
use super::network::OpenNetwork;
use super::peek::leave_process;
use super::request::Request;
use super::{cancellation, transaction};
use crate::{Command, ErrorKind, FromReply, Reply, Result};
use futures_util::FutureExt;
use larder::Store;
use std::fmt;
use std::sync::Arc;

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
pub struct Remote(pub(super) Arc<Backend>);

pub(super) enum Backend {
    Network(OpenNetwork),
    #[cfg(feature = "in-process")]
    InProcess(in_process::InProcess),
}

impl Remote {
    pub(super) fn new(backend: Backend) -> Self {
        Self(Arc::new(backend))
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
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a command such as `SELECT`,
    /// `SUBSCRIBE` or `WAIT`, which would change or stall the shared connection.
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
        match self.send(request).await {
            Err(error)
                if error.kind() == ErrorKind::OutOfMemory
                    && let Some(call) = transaction::as_script(&commands) =>
            {
                let call = [call];
                let reply = self.send(Request::plain(&call)).boxed().await?.pop();
                reply.unwrap_or(Reply::Nil)
            }
            replies => Reply::Array(replies?),
        }
        .decode()
        .map_err(|error| request.blame(error))
    }

    /// What [`RemoteBuilder::pattern_prefix`](crate::RemoteBuilder::pattern_prefix) has set, for a
    /// pattern of your own. By default, and in process, it is empty.
    pub fn pattern_prefix(&self) -> &[u8] {
        self.network().map_or(&[], |network| &network.target.pattern_prefix)
    }

    /// One reply for each command.
    pub(crate) async fn send(&self, request: Request<'_>) -> Result<Vec<Reply>> {
        request.commands.iter().try_for_each(Command::check)?;
        leave_process().await;
        let replies = match &*self.0 {
            Backend::Network(network) => {
                // Its type is erased, or proving it `Send` would use up the caller's recursion limit.
                cancellation::send(network, request).boxed().await
            }
            #[cfg(feature = "in-process")]
            Backend::InProcess(local) => local.send(request).await,
        };
        replies.map_err(|error| request.blame(error))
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

    /// Whether the server that has `key` has `feature`, as of the last connection to it.
    pub(crate) fn supports(&self, key: &[u8], feature: Feature) -> bool {
        self.network().is_none_or(|network| network.routes.capabilities(key).has(feature))
    }

    /// Why some primary sends no invalidations, if one does not.
    pub(crate) fn l1_off(&self) -> Option<L1Off> {
        self.network()?.routes.l1_off()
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

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(network) = self.network() else { return f.write_str("Remote(in process)") };
        let seeds: Vec<String> = network.target.seeds.iter().map(ToString::to_string).collect();
        write!(f, "Remote({})", seeds.join(","))
    }
}
