//! A full cache: how often it hits, and how fast it is.

use super::Group;
use crate::sides::caches::{Cache, Lru, Moka, TidyMoka};
use crate::sides::strings::QuickCache;
use anyhow::{Context, Result, ensure};
use larder::Store;
use larder_benches::results::{Comparison, Role, Unit};
use larder_benches::runner::{Bench, Sample, time_on};
use larder_benches::workload::{Name, any_len, name, zipf_names};
use std::cell::OnceCell;
use std::path::Path;

pub const HIT_GROUP: Group = Group {
    name: "hits",
    about: "The share of requests that miss a cache, beside the best of LRU, moka and quick_cache. The requests are Zipf, or those of `--traces`",
    run: hit_ratios,
    jobs: &[],
};
pub const GROUP: Group = Group {
    name: "cache",
    about: "Get-or-set in a full cache of 100,000 among 1,000,000 Zipf keys",
    run: get_or_set,
    jobs: &[],
};

/// How many points of hit ratio Larder may trail the best peer by.
const ALLOWED_POINTS: f64 = 0.5;

fn hit_ratios(bench: &mut Bench) -> Result<()> {
    let traces = match bench.traces() {
        Some(dir) => read_traces(dir)
            .with_context(|| format!("cannot read the traces in {}", dir.display()))?,
        None => vec![("Zipf".to_owned(), zipf_names(500_000, 1_000_000, 0))],
    };
    let mut rows = Vec::new();
    for (trace, keys) in &traces {
        for capacity in [1_000, 4_000, 15_000] {
            let work = format!("misses on {trace}, {capacity} keys");
            if !bench.wants(&work) {
                continue;
            }
            // Nothing here is timed, so the slowest side runs beside the others.
            let (larder_cost, peers) = std::thread::scope(|scope| {
                let moka = scope.spawn(|| miss_percent::<TidyMoka>(keys, capacity));
                let larder = miss_percent::<Store>(keys, capacity);
                let peers = [
                    ("LRU", miss_percent::<Lru>(keys, capacity)),
                    ("quick_cache", miss_percent::<QuickCache>(keys, capacity)),
                    ("moka", moka.join().expect("moka does not panic")),
                ];
                (larder, peers)
            });
            let (peer, peer_cost) =
                peers.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).context("no peers")?;
            let target = Some(peer_cost / (peer_cost + ALLOWED_POINTS));
            rows.push(Comparison {
                work,
                unit: Unit::Percent,
                larder_cost,
                peer: peer.into(),
                role: Role::Peer,
                peer_cost,
                target,
            });
        }
    }
    let mean =
        |cost: fn(&Comparison) -> f64| rows.iter().map(cost).sum::<f64>() / rows.len() as f64;
    let average = (!rows.is_empty()).then(|| Comparison {
        work: "misses on average".into(),
        unit: Unit::Percent,
        larder_cost: mean(|row| row.larder_cost),
        peer: "the best of each row".into(),
        role: Role::Peer,
        peer_cost: mean(|row| row.peer_cost),
        target: Some(1.0),
    });
    rows.into_iter().chain(average).for_each(|row| bench.record(row));
    Ok(())
}

/// The files `*.txt.xz` in `dir`, which have one key a line.
fn read_traces(dir: &Path) -> Result<Vec<(String, Vec<Name>)>> {
    let mut traces = Vec::new();
    for file in dir.read_dir()? {
        let file = file?;
        let Some(trace) =
            file.file_name().to_string_lossy().strip_suffix(".txt.xz").map(str::to_owned)
        else {
            continue;
        };
        let (mut text, mut ids) = (Vec::new(), ahash::HashMap::default());
        lzma_rs::xz_decompress(&mut std::fs::read(file.path())?.as_slice(), &mut text)?;
        let keys = str::from_utf8(&text)?.split_whitespace().map(|key| {
            let next = ids.len() as u64;
            name(*ids.entry(key).or_insert(next))
        });
        traces.push((trace, keys.collect()));
    }
    ensure!(!traces.is_empty(), "no file's name ends in .txt.xz");
    traces.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(traces)
}

fn miss_percent<C: Cache>(keys: &[Name], capacity: usize) -> f64 {
    let (cache, mut misses) = (C::holding(capacity), 0);
    keys.iter().for_each(|key| _ = cache.get_or_set(key, || misses += 1));
    100.0 * f64::from(misses) / keys.len() as f64
}

const CAPACITY: usize = 100_000;
const KEYS: u64 = 1_000_000;
const CALLS: usize = 400_000;

fn get_or_set(bench: &mut Bench) -> Result<()> {
    let (larder, moka, quick) =
        (OnceCell::<Store>::new(), OnceCell::<Moka>::new(), OnceCell::<QuickCache>::new());
    for (threads, label) in [(1, "1 thread"), (2, "2 threads")] {
        bench
            .row(format!("get-or-set, {label}"), |round| turn(&larder, threads, round))
            .peer("moka", 3.0, |round| turn(&moka, threads, round))
            .peer("quick_cache", 1.0, |round| turn(&quick, threads, round))
            .run(7)?;
    }
    Ok(())
}

fn turn<C: Cache + Sync>(cache: &OnceCell<C>, threads: usize, round: u64) -> Result<Sample> {
    let cache = cache.get_or_init(|| {
        let cache = C::holding(CAPACITY);
        zipf_names(3 * CALLS, KEYS, u64::MAX)
            .iter()
            .for_each(|key| _ = cache.get_or_set(key, || ()));
        cache
    });
    let keys = zipf_names(CALLS * threads, KEYS, (threads as u64) << 32 | round);
    Ok(time_on(threads, &keys, |key| cache.get_or_set(any_len(key), || ())))
}
