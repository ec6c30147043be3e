//! `larder serve` under Redis's own tools and client libraries.

mod libraries;
#[cfg(feature = "lua")]
mod lua;
#[path = "../support/mod.rs"]
mod support;
mod tools;

use larder_test_servers::redis::{Client, Connection};
use std::process::Command;
use support::{Served, feed};

/// The output of `command`, which must succeed.
fn output_of(command: &mut Command, input: &str) -> String {
    let output = feed(command, input.as_bytes());
    let [text, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && errors.is_empty(), "{command:?}\n{text}\n{errors}");
    text
}

impl Served {
    fn connect(&self, protocol: u8) -> Connection {
        let url = format!("redis://127.0.0.1:{}/?protocol={protocol}", self.port);
        Client::open(url).unwrap().get_connection().unwrap()
    }
}
