//! What the patterns tell `metrics` and `tracing`.

use crate::store_with_clock;
use crate::suite::observer::Observer;
use anyhow::{Result, anyhow};
use larder::Store;
use larder_patterns::{Cache, Lock, Queue, Sessions};
use larder_redis::{Once, Remote};
use std::time::Duration;

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn a_cache_tells_its_counts_and_no_key_value_or_error() -> Result<()> {
    let (observer, (store, clock)) = (Observer::default(), store_with_clock());
    let _listening = observer.listen();
    let rows: Cache<String, String> =
        Cache::builder(&store, "row").ttl(MINUTE).stale_on_error(MINUTE).build();
    for _ in 0..3 {
        rows.get_or_load("s3cret key", || anyhow::Ok(Some("s3cret value".to_owned())))?;
    }
    clock.advance(MINUTE + MINUTE / 2);
    rows.get_or_load("s3cret key", || Err(anyhow!("s3cret error")))?;

    let names = ["hits", "misses", "loads", "load_seconds", "failed_loads", "stale_answers"];
    let counts = names.map(|name| observer.count(&format!("larder.cache.{name} row")));
    assert_eq!(counts, [2, 2, 2, 2, 1, 1]);
    observer.assert_told(&["hit cache=\"row\"", "a load failed", "an old value"], &[]);
    Ok(())
}

#[test]
fn each_lost_lease_is_told_once_and_a_released_one_never() -> Result<()> {
    let (observer, (store, clock)) = (Observer::default(), store_with_clock());
    let _listening = observer.listen();
    let lost = || observer.count("larder.lock.leases_lost");
    let lock = Lock::builder(&store, "s3cret name").lease(MINUTE);
    let (renewed, plain) = (lock.clone().build(), lock.renew(false).build());

    renewed.try_acquire()?.release()?;
    drop(renewed.try_acquire()?);
    let lease = renewed.try_acquire()?;
    store.transact(|tx| renewed.within(tx).release(&lease))?;
    clock.advance(MINUTE);
    drop(lease);
    assert_eq!(lost(), 0);

    let lease = plain.try_acquire()?;
    clock.advance(2 * MINUTE);
    drop(lease);
    assert_eq!(lost(), 1);

    let lease = renewed.try_acquire()?;
    store.clear()?;
    clock.advance(MINUTE);
    assert_eq!(lost(), 2);
    assert!(lease.renew().is_err() && !lease.release()?);
    assert_eq!(lost(), 2);

    let mail = Queue::builder(&store, "mail").lease(MINUTE).build();
    mail.push("s3cret payload")?;
    let job = mail.try_claim()?.expect("it is due");
    clock.advance(2 * MINUTE);
    assert!(mail.complete(&job).is_err());
    assert_eq!(observer.count("larder.queue.leases_lost"), 1);
    observer.assert_told(&["lease on a lock", "lease on a job"], &[]);
    Ok(())
}

#[tokio::test]
async fn an_operation_that_is_taken_over_is_told() -> Result<()> {
    let (observer, store) = (Observer::default(), Store::new());
    let _listening = observer.listen();
    let payments = Once::builder(&Remote::in_process(&store), "pay").build();
    let overtaken = async {
        store.clear()?;
        payments.run("s3cret key", async { anyhow::Ok(2_u32) }).await?;
        anyhow::Ok(1_u32)
    };
    assert!(payments.run("s3cret key", overtaken).await.is_err());
    assert_eq!(observer.count("larder.once.leases_lost"), 1);
    observer.assert_told(&["lease on an operation"], &[]);
    Ok(())
}

#[test]
fn a_slow_call_shows_no_sessions_id() -> Result<()> {
    let observer = Observer::default();
    let _listening = observer.listen();
    let store = Store::builder().slow_threshold(Duration::ZERO).build();
    let session = Sessions::builder(&store, "web").build().create([("card", "s3cret")])?;
    session.get("card")?;
    session.remove("card")?;
    observer.assert_told(&["slow call"], &[session.id()]);
    Ok(())
}
