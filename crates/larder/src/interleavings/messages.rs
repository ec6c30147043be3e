use super::{Job, SECOND, explore, store_with_clock};
use shuttle::future::block_on;

#[test]
fn receivers_that_share_a_subscription_each_get_one_message() {
    explore(|| {
        let (store, clock) = store_with_clock();
        let chat = store.subscribe("chat");
        let (thread, task, timed) = (chat.recv(), chat.recv(), chat.recv().timeout(SECOND));
        let receivers = [Job::start(|| thread.wait()), Job::start(|| block_on(task))];
        let timed = Job::start(|| timed.wait());
        let sender = Job::on(&store, |store| store.transact(|tx| tx.channel("chat").publish("a")));
        store.channel("chat").publish("b")?;
        clock.advance(SECOND);
        timed.join()?.map(|taken| store.channel("chat").publish(taken.payload)).transpose()?;
        let mut payloads = receivers.map(|receiver| receiver.join().unwrap().payload);
        payloads.sort();
        assert_eq!(payloads, ["a", "b"]);
        sender.join().map(drop)
    });
}

#[test]
fn a_keys_events_come_in_the_order_of_its_commits_while_others_unsubscribe() {
    explore(|| {
        let (store, _) = store_with_clock();
        let passer_by = Job::on(&store, |store| store.events("*").subscribe().try_recv());
        let events = store.events("n").subscribe();
        let writers = [
            Job::on(&store, |store| store.counter("n").incr(1)),
            Job::on(&store, |store| store.transact(|tx| tx.counter("n").incr(1))),
        ];
        for value in ["1", "2"] {
            assert_eq!(events.recv().wait()?.value.unwrap(), value);
        }
        writers.into_iter().try_for_each(|writer| writer.join().map(drop))?;
        passer_by.join().map(drop)
    });
}
