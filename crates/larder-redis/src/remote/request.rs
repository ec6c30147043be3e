//! Commands that travel together.

use super::command::ScriptForm;
use crate::{Command, Error};
use larder::Blob;
use std::time::Duration;

/// What is sent in one write, to the node of its first key.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(super) commands: &'a [Command],
    pub(super) is_atomic: bool,
    pub(super) is_tracked: bool,
}

impl<'a> Request<'a> {
    /// One after another. Several must all be read-only, since a redirection repeats them all.
    pub(crate) fn plain(commands: &'a [Command]) -> Self {
        Self { commands, is_atomic: false, is_tracked: false }
    }

    /// Between `MULTI` and `EXEC`.
    pub(crate) fn atomic(commands: &'a [Command]) -> Self {
        Self { is_atomic: true, ..Self::plain(commands) }
    }

    /// Asks to be told when the keys change: those of a transaction, or else of the first command.
    pub(crate) fn tracked(self) -> Self {
        Self { is_tracked: true, ..self }
    }

    pub(super) fn first_key(&self) -> Option<&'a Blob> {
        self.commands.iter().flat_map(Command::named_keys).next()
    }

    /// Names the first key in `error`.
    pub(super) fn blame(&self, error: Error) -> Error {
        self.first_key().into_iter().fold(error, Error::on_key)
    }

    pub(super) fn written_keys(&self) -> impl Iterator<Item = &'a Blob> {
        self.commands.iter().filter(|command| !command.is_read_only()).flat_map(Command::named_keys)
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.commands.iter().all(Command::is_read_only)
    }

    /// Nothing blocks inside a transaction.
    pub(super) fn longest_block(&self) -> Option<Duration> {
        self.commands.first().filter(|_| !self.is_atomic)?.longest_block()
    }

    /// Inside a transaction, a missing script would fail after the other commands had run.
    pub(super) fn first_script_form(&self) -> ScriptForm {
        if self.is_atomic { ScriptForm::Source } else { ScriptForm::Digest }
    }
}
