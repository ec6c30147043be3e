mod crash;
mod schedule;

use crate::support::{crowd, crowded_store, error_kind, failure, store_with_clock};
use larder::{Blob, ErrorKind, Result, Store};
use larder_patterns::{CountBatch, Counters};
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

/// A sink that recognises a repeated batch.
#[derive(Clone, Debug, Default)]
struct Database {
    totals: BTreeMap<Blob, i64>,
    batches: BTreeMap<String, CountBatch>,
}

impl Database {
    fn apply(&mut self, batch: CountBatch) -> Result<()> {
        if let Some(earlier) = self.batches.insert(batch.id().to_owned(), batch.clone()) {
            assert_eq!(earlier, batch, "one id, two batches");
            return Ok(());
        }
        for (key, count) in batch.counts() {
            *self.totals.entry(key.clone()).or_default() += count;
        }
        Ok(())
    }

    fn total(&self, key: impl larder::ToBytes) -> i64 {
        self.totals.get(&key.to_blob()).copied().unwrap_or(0)
    }
}

fn views(store: &Store) -> Counters {
    Counters::builder(store, "views").build()
}

fn flushed(counters: &Counters) -> Result<Vec<CountBatch>> {
    let mut batches = Vec::new();
    counters.flush(|batch| {
        batches.push(batch);
        Result::Ok(())
    })?;
    Ok(batches)
}

#[test]
fn a_batch_sums_and_sorts_and_leaves_no_key() -> Result<()> {
    let (store, _) = store_with_clock();
    let views = views(&store);
    for (key, delta) in [("b", 2), ("a", -1), ("b", 3), ("even", 4), ("even", -4)] {
        views.incr(key, delta)?;
    }
    assert_eq!((views.pending("b")?, views.pending("none")?), (5, 0));
    assert_eq!(flushed(&views)?[0].counts(), [("a".into(), -1), ("b".into(), 5)]);
    assert!(store.is_empty());
    views.incr("nothing", 0)?;
    assert_eq!(flushed(&views)?, []);
    assert!(store.is_empty());
    Ok(())
}

#[test]
fn a_failed_batch_comes_again_unchanged_and_then_the_newer_counts() -> Result<()> {
    let views = views(&Store::new());
    views.incr("a", 1)?;
    let mut failed = None;
    let refused = views.flush(|batch| {
        failed = Some(batch);
        views.incr("a", 10)?;
        anyhow::bail!("the database is down")
    });
    assert_eq!(refused.unwrap_err().to_string(), "the database is down");
    let panicked = || views.flush(|_| -> Result<()> { panic!("on purpose") });
    assert!(catch_unwind(AssertUnwindSafe(panicked)).is_err());
    assert_eq!(views.pending("a")?, 11);
    let [again, newer] = flushed(&views)?.try_into().unwrap();
    assert_eq!(newer.counts(), [("a".into(), 10)]);
    assert_ne!(again.id(), newer.id());
    assert_eq!(Some(again), failed);
    Ok(())
}

#[test]
fn a_flush_ends_although_counts_keep_coming_and_keeps_a_second_one_out() -> Result<()> {
    let views = views(&Store::new());
    views.incr("a", 1)?;
    let written = views.flush(|_| {
        assert_eq!(error_kind(flushed(&views.clone())), ErrorKind::Busy);
        views.incr("a", 7)
    })?;
    assert_eq!((written, views.pending("a")?), (1, 7));
    Ok(())
}

#[test]
fn a_slow_handle_does_not_confirm_the_batch_after_its_own() -> Result<()> {
    let store = Store::new();
    let (slow, fast) = (views(&store), views(&store));
    slow.incr("a", 1)?;
    slow.flush(|batch| {
        assert_eq!(flushed(&fast)?, [batch]);
        fast.incr("a", 5)?;
        assert!(fast.flush(|_| failure()).is_err());
        Result::Ok(())
    })?;
    assert_eq!(slow.pending("a")?, 5);
    Ok(())
}

#[test]
fn racing_writers_and_failing_flushes_count_each_increment_once() -> Result<()> {
    let (store, database) = (Store::new(), parking_lot::Mutex::new(Database::default()));
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                let views = views(&store);
                for step in 0..2_000 {
                    views.incr(step % 200, 1).unwrap();
                    if step % 150 == 0 {
                        _ = views.flush(|batch| {
                            database.lock().apply(batch)?;
                            if step % 300 == 0 { failure() } else { Ok(()) }
                        });
                    }
                }
            });
        }
    });
    let mut database = database.into_inner();
    views(&store).flush(|batch| database.apply(batch))?;
    assert_eq!((database.totals.len(), store.len()), (200, 0));
    assert_eq!(BTreeSet::from_iter(database.totals.into_values()), [40].into());
    Ok(())
}

#[test]
fn an_increment_rolls_back_with_its_transaction() -> Result<()> {
    let store = Store::new();
    let views = views(&store);
    let aborted = store.transact(|tx| {
        views.within(tx).incr("a", 1)?;
        assert_eq!(views.within(tx).pending("a")?, 1);
        failure::<()>()
    });
    assert!(aborted.is_err() && store.is_empty());
    Ok(())
}

#[test]
fn counts_are_never_evicted() -> Result<()> {
    let store = crowded_store();
    let views = views(&store);
    views.incr("a", 1)?;
    assert!(views.flush(|_| failure()).is_err());
    views.incr("a", 2)?;
    crowd(&store)?;
    assert_eq!((views.pending("a")?, flushed(&views)?.len()), (3, 2));
    Ok(())
}

#[test]
fn a_store_that_is_full_of_counts_can_still_be_flushed() -> Result<()> {
    let store = Store::builder().max_memory(64 << 10).build();
    let views = views(&store);
    let accepted = (0..).take_while(|key| views.incr(key, 1).is_ok()).count();
    assert_eq!(error_kind(views.incr(accepted, 1)), ErrorKind::OutOfMemory);
    let mut limits = store.limits();
    limits.max_memory = Some(1);
    store.set_limits(limits);
    assert_eq!(views.flush(|_| Result::Ok(()))?, accepted);
    assert!(store.is_empty());
    Ok(())
}

#[test]
fn an_overflow_is_refused_and_changes_nothing() -> Result<()> {
    let views = views(&Store::new());
    views.incr("a", i64::MAX)?;
    assert_eq!(error_kind(views.incr("a", 1)), ErrorKind::Overflow);
    assert!(views.flush(|_| failure()).is_err());
    views.incr("a", 1)?;
    assert_eq!(error_kind(views.pending("a")), ErrorKind::Overflow);
    let counts = Vec::from_iter(flushed(&views)?.iter().map(|batch| batch.counts()[0].1));
    assert_eq!(counts, [i64::MAX, 1]);
    Ok(())
}

#[test]
fn a_zero_interval_is_named_by_every_use() {
    let views = Counters::builder(&Store::new(), "views").interval(Duration::ZERO).build();
    let errors = [
        views.incr("a", 1).unwrap_err(),
        views.pending("a").unwrap_err(),
        flushed(&views).unwrap_err(),
        views.due().wait().unwrap_err(),
        views.flush_in_background(|_| failure()).unwrap_err(),
    ];
    for error in errors {
        assert_eq!(format!("{error:?}"), "InvalidArgument: the flush interval is zero");
    }
}

#[test]
fn the_keys_are_as_documented_whatever_the_name() -> Result<()> {
    let store = Store::new();
    let odd = Counters::builder(&store, "a:v1").build();
    odd.incr("k", 1)?;
    assert!(odd.flush(|_| failure()).is_err());
    odd.incr("k", 1)?;
    let keys = ["held", "id", "open"].map(|part| format!("larder:counters:a%3Av1:v1:{part}"));
    assert_eq!((store.count_existing(keys)?, store.len()), (3, 3));
    Ok(())
}

#[test]
fn adding_nothing_creates_nothing() -> larder::Result<()> {
    let store = larder::Store::new();
    Counters::builder(&store, "views").build().incr("/home", 0)?;
    assert!(store.is_empty());
    Ok(())
}
