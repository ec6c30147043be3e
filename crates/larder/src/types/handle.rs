//! What every typed handle has.

/// Defines a handle around a [`Key`](crate::Key), with the methods that every key has.
///
/// Fields of its own are `Clone` and start as their `Default`.
macro_rules! handle {
    ($(#[$meta:meta])* $name:ident $({ $($field:ident: $type:ty),* $(,)? })?) => {
        $(#[$meta])*
        #[must_use = "a handle does nothing until a method is called"]
        pub struct $name<'a, S: $crate::Scope = $crate::Store> {
            pub(crate) key: $crate::Key<'a, S>,
            $($($field: $type,)*)?
        }

        impl<'a, S: $crate::Scope> $name<'a, S> {
            #[inline]
            pub(crate) fn new(key: $crate::Key<'a, S>) -> Self {
                Self { key, $($($field: Default::default(),)*)? }
            }

            /// The key itself, to rename, copy or pin it, or to set its deadline on a condition.
            pub fn key(&self) -> &$crate::Key<'a, S> {
                &self.key
            }
        }

        /// As on [`Key`](crate::Key), whatever type the key holds.
        #[expect(clippy::missing_errors_doc, reason = "`Key` documents them")]
        impl<S: $crate::Scope> $name<'_, S> {
            /// Whether the key exists.
            pub fn exists(&self) -> $crate::Result<bool> {
                self.key.exists()
            }

            /// Deletes the key, and returns whether it existed.
            pub fn delete(&self) -> $crate::Result<bool> {
                self.key.delete()
            }

            /// Sets when the key expires, and returns whether it exists.
            pub fn expire(&self, expiry: impl Into<$crate::Expiry>) -> $crate::Result<bool> {
                self.key.expire(expiry)
            }

            /// How long the key has left.
            pub fn ttl(&self) -> $crate::Result<$crate::Ttl> {
                self.key.ttl()
            }
        }

        impl $name<'_> {
            /// A handle that borrows nothing, and keeps the store open.
            pub fn into_owned(self) -> $name<'static> {
                $name { key: self.key.into_owned(), $($($field: self.$field,)*)? }
            }
        }

        impl<S: $crate::Scope> Clone for $name<'_, S> {
            fn clone(&self) -> Self {
                Self { key: self.key.clone(), $($($field: Clone::clone(&self.$field),)*)? }
            }
        }

        impl<S: $crate::Scope> std::fmt::Debug for $name<'_, S> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.key.name.to_blob()).finish()
            }
        }
    };
}
