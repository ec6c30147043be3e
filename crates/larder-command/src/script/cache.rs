//! Scripts by their SHA-1.

use super::Access;
use crate::failure::{Failure, Outcome};
use larder::Blob;
use std::collections::{BTreeMap, HashMap};

pub(super) const SHA_DIGITS: usize = 40;
/// A client that writes its values into its scripts would otherwise fill memory with them.
const RECENT_SCRIPTS: usize = 500;

pub(super) fn sha1_hex(bytes: &[u8]) -> String {
    sha1_smol::Sha1::from(bytes).digest().to_string()
}

#[derive(Clone)]
pub(super) struct Script {
    pub(super) sha: Blob,
    /// The source, with a first line such as `#!lua` left blank.
    pub(super) code: Blob,
    pub(super) flags: Flags,
}

/// What a first line such as `#!lua flags=no-writes` declares.
#[derive(Clone, Copy)]
pub(super) struct Flags {
    pub(super) access: Access,
    pub(super) allows_oom: bool,
}

impl Script {
    pub(super) fn new(source: &[u8]) -> Outcome<Self> {
        let (flags, code) = split_shebang(source)?;
        Ok(Self { flags, sha: sha1_hex(source).into(), code: code.into() })
    }

    /// What it takes in the cache.
    fn bytes(&self) -> usize {
        const ENTRY_BYTES: usize = 256;
        ENTRY_BYTES + self.code.len()
    }
}

/// What a first line such as `#!lua` allows, and the rest of `source`.
pub(super) fn split_shebang(source: &[u8]) -> Outcome<(Flags, &[u8])> {
    let line_end = || memchr::memchr(b'\n', source).unwrap_or(source.len());
    let (shebang, code) = source.split_at(if source.starts_with(b"#!") { line_end() } else { 0 });
    Ok((declared_flags(shebang)?, code))
}

/// Reads `#!lua flags=a,b`. Only two flags mean anything where there is no cluster or replica.
fn declared_flags(shebang: &[u8]) -> Outcome<Flags> {
    let mut words = shebang.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    if let Some(engine) = words.next().filter(|&engine| engine != b"#!lua") {
        return Err(Failure::quoting("ERR Unexpected engine in script shebang: ", engine, ""));
    }
    let mut flags = Flags { access: Access::Write, allows_oom: false };
    for option in words {
        let unknown = || Failure::quoting("ERR Unknown lua shebang option: ", option, "");
        for flag in option.strip_prefix(b"flags=").ok_or_else(unknown)?.split(|&byte| byte == b',')
        {
            match flag {
                b"no-writes" => flags.access = Access::Read,
                b"allow-oom" => flags.allows_oom = true,
                b"" | b"allow-stale" | b"no-cluster" | b"allow-cross-slot-keys" => {}
                _ => {
                    return Err(Failure::quoting(
                        "ERR Unexpected flag in script shebang: ",
                        flag,
                        "",
                    ));
                }
            }
        }
    }
    Ok(flags)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keep {
    WhileRecent,
    UntilFlush,
}

/// Invariant: `loaded_bytes` and `recent_bytes` are those of each kind, and together fit `max_bytes`.
pub(super) struct Cache {
    /// Each with its key in `recent`, if it has one.
    scripts: HashMap<Blob, (Script, Option<u64>)>,
    /// Those that are `Keep::WhileRecent`, in order of their last use.
    recent: BTreeMap<u64, Blob>,
    recent_bytes: usize,
    loaded_bytes: usize,
    pub(super) max_bytes: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            scripts: HashMap::new(),
            recent: BTreeMap::new(),
            recent_bytes: 0,
            loaded_bytes: 0,
            max_bytes: 64 << 20,
        }
    }
}

/// Adds `script` after all the others, and gives its key.
fn push_last(recent: &mut BTreeMap<u64, Blob>, script: &Script) -> u64 {
    let turn = recent.last_key_value().map_or(0, |(last, _)| last + 1);
    recent.insert(turn, script.sha.clone());
    turn
}

impl Cache {
    pub(super) fn len(&self) -> usize {
        self.scripts.len()
    }

    pub(super) fn get(&self, sha: &[u8]) -> Option<Script> {
        let mut sha: [u8; SHA_DIGITS] = sha.try_into().ok()?;
        sha.make_ascii_lowercase();
        self.scripts.get(&sha[..]).map(|(script, _)| script.clone())
    }

    /// [`get`](Self::get), which also makes the script the last to be dropped.
    pub(super) fn get_for_use(&mut self, sha: &[u8]) -> Option<Script> {
        let script = self.get(sha)?;
        if let Some((_, Some(turn))) = self.scripts.get_mut(&script.sha) {
            self.recent.remove(turn);
            *turn = push_last(&mut self.recent, &script);
        }
        Some(script)
    }

    /// A recent script that cannot fit is left out, and one that is to be kept is refused.
    pub(super) fn insert(&mut self, script: &Script, keep: Keep) -> Outcome<()> {
        self.get_for_use(&script.sha);
        let (known, bytes) = (self.scripts.get(&script.sha).map(|entry| entry.1), script.bytes());
        let fits = self.loaded_bytes + bytes <= self.max_bytes;
        match (known, keep) {
            (None, Keep::WhileRecent) if fits => self.recent_bytes += bytes,
            (_, Keep::WhileRecent) | (Some(None), _) => return Ok(()),
            (None, Keep::UntilFlush) if !fits => {
                let limit = format!("the limit of {} bytes for cached scripts", self.max_bytes);
                return Err(
                    format!("ERR the script would pass {limit}; SCRIPT FLUSH makes room").into()
                );
            }
            (None, Keep::UntilFlush) => self.loaded_bytes += bytes,
            (Some(Some(turn)), Keep::UntilFlush) => {
                self.recent.remove(&turn);
                self.recent_bytes -= bytes;
                self.loaded_bytes += bytes;
            }
        }
        let turn = (keep == Keep::WhileRecent).then(|| push_last(&mut self.recent, script));
        self.scripts.insert(script.sha.clone(), (script.clone(), turn));
        while (self.recent.len() > RECENT_SCRIPTS
            || self.loaded_bytes + self.recent_bytes > self.max_bytes)
            && let Some((oldest, _)) =
                self.recent.pop_first().and_then(|(_, sha)| self.scripts.remove(&sha))
        {
            self.recent_bytes -= oldest.bytes();
        }
        Ok(())
    }

    pub(super) fn clear(&mut self) {
        *self = Self { max_bytes: self.max_bytes, ..Self::default() };
    }
}
