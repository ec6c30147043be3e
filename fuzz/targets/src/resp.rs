//! The requests in a client's bytes do not depend on how the bytes arrive.

use larder_command::RequestReader;

/// The commands in `bytes`, which arrive `step` at a time, and whether the connection would end.
fn split_requests(bytes: &[u8], step: usize) -> (Vec<Vec<Vec<u8>>>, bool) {
    let (mut reader, mut found) = (RequestReader::new(), Vec::new());
    for piece in bytes.chunks(step) {
        reader.push(piece);
        while let Some(request) = reader.next_request().transpose() {
            let Ok(words) = request else { return (found, true) };
            found.push(words);
        }
    }
    (found, false)
}

pub(crate) fn check((piece_bytes, bytes): (u8, &[u8])) {
    let whole = split_requests(bytes, usize::MAX);
    assert_eq!(split_requests(bytes, 1 + usize::from(piece_bytes)), whole);

    let mut written = Vec::new();
    for words in &whole.0 {
        written.extend(format!("*{}\r\n", words.len()).bytes());
        for word in words {
            written.extend([format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat());
        }
    }
    assert_eq!(split_requests(&written, usize::MAX).0, whole.0);
}
