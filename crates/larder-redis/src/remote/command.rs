//! Commands and scripts, before they are sent.

use crate::{Error, ErrorKind, Result};
use larder::{Blob, ToBytes};
use larder::{MAX_KEY_BYTES, MAX_VALUE_BYTES};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// How a server's `NOSCRIPT` goes on.
pub(super) const NO_SCRIPT: &str = "No matching script";

/// They would change the connection that all callers share.
const STATEFUL: &str = "ASKING AUTH DISCARD EXEC HELLO MONITOR MULTI PSUBSCRIBE PSYNC \
    PUNSUBSCRIBE QUIT READONLY READWRITE REPLCONF RESET SELECT SSUBSCRIBE SUBSCRIBE SUNSUBSCRIBE \
    SYNC UNSUBSCRIBE UNWATCH WATCH";
const BLOCKING: &str = "BLMOVE BLMPOP BLPOP BRPOP BRPOPLPUSH BZMPOP BZPOPMAX BZPOPMIN";

/// A Redis command or a call of a [`Script`], for [`Remote::run`](crate::Remote::run).
///
/// Give each key with [`key`](Self::key): the first picks the node of a cluster, and all are dropped
/// from L1 when the command has run.
///
/// # Examples
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// # let remote = larder_redis::Remote::in_process(&larder::Store::new());
/// use larder_redis::Command;
/// use std::collections::HashMap;
///
/// remote.run::<()>(Command::new("HSET").key("bag").arg("tea").arg(2)).await?;
/// let bag: HashMap<String, u32> = remote.run(Command::new("HGETALL").key("bag")).await?;
/// assert_eq!(bag["tea"], 2);
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use = "a command does nothing until it is run"]
pub struct Command {
    /// The name and arguments; for a script, its keys and then its arguments.
    words: Vec<Blob>,
    key_places: SmallVec<[u32; 4]>,
    script: Option<Arc<Compiled>>,
    is_read_only: bool,
    longest_block: Option<Duration>,
    /// The script pops with the command that is its first argument, and answers as `LMPOP` does.
    is_popping_script: bool,
}

/// Whether a script travels as its digest or whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScriptForm {
    Digest,
    Source,
}

impl Command {
    /// The command `name`, such as `"GET"`. A subcommand is its first [`arg`](Self::arg).
    pub fn new(name: &str) -> Self {
        Self::empty(None).arg(name)
    }

    fn empty(script: Option<Arc<Compiled>>) -> Self {
        let (words, key_places) = (Vec::with_capacity(6), SmallVec::new());
        Self {
            words,
            key_places,
            script,
            is_read_only: false,
            longest_block: None,
            is_popping_script: false,
        }
    }

    /// Adds a key. For a script it is the next of `KEYS`, even after an argument.
    pub fn key(mut self, key: impl ToBytes) -> Self {
        let place = if self.script.is_some() { self.key_places.len() } else { self.words.len() };
        self.words.insert(place, key.to_blob());
        self.key_places.push(place as u32);
        self
    }

    /// Adds several keys. In a cluster they must share a slot.
    pub fn keys(self, keys: impl IntoIterator<Item: ToBytes>) -> Self {
        keys.into_iter().fold(self, Self::key)
    }

    /// Adds an argument. For a script it is the next of `ARGV`.
    pub fn arg(mut self, arg: impl ToBytes) -> Self {
        self.words.push(arg.to_blob());
        self
    }

    /// Adds several arguments.
    pub fn args(mut self, args: impl IntoIterator<Item: ToBytes>) -> Self {
        self.words.extend(args.into_iter().map(|arg| arg.to_blob()));
        self
    }

    /// Promises that the command changes nothing, so that it is sent again if its connection is
    /// lost, and leaves its keys in L1.
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// Runs the command on a connection of its own, and lets it take `longest` on top of the
    /// usual timeout. `BLPOP`, `XREAD BLOCK` and their like are refused without this.
    ///
    /// The server's own timeout is still an argument of the command. If the future is dropped, what
    /// one of Redis's own pops or moves has just taken is put back.
    pub fn blocking(self, longest: Duration) -> Self {
        Self { longest_block: Some(longest), ..self }
    }

    pub(crate) fn popping(self) -> Self {
        Self { is_popping_script: true, ..self }
    }

    /// The word that may name a command that pops.
    pub(super) fn pop_name(&self) -> Option<&Blob> {
        match self.script {
            Some(_) => self.words.get(self.key_places.len()).filter(|_| self.is_popping_script),
            None => self.words.first(),
        }
    }

    pub(super) fn words(&self) -> &[Blob] {
        &self.words
    }

    pub(super) fn with_word(mut self, place: usize, word: impl ToBytes) -> Self {
        self.words[place] = word.to_blob();
        self
    }

    /// Whether it is one of the commands `names`, which have spaces between them.
    pub(super) fn is_among(&self, names: &str) -> bool {
        !self.is_script() && is_among(&self.words[0], names)
    }

    pub(super) fn named_keys(&self) -> impl Iterator<Item = &Blob> {
        self.key_places.iter().map(|&place| &self.words[place as usize])
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    pub(crate) fn is_script(&self) -> bool {
        self.script.is_some()
    }

    pub(super) fn longest_block(&self) -> Option<Duration> {
        self.longest_block
    }

    /// Lends the words as they are sent.
    pub(super) fn with_words<R>(&self, form: ScriptForm, lend: impl FnOnce(&[&[u8]]) -> R) -> R {
        let key_count;
        let mut words = SmallVec::<[&[u8]; 16]>::new();
        if let Some(script) = &self.script {
            key_count = self.key_places.len().to_blob();
            words.extend(match form {
                ScriptForm::Digest => [&b"EVALSHA"[..], script.digest.as_bytes(), &key_count],
                ScriptForm::Source => [&b"EVAL"[..], script.source.as_bytes(), &key_count],
            });
        }
        words.extend(self.words.iter().map(Blob::as_bytes));
        lend(&words)
    }

    /// Redis takes longer keys than a store does, and hangs up on a value that is too long.
    fn check_sizes(&self) -> Result<()> {
        let key = self.named_keys().map(|key| ("key", key.len(), MAX_KEY_BYTES));
        let word = self.words.iter().map(|word| ("value", word.len(), MAX_VALUE_BYTES));
        key.chain(word).find(|(_, len, limit)| len > limit).map_or(Ok(()), |(what, len, limit)| {
            let cause = format!("a {what} of {len} bytes is over the limit of {limit}");
            Err(Error::new(ErrorKind::TooLarge, cause))
        })
    }

    /// Refuses what would disturb the other users of a shared connection.
    pub(super) fn check(&self) -> Result<()> {
        self.check_sizes()?;
        let (None, [name, rest @ ..]) = (&self.script, &self.words[..]) else { return Ok(()) };
        let is_under = |container, subcommands| {
            is_among(name, container)
                && rest.first().is_some_and(|word| is_among(word, subcommands))
        };
        let is_stateful = is_among(name, STATEFUL)
            || is_under("CLIENT", "CACHING REPLY TRACKING")
            || is_under("SCRIPT", "DEBUG");
        if is_stateful {
            return Err(Error::invalid(format!(
                "{name} would change the state of a shared connection"
            )));
        }
        if is_among(name, "WAIT WAITAOF") {
            return Err(Error::invalid(format!(
                "{name} would stall a shared connection, and on another it counts none of the \
                 caller's writes"
            )));
        }
        let has_block = |options: &[Blob]| {
            let mut options = options.iter().take_while(|word| !is_among(word, "STREAMS"));
            options.any(|word| is_among(word, "BLOCK"))
        };
        let blocks = is_among(name, BLOCKING)
            || is_among(name, "XREAD") && has_block(rest)
            || is_among(name, "XREADGROUP") && has_block(rest.get(3..).unwrap_or_default());
        if blocks && self.longest_block.is_none() {
            return Err(Error::invalid(format!(
                "{name} would stall a shared connection: mark it with `Command::blocking`"
            )));
        }
        Ok(())
    }
}

fn is_among(word: &[u8], names: &str) -> bool {
    names.as_bytes().split(|&byte| byte == b' ').any(|name| name.eq_ignore_ascii_case(word))
}

/// Arguments are left out, since one may be a secret.
impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_words(ScriptForm::Digest, |words| {
            f.debug_struct("Command")
                .field("name", &Blob::from(words[0]))
                .field("keys", &self.named_keys().collect::<Vec<_>>())
                .finish_non_exhaustive()
        })
    }
}

/// A Lua script. It is sent by its digest, and whole only to a server that lacks it.
///
/// Keep it in a `static`, or make it from a `String`.
///
/// # Examples
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
/// # let remote = larder_redis::Remote::in_process(&larder::Store::new());
/// static SWAP: larder_redis::Script = larder_redis::Script::new("return {ARGV[2], ARGV[1]}");
///
/// assert_eq!(remote.run::<(u8, u8)>(SWAP.call().arg(1).arg(2)).await?, (2, 1));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Script {
    source: Cow<'static, str>,
    compiled: OnceLock<Arc<Compiled>>,
}

#[derive(Debug)]
struct Compiled {
    source: Cow<'static, str>,
    digest: String,
}

impl Script {
    /// The script whose text is `source`.
    pub const fn new(source: &'static str) -> Self {
        Self { source: Cow::Borrowed(source), compiled: OnceLock::new() }
    }

    /// A call of the script, to which to add keys and arguments.
    #[doc(alias = "EVAL", alias = "EVALSHA")]
    pub fn call(&self) -> Command {
        let compiled = self.compiled.get_or_init(|| {
            let digest = redis::Script::new(&self.source).get_hash().to_owned();
            Arc::new(Compiled { source: self.source.clone(), digest })
        });
        Command::empty(Some(compiled.clone()))
    }
}

impl From<String> for Script {
    fn from(source: String) -> Self {
        Self { source: source.into(), compiled: OnceLock::new() }
    }
}
