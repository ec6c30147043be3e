//! Tokens that no one can guess or repeat.

use larder::Blob;

const RANDOM_BYTES: usize = 16;

/// The length of a token, in bytes.
pub const TOKEN_LEN: usize = 2 * RANDOM_BYTES;

/// 128 bits of the OS's randomness, even in a seeded store, in lowercase hexadecimal.
///
/// # Panics
/// If the OS has no randomness to give, as `std`'s `HashMap::new` does.
pub fn random_token() -> Blob {
    let mut random = [0; RANDOM_BYTES];
    getrandom::fill(&mut random).expect("the OS gives random bytes");
    hex::encode(random).as_bytes().into()
}
