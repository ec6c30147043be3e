//! The tags of a cache's values, and whether a value may be served: only while the index lists it.

use super::form::{Entry, Stamped, Verdict};
use super::index::{Index, Listing, Look, Tag};
use super::layout::Layout;
use crate::{Error, ErrorKind, Result, Tiered};
use larder::ToBytes;
use std::time::Duration;
use xxhash_rust::xxh3::xxh3_64;

/// Above what a page that names all its parts has, and few enough for one command of a script.
const MOST_TAGS: usize = 1_024;

/// Gives a value's tags, but stops at one over the limit.
pub(super) type Tagger<V> = Box<dyn Fn(&V) -> Vec<Tag> + Send + Sync>;

pub(super) fn tagger<V, I: IntoIterator<Item: ToBytes>>(
    tags_of: impl Fn(&V) -> I + Send + Sync + 'static,
) -> Tagger<V> {
    Box::new(move |value| tags_of(value).into_iter().take(MOST_TAGS + 1).map(Tag::of).collect())
}

pub(super) struct Tags<V> {
    pub(super) of: Tagger<V>,
    pub(super) index: Index,
}

/// What the index says of a value that has been read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Listed,
    /// An invalidation of its tags may have missed it.
    Unlisted,
    /// Redis has another value by now, or none.
    Replaced,
}

impl<V> Tags<V> {
    /// For `value`, whose bytes have `digest`.
    pub(super) fn listing(
        &self,
        name: &[u8],
        value: &V,
        digest: u64,
        life: Duration,
    ) -> Result<Listing> {
        let tags = (self.of)(value);
        if tags.len() > MOST_TAGS {
            let cause = format!("its value has more tags than the limit of {MOST_TAGS}");
            return Err(Error::new(ErrorKind::TooLarge, cause).on_key(name));
        }
        Ok(Listing { digest, tags, life })
    }

    /// Whether an earlier answer of the index still holds. L1 knows that without a round trip.
    #[inline]
    pub(super) async fn is_known(
        &self,
        l1: &Tiered,
        name: &[u8],
        entry: &Entry<V>,
    ) -> Result<bool> {
        let Some(Verdict { generation, until }) = *entry.verdict.lock() else { return Ok(false) };
        Ok(l1.now() < until && self.generation(l1, name).await? == Some(generation))
    }

    #[inline]
    async fn generation(&self, l1: &Tiered, name: &[u8]) -> Result<Option<u64>> {
        let key = self.index.shard(name).generation_key();
        let found = l1.read_decoded(key, |token| Ok((xxh3_64(token), 0))).await?;
        Ok(found.map(|decoded| *decoded.value))
    }

    /// Asks the index about `entry`. Another program's value under an adopted key is listed now, for
    /// as long as it lives, or for `ttl` if it never expires.
    pub(super) async fn standing(
        &self,
        (l1, layout): (&Tiered, &Layout),
        name: &[u8],
        entry: &Entry<V>,
        ttl: Duration,
    ) -> Result<Standing> {
        let Some(value) = &entry.answer else { return Ok(Standing::Listed) };
        let (remote, shard, asked_at) = (l1.remote(), self.index.shard(name), l1.now());
        let mut look = shard.look(name, entry.digest).await?;
        if let Look::Unlisted(settled) = look {
            *entry.verdict.lock() = None;
            let Some(Stamped { is_marked, left }) = entry.read_again(remote, layout, name).await?
            else {
                remote.coherence().iter().for_each(|coherence| coherence.invalidate(name));
                return Ok(Standing::Replaced);
            };
            if is_marked || !layout.is_adopted() {
                return Ok(Standing::Unlisted);
            }
            let listing = self.listing(name, value, entry.digest, left.unwrap_or(ttl))?;
            look = shard.adopt(name, listing, settled).await?;
        }
        let Look::Listed { generation, left } = look else { return Ok(Standing::Unlisted) };
        // In process an entry outlives its key, if another program writes the same bytes again.
        let may_return = layout.is_adopted() && remote.local_store().is_some();
        if let Some(generation) = generation.filter(|_| !may_return && remote.l1_off().is_none()) {
            let verdict = Verdict { generation: xxh3_64(&generation), until: asked_at + left };
            *entry.verdict.lock() = Some(verdict);
            // With a copy of that in L1, the next read is a hit.
            self.generation(l1, name).await?;
        }
        Ok(Standing::Listed)
    }
}
