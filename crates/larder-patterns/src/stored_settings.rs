//! Settings that all handles of one name must agree on.

use crate::namespace::Namespace;
use larder::{Blob, Error, ErrorKind, Expiry, Result, Scope, Timestamp, ToBytes, Txn};

/// The settings that give a pattern's data its meaning, as a string beside that data.
///
/// A handle with other settings would misread the data, or write to the wrong keys. So each handle
/// compares its own with the stored ones, and fails if they differ.
#[derive(Clone, Debug)]
pub struct StoredSettings {
    key: Blob,
    text: Blob,
}

impl StoredSettings {
    /// The settings of a handle, which `text` spells out, for the pattern at `namespace`.
    pub fn new(namespace: &Namespace, text: impl ToBytes) -> Self {
        Self { key: (namespace, "settings").to_blob(), text: text.to_blob() }
    }

    /// Where they are stored.
    pub fn key(&self) -> &Blob {
        &self.key
    }

    /// How they are stored.
    pub fn text(&self) -> &Blob {
        &self.text
    }

    /// Compares them with what their key holds.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] if it holds others.
    pub fn compare(&self, stored: Option<&Blob>) -> Result<()> {
        let Self { key, text } = self;
        let Some(stored) = stored.filter(|&stored| stored != text) else { return Ok(()) };
        let cause = format!(
            "the settings at {key:?} are {stored:?}, and this handle has {text:?}; \
             give it the same, or another name"
        );
        Err(Error::new(ErrorKind::InvalidArgument, cause))
    }

    /// Reads their key, and [compares](Self::compare) them with it.
    ///
    /// # Errors
    /// As for `compare`.
    pub fn check(&self, scope: &impl Scope) -> Result<()> {
        self.compare(scope.string(&self.key).get()?.as_ref())
    }

    /// Checks them, and stores them until `deadline` at least. `None` is for good.
    ///
    /// # Errors
    /// As for [`compare`](Self::compare).
    pub fn keep_until(&self, tx: &Txn<'_>, deadline: Option<Timestamp>) -> Result<()> {
        let string = tx.string(&self.key);
        let stored = string.get()?;
        self.compare(stored.as_ref())?;
        let is_too_short = |end: Timestamp| deadline.is_none_or(|deadline| end < deadline);
        if stored.is_none() || string.key().deadline()?.is_some_and(is_too_short) {
            string.set_with(&self.text, deadline.map_or(Expiry::Never, Expiry::At))?;
        }
        Ok(())
    }
}
