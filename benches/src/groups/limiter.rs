//! A token bucket for each of many keys. Buckets refill so slowly that all sides agree on each answer.

use super::Group;
use anyhow::{Result, ensure};
use governor::clock::DefaultClock;
use governor::state::keyed::DashMapStateStore;
use larder::{ManualClock, Store, ToBytes};
use larder_benches::child::{Job, resident_bytes};
use larder_benches::results::{Comparison, Role, Unit};
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::name;
use larder_patterns::{Quota, RateLimiter};
use std::hash::{BuildHasher, Hash, RandomState};
use std::num::NonZeroU32;
use std::time::Duration;

pub const GROUP: Group = Group {
    name: "limiter",
    about: "Checks of a token bucket whose key exists, and memory after many keys have come and gone",
    run,
    jobs: &[LARDER_SEEN, GOVERNOR_SEEN],
};

const KEYS: u64 = 100_000;
const CALLS: usize = 1_000_000;
const HOUR: Duration = Duration::from_secs(3_600);

fn run(bench: &mut Bench) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let ids: Vec<u64> = (0..CALLS).map(|_| random.u64(..KEYS)).collect();
    let names: Vec<String> = ids.iter().map(|&id| name(id).escape_ascii().to_string()).collect();
    compare(bench, "token bucket, 100,000 numeric keys, admitted", &ids, 1_000)?;
    compare(bench, "token bucket, 100,000 numeric keys, refused", &ids, 1)?;
    compare(bench, "token bucket, 100,000 text keys, admitted", &names, 1_000)?;
    compare_memory(bench)
}

fn compare<K: ToBytes + Hash + Eq + Clone>(
    bench: &mut Bench,
    work: &str,
    keys: &[K],
    burst: u32,
) -> Result<()> {
    bench
        .row(work, |_| {
            let quota = Quota::token_bucket(1, HOUR).burst(burst.into());
            let limiter = RateLimiter::new(&Store::new(), "api", quota);
            Ok(time_warm(keys, |key| limiter.check(key).unwrap().is_allowed()))
        })
        .peer("governor", 0.5, |_| Ok(time_governor::<K, RandomState>(keys, burst)))
        .baseline("governor with ahash", None, |_| {
            Ok(time_governor::<K, ahash::RandomState>(keys, burst))
        })
        .run(5)
}

fn time_governor<K: Hash + Eq + Clone, H: BuildHasher + Clone + Default>(
    keys: &[K],
    burst: u32,
) -> Sample {
    let quota = governor::Quota::with_period(HOUR).unwrap();
    let quota = quota.allow_burst(NonZeroU32::new(burst).unwrap());
    let limiter: governor::RateLimiter<K, DashMapStateStore<K, H>, DefaultClock> =
        governor::RateLimiter::dashmap_with_hasher(quota, H::default());
    time_warm(keys, |key| limiter.check_key(key).is_ok())
}

/// Times a second pass, in which every key is there already.
fn time_warm<K>(keys: &[K], admits: impl Fn(&K) -> bool) -> Sample {
    let first = time(keys, |key| admits(key).into());
    let second = time(keys, |key| admits(key).into());
    Sample { answer: first.answer + second.answer, ..second }
}

const SEEN: u64 = 10_000_000;
const NEW_KEYS_A_MILLI: u64 = 100;
const SECOND: Duration = Duration::from_secs(1);
const IN_WINDOW: u64 = 1_000 * NEW_KEYS_A_MILLI;

/// With no upkeep until the end, so that the calls alone must reclaim.
const LARDER_SEEN: Job = Job {
    name: "limiter's keys",
    work: || {
        let (clock, before) = (ManualClock::new(), resident_bytes()?);
        let store = Store::builder().clock(clock.clone()).build();
        let limiter = RateLimiter::new(&store, "api", Quota::token_bucket(1, SECOND));
        see_all(|step| clock.advance(step), |id| limiter.check(id).unwrap().is_allowed())?;
        let (kept, bytes) = (store.stats().keys as u64, resident_bytes()? - before);
        while store.tick(SECOND).has_more() {}
        ensure!(store.stats().keys as u64 == IN_WINDOW, "upkeep left {} keys", store.stats().keys);
        Ok(vec![kept, bytes])
    },
};

/// Swept once a second, which governor leaves to its user.
const GOVERNOR_SEEN: Job = Job {
    name: "governor's keys",
    work: || {
        let (clock, before) = (governor::clock::FakeRelativeClock::default(), resident_bytes()?);
        let quota = governor::Quota::per_second(NonZeroU32::MIN);
        let limiter = governor::RateLimiter::dashmap_with_clock(quota, clock.clone());
        see_all(
            |step| clock.advance(step),
            |id| {
                if id % IN_WINDOW == 0 {
                    limiter.retain_recent();
                }
                limiter.check_key(&id).is_ok()
            },
        )?;
        Ok(vec![limiter.len() as u64, resident_bytes()? - before])
    },
};

fn see_all(advance: impl Fn(Duration), admits: impl Fn(u64) -> bool) -> Result<()> {
    for id in 0..SEEN {
        if id % NEW_KEYS_A_MILLI == 0 {
            advance(Duration::from_millis(1));
        }
        ensure!(admits(id), "the new key {id} was refused");
    }
    Ok(())
}

fn compare_memory(bench: &mut Bench) -> Result<()> {
    let work = "memory for each of 100,000 keys in their window, after 10,000,000 seen";
    if !bench.wants(work) {
        return Ok(());
    }
    let (larder, governor) = (LARDER_SEEN.run_in_child()?, GOVERNOR_SEEN.run_in_child()?);
    eprintln!("keys kept of {SEEN}: {} by Larder, {} by governor", larder[0], governor[0]);
    bench.record(Comparison {
        work: work.into(),
        unit: Unit::Bytes,
        larder_cost: larder[1] as f64 / IN_WINDOW as f64,
        peer: "governor, swept each second".into(),
        role: Role::Peer,
        peer_cost: governor[1] as f64 / IN_WINDOW as f64,
        target: None,
    });
    Ok(())
}
