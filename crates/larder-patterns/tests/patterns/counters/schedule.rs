//! Flushing at an interval, from a thread and from a task.

use super::{flushed, views};
use crate::support::{SECOND, failure, store_with_clock};
use futures_util::FutureExt;
use larder::{ErrorKind, Result, Store};
use larder_patterns::Counters;
use std::sync::mpsc;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn a_flush_is_due_after_the_interval_and_only_with_counts() -> Result<()> {
    let (store, clock) = store_with_clock();
    let views = Counters::builder(&store, "views").interval(5 * SECOND).build();
    let mut due = views.due();
    views.incr("a", 1)?;
    clock.advance(4 * SECOND);
    assert_eq!((&mut due).now_or_never(), None);
    clock.advance(SECOND);
    assert_eq!(due.now_or_never(), Some(Ok(())));

    flushed(&views)?;
    let mut due = views.due();
    clock.advance(60 * SECOND);
    assert_eq!((&mut due).now_or_never(), None);
    views.incr("a", 1)?;
    assert_eq!(due.now_or_never(), Some(Ok(())));
    Ok(())
}

#[test]
fn the_longest_interval_never_comes_and_its_wait_ends_with_the_store() -> Result<()> {
    let (store, clock) = store_with_clock();
    let views = Counters::builder(&store, "views").interval(Duration::MAX).build();
    views.incr("a", 1)?;
    let mut due = views.due();
    clock.advance(SECOND * u32::MAX);
    assert_eq!((&mut due).now_or_never(), None);
    drop((store, views));
    assert_eq!(due.wait().unwrap_err().kind(), ErrorKind::Closed);
    Ok(())
}

#[test]
fn the_thread_outlives_a_failure_and_a_panic_and_flushes_when_it_stops() -> Result<()> {
    let (store, clock) = store_with_clock();
    let views = Counters::builder(&store, "views").interval(SECOND).build();
    let ((sender, batches), mut calls) = (mpsc::channel(), 0);
    let flusher = views.flush_in_background(move |batch| {
        sender.send(batch).unwrap();
        calls += 1;
        assert_ne!(calls, 2, "on purpose");
        if calls == 1 { failure() } else { Ok(()) }
    })?;
    views.incr("a", 1)?;
    let [first, second, third] = [(); 3].map(|()| {
        clock.advance(SECOND);
        batches.recv_timeout(PATIENCE).unwrap()
    });
    assert!(first == second && second == third);
    views.incr("b", 2)?;
    flusher.stop()?;
    let rest = Vec::from_iter(batches.iter().map(|batch| batch.counts().to_vec()));
    assert_eq!(rest, [[("b".into(), 2)]]);
    assert!(store.is_empty());
    Ok(())
}

#[test]
fn stopping_reports_a_failure_and_dropping_flushes_too() -> Result<()> {
    let views = views(&store_with_clock().0);
    views.incr("a", 1)?;
    assert_eq!(views.flush_in_background(|_| failure())?.stop(), failure());
    assert_eq!(views.pending("a")?, 1);
    drop(views.flush_in_background(|_| anyhow::Ok(()))?);
    assert_eq!(views.pending("a")?, 0);
    Ok(())
}

#[tokio::test]
async fn a_task_flushes_what_a_cancelled_flush_left() -> Result<()> {
    let views = Counters::builder(&Store::new(), "views").interval(SECOND / 1_000).build();
    views.incr("a", 1)?;
    assert_eq!(views.flush_async(|_| std::future::pending::<Result<()>>()).now_or_never(), None);
    let task = tokio::spawn(async move {
        views.due().await?;
        views.flush_async(|_| tokio::task::yield_now().map(Result::Ok)).await
    });
    assert_eq!(task.await.unwrap()?, 1);
    Ok(())
}
