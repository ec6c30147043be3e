//! How a file starts and ends, and what to say of those that only look like a snapshot.

use super::input::Input;
use crate::error::{Error, ErrorKind, Result};
use std::io::Read;

const HEADER_BYTES: usize = 9;
/// That of Redis 8.8.
const LATEST_OF_REDIS: u32 = 14;
/// That of Valkey 9.0 and 9.1. Earlier releases write Redis's version 11.
const LATEST_OF_VALKEY: u32 = 80;
const FIRST_WITH_CHECKSUM: u32 = 5;
/// `redis-cli --rdb -` leaves the mark that ends a transfer, in hexadecimal digits, after the file.
const TRANSFER_MARK_BYTES: usize = 40;

/// The first bytes of compressed files, each with its program.
const COMPRESSIONS: [(&[u8], &str); 5] = [
    (b"\x1f\x8b", "gzip"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"\xfd7zXZ\0", "xz"),
    (b"BZh", "bzip2"),
    (b"\x04\x22\x4d\x18", "lz4"),
];

/// The two servers have given the same numbers to different things since they parted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Redis { version: u32 },
    Valkey,
}

pub(super) fn header(input: &mut Input<impl Read>) -> Result<Format> {
    let start = input.peek(HEADER_BYTES)?;
    let is_started =
        |magic: &[u8]| !start.is_empty() && magic.iter().zip(start).all(|(a, b)| a == b);
    if !is_started(b"REDIS") && !is_started(b"VALKEY") {
        return Err(foreign(start));
    }
    let header = input.array::<HEADER_BYTES>()?;
    let (name, digits) = header.split_at(if header.starts_with(b"REDIS") { 5 } else { 6 });
    if !digits.iter().all(u8::is_ascii_digit) {
        return Err(foreign(&header));
    }
    match (name, digits.iter().fold(0, |number, digit| 10 * number + u32::from(digit - b'0'))) {
        (b"REDIS", version @ 1..=LATEST_OF_REDIS) => Ok(Format::Redis { version }),
        (b"VALKEY", LATEST_OF_VALKEY) => Ok(Format::Valkey),
        (_, version) => Err(Error::new(
            ErrorKind::UnknownVersion,
            format_args!(
                "the file has the unknown RDB version {version}; Larder reads those up to \
                 {LATEST_OF_REDIS} (Redis 8.8) and {LATEST_OF_VALKEY} (Valkey 9.1)"
            ),
        )),
    }
}

fn foreign(start: &[u8]) -> Error {
    if is_command(start) {
        return append_only("this is an append-only file, which holds commands");
    }
    if start.starts_with(b"file ") {
        return append_only("this is the manifest of an append-only file");
    }
    let cause = match COMPRESSIONS.iter().find(|(magic, _)| start.starts_with(magic)) {
        Some((_, program)) => {
            format!("the file is compressed; import what `{program} -dc` makes of it")
        }
        None if start.is_empty() => "the file is empty".into(),
        None => "this is no RDB file, since it starts with neither REDIS nor VALKEY and a version"
            .into(),
    };
    Error::new(ErrorKind::NotRdb, cause)
}

/// Whether `bytes` start as a command does in an append-only file, or the time before one.
fn is_command(bytes: &[u8]) -> bool {
    matches!(bytes, [b'*', b'1'..=b'9', ..]) || bytes.starts_with(b"#TS:")
}

pub(super) fn append_only(finding: &str) -> Error {
    let advice = "let a server load it, and take a snapshot with `redis-cli --rdb`";
    Error::new(ErrorKind::AppendOnly, format_args!("{finding}; {advice}"))
}

/// Reads what follows the last record.
pub(super) fn trailer(input: &mut Input<impl Read>, format: Format) -> Result<()> {
    if !matches!(format, Format::Redis { version: ..FIRST_WITH_CHECKSUM }) {
        let (found, stated) = (input.checksum(), u64::from_le_bytes(input.array()?));
        // A server with `rdbchecksum no` writes zero.
        Error::unless(stated == found || stated == 0, "its checksum is wrong")?;
    }
    match input.peek(TRANSFER_MARK_BYTES + 1)? {
        [] => Ok(()),
        mark if mark.len() == TRANSFER_MARK_BYTES && mark.iter().all(u8::is_ascii_hexdigit) => {
            Ok(())
        }
        rest if is_command(rest) => {
            Err(append_only("this is an append-only file, with later writes after its snapshot"))
        }
        _ => Err(Error::damaged("it goes on after its end")),
    }
}
