//! Sorted sets: unions, intersections and differences.

use crate::commands::names;
use crate::commands::set::{Algebra, counting_limit};
use crate::failure::{Outcome, Reword, SYNTAX};
use crate::number::clamped;
use crate::table::Args;
use crate::{Command, Flag, Reply};
use larder::{Aggregate, CombineOptions, Scope};

pub(crate) const ROWS: &[Command] = commands! { "sorted-set":
    "ZUNION" -3 [Read; Whole] Counted(1), direct(combine, Algebra::Union) "numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT] [WITHSCORES]" "Gives the members that any of the sets has." "Zset::union_with";
    "ZINTER" -3 [Read; Part] Counted(1), direct(combine, Algebra::Intersection) "numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT] [WITHSCORES]" "Gives the members that all the sets have." "Zset::intersection_with";
    "ZDIFF" -3 [Read; Part] Counted(1), direct(combine, Algebra::Difference) "numkeys key [key ...] [WITHSCORES]" "Gives the members that only the first set has." "Zset::difference";
    "ZUNIONSTORE" -4 [Write; StoresFirst] StoredAndCounted, direct(store, Algebra::Union) "destination numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT]" "Stores a union." "Zset::store_union_with";
    "ZINTERSTORE" -4 [Write; StoresFirst] StoredAndCounted, direct(store, Algebra::Intersection) "destination numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT]" "Stores an intersection." "Zset::store_intersection_with";
    "ZDIFFSTORE" -4 [Write; StoresFirst] StoredAndCounted, direct(store, Algebra::Difference) "destination numkeys key [key ...]" "Stores a difference." "Zset::store_difference";
    "ZINTERCARD" -3 [Read; Part] Counted(1), direct(count_intersection) "numkeys key [key ...] [LIMIT limit]" "Counts an intersection." "Zset::count_intersection_up_to";
};

const AGGREGATES: [(&str, Aggregate); 4] = [
    ("SUM", Aggregate::Sum),
    ("MIN", Aggregate::Min),
    ("MAX", Aggregate::Max),
    ("COUNT", Aggregate::Count),
];

/// Reads a count and that many keys, at least one.
fn sources<'a>(args: &mut Args<'a>) -> Outcome<&'a [&'a [u8]]> {
    match clamped(args.integer()?) {
        0 => Err(format!(
            "ERR at least 1 input key is needed for '{}' command",
            args.command.lower_name()
        )
        .into()),
        count => args.take(count).ok_or(SYNTAX),
    }
}

/// Fails if one of `keys` is neither kind of set.
fn check_types(db: &impl Scope, keys: &[&[u8]]) -> larder::Result<usize> {
    db.zset(keys[0]).count_intersection_up_to(&keys[1..], 1)
}

/// Reads the options for `count` sets, and says whether scores are wanted.
fn options(mut args: Args<'_>, algebra: Algebra, count: usize) -> Outcome<(CombineOptions, bool)> {
    let (mut options, mut with_scores) = (CombineOptions::new(), false);
    let scores = algebra != Algebra::Difference;
    while let Some(keyword) = args.keyword() {
        match &*keyword {
            b"WEIGHTS" if scores && args.len() >= count => {
                let weights = (0..count).map(|_| args.float_or("ERR weight value is not a float"));
                options = options.weights(weights.collect::<Outcome<Vec<_>>>()?);
            }
            b"AGGREGATE" if scores => options = options.aggregate(args.one_of(&AGGREGATES)?),
            b"WITHSCORES" if !args.command.has(Flag::Write) => with_scores = true,
            _ => return Err(SYNTAX),
        }
    }
    Ok((options, with_scores))
}

fn combine(db: &impl Scope, mut args: Args<'_>, algebra: Algebra) -> Outcome {
    let keys = sources(&mut args)?;
    let (options, with_scores) =
        options(args, algebra, keys.len()).after(|| check_types(db, keys))?;
    let (first, others) = (db.zset(keys[0]), &keys[1..]);
    let members = match algebra {
        Algebra::Union => first.union_with(others, options)?,
        Algebra::Intersection => first.intersection_with(others, options)?,
        Algebra::Difference => first.difference(others)?,
    };
    Ok(if with_scores { args.paired(members) } else { names(members) })
}

fn store(db: &impl Scope, mut args: Args<'_>, algebra: Algebra) -> Outcome {
    let (target, keys) = (db.zset(args.bytes()?), sources(&mut args)?);
    let (options, _) = options(args, algebra, keys.len()).after(|| check_types(db, keys))?;
    Ok(Reply::from(match algebra {
        Algebra::Union => target.store_union_with(keys, options)?,
        Algebra::Intersection => target.store_intersection_with(keys, options)?,
        Algebra::Difference => target.store_difference(keys)?,
    }))
}

fn count_intersection(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let keys = sources(&mut args)?;
    let limit = counting_limit(args).after(|| check_types(db, keys))?;
    Ok(db.zset(keys[0]).count_intersection_up_to(&keys[1..], limit)?.into())
}
