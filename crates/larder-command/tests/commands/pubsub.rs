//! Messages and keyspace notifications.

use crate::support::{Lines, service, show, timed_service};
use larder_command::Session;
use std::time::Duration;

fn waiting(session: &mut Session) -> Vec<String> {
    std::iter::from_fn(|| session.try_message()).map(|message| show(&message)).collect()
}

#[test]
fn a_message_comes_once_for_each_name_or_pattern() {
    let service = service();
    let (mut listener, mut speaker) = (service.session(), service.session());
    listener.expect(
        "SUBSCRIBE a b => >[subscribe a :1] >[subscribe b :2]
         PSUBSCRIBE a* => >[psubscribe a* :3]
         SSUBSCRIBE a => >[ssubscribe a :1]",
    );
    speaker.expect(
        "PUBLISH a one => :2
         SPUBLISH a two => :1
         PUBSUB CHANNELS => [a b]
         PUBSUB NUMSUB a z => [a :1 z :0]
         PUBSUB NUMPAT => :1
         PUBSUB SHARDCHANNELS => [a]",
    );
    assert_eq!(
        waiting(&mut listener),
        [">[message a one]", ">[pmessage a* a one]", ">[smessage a two]"]
    );
    drop(listener);
    speaker.expect("PUBLISH a three => :0");
}

#[test]
fn a_resp2_subscriber_may_send_little_until_it_unsubscribes() {
    let mut session = service().session();
    session.expect(
        "SUBSCRIBE a => >[subscribe a :1]
         GET k => -ERR Can't execute 'get': only..
         PING x => [pong x]",
    );
    session.service().store().channel("a").publish("last").unwrap();
    session.expect(
        "UNSUBSCRIBE => >[message a last] >[unsubscribe a :0]
         UNSUBSCRIBE => >[unsubscribe nil :0]
         HELLO 3 => %[server=redis..
         SUBSCRIBE a => >[subscribe a :1]
         GET k => nil
         PING => +PONG
         RESET => +RESET
         PUBLISH a x => :0",
    );
}

#[test]
fn a_subscriber_that_falls_far_behind_is_cut_off() {
    let mut session = service().session();
    session.ask("SUBSCRIBE a");
    let megabyte = larder::Blob::from(vec![0; 1 << 20]);
    for _ in 0..65 {
        session.service().store().channel("a").publish(&megabyte).unwrap();
    }
    assert!(session.try_message().unwrap().is_error());
    assert!(session.has_quit());
}

#[test]
fn keyspace_notifications_report_the_chosen_classes() {
    let (service, clock) = timed_service();
    let (store, mut session) = (service.store(), service.session());
    let heard = store.subscribe_matching("__key*");
    session.expect(
        "CONFIG SET notify-keyspace-events EK$x => +OK
         CONFIG GET notify* => %[notify-keyspace-events=$xKE]
         RPUSH list a => :1
         DEL list => :1
         SET k v PX 5 => +OK",
    );
    clock.advance(Duration::from_millis(5));
    session.expect("DBSIZE => :0");
    let messages = [(); 4].map(|()| heard.recv().wait().unwrap());
    assert_eq!(
        messages.map(|message| format!("{} {}", message.channel, message.payload)),
        [
            "__keyspace@0__:k set",
            "__keyevent@0__:set k",
            "__keyspace@0__:k expired",
            "__keyevent@0__:expired k"
        ]
    );
}

#[test]
fn notifications_name_the_command_and_the_database_also_for_writes_from_rust() -> larder::Result<()>
{
    let (service, clock) = timed_service();
    let (store, mut session) = (service.store(), service.session());
    let heard = store.subscribe_matching("__key*");
    let news = || {
        let messages = std::iter::from_fn(|| heard.try_recv().unwrap());
        let each = messages.map(|message| format!("{} {}", message.channel, message.payload));
        each.collect::<Vec<_>>().join(", ").replace("__keyspace@", "").replace("__", "")
    };
    session.expect("CONFIG SET notify-keyspace-events KAm => +OK");
    store.namespace(("db", 7)).list("l").push_back(1)?;
    store.namespace("room").list("l").push_back(1)?;
    store.hash("h").set_with("f", 1, Duration::from_millis(5))?;
    assert_eq!(news(), "7:l rpush, 0:h hset, 0:h hexpire");
    clock.advance(Duration::from_millis(5));
    session.expect("DBSIZE => :0\n SELECT 7 => +OK\n MOVE l 8 => :1\n GET l => nil");
    assert_eq!(news(), "0:h hexpired, 0:h del, 7:l move_from, 8:l move_to, 7:l keymiss");
    let before = store.stats();
    session.expect("SELECT 8 => +OK\n LLEN l => :1\n MEMORY USAGE m => nil\n GET m => nil");
    assert_eq!((store.stats().hits - before.hits, store.stats().misses - before.misses), (1, 1));
    assert!(news().ends_with("8:m keymiss"));
    let refused = store.transact(|tx| tx.counter("a").incr(1).and(tx.counter("b").take(1)));
    assert!(refused.is_err());
    session.expect("CONFIG SET notify-keyspace-events '' => +OK\n SET k v => +OK");
    assert_eq!(news(), "");
    Ok(())
}
