//! One connection, from its handshake until it is lost. It never reconnects.

use super::capabilities::Capabilities;
use super::credentials::{Login, Rotation};
use super::sanitizer::Sanitized;
use super::target::{Address, Endpoint};
use crate::{Error, ErrorKind, FromReply, Reply, Result};
use futures_util::FutureExt;
use futures_util::future::select;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, PushInfo, PushKind, RedisConnectionInfo, RedisError, Value};
use std::convert::Infallible;
use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout, timeout_at};

type OnPush = Arc<dyn Fn(PushInfo) + Send + Sync>;

#[derive(Clone)]
pub(super) struct Link {
    pub(super) connection: MultiplexedConnection,
    pub(super) capabilities: Capabilities,
    pub(super) opened: Instant,
    state: watch::Sender<State>,
    _driver: Arc<Driver>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Open,
    /// It takes no new requests, and those under way still get their replies.
    Draining,
    Lost,
}

/// The connection's task, which owns the socket.
struct Driver(AbortHandle);

impl Drop for Driver {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Link {
    /// `on_push` runs on the connection's task, before any later reply is handed out. Its last call
    /// is for [`PushKind::Disconnection`].
    pub(super) async fn open(
        endpoint: Endpoint<'_>,
        patience: Duration,
        on_push: impl Fn(PushInfo) + Send + Sync + 'static,
    ) -> Result<Self> {
        let (handshake, on_push): (_, OnPush) = (endpoint.handshake, Arc::new(on_push));
        let Some(rotation) = &handshake.rotation else {
            return Self::open_with(endpoint, &handshake.settings, None, patience, on_push).await;
        };
        let open_as = |login: Login| async {
            let (settings, renewal) =
                (handshake.with(&login), Some((rotation.clone(), login.clone())));
            let opened =
                Self::open_with(endpoint, &settings, renewal, patience, on_push.clone()).await;
            let is_refused = opened.as_ref().is_err_and(|error| error.kind() == ErrorKind::Denied);
            if is_refused {
                rotation.refuse(&login);
            }
            (opened, is_refused.then_some(login))
        };
        match open_as(rotation.current().await?).await {
            (opened, None) => opened,
            (opened, Some(refused)) => match rotation.current().await? {
                next if next == refused => opened,
                next => open_as(next).await.0,
            },
        }
    }

    async fn open_with(
        Endpoint { address, connector, .. }: Endpoint<'_>,
        settings: &RedisConnectionInfo,
        renewal: Option<(Rotation, Login)>,
        patience: Duration,
        on_push: OnPush,
    ) -> Result<Self> {
        let state = watch::Sender::new(State::Open);
        let loss = state.clone();
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(None)
            .set_push_sender(move |push: PushInfo| {
                if push.kind == PushKind::Disconnection {
                    loss.send_replace(State::Lost);
                }
                on_push(push);
                Ok::<(), Infallible>(())
            });
        let opening = async {
            let socket = Sanitized::new(connector.connect(address).await?);
            let (connection, driver) =
                MultiplexedConnection::new_with_config(settings, socket, config).await?;
            let task = match renewal {
                None => tokio::spawn(driver),
                Some((rotation, login)) => {
                    let renewals = stay_logged_in(connection.clone(), rotation, login);
                    tokio::spawn(select(driver.boxed(), renewals.boxed()).map(drop))
                }
            };
            Ok((connection, Arc::new(Driver(task.abort_handle()))))
        };
        let opened = within(patience, opening.boxed()).await;
        let opened = opened.ok_or_else(|| silence(address, patience))?;
        let (connection, _driver) = opened.map_err(|error| rejection(address, &error))?;
        let capabilities = Capabilities::default();
        Ok(Self { connection, capabilities, opened: Instant::now(), state, _driver })
    }

    /// Sends a command of our own, such as a heartbeat. Silence ends the link.
    pub(super) async fn ask<T: FromReply>(
        &self,
        address: &Address,
        patience: Duration,
        words: &[&str],
    ) -> Result<T> {
        let [reply] = self.ask_each(address, patience, [words]).await?;
        reply?.decode()
    }

    /// [`ask`](Self::ask) for several commands in one round trip. The inner errors are refusals.
    pub(super) async fn ask_each<const N: usize>(
        &self,
        address: &Address,
        patience: Duration,
        commands: [&[impl AsRef<[u8]> + Sync]; N],
    ) -> Result<[Result<Reply>; N]> {
        let mut pipeline = redis::Pipeline::with_capacity(N);
        for words in commands {
            let mut command = redis::Cmd::new();
            words.iter().for_each(|word| redis::RedisWrite::write_arg(&mut command, word.as_ref()));
            pipeline.add_command(command);
        }
        let error = match within(patience, self.exchange(&pipeline)).await {
            Some(values) => match values.and_then(|values| <[Value; N]>::try_from(values).ok()) {
                Some(values) => return Ok(values.map(Reply::from_wire)),
                None => loss(address),
            },
            None => silence(address, patience),
        };
        self.close();
        Err(error)
    }

    /// One value for each command of `pipeline`, or `None` if the link was lost first.
    pub(super) async fn exchange(&self, pipeline: &redis::Pipeline) -> Option<Vec<Value>> {
        let mut connection = self.connection.clone();
        let values = tokio::select! {
            biased;
            values = connection.send_packed_commands(pipeline, 0, pipeline.len()) => values.ok(),
            () = self.reached(State::Lost) => None,
        };
        if values.is_none() {
            self.close();
        }
        values
    }

    pub(super) fn close(&self) {
        self.state.send_replace(State::Lost);
    }

    /// Has the link replaced, without putting the fate of other callers' writes in doubt.
    pub(super) fn drain(&self) {
        self.state.send_modify(|state| *state = State::Draining.max(*state));
    }

    pub(super) fn is_open(&self) -> bool {
        *self.state.borrow() == State::Open
    }

    /// Returns once it is no longer open.
    pub(super) async fn ended(&self) {
        self.reached(State::Draining).await;
    }

    async fn reached(&self, least: State) {
        let _ = self.state.subscribe().wait_for(|&state| state >= least).await;
    }
}

/// Logs in with each successor of `login`, since a server may hang up on a token that has run out.
///
/// It has no timeout, because `AUTH` waits behind a command that blocks.
async fn stay_logged_in(
    mut connection: MultiplexedConnection,
    rotation: Rotation,
    mut login: Login,
) {
    loop {
        let next = rotation.successor(&login).await;
        let auth = redis::Cmd::new().arg("AUTH").arg(&next.user).arg(&next.password).clone();
        match connection.send_packed_command(&auth).await {
            // The connection keeps its old login.
            Ok(Value::ServerError(_)) => rotation.refuse(&next),
            Ok(_) => login = next,
            // The driver ends too, once it has told of the loss.
            Err(_) => pending().await,
        }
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
            (_, Some("DENIED")) => (ErrorKind::Denied, "it is in protected mode".into()),
            _ if error
                .detail()
                .is_some_and(|detail| detail.starts_with("max number of clients")) =>
            {
                (ErrorKind::Unavailable, "it has as many clients as it takes".into())
            }
            (redis::ErrorKind::RESP3NotSupported, _) | (_, Some("NOPROTO")) => {
                (ErrorKind::Unsupported, "it lacks RESP3".into())
            }
            (redis::ErrorKind::Parse, _) => {
                (ErrorKind::Unsupported, "it does not speak Redis's protocol".into())
            }
            // A server that is running a long script refuses `SELECT` too.
            _ if error.to_string().contains("switch database")
                && !error.to_string().contains("busy") =>
            {
                (ErrorKind::InvalidArgument, "it refuses the database of the URL".into())
            }
            _ => (ErrorKind::Unavailable, format!("the handshake failed: {}", error.category())),
        };
    Error::new(kind, format!("cannot connect to {address}: {reason}"))
}
