//! The one error type.

use crate::Blob;
use std::borrow::Cow;
use std::fmt;

/// The result of a call to a store.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The call changed nothing, unless the kind is [`ErrorKind::NotDurable`].
///
/// Match on [`kind`](Self::kind); the message names the key, the cause and the limit.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    key: Option<Blob>,
    cause: Cow<'static, str>,
    missed: Option<u64>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The key holds another type.
    WrongType,
    /// The stored bytes are not the number, text or other type that was asked for.
    Parse,
    /// An argument is NaN, or the result would be.
    NotANumber,
    /// The result would not fit its number type.
    Overflow,
    /// An index, offset, coordinate or id lies outside what is allowed.
    OutOfRange,
    /// A key, value or result is over its size limit.
    TooLarge,
    /// An argument makes no sense, alone or with the others.
    InvalidArgument,
    /// The key, member or group that the call needs is missing.
    NotFound,
    /// What the call would create is already there.
    AlreadyExists,
    /// Stored bytes claim a format and break it.
    Corrupt,
    /// Less is left than the call would take.
    Insufficient,
    /// A transaction used a key that it had not named.
    UndeclaredKey,
    /// The transaction must run again. Pass it on with `?`: `transact` handles it.
    Conflict,
    /// The store has been dropped or closed.
    Closed,
    /// The store's disk has failed, and writes are refused until it works again.
    ReadOnly,
    /// The change **was made**, but did not reach the disk and may be lost.
    NotDurable,
    /// The value is an object, which a durable store cannot keep.
    NotStorable,
    /// The write does not fit within the store's limits.
    OutOfMemory,
    /// A subscriber fell behind, and [missed](Error::missed) some items.
    Lagged,
    /// Another holder has the lock.
    Busy,
    /// The lease has run out, or has passed to another holder.
    LeaseLost,
}

impl Error {
    /// An error of `kind`, for code that builds on a store. `cause` reads like "no stock is left".
    #[cold]
    pub fn new(kind: ErrorKind, cause: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Details { kind, key: None, cause: cause.into(), missed: None }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The key concerned; of a key that is too large, its start.
    pub fn key(&self) -> Option<&Blob> {
        self.0.key.as_ref()
    }

    /// For [`ErrorKind::Lagged`], how many items were dropped.
    pub fn missed(&self) -> Option<u64> {
        self.0.missed
    }

    #[cold]
    pub(crate) fn lagged(missed: u64) -> Self {
        let mut error = Self::new(
            ErrorKind::Lagged,
            format!("the subscriber fell behind and missed {missed} items"),
        );
        error.0.missed = Some(missed);
        error
    }

    /// Names the key, unless one is named already.
    #[cold]
    pub(crate) fn on_key(mut self, key: &[u8]) -> Self {
        self.0.key.get_or_insert_with(|| key.into());
        self
    }
}

#[cold]
pub(crate) fn closed() -> Error {
    Error::new(ErrorKind::Closed, "the store has been dropped")
}

/// Shows a user's bytes in a message: quoted, escaped, and cut if long.
pub(crate) struct Quoted<'a>(pub(crate) &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_BYTES: usize = 128;
        let (shown, rest) = self.0.split_at(self.0.len().min(SHOWN_BYTES));
        write!(f, "{:?}{}", Blob::from(shown), if rest.is_empty() { "" } else { "..." })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key() {
            Some(key) => write!(f, "key {}: {}", Quoted(key), self.0.cause),
            None => f.write_str(&self.0.cause),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

/// For `?` in a function that does I/O too. `get_ref` and `downcast` give the error back.
impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}
