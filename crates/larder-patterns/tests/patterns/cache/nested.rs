//! Loaders that load other keys.

use super::*;
use crate::support::seeded;
use futures_util::future::{BoxFuture, join_all};
use larder::ErrorKind;
use proptest::prelude::*;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::Poll;

fn needs_itself(reply: &Reply) -> bool {
    matches!(reply, Err(LoadError::Cache(error)) if error.kind() == ErrorKind::InvalidArgument)
}

#[test]
fn a_load_that_needs_one_in_line_does_not_deadlock_under_a_cap() {
    let (cache, _, _) = setup(|cache| cache.max_concurrent_loads(1));
    let (go_on, told) = oneshot::channel();
    let mut page = Box::pin(cache.get_or_load_async(&1, async {
        told.await.unwrap();
        let author = cache.get_or_load_async(&2, async { down() }).await;
        author.map(|author| author.map(|author| *author + 1))
    }));
    assert!(page.as_mut().now_or_never().is_none());
    let [mut unrelated, author] = [3, 2].map(|key| Call::pending(&cache, key));
    unrelated.offer(Ok(Some(30)));
    go_on.send(()).unwrap();
    assert!(page.as_mut().now_or_never().is_none());
    assert_eq!(author.finish_with(7), Some(7));
    assert!(unrelated.poll().is_none(), "only the load that is needed goes ahead");
    assert_eq!(page.now_or_never().unwrap().unwrap().as_deref(), Some(&8));
    assert_eq!(unrelated.poll().unwrap().unwrap(), Some(30));
}

/// Two threads, of which each loads a key and, once both have begun, the other's `inner` one.
fn cross(caches: [&Numbers; 2], outer: [u64; 2], inner: [u64; 2]) -> [Reply; 2] {
    let both_loading = &Barrier::new(2);
    let run = move |own: usize| {
        let mut reply = None;
        let loaded = caches[own].get_or_load(&outer[own], || {
            both_loading.wait();
            reply = Some(ask(caches[1 - own], inner[1 - own], Ok(Some(7))));
            Row::Ok(Some(1))
        });
        loaded.map(|_| reply.unwrap()).unwrap()
    };
    std::thread::scope(|threads| {
        [0, 1].map(|own| threads.spawn(move || run(own))).map(|thread| thread.join().unwrap())
    })
}

#[test]
fn of_two_threads_whose_loads_need_each_other_one_gets_an_error() {
    let [(one, ..), (other, ..)] = [(); 2].map(|()| setup(|cache| cache));
    for (caches, keys) in [([&one, &one], [1, 2]), ([&one, &other], [3, 3])] {
        let replies = cross(caches, keys, keys);
        assert_eq!(replies.iter().filter(|reply| needs_itself(reply)).count(), 1);
        assert!(replies.iter().any(|reply| matches!(reply, Ok(Some(1)))));
    }
}

#[test]
fn two_capped_caches_may_use_each_other() {
    let [(one, ..), (other, ..)] = [(); 2].map(|()| setup(|cache| cache.max_concurrent_loads(1)));
    assert_eq!(cross([&one, &other], [1, 1], [2, 2]).map(Result::unwrap), [Some(7); 2]);
}

async fn yield_once() {
    let mut has_yielded = false;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

#[test]
fn the_loads_inside_a_loader_keep_to_the_cap() {
    let (cache, _, _) = setup(|cache| cache.max_concurrent_loads(3));
    let (running, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let part = async |key| {
        let loader = async {
            most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
            yield_once().await;
            running.fetch_sub(1, SeqCst);
            Row::Ok(Some(1))
        };
        *cache.get_or_load_async(&key, loader).await.unwrap().unwrap()
    };
    let whole = async { Row::Ok(Some(join_all((1..=20).map(part)).await.into_iter().sum())) };
    let sum = futures_executor::block_on(cache.get_or_load_async(&0, whole));
    assert_eq!((*sum.unwrap().unwrap(), most.into_inner()), (20, 3));
}

/// Loads `key`, which needs all of `needs[key]` at once, and tells whether that worked.
fn load_with_needs<'a>(
    caches: &'a [Numbers; 2],
    needs: &'a [Vec<u64>],
    key: u64,
) -> BoxFuture<'a, bool> {
    Box::pin(async move {
        let loader = async {
            yield_once().await;
            let parts = needs[key as usize].iter().map(|&key| load_with_needs(caches, needs, key));
            if join_all(parts).await.contains(&false) { down() } else { Ok(Some(0)) }
        };
        caches[key as usize % 2].get_or_load_async(&key, loader).await.is_ok()
    })
}

fn leads_to_a_cycle(needs: &[Vec<u64>], key: u64, depth: usize) -> bool {
    depth > needs.len()
        || needs[key as usize].iter().any(|&key| leads_to_a_cycle(needs, key, depth + 1))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_load_ends_and_fails_only_if_it_leads_to_a_cycle(
        mut needs in prop::collection::vec(prop::collection::vec(0..8_u64, 0..3), 8),
        asked in prop::collection::vec(0..8_u64, 1..8),
        cap in 1..3_usize,
        is_acyclic: bool,
    ) {
        for (key, needed) in (0..).zip(&mut needs) {
            needed.retain(|&other| !is_acyclic || other > key);
        }
        let caches = [(); 2].map(|()| setup(|cache| cache.max_concurrent_loads(cap)).0);
        let mut all = join_all(asked.iter().map(|&key| load_with_needs(&caches, &needs, key)));
        let worked = (0..10_000).find_map(|_| (&mut all).now_or_never());
        let expected = asked.iter().map(|&key| !leads_to_a_cycle(&needs, key, 0));
        prop_assert_eq!(worked, Some(expected.collect()));
    }
}
