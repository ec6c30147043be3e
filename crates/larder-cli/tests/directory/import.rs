//! `larder import`.

use crate::{larder, run};
use anyhow::Result;
use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

/// Has a function, a key that has expired, and a string in each of the databases 0 and 16.
const FILE: &[u8] =
    b"REDIS0004\xf5\x01f\xfd\x01\0\0\0\0\x01x\x01v\0\x01a\x011\xfe\x10\0\x01b\x012\xff";
/// Has a JSON document, whose key would clear a terminal.
const WITH_MODULE: &[u8] = b"REDIS0004\x07\x04\x1b[2J\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03\0\xff";

#[test]
fn a_file_becomes_a_directory_that_is_never_overwritten() -> Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("dump.rdb"), FILE)?;
    let summary = run(dir.path(), "import dump.rdb --to d", "").unwrap();
    let lines = [
        "Keys imported to \"d\": 2",
        "Keys in database 16: 1",
        "SELECT reaches only the databases up to 15.",
        "Expired keys left out: 1",
        "Libraries of functions skipped: 1",
    ];
    assert!(lines.iter().all(|line| summary.contains(line)), "{summary}");
    assert_eq!(run(dir.path(), "--dir d", "INCR a").unwrap(), "(integer) 2\n");
    assert!(run(dir.path(), "import dump.rdb --to d", "").unwrap_err().contains("not empty"));
    assert_eq!(run(dir.path(), "--dir d", "GET a").unwrap(), "\"2\"\n");
    Ok(())
}

#[test]
fn a_refusal_names_its_cause_and_leaves_no_directory() -> Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("json.rdb"), WITH_MODULE)?;
    let output = larder(dir.path()).args(["import", "json.rdb", "--to", "d"]).output()?;
    let message = String::from_utf8(output.stderr)?;
    assert_eq!(output.status.code(), Some(1));
    assert!(message.contains("ReJSON-RL") && message.contains("--skip-modules"), "{message}");
    assert!(!message.contains('\x1b'));
    let cut = run(dir.path(), "import - --to d", "REDIS0011").unwrap_err();
    assert_eq!(cut, "larder: standard input: the file is cut off after 9 bytes\n");
    assert_eq!(dir.path().read_dir()?.count(), 1);

    let summary = run(dir.path(), "import json.rdb --to d --skip-modules", "").unwrap();
    assert!(summary.contains("Records of the module ReJSON-RL skipped: 1"), "{summary}");
    Ok(())
}

#[test]
fn a_signal_leaves_nothing_behind() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let mut command = larder(dir.path());
    command.args(["import", "-", "--to", "d"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    let (mut input, selections) = (child.stdin.take().unwrap(), b"\xfe\0".repeat(100_000));
    // This is more than a pipe holds, so the import is under way once it is written.
    input.write_all(&[b"REDIS0004", &selections[..]].concat())?;
    assert_eq!(dir.path().read_dir()?.count(), 1);
    assert!(Command::new("sh").arg("-c").arg(format!("kill {}", child.id())).status()?.success());
    while input.write_all(&selections).is_ok() {}
    assert_eq!(child.wait_with_output()?.stderr, b"larder: the import was stopped\n");
    assert_eq!(dir.path().read_dir()?.count(), 0);
    Ok(())
}
