//! One connection, from its handshake until it is lost. It never reconnects.

use super::target::Address;
use crate::{Error, ErrorKind, FromReply, Reply, Result};
use futures_util::FutureExt;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, ConnectionInfo, PushInfo, PushKind, RedisError, Value};
use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

#[derive(Clone)]
pub(super) struct Link {
    pub(super) connection: MultiplexedConnection,
    is_lost: watch::Sender<bool>,
}

/// What a server says of itself.
pub(super) struct Greeting {
    pub(super) mode: String,
    pub(super) is_primary: bool,
}

impl Link {
    /// `on_push` runs on the connection's task, before any later reply is handed out. Its last call
    /// is for [`PushKind::Disconnection`].
    pub(super) async fn open(
        info: ConnectionInfo,
        patience: Duration,
        on_push: impl Fn(PushInfo) + Send + Sync + 'static,
    ) -> Result<Self> {
        let address = info.addr().clone();
        let is_lost = watch::Sender::new(false);
        let loss = is_lost.clone();
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(None)
            .set_push_sender(move |push: PushInfo| {
                if push.kind == PushKind::Disconnection {
                    loss.send_replace(true);
                }
                on_push(push);
                Ok::<(), Infallible>(())
            });
        let client = redis::Client::open(info).map_err(|error| rejection(&address, &error))?;
        let opening = client.get_multiplexed_async_connection_with_config(&config).boxed();
        let opened = within(patience, opening).await.ok_or_else(|| silence(&address, patience))?;
        Ok(Self { connection: opened.map_err(|error| rejection(&address, &error))?, is_lost })
    }

    /// Sends a command of our own, such as a heartbeat. Silence ends the link.
    pub(super) async fn ask<T: FromReply>(
        &self,
        address: &Address,
        patience: Duration,
        words: &[&str],
    ) -> Result<T> {
        let mut command = redis::Cmd::new();
        command.arg(words);
        let mut connection = self.connection.clone();
        let error = match within(patience, connection.send_packed_command(&command)).await {
            Some(Ok(value)) => return Reply::from_wire(value)?.decode(),
            Some(Err(_)) => loss(address),
            None => silence(address, patience),
        };
        self.close();
        Err(error)
    }

    pub(super) async fn greet(&self, address: &Address, patience: Duration) -> Result<Greeting> {
        let facts: Vec<(String, Reply)> = self.ask(address, patience, &["HELLO", "3"]).await?;
        let fact = |wanted| {
            let found = facts.iter().find(|(name, _)| name == wanted);
            found.and_then(|(_, value)| value.clone().decode::<String>().ok()).unwrap_or_default()
        };
        Ok(Greeting { mode: fact("mode"), is_primary: fact("role") == "master" })
    }

    pub(super) async fn start_tracking(&self, address: &Address, patience: Duration) -> Result<()> {
        let started = self.ask(address, patience, &["CLIENT", "TRACKING", "ON", "OPTIN"]).await;
        started.map_err(|error| match error.kind() {
            ErrorKind::Unavailable => error,
            _ => Error::new(
                ErrorKind::Unsupported,
                format!("{address} refuses CLIENT TRACKING, which keeps L1 coherent ({error})"),
            ),
        })
    }

    /// One value for each command of `pipeline`, or `None` if the link was lost first.
    pub(super) async fn exchange(&self, pipeline: &redis::Pipeline) -> Option<Vec<Value>> {
        let mut connection = self.connection.clone();
        let values = tokio::select! {
            biased;
            values = connection.send_packed_commands(pipeline, 0, pipeline.len()) => values.ok(),
            () = self.lost() => None,
        };
        if values.is_none() {
            self.close();
        }
        values
    }

    pub(super) fn close(&self) {
        self.is_lost.send_replace(true);
    }

    pub(super) fn is_lost(&self) -> bool {
        *self.is_lost.borrow()
    }

    pub(super) async fn lost(&self) {
        let _ = self.is_lost.subscribe().wait_for(|&is_lost| is_lost).await;
    }
}

/// The output of `work`, unless it takes longer than `patience`.
pub(super) async fn within<T>(patience: Duration, work: impl Future<Output = T>) -> Option<T> {
    const LATE: Duration = Duration::from_millis(20);
    const GRACE: Duration = Duration::from_millis(200);
    let Some(deadline) = Instant::now().checked_add(patience) else { return Some(work.await) };
    let mut work = pin!(work);
    match timeout_at(deadline, &mut work).await {
        Ok(output) => Some(output),
        // This process was held up, and the answer may be waiting in the socket.
        Err(_) if deadline.elapsed() > LATE => timeout(GRACE, work).await.ok(),
        Err(_) => None,
    }
}

pub(super) fn silence(address: &Address, patience: Duration) -> Error {
    Error::unavailable(format!("{address} did not answer within {patience:?}"))
}

pub(super) fn loss(address: &Address) -> Error {
    Error::unavailable(format!("the connection to {address} was lost"))
}

/// The server's own words are left out: one that does not know `HELLO` repeats the password.
fn rejection(address: &Address, error: &RedisError) -> Error {
    let lacks_hello = error.detail().is_some_and(|detail| detail.starts_with("unknown command"));
    let (kind, reason) =
        match (error.kind(), if lacks_hello { Some("NOPROTO") } else { error.code() }) {
            (redis::ErrorKind::Io, _) => (ErrorKind::Unavailable, error.to_string()),
            (redis::ErrorKind::AuthenticationFailed, _) | (_, Some("NOAUTH" | "WRONGPASS")) => {
                (ErrorKind::Denied, "the user or the password is wrong or missing".into())
            }
            (redis::ErrorKind::RESP3NotSupported, _) | (_, Some("NOPROTO")) => {
                (ErrorKind::Unsupported, "it lacks RESP3, which client tracking needs".into())
            }
            (redis::ErrorKind::Parse, _) => {
                (ErrorKind::Unsupported, "it does not speak Redis's protocol".into())
            }
            _ if error.to_string().contains("switch database") => {
                (ErrorKind::InvalidArgument, "it refuses the database of the URL".into())
            }
            _ => (ErrorKind::Unavailable, format!("the handshake failed: {}", error.category())),
        };
    Error::new(kind, format!("cannot connect to {address}: {reason}"))
}
