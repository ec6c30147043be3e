//! Scripts by their SHA-1.

use super::Access;
use crate::failure::{Failure, Outcome};
use larder::Blob;
use std::collections::{HashMap, VecDeque};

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
    pub(super) access: Access,
}

impl Script {
    pub(super) fn new(source: &[u8]) -> Outcome<Self> {
        let line_end = || memchr::memchr(b'\n', source).unwrap_or(source.len());
        let (shebang, code) =
            source.split_at(if source.starts_with(b"#!") { line_end() } else { 0 });
        Ok(Self {
            access: declared_access(shebang)?,
            sha: sha1_hex(source).into(),
            code: code.into(),
        })
    }
}

/// Reads `#!lua flags=a,b`. Only one flag means anything where there is no cluster or replica.
fn declared_access(shebang: &[u8]) -> Outcome<Access> {
    let mut words = shebang.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    if let Some(engine) = words.next().filter(|&engine| engine != b"#!lua") {
        return Err(Failure::quoting("ERR Unexpected engine in script shebang: ", engine, ""));
    }
    let mut access = Access::Write;
    for option in words {
        let unknown = || Failure::quoting("ERR Unknown lua shebang option: ", option, "");
        for flag in option.strip_prefix(b"flags=").ok_or_else(unknown)?.split(|&byte| byte == b',')
        {
            match flag {
                b"no-writes" => access = Access::Read,
                b"" | b"allow-oom" | b"allow-stale" | b"no-cluster" | b"allow-cross-slot-keys" => {}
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
    Ok(access)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keep {
    WhileRecent,
    UntilFlush,
}

#[derive(Default)]
pub(super) struct Cache {
    scripts: HashMap<Blob, (Script, Keep)>,
    /// Those that came as `Keep::WhileRecent`, oldest first.
    recent: VecDeque<Blob>,
}

impl Cache {
    pub(super) fn get(&self, sha: &[u8]) -> Option<Script> {
        let mut sha: [u8; SHA_DIGITS] = sha.try_into().ok()?;
        sha.make_ascii_lowercase();
        self.scripts.get(&sha[..]).map(|(script, _)| script.clone())
    }

    pub(super) fn insert(&mut self, script: &Script, keep: Keep) {
        if keep == Keep::WhileRecent {
            if self.scripts.contains_key(&script.sha) {
                return;
            }
            self.recent.push_back(script.sha.clone());
        }
        self.scripts.insert(script.sha.clone(), (script.clone(), keep));
        if self.recent.len() > RECENT_SCRIPTS
            && let Some(oldest) = self.recent.pop_front()
            && self.scripts.get(&oldest).is_some_and(|entry| entry.1 == Keep::WhileRecent)
        {
            self.scripts.remove(&oldest);
        }
    }
}
