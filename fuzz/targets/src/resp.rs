//! The requests in a client's bytes do not depend on how the bytes arrive.

use larder_command::split_requests;
use std::num::NonZeroUsize;

pub(crate) fn check((piece_bytes, bytes): (u8, &[u8])) {
    let whole = split_requests(bytes, NonZeroUsize::MAX);
    assert_eq!(split_requests(bytes, NonZeroUsize::MIN.saturating_add(piece_bytes.into())), whole);

    let mut written = Vec::new();
    for words in &whole.0 {
        written.extend(format!("*{}\r\n", words.len()).bytes());
        for word in words {
            written.extend([format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat());
        }
    }
    assert_eq!(split_requests(&written, NonZeroUsize::MAX).0, whole.0);
}
