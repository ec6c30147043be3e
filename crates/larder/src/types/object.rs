//! Rust values, kept as they are.

use crate::engine::View;
use crate::keyspace::Entry;
use crate::value::{AnyObject, Value};
use crate::{Error, ErrorKind, Expiry, Kind, Result, Scope, SetOptions, SteadyTime};
use larder_collections::allocation_bytes;
use std::any::{Any, type_name};
use std::sync::Arc;

/// Far more than any machine holds, and little enough that sums of weights cannot overflow.
const MAX_WEIGHT_BYTES: u64 = 1 << 36;

type Erased = Arc<dyn Any + Send + Sync>;

handle! {
    /// A Rust value behind an `Arc`, so that reading it decodes and copies nothing.
    ///
    /// The store drops objects outside its locks. Every method takes O(1) time.
    ///
    /// An object cannot be written to a file. So a durable store takes one only if it may be lost: its
    /// key is [evictable](crate::Retention::Evictable), or it is [transient](ObjectOptions::transient).
    ///
    /// # Examples
    /// ```
    /// struct Profile {
    ///     name: String,
    /// }
    ///
    /// let store = larder::Store::new();
    /// store.object(("profile", 7)).set(Profile { name: "Ann".into() })?;
    /// let profile = store.object(("profile", 7)).get::<Profile>()?.unwrap();
    /// assert_eq!(profile.name, "Ann");
    /// # Ok::<(), larder::Error>(())
    /// ```
    Object
}

/// What a write of an object does to its key, and what the object weighs.
///
/// Whatever converts into [`SetOptions`] converts into one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct ObjectOptions {
    key: SetOptions,
    weight_bytes: usize,
    is_transient: bool,
}

impl ObjectOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// The bytes that the value owns beyond its own size, which count as the store's memory.
    pub fn weight_bytes(self, weight_bytes: usize) -> Self {
        Self { weight_bytes, ..self }
    }

    /// Says that the object need not outlive the process, so that a durable store takes it and
    /// `save` leaves it out.
    pub fn transient(self) -> Self {
        Self { is_transient: true, ..self }
    }
}

impl<T: Into<SetOptions>> From<T> for ObjectOptions {
    #[inline]
    fn from(key: T) -> Self {
        Self { key: key.into(), weight_bytes: 0, is_transient: false }
    }
}

impl<S: Scope> Object<'_, S> {
    /// The value.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds anything but a `T`.
    #[inline]
    pub fn get<T: Any + Send + Sync>(&self) -> Result<Option<Arc<T>>> {
        self.key.read(get)
    }

    /// The value, whose key then expires as `expiry` says.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn get_and_expire<T: Any + Send + Sync>(
        &self,
        expiry: impl Into<Expiry>,
    ) -> Result<Option<Arc<T>>> {
        let expiry = expiry.into();
        self.key.write(|slot| Ok(get(slot.view())?.inspect(|_| slot.set_expiry(expiry))))
    }

    /// Deletes the key, and returns its value.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn get_and_delete<T: Any + Send + Sync>(&self) -> Result<Option<Arc<T>>> {
        self.key.write(|slot| Ok(get(slot.view())?.inspect(|_| _ = slot.remove())))
    }

    /// Lends the value to `reader`, which saves counting a reference. Writers of the key wait.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    ///
    /// # Panics
    /// If `reader` uses the store.
    #[inline]
    pub fn read<T: Any, R>(&self, reader: impl FnOnce(&T) -> R) -> Result<Option<R>> {
        self.key
            .lend(|view| Ok(find::<T>(view)?.and_then(|value| value.downcast_ref()).map(reader)))
    }

    /// The value, whatever its type, and its deadline, in one lookup.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds anything but an object.
    #[inline]
    pub fn get_any(&self) -> Result<Option<(Erased, Option<SteadyTime>)>> {
        self.key.read(
            #[inline(always)]
            |view| {
                Ok(find_any(view)?
                    .map(|value| (value.clone(), view.deadline().map(|at| view.steady_of(at)))))
            },
        )
    }

    /// Makes the key hold `value`, whatever it held, with no deadline.
    ///
    /// # Errors
    /// [`ErrorKind::NotStorable`] in a durable store, unless the key is evictable already.
    pub fn set<T: Any + Send + Sync>(&self, value: T) -> Result<()> {
        self.set_with(Arc::new(value), ObjectOptions::new())
    }

    /// Makes the key hold `value`, which the caller may go on sharing, with options.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`] for a weight over 64 GiB, and [`ErrorKind::NotStorable`] in a
    /// durable store unless the object is evictable or transient.
    pub fn set_with<T: Any + Send + Sync>(
        &self,
        value: Arc<T>,
        options: impl Into<ObjectOptions>,
    ) -> Result<()> {
        self.put(value, options.into(), |_| true).map(drop)
    }

    /// [`set_with`](Self::set_with), unless the key exists. Returns whether it set.
    ///
    /// # Errors
    /// As for `set_with`.
    pub fn set_if_absent<T: Any + Send + Sync>(
        &self,
        value: Arc<T>,
        options: impl Into<ObjectOptions>,
    ) -> Result<bool> {
        self.put(value, options.into(), |view| view.entry().is_none())
    }

    fn put<T: Any + Send + Sync>(
        &self,
        value: Arc<T>,
        options: ObjectOptions,
        allowed: impl Fn(View<'_>) -> bool,
    ) -> Result<bool> {
        if options.weight_bytes as u64 > MAX_WEIGHT_BYTES {
            let cause =
                format!("a weight of {} bytes is over the limit of 64 GiB", options.weight_bytes);
            return Err(Error::new(ErrorKind::TooLarge, cause).on_key(self.key.name()));
        }
        let weight_bytes = allocation_bytes(size_of::<(usize, usize, T)>()) + options.weight_bytes;
        // This reference outlives the lock, so a value that is refused is dropped outside it.
        let object = AnyObject { value, weight_bytes, is_transient: options.is_transient };
        let value = Value::Object(triomphe::Arc::new(object));
        self.key.write(|slot| {
            let retention = options.key.retention.or(slot.entry().map(Entry::retention));
            slot.check_storable(&value, retention.unwrap_or_default())?;
            let is_allowed = allowed(slot.view());
            if is_allowed {
                slot.put_value(value.clone(), options.key);
                slot.stand_for_set(options.key.expiry);
            }
            Ok(is_allowed)
        })
    }
}

#[inline(always)]
fn find_any(view: View<'_>) -> Result<Option<&Erased>> {
    let Some(entry) = view.entry() else { return Ok(None) };
    match entry.value() {
        Some(Value::Object(object)) => Ok(Some(&object.value)),
        _ => Err(Kind::Object.mismatch(entry.kind())),
    }
}

#[inline]
fn find<T: Any>(view: View<'_>) -> Result<Option<&Erased>> {
    match find_any(view)? {
        Some(value) if !value.is::<T>() => Err(Error::new(
            ErrorKind::WrongType,
            format!("its object is not a `{}`", type_name::<T>()),
        )),
        found => Ok(found),
    }
}

#[inline]
fn get<T: Any + Send + Sync>(view: View<'_>) -> Result<Option<Arc<T>>> {
    Ok(find::<T>(view)?.and_then(|value| value.clone().downcast().ok()))
}
