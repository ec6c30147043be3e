//! The port, byte for byte.

use crate::support::service;
use larder::Store;
use larder_command::{Port, Service};
use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);

struct Client(TcpStream);

impl Client {
    fn new(port: &Port) -> Self {
        let stream = TcpStream::connect(port.address()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        Self(stream)
    }

    #[track_caller]
    fn exchange(&mut self, sent: &str, wanted: &str) -> &mut Self {
        self.0.write_all(sent.as_bytes()).unwrap();
        let mut got = vec![0; wanted.len()];
        self.0.read_exact(&mut got).unwrap();
        assert!(
            got == wanted.as_bytes(),
            "{sent:.80?} gave {:.200?}",
            String::from_utf8_lossy(&got)
        );
        self
    }

    /// All that comes until the port closes the connection.
    fn rest(&mut self) -> String {
        let mut text = String::new();
        match self.0.read_to_string(&mut text) {
            Err(error) if error.kind() != ErrorKind::ConnectionReset => panic!("{error}"),
            _ => text,
        }
    }
}

fn open() -> Port {
    Port::open(service(), 0).unwrap()
}

#[test]
fn replies_have_the_types_of_the_chosen_protocol() {
    let port = open();
    let questions = "GET no\r\nZSCORE z a\r\nHGETALL h\r\nSMEMBERS s\r\nLPOP no 1\r\n";
    let mut client = Client::new(&port);
    client.exchange("ZADD z 1.5 a\nHSET h f v\n\r\n*0\r\nSADD s m\n", ":1\r\n:1\r\n:1\r\n");
    client.exchange(
        questions,
        "$-1\r\n$3\r\n1.5\r\n*2\r\n$1\r\nf\r\n$1\r\nv\r\n*1\r\n$1\r\nm\r\n*-1\r\n",
    );
    client.exchange(&format!("HELLO 3\r\n{questions}INFO cluster\r\nQUIT\r\nPING\r\n"), "%7\r\n");
    let wanted = "_\r\n,1.5\r\n%1\r\n$1\r\nf\r\n$1\r\nv\r\n~1\r\n$1\r\nm\r\n_\r\n\
                  =34\r\ntxt:# Cluster\r\ncluster_enabled:0\r\n\r\n+OK\r\n";
    assert!(client.rest().ends_with(wanted));
}

#[test]
fn a_malformed_frame_closes_only_its_own_connection() {
    let port = open();
    let mut bystander = Client::new(&port);
    for (frame, cause) in [
        ("*x\r\n", "invalid multibulk length"),
        ("*1\r\n$-1\r\n", "invalid bulk length"),
        ("*1\r\n$99999999999999999999999999", "invalid bulk length"),
        ("*1\r\n:1\r\n", "expected '$', got ':'"),
        ("*1\r\n$1\r\nabc\r\n", "a bulk string does not end at its length"),
        ("GET \"k\r\n", "unbalanced quotes in request"),
    ] {
        let rest = Client::new(&port).exchange(&format!("PING\r\n{frame}"), "+PONG\r\n").rest();
        assert_eq!(rest, format!("-ERR Protocol error: {cause}\r\n"));
        bystander.exchange("PING\r\n", "+PONG\r\n");
    }
}

#[test]
fn http_is_dropped_before_any_command_runs() {
    let port = open();
    for start in ["POST / HTTP/1.1", "GET /it's HTTP/1.0", "OPTIONS * HTTP/1.1", "Host: localhost"]
    {
        assert_eq!(
            Client::new(&port).exchange(&format!("{start}\r\n\r\nSET k v\r\n"), "").rest(),
            ""
        );
    }
    Client::new(&port).exchange("DBSIZE\r\nSET k HTTP/1.1\r\n", ":0\r\n+OK\r\n");
}

#[test]
fn line_ends_in_an_argument_forge_no_reply() {
    let wanted = "-ERR unknown command 'a  +OK'\r\n+PONG\r\n";
    Client::new(&open()).exchange("*1\r\n$6\r\na\r\n+OK\r\nPING\r\n", wanted);
}

#[test]
fn a_blocked_command_holds_back_those_after_it() {
    let port = open();
    let mut waiter = Client::new(&port);
    waiter.exchange("PING\r\nBLPOP l 0\r\nLLEN l\r\n", "+PONG\r\n");
    Client::new(&port).exchange("RPUSH l a b\r\n", ":2\r\n");
    waiter.exchange("", "*2\r\n$1\r\nl\r\n$1\r\na\r\n:1\r\n");
}

#[test]
fn a_client_that_leaves_while_blocked_loses_no_item() {
    let store = Store::new();
    let port = Port::open(&store, 0).unwrap();
    for round in 1..=50 {
        let mut leaver = Client::new(&port);
        leaver.exchange(&format!("PING\r\nBLPOP l{round} 0\r\nPING\r\n"), "+PONG\r\n");
        leaver.0.shutdown(Shutdown::Write).unwrap();
        store.list(format!("l{round}")).push_back("item").unwrap();
        assert_eq!(leaver.rest(), "");
        assert_eq!(store.len(), round);
    }
}

#[test]
fn a_pipeline_may_be_sent_whole_before_any_reply_is_read() {
    let port = open();
    for (size, count) in [(1_000, 20_000), (200_000, 100)] {
        let value = format!("${size}\r\n{}\r\n", "v".repeat(size));
        let sent = format!("*2\r\n$4\r\nECHO\r\n{value}").repeat(count);
        Client::new(&port).exchange(&sent, &value.repeat(count));
    }
}

#[test]
fn a_subscriber_that_does_not_read_is_cut_off() {
    let store = Store::new();
    let port = Port::open(&store, 0).unwrap();
    let mut subscriber = Client::new(&port);
    subscriber.exchange("SUBSCRIBE c\r\n", "*3\r\n$9\r\nsubscribe\r\n$1\r\nc\r\n:1\r\n");
    store.channel("c").publish("hi").unwrap();
    subscriber.exchange("", "*3\r\n$7\r\nmessage\r\n$1\r\nc\r\n$2\r\nhi\r\n");
    let message = "m".repeat(1 << 20);
    (0..128).for_each(|_| drop(store.channel("c").publish(&message)));
    assert!(subscriber.rest().lines().last().unwrap().starts_with("-ERR"));
}

#[test]
fn a_stranger_may_send_only_enough_for_a_password() {
    let port = Port::open(Service::builder(&Store::new()).password("sesame").build(), 0).unwrap();
    Client::new(&port).exchange("*11\r\n", "-ERR Protocol error: invalid multibulk length\r\n");
    let sent = format!("AUTH sesame\r\n*11\r\n$3\r\nDEL\r\n{}", "$1\r\nk\r\n".repeat(10));
    Client::new(&port).exchange(&sent, "+OK\r\n:0\r\n");
}

#[test]
fn a_connection_beyond_the_limit_is_refused_until_one_leaves() {
    let port = Port::builder(service()).max_connections(1).open(0).unwrap();
    let mut first = Client::new(&port);
    first.exchange("PING\r\n", "+PONG\r\n");
    assert_eq!(Client::new(&port).rest(), "-ERR max number of clients reached\r\n");
    drop(first);
    let start = Instant::now();
    while Client::new(&port).exchange("QUIT\r\n", "").rest() != "+OK\r\n" {
        assert!(start.elapsed() < PATIENCE);
    }
}

#[test]
fn dropping_the_port_ends_its_connections_and_frees_its_number() {
    let port = open();
    let number = port.address().port();
    assert_eq!(Port::open(service(), number).unwrap_err().kind(), ErrorKind::AddrInUse);
    let mut waiter = Client::new(&port);
    waiter.exchange("PING\r\nBLPOP l 0\r\n", "+PONG\r\n");
    drop(port);
    assert_eq!(waiter.rest(), "");
    assert!(Port::open(service(), number).is_ok());
}

#[test]
fn a_wait_on_many_keys_counts_against_the_memory_of_all_connections() {
    let service = Service::builder(&Store::new()).max_client_memory(1 << 20).build();
    let port = Port::open(service, 0).unwrap();
    let keys: String = (0..5_000).map(|number| format!(" {number}")).collect();
    let refusal = "-ERR the command would pass the limit of 1048576 bytes for all connections\r\n";
    let mut client = Client::new(&port);
    client.exchange(&format!("BLPOP{keys} 0\r\n"), refusal);
    client.exchange("RPUSH 7 item\r\nLLEN 7\r\n", ":1\r\n:1\r\n");
}

#[test]
fn subscribers_that_read_keep_up_with_a_pipeline_of_any_depth() {
    const MESSAGES: usize = 5_000;
    // It holds 4 MiB for its subscribers, and they are sent five times as much.
    let port = Port::open(Service::new(&Store::builder().max_memory(1 << 20).build()), 0).unwrap();
    let mut subscribers = Vec::from_iter((0..40).map(|_| Client::new(&port)));
    for subscriber in &mut subscribers {
        subscriber.exchange("SUBSCRIBE c\r\n", "*3\r\n$9\r\nsubscribe\r\n$1\r\nc\r\n:1\r\n");
    }
    let messages = "*3\r\n$7\r\nmessage\r\n$1\r\nc\r\n$1\r\nm\r\n".repeat(MESSAGES);
    std::thread::scope(|threads| {
        for subscriber in &mut subscribers {
            threads.spawn(|| _ = subscriber.exchange("", &messages));
        }
        Client::new(&port)
            .exchange(&"PUBLISH c m\r\n".repeat(MESSAGES), &":40\r\n".repeat(MESSAGES));
    });
}
