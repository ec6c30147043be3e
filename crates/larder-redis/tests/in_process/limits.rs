//! The shared patterns on a store that is full or evicts.

use crate::store_with_clock;
use crate::suite::tags::{read, tagged};
use crate::suite::{LONG, kind};
use anyhow::Result;
use larder::{Eviction, Store};
use larder_redis::{Cache, ErrorKind, Lock, Queue, Quota, RateLimiter, Remote, Sessions, Tiered};
use std::time::Duration;

fn limit(store: &Store, max_memory: Option<usize>) {
    let mut limits = store.limits();
    limits.max_memory = max_memory;
    store.set_limits(limits);
}

#[tokio::test]
async fn a_queue_that_has_filled_its_store_can_be_drained() -> Result<()> {
    let remote = Remote::in_process(&Store::builder().max_memory(32 << 10).build());
    let (queue, mut jobs) = (Queue::builder(&remote, "mail").build(), 0);
    while queue.push(jobs).await.is_ok() {
        jobs += 1;
    }
    assert!(jobs > 10);
    for _ in 0..jobs {
        queue.complete(&queue.try_claim().await?.unwrap()).await?;
    }
    Ok(())
}

#[tokio::test]
async fn work_that_is_under_way_goes_on_in_a_full_store() -> Result<()> {
    let (store, clock) = store_with_clock();
    let remote = Remote::in_process(&store);
    let lock = Lock::builder(&remote, "payout").lease(LONG).build();
    let queue = Queue::builder(&remote, "mail").build();
    let sessions = Sessions::builder(&remote, "web").build();
    let names: Cache<u8, String> = Cache::builder(&Tiered::new(&remote), "name").build();
    let lease = lock.try_acquire().await?;
    let session = sessions.create_empty().await?.login("ann").await?;
    queue.push("first").await?;
    names.insert(&1, "old".to_owned()).await?;
    let limiters = [Quota::fixed_window, Quota::sliding_window, Quota::token_bucket]
        .map(|quota| RateLimiter::new(&remote, "login", quota(2, LONG)));
    for limiter in &limiters {
        assert!(limiter.check("ann").await?.is_allowed());
    }
    limit(&store, Some(1));
    clock.advance(Duration::from_secs(1));

    for limiter in &limiters {
        assert!(limiter.check("ann").await?.is_allowed());
        assert_eq!(kind(limiter.check("bo").await), ErrorKind::OutOfMemory);
    }
    lease.renew().await?;
    assert!(lease.release().await?);
    assert_eq!(kind(lock.try_acquire().await), ErrorKind::OutOfMemory);
    assert_eq!(kind(queue.push("second").await), ErrorKind::OutOfMemory);
    let job = queue.claim().await?;
    queue.renew(&job).await?;
    queue.bury(&job).await?;
    assert!(queue.revive(job.id()).await?);
    queue.complete(&queue.claim().await?).await?;
    assert!(sessions.open(session.id()).await?.is_some());
    assert!(session.logout().await?);
    assert_eq!(kind(names.insert(&1, "new".repeat(100)).await), ErrorKind::OutOfMemory);
    assert_eq!(names.get(&1).await?, None);
    Ok(())
}

#[tokio::test]
async fn a_store_that_evicts_takes_no_lock_from_its_holder() -> Result<()> {
    let store = Store::builder().eviction(Eviction::Expiring).build();
    let lock = Lock::builder(&Remote::in_process(&store), "payout").lease(LONG).build();
    let _lease = lock.try_acquire().await?;
    limit(&store, Some(1));
    limit(&store, None);
    assert_eq!(kind(lock.try_acquire().await), ErrorKind::Busy);

    let remote = Remote::in_process(&Store::builder().eviction(Eviction::AnyKey).build());
    let (lock, queue) = (Lock::builder(&remote, "l"), Queue::builder(&remote, "q").build());
    assert_eq!(kind(lock.clone().build().try_acquire().await), ErrorKind::Unsupported);
    assert_eq!(kind(queue.push("job").await), ErrorKind::Unsupported);
    assert!(lock.accept_eviction().build().try_acquire().await?.is_held());
    queue.accept_eviction().push("job").await?;
    Ok(())
}

#[tokio::test]
async fn anothers_value_escapes_no_invalidation_whose_record_is_evicted() -> Result<()> {
    let root = Store::builder().eviction(Eviction::AnyKey).max_memory(1 << 20).build();
    let store = root.namespace("app");
    let remote = Remote::in_process(&store);
    let names = tagged(&Tiered::new(&remote), "name").keys_under("user:").build();
    names.invalidate_tag("old").await?;
    limit(&root, Some(1));
    assert!(store.is_empty());
    limit(&root, Some(1 << 20));
    store.string("user:2").set(r#""old""#)?;
    assert_eq!(read(&names, 2).await?, None);
    let lock = Lock::builder(&remote, "payout").build();
    assert_eq!(kind(lock.try_acquire().await), ErrorKind::Unsupported);
    Ok(())
}
