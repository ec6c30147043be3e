//! The compact codec.

use super::nesting::Limited;
use super::{Codec, CodecError, read_back};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Postcard's compact binary format, version 1.
///
/// It names no fields, so what one type wrote is misread by another: use a new key when the type
/// changes. It holds any float and `Some(None)`. It reads back each value that it writes, and so
/// refuses one that it could not read, such as one of an untagged enum or one that nests more than
/// 512 levels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Postcard;

impl<T: Serialize + DeserializeOwned> Codec<T> for Postcard {
    fn encode(&self, value: &T) -> Result<Vec<u8>, CodecError> {
        Ok(self.encode_with_copy(value)?.0)
    }

    fn decode(&self, bytes: &[u8]) -> Result<T, CodecError> {
        let (mut reader, was_too_deep) = (postcard::Deserializer::from_bytes(bytes), false.into());
        let value = T::deserialize(Limited::new(&mut reader, &was_too_deep));
        let rest = reader.finalize()?.len();
        let cause = match value {
            Ok(value) if rest == 0 => return Ok(value),
            Ok(_) => format!("{rest} bytes follow the value"),
            // Postcard keeps no message of an error that is not its own.
            Err(_) if was_too_deep.get() => super::nesting::TOO_DEEP.into(),
            Err(postcard::Error::SerdeDeCustom) => "the type refuses what it has read".into(),
            Err(error) => error.to_string(),
        };
        Err(format!("{cause}, after byte {}", bytes.len() - rest).into())
    }

    fn encode_with_copy(&self, value: &T) -> Result<(Vec<u8>, Option<T>), CodecError> {
        read_back(self, postcard::to_stdvec(value)?)
    }
}
