//! How a cached value becomes bytes, and back.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Why a [`Codec`] failed. The cache adds the key.
pub type CodecError = Box<dyn std::error::Error + Send + Sync>;

/// The form in which a [`Cache`](crate::Cache) keeps values of type `V` in Redis.
///
/// # Examples
/// ```
/// use larder_redis::{Codec, CodecError};
///
/// struct Text;
///
/// impl Codec<String> for Text {
///     fn encode(&self, value: &String) -> Result<Vec<u8>, CodecError> {
///         Ok(value.clone().into_bytes())
///     }
///
///     fn decode(&self, bytes: &[u8]) -> Result<String, CodecError> {
///         Ok(str::from_utf8(bytes)?.to_owned())
///     }
/// }
/// assert!(Text.decode(b"\xff").is_err());
/// ```
pub trait Codec<V>: Send + Sync + 'static {
    /// The bytes of `value`.
    ///
    /// # Errors
    /// If it has none in this form.
    fn encode(&self, value: &V) -> Result<Vec<u8>, CodecError>;

    /// The value of `bytes`, which any client of Redis may have written.
    ///
    /// # Errors
    /// If they are not a value in this form.
    fn decode(&self, bytes: &[u8]) -> Result<V, CodecError>;
}

/// Plain JSON, which services in other languages can read and write. It is the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Json;

impl<V: Serialize + DeserializeOwned> Codec<V> for Json {
    fn encode(&self, value: &V) -> Result<Vec<u8>, CodecError> {
        Ok(serde_json::to_vec(value)?)
    }

    fn decode(&self, bytes: &[u8]) -> Result<V, CodecError> {
        Ok(serde_json::from_slice(bytes)?)
    }
}

/// Postcard's compact binary format, version 1.
///
/// It names no fields, so give the cache a new name when the type of its values changes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Postcard;

impl<V: Serialize + DeserializeOwned> Codec<V> for Postcard {
    fn encode(&self, value: &V) -> Result<Vec<u8>, CodecError> {
        Ok(postcard::to_stdvec(value)?)
    }

    fn decode(&self, bytes: &[u8]) -> Result<V, CodecError> {
        match postcard::take_from_bytes(bytes)? {
            (value, []) => Ok(value),
            (_, rest) => Err(format!("{} bytes follow the value", rest.len()).into()),
        }
    }
}
