//! What all the connections to one store share.

use crate::args::{Args, Words};
use crate::failure::{Outcome, require};
use crate::notifications::Notifications;
use crate::session::Clients;
use crate::table::{self, Keys, Run};
use crate::{Arity, Command, Flag, Protocol, Reply, Session};
use larder::{Blob, Store, Timestamp, ToBytes, Txn};
use parking_lot::Mutex;
use std::fmt;
use std::sync::Arc;

type HostFunction = Box<dyn Fn(&[&[u8]]) -> Reply + Send + Sync>;
type InfoFields = Box<dyn Fn() -> Vec<(String, String)> + Send + Sync>;

/// A store that answers commands: its settings, and the list of its sessions.
///
/// Cloning gives another handle to the same one. It keeps the store open.
///
/// # Examples
/// ```
/// use larder_command::{Reply, Service};
///
/// let service = Service::builder(&larder::Store::new()).read_only().password("sesame").build();
/// let mut session = service.session();
/// assert!(session.run(&["GET", "k"]).is_error());
/// assert_eq!(session.run(&["AUTH", "sesame"]), Reply::ok());
/// assert_eq!(session.run(&["GET", "k"]), Reply::Nil);
/// assert!(session.run(&["SET", "k", "v"]).is_error());
/// ```
#[derive(Clone)]
pub struct Service(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) store: Store,
    pub(crate) read_only: bool,
    pub(crate) password: Option<Blob>,
    pub(crate) started: Timestamp,
    pub(crate) clients: Clients,
    /// Holds no keys. Its channels are the shard channels, whose names are apart from the others'.
    pub(crate) shard_channels: Store,
    pub(crate) notifications: Mutex<Notifications>,
    #[cfg(feature = "lua")]
    pub(crate) scripts: crate::script::Scripts,
    pub(crate) host_commands: Vec<Command>,
    pub(crate) host_functions: Vec<HostFunction>,
    pub(crate) info_sections: Vec<(&'static str, InfoFields)>,
}

/// Settings for a [`Service`].
#[must_use]
pub struct ServiceBuilder(pub(crate) Shared);

impl ServiceBuilder {
    /// Refuses every command that changes keys or settings.
    pub fn read_only(mut self) -> Self {
        self.0.read_only = true;
        self
    }

    /// Makes each session give `password`, by `AUTH` or `HELLO`, before anything else.
    pub fn password(mut self, password: impl ToBytes) -> Self {
        self.0.password = Some(password.to_blob());
        self
    }

    /// Adds a command of the host program's, such as `SAVE`.
    ///
    /// `usage` is its name in upper case and then its syntax. `run` gets the words after the name,
    /// and may use the store: no key is locked meanwhile, so scripts cannot call it.
    ///
    /// # Panics
    /// If the name is taken.
    ///
    /// # Examples
    /// ```
    /// use larder_command::{Arity, Reply, Service};
    ///
    /// let greet = |args: &[&[u8]]| Reply::bulk(("hello", args[0]));
    /// let service = Service::builder(&larder::Store::new())
    ///     .command("GREET name", Arity::Exactly(1), &[], "Says hello.", greet)
    ///     .build();
    /// assert_eq!(service.session().run(&["greet", "ann"]), Reply::bulk("hello:ann"));
    /// ```
    pub fn command(
        mut self,
        usage: &'static str,
        arity: Arity,
        flags: &'static [Flag],
        summary: &'static str,
        run: impl Fn(&[&[u8]]) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let (name, syntax) = usage.split_once(' ').unwrap_or((usage, ""));
        assert!(self.0.find(name.as_bytes()).is_none(), "there is a command {name} already");
        self.0.host_commands.push(Command {
            name,
            name_words: 1,
            group: "server",
            arity: arity.as_in_redis(),
            flags,
            keys: Keys::None,
            run: Run::Host(self.0.host_functions.len()),
            syntax,
            summary,
            method: "",
            difference: "",
        });
        self.0.host_functions.push(Box::new(run));
        self
    }

    /// Adds the names and values that `fields` gives to the section `title` of `INFO`.
    ///
    /// The section is made if it is new. A field replaces a built-in one of the same name.
    pub fn info_section(
        mut self,
        title: &'static str,
        fields: impl Fn() -> Vec<(String, String)> + Send + Sync + 'static,
    ) -> Self {
        self.0.info_sections.push((title, Box::new(fields)));
        self
    }

    /// The service.
    pub fn build(self) -> Service {
        Service(Arc::new(self.0))
    }
}

impl Service {
    /// A service that allows every command and needs no password.
    pub fn new(store: &Store) -> Self {
        Self::builder(store).build()
    }

    /// Settings for a service on `store`.
    pub fn builder(store: &Store) -> ServiceBuilder {
        ServiceBuilder(Shared {
            store: store.clone(),
            read_only: false,
            password: None,
            started: store.now(),
            clients: Clients::default(),
            shard_channels: Store::builder().stripes(1).build(),
            notifications: Mutex::default(),
            #[cfg(feature = "lua")]
            scripts: Default::default(),
            host_commands: Vec::new(),
            host_functions: Vec::new(),
            info_sections: Vec::new(),
        })
    }

    /// The store that commands work on.
    #[inline]
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// A new connection.
    pub fn session(&self) -> Session {
        Session::new(self.clone())
    }

    /// Every command, by group. Subcommands are under [`Command::subcommands`].
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        table::builtin().map(|command| command as &Command).chain(&self.0.host_commands)
    }

    /// The command called `name`, in any case.
    pub fn command(&self, name: impl AsRef<[u8]>) -> Option<&Command> {
        self.0.find(name.as_ref())
    }

    /// Runs a command inside `tx`, which belongs to this service's store.
    ///
    /// One that fails changes nothing and leaves `tx` usable. A blocking command answers at once, as
    /// if it had timed out. Commands on the connection or the server are refused.
    ///
    /// # Examples
    /// ```
    /// use larder_command::{Protocol, Reply, Service};
    ///
    /// let store = larder::Store::new();
    /// let service = Service::new(&store);
    /// let reply = store.transact(|tx| {
    ///     tx.counter("visits").set(41)?;
    ///     Ok(service.run_in(tx, &["INCR", "visits"], Protocol::Resp2))
    /// })?;
    /// assert_eq!(reply, Reply::Integer(42));
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn run_in(&self, tx: &Txn<'_>, words: &[impl AsRef<[u8]>], protocol: Protocol) -> Reply {
        let words: Words<'_> = words.iter().map(AsRef::as_ref).collect();
        let command = self.0.resolve(&words).and_then(|command| self.0.permit(command));
        command.map_or_else(Reply::from, |command| {
            self.0.run_in(tx, Args::new(command, &words, protocol))
        })
    }
}

impl From<&Store> for Service {
    fn from(store: &Store) -> Self {
        Self::new(store)
    }
}

impl Shared {
    pub(crate) fn find(&self, name: &[u8]) -> Option<&Command> {
        table::find(name).or_else(|| self.host_commands.iter().find(|host| host.is_named(name)))
    }

    /// The row for `words`, if they are as many as it takes.
    pub(crate) fn resolve(&self, words: &[&[u8]]) -> Outcome<&Command> {
        let command = words.first().and_then(|name| self.find(name));
        command.ok_or_else(|| table::unknown_command(words))?.resolve(words)
    }

    #[inline]
    pub(crate) fn permit<'a>(&self, command: &'a Command) -> Outcome<&'a Command> {
        let refused = self.read_only && (command.has(Flag::Write) || command.has(Flag::Admin));
        require(!refused, "READONLY You can't write against a read only server.")?;
        Ok(command)
    }

    pub(crate) fn run_in(&self, tx: &Txn<'_>, args: Args<'_>) -> Reply {
        let outcome = match args.command.run {
            Run::Direct(_, run) => run(tx, args),
            Run::Atomic(run) => tx.try_transact(|tx| run(tx, args)),
            #[cfg(feature = "lua")]
            Run::Script(run) => tx.try_transact(|tx| run(self, tx, args)),
            _ => Err("ERR This Redis command is not allowed from script".into()),
        };
        outcome.unwrap_or_else(Reply::from)
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").field("read_only", &self.0.read_only).finish_non_exhaustive()
    }
}

impl fmt::Debug for ServiceBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServiceBuilder").finish_non_exhaustive()
    }
}
