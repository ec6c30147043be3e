//! The sizes past which a call is refused with [`ErrorKind::TooLarge`].

use crate::{Blob, Error, ErrorKind, Result, ToBytes};
use larder_collections::blob::INLINE_BYTES;

/// The longest key or channel name: 1 MiB.
pub const MAX_KEY_BYTES: usize = 1 << 20;

/// The longest value, field, member or message: 512 MiB.
pub const MAX_VALUE_BYTES: usize = 512 << 20;

/// The longest name of a namespace.
pub const MAX_NAMESPACE_NAME_BYTES: usize = 1 << 10;

/// How deep namespaces nest. One that is directly in the root has the depth 1.
pub const MAX_NAMESPACE_DEPTH: usize = 16;

pub(crate) const MOST_STRIPES: usize = 1 << 16;

#[cold]
pub(crate) fn too_large(what: &str, bytes: u64, limit: usize) -> Error {
    let cause = format!("a {what} of {bytes} bytes is over the limit of {} MiB", limit >> 20);
    Error::new(ErrorKind::TooLarge, cause)
}

/// Refuses a `what` ("value", "member", "field") of more than [`MAX_VALUE_BYTES`].
#[inline]
pub(crate) fn check_len(what: &str, bytes: u64) -> Result<()> {
    if bytes > MAX_VALUE_BYTES as u64 {
        Err(too_large(what, bytes, MAX_VALUE_BYTES))
    } else {
        Ok(())
    }
}

/// The bytes of `value`, which are measured before they are copied.
#[inline(always)]
pub(crate) fn checked_blob(what: &str, value: impl ToBytes) -> Result<Blob> {
    let short = value.with_bytes(|bytes| match bytes.len() {
        ..=INLINE_BYTES => Ok(Blob::from(bytes)),
        len => Err(len),
    });
    short.or_else(|len| check_len(what, len as u64).map(|()| value.to_blob()))
}

/// [`checked_blob`] for each of `values`.
pub(crate) fn checked_blobs(
    what: &str,
    values: impl IntoIterator<Item: ToBytes>,
) -> Result<Vec<Blob>> {
    check_each(values, |value| checked_blob(what, value))
}

/// What `check` makes of each of `items`. Collecting a `Result` would lose their count.
#[inline]
pub(crate) fn check_each<T, U>(
    items: impl IntoIterator<Item = T>,
    check: impl Fn(T) -> Result<U>,
) -> Result<Vec<U>> {
    /// The most that room is made for on an iterator's word.
    const RESERVED_ITEMS: usize = 1_024;
    let items = items.into_iter();
    let mut checked = Vec::with_capacity(items.size_hint().0.min(RESERVED_ITEMS));
    for item in items {
        checked.push(check(item)?);
    }
    Ok(checked)
}
