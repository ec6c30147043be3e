//! Where a pattern keeps its keys.
//!
//! A pattern's keys are `larder:<pattern>:<name>:v1`, alone or followed by `:` and more parts. The
//! name and each part have `:` and `%` escaped, so no name or id reaches another pattern's keys.

use larder::{Blob, ToBytes};

/// The version of the layouts, which are stored formats.
const VERSION: &str = "v1";

/// The first bytes of a pattern's keys. A tuple that starts with it is one of those keys.
///
/// # Examples
/// ```
/// use larder_patterns::namespace::Namespace;
///
/// let store = larder::Store::new();
/// let poll = Namespace::new("poll", "lunch:friday");
/// store.counter((&poll, "soup")).incr(1)?;
/// assert_eq!(store.counter("larder:poll:lunch%3Afriday:v1:soup").get()?, 1);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Namespace(Blob);

impl Namespace {
    /// `larder:<pattern>:<name>:v1`.
    pub fn new(pattern: &'static str, name: impl ToBytes) -> Self {
        Self(("larder", pattern, name, VERSION).to_blob())
    }

    /// `larder:<pattern>:{<name>:v1}`: the braces put all the keys in one slot of a Redis cluster.
    pub fn in_one_slot(pattern: &'static str, name: impl ToBytes) -> Self {
        let mut key = format!("larder:{pattern}:{{").into_bytes();
        ("", name, VERSION).with_bytes(|tag| {
            for &byte in &tag[1..] {
                match byte {
                    b'}' => key.extend_from_slice(b"%7D"),
                    _ => key.push(byte),
                }
            }
        });
        key.push(b'}');
        Self(key.to_blob())
    }

    /// The same with `prefix` in front, as it is.
    #[must_use]
    pub fn under(self, prefix: impl ToBytes) -> Self {
        Self(prefix.with_bytes(|prefix| [prefix, &self.0].concat()).into())
    }
}

impl ToBytes for Namespace {
    #[inline]
    fn with_bytes<R>(&self, lend: impl FnOnce(&[u8]) -> R) -> R {
        lend(&self.0)
    }

    #[inline]
    fn to_blob(&self) -> Blob {
        self.0.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pose_as_another_name_and_a_part() {
        let part = (Namespace::new("lock", "a"), "v1").to_blob();
        assert_eq!(part, "larder:lock:a:v1:v1");
        assert_eq!(Namespace::new("lock", "a:v1").to_blob(), "larder:lock:a%3Av1:v1");
    }

    #[test]
    fn a_name_cannot_close_or_empty_the_hash_tag() {
        assert_eq!(Namespace::in_one_slot("lock", "}%7D").to_blob(), "larder:lock:{%7D%257D:v1}");
        assert_eq!(Namespace::in_one_slot("lock", "").to_blob(), "larder:lock:{:v1}");
    }
}
