//! Lets a call take one setting where it takes options.

/// Converts each `$type` into the options that `$make` builds from it.
macro_rules! converts {
    ($($type:ty),+ => $options:ty: $make:expr) => {$(
        impl From<$type> for $options {
            #[inline]
            fn from(setting: $type) -> Self {
                $make(setting)
            }
        }
    )+};
}
