//! The one error type.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

/// The result of a call that uses files.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why files could not be read or written.
///
/// Match on [`kind`](Self::kind); the message names the file, the offset and the cause.
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    path: Option<PathBuf>,
    offset: Option<u64>,
    cause: Cause,
}

enum Cause {
    Stated(Cow<'static, str>),
    Io { action: &'static str, source: io::Error },
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Another process, or another `Durable` in this one, has the directory open.
    InUse,
    /// The directory or stream holds something other than a store.
    NotAStore,
    /// A file that belongs to the store is not there.
    MissingFile,
    /// A later version of Larder wrote the files.
    NewerFormat,
    /// Bytes that had reached the disk are not as they were written.
    Damaged,
    /// The directory that a salvage or [`create`](crate::create) was to fill is not empty.
    NotEmpty,
    /// The store holds an object, which cannot be saved.
    NotStorable,
    /// The operating system refused: see [`Error::io_kind`].
    Io,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, path: &Path, cause: impl Into<Cow<'static, str>>) -> Self {
        Origin::File(path.into()).error(kind, None, Cause::Stated(cause.into()))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file or directory concerned, unless it was a stream.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// Where in the file or stream the damaged frame starts.
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }

    /// For [`ErrorKind::Io`], the system's reason, such as [`io::ErrorKind::StorageFull`].
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        match &self.0.cause {
            Cause::Io { source, .. } => Some(source.kind()),
            Cause::Stated(_) => None,
        }
    }
}

/// What is being read or written, for errors to name.
#[derive(Clone)]
pub(crate) enum Origin {
    File(PathBuf),
    Stream,
}

impl Origin {
    fn error(&self, kind: ErrorKind, offset: Option<u64>, cause: Cause) -> Error {
        let path = if let Self::File(path) = self { Some(path.clone()) } else { None };
        Error(Arc::new(Details { kind, path, offset, cause }))
    }

    pub(crate) fn at(&self, offset: u64, kind: ErrorKind, cause: impl fmt::Display) -> Error {
        self.error(kind, Some(offset), Cause::Stated(cause.to_string().into()))
    }

    pub(crate) fn refusal(&self, kind: ErrorKind, cause: impl fmt::Display) -> Error {
        self.error(kind, None, Cause::Stated(cause.to_string().into()))
    }

    pub(crate) fn damaged(&self, offset: u64, fault: impl fmt::Display) -> Error {
        self.at(offset, ErrorKind::Damaged, fault)
    }

    /// `action` reads like "write", after "cannot".
    pub(crate) fn cannot(&self, action: &'static str) -> impl Fn(io::Error) -> Error {
        move |source| self.error(ErrorKind::Io, None, Cause::Io { action, source })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path() {
            // Quoted, so that a name cannot put control bytes on a terminal.
            Some(path) => write!(f, "{path:?}")?,
            None => f.write_str("the saved store")?,
        }
        if self.kind() == ErrorKind::Damaged {
            write!(f, " is damaged at byte {}", self.offset().unwrap_or(0))?;
        }
        match &self.0.cause {
            Cause::Stated(cause) => write!(f, ": {cause}"),
            Cause::Io { action, source } => write!(f, ": cannot {action}: {source}"),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

/// It keeps the [system's reason](Error::io_kind), if there is one.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::new(error.io_kind().unwrap_or(io::ErrorKind::Other), error)
    }
}
