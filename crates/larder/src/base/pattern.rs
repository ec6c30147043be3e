//! Keeping a user's text literal inside a glob pattern.

use crate::{Blob, ToBytes};

/// A pattern that matches `text` and nothing else.
///
/// ```
/// assert_eq!(larder::escape_pattern(("inbox", "a*")), r"inbox:a\*");
/// ```
pub fn escape_pattern(text: impl ToBytes) -> Blob {
    text.with_bytes(|bytes| {
        let escape =
            |&byte: &u8| b"*?[]\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
        bytes.iter().flat_map(escape).collect::<Vec<_>>().into()
    })
}
