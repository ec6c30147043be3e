use super::{Lock, Machines, go};
use crate::suite::{BRIEF, LONG, Time, kind};
use anyhow::Result;
use futures_util::future::try_join_all;
use larder_redis::ErrorKind;
use std::cell::Cell;
use std::time::Duration;

pub(super) async fn check_all(machines: Machines<'_>, time: &Time) -> Result<()> {
    racers_take_turns_with_rising_tokens(machines).await?;
    a_lease_that_runs_out_cannot_touch_its_successor(machines, time).await?;
    a_watchdog_keeps_a_lease_until_it_is_dropped(machines, time).await?;
    owners_readers_and_permits_share_the_lock(machines).await?;
    no_one_passes_a_waiter_in_line(machines).await
}

async fn racers_take_turns_with_rising_tokens(machines: Machines<'_>) -> Result<()> {
    let (is_held, last_token) = (Cell::new(false), Cell::new(0));
    let race = async |racer: usize| {
        let lock = Lock::builder(machines[racer % 2], "race").lease(LONG).build();
        for _ in 0..10 {
            let lease = lock.acquire().await?;
            assert!(!is_held.replace(true), "the lock has two holders");
            assert!(lease.fencing_token() > last_token.replace(lease.fencing_token()));
            tokio::task::yield_now().await;
            is_held.set(false);
            assert!(go(lease.release()).await?);
        }
        anyhow::Ok(())
    };
    try_join_all((0..6).map(race)).await.map(drop)
}

async fn a_lease_that_runs_out_cannot_touch_its_successor(
    [a, b]: Machines<'_>,
    time: &Time,
) -> Result<()> {
    let old =
        go(Lock::builder(a, "payout").lease(2 * BRIEF).renew(false).build().try_acquire()).await?;
    let lock = Lock::builder(b, "payout").lease(LONG).build();
    let new = time.during(lock.acquire()).await?;
    old.lost().await?;
    assert!(!old.is_held() && new.fencing_token() > old.fencing_token());
    assert_eq!(kind(go(old.renew()).await), ErrorKind::LeaseLost);
    assert!(!go(old.release()).await?);
    assert_eq!(kind(go(lock.try_acquire()).await), ErrorKind::Busy);
    assert!(time.during(lock.acquire().timeout(BRIEF / 5)).await?.is_none());
    go(new.renew()).await?;
    assert!(go(new.release()).await?);

    let no_lease = Lock::builder(a, "payout").lease(Duration::ZERO).build();
    assert_eq!(kind(go(no_lease.try_acquire()).await), ErrorKind::InvalidArgument);
    Ok(())
}

async fn a_watchdog_keeps_a_lease_until_it_is_dropped(
    [a, b]: Machines<'_>,
    time: &Time,
) -> Result<()> {
    let lease = go(Lock::builder(a, "watched").lease(6 * BRIEF).build().try_acquire()).await?;
    let rival = Lock::builder(b, "watched").lease(LONG).build();
    assert!(time.during(rival.acquire().timeout(8 * BRIEF)).await?.is_none());
    assert!(lease.is_held());
    drop(lease);
    assert!(go(rival.acquire().await?.release()).await?);
    Ok(())
}

async fn owners_readers_and_permits_share_the_lock([a, b]: Machines<'_>) -> Result<()> {
    let lock = |machine, name| Lock::builder(machine, name).lease(LONG);
    let outer = go(lock(a, "nested").owner("ann").build().try_acquire()).await?;
    let inner = go(lock(b, "nested").owner("ann").build().try_acquire()).await?;
    assert_eq!(inner.fencing_token(), outer.fencing_token());
    assert!(go(outer.release()).await?);
    for owner in ["an", "ann:", "ann;"] {
        assert_eq!(
            kind(go(lock(a, "nested").owner(owner).build().try_acquire()).await),
            ErrorKind::Busy
        );
    }

    let reader = go(lock(a, "prices").shared().build().try_acquire()).await?;
    let other_reader = go(lock(b, "prices").shared().build().try_acquire()).await?;
    assert!(go(reader.release()).await?);
    assert_eq!(kind(go(lock(a, "prices").build().try_acquire()).await), ErrorKind::Busy);
    assert!(go(other_reader.release()).await?);
    let _writer = go(lock(a, "prices").build().try_acquire()).await?;
    assert_eq!(kind(go(lock(b, "prices").shared().build().try_acquire()).await), ErrorKind::Busy);

    let seats = lock(a, "seats").permits(2).build();
    let _taken = [go(seats.try_acquire()).await?, go(seats.try_acquire()).await?];
    assert_eq!(kind(go(seats.try_acquire()).await), ErrorKind::Busy);
    Ok(())
}

async fn no_one_passes_a_waiter_in_line([a, b]: Machines<'_>) -> Result<()> {
    let reading = Lock::builder(a, "line").lease(LONG).shared().build();
    let reader = go(reading.try_acquire()).await?;
    let writing = Lock::builder(b, "line").lease(LONG).fair().build();
    let leave_once_the_writer_is_in_line = async {
        while let Ok(another) = go(reading.try_acquire()).await {
            go(another.release()).await?;
            tokio::task::yield_now().await;
        }
        go(reader.release()).await
    };
    let (writer, was_held) = tokio::join!(writing.acquire(), leave_once_the_writer_is_in_line);
    assert!(was_held? && go(writer?.release()).await?);
    assert!(go(go(reading.try_acquire()).await?.release()).await?);
    Ok(())
}
