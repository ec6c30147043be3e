//! From a command's words to its row.

use super::{Command, Run};
use crate::failure::{Failure, Outcome, before_zero};
use hashbrown::HashTable;

/// Rows in their order, and by name.
pub(crate) struct Table {
    rows: Vec<&'static Command>,
    by_name: HashTable<&'static Command>,
    /// The rows and their subcommands, in the order of their numbers.
    numbered: Vec<&'static Command>,
    /// Those numbers, by each row's address.
    numbers: HashTable<(usize, usize)>,
}

#[inline]
fn hash_address(address: usize) -> u64 {
    (address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26)
}

/// Ignores case. The names are fixed, so no input can crowd the table.
#[inline]
fn hash(name: &[u8]) -> u64 {
    let folded =
        name.iter().take(24).fold(0_u64, |hash, byte| hash.rotate_left(5) ^ u64::from(byte | 0x20));
    folded.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26)
}

impl Table {
    pub(crate) fn new(rows: impl Iterator<Item = &'static Command>) -> Self {
        let (rows, mut by_name) = (Vec::from_iter(rows), HashTable::new());
        let hash = |command: &&Command| hash(command.name.as_bytes());
        for command in &rows {
            by_name.insert_unique(hash(command), *command, hash);
        }
        let with_subcommands = |&row: &&'static Command| [row].into_iter().chain(row.subcommands());
        let numbered: Vec<_> = rows.iter().flat_map(with_subcommands).collect();
        let mut numbers = HashTable::new();
        for (number, &command) in numbered.iter().enumerate() {
            let address = std::ptr::from_ref(command).addr();
            numbers.insert_unique(hash_address(address), (address, number), |(at, _)| {
                hash_address(*at)
            });
        }
        Self { rows, by_name, numbered, numbers }
    }

    pub(crate) fn numbered(&self) -> &[&'static Command] {
        &self.numbered
    }

    /// The place of `command` in [`numbered`](Self::numbered). A host's commands come after those.
    #[inline]
    pub(crate) fn number_of(&self, command: &Command) -> usize {
        if let Run::Host(index) = command.run {
            return self.numbered.len() + index;
        }
        let address = std::ptr::from_ref(command).addr();
        let found = self.numbers.find(hash_address(address), |(at, _)| *at == address);
        found.expect("every other command comes from the table").1
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &Command> {
        self.rows.iter().copied()
    }

    #[inline]
    pub(crate) fn find(&self, name: &[u8]) -> Option<&'static Command> {
        self.by_name.find(hash(name), |command| command.is_named(name)).copied()
    }
}

/// How much of a user's words an error repeats.
const ECHOED_BYTES: usize = 128;

/// The start of `word`, cut as Redis does: at `limit` or at a zero byte.
fn echoed(word: &[u8], limit: usize) -> &[u8] {
    before_zero(&word[..word.len().min(limit)])
}

#[cold]
pub(crate) fn unknown_command(words: &[&[u8]]) -> Failure {
    let (name, args) = words.split_first().map_or((&[][..], words), |(name, args)| (name, args));
    let mut shown = Vec::new();
    for arg in args {
        let Some(room @ 1..) = ECHOED_BYTES.checked_sub(shown.len()) else { break };
        shown.extend([b"'", echoed(arg, room), b"' "].concat());
    }
    let lead: &[u8] = if args.is_empty() { b"'" } else { b"', with args beginning with: " };
    Failure::Composed([b"ERR unknown command '", echoed(name, ECHOED_BYTES), lead, &shown].concat())
}

impl Command {
    #[inline]
    pub(crate) fn is_named(&self, name: &[u8]) -> bool {
        self.name.as_bytes().eq_ignore_ascii_case(name)
    }

    pub(crate) fn subcommand(&self, word: &[u8]) -> Option<&'static Command> {
        let own_name = |sub: &Command| &sub.name.as_bytes()[self.name.len() + 1..];
        self.subcommands().iter().find(|sub| own_name(sub).eq_ignore_ascii_case(word))
    }

    /// This command, or the subcommand that `words` pick, if there are as many as it takes.
    #[inline]
    pub(crate) fn resolve(&self, words: &[&[u8]]) -> Outcome<&Command> {
        let command = match (self.run, words) {
            (Run::Container(_), [_, word, ..]) => self.subcommand(word).ok_or_else(|| {
                let advice = format!("'. Try {} HELP.", self.name);
                Failure::quoting("ERR unknown subcommand '", echoed(word, ECHOED_BYTES), &advice)
            })?,
            // `COMMAND` alone is `COMMAND INFO`.
            (Run::Container([first, ..]), _) if self.arity == -1 => return Ok(first),
            _ => self,
        };
        let needed = command.arity.unsigned_abs() as usize;
        let fits = words.len() == needed || command.arity < 0 && words.len() > needed;
        if fits { Ok(command) } else { Err(command.wrong_arity()) }
    }

    #[cold]
    pub(crate) fn wrong_arity(&self) -> Failure {
        format!("ERR wrong number of arguments for '{}' command", self.lower_name()).into()
    }
}
