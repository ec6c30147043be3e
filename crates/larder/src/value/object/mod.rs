//! A user's Rust value, which is never encoded.

use super::Value;
use crate::{Error, ErrorKind, Result, Retention};
use std::any::Any;

/// A user's value, with the bytes that it is said to take.
pub(crate) struct AnyObject {
    pub(crate) value: std::sync::Arc<dyn Any + Send + Sync>,
    pub(crate) weight_bytes: usize,
    /// Whether its owner has said that it need not be stored.
    pub(crate) is_transient: bool,
}

impl Value {
    /// Refuses a value that would be missed, if it were left out of the files.
    pub(crate) fn check_storable(&self, retention: Retention) -> Result<(), Error> {
        let is_needed = matches!(self, Self::Object(object) if !object.is_transient);
        if is_needed && retention != Retention::Evictable {
            let cause = "an object cannot be stored; encode it as bytes or, if it may be lost, \
                         set it with `Retention::Evictable` or `ObjectOptions::transient`";
            return Err(Error::new(ErrorKind::NotStorable, cause));
        }
        Ok(())
    }
}
