//! Which commands run on a fork, where they stop no writer.
//!
//! A fork costs some microseconds, and a copy of whatever is written while it lives. So a service
//! forks for a read that it knows to be long. A read-only one is a window on a program whose own
//! writes matter most, so it also forks for a read that may be long.

use crate::databases::Db;
use crate::number::{FEW_ELEMENTS, is_short_span, parse_integer, saturated};
use crate::service::Shared;
use crate::table::{Cost, Keys};
use crate::{Command, Flag};
use larder::Store;

/// Reading this much takes longer than a fork does.
const LONG_BYTES: usize = 128 << 10;
/// What looking up one argument, or picking one element, counts for.
const LOOKUP_BYTES: usize = LONG_BYTES / FEW_ELEMENTS;

impl Shared {
    /// Whether the lone command `words` is to run on a fork.
    #[inline]
    pub(crate) fn forks(&self, store: &Store, command: &Command, words: &[&[u8]]) -> bool {
        let is_short = match command.cost {
            Cost::Small => true,
            Cost::Part => !self.read_only,
            _ => false,
        };
        !(is_short && words.len() < FEW_ELEMENTS)
            && (command.has(Flag::Read) || self.is_read_only_script(command, words))
            && self.bytes_to_read(store, command, words) >= LONG_BYTES
    }

    /// Whether an `EXEC` of `queued` is to run on a fork.
    pub(crate) fn forks_all<'a, W: AsRef<[&'a [u8]]>>(
        &self,
        queued: impl Iterator<Item = (Db, &'a Command, W)> + Clone,
    ) -> bool {
        let only_reads = |(_, command, words): (Db, &Command, W)| match command.cost {
            Cost::Unbounded => {
                command.has(Flag::Read) || self.is_read_only_script(command, words.as_ref())
            }
            _ => !command.has(Flag::Write),
        };
        let sizes = queued.clone().map(|(db, command, words)| {
            self.bytes_to_read(self.databases.get(db), command, words.as_ref())
        });
        self.read_only
            || queued.clone().all(only_reads) && sizes.fold(0, usize::saturating_add) >= LONG_BYTES
    }

    #[cfg(feature = "lua")]
    fn is_read_only_script(&self, command: &Command, words: &[&[u8]]) -> bool {
        matches!(command.run, crate::table::Run::Script(by)
            if self.read_only || self.scripts.declares_no_writes(by, words[1]))
    }

    #[cfg(not(feature = "lua"))]
    fn is_read_only_script(&self, _: &Command, _: &[&[u8]]) -> bool {
        false
    }

    /// About how much a command will read. Where that is open, a read-only service fears the worst.
    fn bytes_to_read(&self, store: &Store, command: &Command, words: &[&[u8]]) -> usize {
        let integer = |at: usize| words.get(at).and_then(|word| parse_integer(word));
        let whole = || {
            let sizes = command.keys.named(words).into_iter().map(|key| {
                let size = store.key(key).stored_size().unwrap_or_default();
                size.memory_bytes.max(saturated(size.string_bytes))
            });
            sizes.take(FEW_ELEMENTS).fold(0, usize::saturating_add)
        };
        let part = || match command.keys {
            _ if !self.read_only => 0,
            Keys::Keyspace => LONG_BYTES,
            _ => whole(),
        };
        let is_by_value = |word: &&[u8]| {
            [&b"BYSCORE"[..], b"BYLEX"].iter().any(|by| word.eq_ignore_ascii_case(by))
        };
        let stored = match command.cost {
            Cost::Part => part(),
            Cost::Ranks if words.iter().skip(4).any(is_by_value) => part(),
            Cost::Ranks => match integer(2).zip(integer(3)) {
                Some((start, stop)) if !is_short_span(start, stop) => whole(),
                _ => 0,
            },
            Cost::Count => {
                saturated(integer(2).unwrap_or(0).unsigned_abs()).saturating_mul(LOOKUP_BYTES)
            }
            Cost::Whole => whole(),
            Cost::Unbounded => LONG_BYTES,
            Cost::Small | Cost::StoresFirst | Cost::StoresLast | Cost::Pads => 0,
        };
        stored.saturating_add(words.len() * LOOKUP_BYTES)
    }
}
