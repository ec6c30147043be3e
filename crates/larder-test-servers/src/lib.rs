//! Private Redis servers for Larder's tests and benchmarks, started through `scripts/redis`.
//!
//! A crate keeps the tests that need one in `tests/servers.rs` or `tests/servers/main.rs`. With
//! these lines in its manifest, `scripts/test --servers` runs them and a plain `cargo test` does not:
//!
//! ```toml
//! [dev-dependencies]
//! larder-test-servers.workspace = true
//!
//! [[test]]
//! name = "servers"
//! test = false
//! ```
//!
//! ```no_run
//! use larder_test_servers::{Server, redis};
//!
//! let server = Server::redis();
//! let mut connection = server.connect();
//! let added: u32 = redis::cmd("SADD").arg("k").arg("ann").query(&mut connection)?;
//! assert_eq!(added, 1);
//! # Ok::<(), redis::RedisError>(())
//! ```

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

pub use redis;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/redis");

/// The script's first run may install Redis, which two threads must not do at once.
static STARTING: Mutex<()> = Mutex::new(());

/// A program that comes with Redis, such as `redis-cli`, aimed at `port` on loopback.
///
/// # Panics
/// As [`Server::redis`].
pub fn tool(name: &str, port: u16) -> Command {
    static SERVER: LazyLock<PathBuf> = LazyLock::new(|| {
        let _turn = STARTING.lock().unwrap_or_else(PoisonError::into_inner);
        let found = Command::new(SCRIPT).arg("--path").output().expect("the script runs");
        assert!(found.status.success(), "{}", String::from_utf8_lossy(&found.stderr));
        String::from_utf8_lossy(&found.stdout).trim_end().into()
    });
    let mut command = Command::new(SERVER.with_file_name(name));
    command.args(["-h", "127.0.0.1", "-p", &port.to_string()]);
    command
}

/// An empty server on a free loopback port. It stops when this is dropped or the process dies.
#[derive(Debug)]
pub struct Server {
    script: Child,
    url: String,
}

impl Server {
    /// Starts Redis 8.8 or later, with persistence off and `DEBUG` allowed.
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
        let _turn = STARTING.lock().unwrap_or_else(PoisonError::into_inner);

        let mut script = Command::new(SCRIPT)
            .args(["--until-eof", "--"])
            .args(options)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {SCRIPT}: {error}"));
        let output = BufReader::new(script.stdout.take().expect("stdout is piped"));
        match output.lines().next() {
            Some(Ok(url)) => Self { script, url },
            _ => {
                let failure = script.wait_with_output().expect("the script was started");
                panic!("{}", String::from_utf8_lossy(&failure.stderr));
            }
        }
    }

    /// The server's address, as `redis://127.0.0.1:PORT`.
    pub fn url(&self) -> &str {
        &self.url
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
        redis::Client::open(self.url())
            .and_then(|client| client.get_connection())
            .unwrap_or_else(|error| panic!("cannot connect to {}: {error}", self.url))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // `wait` first closes the script's standard input, which is its signal to stop Redis.
        let _ = self.script.wait();
    }
}
