//! How a cached value becomes bytes, and back.

use super::footprint::WithWeight;
use larder::codec::{self, Codec as _, JsonCodec};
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

    /// [`decode`](Self::decode), with an estimate of the bytes that the value owns on the heap, if
    /// the codec has one. A cache's [`weigher`](crate::CacheBuilder::weigher) overrides it.
    ///
    /// # Errors
    /// As for `decode`.
    fn decode_and_weigh(&self, bytes: &[u8]) -> Result<(V, Option<usize>), CodecError> {
        Ok((self.decode(bytes)?, None))
    }

    /// Bytes that every reader of this form ignores at the end of a value, and that no writer puts
    /// there by itself. By default there are none.
    ///
    /// A cache that has a stale window or refreshes ahead appends them, to tell its own values from
    /// those of other programs. Without them it needs a second key for each value.
    fn padding(&self) -> &'static [u8] {
        b""
    }
}

/// Plain JSON, which services in other languages can read and write. It is the default.
///
/// It is [`JsonCodec`] for a cache. Finite floats come back exactly. It refuses a value that JSON
/// would change or could not read: one that has NaN, an infinity or `Some(None)` anywhere in it, or
/// nests more than 127 levels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Json;

impl<V: Serialize + DeserializeOwned> Codec<V> for Json {
    fn encode(&self, value: &V) -> Result<Vec<u8>, CodecError> {
        JsonCodec.encode(value)
    }

    fn decode(&self, bytes: &[u8]) -> Result<V, CodecError> {
        JsonCodec.decode(bytes)
    }

    fn decode_and_weigh(&self, bytes: &[u8]) -> Result<(V, Option<usize>), CodecError> {
        JsonCodec.decode(bytes).map(|WithWeight(value, weight)| (value, Some(weight)))
    }

    fn padding(&self) -> &'static [u8] {
        b"\t \t"
    }
}

/// Postcard's compact binary format, version 1.
///
/// It names no fields, so give the cache a new name when the type of its values changes. It refuses
/// a value that it could not read, such as one of an untagged enum or one that nests more than 512
/// levels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Postcard;

impl<V: Serialize + DeserializeOwned> Codec<V> for Postcard {
    fn encode(&self, value: &V) -> Result<Vec<u8>, CodecError> {
        codec::Postcard.encode(value)
    }

    fn decode(&self, bytes: &[u8]) -> Result<V, CodecError> {
        codec::Postcard.decode(bytes)
    }

    fn decode_and_weigh(&self, bytes: &[u8]) -> Result<(V, Option<usize>), CodecError> {
        codec::Postcard.decode(bytes).map(|WithWeight(value, weight)| (value, Some(weight)))
    }
}
