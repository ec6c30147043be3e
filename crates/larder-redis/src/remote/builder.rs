//! How to reach the servers, and how long to wait for them.

use super::network::Network;
use super::target::Target;
use super::{Backend, Remote};
use crate::{Error, Result};
use std::fmt;
use std::time::Duration;

const SHORTEST: Duration = Duration::from_millis(10);
const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);

/// The settings of a [`Remote`]. Durations must lie between 10 ms and a day.
#[derive(Clone)]
#[must_use]
pub struct RemoteBuilder {
    pub(super) url: String,
    pub(super) timing: Timing,
    pub(super) login: Option<Login>,
    pub(super) sentinel_login: Option<Login>,
    #[cfg(feature = "tls")]
    pub(super) certificates: redis::TlsCertificates,
}

#[derive(Clone)]
pub(super) struct Login {
    pub(super) user: String,
    pub(super) password: String,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Timing {
    pub(super) timeout: Duration,
    pub(super) max_staleness: Duration,
    pub(super) max_backoff: Duration,
}

impl Timing {
    /// Leaves three quarters of the bound for a heartbeat's answer to arrive.
    pub(super) fn heartbeat(&self) -> Duration {
        self.max_staleness / 4
    }

    /// How long a heartbeat may wait for an answer that it can do without.
    pub(super) fn brief_wait(&self) -> Duration {
        self.heartbeat().min(self.timeout / 2)
    }

    /// The pause after `failures` in a row. It is random, so that machines do not return together.
    pub(super) fn backoff(&self, failures: u32) -> Duration {
        let longest = SHORTEST.saturating_mul(1 << failures.min(24)).min(self.max_backoff);
        longest.mul_f64(0.5 + fastrand::f64() / 2.0)
    }

    fn check(&self) -> Result<()> {
        let Self { timeout, max_staleness, max_backoff } = *self;
        [("timeout", timeout), ("max_staleness", max_staleness), ("max_backoff", max_backoff)]
            .into_iter()
            .find(|(_, value)| !(SHORTEST..=LONGEST).contains(value))
            .map_or(Ok(()), |(name, value)| {
                Err(Error::invalid(format!("a {name} of {value:?} is not between 10 ms and a day")))
            })
    }
}

impl RemoteBuilder {
    pub(super) fn new(url: &str) -> Self {
        Self {
            url: url.to_owned(),
            timing: Timing {
                timeout: Duration::from_secs(2),
                max_staleness: Duration::from_secs(1),
                max_backoff: Duration::from_secs(1),
            },
            login: None,
            sentinel_login: None,
            #[cfg(feature = "tls")]
            certificates: redis::TlsCertificates { client_tls: None, root_cert: None },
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

    /// The ACL user and password, in place of the URL's. With `requirepass` the user is `default`.
    pub fn login(self, user: impl Into<String>, password: impl Into<String>) -> Self {
        Self { login: Some(Login { user: user.into(), password: password.into() }), ..self }
    }

    /// The user and password for the sentinels themselves, which otherwise get none.
    pub fn sentinel_login(self, user: impl Into<String>, password: impl Into<String>) -> Self {
        let login = Login { user: user.into(), password: password.into() };
        Self { sentinel_login: Some(login), ..self }
    }

    /// Trusts the authorities in `pem` for a `rediss://` URL, in place of the system's.
    #[cfg(feature = "tls")]
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.certificates.root_cert = Some(pem.into());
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
        self.certificates.client_tls = Some(redis::ClientTlsConfig { client_cert, client_key });
        self
    }

    /// Connects. The connections' tasks run on the current tokio runtime.
    ///
    /// # Errors
    /// As [`Remote::connect`].
    pub async fn connect(self) -> Result<Remote> {
        self.timing.check()?;
        let network = Network::connect(Target::parse(&self)?, self.timing).await?;
        Ok(Remote::new(Backend::Network(network)))
    }
}

/// The URL is left out, since it may hold a password.
impl fmt::Debug for RemoteBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteBuilder").field("timing", &self.timing).finish_non_exhaustive()
    }
}
