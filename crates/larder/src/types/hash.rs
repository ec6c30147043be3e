//! Fields with values.

use crate::limits::{check_len, checked_blob};
use crate::slot::{HashValue, Slot};
use crate::{Blob, Expiry, Result, Scope, ToBytes};
use larder_collections::dict::Dict;

handle! {
    /// Fields with values, each of which can have a deadline.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.hash(("user", 7)).set("name", "Ann")?;
    /// assert_eq!(store.hash(("user", 7)).get("name")?.unwrap(), "Ann");
    /// # Ok::<(), larder::Error>(())
    /// ```
    Hash
}

member_expiry!(Hash, Dict, field: expire_field, expire_field_with, persist_field, field_ttl);

impl<S: Scope> Hash<'_, S> {
    /// The value of `field`. Takes O(1) time.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`](crate::ErrorKind::WrongType) if the key holds another type.
    #[doc(alias = "HGET")]
    pub fn get(&self, field: impl ToBytes) -> Result<Option<Blob>> {
        field.with_bytes(|field| {
            self.key.read(|view| {
                Ok(view.get::<HashValue>()?.and_then(|hash| hash.get(field)).map(Blob::from))
            })
        })
    }

    /// Sets `field`, with no deadline, and returns whether it is new. Takes O(1) time.
    ///
    /// # Errors
    /// As for [`get`](Self::get), and [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge).
    #[doc(alias = "HSET")]
    pub fn set(&self, field: impl ToBytes, value: impl ToBytes) -> Result<bool> {
        let value = self.key.about(checked_blob("value", value))?;
        field.with_bytes(|field| self.key.write(|slot| set(slot, field, &value, Expiry::Never)))
    }
}

fn set(slot: &mut Slot<'_>, field: &[u8], value: &Blob, expiry: Expiry) -> Result<bool> {
    check_len("field", field.len() as u64)?;
    let mut hash = slot.edit_or_create(|seed| HashValue::new(Dict::new(seed)))?;
    let is_new = hash.put(field, value.clone()).is_none();
    hash.expire_member(field, expiry);
    Ok(is_new)
}
