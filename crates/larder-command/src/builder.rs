//! Making a service.

use crate::client_memory::ClientMemory;
use crate::clients::Clients;
use crate::counts::Counts;
use crate::databases::Databases;
use crate::service::Shared;
use crate::table::{Cost, Keys, Run, Table};
use crate::{Arity, Command, Flag, Reply, Service, commands, session};
use larder::{Store, ToBytes};
use parking_lot::Mutex;
use std::fmt;
use std::sync::{Arc, LazyLock};

static BUILTIN: LazyLock<Table> =
    LazyLock::new(|| Table::new(commands::ROWS.iter().chain(session::ROWS).copied().flatten()));

/// A lower limit would refuse the replies that clients need to connect, such as `COMMAND DOCS`.
const LEAST_LIMIT_BYTES: usize = 1 << 20;

/// The defaults follow a store's memory limit down to this.
const LEAST_FOLLOWED_BYTES: usize = 64 << 20;

/// Settings for a [`Service`].
///
/// If the store has a memory limit, the default limits on memory are lowered to suit it. A script or
/// a transaction then gets at most that limit, a reply twice as much, and all sessions three times.
/// A limit below 64 MiB counts as that.
#[must_use]
pub struct ServiceBuilder(Shared);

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

    /// Refuses a command whose reply would take more than `bytes`, instead of 600 MiB.
    ///
    /// Each element counts for its bytes and 32 more, and all of an `EXEC` is one reply. The least
    /// limit is 1 MiB.
    pub fn max_reply_memory(mut self, bytes: usize) -> Self {
        self.0.max_reply_bytes = bytes.max(LEAST_LIMIT_BYTES);
        self
    }

    /// Rolls back a script or an `EXEC` whose writes take more than `bytes`, instead of 256 MiB.
    ///
    /// Its largest command does not count, since that could have run alone. The least limit is 1 MiB.
    pub fn max_transaction_memory(mut self, bytes: usize) -> Self {
        self.0.max_write_bytes = bytes.max(LEAST_LIMIT_BYTES);
        self
    }

    /// Lets all sessions together hold `bytes`, instead of 1 GiB.
    ///
    /// That counts their queued commands, watches and subscriptions, and on a port their unread
    /// input, unsent replies and blocked commands. The least limit is 1 MiB.
    pub fn max_client_memory(mut self, bytes: usize) -> Self {
        self.0.client_memory = ClientMemory::new(bytes.max(LEAST_LIMIT_BYTES));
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
            cost: Cost::Small,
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
    pub fn build(mut self) -> Service {
        self.0.counts = Arc::new(Counts::new(self.0.numbered_commands().count()));
        Service(Arc::new(self.0))
    }
}

#[cfg(feature = "lua")]
impl ServiceBuilder {
    /// Stops and rolls back a script that runs for longer than `limit`, instead of 5 seconds.
    ///
    /// This is real time, whatever the store's clock. Every key of its database is locked while a
    /// script that may write runs.
    pub fn max_script_time(mut self, limit: std::time::Duration) -> Self {
        self.0.scripts.limits.time = limit;
        self
    }

    /// Stops and rolls back a script that needs more than `bytes`, instead of 256 MiB.
    ///
    /// Garbage counts until it is collected. The least limit is 1 MiB.
    pub fn max_script_memory(mut self, bytes: usize) -> Self {
        self.0.scripts.limits.bytes = bytes.max(LEAST_LIMIT_BYTES);
        self
    }

    /// Caches at most `bytes` of scripts, instead of 64 MiB.
    ///
    /// Those that came by `EVAL` make room, the least recently used first. Then `SCRIPT LOAD` is refused.
    pub fn max_script_cache_memory(mut self, bytes: usize) -> Self {
        self.0.scripts.set_max_cache_bytes(bytes);
        self
    }
}

impl Service {
    /// A service that allows every command and needs no password.
    pub fn new(store: &Store) -> Self {
        Self::builder(store).build()
    }

    /// Settings for a service on `store`.
    pub fn builder(store: &Store) -> ServiceBuilder {
        let data_bytes = store.limits().max_memory.unwrap_or(usize::MAX).max(LEAST_FOLLOWED_BYTES);
        let builder = ServiceBuilder(Shared {
            store: store.clone(),
            databases: Databases::new(store),
            builtin: &BUILTIN,
            read_only: false,
            password: None,
            started: store.steady_now(),
            clients: Clients::default(),
            client_memory: ClientMemory::new(data_bytes.saturating_mul(3).min(1 << 30)),
            max_reply_bytes: data_bytes.saturating_mul(2).min(600 << 20),
            max_write_bytes: data_bytes.min(256 << 20),
            shard_channels: Store::builder().stripes(1).build(),
            notifications: Default::default(),
            tunings: Mutex::default(),
            counts: Arc::new(Counts::new(0)),
            history: Mutex::default(),
            port: Mutex::default(),
            #[cfg(feature = "lua")]
            scripts: Default::default(),
            host_commands: Vec::new(),
            host_functions: Vec::new(),
            info_sections: Vec::new(),
        });
        #[cfg(feature = "lua")]
        let builder = {
            let bytes = builder.0.scripts.limits.bytes.min(data_bytes);
            builder.max_script_memory(bytes)
        };
        builder
    }
}

impl From<&Store> for Service {
    fn from(store: &Store) -> Self {
        Self::new(store)
    }
}

impl fmt::Debug for ServiceBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServiceBuilder").finish_non_exhaustive()
    }
}
