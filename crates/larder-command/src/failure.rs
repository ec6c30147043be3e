//! Why a command fails, in Redis's words.

use crate::Reply;
use larder::{Error, ErrorKind};
use std::fmt;

/// What a command's function returns.
pub(crate) type Outcome<T = Reply> = Result<T, Failure>;

pub(crate) const SYNTAX: Failure = Failure::Fixed("ERR syntax error");
pub(crate) const NOT_AN_INTEGER: Failure =
    Failure::Fixed("ERR value is not an integer or out of range");
pub(crate) const NOT_A_FLOAT: Failure = Failure::Fixed("ERR value is not a valid float");
pub(crate) const NO_SUCH_KEY: Failure = Failure::Fixed("ERR no such key");

/// An error reply on its way. Each text starts with its code.
#[derive(Debug)]
pub(crate) enum Failure {
    Fixed(&'static str),
    Composed(Vec<u8>),
    Store(Error),
    /// Unlike the others, it ends the whole script or transaction that the command is in.
    Exceeded(Limit),
}

/// A limit on memory, in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    Reply(usize),
    Clients(usize),
    Writes(usize),
    #[cfg(feature = "lua")]
    ScriptMemory(usize),
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reply(bytes) => write!(f, "the limit of {bytes} bytes for one reply"),
            Self::Clients(bytes) => write!(f, "the limit of {bytes} bytes for all connections"),
            Self::Writes(bytes) => {
                write!(f, "the limit of {bytes} bytes for one transaction's writes")
            }
            #[cfg(feature = "lua")]
            Self::ScriptMemory(bytes) => write!(f, "its memory limit of {bytes} bytes"),
        }
    }
}

impl Failure {
    /// A text with a user's bytes in it.
    #[cold]
    pub(crate) fn quoting(before: &str, bytes: &[u8], after: &str) -> Self {
        Self::Composed([before.as_bytes(), before_zero(bytes), after.as_bytes()].concat())
    }
}

/// As much of a user's word as Redis repeats in an error.
pub(crate) fn before_zero(word: &[u8]) -> &[u8] {
    word.split(|&byte| byte == 0).next().unwrap_or(word)
}

/// Fails with `failure` unless `condition` holds.
#[inline]
pub(crate) fn require(condition: bool, failure: impl Into<Failure>) -> Outcome<()> {
    if condition { Ok(()) } else { Err(failure.into()) }
}

impl From<&'static str> for Failure {
    fn from(text: &'static str) -> Self {
        Self::Fixed(text)
    }
}

impl From<String> for Failure {
    fn from(text: String) -> Self {
        Self::Composed(text.into())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

impl From<Failure> for Reply {
    #[cold]
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Fixed(text) => Self::error(text),
            Failure::Composed(text) => Self::error(text),
            Failure::Store(error) => error.into(),
            Failure::Exceeded(limit) => Self::error(format!("ERR the command would pass {limit}")),
        }
    }
}

/// Redis's text where it has one for the whole kind, and otherwise `ERR` and the error's message.
impl From<Error> for Reply {
    #[cold]
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::WrongType => {
                Self::error("WRONGTYPE Operation against a key holding the wrong kind of value")
            }
            ErrorKind::OutOfMemory => {
                Self::error("OOM command not allowed when used memory > 'maxmemory'.")
            }
            ErrorKind::ReadOnly => Self::error(format!("MISCONF {error}")),
            _ => Self::error(format!("ERR {error}")),
        }
    }
}

/// Gives a handle's errors the words that Redis has for them in one command.
pub(crate) trait Reword<T> {
    fn on(self, kind: ErrorKind, text: impl Into<Failure>) -> Outcome<T>;

    /// Lets an error of `check` go before this one, where Redis looks at the key before it reads
    /// the arguments. A success is not checked.
    fn after<U, F: Into<Failure>>(self, check: impl FnOnce() -> Result<U, F>) -> Outcome<T>;
}

impl<T, E: Into<Failure>> Reword<T> for Result<T, E> {
    #[inline]
    fn on(self, kind: ErrorKind, text: impl Into<Failure>) -> Outcome<T> {
        self.map_err(|error| match error.into() {
            Failure::Store(error) if error.kind() == kind => text.into(),
            other => other,
        })
    }

    #[inline]
    fn after<U, F: Into<Failure>>(self, check: impl FnOnce() -> Result<U, F>) -> Outcome<T> {
        self.map_err(|error| check().map_or_else(Into::into, |_| error.into()))
    }
}
