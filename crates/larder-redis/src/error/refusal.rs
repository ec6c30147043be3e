//! The kind of an error reply.

use super::ErrorKind;

/// `ERR` says nothing, so its text decides. The first match counts.
const PHRASES: &[(&str, ErrorKind)] = &[
    ("ACL failure in script", ErrorKind::Denied),
    ("The user executing the script can't", ErrorKind::Denied),
    ("while the cluster is down", ErrorKind::Unavailable),
    ("access a slot not served", ErrorKind::Unavailable),
    ("command called from", ErrorKind::Unsupported),
    ("is not supported: Larder has no", ErrorKind::Unsupported),
    ("the reply nests too deeply", ErrorKind::TooLarge),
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

/// The refusal inside one that only passes it on: that of `EXEC`, or of a script before Redis 7.
pub(super) fn unwrapped(text: &str) -> Option<&str> {
    let inner =
        text.strip_prefix("EXECABORT Transaction discarded because of: ").or_else(|| {
            let (_, mut rest) = text.strip_prefix("ERR Error running script")?.split_once("): ")?;
            while let Some(line) = rest.strip_prefix("@user_script:") {
                rest = line.trim_start().split_once(": ")?.1;
            }
            Some(rest)
        })?;
    let inner = inner.trim_start_matches('-').trim_end();
    let (code, _) = inner.split_once(' ')?;
    code.bytes().all(|byte| byte.is_ascii_uppercase()).then_some(inner)
}

pub(super) fn kind_of(text: &str) -> ErrorKind {
    let (code, detail) = text.split_once(' ').unwrap_or((text, ""));
    match code {
        "WRONGTYPE" if detail.contains("HyperLogLog") => ErrorKind::Parse,
        "WRONGTYPE" => ErrorKind::WrongType,
        // Valkey quotes the missing centre of a search, which may itself hold any phrase.
        "ERR" if detail.starts_with("member ") => ErrorKind::NotFound,
        "OOM" => ErrorKind::OutOfMemory,
        "NOAUTH" | "NOPERM" | "WRONGPASS" => ErrorKind::Denied,
        // The last step of an atomic migration.
        "TRYAGAIN" if detail.starts_with("Slot is being trimmed") => ErrorKind::Migrating,
        "BUSY" | "CLUSTERDOWN" | "LOADING" | "MASTERDOWN" | "NOREPLICAS" | "TRYAGAIN" => {
            ErrorKind::Unavailable
        }
        "MISCONF" | "READONLY" => ErrorKind::ReadOnly,
        "CROSSSLOT" => ErrorKind::InvalidArgument,
        "UNBLOCKED" if detail.contains("no longer exists") => ErrorKind::NotFound,
        "NOGROUP" => ErrorKind::NotFound,
        "BUSYGROUP" => ErrorKind::AlreadyExists,
        "INVALIDOBJ" => ErrorKind::Corrupt,
        // The rest of this one repeats the caller's words.
        "ERR" if detail.starts_with("unknown command") => ErrorKind::Unsupported,
        "ERR" if detail.starts_with("unknown subcommand") => ErrorKind::Unsupported,
        "ERR" => PHRASES
            .iter()
            .find(|(phrase, _)| detail.contains(phrase))
            .map_or(ErrorKind::Other, |&(_, kind)| kind),
        _ => ErrorKind::Other,
    }
}
