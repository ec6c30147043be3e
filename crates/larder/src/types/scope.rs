//! The methods that make handles, on a store and on a transaction alike.

use crate::scope::Access;
use crate::{Result, SteadyTime, Store, Timestamp, ToBytes, Txn};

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
            /// The date. A transaction sees one instant throughout.
            fn now(&self) -> Timestamp;

            /// The steady time. A transaction sees one instant throughout.
            fn steady_now(&self) -> SteadyTime;

            /// Runs `body` whole or not at all: as [`Store::transact`] or [`Txn::transact`].
            ///
            /// # Errors
            /// What `body` returns.
            fn transact<R>(&self, body: impl Fn(&Txn<'_>) -> Result<R>) -> Result<R>;

            /// The namespace `name`: as [`Store::namespace`] or [`Txn::namespace`].
            #[must_use]
            fn namespace(&self, name: impl ToBytes) -> Self;

            /// This scope in `store`, which is its own store or a namespace inside that.
            ///
            /// It serves code that was built on a store, and is handed a transaction to join.
            ///
            /// # Errors
            /// [`ErrorKind::InvalidArgument`](crate::ErrorKind::InvalidArgument) for any other store.
            fn reach<'a>(&'a self, store: &'a Store) -> Result<&'a Self>;

            $($(#[$meta])* #[inline] fn $name $(<$($generics)*>)? (&$this $(, $arg: $type)*) -> $result $body)*
        }

        scope!(Store, Txn<'_> => {
            $($(#[$meta])* #[inline] pub fn $name $(<$($generics)*>)? (&$this $(, $arg: $type)*) -> $result {
                Scope::$name($this $(, $arg)*)
            })*
        });
    };
}

macro_rules! scope {
    ($($scope:ty),* => $methods:tt) => {$(
        impl $scope $methods

        impl Scope for $scope {
            fn now(&self) -> Timestamp {
                self.now()
            }

            fn steady_now(&self) -> SteadyTime {
                self.steady_now()
            }

            fn transact<R>(&self, body: impl Fn(&Txn<'_>) -> Result<R>) -> Result<R> {
                self.transact(body)
            }

            fn namespace(&self, name: impl ToBytes) -> Self {
                self.namespace(name)
            }

            #[inline]
            fn reach<'a>(&'a self, store: &'a Store) -> Result<&'a Self> {
                self.reach_store(store)
            }
        }
    )*};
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
        self.peek_many(&self.names(keys), |views| Ok(views.iter().filter_map(|view| view.entry()).count()))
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

    /// A Rust value, which is a string of JSON to a reader of bytes.
    #[cfg(feature = "serde")]
    fn value[T](&self, key: impl ToBytes) -> crate::TypedValue<'_, T, Self> {
        crate::TypedValue::new(self.string(key), crate::base::codec::JsonCodec)
    }

    /// An integer, which is a string to a reader of bytes.
    fn counter(&self, key: impl ToBytes) -> crate::Counter<'_, Self> {
        crate::Counter::new(self.key(key))
    }

    /// The strings of `keys`, at one instant and faster than one by one. As in Redis, a key that
    /// holds another type gives `None`.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if a key is, or if the bitmaps and
    /// sketches, which have to be written out, come to over 512 MiB.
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

    /// Ids at positions on a flat map.
    fn plane(&self, key: impl ToBytes) -> crate::Plane<'_, Self> {
        crate::Plane::new(self.key(key))
    }

    /// A log of entries, with consumer groups.
    fn stream(&self, key: impl ToBytes) -> crate::Stream<'_, Self> {
        crate::Stream::new(self.key(key))
    }
}
