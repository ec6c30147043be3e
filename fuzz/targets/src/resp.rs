//! The requests in a client's bytes do not depend on how the bytes arrive.

use larder_command::split_requests;

pub(crate) fn check((piece_bytes, bytes): (u8, &[u8])) {
    let (whole, pieces) =
        (split_requests([bytes]), split_requests(bytes.chunks(usize::from(piece_bytes) + 1)));
    assert_eq!(pieces, whole);

    let mut written = Vec::new();
    for words in &whole.0 {
        written.extend(format!("*{}\r\n", words.len()).bytes());
        for word in words {
            written.extend([format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat());
        }
    }
    assert_eq!(split_requests([&written[..]]).0, whole.0);
}
