//! Strings of bytes.

use crate::limits::checked_blob;
use crate::{Blob, FromBytes, Result, Scope, SetOptions, ToBytes};

handle! {
    /// A string of up to 512 MiB of any bytes.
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
    /// The string. Takes O(1) time: a long one is shared, not copied.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`](crate::ErrorKind::WrongType) if the key holds another type.
    #[doc(alias = "GET")]
    #[inline]
    pub fn get(&self) -> Result<Option<Blob>> {
        self.key.read(|view| view.blob())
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
        self.set_with(value, SetOptions::new())
    }

    /// [`set`](Self::set) with a deadline or other options.
    ///
    /// # Errors
    /// As for `set`.
    #[doc(alias = "SETEX", alias = "PSETEX")]
    #[inline]
    pub fn set_with(&self, value: impl ToBytes, options: impl Into<SetOptions>) -> Result<()> {
        let (value, options) = (self.key.about(checked_blob("value", value))?, options.into());
        self.key.write(|slot| {
            slot.put_text(&value, options);
            Ok(())
        })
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
        let (value, options) = (self.key.about(checked_blob("value", value))?, options.into());
        self.key
            .write(|slot| Ok((!slot.exists()).then(|| slot.put_text(&value, options)).is_some()))
    }
}
