//! How a [`TypedValue`](crate::TypedValue) becomes a string, and back.

mod binary;
mod failure;
mod json;
mod nesting;

pub use binary::Postcard;
pub(crate) use failure::{undecodable, unencodable};
pub use json::{Json, JsonCodec, UnverifiedJson};

/// Why a [`Codec`] failed. The store adds the key.
pub type CodecError = Box<dyn std::error::Error + Send + Sync>;

/// The form in which a [`TypedValue`](crate::TypedValue) keeps a `T`.
///
/// # Examples
/// ```
/// use larder::codec::{Codec, CodecError};
///
/// struct BigEndian;
///
/// impl Codec<u16> for BigEndian {
///     fn encode(&self, value: &u16) -> Result<Vec<u8>, CodecError> {
///         Ok(value.to_be_bytes().into())
///     }
///
///     fn decode(&self, bytes: &[u8]) -> Result<u16, CodecError> {
///         Ok(u16::from_be_bytes(bytes.try_into()?))
///     }
/// }
///
/// let store = larder::Store::new();
/// store.value::<u16>("port").codec(BigEndian).set(&0x6162)?;
/// assert_eq!(store.string("port").get()?.unwrap(), "ab");
/// # Ok::<(), larder::Error>(())
/// ```
pub trait Codec<T> {
    /// The bytes of `value`.
    ///
    /// # Errors
    /// If it has none in this form.
    fn encode(&self, value: &T) -> Result<Vec<u8>, CodecError>;

    /// The value of `bytes`, which anyone may have written.
    ///
    /// # Errors
    /// If they are not a value in this form.
    fn decode(&self, bytes: &[u8]) -> Result<T, CodecError>;

    /// [`encode`](Self::encode), with the copy of `value` that it read back, if it made one. A
    /// caller that holds a lock drops the copy afterwards.
    ///
    /// # Errors
    /// As for `encode`.
    fn encode_with_copy(&self, value: &T) -> Result<(Vec<u8>, Option<T>), CodecError> {
        Ok((self.encode(value)?, None))
    }
}

/// Serde's attributes let a type write what it cannot read.
fn read_back<T>(codec: &impl Codec<T>, bytes: Vec<u8>) -> Result<(Vec<u8>, Option<T>), CodecError> {
    let copy =
        codec.decode(&bytes).map_err(|error| format!("it could not be read back: {error}"))?;
    Ok((bytes, Some(copy)))
}
