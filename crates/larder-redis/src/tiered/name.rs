//! The names of copies in the L1 store.
//!
//! A name is a prefix and the key. The prefix holds the epoch, so a new epoch puts every older copy
//! out of reach at once, and the [`Form`].

use smallvec::SmallVec;
use std::ops::Deref;

const PREFIX_BYTES: usize = size_of::<u32>();
const INLINE_BYTES: usize = 64;
const FORM_BITS: u32 = 2;

#[derive(Clone, Copy)]
pub(super) enum Form {
    /// The key's value, as in Redis.
    Value,
    /// A mark that Redis has no such key.
    Absence,
    /// A string made ready for use: a sketch, or a decoded value.
    Derived,
    /// A collection that is still being built.
    Draft,
}

pub(super) struct Name(SmallVec<[u8; INLINE_BYTES]>);

impl Name {
    #[inline]
    pub(super) fn new(epoch: u32, form: Form, key: &[u8]) -> Self {
        let (prefix, len) =
            ((epoch << FORM_BITS | form as u32).to_le_bytes(), PREFIX_BYTES + key.len());
        if len > INLINE_BYTES {
            return Self(SmallVec::from_vec([&prefix, key].concat()));
        }
        let mut bytes = [0; INLINE_BYTES];
        bytes[..PREFIX_BYTES].copy_from_slice(&prefix);
        bytes[PREFIX_BYTES..len].copy_from_slice(key);
        Self(SmallVec::from_buf_and_len(bytes, len))
    }

    /// Whether `name` is of an epoch other than the one that `epoch_of` gives for its key.
    pub(super) fn is_outdated(name: &[u8], epoch_of: impl FnOnce(&[u8]) -> u32) -> bool {
        name.split_first_chunk::<PREFIX_BYTES>().is_some_and(|(&prefix, key)| {
            let prefix = u32::from_le_bytes(prefix);
            let form = prefix % (1 << FORM_BITS);
            form != Form::Draft as u32 && prefix - form != epoch_of(key) << FORM_BITS
        })
    }
}

impl Deref for Name {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}
