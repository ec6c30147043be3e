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

use crate::budget::Budget;
use crate::failure::{Outcome, require};
use crate::table::{Args, Run, Words};
use crate::{Command, Flag, Protocol, Reply, Service, Step};
use pubsub::Subscribers;
use std::fmt;
use std::net::SocketAddr;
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
];

/// One connection to a [`Service`], with its protocol, transaction and subscriptions.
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
}

impl Service {
    /// A new connection.
    pub fn session(&self) -> Session {
        Session::new(self.clone())
    }
}

impl Session {
    fn new(service: Service) -> Self {
        Self {
            id: service.0.clients.join(service.store().steady_now()),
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

    /// Whether the connection should be closed once the last reply is sent, as after `QUIT`.
    #[inline]
    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    /// Gives `CLIENT LIST` the address of the other end.
    pub fn set_address(&mut self, address: SocketAddr) {
        self.update_client(|client| client.address = Some(address));
    }

    fn start_borrowed(&mut self, words: &[&[u8]]) -> Step {
        let outcome = match words.first().and_then(|name| self.service.0.builtin.find(name)) {
            Some(command) => self.dispatch(command.resolve(words), words),
            // Only a host's command borrows from the service, so only it pays for a shared count.
            None => self.dispatch(self.service.clone().0.resolve(words), words),
        };
        outcome.unwrap_or_else(|failure| Step::Done(failure.into()))
    }

    #[inline]
    fn dispatch(&mut self, command: Outcome<&Command>, words: &[&[u8]]) -> Outcome<Step> {
        let command = match command.and_then(|command| self.admit(command)) {
            Ok(command) => command,
            Err(failure) => return Err(self.refuse(failure, words)),
        };
        if self.is_in_subscriber_mode() && command.name == "PING" && words.len() <= 2 {
            let message = words.get(1).copied().unwrap_or_default();
            return Ok(Step::Done(("pong", message).into()));
        }
        match &mut self.queue {
            Some(queue) if !command.has(Flag::Unqueued) => queue
                .push(command, words)
                .map(Step::Done)
                .map_err(|failure| self.refuse(failure, words)),
            _ => {
                self.execute(Args::new(command, words, self.protocol, &self.reply_budget()), words)
            }
        }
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
                let reply = run(self, args)?;
                // These have changed the session, or a store, and have kept to the limits themselves.
                let is_final =
                    args.command.has(Flag::Unqueued) || args.command.has(Flag::WhileSubscribed);
                if is_final { reply } else { args.budget.check(reply)? }
            }
            Run::Host(index) => self.service.0.host_functions[index](args.rest()),
            Run::Container(_) => return Err(args.wrong_arity()),
            _ => return self.service.0.run_alone(args, words),
        };
        Ok(Step::Done(reply))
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
