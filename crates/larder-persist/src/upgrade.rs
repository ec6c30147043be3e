//! What changes in a store's contents between formats 1 and 2.
//!
//! It is done in memory where the files of format 1 end, at each opening until a snapshot has replaced
//! them. So it needs no record, and no crash leaves half of it.

use crate::frame::Format;
use larder::journal::Loader;
use larder::{Blob, FromBytes};

/// Brings what has been loaded from the format `from` up to `to`.
pub(crate) fn upgrade(loader: &Loader, from: Format, to: Format) {
    if (from, to) == (Format::One, Format::Two) {
        loader.move_keys(place_of_limiter_key);
    }
}

/// `larder:limiter:<name>:v1:<algorithm>:<escaped id>` becomes the id, in a namespace named by the rest.
fn place_of_limiter_key(key: &[u8]) -> Option<(Blob, Blob)> {
    let parts = Vec::from_iter(key.strip_prefix(b"larder:limiter:")?.split(|&byte| byte == b':'));
    let [_, b"v1", b"f" | b"s" | b"t", _] = parts[..] else { return None };
    FromBytes::from_bytes(key).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_keys_of_a_limiter_move() {
        let place = |key: &str| place_of_limiter_key(key.as_bytes());
        let moved =
            |namespace: &str, id: &str| Some((namespace.as_bytes().into(), id.as_bytes().into()));
        assert_eq!(
            place("larder:limiter:a%3Ab:v1:t:%3A%253A"),
            moved("larder:limiter:a%3Ab:v1:t", ":%3A")
        );
        assert_eq!(place("larder:limiter::v1:s:"), moved("larder:limiter::v1:s", ""));
        for other in [
            "limiter:a:v1:f",
            "limiter:a:v1:x:1",
            "limiter:a:v1:f:1:2",
            "limiter:a:v1:f:5%",
            "lock:a:v1:f:1",
        ] {
            assert_eq!(place(&format!("larder:{other}")), None);
        }
    }
}
