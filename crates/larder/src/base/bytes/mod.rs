//! How a program's values become bytes, and back.

mod from;
mod to;

pub use from::FromBytes;
pub(crate) use from::parse_integer;
pub use to::ToBytes;

/// Converts a caller's values before a lock is taken, since that runs the caller's code.
pub(crate) fn blobs(values: impl IntoIterator<Item: ToBytes>) -> Vec<crate::Blob> {
    values.into_iter().map(|value| value.to_blob()).collect()
}

/// An array of keys or members of mixed types.
///
/// ```
/// let keys = larder::keys![("bag", 1), "drops"];
/// assert_eq!(keys, ["bag:1", "drops"]);
/// ```
#[macro_export]
macro_rules! keys {
    ($($key:expr),* $(,)?) => { [$($crate::ToBytes::to_blob(&$key)),*] };
}

/// An array of fields and values of mixed types.
///
/// ```
/// let [_, (field, value)] = larder::fields! { "sku" => "tea", "count" => 2 };
/// assert!(field == "count" && value == "2");
/// ```
#[macro_export]
macro_rules! fields {
    ($($field:expr => $value:expr),* $(,)?) => {
        [$(($crate::ToBytes::to_blob(&$field), $crate::ToBytes::to_blob(&$value))),*]
    };
}
