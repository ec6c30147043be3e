//! HyperLogLogs.

use crate::failure::{Outcome, Reword};
use crate::table::Args;
use crate::{Command, Reply};
use larder::{ErrorKind, Scope};

pub(super) const ROWS: &[Command] = commands! { "hyperloglog":
    "PFADD" -2 [Write] One, direct(add) "key [item ...]" "Adds items to a HyperLogLog." "Hll::add_many";
    "PFCOUNT" -2 [Read; Part] Range(1, -1, 1), direct(count) "key [key ...]" "Estimates how many distinct items were added." "Hll::count Hll::count_union";
    "PFMERGE" -2 [Write; StoresFirst] Range(1, -1, 1), direct(merge) "destination [key ...]" "Merges HyperLogLogs into one." "Hll::merge_from";
};

fn reply(result: larder::Result<impl Into<Reply>>) -> Outcome {
    let result =
        result.on(ErrorKind::Parse, "WRONGTYPE Key is not a valid HyperLogLog string value.");
    result.on(ErrorKind::Corrupt, "INVALIDOBJ Corrupted HLL object detected").map(Into::into)
}

fn add(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    reply(db.hll(args.bytes()?).add_many(args.rest()))
}

fn count(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let hll = db.hll(args.bytes()?);
    reply(if args.is_empty() { hll.count() } else { hll.count_union(args.rest()) })
}

fn merge(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    reply(db.hll(args.bytes()?).merge_from(args.rest()))
}
