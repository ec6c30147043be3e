//! Commands that wait.

use crate::support::{Lines, poll, service, show, timed_service};
use larder_command::Blocked;
use std::task::Poll;
use std::time::Duration;

fn answer(blocked: &mut Blocked) -> Poll<String> {
    poll(blocked).map(|reply| show(&reply))
}

#[test]
fn each_blocking_command_is_served_by_a_later_write() {
    let commands = [
        ("BLPOP other k 0", "RPUSH k a b", "[k a]"),
        ("BRPOP k 0", "RPUSH k a b", "[k b]"),
        ("BLMPOP 0 1 k LEFT COUNT 5", "RPUSH k a b", "[k [a b]]"),
        ("BLMOVE k to LEFT LEFT 0", "RPUSH k a b", "a"),
        ("BRPOPLPUSH k to 0", "RPUSH k a b", "b"),
        ("BZPOPMIN k 0", "ZADD k 1 a 2 b", "[k a ,1]"),
        ("BZPOPMAX k 0", "ZADD k 1 a 2 b", "[k b ,2]"),
        ("BZMPOP 0 1 k MAX", "ZADD k 1 a 2 b", "[k [[b ,2]]]"),
        ("XREAD BLOCK 0 STREAMS k $", "XADD k 1 f v", "[[k [[1-0 [f v]]]]]"),
        ("XREADGROUP GROUP g c BLOCK 0 STREAMS s >", "XADD s 1 f v", "[[s [[1-0 [f v]]]]]"),
    ];
    for (waiting, write, reply) in commands {
        let service = service();
        let (mut waiter, mut writer) = (service.session(), service.session());
        writer.ask("XGROUP CREATE s g $ MKSTREAM");
        let blocked = waiter.block(waiting);
        let thread = std::thread::spawn(|| blocked.wait());
        writer.ask(write);
        assert_eq!(show(&thread.join().unwrap()), reply, "{waiting}");
    }
}

#[test]
fn waiters_are_served_in_order_and_one_that_leaves_loses_no_item() {
    let service = service();
    let [leaver, mut second, mut third] = [(); 3].map(|()| service.session().block("BLPOP k 0"));
    service.session().ask("RPUSH k a");
    drop(leaver);
    assert_eq!(answer(&mut third), Poll::Pending);
    assert_eq!(answer(&mut second), Poll::Ready("[k a]".into()));
}

#[test]
fn a_timeout_counts_on_the_clock_of_the_store() {
    let (service, clock) = timed_service();
    let mut blocked = service.session().block("BLPOP k 1.5");
    clock.advance(Duration::from_millis(1_499));
    assert_eq!(answer(&mut blocked), Poll::Pending);
    clock.advance(Duration::from_millis(1));
    assert_eq!(answer(&mut blocked), Poll::Ready("nil-array".into()));
}

#[test]
fn a_consumer_hears_that_its_group_has_gone() {
    let mut session = service().session();
    session.ask("XGROUP CREATE s g $ MKSTREAM");
    let blocked = session.service().session().block("XREADGROUP GROUP g c BLOCK 0 STREAMS s >");
    session.ask("XGROUP DESTROY s g");
    assert!(show(&blocked.wait()).starts_with("-NOGROUP"));
}

#[test]
fn a_blocked_read_outlasts_a_value_of_another_type() {
    let service = service();
    let (mut waiter, mut writer) = (service.session(), service.session());
    let mut blocked = waiter.block("XREAD BLOCK 0 STREAMS k $");
    writer.expect("SET k v => +OK\n XREAD BLOCK 0 STREAMS k $ => -WRONGTYPE..");
    assert!(answer(&mut blocked).is_pending());
    writer.expect("DEL k => :1\n XADD k 1 f v => 1-0");
    assert_eq!(answer(&mut blocked), Poll::Ready("[[k [[1-0 [f v]]]]]".into()));
}
