//! Many threads and tasks at one lock.

use super::builder_with_clock;
use larder::Result;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

const THREADS: u64 = 6;
const ROUNDS: u64 = 100;

fn race(turn: impl Fn(u64) + Sync) {
    std::thread::scope(|threads| {
        for thread in 0..THREADS {
            let turn = &turn;
            threads.spawn(move || (0..ROUNDS).for_each(|_| turn(thread)));
        }
    });
}

/// Adds `weight` to those inside for a moment, and returns the sum.
fn visit(inside: &AtomicU64, weight: u64) -> u64 {
    let sum = inside.fetch_add(weight, SeqCst) + weight;
    std::thread::yield_now();
    inside.fetch_sub(weight, SeqCst);
    sum
}

#[test]
fn a_lock_never_has_two_holders_and_its_tokens_grow() {
    let (builder, ..) = builder_with_clock();
    let locks = [builder.clone().build(), builder.fair().build()];
    let (inside, last_token) = (AtomicU64::new(0), AtomicU64::new(0));
    race(|thread| {
        let lock = &locks[thread as usize % 2];
        let lease = lock.try_acquire().or_else(|_| lock.acquire().wait()).unwrap();
        assert_eq!(visit(&inside, 1), 1);
        assert!(last_token.swap(lease.fencing_token(), SeqCst) < lease.fencing_token());
        assert!(lease.release().unwrap());
    });
}

#[test]
fn a_writer_is_alone_and_a_semaphore_keeps_to_its_permits() {
    const WRITER: u64 = 100;
    let (builder, ..) = builder_with_clock();
    let (writer, reader) = (builder.clone().fair().build(), builder.permits(2).build());
    let inside = AtomicU64::new(0);
    race(|thread| {
        let (lock, weight) = if thread < 2 { (&writer, WRITER) } else { (&reader, 1) };
        let _lease = lock.acquire().wait().unwrap();
        let sum = visit(&inside, weight);
        assert!(matches!(sum, 1 | 2 | WRITER), "{sum}");
    });
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn tasks_take_turns() -> Result<()> {
    let (builder, store, _) = builder_with_clock();
    let lock = builder.fair().build();
    let tasks = [(); 40].map(|()| {
        let (lock, store) = (lock.clone(), store.clone());
        tokio::spawn(async move {
            let _lease = lock.acquire().await?;
            let count = store.counter("turns").get()?;
            tokio::task::yield_now().await;
            store.counter("turns").set(count + 1)
        })
    });
    for task in tasks {
        task.await.unwrap()?;
    }
    assert_eq!(store.counter("turns").get()?, 40);
    Ok(())
}
