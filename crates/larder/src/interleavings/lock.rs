use super::{Job, explore};
use crate::base::sync::atomic::{AtomicU32, Ordering::SeqCst};
use crate::engine::BiasedLock;
use std::sync::Arc;

/// Two halves that a writer keeps equal. Each is a point at which shuttle may switch threads.
type Lock = BiasedLock<[AtomicU32; 2], ()>;

fn read(lock: &Lock, line: usize) -> u32 {
    let halves = lock.read_through(line, || lock.read());
    let [first, second] = [halves[0].load(SeqCst), halves[1].load(SeqCst)];
    assert_eq!(first, second, "a reader overlapped with a writer");
    first
}

fn add_one(halves: &[AtomicU32; 2]) {
    halves.iter().for_each(|half| half.store(half.load(SeqCst) + 1, SeqCst));
}

fn biased() -> Arc<Lock> {
    let lock = Lock::new(Default::default(), Arc::default());
    (0..8).for_each(|turn| _ = read(&lock, turn % 2));
    lock.into()
}

/// It reads often enough to bias the lock again between two writes.
fn reader(lock: &Arc<Lock>, line: usize) -> Job<()> {
    let lock = lock.clone();
    Job::start(move || {
        assert!((0..9).map(|_| read(&lock, line)).is_sorted());
        Ok(())
    })
}

#[test]
fn no_reader_overlaps_with_a_writer_as_the_bias_comes_and_goes() {
    explore(|| {
        let lock = biased();
        // The last has a line that no writer has looked at yet.
        let (readers, other) = ([0, 2].map(|line| reader(&lock, line)), lock.clone());
        let writer = Job::start(move || {
            add_one(&other.write(|| {}));
            Ok(())
        });
        (0..2).for_each(|_| add_one(&lock.write(|| {})));
        readers.into_iter().chain([writer]).try_for_each(Job::join)?;
        assert_eq!(read(&lock, 1), 3);
        Ok(())
    });
}

#[test]
fn a_writer_that_gives_up_leaves_the_next_to_wait_for_the_same_reader() {
    explore(|| {
        let lock = biased();
        let inside = lock.read_through(0, || unreachable!("the lock is biased"));
        assert!(lock.try_write().is_none() && lock.try_write().is_none());
        let other = lock.clone();
        let writer = Job::start(move || {
            add_one(&other.write(|| {}));
            Ok(())
        });
        assert_eq!([inside[0].load(SeqCst), inside[1].load(SeqCst)], [0, 0]);
        drop(inside);
        writer.join()?;
        assert_eq!(read(&lock, 0), 1);
        Ok(())
    });
}

#[test]
fn readers_that_share_a_line_or_have_none_use_the_inner_lock() {
    explore(|| {
        let lock = biased();
        let readers = [1, 1, usize::MAX].map(|line| reader(&lock, line));
        lock.try_write().iter().for_each(|halves| add_one(halves));
        add_one(&lock.write(|| {}));
        readers.into_iter().try_for_each(Job::join)
    });
}

#[test]
fn a_writer_tells_of_its_wait_for_a_reader_that_went_past_the_lock() {
    explore(|| {
        let lock = biased();
        let inside = std::cell::Cell::new(Some(lock.read_through(0, || unreachable!())));
        let other = reader(&lock, 1);
        // The first reader leaves only when the writer has told.
        add_one(&lock.write(|| drop(inside.take())));
        other.join()?;
        assert_eq!(read(&lock, 0), 1);
        Ok(())
    });
}
