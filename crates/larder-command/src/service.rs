//! What all the connections to one store share.

use crate::budget::Budget;
use crate::client_memory::ClientMemory;
use crate::clients::Clients;
use crate::counts::Counts;
use crate::databases::Databases;
use crate::failure::{Limit, Outcome, require};
use crate::notifications::Notifications;
use crate::table::{self, Table};
use crate::{Command, Flag, Reply};
use larder::{Blob, Stats, SteadyTime, Store};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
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
    pub(crate) databases: Databases,
    pub(crate) builtin: &'static Table,
    pub(crate) read_only: bool,
    pub(crate) password: Option<Blob>,
    pub(crate) started: SteadyTime,
    pub(crate) clients: Clients,
    pub(crate) client_memory: Arc<ClientMemory>,
    pub(crate) max_reply_bytes: usize,
    pub(crate) max_write_bytes: usize,
    /// Holds no keys. Its channels are the shard channels, whose names are apart from the others'.
    pub(crate) shard_channels: Store,
    pub(crate) notifications: Notifications,
    /// The settings without effect that have been given a value. It is held while any setting changes.
    pub(crate) tunings: Mutex<BTreeMap<&'static str, String>>,
    pub(crate) counts: Arc<Counts>,
    pub(crate) history: Mutex<History>,
    /// The number and the limit on connections of the port that was opened last.
    pub(crate) port: Mutex<Option<(u16, usize)>>,
    #[cfg(feature = "lua")]
    pub(crate) scripts: crate::script::Scripts,
    pub(crate) host_commands: Vec<Command>,
    pub(crate) host_functions: Vec<HostFunction>,
    pub(crate) info_sections: Vec<(&'static str, InfoFields)>,
}

/// What `INFO` remembers.
pub(crate) struct History {
    pub(crate) run_id: String,
    pub(crate) peak_memory_bytes: usize,
    /// The store's counts and the number of connections at the last `CONFIG RESETSTAT`.
    pub(crate) baseline: (Stats, u64),
}

impl Default for History {
    fn default() -> Self {
        let random = |number: u8| RandomState::new().hash_one(number);
        let run_id = format!("{:016x}{:016x}{:08x}", random(0), random(1), random(2) as u32);
        Self { run_id, peak_memory_bytes: 0, baseline: Default::default() }
    }
}

impl Service {
    /// The store that commands work on, which is database 0.
    #[inline]
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// Every command, by group. Subcommands are under [`Command::subcommands`].
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.0.builtin.rows().chain(&self.0.host_commands)
    }

    /// The command called `name`, in any case.
    pub fn command(&self, name: impl AsRef<[u8]>) -> Option<&Command> {
        self.0.find(name.as_ref())
    }
}

impl Shared {
    pub(crate) fn find(&self, name: &[u8]) -> Option<&Command> {
        self.builtin
            .find(name)
            .or_else(|| self.host_commands.iter().find(|host| host.is_named(name)))
    }

    /// Every command and subcommand, in the order of their numbers.
    pub(crate) fn numbered_commands(&self) -> impl Iterator<Item = &Command> {
        self.builtin.numbered().iter().copied().chain(&self.host_commands)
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

    /// The most that any reply may take.
    #[inline]
    pub(crate) fn reply_budget(&self) -> Budget {
        Budget::new(self.max_reply_bytes, Limit::Reply(self.max_reply_bytes))
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").field("read_only", &self.0.read_only).finish_non_exhaustive()
    }
}
