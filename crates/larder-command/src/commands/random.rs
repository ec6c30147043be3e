//! `HRANDFIELD`, `ZRANDMEMBER` and `SRANDMEMBER`.

use super::names;
use crate::Reply;
use crate::failure::{Outcome, require};
use crate::number::saturated;
use crate::table::Args;
use larder::{Blob, Scope};

/// The picks that `count` asks of `$handle`: different ones, or if it is negative, independent ones.
macro_rules! picks {
    ($handle:expr, $count:expr, $budget:expr) => {
        match ($count < 0, saturated($count.unsigned_abs())) {
            (true, count) => match $budget.check_count(count) {
                Err(failure) if !$handle.is_empty()? => Err(failure),
                Err(_) => Ok(Vec::new()),
                Ok(()) => Ok($handle.random_with_repeats(count)?),
            },
            (false, count) => Ok($handle.random_many($budget.clip(count))?),
        }
    };
}

/// Reads a count and perhaps `keyword`, which asks for whole pairs.
fn pairs<T: Into<Reply>>(
    mut args: Args<'_>,
    keyword: &str,
    pick: impl FnOnce(i64) -> Outcome<Vec<(Blob, T)>>,
) -> Outcome {
    if args.is_empty() {
        return Ok(pick(1)?.pop().map(|(name, _)| name).into());
    }
    let (count, whole) = (args.negatable()?, args.accept(keyword));
    args.end()?;
    require(!whole || count.abs() <= i64::MAX / 2, "ERR value is out of range")?;
    Ok(if whole { args.paired(pick(count)?) } else { names(pick(count)?) })
}

pub(super) fn hash(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let hash = db.hash(args.bytes()?);
    pairs(args, "WITHVALUES", |count| picks!(hash, count, args.budget))
}

pub(super) fn zset(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let zset = db.zset(args.bytes()?);
    pairs(args, "WITHSCORES", |count| picks!(zset, count, args.budget))
}

pub(super) fn set(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let set = db.set(args.bytes()?);
    Ok(match args.last(Args::negatable)? {
        Some(count) => picks!(set, count, args.budget)?.into(),
        None => set.random()?.into(),
    })
}
