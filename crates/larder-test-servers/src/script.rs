//! Runs `scripts/redis`, which owns the server processes.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::OnceLock;

use crate::{Engine, Release};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/redis");

fn script(release: Release) -> Command {
    let mut command = Command::new(SCRIPT);
    match release {
        Release::Redis8_8 => &mut command,
        Release::Valkey9_1 => command.arg("--valkey"),
        older => command.args(["--version", older.name().trim_start_matches("redis-")]),
    };
    command
}

/// The first search may install the program, which two threads must not do at once.
fn program(release: Release) -> &'static Path {
    static FOUND: [OnceLock<PathBuf>; Release::ALL.len()] = [const { OnceLock::new() }; _];
    FOUND[release as usize].get_or_init(|| {
        let found = script(release).arg("--path").output().expect("the script runs");
        assert!(found.status.success(), "{}", String::from_utf8_lossy(&found.stderr));
        String::from_utf8_lossy(&found.stdout).trim_end().into()
    })
}

/// A program that comes with Redis, such as `redis-cli`, aimed at `port` on loopback.
///
/// # Panics
/// As [`Server::redis`](crate::Server::redis).
pub fn tool(name: &str, port: u16) -> Command {
    let mut command = Command::new(program(Release::Redis8_8).with_file_name(name));
    command.args(["-h", "127.0.0.1", "-p", &port.to_string()]);
    command
}

/// A running script. Its servers stop when this is dropped or the process dies.
#[derive(Debug)]
pub(crate) struct Script {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Script {
    pub(crate) fn start(engine: Engine, topology: Option<&str>, options: &[&str]) -> Self {
        program(engine.release());
        let mut child = script(engine.release())
            .args(topology)
            .args(["--until-eof", "--"])
            .args(options)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {SCRIPT}: {error}"));
        let output = BufReader::new(child.stdout.take().expect("stdout is piped"));
        Self { child, output }
    }

    /// The next line that the script prints. Panics with its complaint if it ends instead.
    pub(crate) fn line(&mut self) -> String {
        let mut line = String::new();
        if let Ok(1..) = self.output.read_line(&mut line) {
            return line.trim_end().to_owned();
        }
        let errors = self.child.stderr.as_mut().expect("stderr is piped");
        errors.read_to_string(&mut line).expect("the script's complaint is text");
        panic!("{line}");
    }

    pub(crate) fn order(&mut self, verb: &str, server: usize) {
        let input = self.child.stdin.as_mut().expect("stdin is piped");
        writeln!(input, "{verb} {server}").expect("the script is running");
        assert_eq!(self.line(), "ok");
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        // `wait` first closes the script's standard input, which is its signal to stop the servers.
        let _ = self.child.wait();
    }
}
