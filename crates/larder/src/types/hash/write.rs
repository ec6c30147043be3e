//! Setting a hash's fields, and reading them with a change.

use super::Hash;
use crate::base::{Action, blobs, check_each, check_len, checked_blob};
use crate::engine::{Editor, Slot};
use crate::value::HashValue;
use crate::{Blob, Expiry, Result, Scope, ToBytes};
use larder_collections::blob::heap_bytes;
use larder_collections::dict::Dict;

/// What a conditional write needs all its fields to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Required {
    Absent,
    Present,
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the common errors")]
impl<S: Scope> Hash<'_, S> {
    /// Sets `field`, with no deadline, and returns whether it is new.
    #[doc(alias = "HSET")]
    #[inline]
    pub fn set(&self, field: impl ToBytes, value: impl ToBytes) -> Result<bool> {
        self.set_with(field, value, Expiry::Never)
    }

    /// [`set`](Self::set) with a deadline for the field.
    #[inline]
    pub fn set_with(
        &self,
        field: impl ToBytes,
        value: impl ToBytes,
        expiry: impl Into<Expiry>,
    ) -> Result<bool> {
        let (value, expiry) = (self.key.about(checked_blob("value", value))?, expiry.into());
        field.with_bytes(|field| {
            self.key.add(field.len() + heap_bytes(&value), |slot| set(slot, field, &value, expiry))
        })
    }

    /// [`set_with`](Self::set_with), unless `field` exists. Returns whether it set.
    #[doc(alias = "HSETNX")]
    pub fn set_if_absent(
        &self,
        field: impl ToBytes,
        value: impl ToBytes,
        expiry: impl Into<Expiry>,
    ) -> Result<bool> {
        self.set_many_if_absent([(field, value)], expiry)
    }

    /// [`set_with`](Self::set_with), if `field` exists. Returns whether it set.
    pub fn set_if_present(
        &self,
        field: impl ToBytes,
        value: impl ToBytes,
        expiry: impl Into<Expiry>,
    ) -> Result<bool> {
        self.set_many_if_present([(field, value)], expiry)
    }

    /// Sets each field, with no deadline, and returns how many are new.
    #[doc(alias = "HMSET")]
    pub fn set_many(
        &self,
        pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
    ) -> Result<usize> {
        self.set_many_with(pairs, Expiry::Never)
    }

    /// [`set_many`](Self::set_many) with a deadline for each field.
    #[doc(alias = "HSETEX")]
    pub fn set_many_with(
        &self,
        pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
        expiry: impl Into<Expiry>,
    ) -> Result<usize> {
        let (pairs, expiry) = (self.checked(pairs)?, expiry.into());
        self.key.write(|slot| set_many(slot, &pairs, expiry))
    }

    /// [`set_many_with`](Self::set_many_with), if none of the fields exists. Returns whether it set.
    #[doc(alias = "FNX")]
    pub fn set_many_if_absent(
        &self,
        pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
        expiry: impl Into<Expiry>,
    ) -> Result<bool> {
        self.set_if(Required::Absent, &self.checked(pairs)?, expiry.into())
    }

    /// [`set_many_with`](Self::set_many_with), if all of the fields exist. Returns whether it set.
    #[doc(alias = "FXX")]
    pub fn set_many_if_present(
        &self,
        pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
        expiry: impl Into<Expiry>,
    ) -> Result<bool> {
        self.set_if(Required::Present, &self.checked(pairs)?, expiry.into())
    }

    /// Removes `field`, and returns its value.
    pub fn get_and_delete(&self, field: impl ToBytes) -> Result<Option<Blob>> {
        Ok(self.get_and_delete_many([field])?.pop().flatten())
    }

    /// Removes each of `fields`, and returns their values.
    #[doc(alias = "HGETDEL")]
    pub fn get_and_delete_many(
        &self,
        fields: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<Option<Blob>>> {
        self.edit_each(&blobs(fields), None, |hash, field| hash.remove(field))
    }

    /// Returns the value of `field`, and sets when the field expires.
    pub fn get_and_expire(
        &self,
        field: impl ToBytes,
        expiry: impl Into<Expiry>,
    ) -> Result<Option<Blob>> {
        Ok(self.get_and_expire_many([field], expiry)?.pop().flatten())
    }

    /// Returns the value of each of `fields`, and sets when they expire.
    #[doc(alias = "HGETEX")]
    pub fn get_and_expire_many(
        &self,
        fields: impl IntoIterator<Item: ToBytes>,
        expiry: impl Into<Expiry>,
    ) -> Result<Vec<Option<Blob>>> {
        let expiry = expiry.into();
        self.edit_each(&blobs(fields), Some(expiry), |hash, field| {
            hash.expire_if_due(field);
            hash.get_blob(field).inspect(|_| hash.expire_member(field, expiry))
        })
    }

    fn checked(
        &self,
        pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
    ) -> Result<Vec<(Blob, Blob)>> {
        let check =
            |(field, value)| Ok((checked_blob("field", field)?, checked_blob("value", value)?));
        self.key.about(check_each(pairs, check))
    }

    fn set_if(&self, required: Required, pairs: &[(Blob, Blob)], expiry: Expiry) -> Result<bool> {
        self.key.write(|slot| {
            let live = slot.view().live::<Dict>()?;
            let mut present = pairs.iter().map(|(field, _)| {
                live.as_ref().and_then(|live| live.about(field)?.get(field)).is_some()
            });
            let allowed = present.all(|present| present == (required == Required::Present));
            if allowed {
                set_many(slot, pairs, expiry)?;
            }
            Ok(allowed)
        })
    }

    /// `edit` gives each field `expiry`, or else removes it.
    fn edit_each(
        &self,
        fields: &[Blob],
        expiry: Option<Expiry>,
        edit: impl Fn(&mut Editor<'_, HashValue>, &[u8]) -> Option<Blob>,
    ) -> Result<Vec<Option<Blob>>> {
        self.key.write(|slot| {
            let mut hash = slot.edit()?;
            let values: Vec<_> = fields.iter().map(|field| edit(hash.as_mut()?, field)).collect();
            drop(hash);
            match expiry {
                None => slot.stand_for(Action::RemoveMembers),
                Some(Expiry::Never) => slot.stand_for(Action::PersistMembers),
                Some(expiry) if values.iter().any(Option::is_some) => {
                    slot.notify_member_expiry(expiry)
                }
                Some(_) => {}
            }
            Ok(values)
        })
    }
}

#[inline]
fn open<'a>(slot: &'a mut Slot<'_>) -> Result<Editor<'a, HashValue>> {
    slot.edit_or_create(|seed| HashValue::new(Dict::new(seed)))
}

#[inline]
fn put(hash: &mut Editor<'_, HashValue>, field: &[u8], value: &Blob, expiry: Expiry) -> bool {
    let is_new = hash.put(field, value.clone()).is_none();
    hash.expire_member(field, expiry);
    is_new
}

#[inline]
pub(super) fn set(slot: &mut Slot<'_>, field: &[u8], value: &Blob, expiry: Expiry) -> Result<bool> {
    check_len("field", field.len() as u64)?;
    slot.stand_for(Action::HSet);
    let is_new = put(&mut open(slot)?, field, value, expiry);
    slot.notify_member_expiry(expiry);
    Ok(is_new)
}

fn set_many(slot: &mut Slot<'_>, pairs: &[(Blob, Blob)], expiry: Expiry) -> Result<usize> {
    slot.stand_for(Action::HSet);
    let lengths = pairs.iter().map(|(field, value)| [field.len(), value.len()]);
    let mut hash = slot.edit_or_create(|seed| HashValue::new(Dict::with_room(seed, lengths)))?;
    let added = pairs.iter().filter(|(field, value)| put(&mut hash, field, value, expiry)).count();
    drop(hash);
    if !pairs.is_empty() {
        slot.notify_member_expiry(expiry);
    }
    Ok(added)
}
