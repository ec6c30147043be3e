//! What needs no server.

mod codecs;
mod deadlines;
mod limits;
mod local;
mod lockstep;
mod remote;
#[cfg(all(feature = "metrics", feature = "tracing"))]
mod reports;
#[path = "../suite/mod.rs"]
mod suite;

use anyhow::Result;
use larder::{ManualClock, Store};
use larder_redis::{Remote, Tiered};
use suite::Time;

fn store_with_clock() -> (Store, ManualClock) {
    let clock = ManualClock::new();
    (Store::builder().clock(clock.clone()).build(), clock)
}

#[tokio::test]
async fn local_patterns_pass_the_suite() -> Result<()> {
    let (store, clock) = store_with_clock();
    local::patterns::check_all([&store; 2], &Time::Manual(clock)).await
}

#[tokio::test]
async fn shared_patterns_pass_the_suite() -> Result<()> {
    let (store, clock) = store_with_clock();
    let machines = [(); 2].map(|()| Remote::in_process(&store));
    suite::patterns::check_all(machines.each_ref(), &Time::Manual(clock)).await
}

#[tokio::test]
async fn caches_pass_the_suite() -> Result<()> {
    let (store, clock) = store_with_clock();
    let machines = [(); 2].map(|()| Remote::in_process(&store));
    suite::cache::check_all(machines.each_ref(), &Time::Manual(clock)).await
}

#[tokio::test]
async fn messages_and_waits_pass_the_suite() -> Result<()> {
    let store = Store::new();
    let machines = [(); 2].map(|()| Remote::in_process(&store));
    suite::waits::check_all(machines.each_ref()).await
}

#[tokio::test]
async fn closing_passes_the_suite() -> Result<()> {
    let store = Store::new();
    let machines = [(); 2].map(|()| Remote::in_process(&store));
    suite::closing::check_all(machines.each_ref()).await
}

#[tokio::test(start_paused = true)]
async fn closing_cancels_an_operation_that_does_not_end_and_gives_its_key_back() -> Result<()> {
    let (store, _clock) = store_with_clock();
    let [here, there] = [(); 2].map(|()| Remote::in_process(&store));
    let once = |remote| larder_redis::Once::builder(remote, "payment").build();
    let outlasting = async {
        here.close().await;
        anyhow::Ok(1_u8)
    };
    let error = once(&here).run("f81d", outlasting).await.unwrap_err();
    assert!(error.to_string().contains("the operation was cancelled"), "{error}");
    assert!(!once(&there).run("f81d", async { anyhow::Ok(2_u8) }).await?.is_repeat());
    Ok(())
}

#[tokio::test]
async fn verbs_answer_as_a_stores_do() -> Result<()> {
    let l1 = Tiered::builder(&Remote::in_process(&Store::new())).build();
    tokio::spawn(suite::verbs::compare(l1, 1, larder_test_servers::Release::Redis8_8)).await?;
    Ok(())
}
