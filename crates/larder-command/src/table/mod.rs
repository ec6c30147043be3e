//! The one table of commands, which feeds dispatch, `COMMAND`, completion and the docs.
//!
//! Each file under `commands/` and `session/` holds its own rows, above their functions.

#[macro_use]
mod rows;
mod args;
mod keys;
mod lookup;

pub(crate) use args::{Args, Keyword, Words};
pub(crate) use keys::Keys;
pub(crate) use lookup::{Table, unknown_command};

use crate::Step;
use crate::databases::{Claim, Db, Held};
use crate::failure::Outcome;
use larder::{Store, Txn};
use std::any::Any;
use std::fmt;

/// A row of the command table.
pub struct Command {
    pub(crate) name: &'static str,
    /// 2 for a subcommand.
    pub(crate) name_words: usize,
    pub(crate) group: &'static str,
    /// As [`Arity::as_in_redis`] gives it.
    pub(crate) arity: i32,
    pub(crate) flags: &'static [Flag],
    pub(crate) cost: Cost,
    pub(crate) keys: Keys,
    pub(crate) run: Run,
    pub(crate) syntax: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) method: &'static str,
    pub(crate) difference: &'static str,
}

/// What kind of command a row is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flag {
    /// It reads keys and changes none.
    Read,
    /// It may change keys.
    Write,
    /// It changes settings or files, so a read-only service refuses it too.
    Admin,
    /// It may wait for data, except in a transaction or a script.
    Blocking,
    /// It runs before the password is given.
    NoAuth,
    /// It runs on a RESP2 connection that has subscriptions.
    WhileSubscribed,
    /// It runs at once after `MULTI`, instead of being queued.
    Unqueued,
    /// It is refused after `MULTI`.
    NoMulti,
}

/// What a command's time and memory grow with, besides its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cost {
    /// Nothing, or only what it removes.
    Small,
    /// A part of its keys' values: usually a little, and perhaps all.
    Part,
    /// The span of ranks that its second and third arguments give.
    Ranks,
    /// The count that is its second argument.
    Count,
    /// All of its keys' values.
    Whole,
    /// Something that neither its arguments nor the sizes of its keys show.
    Unbounded,
    /// The new value of its first key.
    StoresFirst,
    /// The new value of its last key, if it has several.
    StoresLast,
    /// How much its key grows.
    Pads,
}

/// How many words may follow a command's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arity {
    /// This many.
    Exactly(u16),
    /// This many, or more.
    AtLeast(u16),
}

impl Arity {
    /// The number of words with the name, or its negative if more may follow.
    pub(crate) fn as_in_redis(self) -> i32 {
        match self {
            Self::Exactly(words) => 1 + i32::from(words),
            Self::AtLeast(words) => -1 - i32::from(words),
        }
    }
}

pub(crate) type OnTxn = fn(&Txn<'_>, Args<'_>) -> Outcome;

/// How a command runs.
#[derive(Clone, Copy)]
pub(crate) enum Run {
    /// One atomic call, on the store itself or in a transaction. Only the first may block.
    Direct(fn(&Store, Args<'_>) -> Outcome<Step>, OnTxn),
    /// Several calls, which get a transaction of their own unless they are in one.
    Atomic(OnTxn),
    /// It may use other databases than the selected one.
    Across(fn(&Held<'_, '_>, Args<'_>) -> Outcome),
    /// `SELECT`, which concerns the connection, a transaction or a script, whichever it is in.
    Select,
    /// A Lua script, which may use any key besides those that it names.
    #[cfg(feature = "lua")]
    Script(ScriptBy),
    /// It concerns the connection or the service, and never runs while keys are locked.
    ///
    /// It is given the session, a type that is built on this table and so cannot be named here.
    Session(fn(&mut dyn Any, Args<'_>) -> Outcome),
    /// The second word picks one of these.
    Container(&'static [Command]),
    /// The host program's function with this index.
    Host(usize),
}

/// How a command's first argument gives a script.
#[cfg(feature = "lua")]
#[derive(Clone, Copy)]
pub(crate) enum ScriptBy {
    Source,
    Sha,
}

impl Command {
    /// The name in upper case: `GET`, or `CLIENT ID` for a subcommand.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The family, as in Redis's docs: `string`, `sorted-set`, `server`.
    pub fn group(&self) -> &'static str {
        self.group
    }

    /// Whether the command has `flag`.
    #[inline]
    pub fn has(&self, flag: Flag) -> bool {
        self.flags.contains(&flag)
    }

    /// What follows the name, such as `key value [NX|XX]`.
    pub fn syntax(&self) -> &'static str {
        self.syntax
    }

    /// What it does, in a sentence.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// The Rust methods that do the same, such as `Str::get`, separated by spaces.
    pub fn method(&self) -> &'static str {
        self.method
    }

    /// How it differs from Redis 8, if it does.
    pub fn difference(&self) -> Option<&'static str> {
        Some(self.difference).filter(|text| !text.is_empty())
    }

    /// Its subcommands, such as `CLIENT ID` of `CLIENT`.
    pub fn subcommands(&self) -> &'static [Command] {
        match self.run {
            Run::Container(subcommands) => subcommands,
            _ => &[],
        }
    }

    /// Adds to `claim` the keys of `db` that the command `words` may use.
    pub(crate) fn claim<'k>(&self, words: &[&'k [u8]], db: Db, claim: &mut Claim<'k>) {
        if self.keys.are_all_named() && self.group != "scripting" {
            claim.add_keys(db, self.keys.named(words));
        } else {
            claim.add_whole(db);
        }
    }

    /// The name as Redis's errors and `COMMAND` give it: `client|id`.
    pub(crate) fn lower_name(&self) -> String {
        self.name.to_ascii_lowercase().replace(' ', "|")
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Command").field(&self.name).finish()
    }
}
