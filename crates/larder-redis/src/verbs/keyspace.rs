//! Verbs on any key, or on several.

use super::{Key, words};
use crate::{Command, ErrorKind, Result, Tiered};
use futures_util::future::try_join_all;
use larder::{Blob, ToBytes};

impl Tiered {
    /// The key `key`, whatever it holds.
    #[inline]
    pub fn key(&self, key: impl ToBytes) -> Key<'_> {
        Key::new(self.remote(), key)
    }

    /// The string at each of `keys`, or `None` for another type. Each comes from L1 if it can, so
    /// they may lie in any slots and are not of one instant.
    #[doc(alias = "MGET")]
    pub async fn get_many(
        &self,
        keys: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<Option<Blob>>> {
        try_join_all(words::blobs(keys).into_iter().map(|key| async move {
            match self.string(key).get().await {
                Err(error) if error.kind() == ErrorKind::WrongType => Ok(None),
                found => found,
            }
        }))
        .await
    }

    /// Makes each key hold its string, with no deadline, in one step.
    #[doc(alias = "MSET")]
    pub async fn set_many(
        &self,
        pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
    ) -> Result<()> {
        let pairs = words::flat_pairs(pairs);
        if pairs.is_empty() {
            return Ok(());
        }
        let add = |set: Command, pair: &[Blob]| set.key(&pair[0]).arg(&pair[1]);
        self.remote().run(pairs.chunks(2).fold(Command::new("MSET"), add)).await
    }

    /// Deletes `keys` in one step, and returns how many existed.
    pub async fn delete_many(&self, keys: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.count(Command::new("UNLINK"), words::blobs(keys)).await
    }

    /// How many of `keys` exist. It asks Redis.
    pub async fn count_existing(&self, keys: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.count(Command::new("EXISTS").read_only(), words::blobs(keys)).await
    }

    async fn count(&self, command: Command, keys: Vec<Blob>) -> Result<usize> {
        if keys.is_empty() { Ok(0) } else { self.remote().run(command.keys(keys)).await }
    }
}
