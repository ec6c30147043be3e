use crate::support::{SECOND, abort, error_kind, panic_message, store_with_clock};
use larder::{Blob, End, ErrorKind, Maintenance, Result, Store};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, Wake};
use std::time::Duration;

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }
}

/// A future that is polled by hand.
pub(crate) struct Task<F>(F, Arc<Wakes>);

impl<T, F: Future<Output = Result<T>> + Unpin> Task<F> {
    #[track_caller]
    pub(crate) fn pending(future: F) -> Self {
        let mut task = Self(future, Arc::default());
        assert!(task.poll().is_pending());
        task
    }

    pub(crate) fn poll(&mut self) -> Poll<Result<T>> {
        self.1.0.store(0, Ordering::SeqCst);
        Pin::new(&mut self.0).poll(&mut Context::from_waker(&self.1.clone().into()))
    }

    pub(crate) fn is_woken(&self) -> bool {
        self.1.0.load(Ordering::SeqCst) > 0
    }

    #[track_caller]
    pub(crate) fn finish(mut self) -> Result<T> {
        assert!(self.is_woken());
        let Poll::Ready(result) = self.poll() else { panic!("still pending") };
        result
    }
}

/// Nothing runs its timers, so no task is passed over however late it is polled.
pub(crate) fn unticked_store() -> Store {
    Store::builder().stripes(4).maintenance(Maintenance::Manual).build()
}

#[test]
fn pops_are_served_in_order_of_arrival_and_only_the_first_is_woken() -> Result<()> {
    let store = unticked_store();
    let [first, mut second] = [(); 2].map(|()| Task::pending(store.list("q").next_front()));
    store.list("q").push_back_many([1, 2, 3])?;
    let newcomer = Task::pending(store.list("q").next_front());
    assert!(!second.is_woken() && second.poll().is_pending());
    assert_eq!([first.finish()?, second.finish()?, newcomer.finish()?], ["1", "2", "3"]);
    Ok(())
}

#[test]
fn a_dropped_wait_passes_on_its_wake_up_and_its_item() -> Result<()> {
    let (store, _) = store_with_clock();
    let first = Task::pending(store.zset("z").next_min_or(["other"], 1));
    let second = Task::pending(store.zset("z").next_max());
    store.zset("z").add("ann", 1.0)?;
    store.transact_on(["z"], move |_| {
        drop(first);
        Ok(())
    })?;
    assert_eq!(second.finish()?, ("ann".into(), 1.0));
    Ok(())
}

#[test]
fn a_pop_hears_of_any_of_its_keys_however_the_list_gets_there() -> Result<()> {
    let (store, _) = store_with_clock();
    let either = Task::pending(store.list("a").next_back_or(["b"], 2));
    let mover = Task::pending(store.list("c").next_move_to("b", End::Front, End::Back));
    store.string("a").set("another type wakes no one")?;
    assert!(store.transact(|tx| tx.list("c").push_back(0).and(abort::<()>())).is_err());
    assert!(!either.is_woken() && !mover.is_woken());
    store.key("a").delete()?;
    store.list("draft").push_back("x")?;
    store.key("draft").rename("c")?;
    assert_eq!(mover.finish()?, "x");
    assert_eq!(either.finish()?, ("b".into(), vec!["x".into()]));
    Ok(())
}

#[test]
fn a_pop_on_several_keys_keeps_to_their_order_behind_another_pop() -> Result<()> {
    for (pushed, key, item) in [(&["a1", "a2"][..], "a", "a2"), (&["a1"], "b", "b1")] {
        let (store, _) = store_with_clock();
        let ahead = Task::pending(store.list("a").next_front());
        let mut either = Task::pending(store.list("a").next_front_or(["b"], 1));
        store.list("a").push_back_many(pushed)?;
        store.list("b").push_back("b1")?;
        assert!(either.is_woken() && either.poll().is_pending());
        assert_eq!(ahead.finish()?, "a1");
        assert_eq!(either.finish()?, (key.into(), vec![item.into()]));
    }
    Ok(())
}

#[test]
fn a_pop_that_an_earlier_key_holds_back_goes_on_however_that_key_goes() -> Result<()> {
    let ways: [fn(&Store, &larder::ManualClock) -> Result<()>; 4] = [
        |store, _| store.zset("a").pop_min().map(drop),
        |store, _| store.key("a").delete().map(drop),
        |store, _| store.string("a").set("another type"),
        |store, clock| {
            clock.advance(SECOND);
            store.tick(SECOND);
            Ok(())
        },
    ];
    for empty in ways {
        let (store, clock) = store_with_clock();
        let _ahead = Task::pending(store.zset("a").next_min());
        let mut either = Task::pending(store.zset("a").next_min_or(["b"], 1));
        store.zset("a").add("ann", 1.0)?;
        store.key("a").expire(SECOND)?;
        store.zset("b").add("bob", 2.0)?;
        assert!(either.poll().is_pending());
        empty(&store, &clock)?;
        assert_eq!(either.finish()?, ("b".into(), vec![("bob".into(), 2.0)]));
    }
    Ok(())
}

#[test]
fn pops_that_share_their_first_key_sleep_until_there_is_something_for_them() -> Result<()> {
    let store = unticked_store();
    let [first, second, third] = ["own:1", "own:2", "own:3"]
        .map(|own| Task::pending(store.list("jobs").next_front_or([own], 1)));
    store.string("own:3").set("another type")?;
    store.list("jobs").push_back("build")?;
    assert!(!second.is_woken());
    assert_eq!(first.finish()?, ("jobs".into(), vec!["build".into()]));
    assert!(!third.is_woken());
    Ok(())
}

#[test]
fn a_timeout_follows_the_store_clock_and_tries_once_more() -> Result<()> {
    let (store, clock) = store_with_clock();
    let _stuck = Task::pending(store.list("q").next_front().timeout(Duration::MAX));
    let [lucky, unlucky] =
        [(); 2].map(|()| Task::pending(store.list("q").next_front().timeout(SECOND)));
    let blocked = store.list("empty").next_front().timeout(SECOND);
    let blocked = std::thread::spawn(|| blocked.wait());
    store.list("q").push_back("x")?;
    clock.advance(SECOND);
    assert_eq!(
        [lucky.finish()?, unlucky.finish()?, blocked.join().unwrap()?],
        [Some("x".into()), None, None]
    );
    Ok(())
}

#[test]
fn a_condition_rolls_back_and_wakes_for_writes_deadlines_and_its_own_time() -> Result<()> {
    let (store, clock) = store_with_clock();
    store.string("lock").set_with("ann", SECOND)?;
    let mut free = Task::pending(store.wait_for(|tx| {
        tx.counter("tries").incr(1)?;
        Ok((!tx.key("lock").exists()?).then_some(()))
    }));
    let noon = store.now() + 5 * SECOND;
    let alarm = Task::pending(
        store.wait_for(move |tx| Ok((tx.retry_at(noon), tx.now() >= noon).1.then_some(()))),
    );
    store.string("unrelated").set(0)?;
    assert!(!free.is_woken());
    store.key("lock").expire(2 * SECOND)?;
    assert!(free.is_woken() && free.poll().is_pending());
    clock.advance(2 * SECOND);
    free.finish()?;
    assert_eq!(store.counter("tries").get()?, 1);
    assert!(!alarm.is_woken());
    clock.advance(3 * SECOND);
    alarm.finish()
}

#[test]
fn a_condition_on_the_whole_keyspace_wakes_for_any_key() -> Result<()> {
    let (store, clock) = store_with_clock();
    let when_len = |len| {
        Task::pending(
            store.wait_for(move |tx| Ok((tx.len()? == len).then_some(len))).map(|len| len + 10),
        )
    };
    let filled = when_len(1);
    store.string("any").set_with(0, SECOND)?;
    assert_eq!(filled.finish()?, 11);
    let emptied = when_len(0);
    clock.advance(SECOND);
    assert_eq!(emptied.finish()?, 10);
    Ok(())
}

#[test]
fn waits_and_subscriptions_end_when_the_store_goes() {
    let store = Store::new();
    let (pop, chat) = (store.list("q").next_front(), store.subscribe("chat"));
    let thread = std::thread::spawn(|| pop.wait());
    let never = Task::pending(store.wait_for(|_| Ok(None::<()>)));
    let idle = store.subscription();
    let listening = Task::pending(idle.recv());
    store.channel("chat").publish("bye").unwrap();
    drop(store);
    assert_eq!(error_kind(thread.join().unwrap()), ErrorKind::Closed);
    assert_eq!(error_kind(never.finish()), ErrorKind::Closed);
    assert_eq!(error_kind(listening.finish()), ErrorKind::Closed);
    assert_eq!(chat.recv().wait().unwrap().payload, "bye");
    assert_eq!(error_kind(chat.recv().wait()), ErrorKind::Closed);
}

async fn receive_and_time_out(store: Store) -> Result<(Option<Blob>, Blob)> {
    let nothing = store.list("q").next_front().timeout(SECOND / 500).await?;
    store.schedule(store.now() + SECOND / 500, |store| _ = store.list("q").push_back("x"));
    Ok((nothing, store.list("q").next_front().await?))
}

#[tokio::test]
async fn one_wait_serves_tokio() {
    assert_eq!(
        tokio::spawn(receive_and_time_out(Store::new())).await.unwrap(),
        Ok((None, "x".into()))
    );
}

#[test]
fn one_wait_serves_another_executor() {
    assert_eq!(
        futures_executor::block_on(receive_and_time_out(Store::new())),
        Ok((None, "x".into()))
    );
}

#[test]
fn racing_consumers_get_each_item_exactly_once() -> Result<()> {
    const ITEMS: u32 = 6_000;
    const CONSUMERS: u64 = 6;
    let store = Store::new();
    let consume = |seed| -> Result<Vec<Blob>> {
        let (mut rng, mut items, queue) =
            (fastrand::Rng::with_seed(seed), Vec::new(), store.list("a"));
        while items.last().is_none_or(|item| item != "end") {
            let either = || queue.next_front_or(["b"], 1).map(|(_, mut items)| items.remove(0));
            items.extend(match rng.u8(..5) {
                0 => Some(either().wait()?),
                1 => Some(futures_executor::block_on(either())?),
                2 => queue.next_front().timeout(Duration::from_millis(rng.u64(..2))).wait()?,
                3 => {
                    store.wait_for(|tx| tx.list("b").pop_front()).timeout(Duration::ZERO).wait()?
                }
                _ => match Task(either(), Arc::default()).poll() {
                    Poll::Ready(item) => Some(item?),
                    Poll::Pending => None,
                },
            });
        }
        Ok(items)
    };
    let mut items = std::thread::scope(|threads| -> Result<Vec<Blob>> {
        let consumers: Vec<_> =
            (0..CONSUMERS).map(|seed| threads.spawn(move || consume(seed))).collect();
        let producers = [("a", 0), ("b", 1)].map(|(key, first)| {
            let list = store.list(key);
            threads.spawn(move || {
                (first..ITEMS)
                    .step_by(2)
                    .for_each(|item| _ = (list.push_back(item).unwrap(), std::thread::yield_now()))
            })
        });
        producers.into_iter().for_each(|producer| producer.join().unwrap());
        store.wait_for(|tx| Ok((tx.count_existing(["a", "b"])? == 0).then_some(()))).wait()?;
        store.list("a").push_back_many(["end"; CONSUMERS as usize])?;
        Ok(consumers.into_iter().flat_map(|consumer| consumer.join().unwrap().unwrap()).collect())
    })?;
    items.retain(|item| item != "end");
    let mut items: Vec<u32> = items.iter().map(|item| item.to_string().parse().unwrap()).collect();
    items.sort_unstable();
    assert!(items.into_iter().eq(0..ITEMS));
    Ok(())
}

#[test]
fn a_pop_on_another_type_fails_at_once_even_behind_earlier_waiters() -> Result<()> {
    let (store, _) = store_with_clock();
    let _earlier = Task::pending(store.list("q").next_front());
    store.string("q").set("no list")?;
    for wait in [store.list("q").next_back_or(["b"], 1), store.list("b").next_back_or(["q"], 1)] {
        let polled = Task(wait, Arc::default()).poll().map(error_kind);
        assert_eq!(polled, Poll::Ready(ErrorKind::WrongType));
    }
    Ok(())
}

#[test]
fn a_pop_in_line_keeps_waiting_while_its_key_holds_another_type() -> Result<()> {
    let (store, clock) = store_with_clock();
    let mut pop = Task::pending(store.list("a").next_front());
    let mut mover = Task::pending(store.list("b").next_move_to("c", End::Front, End::Back));
    let either = Task::pending(store.zset("d").next_min_or(["e"], 1));
    let timed = Task::pending(store.zset("f").next_min().timeout(SECOND));
    store.list("a").push_back("gone")?;
    store.list("b").push_back("gone")?;
    ["a", "b", "d", "f"].iter().try_for_each(|key| store.string(key).set("text"))?;
    assert!(pop.poll().is_pending() && mover.poll().is_pending());
    store.zset("e").add("ann", 1.0)?;
    assert_eq!(either.finish()?.0, "e");
    clock.advance(SECOND);
    assert_eq!(timed.finish()?, None);

    for key in ["a", "b"] {
        store.key(key).delete()?;
        store.list(key).push_back("x")?;
    }
    store.string("c").set("no list")?;
    assert_eq!(pop.finish()?, "x");
    assert_eq!(error_kind(mover.finish()), ErrorKind::WrongType);
    assert_eq!(store.list("b").len()?, 1);
    Ok(())
}

#[test]
fn a_wait_leaves_the_line_before_its_result_is_converted() -> Result<()> {
    let (store, _) = store_with_clock();
    let second = store.list("q").next_front();
    let both = store.list("q").next_front().map(|one| (one, Task(second, Arc::default()).poll()));
    let both = Task::pending(both);
    store.list("q").push_back_many([1, 2])?;
    assert_eq!(both.finish()?, ("1".into(), Poll::Ready(Ok("2".into()))));
    Ok(())
}

#[test]
fn blocking_inside_a_transaction_panics_rather_than_sleep_on_its_locks() {
    let store = Store::new();
    let chat = store.subscribe("chat");
    let message = panic_message(|| store.transact(|_| chat.recv().timeout(SECOND).wait()));
    assert!(message.contains("inside one of its own closures"), "{message}");
}

#[test]
fn a_wait_can_have_steps_before_and_after_its_transaction() {
    let store = Store::new();
    let (inside, after) = (store.clone(), store.clone());
    let wait = store
        .wait_for(move |tx| Ok(Some((tx.counter("n").get()?, inside.is_entered()))))
        .preceded_by(|store| store.counter("n").incr(1).map(|_| None))
        .try_map(move |seen| {
            assert_eq!((seen, after.is_entered()), ((1, true), false));
            after.counter("n").take(2)
        });
    assert_eq!(wait.wait().unwrap_err().kind(), ErrorKind::Insufficient);
}
