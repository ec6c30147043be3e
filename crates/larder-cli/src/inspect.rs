//! The subcommands that read a directory and change nothing in it.

use crate::directory::with_progress_bar;
use crate::limits::parse_size;
use anyhow::{Result, bail};
use clap::Subcommand;
use indicatif::{HumanBytes, HumanCount};
use larder::{KeySize, Stats, Store};
use larder_persist::{ErrorKind, Recovery};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Verify every byte of a store's directory, and change none
    Check {
        /// The store's directory
        dir: PathBuf,
    },
    /// Copy what is intact in a damaged directory to a new one, and say what was lost
    Salvage {
        /// The damaged directory, which is only read
        dir: PathBuf,
        /// An empty or missing directory
        #[arg(long, value_name = "NEW")]
        to: PathBuf,
    },
    /// List the keys of a directory that take the most memory
    Bigkeys {
        /// The store's directory
        dir: PathBuf,
        /// How many keys to list
        #[arg(long, value_name = "COUNT", default_value_t = 10)]
        top: usize,
        /// Exit with an error if a key takes this much or more, such as 10mb
        #[arg(long, value_name = "SIZE", value_parser = parse_size)]
        fail_over: Option<usize>,
    },
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        let out = &mut io::stdout().lock();
        match self {
            Self::Check { dir } => check(&dir, out),
            Self::Salvage { dir, to } => salvage(&dir, &to, out),
            Self::Bigkeys { dir, top, fail_over } => big_keys(&dir, top, fail_over, out),
        }
    }
}

/// The store is never dropped, since the end of the process frees it far sooner.
fn read(dir: &Path) -> Result<(ManuallyDrop<Store>, Recovery)> {
    match with_progress_bar()?.check(dir) {
        Ok((store, recovery)) => Ok((ManuallyDrop::new(store), recovery)),
        Err(error) if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::MissingFile) => {
            bail!("{error}; `larder salvage` can copy what is intact")
        }
        Err(error) => Err(error.into()),
    }
}

fn check(dir: &Path, out: &mut impl Write) -> Result<()> {
    let (store, recovery) = read(dir)?;
    writeln!(out, "The store is sound.")?;
    let Stats { keys, own_keys, .. } = store.stats();
    writeln!(out, "Keys: {}", HumanCount(keys as u64))?;
    if keys > own_keys {
        writeln!(out, "Keys in namespaces: {}", HumanCount((keys - own_keys) as u64))?;
    }
    writeln!(out, "Keys in the snapshot: {}", HumanCount(recovery.snapshot_keys))?;
    writeln!(out, "Changes in the log: {}", HumanCount(recovery.log_changes))?;
    if let Some(tail) = recovery.torn_tail {
        writeln!(out, "Opening will cut what a crash left unfinished: {tail}")?;
    }
    Ok(())
}

fn salvage(dir: &Path, to: &Path, out: &mut impl Write) -> Result<()> {
    let salvage = with_progress_bar()?.salvage(dir, to)?;
    writeln!(out, "Keys saved to {to:?}: {}", HumanCount(salvage.keys as u64))?;
    salvage.losses.iter().try_for_each(|loss| writeln!(out, "Lost: {loss}"))?;
    let meaning = match salvage.losses[..] {
        [] => "Nothing was lost.",
        _ => "A loss in a snapshot takes whole keys, and one in a log the latest commits.",
    };
    Ok(writeln!(out, "{meaning}")?)
}

fn big_keys(dir: &Path, top: usize, fail_over: Option<usize>, out: &mut impl Write) -> Result<()> {
    let biggest = read(dir)?.0.big_keys(top.max(1));
    let size = |bytes: usize| HumanBytes(bytes as u64).to_string();
    for key in biggest.iter().take(top) {
        writeln!(out, "{:>12}  {:<6}  {}", size(key.memory_bytes), key.kind, place_of(key))?;
    }
    if let Some((key, limit)) = biggest.first().zip(fail_over)
        && key.memory_bytes >= limit
    {
        bail!(
            "key {} takes {}, and the limit is {}",
            place_of(key),
            size(key.memory_bytes),
            size(limit)
        );
    }
    Ok(())
}

/// The key, and the namespaces that lead to it.
fn place_of(KeySize { key, namespace, .. }: &KeySize) -> String {
    let names: Vec<_> = namespace.iter().map(|name| format!("{name:?}")).collect();
    if names.is_empty() { format!("{key:?}") } else { format!("{key:?} in {}", names.join("/")) }
}
