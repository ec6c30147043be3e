//! redis-cli and redis-benchmark.

use crate::output_of;
use crate::support::{Served, larder};
use larder_test_servers::redis::Commands;
use larder_test_servers::tool;
use std::io::{Read, Write};
use std::net::TcpStream;

fn redis_cli(served: &Served, options: &[&str], input: &str) -> String {
    output_of(tool("redis-cli", served.port).args(options), input)
}

#[test]
fn replies_are_shown_as_redis_cli_shows_them() {
    let file = "RPUSH l a b c d e f g h i \"j\\n\\xff\"\nLRANGE l 0 -1\nGET no\nKEYS no\nHSET h f v g w
        HGETALL h\nHGETALL no\nSADD s m\nSMEMBERS s\nSMEMBERS no\nZADD z 1.5 a 2 b\nZRANGE z 0 -1 WITHSCORES
        XADD x 1 f v\nXADD x 2 g w\nXREAD STREAMS x 0\nBF.ADD b item\nTYPE l\n";
    assert_eq!(output_of(&mut larder(), file), redis_cli(&Served::start(&[]), &["--no-raw"], file));
    let resp3 = output_of(&mut larder(), &format!("HELLO 3\nPING\n{file}"));
    let shown = redis_cli(&Served::start(&[]), &["--no-raw", "-3"], file);
    assert_eq!(resp3.split_once("PONG\n").unwrap().1, shown);
}

#[test]
fn redis_cli_loads_lists_and_sizes_keys() {
    let served = Served::start(&[]);
    let load: String =
        (0..3_000).map(|n| format!("SET k{n} {n}\r\nZADD board {n} m{n}\r\n")).collect();
    assert!(redis_cli(&served, &["--pipe"], &load).contains("errors: 0, replies: 6000"));

    let listed = redis_cli(&served, &["--scan", "--pattern", "k29*"], "");
    assert_eq!(listed.lines().collect::<std::collections::HashSet<_>>().len(), 111);
    let biggest = redis_cli(&served, &["--bigkeys"], "");
    assert!(
        biggest.contains("Sampled 3001 keys") && biggest.contains(r#""board" has 3000 members"#),
        "{biggest}"
    );
    let heaviest = redis_cli(&served, &["--memkeys"], "");
    assert!(
        heaviest.lines().any(|line| line.contains(r#""board" has"#) && line.ends_with("bytes")),
        "{heaviest}"
    );
}

#[test]
fn redis_benchmark_runs_its_default_tests() {
    for depth in ["1", "16"] {
        let served = Served::start(&["--threads", "2"]);
        let mut benchmark = tool("redis-benchmark", served.port);
        let report = output_of(benchmark.args(["--csv", "-n", "160", "-c", "5", "-P", depth]), "");
        assert!(report.contains("LRANGE_600") && report.contains("XADD"), "{report}");
        assert_eq!(served.connect(2).get("counter:__rand_int__"), Ok(160));
    }
}

#[test]
fn ten_thousand_connections_are_served_and_no_more() {
    assert!(
        rlimit::increase_nofile_limit(11_000).unwrap() >= 11_000,
        "the limit on open files is too low"
    );
    let served = Served::start(&[]);
    let connect = || TcpStream::connect(("127.0.0.1", served.port)).unwrap();
    let ping = |mut stream: &TcpStream| {
        let mut reply = [0; 7];
        stream.write_all(b"PING\r\n").and_then(|()| stream.read_exact(&mut reply)).unwrap();
        assert_eq!(&reply, b"+PONG\r\n");
    };
    let streams: Vec<_> = (0..10_000).map(|_| connect()).inspect(ping).collect();
    assert_eq!(
        std::io::read_to_string(connect()).unwrap(),
        "-ERR max number of clients reached\r\n"
    );
    streams.iter().for_each(ping);
}
