//! What a handle works on: a store, where each call stands alone, or a transaction.

mod batch;
mod direct;
mod end;
mod reentry;
mod transact;
mod txn;

pub(crate) use reentry::Entered;
pub use transact::{AllKeys, KeySet};
pub use txn::Txn;

use crate::keyspace::{KeyName, Name};
use crate::messages::Delivery;
use crate::slot::{Slot, View};
use crate::store::Shared;
use crate::{Blob, Result, SetOptions, Store, Timestamp, ToBytes};
use smallvec::SmallVec;

/// The keys of a call on several.
pub(crate) type KeyNames = SmallVec<[KeyName; 3]>;

/// The most keys that room is made for on an iterator's word.
pub(crate) const RESERVED_KEYS: usize = 1_024;

/// How operations reach keys. Each method is atomic, and its errors name the key.
pub(crate) trait Access {
    fn shared(&self) -> &Shared;

    fn read<R>(&self, key: &KeyName, operation: impl FnOnce(View<'_>) -> Result<R>) -> Result<R>;

    /// `operation` runs again if room must be made first.
    fn write<R>(
        &self,
        key: &KeyName,
        operation: impl FnMut(&mut Slot<'_>) -> Result<R>,
    ) -> Result<R>;

    /// Makes the key hold the string `text`.
    #[inline]
    fn write_text(&self, key: &KeyName, text: &Blob, options: SetOptions) -> Result<()> {
        self.write(key, put_text(text, options))
    }

    /// Reads several keys at one instant. The views are in the order of `keys`.
    fn read_many<R>(
        &self,
        keys: &[KeyName],
        operation: impl FnOnce(&[View<'_>]) -> Result<R>,
    ) -> Result<R>;

    /// Runs `operation`, which may use only `keys`, whole or not at all. It may run again.
    fn write_many<R>(
        &self,
        keys: &[KeyName],
        operation: impl FnMut(&Txn<'_>) -> Result<R>,
    ) -> Result<R>;

    /// Makes `change`, which cannot fail, to each of `keys` in one step, and sums what it returns.
    /// It is given the key's number, and may run again.
    fn write_each(
        &self,
        keys: &[KeyName],
        change: impl Fn(usize, &mut Slot<'_>) -> usize,
    ) -> Result<usize> {
        write_each_with_undo(self, keys, change)
    }

    /// Delivers messages when the scope commits, which for a store is now.
    fn send(&self, deliveries: Vec<Delivery>);

    #[inline]
    fn name(&self, key: impl ToBytes) -> KeyName {
        let seed = self.shared().seed;
        key.with_bytes(|bytes| KeyName::new(bytes, seed))
    }

    fn names(&self, keys: impl IntoIterator<Item: ToBytes>) -> KeyNames {
        let keys = keys.into_iter();
        let mut names = KeyNames::with_capacity(keys.size_hint().0.min(RESERVED_KEYS));
        keys.for_each(|key| names.push(self.name(key)));
        names
    }
}

#[inline(always)]
fn put_text(text: &Blob, options: SetOptions) -> impl FnMut(&mut Slot<'_>) -> Result<()> {
    move |slot| {
        slot.put_text(text, options);
        Ok(())
    }
}

fn write_each_with_undo(
    scope: &(impl Access + ?Sized),
    keys: &[KeyName],
    change: impl Fn(usize, &mut Slot<'_>) -> usize,
) -> Result<usize> {
    scope.write_many(keys, |tx| {
        let write = |(number, key)| tx.write(key, |slot| Ok(change(number, slot)));
        keys.iter().enumerate().map(write).sum()
    })
}

fn check_all(keys: &[KeyName]) -> Result<SmallVec<[Name<'_>; 4]>> {
    keys.iter().map(KeyName::checked).collect()
}

fn count_reads(shared: &Shared, views: &[View<'_>]) {
    let features = shared.features.get();
    for view in views {
        shared.count_read(view.entry(), features);
    }
}

/// Writes each method three times: on [`Scope`], and on both scopes for use without the trait.
macro_rules! scope_methods {
    ($($(#[$meta:meta])* fn $name:ident $([$($generics:tt)*])? (&$this:ident $(, $arg:ident: $type:ty)* $(,)?) -> $result:ty $body:block)*) => {
        /// A [`Store`] or a [`Txn`], for code that works on both.
        ///
        /// # Examples
        /// ```
        /// use larder::{Result, Scope, Store};
        ///
        /// fn count_visit(db: &impl Scope) -> Result<i64> {
        ///     db.counter("visits").incr(1)
        /// }
        ///
        /// let store = Store::new();
        /// count_visit(&store)?;
        /// assert_eq!(store.transact(|tx| count_visit(tx))?, 2);
        /// # Ok::<(), larder::Error>(())
        /// ```
        #[expect(private_bounds, reason = "it seals the trait")]
        pub trait Scope: Access + Sized {
            /// The time on the store's clock. A transaction sees one instant throughout.
            fn now(&self) -> Timestamp;

            /// Runs `body` whole or not at all: as [`Store::transact`] or [`Txn::transact`].
            ///
            /// # Errors
            /// What `body` returns.
            fn transact<R>(&self, body: impl Fn(&Txn<'_>) -> Result<R>) -> Result<R>;

            $($(#[$meta])* #[inline] fn $name $(<$($generics)*>)? (&$this $(, $arg: $type)*) -> $result $body)*
        }

        impl Store {
            $($(#[$meta])* #[inline] pub fn $name $(<$($generics)*>)? (&$this $(, $arg: $type)*) -> $result {
                Scope::$name($this $(, $arg)*)
            })*
        }

        impl Txn<'_> {
            $($(#[$meta])* #[inline] pub fn $name $(<$($generics)*>)? (&$this $(, $arg: $type)*) -> $result {
                Scope::$name($this $(, $arg)*)
            })*
        }
    };
}

scope_methods! {
    /// A key of any type.
    fn key(&self, key: impl ToBytes) -> crate::Key<'_, Self> {
        crate::Key::new(self, key)
    }

    /// Deletes `keys` in one step, and returns how many existed.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if a key is.
    #[doc(alias = "DEL", alias = "UNLINK")]
    fn delete_many(&self, keys: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        crate::types::key::delete_many(self, &self.names(keys))
    }

    /// How many of `keys` exist, at one instant. A key that is named twice counts twice.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if a key is.
    #[doc(alias = "EXISTS", alias = "TOUCH")]
    fn count_existing(&self, keys: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.read_many(&self.names(keys), |views| Ok(views.iter().filter_map(|view| view.entry()).count()))
    }

    /// A name to publish messages under.
    fn channel(&self, name: impl ToBytes) -> crate::Channel<'_, Self> {
        crate::Channel(self.key(name))
    }

    /// A Rust value, shared and never encoded.
    fn object(&self, key: impl ToBytes) -> crate::Object<'_, Self> {
        crate::Object::new(self.key(key))
    }

    /// A string of bytes.
    fn string(&self, key: impl ToBytes) -> crate::Str<'_, Self> {
        crate::Str::new(self.key(key))
    }

    /// An integer, which is a string to a reader of bytes.
    fn counter(&self, key: impl ToBytes) -> crate::Counter<'_, Self> {
        crate::Counter::new(self.key(key))
    }

    /// The strings of `keys`, at one instant and faster than one by one. As in Redis, a key that
    /// holds another type gives `None`.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if a key or a bitmap is.
    #[doc(alias = "MGET")]
    fn get_many(&self, keys: impl IntoIterator<Item: ToBytes>) -> Result<Vec<Option<crate::Blob>>> {
        crate::types::string::get_many(self, &self.names(keys))
    }

    /// Makes each key hold its string, in one step, as [`Str::set`](crate::Str::set) does.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if a key or a value is.
    #[doc(alias = "MSET")]
    fn set_many(&self, pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>) -> Result<()> {
        self.set_many_with(pairs, crate::SetOptions::new())
    }

    /// [`set_many`](Self::set_many) with a deadline or other options for every key.
    ///
    /// # Errors
    /// As for `set_many`.
    #[doc(alias = "MSETEX")]
    fn set_many_with(
        &self,
        pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
        options: impl Into<crate::SetOptions>,
    ) -> Result<()> {
        self.set_many_if(pairs, crate::Condition::ALWAYS, options).map(drop)
    }

    /// [`set_many_with`](Self::set_many_with) if every key meets `condition`, and otherwise
    /// nothing. Returns whether it set.
    ///
    /// # Errors
    /// As for [`Str::set_if`](crate::Str::set_if).
    #[doc(alias = "MSETNX")]
    fn set_many_if(
        &self,
        pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
        condition: crate::Condition,
        options: impl Into<crate::SetOptions>,
    ) -> Result<bool> {
        crate::types::string::set_many_if(self, pairs, &condition, options.into())
    }

    /// Bits with 64-bit offsets, which are a string to a reader of bytes.
    fn bitmap(&self, key: impl ToBytes) -> crate::Bitmap<'_, Self> {
        crate::Bitmap::new(self.key(key))
    }

    /// A Bloom filter.
    fn bloom(&self, key: impl ToBytes) -> crate::Bloom<'_, Self> {
        crate::Bloom::new(self.key(key))
    }

    /// Fields with values.
    fn hash(&self, key: impl ToBytes) -> crate::Hash<'_, Self> {
        crate::Hash::new(self.key(key))
    }

    /// A sequence of items.
    fn list(&self, key: impl ToBytes) -> crate::List<'_, Self> {
        crate::List::new(self.key(key))
    }

    /// Distinct members.
    fn set(&self, key: impl ToBytes) -> crate::Set<'_, Self> {
        crate::Set::new(self.key(key))
    }

    /// Members in order of score.
    fn zset(&self, key: impl ToBytes) -> crate::Zset<'_, Self> {
        crate::Zset::new(self.key(key))
    }

    /// A leaderboard with exact scores.
    fn board(&self, key: impl ToBytes) -> crate::Board<'_, Self> {
        crate::Board::new(self.key(key))
    }

    /// An estimate of how many distinct items there are, which is a string to a reader of bytes.
    fn hll(&self, key: impl ToBytes) -> crate::Hll<'_, Self> {
        crate::Hll::new(self.key(key))
    }

    /// Members with positions on Earth, which are a sorted set to other handles.
    fn geo(&self, key: impl ToBytes) -> crate::Geo<'_, Self> {
        crate::Geo::new(self.key(key))
    }

    /// A log of entries, with consumer groups.
    fn stream(&self, key: impl ToBytes) -> crate::Stream<'_, Self> {
        crate::Stream::new(self.key(key))
    }
}

impl Scope for Store {
    fn now(&self) -> Timestamp {
        self.now()
    }

    fn transact<R>(&self, body: impl Fn(&Txn<'_>) -> Result<R>) -> Result<R> {
        self.transact(body)
    }
}

impl Scope for Txn<'_> {
    fn now(&self) -> Timestamp {
        self.now()
    }

    fn transact<R>(&self, body: impl Fn(&Txn<'_>) -> Result<R>) -> Result<R> {
        self.transact(body)
    }
}
