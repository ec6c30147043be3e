//! `larder run` and `larder serve`, as a shell sees them.

#[cfg(target_os = "linux")]
mod capped;
mod support;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Command;
use support::{Served, feed, larder};

/// The exit code, the output and the errors of `larder run -`.
fn run(options: &[&str], file: impl AsRef<[u8]>) -> (i32, String, String) {
    let output = feed(larder().args(["run", "-"]).args(options), file.as_ref());
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn ask(stream: &TcpStream, line: &str) -> String {
    (&mut &*stream).write_all(format!("{line}\r\n").as_bytes()).unwrap();
    BufReader::new(stream).lines().next().unwrap().unwrap()
}

#[test]
fn a_file_gives_the_same_result_however_it_was_saved() {
    let clean = "SET k \"a b\"\nRPUSH l 1 2\nGET k\n";
    for file in [
        clean.to_owned(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \n\n\t\n# a comment's quote\n"),
        clean.replace(" k", "\t k\t"),
        clean.to_lowercase(),
        clean.trim_end().to_owned(),
        format!("\u{feff}{clean}"),
    ] {
        assert_eq!(
            run(&[], &file),
            (0, "OK\n(integer) 2\n\"a b\"\n".into(), String::new()),
            "{file:?}"
        );
    }
}

#[test]
fn a_file_stops_at_its_first_error_and_names_line_and_cause() {
    let failing: [(&[u8], &str); 7] = [
        (b"PING\n\nLPUSH\nPING\n", "line 3: ERR wrong number of arguments for 'lpush'"),
        (b"PING\r\nSET k \"v\r\nPING", "line 2: a quote is not closed"),
        (b"PING\nSET k caf\xe9\n", "line 2: this is not UTF-8"),
        (b"PING\nP\0I\0N\0G\0", "line 2: this is not UTF-8"),
        (b"PING\n\"\\x1b[2J\"\n", r"line 2: ERR unknown command '\x1b[2J'"),
        (b"PING\nMULTI\nSET k v\nINCR k\nEXEC\nPING", "line 5: ERR value is not an integer"),
        (b"PING\nMULTI\nSET k v\n", "line 3: MULTI has no EXEC"),
    ];
    for (file, cause) in failing {
        let (code, output, errors) = run(&[], file);
        assert!(errors.starts_with(&format!("larder: standard input, {cause}")), "{errors}");
        assert_eq!((code, output.matches("PONG").count()), (1, 1));
    }
}

#[test]
fn a_missing_file_is_named() {
    let output = feed(larder().args(["run", "no-such-file"]), b"");
    assert_eq!(output.status.code(), Some(1));
    assert!(output.stderr.starts_with(b"larder: cannot open no-such-file: "));
}

#[test]
fn a_pipe_with_no_arguments_is_a_file_and_control_bytes_are_escaped() {
    let output = feed(&mut larder(), b"ECHO \"\\x1b[31m\\xff\\n\"\n");
    assert_eq!(output.stdout, b"\"\\x1b[31m\\xff\\n\"\n");
}

#[test]
fn limits_and_policy_reach_the_store() {
    let file = "SET a 1\nSET b 1\nDBSIZE\nCONFIG GET maxmemory";
    assert!(run(&["--max-keys", "1"], file).2.contains("line 2: OOM"));
    let options = ["--max-keys", "1", "--eviction", "any-key", "--max-memory", "2mb"];
    assert_eq!(run(&options, file).1, "OK\nOK\n(integer) 1\n1) \"maxmemory\"\n2) \"2097152\"\n");
}

#[test]
#[cfg(unix)]
fn serve_ends_cleanly_on_a_signal() {
    for signal in ["-INT", "-TERM"] {
        let mut served = Served::start(&["--read-only", "--password", "sesame"]);
        let stream = TcpStream::connect(("127.0.0.1", served.port)).unwrap();
        assert!(ask(&stream, "GET k").starts_with("-NOAUTH"));
        assert_eq!(ask(&stream, "AUTH sesame"), "+OK");
        assert!(ask(&stream, "SET k v").starts_with("-READONLY"));
        let kill = format!("kill {signal} {}", served.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(served.child.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn serve_ends_cleanly_on_shutdown() {
    let mut served = Served::start(&[]);
    let stream = TcpStream::connect(("127.0.0.1", served.port)).unwrap();
    assert_eq!(ask(&stream, "SHUTDOWN LATER"), "-ERR syntax error");
    assert!(ask(&stream, "SHUTDOWN SAVE").starts_with("-ERR the store has no directory"));
    std::io::Write::write_all(&mut &stream, b"SHUTDOWN NOSAVE\r\n").unwrap();
    assert_eq!(served.child.wait().unwrap().code(), Some(0));

    let dir = tempfile::tempdir().unwrap();
    let mut served = Served::start(&["--dir", dir.path().to_str().unwrap()]);
    let stream = TcpStream::connect(("127.0.0.1", served.port)).unwrap();
    std::io::Write::write_all(&mut &stream, b"shutdown save\r\n").unwrap();
    assert_eq!(served.child.wait().unwrap().code(), Some(0));
}

#[test]
fn serve_names_a_port_that_is_taken() {
    let first = Served::start(&[]);
    let output = feed(larder().args(["serve", "--port", &first.port.to_string()]), b"");
    let wanted = format!("larder: cannot listen on 127.0.0.1:{}: ", first.port);
    assert!(output.stderr.starts_with(wanted.as_bytes()) && !output.status.success());
}
