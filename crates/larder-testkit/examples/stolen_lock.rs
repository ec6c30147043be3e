//! A property test finds a bug in code written for Redis: a lock that is released with GET and then DEL.
//!
//! `cargo run --example stolen_lock` prints the few steps that show it, and passes the corrected code.

use larder_testkit::{RedisConnection, Simulation};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use redis::{Commands, ConnectionLike, ExistenceCheck, RedisResult, SetExpiry, SetOptions};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const LEASE_SECONDS: u64 = 10;

// The code under test.

fn acquire(redis: &mut impl ConnectionLike, token: &str) -> RedisResult<bool> {
    let if_free = SetOptions::default().conditional_set(ExistenceCheck::NX);
    redis.set_options("lock", token, if_free.with_expiration(SetExpiry::EX(LEASE_SECONDS)))
}

fn release_in_two_steps(redis: &mut impl ConnectionLike, token: &str) -> RedisResult<()> {
    let holder: Option<String> = redis.get("lock")?;
    if holder.as_deref() == Some(token) { redis.del("lock") } else { Ok(()) }
}

fn release_in_one_step(redis: &mut impl ConnectionLike, token: &str) -> RedisResult<()> {
    let script = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";
    redis::cmd("EVAL").arg(script).arg(1).arg("lock").arg(token).exec(redis)
}

// The test.

type Release = fn(&mut RedisConnection, &str) -> RedisResult<()>;

/// What happens before one of Ann's requests reaches the server.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Meanwhile {
    SecondsPass(u64),
    BoAcquires,
}

/// For each of her three requests at most.
type Schedule = [Vec<Meanwhile>; 3];

/// Ann takes the lock and releases it. If Bo has a lease by then, he must still have the lock.
fn no_one_loses_a_running_lease(release: Release, schedule: Schedule) -> Result<(), TestCaseError> {
    let sim = Simulation::new(1);
    let (mut ann, mut bo, clock) =
        (sim.redis_connection(), sim.redis_connection(), sim.clock().clone());
    let bos_lease_ends = Arc::new(Mutex::new(clock.now()));
    let (mut schedule, lease_ends) = (schedule.into_iter(), bos_lease_ends.clone());
    ann.before_each_request(move || {
        for event in schedule.next().unwrap_or_default() {
            match event {
                Meanwhile::SecondsPass(seconds) => clock.advance(Duration::from_secs(seconds)),
                Meanwhile::BoAcquires if acquire(&mut bo, "bo").unwrap() => {
                    *lease_ends.lock().unwrap() = clock.now() + Duration::from_secs(LEASE_SECONDS);
                }
                Meanwhile::BoAcquires => {}
            }
        }
    });
    if acquire(&mut ann, "ann")? {
        release(&mut ann, "ann")?;
    }
    let bo_has_a_lease = sim.clock().now() < *bos_lease_ends.lock().unwrap();
    prop_assert!(!bo_has_a_lease || sim.store().key("lock").exists()?, "Ann released Bo's lock");
    Ok(())
}

/// The simplest schedule that breaks `release`, if there is one.
fn find_fault(release: Release) -> Option<Schedule> {
    let event =
        prop_oneof![Just(Meanwhile::BoAcquires), (0..30_u64).prop_map(Meanwhile::SecondsPass)];
    let schedules = prop::array::uniform3(prop::collection::vec(event, 0..4));
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    match TestRunner::new(config)
        .run(&schedules, |schedule| no_one_loses_a_running_lease(release, schedule))
    {
        Ok(()) => None,
        Err(TestError::Fail(_, schedule)) => Some(schedule),
        Err(TestError::Abort(reason)) => panic!("{reason}"),
    }
}

fn main() {
    let releases: [(_, Release); 2] =
        [("GET and then DEL", release_in_two_steps), ("one script", release_in_one_step)];
    for (name, release) in releases {
        match find_fault(release) {
            Some([set, get, del]) => println!(
                "With {name}, Ann releases Bo's lock:\n  before SET: {set:?}\n  before GET: {get:?}\n  before DEL: {del:?}"
            ),
            None => println!("With {name}, no schedule does harm."),
        }
    }
}

#[test]
fn the_fault_shrinks_to_a_few_events_and_the_corrected_code_passes() {
    let [set, get, del] = find_fault(release_in_two_steps).unwrap();
    assert!(
        set.is_empty() && get.len() + del.len() <= 3 && del.ends_with(&[Meanwhile::BoAcquires])
    );
    assert_eq!(find_fault(release_in_one_step), None);
}
