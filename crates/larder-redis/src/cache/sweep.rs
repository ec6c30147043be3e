//! Deleting every key of a cache, on every primary.

use super::layout::{Layout, lease_of};
use crate::remote::cluster_slot;
use crate::{Command, Error, Remote, Reply, Result, Script};
use futures_util::future::try_join_all;
use larder::Blob;
use std::collections::BTreeMap;

static SCAN: Script = script!("cache/scan");

pub(super) async fn delete_all(remote: &Remote, layout: &Layout) -> Result<()> {
    let (routes, values) = (key_on_each_primary(remote, layout).await?, layout.values());
    // Once the leases are gone, no older load can put a value behind the second scan.
    for pattern in [lease_of(&values), values] {
        let scans =
            try_join_all(routes.iter().map(|route| delete_matching(remote, route, &pattern)));
        scans.await?;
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

/// The keys are the cache's own, which its user has the right to name.
async fn key_on_each_primary(remote: &Remote, layout: &Layout) -> Result<Vec<Blob>> {
    let key = |number: u32| Blob::from(&layout.value(number)[..]);
    if !remote.is_cluster() {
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
    // A million tries reach even a single slot of the 16,384.
    let within = |slots: std::ops::RangeInclusive<usize>| {
        let found = (0..1_000_000).map(key).find(|key| slots.contains(&cluster_slot(key)));
        found.ok_or_else(|| Error::unavailable(format!("no key lies in the slots {slots:?}")))
    };
    ranges.into_values().map(within).collect()
}
