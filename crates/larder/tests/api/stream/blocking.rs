use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake};
use std::thread;
use std::time::Duration;

use larder::{ErrorKind, FetchOptions, Result, Store, StreamId, StreamStart, Wait};

use super::{ALL, FIELD, fill, id, millis};
use crate::support::{SECOND, error_kind, store_with_clock};

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::SeqCst);
    }
}

/// Checks that `wait` blocks, and that `event` wakes it, and finishes it.
#[track_caller]
fn ended_by<T, U>(mut wait: Wait<T>, event: impl FnOnce() -> Result<U>) -> Result<T> {
    let woken = Arc::<Woken>::default();
    let waker = Arc::clone(&woken).into();
    let mut poll = || Pin::new(&mut wait).poll(&mut Context::from_waker(&waker));
    assert!(poll().is_pending() && !woken.0.load(Ordering::SeqCst));
    event().unwrap();
    assert!(woken.0.load(Ordering::SeqCst), "the wait was not woken");
    let Poll::Ready(outcome) = poll() else { panic!("the wait did not finish") };
    outcome
}

#[test]
fn the_end_is_where_the_stream_was_when_the_wait_was_made() -> Result<()> {
    let store = Store::new();
    fill(&store, 2)?;
    let next = store.stream("s").next(StreamStart::End, ALL);
    store.stream("s").add_with(FIELD, id(3))?;
    assert_eq!(millis(next.wait()?), [3]);
    assert_eq!(millis(store.stream("s").next(StreamStart::Newest, ALL).wait()?), [3]);
    assert_eq!(store.stream("s").next(id(3), ALL).timeout(Duration::ZERO).wait()?, None);
    Ok(())
}

#[test]
fn a_wait_on_several_streams_gives_those_that_have_entries() -> Result<()> {
    let store = Store::new();
    let next = store.next_in_streams(["a", "b", "c"].map(|key| (key, StreamStart::End)), 1);
    let found = ended_by(next, || {
        store.transact(|tx| {
            ["c", "a", "a"].iter().try_for_each(|key| tx.stream(key).add(FIELD).map(drop))
        })
    })?;
    let found: Vec<_> = found.into_iter().map(|(key, entries)| (key, entries.len())).collect();
    assert_eq!(found, [("a".into(), 1), ("c".into(), 1)]);
    Ok(())
}

#[test]
fn a_wait_that_could_never_end_fails() -> Result<()> {
    let store = Store::new();
    store.string("text").set("v")?;
    assert_eq!(
        error_kind(store.stream("s").next(StreamId::MIN, 0).wait()),
        ErrorKind::InvalidArgument
    );
    let no_streams = store.next_in_groups([""; 0], "g", "ann", 1, FetchOptions::new());
    assert_eq!(error_kind(no_streams.wait()), ErrorKind::InvalidArgument);
    assert_eq!(
        error_kind(store.stream("text").next(StreamId::MIN, 1).wait()),
        ErrorKind::WrongType
    );
    let group = store.stream("s").group("g");
    group.create(StreamId::MIN)?;
    assert_eq!(error_kind(ended_by(group.next("ann", 1), || group.delete())), ErrorKind::NotFound);
    Ok(())
}

#[test]
fn a_waiting_consumer_exists_and_a_dropped_wait_takes_nothing() -> Result<()> {
    let store = Store::new();
    let group = store.stream("s").group("g");
    group.create(StreamId::MIN)?;
    assert_eq!(group.next("ann", 1).timeout(Duration::ZERO).wait()?, None);
    assert_eq!(group.consumers()?[0].name, "ann");
    let dropped = group.next("bo", 1);
    let entries = ended_by(group.next("cy", 1), || fill(&store, 2).map(|()| drop(dropped)))?;
    assert_eq!(millis(entries), [1]);
    assert_eq!(group.pending_summary()?.consumers, [("cy".into(), 1)]);
    Ok(())
}

#[test]
fn one_missing_group_leaves_the_other_streams_unread() -> Result<()> {
    let store = Store::new();
    fill(&store, 1)?;
    store.stream("s").group("g").create(StreamId::MIN)?;
    let next = || store.next_in_groups(["s", "t"], "g", "ann", 1, FetchOptions::new());
    assert_eq!(next().wait().unwrap_err().key().unwrap(), "t");
    store.stream("t").group("g").create(StreamId::MIN)?;
    assert_eq!(next().wait()?[0].0, "s");
    assert_eq!(ended_by(next(), || store.stream("t").add(FIELD))?[0].0, "t");
    Ok(())
}

#[test]
fn a_wait_that_claims_ends_when_an_entry_has_become_idle() -> Result<()> {
    let (store, clock) = store_with_clock();
    fill(&store, 2)?;
    let group = store.stream("s").group("g");
    group.create(StreamId::MIN)?;
    group.fetch("ann", 1)?;
    store.stream("s").remove(id(1))?;
    clock.advance(SECOND);
    group.fetch("ann", 1)?;
    let next = group.next_with("bo", ALL, FetchOptions::new().claim_idle(SECOND));
    let claimed = ended_by(next, || {
        clock.advance(SECOND);
        Ok(())
    })?;
    assert_eq!((claimed.len(), claimed[0].entry.id, claimed[0].idle), (1, id(2), SECOND));
    Ok(())
}

#[test]
fn racing_consumers_get_each_entry_once_in_each_group() -> Result<()> {
    const EACH: u64 = 300;
    let store = Store::new();
    let groups = ["g", "h"].map(|name| store.stream("s").group(name));
    groups.iter().try_for_each(|group| group.create(StreamId::MIN))?;
    thread::scope(|scope| {
        let consumers = groups.each_ref().map(|group| {
            [0, 1, 2].map(|name| {
                let next = move |_| group.next(name, 1).wait().unwrap()[0].id.millis();
                scope.spawn(move || (0..EACH).map(next).collect::<Vec<_>>())
            })
        });
        fill(&store, 3 * EACH)?;
        for threads in consumers {
            let mut got = threads.map(|thread| thread.join().unwrap()).concat();
            got.sort_unstable();
            assert!(got.into_iter().eq(1..=3 * EACH));
        }
        Ok(())
    })
}
