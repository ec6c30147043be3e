//! The commands on keys. Each parses, calls a typed handle and shapes the reply.

mod bitmap;
mod bloom;
mod board;
mod database;
mod field_expiry;
mod geo;
mod hash;
mod hll;
mod key;
mod list;
mod plane;
mod pop;
mod random;
mod scan;
mod set;
mod sort;
mod stream;
mod string;
mod time;
mod zset;

use crate::failure::{Outcome, require};
use crate::table::Args;
use crate::{Command, Reply};
use larder::Scope;

pub(crate) const ROWS: &[&[Command]] = &[
    string::ROWS,
    key::ROWS,
    database::ROWS,
    sort::ROWS,
    hash::ROWS,
    field_expiry::ROWS,
    list::ROWS,
    pop::LIST_ROWS,
    set::ROWS,
    zset::ROWS,
    zset::range::ROWS,
    zset::combine::ROWS,
    pop::ZSET_ROWS,
    bitmap::ROWS,
    hll::ROWS,
    geo::ROWS,
    stream::ROWS,
    stream::read::ROWS,
    stream::group::ROWS,
    stream::claim::ROWS,
    stream::info::ROWS,
    bloom::ROWS,
    board::ROWS,
    plane::ROWS,
];

/// The `HELP` of any container.
pub(crate) fn help(_: &impl Scope, args: Args<'_>, subcommands: &[Command]) -> Outcome {
    let name = args.command.name.trim_end_matches(" HELP");
    let lines = subcommands.iter().flat_map(|sub| {
        let usage = format!("{} {}", &sub.name[name.len() + 1..], sub.syntax);
        [usage.trim_end().to_owned(), format!("    {}", sub.summary)]
    });
    let title = format!("{name} <subcommand> [<arg> ...]. Subcommands are:");
    Ok(Reply::array([title].into_iter().chain(lines).map(Reply::status)))
}

/// The most that a byte of a glob takes once it is compiled.
pub(crate) const COMPILED_PATTERN_BYTES: usize = 96;

/// `pattern`, unless it is too long to compile.
pub(crate) fn checked_pattern(pattern: &[u8]) -> Outcome<&[u8]> {
    require(pattern.len() <= 1 << 20, "ERR a pattern is over the limit of 1 MiB").map(|()| pattern)
}

/// Tells whether bytes match the glob `pattern`.
pub(crate) fn matcher(pattern: &[u8]) -> Outcome<impl Fn(&[u8]) -> bool + use<>> {
    let glob = larder_collections::glob::Glob::new(checked_pattern(pattern)?);
    Ok(move |text: &[u8]| glob.matches(text))
}

/// The fields or members of `pairs`, without their values or scores.
fn names<T>(pairs: Vec<(larder::Blob, T)>) -> Reply {
    Reply::array(pairs.into_iter().map(|(name, _)| name))
}
