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
