//! One connection: its state, and the way of a command from words to reply.

mod client;
mod config;
mod connection;
mod info;
mod insight;
mod introspection;
mod pubsub;
#[cfg(feature = "lua")]
mod scripting;
mod transaction;
mod tuning;
mod unsupported;

use crate::blocked::Owner;
use crate::budget::Budget;
use crate::clients::Activity;
use crate::databases::Db;
use crate::failure::{Failure, Outcome, require};
use crate::table::{Args, Run, Words};
use crate::{Command, Flag, Protocol, Reply, Service, Step};
use pubsub::Subscribers;
use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::task::{Context, Poll, Waker};
use transaction::{Queue, Watched};

pub(crate) const ROWS: &[&[Command]] = &[
    pubsub::ROWS,
    transaction::ROWS,
    #[cfg(feature = "lua")]
    scripting::ROWS,
    connection::ROWS,
    client::ROWS,
    info::ROWS,
    config::ROWS,
    insight::ROWS,
    introspection::ROWS,
    unsupported::ROWS,
];

/// One connection to a [`Service`], with its protocol, database, transaction and subscriptions.
///
/// A pipeline is just commands run one after another. Dropping the session ends its watches and
/// subscriptions.
///
/// # Examples
/// ```
/// use larder_command::{Reply, Service};
///
/// let mut session = Service::new(&larder::Store::new()).session();
/// session.run(&["MULTI"]);
/// session.run(&["INCR", "visits"]);
/// session.run(&["INCR", "visits"]);
/// assert_eq!(session.run(&["EXEC"]), Reply::array([1_i64, 2]));
/// ```
pub struct Session {
    service: Service,
    id: u64,
    protocol: Protocol,
    authenticated: bool,
    has_quit: bool,
    /// What has been sent since `MULTI`.
    queue: Option<Queue>,
    watched: Watched,
    subscribers: Subscribers,
    db: Db,
    replies: Replies,
    activity: Arc<Activity>,
}

/// What `CLIENT REPLY` has asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Replies {
    On,
    Off,
    SkipNext,
    SkipThis,
}

impl Service {
    /// A new connection.
    pub fn session(&self) -> Session {
        Session::new(self.clone())
    }
}

impl Session {
    fn new(service: Service) -> Self {
        let activity = Arc::<Activity>::default();
        Self {
            id: service.0.clients.join(service.store().steady_now(), activity.clone()),
            db: Db::ROOT,
            replies: Replies::On,
            activity,
            protocol: Protocol::Resp2,
            authenticated: service.0.password.is_none(),
            has_quit: false,
            queue: None,
            watched: Watched::new(&service.0.client_memory),
            subscribers: Subscribers::default(),
            service,
        }
    }

    /// Runs the command whose name and arguments are `words`. A blocking one blocks this thread.
    #[inline]
    pub fn run(&mut self, words: &[impl AsRef<[u8]>]) -> Reply {
        self.start(words).wait()
    }

    /// [`run`](Self::run), but a command that must wait comes back as a future.
    #[inline]
    pub fn start(&mut self, words: &[impl AsRef<[u8]>]) -> Step {
        let mut borrowed = Words::new();
        borrowed.extend(words.iter().map(AsRef::as_ref));
        self.start_borrowed(&borrowed)
    }

    /// The next published message, as a [`Reply::Push`], or else a wake-up when one comes.
    ///
    /// It stays pending while nothing is subscribed to, and should be polled again after each
    /// command. A session that falls too far behind gets a [`Reply::Error`] and [has
    /// quit](Self::has_quit).
    pub fn poll_message(&mut self, context: &mut Context<'_>) -> Poll<Reply> {
        self.subscribers
            .poll(context)
            .map(|message| message.unwrap_or_else(|error| self.disconnect(error)))
    }

    /// [`poll_message`](Self::poll_message) as a future, which loses nothing if it is dropped.
    pub async fn next_message(&mut self) -> Reply {
        std::future::poll_fn(|context| self.poll_message(context)).await
    }

    /// The next published message, if one is waiting.
    pub fn try_message(&mut self) -> Option<Reply> {
        match self.poll_message(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(message) => Some(message),
            Poll::Pending => None,
        }
    }

    /// The service that made it.
    pub fn service(&self) -> &Service {
        &self.service
    }

    /// The protocol to send replies in. Read it after each command, since `HELLO` changes it.
    #[inline]
    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// Whether the password has been given, or none is needed.
    pub fn is_authenticated(&self) -> bool {
        self.authenticated
    }

    /// Whether it listens to any channel or pattern.
    #[inline]
    pub fn is_subscribed(&self) -> bool {
        !self.subscribers.is_empty()
    }

    /// Whether commands are being queued, between `MULTI` and `EXEC`.
    pub fn is_queuing(&self) -> bool {
        self.queue.is_some()
    }

    /// Whether the connection should be closed once the last reply is sent, as after `QUIT` or
    /// `CLIENT KILL`.
    #[inline]
    pub fn has_quit(&self) -> bool {
        self.has_quit || self.is_killed()
    }

    /// The number of the database that `SELECT` has picked.
    pub fn database(&self) -> usize {
        self.db.number()
    }

    #[inline]
    pub(crate) fn is_killed(&self) -> bool {
        self.activity.is_killed.load(SeqCst)
    }

    /// Gives `CLIENT LIST` the address of the other end.
    pub fn set_address(&mut self, address: SocketAddr) {
        self.update_client(|client| client.address = Some(address));
    }

    fn start_borrowed(&mut self, words: &[&[u8]]) -> Step {
        if self.replies == Replies::SkipNext {
            self.replies = Replies::SkipThis;
        }
        let step = match words.first().and_then(|name| self.service.0.builtin.find(name)) {
            Some(row) => self.dispatch(row, words),
            None => self.dispatch_to_host(words),
        };
        if let Step::Done(reply) = &step {
            self.service.0.counts.note_error(reply);
        }
        if self.replies == Replies::On { step } else { self.silence(step) }
    }

    /// Only a host's command borrows from the service, so only it pays for a shared count.
    fn dispatch_to_host(&mut self, words: &[&[u8]]) -> Step {
        let service = self.service.clone();
        match words.first().and_then(|name| service.0.find(name)) {
            Some(row) => self.dispatch(row, words),
            None => Step::Done(self.refuse(crate::table::unknown_command(words), words).into()),
        }
    }

    /// Drops a reply, unless it is news of a subscription.
    #[cold]
    fn silence(&mut self, step: Step) -> Step {
        if self.replies == Replies::SkipThis {
            self.replies = Replies::On;
        }
        match step {
            Step::Done(Reply::Push(_) | Reply::Several(_)) | Step::Blocked(_) => step,
            Step::Done(_) => Step::Done(Reply::Several(Vec::new())),
        }
    }

    #[inline]
    fn dispatch(&mut self, row: &Command, words: &[&[u8]]) -> Step {
        let command = match row.resolve(words) {
            Ok(command) => command,
            Err(failure) => return self.reject(row, failure, words),
        };
        let number = self.service.0.builtin.number_of(command);
        self.activity.command.store(number + 1, Relaxed);
        if let Err(failure) = self.admit(command) {
            return self.reject(command, failure, words);
        }
        if let Some(queue) = self.queue.as_mut().filter(|_| !command.has(Flag::Unqueued)) {
            let queued = queue.push(command, words);
            self.show_state();
            return queued.map_or_else(|failure| self.reject(command, failure, words), Step::Done);
        }
        let started = self.service.0.counts.start(number);
        let outcome = match words {
            [_] | [_, _] if self.is_in_subscriber_mode() && command.name == "PING" => {
                Ok(Step::Done(("pong", words.get(1).copied().unwrap_or_default()).into()))
            }
            _ => {
                self.execute(Args::new(command, words, self.protocol, &self.reply_budget()), words)
            }
        };
        let counts = &self.service.0.counts;
        counts.stop(number, started);
        let mut step = outcome.unwrap_or_else(|failure| Step::Done(failure.into()));
        match &mut step {
            Step::Done(reply) => counts.note_failure(number, reply),
            Step::Blocked(blocked) => blocked.belong_to(Owner {
                activity: self.activity.clone(),
                counts: counts.clone(),
                command: number,
                is_silent: self.replies != Replies::On,
            }),
        }
        step
    }

    #[cold]
    fn reject(&mut self, command: &Command, failure: Failure, words: &[&[u8]]) -> Step {
        self.service.0.counts.note_rejection(self.service.0.builtin.number_of(command));
        let failure = self.refuse(failure, words);
        self.show_state();
        Step::Done(failure.into())
    }

    /// Lets `CLIENT LIST` and `INFO` see what commands on the connection have changed.
    fn show_state(&self) {
        let Activity { db, queued, watches, subscriptions, .. } = &*self.activity;
        db.store(self.db.number(), Relaxed);
        queued.store(self.queue.as_ref().map_or(0, |queue| queue.len() + 1), Relaxed);
        watches.store(self.watched.len(), Relaxed);
        subscriptions
            .iter()
            .zip(self.subscribers.counts())
            .for_each(|(shown, count)| shown.store(count, Relaxed));
    }

    #[inline]
    fn reply_budget(&self) -> Budget {
        self.service.0.reply_budget().min(self.service.0.client_memory.budget())
    }

    /// Whether the connection, as it is now, may send `command`.
    #[inline]
    fn admit<'a>(&self, command: &'a Command) -> Outcome<&'a Command> {
        require(
            self.authenticated || command.has(Flag::NoAuth),
            "NOAUTH Authentication required.",
        )?;
        let refused = self.queue.is_some() && command.has(Flag::NoMulti);
        require(!refused, "ERR Command not allowed inside a transaction")?;
        if self.is_in_subscriber_mode() {
            pubsub::admit_in_subscriber_mode(command)?;
        }
        self.service.0.permit(command)
    }

    #[inline]
    fn execute(&mut self, mut args: Args<'_>, words: &[&[u8]]) -> Outcome<Step> {
        let reply = match args.command.run {
            Run::Session(run) => {
                let outcome = run(self, args);
                self.show_state();
                let reply = outcome?;
                // These have changed the session, or a store, and have kept to the limits themselves.
                let is_final =
                    args.command.has(Flag::Unqueued) || args.command.has(Flag::WhileSubscribed);
                if is_final { reply } else { args.budget.check(reply)? }
            }
            Run::Select => {
                self.db = args.database()?;
                self.show_state();
                Reply::ok()
            }
            Run::Host(index) => self.service.0.host_functions[index](args.rest()),
            Run::Container(_) => return Err(args.wrong_arity()),
            _ => return self.service.0.run_alone(self.db, args, words),
        };
        Ok(Step::Done(reply))
    }
}

#[cfg(feature = "port")]
impl Session {
    pub(crate) fn set_local_address(&mut self, address: SocketAddr) {
        self.update_client(|client| client.local_address = Some(address));
    }

    pub(crate) fn wake_when_killed(&self, waker: Waker) {
        *self.activity.on_kill.lock() = Some(waker);
    }

    pub(crate) fn note_input(&self) {
        self.activity.input_millis.store(self.service.store().steady_now().as_millis(), Relaxed);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.service.0.clients.leave(self.id);
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("id", &self.id).finish_non_exhaustive()
    }
}
