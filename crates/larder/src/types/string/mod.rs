//! Strings of bytes.

mod condition;
mod many;
mod parts;
mod span;
mod subsequence;
mod update;

pub use condition::Condition;
pub(crate) use many::{get_many, set_many_if};
pub(crate) use span::Span;
pub use subsequence::{CommonRun, CommonSubsequence};
pub use update::StrUpdate;

use crate::base::checked_blob;
use crate::engine::{Intent, Slot};
use crate::keyspace::{COPIED_BYTES, NewText};
use crate::{Blob, Expiry, FromBytes, Result, Scope, SetOptions, ToBytes};

handle! {
    /// A string of up to 512 MiB of any bytes.
    ///
    /// Unless a method says otherwise, it takes time in proportion to the bytes that it is given.
    ///
    /// # Examples
    /// ```
    /// use std::time::Duration;
    ///
    /// let store = larder::Store::new();
    /// let token = store.string(("token", 42));
    /// token.set_with("abc", Duration::from_secs(60))?;
    /// assert_eq!(token.get()?.unwrap(), "abc");
    /// # Ok::<(), larder::Error>(())
    /// ```
    Str
}

impl<S: Scope> Str<'_, S> {
    /// The string. Takes O(1) time: a long one is shared, not copied, unless it is a bitmap.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`](crate::ErrorKind::WrongType) if the key holds another type, and
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) for a bitmap of over 512 MiB.
    #[doc(alias = "GET")]
    #[inline]
    pub fn get(&self) -> Result<Option<Blob>> {
        self.key.read(
            #[inline(always)]
            |view| view.blob(),
        )
    }

    /// The string, parsed.
    ///
    /// # Errors
    /// As for [`get`](Self::get), and [`ErrorKind::Parse`](crate::ErrorKind::Parse) if it is no `T`.
    pub fn get_as<T: FromBytes>(&self) -> Result<Option<T>> {
        self.key.parse(self.get()?)
    }

    /// Lends the bytes to `reader`. Writers of the key wait meanwhile.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    ///
    /// # Panics
    /// If `reader` uses the store.
    #[inline]
    pub fn read<R>(&self, reader: impl FnOnce(&[u8]) -> R) -> Result<Option<R>> {
        self.key.lend(|view| view.text()?.map(|text| text.with_bytes(reader)).transpose())
    }

    /// Makes the key hold `value`, whatever it held, with no deadline.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if `value` is.
    #[doc(alias = "SET")]
    #[inline]
    pub fn set(&self, value: impl ToBytes) -> Result<()> {
        self.lend_text(value, |bytes, blob| self.put_plain(bytes, blob))
    }

    /// [`set`](Self::set) with a deadline or other options.
    ///
    /// # Errors
    /// As for `set`.
    #[doc(alias = "SETEX", alias = "PSETEX")]
    #[inline]
    pub fn set_with(&self, value: impl ToBytes, options: impl Into<SetOptions>) -> Result<()> {
        let options = options.into();
        self.lend_text(value, |bytes, blob| self.put_with(bytes, blob, &options))
    }

    /// A long value is shared, or copied before the lock is taken.
    #[inline(always)]
    fn lend_text(
        &self,
        value: impl ToBytes,
        put: impl FnOnce(&[u8], Option<&Blob>) -> Result<()>,
    ) -> Result<()> {
        value.with_bytes(|bytes| match bytes.len() {
            ..=COPIED_BYTES => put(bytes, None),
            _ => self.lend_long_text(&value, put),
        })
    }

    #[inline(never)]
    fn lend_long_text(
        &self,
        value: impl ToBytes,
        put: impl FnOnce(&[u8], Option<&Blob>) -> Result<()>,
    ) -> Result<()> {
        let blob = self.key.about(checked_blob("value", value))?;
        put(&blob, Some(&blob))
    }

    #[inline(never)]
    fn put_plain(&self, bytes: &[u8], blob: Option<&Blob>) -> Result<()> {
        self.put(NewText { bytes, blob }, SetOptions::new())
    }

    #[inline(never)]
    fn put_with(&self, bytes: &[u8], blob: Option<&Blob>, options: &SetOptions) -> Result<()> {
        self.put(NewText { bytes, blob }, *options)
    }

    #[inline(always)]
    fn put(&self, text: NewText<'_>, options: SetOptions) -> Result<()> {
        let intent = Intent::set_text(text.bytes.len(), options.expiry);
        self.key.write_with(
            intent,
            #[inline(always)]
            move |slot| {
                slot.put_text(text, options);
                slot.stand_for_set(options.expiry);
                Ok(())
            },
        )
    }

    /// [`set_with`](Self::set_with), unless the key exists. Returns whether it set.
    ///
    /// # Errors
    /// As for [`set`](Self::set).
    #[doc(alias = "SETNX")]
    pub fn set_if_absent(
        &self,
        value: impl ToBytes,
        options: impl Into<SetOptions>,
    ) -> Result<bool> {
        self.set_if(value, Condition::ABSENT, options)
    }

    /// [`set_with`](Self::set_with), if the key exists. Returns whether it set.
    ///
    /// # Errors
    /// As for [`set`](Self::set).
    pub fn set_if_present(
        &self,
        value: impl ToBytes,
        options: impl Into<SetOptions>,
    ) -> Result<bool> {
        self.set_if(value, Condition::PRESENT, options)
    }

    /// [`set_with`](Self::set_with), if the string is `expected`. Returns whether it set.
    ///
    /// # Errors
    /// As for [`set_if`](Self::set_if).
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let state = store.string("match:9");
    /// state.set("waiting")?;
    /// assert!(state.compare_and_set("waiting", "playing", larder::Expiry::Keep)?);
    /// assert!(!state.compare_and_set("waiting", "cancelled", larder::Expiry::Keep)?);
    /// # Ok::<(), larder::Error>(())
    /// ```
    #[doc(alias = "IFEQ")]
    pub fn compare_and_set(
        &self,
        expected: impl ToBytes,
        value: impl ToBytes,
        options: impl Into<SetOptions>,
    ) -> Result<bool> {
        self.set_if(value, Condition::equal(expected), options)
    }

    /// [`set_with`](Self::set_with), if the key meets `condition`. Returns whether it set.
    ///
    /// # Errors
    /// As for [`set`](Self::set), and as for [`get`](Self::get) if `condition` reads the string.
    pub fn set_if(
        &self,
        value: impl ToBytes,
        condition: Condition,
        options: impl Into<SetOptions>,
    ) -> Result<bool> {
        let (value, options) = (self.key.about(checked_blob("value", value))?, options.into());
        self.key.write(|slot| put_if(slot, &value, &condition, options))
    }

    /// [`set_with`](Self::set_with), returning the string that was there.
    ///
    /// # Errors
    /// As for [`get`](Self::get) and [`set`](Self::set).
    #[doc(alias = "GETSET")]
    pub fn get_and_set(
        &self,
        value: impl ToBytes,
        options: impl Into<SetOptions>,
    ) -> Result<Option<Blob>> {
        Ok(self.get_and_set_if(value, Condition::ALWAYS, options)?.0)
    }

    /// [`set_if`](Self::set_if), returning the string that was there and whether it set.
    ///
    /// # Errors
    /// As for [`get`](Self::get) and [`set`](Self::set).
    pub fn get_and_set_if(
        &self,
        value: impl ToBytes,
        condition: Condition,
        options: impl Into<SetOptions>,
    ) -> Result<(Option<Blob>, bool)> {
        let (value, options) = (self.key.about(checked_blob("value", value))?, options.into());
        self.key.write(|slot| Ok((slot.view().blob()?, put_if(slot, &value, &condition, options)?)))
    }

    /// Returns the string and sets when it expires, as a session is renewed by its use.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    #[doc(alias = "GETEX")]
    pub fn get_and_expire(&self, expiry: impl Into<Expiry>) -> Result<Option<Blob>> {
        let expiry = expiry.into();
        self.key.write(|slot| Ok(slot.view().blob()?.inspect(|_| slot.set_expiry(expiry))))
    }

    /// Returns the string and deletes it.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    #[doc(alias = "GETDEL")]
    pub fn get_and_delete(&self) -> Result<Option<Blob>> {
        self.key.write(|slot| Ok(slot.view().blob()?.filter(|_| slot.remove())))
    }

    /// Deletes the string if it is `expected`, and returns whether it did.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn compare_and_delete(&self, expected: impl ToBytes) -> Result<bool> {
        self.delete_if(Condition::equal(expected))
    }

    /// Deletes the key if it meets `condition`, and returns whether it did.
    ///
    /// # Errors
    /// As for [`get`](Self::get), if `condition` reads the string.
    #[doc(alias = "DELEX")]
    pub fn delete_if(&self, condition: Condition) -> Result<bool> {
        self.key.write(|slot| Ok(condition.holds(slot.view())? && slot.remove()))
    }

    /// The string's 64-bit XXH3 hash, which stands in for a long string in a [`Condition`].
    /// Takes O(n) time for n bytes.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    #[doc(alias = "DIGEST")]
    pub fn checksum(&self) -> Result<Option<u64>> {
        self.key.read(condition::checksum)
    }
}

fn put_if(
    slot: &mut Slot<'_>,
    value: &Blob,
    condition: &Condition,
    options: SetOptions,
) -> Result<bool> {
    let holds = condition.holds(slot.view())?;
    if holds {
        slot.put_text(value, options);
        slot.stand_for_set(options.expiry);
    }
    Ok(holds)
}
