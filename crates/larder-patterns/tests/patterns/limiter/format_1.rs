//! `tests/format-1-limiters*` were written in format 1, where a limiter's keys lay in the store itself.
//!
//! Under each quota "ann" took 2 before a snapshot. A minute later she took 1, and "::1%" took all 5.

use super::*;
use crate::support::open;
use larder_persist::simulation::SimulatedDisk;

const MINUTE: Duration = Duration::from_secs(60);

fn directory() -> SimulatedDisk {
    macro_rules! files {
        ($($name:literal),*) => {
            [$(($name.into(), include_bytes!(concat!("../../format-1-limiters/", $name)).to_vec())),*]
        };
    }
    SimulatedDisk::holding(
        files!("larder-00000001.log", "larder-00000001.snapshot", "larder.manifest"),
        0,
    )
}

fn clock_after(time: Duration) -> ManualClock {
    let clock = ManualClock::new();
    clock.advance(time);
    clock
}

fn limiters(store: &Store) -> [RateLimiter; 3] {
    ALGORITHMS.map(|quota| RateLimiter::new(store, "api:1", quota(5, HOUR)))
}

#[track_caller]
fn assert_counts(store: &Store, left_for_ann: u64) {
    let limiters = limiters(store);
    let remaining =
        limiters.each_ref().map(|limiter| limiter.check_n("ann", 0).unwrap().remaining());
    let pauses = limiters.each_ref().map(|limiter| limiter.check("::1%").unwrap().retry_after());
    assert_eq!(remaining, [left_for_ann; 3]);
    assert_eq!(pauses, [59, 59, 11].map(|minutes| Some(minutes * MINUTE)));
    assert_eq!(
        (Vec::from_iter(store.scan("*")), store.stats().keys),
        (vec!["other".as_bytes().into()], 7)
    );
    store.check_invariants();
}

#[test]
fn counts_move_once_with_their_deadlines_wherever_a_crash_comes() -> anyhow::Result<()> {
    let (disk, clock) = (directory(), clock_after(2 * MINUTE));
    let db = open(&disk, &clock);
    assert_counts(open(&disk.after_kill(), &clock).store(), 2);
    assert_counts(db.store(), 2);
    limiters(db.store()).iter().try_for_each(|limiter| limiter.check("ann").map(drop))?;
    assert_counts(open(&disk.after_kill(), &clock).store(), 1);
    db.snapshot()?;
    assert_counts(open(&disk.after_kill(), &clock).store(), 1);
    assert_eq!(open(&disk.after_kill(), &clock_after(2 * HOUR)).store().stats().keys, 1);
    Ok(())
}

#[test]
fn counts_move_when_a_saved_store_is_loaded() -> anyhow::Result<()> {
    let (saved, clock) = (include_bytes!("../../format-1-limiters.saved"), clock_after(2 * MINUTE));
    assert_counts(&larder_persist::load(Store::builder().clock(clock), &saved[..])?, 2);
    Ok(())
}
