//! What every typed handle has.

/// Gives a type with a field `key` the methods that every key has.
macro_rules! key_verbs {
    ($name:ident) => {
        /// As on [`Key`](crate::Key), whatever type the key holds. Each asks Redis.
        impl<'a> $name<'a> {
            /// The key itself, to rename or copy it, or to set its deadline on a condition.
            pub fn key(&self) -> &$crate::Key<'a> {
                &self.key
            }

            /// Whether the key exists.
            pub async fn exists(&self) -> $crate::Result<bool> {
                self.key.exists().await
            }

            /// Deletes the key, and returns whether it existed.
            pub async fn delete(&self) -> $crate::Result<bool> {
                self.key.delete().await
            }

            /// Sets when the key expires, and returns whether it exists.
            pub async fn expire(&self, expiry: impl Into<larder::Expiry>) -> $crate::Result<bool> {
                self.key.expire(expiry).await
            }

            /// How long the key has left.
            pub async fn ttl(&self) -> $crate::Result<larder::Ttl> {
                self.key.ttl().await
            }
        }

        impl std::fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($name))
                    .field(&larder::Blob::from(self.key.name()))
                    .finish()
            }
        }
    };
}

/// Defines the twin of `larder::$name`, and `Tiered::$open`. Its key is copied to L1 as a `$shape`.
macro_rules! handle {
    ($(#[$meta:meta])* $name:ident, $open:ident, $shape:ident) => {
        #[doc = concat!("A [`larder::", stringify!($name), "`] in Redis, whose methods mean the same.")]
        ///
        /// Reads come from L1 unless they say otherwise. [`Key`](crate::Key) gives the errors.
        ///
        $(#[$meta])*
        #[derive(Clone)]
        #[must_use = "a handle does nothing until a method is called"]
        pub struct $name<'a> {
            l1: std::borrow::Cow<'a, $crate::Tiered>,
            key: $crate::Key<'a>,
        }

        key_verbs!($name);

        impl $crate::Tiered {
            #[doc = concat!("The [`struct@", stringify!($name), "`] at `key`, which need not exist.")]
            #[inline]
            pub fn $open(&self, key: impl larder::ToBytes) -> $name<'_> {
                $name { l1: std::borrow::Cow::Borrowed(self), key: self.key(key) }
            }
        }

        impl $name<'_> {
            /// A handle that borrows nothing.
            pub fn into_owned(self) -> $name<'static> {
                $name { l1: std::borrow::Cow::Owned(self.l1.into_owned()), key: self.key.into_owned() }
            }

            /// Answers with `local` from the key's copy, or else with `through`.
            #[inline]
            #[allow(dead_code, reason = "a string has only reads that `find!` serves")]
            fn read_or<T, F: Future<Output = $crate::Result<T>>>(
                &self,
                local: impl Fn(larder::$name<'_>) -> larder::Result<T>,
                through: impl FnOnce() -> F,
            ) -> impl Future<Output = $crate::Result<T>> {
                self.read_showing(local, |_| false, through)
            }

            /// Like `read_or`, where some answers show by themselves that there is a copy.
            #[inline]
            fn read_showing<T, F: Future<Output = $crate::Result<T>>>(
                &self,
                local: impl Fn(larder::$name<'_>) -> larder::Result<T>,
                shows_copy: impl Fn(&T) -> bool,
                through: impl FnOnce() -> F,
            ) -> impl Future<Output = $crate::Result<T>> {
                let (key, shape) = (self.key.name(), $crate::tiered::Shape::$shape);
                self.l1.read(key, shape, move |store, name| local(store.$open(name)), shows_copy, through)
            }
        }
    };
}

/// `read_or` for the common case, in which one command gives the answer as it is.
macro_rules! read {
    ($handle:ident, $local:expr, $command:expr) => {
        $handle.read_or($local, || $handle.key.ask($command)).await
    };
}

/// The same where a missing key gives `None`.
macro_rules! find {
    ($handle:ident, $local:expr, $command:expr) => {
        $handle.read_showing($local, Option::is_some, || $handle.key.ask($command)).await
    };
}
