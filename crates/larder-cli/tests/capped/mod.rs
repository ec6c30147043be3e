//! `larder serve` in a process whose memory is capped, so that an allocation too many aborts it.

use crate::support::Served;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

const CAP_KIB: usize = 128 << 10;
const PATIENCE: Duration = Duration::from_secs(60);

fn capped(options: &[&str]) -> Served {
    let mut shell = Command::new("sh");
    let script = format!("ulimit -d {CAP_KIB} && exec \"$0\" \"$@\"");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_larder")]).env_remove("LARDER_PASSWORD");
    Served::start_with(shell, options)
}

struct Client(BufReader<TcpStream>);

impl Client {
    fn new(served: &Served) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", served.port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }

    /// The first line of the reply to `words`.
    fn ask(&mut self, words: &[&str]) -> String {
        let frames = words.iter().map(|word| format!("${}\r\n{word}\r\n", word.len()));
        let request = format!("*{}\r\n{}", words.len(), frames.collect::<String>());
        self.0.get_mut().write_all(request.as_bytes()).unwrap();
        self.line()
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        assert!(!line.is_empty(), "the server has ended");
        line.trim_end().into()
    }

    #[track_caller]
    fn assert_refused(&mut self, words: &[&str], limit: &str) {
        let reply = self.ask(words);
        assert!(reply.starts_with("-ERR") && reply.contains(limit), "{}: {reply}", words[0]);
    }
}

fn repeating<'a>(start: &[&'a str], word: &'a str, times: usize) -> Vec<&'a str> {
    [start, &vec![word; times]].concat()
}

#[test]
fn the_default_limits_refuse_a_huge_reply_before_it_is_built() {
    let served = capped(&[]);
    let (mut client, value) = (Client::new(&served), "v".repeat(60_000));
    client.ask(&["SET", "k", &value]);
    client.ask(&["HSET", "h", "f", &value]);
    client.ask(&["SETBIT", "sparse", "4294967295", "1"]);
    client.assert_refused(&repeating(&["MGET"], "k", 20_000), "one reply");
    client.assert_refused(&repeating(&["HMGET", "h"], "f", 20_000), "one reply");
    client.assert_refused(&repeating(&["BITOP", "OR", "target"], "k", 20_000), "one reply");
    client.assert_refused(&["HRANDFIELD", "h", "-100000000"], "one reply");
    client.assert_refused(&repeating(&["MGET"], "sparse", 100), "512 MiB");
    assert_eq!(client.ask(&["DBSIZE"]), ":3");
}

#[test]
#[cfg(feature = "lua")]
fn scripts_cannot_fill_the_process() {
    let served = capped(&["--max-transaction-memory", "16mb", "--max-script-cache-memory", "1mb"]);
    let mut client = Client::new(&served);
    for key in ["'k'", "i"] {
        let script =
            format!("local v = ('v'):rep(1e6) for i = 1, 1e9 do redis.call('SET', {key}, v) end");
        client
            .assert_refused(&["EVAL", &script, "0"], "16777216 bytes for one transaction's writes");
    }
    let script = "redis.call('SETBIT', 'k', 4294967295, 1) redis.call('GET', 'k')";
    client.assert_refused(&["EVAL", script, "0"], "memory limit");
    assert_eq!(client.ask(&["DBSIZE"]), ":0");

    let script = |number: usize| format!("return {number} --{}", "x".repeat(100_000));
    let loaded = (0..20).take_while(|&number| {
        Client::new(&served).ask(&["SCRIPT", "LOAD", &script(number)]) == "$40"
    });
    assert_eq!(loaded.count(), 10);
    client.assert_refused(&["SCRIPT", "LOAD", &script(20)], "1048576 bytes for cached scripts");
}

/// Each of the connections would hold 8 MiB, and all of them twice the cap.
#[test]
fn many_connections_cannot_fill_the_process() {
    const CONNECTIONS: usize = 32;
    const LIMIT: &str = "16777216 bytes for all connections";
    let served = capped(&["--max-client-memory", "16mb"]);
    let (mut bystander, value) = (Client::new(&served), "v".repeat(60_000));
    bystander.ask(&["SET", "k", &value]);
    let large = repeating(&["MGET"], "k", 140);
    let until_given_back = || {
        let start = Instant::now();
        while Client::new(&served).ask(&large) != "*140" {
            assert!(start.elapsed() < PATIENCE);
        }
    };

    let mut not_reading = Vec::from_iter((0..CONNECTIONS).map(|_| Client::new(&served)));
    let replies = Vec::from_iter(not_reading.iter_mut().map(|client| client.ask(&large)));
    assert!(
        replies[0] == "*140" && replies.iter().any(|reply| reply.contains(LIMIT)),
        "{replies:?}"
    );
    assert_eq!(bystander.ask(&["INCR", "n"]), ":1");
    drop(not_reading);
    until_given_back();

    let unfinished = format!("*2\r\n$4\r\nECHO\r\n$100000000\r\n{}", "v".repeat(8 << 20));
    let mut sending = Vec::from_iter((0..CONNECTIONS).map(|_| Client::new(&served)));
    for client in &mut sending {
        // The server closes those that it has no memory for.
        drop(client.0.get_mut().write_all(unfinished.as_bytes()));
    }
    assert_eq!(bystander.ask(&["INCR", "n"]), ":2");
    drop(sending);
    until_given_back();

    let mut queuing = Vec::from_iter((0..CONNECTIONS).map(|_| Client::new(&served)));
    let refused = queuing.iter_mut().map(|client| {
        assert_eq!(client.ask(&["MULTI"]), "+OK");
        (0..140).map(|_| client.ask(&["SET", "k", &value])).find(|reply| reply != "+QUEUED")
    });
    let refused = Vec::from_iter(refused.flatten());
    assert!(refused.len() >= CONNECTIONS - 2 && refused.iter().all(|reply| reply.contains(LIMIT)));
    assert_eq!(bystander.ask(&["INCR", "n"]), ":3");
}

#[test]
fn one_write_cannot_wake_every_connection_with_a_copy() {
    let served = capped(&["--max-client-memory", "16mb"]);
    let mut readers = Vec::from_iter((0..32).map(|_| Client::new(&served)));
    for reader in &mut readers {
        // Both commands run before the first is answered.
        reader.0.get_mut().write_all(b"PING\r\nXREAD BLOCK 0 STREAMS x 0\r\n").unwrap();
        assert_eq!(reader.line(), "+PONG");
    }
    assert_eq!(Client::new(&served).ask(&["XADD", "x", "1-1", "f", &"v".repeat(8 << 20)]), "$3");
    let replies = Vec::from_iter(readers.iter_mut().map(Client::line));
    let refused = replies.iter().filter(|reply| reply.contains("for all connections")).count();
    assert!((1..readers.len()).contains(&refused), "{replies:?}");
}
