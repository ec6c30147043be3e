//! Fields with values: the handle, and reading.

mod number;
mod write;

use super::rows::{look_up, look_up_many};
use crate::base::blobs;
use crate::value::HashValue;
use crate::{Blob, FromBytes, Result, Scope, Timestamp, ToBytes};
use larder_collections::dict::Dict;
use larder_collections::rows::Row;

handle! {
    /// Fields with values, each of which can have a deadline. The key goes with its last field.
    ///
    /// Fields are in no particular order. A method takes O(1) time for each field that goes in or
    /// comes out, and O(log n) more for one with a deadline.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`](crate::ErrorKind::WrongType) if the key holds another type, and
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if a field or value to be stored is.
    ///
    /// # Examples
    /// ```
    /// use std::time::Duration;
    ///
    /// let store = larder::Store::new();
    /// let user = store.hash(("user", 7));
    /// user.set_many(larder::fields! { "name" => "Ann", "gold" => 50 })?;
    /// user.set_with("boost", "double", Duration::from_secs(600))?;
    /// assert_eq!(user.take("gold", 20)?, 30);
    /// assert_eq!(user.get("name")?.unwrap(), "Ann");
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias("HEXPIRE", "HPEXPIRE", "HEXPIREAT", "HPEXPIREAT", "HPERSIST", "HTTL", "HPTTL"))]
    Hash
}

member_expiry!(Hash, Dict, field: expire_field, expire_field_with, persist_field, field_ttl);

row_methods! {
    Hash, Dict, HashView, field, fields, (Blob, Blob), own, |(field, _)| field,
    "HLEN", "HEXISTS", "HDEL", "HRANDFIELD", "HSCAN"
}

fn own([field, value]: Row<'_, 2>) -> (Blob, Blob) {
    (field.into(), value.into())
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the common errors")]
impl<S: Scope> Hash<'_, S> {
    /// The value of `field`. A long one is shared, not copied.
    #[doc(alias = "HGET")]
    #[inline]
    pub fn get(&self, field: impl ToBytes) -> Result<Option<Blob>> {
        look_up(
            &self.key,
            field,
            #[inline(always)]
            |hash: &HashValue, field| hash.get_blob(field),
        )
    }

    /// The value of `field`, parsed.
    ///
    /// # Errors
    /// [`ErrorKind::Parse`](crate::ErrorKind::Parse) if it is no `T`.
    pub fn get_as<T: FromBytes>(&self, field: impl ToBytes) -> Result<Option<T>> {
        self.key.parse(self.get(field)?)
    }

    /// The value of each of `fields`.
    #[doc(alias = "HMGET")]
    pub fn get_many(&self, fields: impl IntoIterator<Item: ToBytes>) -> Result<Vec<Option<Blob>>> {
        look_up_many(&self.key, &blobs(fields), |hash: &HashValue, field| hash.get_blob(field))
    }

    /// Every field with its value, at one instant. For a big hash, see [`iter`](Self::iter).
    #[doc(alias = "HGETALL")]
    pub fn get_all(&self) -> Result<Vec<(Blob, Blob)>> {
        self.look(|hash| hash.collect(own))
    }

    /// Every field.
    #[doc(alias = "HKEYS")]
    pub fn fields(&self) -> Result<Vec<Blob>> {
        self.look(|hash| hash.collect(|[field, _]| field.into()))
    }

    /// Every value.
    #[doc(alias = "HVALS")]
    pub fn values(&self) -> Result<Vec<Blob>> {
        self.look(|hash| hash.collect(|[_, value]| value.into()))
    }

    /// The length in bytes of the value of `field`, or 0 if it is missing.
    #[doc(alias = "HSTRLEN")]
    pub fn value_len(&self, field: impl ToBytes) -> Result<usize> {
        look_up(&self.key, field, |hash: &HashValue, field| hash.get(field).map_or(0, <[u8]>::len))
    }

    /// When `field` expires, if it exists and has a deadline.
    #[doc(alias = "HEXPIRETIME", alias = "HPEXPIRETIME")]
    pub fn field_deadline(&self, field: impl ToBytes) -> Result<Option<Timestamp>> {
        field.with_bytes(|field| {
            self.key.peek(|view| {
                let deadline = view.about::<Dict>(field)?.and_then(|hash| hash.deadline_of(field));
                Ok(deadline.map(|at| view.now().date_of(at)))
            })
        })
    }
}

impl<'a> HashView<'a> {
    /// The value of `field`.
    pub fn get(&self, field: impl ToBytes) -> Option<&'a [u8]> {
        field.with_bytes(|field| self.0.get(field))
    }

    /// Every field with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a> {
        self.0.iter()
    }
}
