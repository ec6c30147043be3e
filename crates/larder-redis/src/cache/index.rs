//! The index that leads from a tag to the values that have it. `lua/cache/rows.lua` gives its layout.
//!
//! A value and its row lie in different slots of a cluster, so no step changes both. Instead:
//! - A row is filed before its value is stored, and settled afterwards.
//! - A row is removed only if it was settled *before* its value was seen to be replaced or gone, or
//!   if its value was never stored. Rows of writes that overlap stay until the next, or until they expire.
//! - A value is served only while it has a row. Readers remember that for as long as the shard has
//!   the same generation, which it loses with its rows. So an evicted index costs only loads.
//! - A load opens its row before it begins, and is not filed if one of its tags has been
//!   invalidated since. Once it is filed, an invalidation finds the row and deletes the load's lease.
//! - Another program's value gets a row when it is first read, unless one of its tags has ever been
//!   invalidated, or may have been. Nothing tells whether it was written before that or after.

use super::layout::Layout;
use super::sweep;
use crate::remote::Holding;
use crate::{Command, ErrorKind, Remote, Result, Script, eviction};
use futures_util::future::{join_all, try_join_all};
use larder::{Blob, ToBytes};
use larder_patterns::token::random_token;
use std::time::Duration;
use xxhash_rust::xxh3::xxh3_64;

static STEPS: Script = script!(
    "cache/index",
    "whole",
    "clock",
    "memory",
    "migration",
    "eviction",
    "cache/rows",
    "cache/invalidated"
);

/// Shards spread the index over a cluster, and keep each key small enough to free quickly.
const SHARDS: usize = 16;
/// A load that takes longer is not stored.
const OPEN_LIFE: Duration = Duration::from_hours(1);
/// A value whose writer dies before it has settled the row is served for this long.
const FILED_LIFE: Duration = Duration::from_mins(1);
/// One write in so many checks 64 rows, which keeps those of evicted values to about a quarter.
const WRITES_AN_AUDIT: u32 = 16;

/// The digest of a tag. Two tags that share one are invalidated together, which is safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Tag(pub(super) u64);

impl Tag {
    pub(super) fn of(tag: impl ToBytes) -> Self {
        Self(tag.with_bytes(xxh3_64))
    }
}

pub(super) struct Index {
    shards: [Shard; SHARDS],
}

pub(super) struct Shard {
    remote: Remote,
    keys: Vec<Blob>,
}

/// What a row says of a value.
pub(super) struct Listing {
    pub(super) digest: u64,
    pub(super) tags: Vec<Tag>,
    pub(super) life: Duration,
}

/// Whether a value has a row.
pub(super) enum Look {
    /// There is no generation if the server refuses to write one.
    Listed { generation: Option<Blob>, left: Duration },
    /// These are the ids of the key's settled rows.
    Unlisted(Vec<Blob>),
}

impl Index {
    pub(super) fn new(remote: &Remote, layout: &Layout) -> Self {
        let shard = |number| Shard { remote: remote.clone(), keys: layout.index_keys(number) };
        Self { shards: std::array::from_fn(shard) }
    }

    #[inline]
    pub(super) fn shard(&self, name: &[u8]) -> &Shard {
        &self.shards[(xxh3_64(name) % SHARDS as u64) as usize]
    }

    /// Deletes the values that have `tag`. A shard that fails holds up no other.
    pub(super) async fn invalidate(&self, layout: &Layout, tag: Tag) -> Result<()> {
        let sweeps = self.shards.iter().map(|shard| shard.invalidate(layout, tag));
        join_all(sweeps).await.into_iter().collect()
    }

    /// Removes every row. Those that stay after a failure expire.
    pub(super) async fn clear(&self) {
        let unlink = |keys| Command::new("UNLINK").keys(keys);
        join_all(self.shards.iter().map(|shard| shard.remote.run::<()>(unlink(&shard.keys)))).await;
    }
}

impl Shard {
    #[inline]
    pub(super) fn generation_key(&self) -> &[u8] {
        &self.keys[1]
    }

    /// The row of a load that is about to begin.
    pub(super) async fn open(&self, name: &Blob) -> Result<Row> {
        let mut row = self.row(name);
        let release = self.step("release").arg(name).arg(&row.token);
        row.holding = Some(self.remote.hold(|_| release)?);
        let open = self.step("open").arg(name).arg(&row.token).arg(OPEN_LIFE.as_millis());
        self.remote.run::<()>(open).await?;
        Ok(row)
    }

    /// The row of an insert.
    pub(super) fn row(&self, name: &Blob) -> Row {
        Row { name: name.clone(), token: token(), holding: None }
    }

    /// Runs `store` with its value listed, unless that is a load which an invalidation has overtaken.
    /// `store` and this return whether it was stored. Without a `listing` it stores no value.
    pub(super) async fn write(
        &self,
        row: Row,
        listing: Option<Listing>,
        store: impl Future<Output = Result<bool>>,
    ) -> Result<bool> {
        let Listing { digest, tags, life } =
            listing.unwrap_or(Listing { digest: 0, tags: Vec::new(), life: Duration::ZERO });
        let step = |name| self.step(name).arg(&row.name).arg(&row.token);
        let file = step("file").arg(if row.holding.is_some() { "load" } else { "insert" });
        let file = file.arg(FILED_LIFE.as_millis()).arg(hex([digest])).arg(tag_text(&tags));
        let replaced: Option<Vec<Blob>> = self.remote.run(file).await?;
        row.holding.iter().for_each(Holding::disown);
        let Some(replaced) = replaced else { return Ok(false) };
        let stored = store.await;
        let settle = match &stored {
            Ok(true) => step("settle").arg(life.as_millis()).args(replaced),
            Err(error) if error.kind() == ErrorKind::FateUnknown => return stored,
            _ => step("settle").arg(0),
        };
        // After a failure the rows expire, and the write is none the worse.
        if self.remote.run::<()>(settle).await.is_ok() && fastrand::u32(..WRITES_AN_AUDIT) == 0 {
            _ = self.audit(self.step("sample").arg(hex([fastrand::u64(..)]))).await;
        }
        stored
    }

    pub(super) async fn look(&self, name: &[u8], digest: u64) -> Result<Look> {
        self.ask(self.step("look").arg(name).arg(token()).arg(hex([digest]))).await
    }

    /// Lists a value that another program wrote, and that has `replaced` those of some rows. It
    /// stays unlisted if it may be older than an invalidation.
    pub(super) async fn adopt(
        &self,
        name: &[u8],
        listing: Listing,
        replaced: Vec<Blob>,
    ) -> Result<Look> {
        let adopt = self.step("adopt").arg(name).arg(token()).arg(hex([listing.digest]));
        let adopt = adopt.arg(listing.life.as_millis()).arg(tag_text(&listing.tags));
        self.ask(adopt.arg(eviction::reach(&self.remote)).args(replaced)).await
    }

    /// Removes the rows of `name`, if its value is gone. Those that stay after a failure expire.
    pub(super) async fn forget(&self, name: &[u8]) {
        _ = self.audit(self.step("list").arg(name)).await;
    }

    async fn ask(&self, look: Command) -> Result<Look> {
        Ok(match self.remote.run(look).await? {
            (_, 0, settled) => Look::Unlisted(settled),
            (generation, millis, _) => {
                Look::Listed { generation, left: Duration::from_millis(millis) }
            }
        })
    }

    /// Removes those of the rows that `list` gives whose values are gone.
    async fn audit(&self, list: Command) -> Result<()> {
        let rows: Vec<(Blob, Blob)> = self.remote.run(list).await?;
        let exists = |name: &Blob| self.remote.run(Command::new("EXISTS").key(name).read_only());
        let are_there: Vec<bool> = try_join_all(rows.iter().map(|(_, name)| exists(name))).await?;
        let gone = rows.into_iter().zip(are_there).filter(|(_, is_there)| !is_there);
        self.remove(gone.map(|((id, _), _)| id).collect()).await
    }

    async fn invalidate(&self, layout: &Layout, tag: Tag) -> Result<()> {
        let mut cursor = Blob::default();
        loop {
            // As a write, it drops the generation from this machine's L1, in case that has just gone.
            let next =
                STEPS.call().keys(&self.keys).arg("invalidate").arg(hex([tag.0])).arg(cursor);
            let page: Vec<(Blob, Blob, bool)> =
                self.remote.run(next.arg(eviction::reach(&self.remote))).await?;
            let Some((last, ..)) = page.last() else { return Ok(()) };
            cursor = last.clone();
            let deletions =
                page.iter().map(|(_, name, _)| sweep::delete(&self.remote, layout, name));
            join_all(deletions).await.into_iter().collect::<Result<()>>()?;
            let settled =
                page.into_iter().filter_map(|(id, _, is_settled)| is_settled.then_some(id));
            self.remove(settled.collect()).await?;
        }
    }

    async fn remove(&self, ids: Vec<Blob>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        self.remote.run(self.step("remove").args(ids)).await
    }

    /// It may be sent twice, and must not drop the generation from L1.
    fn step(&self, name: &str) -> Command {
        STEPS.call().keys(&self.keys).arg(name).read_only()
    }
}

/// One write's place in the index. Dropping that of a load removes it in the background.
pub(super) struct Row {
    name: Blob,
    token: Blob,
    holding: Option<Holding>,
}

fn token() -> Blob {
    random_token()[..16].into()
}

fn hex(numbers: impl IntoIterator<Item = u64>) -> String {
    numbers.into_iter().map(|number| format!("{number:016x}")).collect()
}

fn tag_text(tags: &[Tag]) -> String {
    hex(tags.iter().map(|tag| tag.0))
}
