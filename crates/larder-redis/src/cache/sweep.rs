//! Deleting one entry of a cache, or all of them on every primary.

use super::layout::Layout;
use crate::remote::{cluster_slot, hash_tag};
use crate::{Command, Error, ErrorKind, Remote, Reply, Result, Script};
use futures_util::future::try_join_all;
use larder::Blob;
use std::collections::BTreeMap;

static SCAN: Script = script!("cache/scan");

/// So many keys reach even a single slot of the 16,384.
const TRIES: u32 = 1_000_000;

/// The keys that go with `values`, in the order in which to delete them. Once the leases are gone, no
/// older load can put a value back. Without its stamp, a value would pass for fresh.
fn with_companions(layout: &Layout, values: &Blob) -> Vec<Blob> {
    [layout.lease_of(values), values.clone()].into_iter().chain(layout.marks_of(values)).collect()
}

pub(super) async fn delete(remote: &Remote, layout: &Layout, name: &Blob) -> Result<()> {
    let keys = with_companions(layout, name);
    let mut together = keys.clone();
    // An error names the first.
    together.swap(0, 1);
    match remote.run(Command::new("DEL").keys(together)).await {
        // A command with one key always finds its node.
        Err(error) if error.kind() == ErrorKind::Migrating => {
            for key in keys {
                remote.run::<()>(Command::new("DEL").key(key)).await?;
            }
            Ok(())
        }
        deleted => deleted,
    }
}

pub(super) async fn delete_all(remote: &Remote, layout: &Layout) -> Result<()> {
    remote.started().await?;
    // A key that moves from a node before its scan to one after its scan is found the second time.
    let passes = if remote.is_cluster() { 2 } else { 1 };
    for pass in 0..passes {
        let routes = key_on_each_primary(remote, layout, pass).await?;
        for pattern in with_companions(layout, &layout.values()?) {
            let scans = routes.iter().map(|route| delete_matching(remote, route, &pattern));
            try_join_all(scans).await?;
        }
    }
    Ok(())
}

async fn delete_matching(remote: &Remote, route: &Blob, pattern: &Blob) -> Result<()> {
    let mut cursor = Blob::from("0");
    loop {
        let scan = SCAN.call().key(route).arg(cursor).arg(pattern).read_only();
        let (next, keys): (Blob, Vec<Blob>) = remote.run(scan).await?;
        // One by one, since they lie in different slots.
        let unlink = |key| remote.run::<()>(Command::new("UNLINK").key(key));
        try_join_all(keys.into_iter().map(unlink)).await?;
        if next == "0" {
            return Ok(());
        }
        cursor = next;
    }
}

/// The keys are the cache's own, which its user has the right to name. Each pass gets others, since
/// one whose slot is migrating leads to the wrong node.
async fn key_on_each_primary(remote: &Remote, layout: &Layout, pass: u32) -> Result<Vec<Blob>> {
    let key = |number: u32| Blob::from(&layout.value(number)[..]);
    if !remote.is_cluster() || hash_tag(remote.pattern_prefix()).is_some() {
        return Ok(vec![key(0)]);
    }
    // A row is a first slot, a last slot, their primary and its replicas.
    let rows: Vec<Vec<Reply>> =
        remote.run(Command::new("CLUSTER").arg("SLOTS").read_only()).await?;
    let mut ranges = BTreeMap::new();
    for mut row in rows {
        row.truncate(3);
        let (first, last, mut primary): (usize, usize, Vec<Reply>) = Reply::Array(row).decode()?;
        primary.truncate(3);
        let (_, _, id): ((), (), Blob) = Reply::Array(primary).decode()?;
        ranges.entry(id).or_insert(first..=last);
    }
    let within = |slots: std::ops::RangeInclusive<usize>| {
        let found = (pass * TRIES..(pass + 1) * TRIES)
            .map(key)
            .find(|key| slots.contains(&cluster_slot(key)));
        found.ok_or_else(|| Error::unavailable(format!("no key lies in the slots {slots:?}")))
    };
    ranges.into_values().map(within).collect()
}
