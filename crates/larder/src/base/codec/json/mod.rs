//! JSON that comes back as it was written.

mod lossless;

use super::{Codec, CodecError, read_back, undecodable, unencodable};
use crate::{Blob, FromBytes, Result};
use lossless::{Part, Spot};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::Display;

/// Plain JSON, which the port and other languages can read. It is the default.
///
/// Finite floats come back exactly. It refuses a value that JSON would change or cannot hold: one
/// that has NaN, an infinity or `Some(None)` anywhere in it, has a map whose keys are not text or
/// numbers, or nests more than 127 levels.
///
/// It also reads back each value that it writes, and refuses one that its type cannot read. That
/// happens when a field is skipped in only one direction, or a `Deserialize` finds a number too high.
#[derive(Clone, Copy, Debug, Default)]
pub struct JsonCodec;

impl<T: Serialize + DeserializeOwned> Codec<T> for JsonCodec {
    #[inline]
    fn encode(&self, value: &T) -> Result<Vec<u8>, CodecError> {
        Ok(self.encode_with_copy(value)?.0)
    }

    #[inline]
    fn decode(&self, bytes: &[u8]) -> Result<T, CodecError> {
        decode(bytes)
    }

    #[inline]
    fn encode_with_copy(&self, value: &T) -> Result<(Vec<u8>, Option<T>), CodecError> {
        read_back(self, encode(value)?)
    }
}

/// [`JsonCodec`] without the reading back, which saves each write the time of a read.
///
/// Choose it only for a type that can read all that it writes. Derived traits with no attributes
/// can, if the same is true of every field's type.
#[derive(Clone, Copy, Debug, Default)]
pub struct UnverifiedJson;

impl<T: Serialize + DeserializeOwned> Codec<T> for UnverifiedJson {
    #[inline]
    fn encode(&self, value: &T) -> Result<Vec<u8>, CodecError> {
        encode(value)
    }

    #[inline]
    fn decode(&self, bytes: &[u8]) -> Result<T, CodecError> {
        decode(bytes)
    }
}

/// A `T` as JSON, for a field, a member, an item or a message.
///
/// Members are compared by their bytes, so equal values that list their parts in different orders,
/// as `HashMap`s do, are different members.
///
/// # Examples
/// ```
/// use larder::Json;
///
/// let store = larder::Store::new();
/// store.hash("spawns").set("ann", Json::encode(&[1.5, -2.0])?)?;
/// let Json(spawn) = store.hash("spawns").get_as::<Json<[f32; 2]>>("ann")?.unwrap();
/// assert_eq!(spawn, [1.5, -2.0]);
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Json<T>(pub T);

impl<T: Serialize + DeserializeOwned> Json<T> {
    /// The bytes of `value`.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`](crate::ErrorKind::InvalidArgument) if [`JsonCodec`] refuses it.
    pub fn encode(value: &T) -> Result<Blob> {
        JsonCodec.encode(value).map(Blob::from).map_err(unencodable)
    }
}

impl<T: DeserializeOwned> FromBytes for Json<T> {
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        decode(bytes).map(Self).map_err(undecodable::<T>)
    }
}

#[inline]
fn encode<T: Serialize>(value: &T) -> Result<Vec<u8>, CodecError> {
    let whole = Part(value, Spot::default());
    serde_json::to_vec(&whole).map_err(|error| unwritten(&whole, error))
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, CodecError> {
    serde_json::from_slice(bytes).map_err(|error| unread::<T>(bytes, error))
}

/// Tracking the place is slow, so it is done in a second pass. So it is in `unread`.
#[cold]
fn unwritten(whole: &impl Serialize, error: serde_json::Error) -> CodecError {
    let writer = &mut serde_json::Serializer::new(std::io::sink());
    placed(serde_path_to_error::serialize(whole, writer).err(), error)
}

#[cold]
fn unread<T: DeserializeOwned>(bytes: &[u8], error: serde_json::Error) -> CodecError {
    let reader = &mut serde_json::Deserializer::from_slice(bytes);
    placed(serde_path_to_error::deserialize::<_, T>(reader).err(), error)
}

fn placed(
    again: Option<serde_path_to_error::Error<impl Display>>,
    error: serde_json::Error,
) -> CodecError {
    match again.as_ref().map(serde_path_to_error::Error::path) {
        Some(path) if path.iter().len() > 0 => format!("in `{path}`: {error}").into(),
        _ => error.into(),
    }
}
