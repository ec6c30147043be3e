//! Connections for the `redis` crate that reach a simulation instead of a socket.

mod wire;

use larder::Store;
use larder_command::{Protocol, Reply, Service, Session, Step};
use parking_lot::Mutex;
use redis::{Cmd, Pipeline, RedisFuture, RedisResult, Value};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, io};

/// How a request fails, for [`Simulation::inject`](crate::Simulation::inject).
///
/// The connection works again afterwards. The caller cannot tell the two timeouts apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// The server cannot be reached, and nothing runs: `is_connection_refusal`.
    Refused,
    /// The request is lost on its way, and nothing runs: `is_timeout`.
    TimedOutBefore,
    /// The request runs, and its reply is lost: `is_timeout`.
    TimedOutAfter,
}

/// What a simulation's connections share.
#[derive(Debug)]
pub(crate) struct Server {
    service: Service,
    faults: Mutex<VecDeque<Option<Fault>>>,
    has_stopped: AtomicBool,
}

impl Server {
    pub(crate) fn new(store: &Store) -> Self {
        Self { service: Service::new(store), faults: Mutex::default(), has_stopped: false.into() }
    }

    pub(crate) fn inject(&self, faults: VecDeque<Option<Fault>>) {
        *self.faults.lock() = faults;
    }

    pub(crate) fn stop(&self) {
        self.has_stopped.store(true, Ordering::Relaxed);
    }
}

type Hook = Box<dyn FnMut() + Send>;

/// One connection, however many handles it has.
struct Link {
    server: Arc<Server>,
    session: Mutex<Session>,
    before_request: Mutex<Option<Hook>>,
}

/// A request that has reached the server.
struct Request<'a> {
    commands: Vec<Vec<&'a [u8]>>,
    fault: Option<Fault>,
}

impl Link {
    fn new(server: &Arc<Server>) -> Self {
        let session = Mutex::new(server.service.session());
        Self { server: server.clone(), session, before_request: Mutex::default() }
    }

    fn is_open(&self) -> bool {
        !self.server.has_stopped.load(Ordering::Relaxed) && !self.session.lock().has_quit()
    }

    fn send<'a>(&self, packed: &'a [u8]) -> RedisResult<Request<'a>> {
        self.before_request.lock().iter_mut().for_each(|hook| hook());
        if !self.is_open() {
            return Err(io::Error::from(io::ErrorKind::ConnectionReset).into());
        }
        let commands = wire::commands(packed)?;
        match self.server.faults.lock().pop_front().flatten() {
            Some(Fault::Refused) => Err(io::Error::from(io::ErrorKind::ConnectionRefused).into()),
            Some(Fault::TimedOutBefore) => Err(io::Error::from(io::ErrorKind::TimedOut).into()),
            fault => Ok(Request { commands, fault }),
        }
    }

    /// Runs commands until one must wait. No other handle's commands come between them.
    fn run<'a>(
        &self,
        commands: &mut impl Iterator<Item = &'a Vec<&'a [u8]>>,
        replies: &mut Vec<Value>,
    ) -> Option<(larder_command::Blocked, Protocol)> {
        let mut session = self.session.lock();
        for words in commands {
            match session.start(words) {
                Step::Done(reply) => replies.push(wire::value(reply, session.protocol())),
                Step::Blocked(blocked) => return Some((blocked, session.protocol())),
            }
        }
        None
    }

    fn request(&self, packed: &[u8]) -> RedisResult<Vec<Value>> {
        let request = self.send(packed)?;
        let (mut commands, mut replies) = (request.commands.iter(), Vec::new());
        while let Some((blocked, protocol)) = self.run(&mut commands, &mut replies) {
            replies.push(wire::value(blocked.wait(), protocol));
        }
        request.answer(replies)
    }

    async fn request_async(&self, packed: &[u8]) -> RedisResult<Vec<Value>> {
        let request = self.send(packed)?;
        let (mut commands, mut replies) = (request.commands.iter(), Vec::new());
        while let Some((blocked, protocol)) = self.run(&mut commands, &mut replies) {
            let reply: Reply = blocked.await;
            replies.push(wire::value(reply, protocol));
        }
        request.answer(replies)
    }
}

impl Request<'_> {
    fn answer(&self, replies: Vec<Value>) -> RedisResult<Vec<Value>> {
        self.fault.map_or(Ok(replies), |_| Err(io::Error::from(io::ErrorKind::TimedOut).into()))
    }
}

fn only(mut replies: Vec<Value>) -> Value {
    replies.pop().unwrap_or(Value::Nil)
}

/// The replies that a pipeline asks for. Those that it skips are `MULTI`'s and each `QUEUED`.
fn wanted(replies: Vec<Value>, skipped: usize, count: usize) -> Vec<Value> {
    replies.into_iter().skip(skipped).take(count).collect()
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Link").finish_non_exhaustive()
    }
}

/// Stands in for a `redis::Connection`, in code that takes a [`redis::ConnectionLike`].
///
/// Commands, pipelines, transactions and scripts run at once, on the caller's thread. A blocking
/// command waits until another thread gives it an item, or moves the clock past its timeout.
/// `PUBLISH` reaches the store's own subscribers, since `redis` subscribes only on a real socket.
///
/// # Examples
/// ```
/// use larder_testkit::{Fault, Simulation};
/// use redis::Commands;
///
/// let sim = Simulation::new(7);
/// let mut connection = sim.redis_connection();
/// sim.inject([Fault::TimedOutAfter]);
/// assert!(connection.incr::<_, _, i64>("orders", 1).unwrap_err().is_timeout());
/// // So a retry counts the order twice.
/// assert_eq!(connection.incr("orders", 1), Ok(2));
/// ```
#[derive(Debug)]
pub struct RedisConnection(Link);

impl RedisConnection {
    pub(crate) fn new(server: &Arc<Server>) -> Self {
        Self(Link::new(server))
    }

    /// From now on runs `meanwhile` before each request. That is where other clients, and the
    /// clock, get between the commands of the code under test.
    pub fn before_each_request(&mut self, meanwhile: impl FnMut() + Send + 'static) {
        *self.0.before_request.lock() = Some(Box::new(meanwhile));
    }
}

impl redis::ConnectionLike for RedisConnection {
    fn req_packed_command(&mut self, packed: &[u8]) -> RedisResult<Value> {
        self.0.request(packed).map(only)
    }

    fn req_packed_commands(
        &mut self,
        packed: &[u8],
        skipped: usize,
        count: usize,
    ) -> RedisResult<Vec<Value>> {
        Ok(wanted(self.0.request(packed)?, skipped, count))
    }

    fn get_db(&self) -> i64 {
        0
    }

    fn check_connection(&mut self) -> bool {
        redis::cmd("PING").exec(self).is_ok()
    }

    fn is_open(&self) -> bool {
        self.0.is_open()
    }
}

/// Stands in for a `MultiplexedConnection`, in code that takes a [`redis::aio::ConnectionLike`].
///
/// It answers as a [`RedisConnection`] does, and needs no particular runtime. Its clones are the
/// same connection.
#[derive(Clone, Debug)]
pub struct AsyncRedisConnection(Arc<Link>);

impl AsyncRedisConnection {
    pub(crate) fn new(server: &Arc<Server>) -> Self {
        Self(Arc::new(Link::new(server)))
    }

    /// As [`RedisConnection::before_each_request`], for its clones too. `meanwhile` must not use
    /// one of those.
    pub fn before_each_request(&mut self, meanwhile: impl FnMut() + Send + 'static) {
        *self.0.before_request.lock() = Some(Box::new(meanwhile));
    }
}

impl redis::aio::ConnectionLike for AsyncRedisConnection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        Box::pin(async { self.0.request_async(&command.get_packed_command()).await.map(only) })
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a Pipeline,
        skipped: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        Box::pin(async move {
            Ok(wanted(self.0.request_async(&pipeline.get_packed_pipeline()).await?, skipped, count))
        })
    }

    fn get_db(&self) -> i64 {
        0
    }
}
