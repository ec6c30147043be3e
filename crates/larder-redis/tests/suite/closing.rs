//! Closing one machine's `Remote`, as another machine sees it.

use super::{LONG, kind};
use anyhow::Result;
use futures_util::FutureExt;
use larder_redis::{Cache, ErrorKind, Lock, Once, Queue, Quota, RateLimiter, Remote, Tiered};
use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;
use tokio::sync::oneshot;

/// It closes `here`.
pub(crate) async fn check_all([here, there]: [&Remote; 2]) -> Result<()> {
    let lock = |remote, name| Lock::builder(remote, ("closing", name)).lease(LONG).fair().build();
    let queue = |remote, name| Queue::builder(remote, ("closing", name)).lease(LONG).build();
    let cache = |remote| -> Cache<u8, u8> {
        Cache::builder(&Tiered::new(remote), "closing").lease(LONG).build()
    };
    let l1 = Tiered::builder(here).serve_stale(LONG).build();
    l1.string("closing:motd").set("hello").await?;
    l1.string("closing:motd").get().await?;

    let (held, dropped) =
        (lock(here, "held").acquire().await?, lock(here, "dropped").acquire().await?);
    let theirs = lock(there, "theirs").acquire().await?;
    for payload in ["done", "unfinished"] {
        queue(there, "jobs").push(payload).await?;
    }
    queue(here, "jobs").complete(&queue(here, "jobs").claim().await?).await?;
    let job = queue(here, "jobs").claim().await?;
    queue(here, "jobs").renew(&job).await?;
    let limiter = RateLimiter::new(here, "closing", Quota::fixed_window(1, LONG));
    assert!(limiter.check("ann").await?.is_allowed());
    let mut messages = here.subscribe("closing").await?;

    let (rows, (finish_load, loaded)) = (cache(here), oneshot::channel());
    let mut load = pin!(rows.get_or_load(&1, loaded.map(|row| row.map(Some))));
    let once = |remote| Once::builder(remote, "closing").lease(LONG).build();
    // It is under way when closing begins, and ends soon after.
    let (payments, is_charging) = (once(here), Cell::new(false));
    let mut charge = pin!(payments.run("f81d", async {
        is_charging.set(true);
        held.lost().await?;
        anyhow::Ok(500_u32)
    }));
    let list = l1.list("closing:list");
    let mut waits = pin!(async {
        tokio::join!(
            lock(here, "theirs").acquire().map(kind),
            queue(here, "idle").claim().map(kind),
            limiter.until_allowed("ann").map(kind),
            list.next_front().map(kind),
            messages.recv().map(kind),
            held.lost(),
        )
    });
    // A place in line shows only in the lock's keys, so each wait gets time for its round trips.
    let pause = async {
        while rows.stats().loads == 0 || !is_charging.get() {
            tokio::task::yield_now().await;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    };
    tokio::select! {
        _ = &mut load => panic!("the loader has not returned"),
        _ = &mut charge => panic!("the operation has not returned"),
        ends = &mut waits => panic!("nothing is closed yet: {ends:?}"),
        () = pause => {}
    }

    drop(dropped);
    let clone = here.clone();
    let ((), (), charge, (acquire, claim, admit, pop, receive, lost)) =
        tokio::join!(here.close(), clone.close(), charge, waits);
    assert_eq!([acquire, claim, admit, pop, receive], [ErrorKind::Closed; 5]);
    assert!(lost.is_ok() && !held.is_held() && here.is_closed() && !there.is_closed());

    assert_eq!((charge?.into_value(), once(there).get("f81d").await?), (500, Some(500_u32)));
    theirs.release().await?;
    for name in ["held", "dropped", "theirs"] {
        lock(there, name).try_acquire().await?.release().await?;
    }
    let again = queue(there, "jobs").try_claim().await?.expect("the job is back");
    assert_eq!((again.id(), again.attempt()), (job.id(), 1));
    assert!(queue(there, "jobs").try_claim().await?.is_none());
    let row = cache(there).get_or_load(&1, async { anyhow::Ok(Some(2)) }).await?;
    assert_eq!(row.as_deref(), Some(&2));
    finish_load.send(1).expect("the load waits");
    assert_eq!(load.await?.as_deref(), Some(&1));
    let items = Tiered::new(there);
    items.list("closing:list").push_back("tea").await?;
    assert_eq!(items.list("closing:list").len().await?, 1);

    assert_eq!(kind(l1.string("closing:motd").get().await), ErrorKind::Closed);
    assert_eq!(kind(l1.barrier().await), ErrorKind::Closed);
    assert_eq!(kind(here.subscribe("closing").await), ErrorKind::Closed);
    assert_eq!(kind(lock(here, "held").try_acquire().await), ErrorKind::Closed);
    assert_eq!(kind(queue(here, "jobs").complete(&job).await), ErrorKind::Closed);
    assert_eq!(kind(held.renew().await), ErrorKind::LeaseLost);
    here.close().await;
    Ok(())
}
