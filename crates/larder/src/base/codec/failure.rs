//! Puts a codec's failure into words.

use super::CodecError;
use crate::{Error, ErrorKind};
use std::any::type_name;

#[cold]
pub(crate) fn unencodable(error: CodecError) -> Error {
    let cause = format!("the value does not encode: {}", shortened(error));
    Error::new(ErrorKind::InvalidArgument, cause)
}

#[cold]
pub(crate) fn undecodable<T>(error: CodecError) -> Error {
    let cause =
        format!("the value does not decode as `{}`: {}", type_name::<T>(), shortened(error));
    Error::new(ErrorKind::Parse, cause)
}

/// Serde quotes a whole string that it did not expect. The place is at the ends of its message.
fn shortened(error: CodecError) -> String {
    const END_BYTES: usize = 200;
    let mut text = error.to_string();
    if text.len() > 3 * END_BYTES {
        let (start, end) = (END_BYTES, text.len() - END_BYTES);
        text.replace_range(text.floor_char_boundary(start)..text.ceil_char_boundary(end), "...");
    }
    text
}
