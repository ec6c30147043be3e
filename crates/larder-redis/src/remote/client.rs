//! The handle through which every call goes.

use super::capabilities::{Feature, L1Off};
use super::coherence::Coherence;
use super::holdings::Holdings;
#[cfg(feature = "in-process")]
use super::in_process;
use super::lifecycle::{Lifecycle, Phase, closed};
use super::network::OpenNetwork;
use super::peek::leave_process;
use super::pop::Pop;
use super::request::Request;
use super::timing::DEFAULT_TIMEOUT;
use super::{cancellation, transaction};
use crate::{Command, Error, ErrorKind, FromReply, Reply, Result};
use futures_util::FutureExt;
use larder::Store;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// Redis or Valkey: one server, a primary behind sentinels, or a cluster.
///
/// Clones share one connection to each primary, which is restored by itself when it is lost, and
/// closed with the last clone or by [`close`](Self::close). Calls must be made within a tokio runtime.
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
pub struct Remote(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub(super) backend: Backend,
    pub(super) lifecycle: Arc<Lifecycle>,
    pub(super) holdings: Holdings<Release>,
}

/// Makes the command that gives a lease back.
type Release = Box<dyn FnOnce(&Remote) -> Command + Send>;

pub(super) enum Backend {
    Network(OpenNetwork),
    #[cfg(feature = "in-process")]
    InProcess(in_process::InProcess),
}

impl Remote {
    pub(super) fn new(backend: Backend) -> Self {
        let lifecycle = match &backend {
            Backend::Network(network) => network.lifecycle.clone(),
            #[cfg(feature = "in-process")]
            Backend::InProcess(_) => Arc::default(),
        };
        Self(Arc::new(Shared { backend, lifecycle, holdings: Holdings::new() }))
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
        let _under_way = self.0.lifecycle.admit().map_err(|error| request.blame(error))?;
        // The types are erased, or proving them `Send` would use up the caller's recursion limit.
        let replies = match request.longest_block() {
            None => self.pass_on(request).boxed().await,
            Some(_) => self.pass_on_while_open(request).boxed().await,
        };
        replies.map_err(|error| request.blame(error))
    }

    async fn pass_on(&self, request: Request<'_>) -> Result<Vec<Reply>> {
        match &self.0.backend {
            Backend::Network(network) => cancellation::send(network, request).await,
            #[cfg(feature = "in-process")]
            Backend::InProcess(local) => local.send(request).await,
        }
    }

    async fn pass_on_while_open(&self, request: Request<'_>) -> Result<Vec<Reply>> {
        tokio::select! {
            biased;
            replies = self.pass_on(request).boxed() => return replies,
            () = self.0.lifecycle.reached(Phase::Closing) => {}
        }
        let loses_nothing = |command: &Command| {
            command.is_read_only() || command.is_among("XREAD") || Pop::of(command).is_some()
        };
        if request.commands.iter().all(loses_nothing) {
            return Err(closed());
        }
        let cause = format!("the write may or may not have been made: {}", closed());
        Err(Error::new(ErrorKind::FateUnknown, cause))
    }

    /// Fails until a server has been reached. From then on it is known what the servers are.
    pub(crate) async fn started(&self) -> Result<()> {
        let Some(network) = self.network().filter(|network| !network.has_started()) else {
            return Ok(());
        };
        leave_process().await;
        self.check_open()?;
        network.started().boxed().await
    }

    pub(super) fn timeout(&self) -> Duration {
        self.network().map_or(DEFAULT_TIMEOUT, |network| network.timing.timeout)
    }

    /// The store that answers, if that is in this process.
    #[inline]
    pub(crate) fn local_store(&self) -> Option<&Store> {
        match &self.0.backend {
            Backend::Network(_) => None,
            #[cfg(feature = "in-process")]
            Backend::InProcess(local) => Some(local.store()),
        }
    }

    pub(super) fn network(&self) -> Option<&OpenNetwork> {
        match &self.0.backend {
            Backend::Network(network) => Some(network),
            #[cfg(feature = "in-process")]
            Backend::InProcess(_) => None,
        }
    }

    pub(crate) fn coherence(&self) -> Option<&Arc<Coherence>> {
        self.network().map(|network| &network.routes.coherence)
    }

    /// Whether the server that has `key` has `feature`, as of the last connection to it.
    pub(crate) async fn supports(&self, key: &[u8], feature: Feature) -> Result<bool> {
        self.started().await.map_err(|error| error.on_key(key))?;
        Ok(self.network().is_none_or(|network| network.routes.capabilities(key).has(feature)))
    }

    /// Why some primary sends no invalidations, if one does not.
    pub(crate) fn l1_off(&self) -> Option<L1Off> {
        self.network()?.routes.l1_off()
    }

    /// It is false until the remote has [`started`](Self::started).
    pub(crate) fn is_cluster(&self) -> bool {
        self.coherence().is_some_and(|coherence| coherence.is_cluster())
    }

    pub(crate) async fn barrier(&self) -> Result<()> {
        leave_process().await;
        let _under_way = self.0.lifecycle.admit()?;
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
