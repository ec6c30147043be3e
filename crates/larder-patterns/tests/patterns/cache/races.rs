use super::*;
use larder::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[test]
fn a_thousand_misses_on_threads_and_tasks_load_once() {
    const THREADS: u64 = 100;
    const TASKS: u64 = 900;
    let (cache, _, _) = setup(|cache| cache.ttl(MINUTE));
    let all_have_missed = |cache: &Numbers| cache.stats().misses == THREADS + TASKS;
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).build().unwrap();
    std::thread::scope(|threads| {
        for _ in 0..THREADS {
            threads.spawn(|| {
                let answer = cache.get_or_load(&1, || {
                    wait_until(|| all_have_missed(&cache));
                    Row::Ok(Some(10))
                });
                assert_eq!(answer.unwrap().as_deref(), Some(&10));
            });
        }
        let tasks = (0..TASKS).map(|_| {
            let cache = cache.clone();
            runtime.spawn(async move {
                let loader = async {
                    while !all_have_missed(&cache) {
                        tokio::task::yield_now().await;
                    }
                    Row::Ok(Some(10))
                };
                cache.get_or_load_async(&1, loader).await.unwrap()
            })
        });
        for task in tasks.collect::<Vec<_>>() {
            assert_eq!(runtime.block_on(task).unwrap().as_deref(), Some(&10));
        }
    });
    assert_eq!(cache.stats().loads, 1);
}

#[test]
fn an_invalidation_during_a_load_wins() {
    let invalidations: [fn(&Numbers, &Store) -> larder::Result<()>; 4] = [
        |cache, _| cache.invalidate(&1),
        |cache, _| cache.invalidate_all(),
        |cache, store| store.transact(|tx| cache.within(tx).invalidate(&1)),
        |_, store| Numbers::builder(&store.clone(), "n").build().invalidate(&1),
    ];
    for invalidate in invalidations {
        let (cache, store, _) = setup(|cache| cache);
        let paused = Call::pending(&cache, 1);
        invalidate(&cache, &store).unwrap();
        assert_eq!(paused.finish_with(10), Some(10));
        assert_eq!(load(&cache, 1, 11), Some(11));

        cache.invalidate(&1).unwrap();
        let (old, follower) = (Call::pending(&cache, 1), Call::pending(&cache, 1));
        invalidate(&cache, &store).unwrap();
        assert_eq!(load(&cache, 1, 13), Some(13), "a later call does not join the old load");
        assert_eq!([old.finish_with(12), follower.finish_with(14)], [Some(12), Some(13)]);
        assert_eq!(cached(&cache, 1), Some(13));
    }
}

#[test]
fn an_insert_during_a_load_wins() {
    let (cache, _, _) = setup(|cache| cache);
    let paused = Call::pending(&cache, 1);
    cache.insert(&1, 11).unwrap();
    assert_eq!(paused.finish(Ok(None)).unwrap(), None);
    assert_eq!(cached(&cache, 1), Some(11));
}

#[test]
fn no_read_is_older_than_a_write_that_was_invalidated() {
    const WRITES: u32 = 1_000;
    let (cache, store, _) = setup(|cache| cache);
    let version = || store.counter("version").get().unwrap() as u32;
    std::thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(|| {
                loop {
                    let least = version();
                    let loader = || Row::Ok(Some((version(), std::thread::yield_now()).0));
                    assert!(*cache.get_or_load(&1, loader).unwrap().unwrap() >= least);
                    if least == WRITES {
                        break;
                    }
                }
            });
        }
        for _ in 0..WRITES {
            let write = store.transact(|tx| {
                cache.within(tx).invalidate(&1)?;
                tx.counter("version").incr(1)
            });
            assert!(load(&cache, 1, version()) >= Some(write.unwrap() as u32));
        }
    });
}

#[test]
fn caches_share_loads_by_store_and_name() {
    let (cache, store, _) = setup(|cache| cache);
    let leader = Call::pending(&cache, 1);
    assert_eq!(load(&Cache::builder(&store.fork(), "n").build(), 1, 11), Some(11));
    assert_eq!(load(&Cache::builder(&store, "other").build(), 1, 12), Some(12));
    let follower = Call::pending(&Cache::builder(&store, "n").build(), 1);
    assert_eq!([leader.finish_with(10), follower.finish_with(13)], [Some(10); 2]);
}

#[test]
fn a_cancelled_load_passes_to_one_waiter() {
    let (cache, _, _) = setup(|cache| cache.max_concurrent_loads(1));
    let [leader, mut second, mut third] = [1; 3].map(|key| Call::pending(&cache, key));
    drop(leader);
    assert!(second.poll().is_none() && third.poll().is_none());
    assert_eq!([second.finish_with(11), third.finish_with(12)], [Some(11); 2]);
    assert_eq!(cache.stats().loads, 2);
}

#[test]
fn a_panicking_load_passes_to_a_waiter() {
    let (cache, store, _) = setup(|cache| cache.max_concurrent_loads(1));
    let mut waiter = None;
    let panicking = AssertUnwindSafe(|| {
        cache.get_or_load(&1, || -> Row {
            let start = || Call::pending(&cache, 1);
            waiter = std::thread::scope(|threads| threads.spawn(start).join().ok());
            panic!("in the loader")
        })
    });
    assert!(catch_unwind(panicking).is_err());
    assert_eq!(store.stats().keys, 0);
    assert_eq!(waiter.unwrap().finish_with(11), Some(11));

    let (mut leader, waiter) = (Call::pending(&cache, 2), Call::pending(&cache, 2));
    leader.row = None;
    assert!(catch_unwind(AssertUnwindSafe(|| leader.poll())).is_err());
    assert_eq!(waiter.finish_with(21), Some(21));
}

#[test]
fn waiters_share_an_error_of_their_type_and_otherwise_load() {
    let (cache, _, _) = setup(|cache| cache);
    let (leader, follower) = (Call::pending(&cache, 1), Call::pending(&cache, 1));
    let mut other = Box::pin(cache.get_or_load_async(&1, async { anyhow::Ok(Some(12)) }));
    assert!(other.as_mut().now_or_never().is_none());
    let errors = [leader.finish(down()), follower.finish(Ok(None))].map(Result::unwrap_err);
    assert!(std::ptr::eq(errors[0].loader_error().unwrap(), errors[1].loader_error().unwrap()));
    assert_eq!(other.now_or_never().unwrap().unwrap().as_deref(), Some(&12));
}

#[test]
fn a_loader_may_load_other_keys_but_not_its_own() {
    let (cache, _, _) = setup(|cache| cache.max_concurrent_loads(1));
    let outer = cache.get_or_load(&1, || {
        let Err(LoadError::Cache(error)) = ask(&cache, 1, Ok(None)) else { panic!() };
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        ask(&cache, 2, Ok(Some(20)))
    });
    assert_eq!(outer.unwrap().as_deref(), Some(&20));
    let inner = async { Row::Ok(Some(30)) };
    let outer =
        async { cache.get_or_load_async(&4, inner).await.map(|row| row.as_deref().copied()) };
    let answer = cache.get_or_load_async(&3, outer).now_or_never().unwrap();
    assert_eq!(answer.unwrap().as_deref(), Some(&30));
}
