//! One server process.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use redis::{FromRedisValue, RedisResult};

use crate::script::Script;
use crate::{Engine, Release};

/// An empty server on a free loopback port. It stops when the process dies, or when this and all
/// that were started with it are dropped.
#[derive(Debug)]
pub struct Server {
    script: Arc<Mutex<Script>>,
    release: Release,
    number: usize,
    url: String,
}

impl Server {
    /// Starts [`Engine::Redis`], with persistence off and `DEBUG` allowed.
    ///
    /// # Panics
    /// If Redis can be neither found nor installed. The message says what to install.
    pub fn redis() -> Self {
        Self::redis_with(&[])
    }

    /// Starts Redis with more options, such as `["--replicaof", "127.0.0.1", port]`.
    ///
    /// # Panics
    /// As [`Server::redis`], and if Redis rejects an option.
    pub fn redis_with(options: &[&str]) -> Self {
        Self::start(Engine::Redis, options)
    }

    /// Starts [`Engine::Valkey`], as [`Server::redis`] starts Redis.
    pub fn valkey() -> Self {
        Self::start(Engine::Valkey, &[])
    }

    /// Starts any release, with more options.
    pub fn start(engine: Engine, options: &[&str]) -> Self {
        let [server] = Self::group(engine, None, options);
        server
    }

    /// Starts three servers that share nothing, as Redlock needs.
    pub fn independent(engine: Engine) -> [Self; 3] {
        Self::group(engine, Some("--independent"), &[])
    }

    pub(crate) fn group<const N: usize>(
        engine: Engine,
        topology: Option<&str>,
        options: &[&str],
    ) -> [Self; N] {
        let mut script = Script::start(engine, topology, options);
        let urls = script.line();
        let mut urls = urls.split(' ');
        let script = Arc::new(Mutex::new(script));
        std::array::from_fn(|number| {
            let url = urls.next().expect("the script prints a URL for each server").to_owned();
            Self { script: Arc::clone(&script), release: engine.release(), number, url }
        })
    }

    /// The server's address, as `redis://127.0.0.1:PORT`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The release that it runs.
    pub fn release(&self) -> Release {
        self.release
    }

    /// The port that the server listens on.
    pub fn port(&self) -> u16 {
        let port = self.url.rsplit(':').next().and_then(|digits| digits.parse().ok());
        port.expect("the URL ends with a port")
    }

    /// Opens a blocking connection.
    ///
    /// # Panics
    /// If the server does not answer.
    pub fn connect(&self) -> redis::Connection {
        self.try_connect().unwrap_or_else(|error| panic!("cannot connect to {}: {error}", self.url))
    }

    /// Runs one command, such as `["CONFIG", "SET", "maxmemory", "1mb"]`, on a new connection.
    ///
    /// # Panics
    /// If the command fails, or its reply is not a `T`.
    #[track_caller]
    pub fn run<T: FromRedisValue>(&self, command: &[&str]) -> T {
        match self.try_run(command) {
            Ok(reply) => reply,
            Err(error) => panic!("{command:?} failed on {}: {error}", self.url),
        }
    }

    /// Ends the process with `SIGKILL`. Its port stays reserved for [`Server::restart`].
    pub fn kill(&self) {
        self.order("kill");
    }

    /// Kills the server if it is running, and starts it again with the same port and options.
    /// It comes back with what it had saved to disk, which is usually nothing.
    pub fn restart(&self) {
        self.order("restart");
    }

    /// Suspends the process: its connections stay open and nothing answers.
    pub fn freeze(&self) {
        self.order("freeze");
    }

    /// Undoes [`Server::freeze`].
    pub fn thaw(&self) {
        self.order("thaw");
    }

    pub(crate) fn try_run<T: FromRedisValue>(&self, command: &[&str]) -> RedisResult<T> {
        redis::Cmd::new().arg(command).query(&mut self.try_connect()?)
    }

    fn try_connect(&self) -> RedisResult<redis::Connection> {
        redis::Client::open(self.url())?.get_connection()
    }

    fn order(&self, verb: &str) {
        self.script.lock().unwrap_or_else(PoisonError::into_inner).order(verb, self.number);
    }
}

/// A server with a TLS port. Its certificate, for `localhost` and `127.0.0.1`, is made at the start.
#[derive(Debug)]
pub struct TlsServer {
    plain: Server,
    url: String,
    authority: PathBuf,
}

impl TlsServer {
    /// Starts the server. It asks clients for no certificate.
    pub fn start(engine: Engine) -> Self {
        let mut script = Script::start(engine, Some("--tls"), &[]);
        let (urls, authority) = (script.line(), script.line().into());
        let (url, plain) = urls.split_once(' ').expect("the script prints two URLs");
        let (script, release) = (Arc::new(Mutex::new(script)), engine.release());
        let plain = Server { script, release, number: 0, url: plain.into() };
        Self { plain, url: url.into(), authority }
    }

    /// The TLS address, as `rediss://127.0.0.1:PORT`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The PEM file of the authority that a client must trust.
    pub fn ca_file(&self) -> &Path {
        &self.authority
    }

    /// The same server through its port without TLS.
    pub fn plain(&self) -> &Server {
        &self.plain
    }
}
