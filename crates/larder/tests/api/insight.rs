use crate::support::{SECOND, store_with_clock};
use larder::{CallKind, Kind, Result, Store};
use std::cell::OnceCell;
use std::sync::{Arc, Barrier};
use std::time::Duration;

#[test]
fn stats_count_reads_keys_and_expiry() -> Result<()> {
    let (store, clock) = store_with_clock();
    store.string("a").set_with(1, SECOND).and(store.string("b").set(2))?;
    store.get_many(["a", "b", "c"])?;
    store.transact(|tx| tx.string("b").get())?;
    assert_eq!(store.stats().keys_with_deadlines, 1);
    clock.advance(SECOND);
    store.string("a").get()?;
    store.tick(SECOND);
    let stats = store.stats();
    assert_eq!((stats.keys, stats.hits, stats.misses, stats.expired), (1, 3, 2, 1));
    assert_eq!(Some(stats.memory_bytes), store.key("b").memory_bytes()?);
    Ok(())
}

#[test]
fn big_keys_come_largest_first() -> Result<()> {
    let (store, _) = store_with_clock();
    (1..50).try_for_each(|id| store.string(id).set(vec![0_u8; id * 100]))?;
    store.set("set").add_many(0..1_000)?;
    let big = store.big_keys(3);
    assert_eq!(big.iter().map(|size| &size.key).collect::<Vec<_>>(), ["set", "49", "48"]);
    assert_eq!(
        (big[0].kind, Some(big[0].memory_bytes)),
        (Kind::Set, store.key("set").memory_bytes()?)
    );
    assert_eq!((store.big_keys(0).len(), store.big_keys(usize::MAX).len()), (0, 50));
    Ok(())
}

#[test]
fn the_slow_log_keeps_the_last_calls_over_its_threshold() -> Result<()> {
    let store = Store::builder().slow_log().build();
    assert_eq!(store.slow_threshold(), Some(Duration::from_millis(10)));
    store.set_slow_threshold(Some(Duration::MAX));
    store.string("quick").set(1)?;
    assert_eq!(store.slow_calls(), []);
    store.set_slow_threshold(Some(Duration::ZERO));
    (0..200).try_for_each(|id| store.string(id).set(1))?;
    store.string("read").get()?;
    store.transact(|tx| tx.counter("first").incr(1).and(tx.counter("second").incr(1)))?;
    store.set_slow_threshold(None);
    store.string("untimed").get()?;
    let calls = store.slow_calls();
    let newest = calls.iter().take(3).map(|call| (call.kind, call.key.clone().unwrap()));
    let expected =
        [(CallKind::Transaction, "first"), (CallKind::Read, "read"), (CallKind::Write, "199")];
    assert!(newest.eq(expected.map(|(kind, key)| (kind, key.into()))));
    assert_eq!(calls.len(), 128);
    store.clear_slow_calls();
    assert_eq!(store.slow_calls(), []);
    Ok(())
}

#[cfg(feature = "metrics")]
#[test]
fn metrics_are_emitted_each_interval() {
    use metrics::{
        Counter, Gauge, Histogram, Key, KeyName, Metadata, Recorder, SharedString, Unit,
    };
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU64, Ordering};

    struct Misses(Arc<AtomicU64>);
    impl Recorder for Misses {
        fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
            let wanted =
                key.name() == "larder.misses" && key.labels().any(|label| label.value() == "game");
            if wanted { Counter::from_arc(self.0.clone()) } else { Counter::noop() }
        }
        fn register_gauge(&self, _: &Key, _: &Metadata<'_>) -> Gauge {
            Gauge::noop()
        }
        fn register_histogram(&self, _: &Key, _: &Metadata<'_>) -> Histogram {
            Histogram::noop()
        }
    }

    let ((store, clock), misses) = (store_with_clock(), Misses(Arc::default()));
    metrics::with_local_recorder(&misses, || {
        store.emit_metrics("game", SECOND);
        store.string("missing").get().unwrap();
        assert_eq!(misses.0.load(Ordering::SeqCst), 0);
        clock.advance(SECOND);
    });
    assert_eq!(misses.0.load(Ordering::SeqCst), 1);
}

#[cfg(feature = "tracing")]
#[test]
fn slow_calls_and_refusals_are_traced() {
    use std::io::{Read, pipe};

    let (mut reader, writer) = pipe().unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(std::sync::Arc::new(writer)).finish();
    tracing::subscriber::with_default(subscriber, || {
        let store = Store::builder().max_keys(0).slow_threshold(Duration::ZERO).build();
        store.string("k").set(1).unwrap_err();
    });
    let mut lines = String::new();
    reader.read_to_string(&mut lines).unwrap();
    assert!(lines.contains("slow call") && lines.contains("refused a write"), "{lines}");
}

#[test]
fn reads_are_counted_exactly_from_many_threads_and_as_they_end() {
    struct LastRead(Store);
    impl Drop for LastRead {
        fn drop(&mut self) {
            assert_eq!(self.0.string("absent").get().unwrap(), None);
        }
    }
    thread_local!(static AT_THE_END: OnceCell<LastRead> = const { OnceCell::new() });

    const THREADS: u64 = 100;
    let (store, all_running) = (Store::new(), Arc::new(Barrier::new(THREADS as usize)));
    store.string("k").set(1).unwrap();
    let reader = |_| {
        let (store, all_running) = (store.clone(), all_running.clone());
        std::thread::spawn(move || {
            AT_THE_END.with(|last| _ = last.set(LastRead(store.clone())));
            store.string("k").get().unwrap();
            all_running.wait();
            (1..500).for_each(|_| _ = store.string("k").get().unwrap());
        })
    };
    let readers: Vec<_> = (0..THREADS).map(reader).collect();
    readers.into_iter().for_each(|reader| reader.join().unwrap());
    assert_eq!((store.stats().hits, store.stats().misses), (THREADS * 500, THREADS));
}
