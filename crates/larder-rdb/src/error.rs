//! The one error type.

use larder::Blob;
use std::{fmt, io};

/// The result of an import.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an import failed.
///
/// Match on [`kind`](Self::kind); the message names the cause, and the key and offset if there are
/// any. Text from the file is escaped in it.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    cause: String,
    file: Option<usize>,
    offset: Option<u64>,
    key: Option<Blob>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is no RDB file. It may be a compressed one.
    NotRdb,
    /// The input is an append-only file or the base of one, so its snapshot lacks the latest writes.
    AppendOnly,
    /// A later release of Redis or Valkey wrote the file, or another server did.
    UnknownVersion,
    /// The file ends too soon.
    Truncated,
    /// The file breaks the format, or its checksum is wrong.
    Damaged,
    /// The file has data of a module. See [`Import::skip_modules`](crate::Import::skip_modules).
    Module,
    /// The file has an array. See [`Import::skip_arrays`](crate::Import::skip_arrays).
    Array,
    /// The file has something else that cannot be imported.
    Unsupported,
    /// A key occurs twice, in one file or in two.
    DuplicateKey,
    /// The input could not be read.
    Io(io::ErrorKind),
    /// The store refused: a key exists or is too large, or the data does not fit its limits.
    Store(larder::ErrorKind),
    /// The directory could not be written.
    Directory(larder_persist::ErrorKind),
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        let cause = cause.to_string();
        Self(Box::new(Details { kind, cause, file: None, offset: None, key: None }))
    }

    #[cold]
    pub(crate) fn damaged(fault: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Damaged, format_args!("the file is damaged: {fault}"))
    }

    /// Fails with `fault` unless `is_sound`.
    #[inline]
    pub(crate) fn unless(is_sound: bool, fault: &'static str) -> Result<()> {
        if is_sound { Ok(()) } else { Err(Self::damaged(fault)) }
    }

    pub(crate) fn in_file(mut self, number: usize) -> Self {
        if !matches!(self.kind(), ErrorKind::Directory(_)) {
            self.0.file = Some(number);
        }
        self
    }

    pub(crate) fn at(mut self, offset: u64) -> Self {
        self.0.offset = Some(offset);
        self
    }

    pub(crate) fn on_key(mut self, key: &[u8]) -> Self {
        // The store's messages name the key themselves.
        if !matches!(self.kind(), ErrorKind::Store(_)) {
            self.0.key = Some(key.into());
        }
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Which of the inputs was being read, counting from 0.
    pub fn file(&self) -> Option<usize> {
        self.0.file
    }

    /// Where in that input the key or other record starts.
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_BYTES: usize = 128;
        if let Some(offset) = self.0.offset {
            write!(f, "at byte {offset}{}", if self.0.key.is_some() { ", " } else { ": " })?;
        }
        if let Some(key) = &self.0.key {
            let (shown, rest) = key.split_at(key.len().min(SHOWN_BYTES));
            write!(f, "key {:?}{}: ", Blob::from(shown), if rest.is_empty() { "" } else { "..." })?;
        }
        f.write_str(&self.0.cause)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

impl From<larder::Error> for Error {
    fn from(error: larder::Error) -> Self {
        Self::new(ErrorKind::Store(error.kind()), error)
    }
}

impl From<larder_persist::Error> for Error {
    fn from(error: larder_persist::Error) -> Self {
        Self::new(ErrorKind::Directory(error.kind()), error)
    }
}
