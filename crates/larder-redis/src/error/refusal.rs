//! The kind of an error reply.

use super::ErrorKind;

/// `ERR` says nothing, so its text decides. The first match counts.
const PHRASES: &[(&str, ErrorKind)] = &[
    ("bit offset is not", ErrorKind::OutOfRange),
    ("not an integer", ErrorKind::Parse),
    ("not a valid float", ErrorKind::Parse),
    ("hash value is not a float", ErrorKind::Parse),
    ("would overflow", ErrorKind::Overflow),
    ("NaN", ErrorKind::NotANumber),
    ("no such key", ErrorKind::NotFound),
    ("could not decode requested zset member", ErrorKind::NotFound),
    ("requires the key to exist", ErrorKind::NotFound),
    ("The ID specified in XADD", ErrorKind::OutOfRange),
    ("Invalid bitfield type", ErrorKind::InvalidArgument),
    ("objects are the same", ErrorKind::InvalidArgument),
    ("out of range", ErrorKind::OutOfRange),
    ("invalid longitude", ErrorKind::OutOfRange),
    ("exceeds maximum allowed size", ErrorKind::TooLarge),
    ("invalid expire time", ErrorKind::InvalidArgument),
    ("syntax error", ErrorKind::InvalidArgument),
    ("wrong number of arguments", ErrorKind::InvalidArgument),
];

pub(super) fn kind_of(text: &str) -> ErrorKind {
    let (code, detail) = text.split_once(' ').unwrap_or((text, ""));
    match code {
        "WRONGTYPE" if detail.contains("HyperLogLog") => ErrorKind::Parse,
        "WRONGTYPE" => ErrorKind::WrongType,
        // Valkey quotes the missing centre of a search, which may itself hold any phrase.
        "ERR" if detail.starts_with("member ") => ErrorKind::NotFound,
        "OOM" => ErrorKind::OutOfMemory,
        "NOAUTH" | "NOPERM" | "WRONGPASS" => ErrorKind::Denied,
        "BUSY" | "CLUSTERDOWN" | "LOADING" | "MASTERDOWN" | "NOREPLICAS" | "TRYAGAIN" => {
            ErrorKind::Unavailable
        }
        "MISCONF" | "READONLY" => ErrorKind::ReadOnly,
        "CROSSSLOT" => ErrorKind::InvalidArgument,
        "NOGROUP" => ErrorKind::NotFound,
        "BUSYGROUP" => ErrorKind::AlreadyExists,
        "INVALIDOBJ" => ErrorKind::Corrupt,
        // The rest of this one repeats the caller's words.
        "ERR" if detail.starts_with("unknown command") => ErrorKind::Unsupported,
        "ERR" => PHRASES
            .iter()
            .find(|(phrase, _)| detail.contains(phrase))
            .map_or(ErrorKind::Other, |&(_, kind)| kind),
        _ => ErrorKind::Other,
    }
}
