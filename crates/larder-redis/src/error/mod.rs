//! The one error type.

mod kind;
mod refusal;

pub use kind::ErrorKind;

use larder::{Blob, ToBytes};
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// The result of a call to Redis.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
///
/// Match on [`kind`](Self::kind); the message names the key and the cause, and never a password.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    key: Option<Blob>,
    cause: Cause,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

#[derive(Clone)]
enum Cause {
    Ours(Cow<'static, str>),
    /// An error reply, which starts with its code.
    Server(String),
    /// Its message names the key already.
    Store(larder::Error),
}

impl Error {
    /// An error of `kind`, for code that builds on this crate. `cause` reads like "no job is left".
    #[cold]
    pub fn new(kind: ErrorKind, cause: impl Into<Cow<'static, str>>) -> Self {
        Self::of(kind, Cause::Ours(cause.into()))
    }

    fn of(kind: ErrorKind, cause: Cause) -> Self {
        Self(Box::new(Details { kind, key: None, cause, source: None }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The key concerned; of several, the first.
    pub fn key(&self) -> Option<&Blob> {
        self.0.key.as_ref()
    }

    /// The first word of the server's error reply, such as `WRONGTYPE` or a script's own code.
    pub fn code(&self) -> Option<&str> {
        match &self.0.cause {
            Cause::Server(text) => text.split(' ').next(),
            _ => None,
        }
    }

    /// What follows the [`code`](Self::code).
    pub(crate) fn details(&self) -> &str {
        match &self.0.cause {
            Cause::Server(text) => text.split_once(' ').map_or("", |(_, details)| details),
            _ => "",
        }
    }

    /// Whether Redis could not be reached or could not answer, so that a later call may work.
    ///
    /// These are [`ErrorKind::Unavailable`], [`ErrorKind::FateUnknown`] and [`ErrorKind::Migrating`].
    pub fn is_outage(&self) -> bool {
        matches!(
            self.kind(),
            ErrorKind::Unavailable | ErrorKind::FateUnknown | ErrorKind::Migrating
        )
    }

    #[cold]
    pub(crate) fn invalid(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorKind::InvalidArgument, cause)
    }

    #[cold]
    pub(crate) fn unavailable(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorKind::Unavailable, cause)
    }

    /// The error reply `text`, which starts with its code.
    #[cold]
    pub(crate) fn refusal(text: String) -> Self {
        let text = refusal::unwrapped(&text).map(str::to_owned).unwrap_or(text);
        Self::of(refusal::kind_of(&text), Cause::Server(text))
    }

    /// Names the key, unless one is named already.
    #[cold]
    pub(crate) fn on_key(mut self, key: impl ToBytes) -> Self {
        self.0.key.get_or_insert_with(|| key.to_blob());
        self
    }

    /// Keeps the error of a codec or a loader, for [`std::error::Error::source`].
    #[cold]
    pub(crate) fn caused_by(
        mut self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        self.0.source = Some(source.into().into());
        self
    }
}

impl From<larder::Error> for Error {
    #[cold]
    fn from(error: larder::Error) -> Self {
        let (kind, key) = (error.kind().into(), error.key().cloned());
        Self(Box::new(Details { kind, key, cause: Cause::Store(error), source: None }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_BYTES: usize = 128;
        let is_named = matches!(&self.0.cause, Cause::Store(error) if error.key().is_some());
        if let Some(key) = self.key().filter(|_| !is_named) {
            let (shown, rest) = key.split_at(key.len().min(SHOWN_BYTES));
            write!(f, "key {:?}{}: ", Blob::from(shown), if rest.is_empty() { "" } else { "..." })?;
        }
        match &self.0.cause {
            Cause::Ours(cause) => f.write_str(cause),
            Cause::Server(text) => write!(f, "Redis answered: {text}"),
            Cause::Store(error) => fmt::Display::fmt(error, f),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
