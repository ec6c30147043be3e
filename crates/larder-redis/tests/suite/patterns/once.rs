use super::{Machines, Once, go, run_once};
use crate::suite::{BRIEF, LONG, Time, kind};
use anyhow::Result;
use futures_util::future::try_join_all;
use larder::Blob;
use larder_redis::{Error, ErrorKind};
use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use tokio::sync::Notify;

async fn not_asked() -> larder_redis::Result<u32> {
    panic!("the operation ran")
}

pub(super) async fn check_all(machines: Machines<'_>, time: &Time) -> Result<()> {
    let payments = machines.map(|machine| Once::builder(machine, "pay").max_wait(LONG).build());
    many_calls_run_once(&payments).await?;
    only_a_success_is_remembered(machines, &payments).await?;
    a_result_is_kept_for_a_while(machines, time).await?;

    let [here, there] = &payments;
    for result in [&b""[..], b"d:1:ff:\0\xff"].map(Blob::from) {
        let key = ("{ann", result.len());
        run_once(here, key, async { Ok(result.clone()) }).await?;
        assert_eq!(go(there.get(key)).await?, Some(result));
        assert_eq!(kind(run_once(there, key, not_asked()).await), ErrorKind::Parse);
    }
    assert_eq!(kind(run_once(here, "", not_asked()).await), ErrorKind::InvalidArgument);
    let forgetful = Once::builder(machines[0], "pay").keep(Duration::ZERO).build();
    assert_eq!(kind(run_once(&forgetful, "k", not_asked()).await), ErrorKind::InvalidArgument);
    Ok(())
}

async fn many_calls_run_once(payments: &[Once; 2]) -> Result<()> {
    let runs = AtomicUsize::new(0);
    let charge = async |caller: usize| {
        runs.fetch_add(1, SeqCst);
        tokio::task::yield_now().await;
        Ok(caller)
    };
    let calls = (0..20).map(|caller| run_once(&payments[caller % 2], "many", charge(caller)));
    let outcomes = try_join_all(calls).await?;
    assert_eq!(runs.load(SeqCst), 1);
    let first = outcomes.iter().position(|outcome| !outcome.is_repeat()).unwrap();
    assert!(outcomes.iter().all(|outcome| *outcome.value() == first));
    assert_eq!(outcomes.iter().filter(|outcome| outcome.is_repeat()).count(), 19);

    assert!(go(payments[1].forget("many")).await?);
    assert!(!go(payments[0].forget("many")).await?);
    assert_eq!(run_once(&payments[0], "many", charge(77)).await?.into_value(), 77);
    Ok(())
}

async fn only_a_success_is_remembered(
    machines: Machines<'_>,
    [here, there]: &[Once; 2],
) -> Result<()> {
    let hasty = Once::builder(machines[1], "pay").max_wait(Duration::ZERO).build();
    let declined = async {
        assert_eq!(kind(run_once(&hasty, "failed", not_asked()).await), ErrorKind::Busy);
        assert!(!go(there.forget("failed")).await?);
        assert_eq!(go(there.get::<u32>("failed")).await?, None);
        Err::<u32, _>(Error::new(ErrorKind::Insufficient, "the card is declined"))
    };
    assert_eq!(kind(run_once(here, "failed", declined).await), ErrorKind::Insufficient);
    assert!(!run_once(&hasty, "failed", async { Ok(2) }).await?.is_repeat());

    let has_started = Notify::new();
    let endless = async {
        has_started.notify_one();
        pending::<larder_redis::Result<u32>>().await
    };
    tokio::select! {
        outcome = run_once(here, "cancelled", endless) => panic!("{outcome:?}"),
        () = has_started.notified() => {}
    }
    assert_eq!(run_once(there, "cancelled", async { Ok(3) }).await?.into_value(), 3);
    Ok(())
}

async fn a_result_is_kept_for_a_while(machines: Machines<'_>, time: &Time) -> Result<()> {
    let [brief, lasting] = [BRIEF / 5, Duration::MAX]
        .map(|keep| Once::builder(machines[0], "kept").keep(keep).max_wait(Duration::MAX).build());
    run_once(&brief, "brief", async { Ok(1) }).await?;
    run_once(&lasting, "lasting", async { Ok(1) }).await?;
    time.pass(BRIEF / 5).await;
    assert_eq!(go(brief.get::<u32>("brief")).await?, None);
    assert_eq!(run_once(&brief, "brief", async { Ok(2) }).await?.into_value(), 2);
    assert_eq!(run_once(&brief, "lasting", not_asked()).await?.into_value(), 1);
    Ok(())
}
