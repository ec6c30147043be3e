//! The ways that commands write a stream id.

use crate::failure::Outcome;
use crate::number::parse_unsigned;
use crate::table::Args;
use larder::StreamId;
use std::ops::RangeInclusive;

pub(super) const INVALID_ID: &str = "ERR Invalid stream ID specified as stream command argument";

/// `5-3`, or `5` with the given `sequence`.
fn numeric(text: &[u8], sequence: u64) -> Outcome<StreamId> {
    let mut parts = text.splitn(2, |&byte| byte == b'-').map(parse_unsigned);
    let parts = parts.next().flatten().zip(parts.next().unwrap_or(Some(sequence)));
    parts.map(|(millis, sequence)| StreamId::new(millis, sequence)).ok_or(INVALID_ID.into())
}

pub(super) fn exact(text: &[u8]) -> Outcome<StreamId> {
    numeric(text, 0)
}

pub(super) fn all_exact(texts: &[&[u8]]) -> Outcome<Vec<StreamId>> {
    texts.iter().map(|text| exact(text)).collect()
}

/// Like `numeric`, or `-` or `+` for the least or greatest id.
pub(super) fn or_extreme(text: &[u8], sequence: u64) -> Outcome<StreamId> {
    match text {
        b"-" => Ok(StreamId::MIN),
        b"+" => Ok(StreamId::MAX),
        _ => numeric(text, sequence),
    }
}

/// The first id of a range, which a `(` excludes.
pub(super) fn start(text: &[u8]) -> Outcome<StreamId> {
    match text {
        [b'(', id @ ..] => {
            numeric(id, 0)?.successor().ok_or("ERR invalid start ID for the interval".into())
        }
        _ => or_extreme(text, 0),
    }
}

/// The last id of a range, which a `(` excludes.
pub(super) fn end(text: &[u8]) -> Outcome<StreamId> {
    match text {
        [b'(', id @ ..] => {
            numeric(id, u64::MAX)?.predecessor().ok_or("ERR invalid end ID for the interval".into())
        }
        _ => or_extreme(text, u64::MAX),
    }
}

pub(super) fn range(args: &mut Args<'_>) -> Outcome<RangeInclusive<StreamId>> {
    Ok(start(args.bytes()?)?..=end(args.bytes()?)?)
}
