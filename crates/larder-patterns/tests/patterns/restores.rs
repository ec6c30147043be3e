//! What a restore does to patterns that are in use.

use crate::support::{SECOND, error_kind, store_with_clock};
use futures_util::FutureExt;
use larder::{ErrorKind, Result};
use larder_patterns::{Cache, Lock, Queue};

#[test]
fn a_later_lease_is_lost_and_one_that_comes_back_runs_out() -> Result<()> {
    let (store, clock) = store_with_clock();
    let lock = Lock::builder(&store, "job").lease(SECOND).build();
    let first = lock.try_acquire()?;
    let checkpoint = store.checkpoint();
    store.restore(&checkpoint)?;
    assert!(first.release()?);

    let second = lock.try_acquire()?;
    let mut lost = second.lost();
    assert!((&mut lost).now_or_never().is_none());
    store.restore(&checkpoint)?;
    assert_eq!(lost.now_or_never(), Some(Ok(())));
    assert_eq!(error_kind(lock.try_acquire()), ErrorKind::Busy);
    clock.advance(SECOND);
    assert!(lock.try_acquire()?.fencing_token() > second.fencing_token());
    Ok(())
}

#[test]
fn a_later_claim_is_lost_and_its_job_goes_to_a_worker_that_waits() -> Result<()> {
    let (store, _) = store_with_clock();
    let queue = Queue::builder(&store, "jobs").build();
    queue.push("job")?;
    let checkpoint = store.checkpoint();
    let (early, mut waiting) = (queue.try_claim()?.unwrap(), queue.claim());
    assert!((&mut waiting).now_or_never().is_none());
    store.restore(&checkpoint)?;
    let again = waiting.now_or_never().unwrap()?;
    assert_eq!(error_kind(queue.complete(&early)), ErrorKind::LeaseLost);
    queue.complete(&again)
}

#[test]
fn a_cache_keeps_its_bound_although_restores_bring_back_what_it_dropped() -> Result<()> {
    let (store, _) = store_with_clock();
    let room = store.namespace("room");
    let (cache, mut keys) = (Cache::<u32, u8>::builder(&room, "rows").max_entries(10).build(), 0..);
    let mut insert = |count| keys.by_ref().take(count).try_for_each(|key| cache.insert(&key, 0));
    insert(10)?;
    for _ in 0..50 {
        let frame = store.checkpoint();
        insert(3)?;
        store.restore(&frame)?;
        insert(3)?;
        assert_eq!(room.stats().keys, 10);
    }
    Ok(())
}
