//! Rust values, encoded in strings.

use crate::base::codec::{Codec, JsonCodec, undecodable, unencodable};
use crate::{Expiry, Key, Result, Scope, SetOptions, Store, Str, Ttl};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;

/// A `T` that is kept as a string: JSON, unless the handle is given another [`codec`](Self::codec).
///
/// To every other handle, to events and to the files it is that string. A call takes time in
/// proportion to the value's size.
///
/// # Errors
/// A read fails with [`WrongType`](crate::ErrorKind::WrongType) if the key holds no string, and
/// with [`Parse`](crate::ErrorKind::Parse) if that is no `T`. A write fails with
/// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the codec refuses the value, and with
/// [`TooLarge`](crate::ErrorKind::TooLarge) if it takes over 512 MiB. The message names the key and
/// the place in the value.
///
/// # Examples
/// ```
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Player {
///     gold: u32,
/// }
///
/// let store = larder::Store::new();
/// let ann = store.value::<Player>(("player", 7));
/// ann.set(&Player { gold: 100 })?;
/// ann.update(|ann| ann.gold += 5)?;
/// assert_eq!(ann.get()?.unwrap().gold, 105);
/// assert_eq!(store.string("player:7").get()?.unwrap(), r#"{"gold":105}"#);
/// # Ok::<(), larder::Error>(())
/// ```
#[must_use = "a handle does nothing until a method is called"]
pub struct TypedValue<'a, T, S: Scope = Store, C = JsonCodec> {
    string: Str<'a, S>,
    codec: C,
    holds: PhantomData<fn(T) -> T>,
}

impl<'a, T, S: Scope, C> TypedValue<'a, T, S, C> {
    #[inline]
    pub(crate) fn new(string: Str<'a, S>, codec: C) -> Self {
        Self { string, codec, holds: PhantomData }
    }

    /// A handle that uses `codec`, such as [`Postcard`](crate::codec::Postcard).
    ///
    /// The string does not say which codec wrote it, so every handle to the key needs the same.
    #[inline]
    pub fn codec<D: Codec<T>>(self, codec: D) -> TypedValue<'a, T, S, D> {
        TypedValue::new(self.string, codec)
    }

    /// The key itself, to rename, copy or pin it, or to set its deadline on a condition.
    pub fn key(&self) -> &Key<'a, S> {
        self.string.key()
    }
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl<T, S: Scope, C: Codec<T>> TypedValue<'_, T, S, C> {
    /// The value. On a store, it is decoded with no lock held.
    #[inline]
    pub fn get(&self) -> Result<Option<T>> {
        let Some(bytes) = self.string.get()? else { return Ok(None) };
        self.key().about(self.codec.decode(&bytes).map(Some).map_err(undecodable::<T>))
    }

    /// Makes the key hold `value`, whatever it held, with no deadline. On a store, it is encoded
    /// with no lock held.
    #[inline]
    pub fn set(&self, value: &T) -> Result<()> {
        self.string.set(self.encode(value)?)
    }

    /// [`set`](Self::set) with a deadline or other options.
    pub fn set_with(&self, value: &T, options: impl Into<SetOptions>) -> Result<()> {
        self.string.set_with(self.encode(value)?, options)
    }

    /// Lets `change` alter the value in one step, and returns its answer. The key keeps its deadline.
    ///
    /// If the key is missing, `change` does not run and the answer is `None`. After an error or a
    /// panic, the value is as it was. Like a transaction, `change` may run more than once, each time
    /// on the stored value.
    ///
    /// # Panics
    /// If `change` or the codec uses the store, as a `Serialize` or a `Deserialize` might. The value
    /// and the answer are dropped after the key is unlocked, so their `Drop` may use it.
    pub fn update<R>(&self, change: impl Fn(&mut T) -> R) -> Result<Option<R>> {
        let (values, answers) =
            (RefCell::new(SmallVec::<[T; 1]>::new()), RefCell::new(SmallVec::<[R; 1]>::new()));
        let exists = self.string.update(|string| {
            let Some(bytes) = string.value else { return Ok(false) };
            let mut values = values.borrow_mut();
            values.push(self.codec.decode(bytes).map_err(undecodable::<T>)?);
            let value = values.last_mut().expect("one has been pushed");
            answers.borrow_mut().push(change(value));
            let (bytes, copy) = self.codec.encode_with_copy(value).map_err(unencodable)?;
            values.extend(copy);
            string.set_with(bytes, Expiry::Keep);
            Ok(true)
        })?;
        Ok(answers.into_inner().pop().filter(|_| exists))
    }

    #[inline]
    fn encode(&self, value: &T) -> Result<Vec<u8>> {
        self.key().about(self.codec.encode(value).map_err(unencodable))
    }
}

/// As on [`Key`], whatever type the key holds.
#[expect(clippy::missing_errors_doc, reason = "`Key` documents them")]
impl<T, S: Scope, C> TypedValue<'_, T, S, C> {
    /// Whether the key exists.
    pub fn exists(&self) -> Result<bool> {
        self.string.exists()
    }

    /// Deletes the key, and returns whether it existed.
    pub fn delete(&self) -> Result<bool> {
        self.string.delete()
    }

    /// Sets when the key expires, and returns whether it exists.
    pub fn expire(&self, expiry: impl Into<Expiry>) -> Result<bool> {
        self.string.expire(expiry)
    }

    /// How long the key has left.
    pub fn ttl(&self) -> Result<Ttl> {
        self.string.ttl()
    }
}

impl<T, C> TypedValue<'_, T, Store, C> {
    /// A handle that borrows nothing, and keeps the store open.
    pub fn into_owned(self) -> TypedValue<'static, T, Store, C> {
        TypedValue::new(self.string.into_owned(), self.codec)
    }
}

impl<T, S: Scope, C: Clone> Clone for TypedValue<'_, T, S, C> {
    fn clone(&self) -> Self {
        Self::new(self.string.clone(), self.codec.clone())
    }
}

impl<T, S: Scope, C> fmt::Debug for TypedValue<'_, T, S, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TypedValue").field(&self.key().name.to_blob()).finish()
    }
}
