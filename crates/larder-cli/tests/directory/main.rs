//! The program on a directory.

mod import;
mod kill;

use anyhow::Result;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

fn larder(dir: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_larder"));
    command.current_dir(dir).env_remove("LARDER_PASSWORD");
    command
}

/// What it printed if it succeeded, or else its message.
fn run(dir: &Path, arguments: &str, input: &str) -> Result<String, String> {
    let mut command = larder(dir);
    command.args(arguments.split_whitespace());
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    // It may have failed before it reads.
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn each_level_keeps_what_a_run_wrote_even_before_an_error() -> Result<()> {
    let dir = tempfile::tempdir()?;
    for level in ["every-write", "every-second", "snapshots"] {
        let arguments = format!("run - --dir d --durability {level}");
        assert!(run(dir.path(), &arguments, "INCR runs\nNONSENSE").unwrap_err().contains("line 2"));
    }
    assert_eq!(run(dir.path(), "--dir d", "GET runs").unwrap(), "\"3\"\n");
    Ok(())
}

#[test]
fn saving_needs_a_directory() -> Result<()> {
    let dir = tempfile::tempdir()?;
    assert!(run(dir.path(), "", "SAVE").unwrap_err().contains("--dir"));
    assert!(run(dir.path(), "--durability every-write", "").unwrap_err().contains("--dir"));
    let replies = run(dir.path(), "--dir d", "SET k v\nSAVE\nBGSAVE\nLASTSAVE").unwrap();
    assert!(replies.starts_with("OK\nOK\nBackground saving started\n(integer) "), "{replies}");
    assert!(run(dir.path(), "check d", "").unwrap().contains("Keys in the snapshot: 1\n"));
    Ok(())
}

#[test]
fn check_names_damage_and_salvage_copies_the_rest() -> Result<()> {
    let dir = tempfile::tempdir()?;
    run(dir.path(), "--dir d --durability every-write", "SET first 1\nSET second 2").unwrap();
    let log = dir.path().join("d/larder-00000000.log");
    let mut bytes = fs::read(&log)?;
    // Before the key come the record's head, the change's tag and the key's length.
    let record = bytes.windows(6).position(|key| key == b"second").unwrap() - 3;
    bytes[record + 3] ^= 1;
    fs::write(&log, &bytes)?;

    for arguments in ["check d", "--dir d"] {
        let message = run(dir.path(), arguments, "").unwrap_err();
        assert!(
            message.contains(&format!("larder-00000000.log\" is damaged at byte {record}:")),
            "{message}"
        );
    }
    assert!(
        run(dir.path(), "salvage d --to new", "")
            .unwrap()
            .contains(&format!("Lost: bytes {record} to {}", bytes.len()))
    );
    assert_eq!(run(dir.path(), "--dir new", "KEYS *").unwrap(), "1) \"first\"\n");
    assert!(run(dir.path(), "salvage d --to new", "").unwrap_err().contains("not empty"));
    assert_eq!(fs::read(&log)?, bytes);
    Ok(())
}

#[test]
fn bigkeys_fails_on_a_key_that_large() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let commands = format!("SET small v\nSET \"big\\x1b\" {}", "x".repeat(5_000));
    run(dir.path(), "--dir d", &commands).unwrap();
    let listed = run(dir.path(), "bigkeys d --fail-over 10kb", "").unwrap();
    assert!(listed.find("big") < listed.find("small") && !listed.contains('\x1b'), "{listed}");
    let message = run(dir.path(), "bigkeys d --top 0 --fail-over 4kb", "").unwrap_err();
    assert!(message.contains("big") && message.contains("4.00 KiB"), "{message}");
    Ok(())
}

#[test]
fn keys_in_namespaces_are_counted_listed_and_kept() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let db = larder_persist::Durable::open(dir.path().join("d"))?;
    db.store().namespace("room").namespace("team\x1b").string("map").set([0_u8; 5_000])?;
    db.close()?;
    run(dir.path(), "--dir d", "SET old v\nFLUSHDB\nSET new v\nSAVE").unwrap();
    assert!(run(dir.path(), "salvage d --to new", "").unwrap().contains("\": 2\n"));
    let report = run(dir.path(), "check new", "").unwrap();
    assert!(
        report.contains("Keys: 2\nKeys in namespaces: 1\nKeys in the snapshot: 2\n"),
        "{report}"
    );
    let message = run(dir.path(), "bigkeys new --fail-over 4kb", "").unwrap_err();
    assert!(message.contains(r#""map" in "room"/"team"#) && !message.contains('\x1b'), "{message}");
    Ok(())
}
