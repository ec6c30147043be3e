//! How to reach the servers, and how long to wait for them.

use super::client::{Backend, Remote};
use super::credentials::{Credentials, Login};
use super::network::{Network, OpenNetwork};
use super::target::{Access, LoginSource, Target};
use super::timing::{DEFAULT_TIMEOUT, Timing};
use crate::Result;
use futures_util::{FutureExt, TryFutureExt};
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// The settings of a [`Remote`]. Durations must lie between 10 ms and a day.
#[derive(Clone)]
#[must_use]
pub struct RemoteBuilder {
    access: Access,
    timing: Timing,
}

impl Remote {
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
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the server lacks RESP3.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::builder(url).connect().await
    }

    /// Settings for connecting to `url`, which is as for [`connect`](Self::connect).
    pub fn builder(url: &str) -> RemoteBuilder {
        RemoteBuilder::new(url)
    }
}

impl RemoteBuilder {
    fn new(url: &str) -> Self {
        Self {
            access: Access::new(url),
            timing: Timing {
                timeout: DEFAULT_TIMEOUT,
                max_staleness: Duration::from_secs(1),
                max_backoff: Duration::from_secs(1),
            },
        }
    }

    /// How long a call, a heartbeat or an attempt to connect may take. The default is 2 s.
    ///
    /// Once a heartbeat has timed out, calls fail at once until the server is back.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timing.timeout = timeout;
        self
    }

    /// How far L1 may trail Redis when the network goes silent. The default is 1 s.
    ///
    /// Four heartbeats are sent in this time. Keep it well above the round trip, or else every read
    /// goes to Redis.
    pub fn max_staleness(mut self, bound: Duration) -> Self {
        self.timing.max_staleness = bound;
        self
    }

    /// The longest pause between attempts to reconnect. The default is 1 s.
    pub fn max_backoff(mut self, pause: Duration) -> Self {
        self.timing.max_backoff = pause;
        self
    }

    /// Puts `prefix` in front of every key and channel of the shared patterns, for services that
    /// share a Redis or whose ACL limits their keys. Your own keys and channels stay as they are.
    ///
    /// A hash tag in it, as in `{shop}:`, keeps all the patterns on one node of a cluster. If its
    /// first `{` opens no tag, connecting is an [`InvalidArgument`](crate::ErrorKind::InvalidArgument).
    pub fn pattern_prefix(mut self, prefix: impl larder::ToBytes) -> Self {
        self.access.pattern_prefix = prefix.to_blob();
        self
    }

    /// The ACL user and password, in place of the URL's. With `requirepass` the user is `default`.
    pub fn login(mut self, user: impl Into<String>, password: impl Into<String>) -> Self {
        let login = Login { user: user.into(), password: password.into() };
        self.access.login = Some(LoginSource::Fixed(login));
        self
    }

    /// Gets the user and password from `fetch`, in place of the URL's or [`login`](Self::login)'s.
    ///
    /// All connections share its answer. It is called at the start, when a server refuses that
    /// answer, and before that [runs out](Credentials::valid_for). If it fails, panics or takes over
    /// 30 s, it is called again after a pause, and the last answer is used meanwhile. With none to
    /// use, calls are [`Unavailable`](crate::ErrorKind::Unavailable), and its error is their `source`.
    ///
    /// # Examples
    /// ```
    /// use larder_redis::{Credentials, Remote};
    /// use std::time::Duration;
    ///
    /// # async fn sign_token() -> std::io::Result<String> { Ok(String::new()) }
    /// let builder = Remote::builder("redis://127.0.0.1").credentials(|| async {
    ///     let token = sign_token().await?;
    ///     std::io::Result::Ok(Credentials::new("app", token).valid_for(Duration::from_mins(15)))
    /// });
    /// ```
    #[doc(alias = "token", alias = "IAM")]
    pub fn credentials<F, E>(mut self, fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Credentials, E>> + Send + 'static,
        E: Into<Box<dyn Error + Send + Sync>> + 'static,
    {
        self.access.login = Some(rotating(fetch));
        self
    }

    /// The user and password for the sentinels themselves, which otherwise get none.
    pub fn sentinel_login(mut self, user: impl Into<String>, password: impl Into<String>) -> Self {
        let login = Login { user: user.into(), password: password.into() };
        self.access.sentinel_login = Some(LoginSource::Fixed(login));
        self
    }

    /// [`credentials`](Self::credentials) for the sentinels themselves.
    pub fn sentinel_credentials<F, E>(
        mut self,
        fetch: impl Fn() -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Credentials, E>> + Send + 'static,
        E: Into<Box<dyn Error + Send + Sync>> + 'static,
    {
        self.access.sentinel_login = Some(rotating(fetch));
        self
    }

    /// Trusts the authorities in `pem` for a `rediss://` URL, in place of the system's.
    #[cfg(feature = "tls")]
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.access.certificates.root_cert = Some(pem.into());
        self
    }

    /// Presents a certificate to a server that asks for one.
    #[cfg(feature = "tls")]
    pub fn client_certificate(
        mut self,
        chain_pem: impl Into<Vec<u8>>,
        key_pem: impl Into<Vec<u8>>,
    ) -> Self {
        let (client_cert, client_key) = (chain_pem.into(), key_pem.into());
        self.access.certificates.client_tls =
            Some(redis::ClientTlsConfig { client_cert, client_key });
        self
    }

    /// Connects. The connections' tasks run on the current tokio runtime.
    ///
    /// # Errors
    /// As [`Remote::connect`].
    pub async fn connect(self) -> Result<Remote> {
        let network = self.prepare()?.start_now().await?;
        Ok(self.finish(network))
    }

    /// Returns at once and connects in the background, so that a service can start while Redis is down.
    ///
    /// Calls wait for the first attempt. Until one has succeeded they fail as [`connect`](Self::connect)
    /// would have, and a [`Cache`](crate::Cache) answers from its loader if Redis is down.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a bad URL or setting, or outside a
    /// tokio runtime.
    pub fn connect_lazy(self) -> Result<Remote> {
        let network = self.prepare()?.start_in_background();
        Ok(self.finish(network))
    }

    fn prepare(&self) -> Result<OpenNetwork> {
        self.timing.check()?;
        Network::prepare(Target::parse(&self.access)?, self.timing)
    }

    fn finish(self, network: OpenNetwork) -> Remote {
        Remote::new(Backend::Network(network))
    }
}

fn rotating<F, E>(fetch: impl Fn() -> F + Send + Sync + 'static) -> LoginSource
where
    F: Future<Output = Result<Credentials, E>> + Send + 'static,
    E: Into<Box<dyn Error + Send + Sync>> + 'static,
{
    LoginSource::Rotating(Arc::new(move || fetch().map_err(Into::into).boxed()))
}

/// The URL is left out, since it may hold a password.
impl fmt::Debug for RemoteBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteBuilder").field("timing", &self.timing).finish_non_exhaustive()
    }
}
