use super::*;
use std::sync::Mutex;

/// Ten times each key, but for 0, and in reverse order.
fn rows(keys: Vec<u64>) -> io::Result<Vec<(u64, u32)>> {
    Ok(keys.into_iter().rev().filter(|&key| key > 0).map(|key| (key, key as u32 * 10)).collect())
}

fn plain(answers: Vec<Option<Arc<u32>>>) -> Vec<Option<u32>> {
    answers.into_iter().map(|answer| answer.as_deref().copied()).collect()
}

#[test]
fn one_load_fetches_each_missing_key_once() {
    let (cache, _, _) = setup(|cache| cache.negative_ttl(MINUTE));
    cache.insert(&2, 22).unwrap();
    for _ in 0..2 {
        let answers = cache.get_or_load_many([3, 2, 0, 1, 3], |keys| {
            assert_eq!(keys, [3, 0, 1]);
            rows([keys, vec![9]].concat())
        });
        assert_eq!(plain(answers.unwrap()), [Some(30), Some(22), None, Some(10), Some(30)]);
    }
    assert_eq!((cache.stats().loads, cached(&cache, 9)), (1, None));
    assert_eq!(cache.get_or_load_many([], rows).unwrap(), []);
}

#[test]
fn a_bulk_load_follows_other_loads_and_takes_over_those_that_are_dropped() {
    let (cache, _, _) = setup(|cache| cache);
    let ([finishes, dropped], asked) =
        ([1, 2].map(|key| Call::pending(&cache, key)), Mutex::new(vec![]));
    let mut bulk = Box::pin(cache.get_or_load_many_async(1..=3, |keys| {
        asked.lock().unwrap().push(keys.clone());
        async { rows(keys) }
    }));
    assert!(bulk.as_mut().now_or_never().is_none());
    finishes.finish_with(11);
    drop(dropped);
    assert_eq!(plain(bulk.now_or_never().unwrap().unwrap()), [Some(11), Some(20), Some(30)]);
    assert_eq!(*asked.lock().unwrap(), [[3], [2]]);
}

#[test]
fn an_invalidation_wins_over_its_own_key_of_a_bulk_load() {
    let (cache, _, _) = setup(|cache| cache);
    let answers = cache.get_or_load_many(1..=2, |keys| {
        cache.invalidate(&1).unwrap();
        rows(keys)
    });
    assert_eq!(plain(answers.unwrap()), [Some(10), Some(20)]);
    assert_eq!([cached(&cache, 1), cached(&cache, 2)], [None, Some(20)]);
}

#[test]
fn a_failed_bulk_load_is_an_error_unless_every_key_has_an_old_value() {
    let (cache, _, clock) = setup(|cache| cache.ttl(SECOND).stale_on_error(MINUTE));
    cache.get_or_load_many(1..=2, rows).unwrap();
    clock.advance(SECOND);
    let failing = |keys| down().and(rows(keys));
    assert_eq!(plain(cache.get_or_load_many(1..=2, failing).unwrap()), [Some(10), Some(20)]);
    assert!(cache.get_or_load_many(1..=3, failing).unwrap_err().loader_error().is_some());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn bulk_loads_in_opposite_orders_load_each_key_once() {
    let (cache, _, _) = setup(|cache| cache.max_concurrent_loads(1));
    let asked = Arc::new(Mutex::new(Vec::new()));
    let tasks = (0..8).map(|task| {
        let (cache, asked) = (cache.clone(), asked.clone());
        let keys = (1..=200).map(move |key| if task % 2 == 0 { key } else { 201 - key });
        tokio::spawn(async move {
            let loader = |keys: Vec<u64>| {
                asked.lock().unwrap().extend_from_slice(&keys);
                tokio::task::yield_now().map(|()| rows(keys))
            };
            cache.get_or_load_many_async(keys, loader).await.unwrap()
        })
    });
    for task in tasks.collect::<Vec<_>>() {
        assert!(task.await.unwrap().iter().all(Option::is_some));
    }
    assert_eq!(asked.lock().unwrap().len(), 200);
}
