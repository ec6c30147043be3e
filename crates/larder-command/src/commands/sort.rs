//! `SORT`, which joins a list or set with the keys that its patterns name.

use crate::budget::Budget;
use crate::failure::{Outcome, SYNTAX};
use crate::number::{clamped, parse_float};
use crate::table::Args;
use crate::{Command, Flag, Reply};
use larder::{Blob, ErrorKind, Kind, Txn};
use std::cmp::Ordering;

pub(super) const ROWS: &[Command] = commands! { "generic":
    "SORT" -2 [Write; StoresLast] Sorting, atomic(sort) "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA] [STORE destination]"
        "Sorts a list or either kind of set." "" "ALPHA compares bytes, whatever the locale.";
    "SORT_RO" -2 [Read; Unbounded] Sorting, atomic(sort) "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA]" "SORT without STORE." "";
};

#[derive(Default)]
struct Options<'a> {
    by: Option<&'a [u8]>,
    /// A `BY` that is the same for every item leaves them in their own order.
    unsorted: bool,
    gets: Vec<&'a [u8]>,
    limit: Option<(i64, i64)>,
    descending: bool,
    alphabetic: bool,
    target: Option<&'a [u8]>,
}

fn options(mut args: Args<'_>) -> Outcome<Options<'_>> {
    let mut options = Options::default();
    while let Some(keyword) = args.keyword() {
        match &*keyword {
            b"ASC" => options.descending = false,
            b"DESC" => options.descending = true,
            b"ALPHA" => options.alphabetic = true,
            b"LIMIT" if args.len() >= 2 => options.limit = Some((args.integer()?, args.integer()?)),
            b"STORE" if args.command.has(Flag::Write) => options.target = Some(args.bytes()?),
            b"BY" => options.unsorted |= !options.by.insert(args.bytes()?).contains(&b'*'),
            b"GET" => options.gets.push(args.bytes()?),
            _ => return Err(SYNTAX),
        }
    }
    Ok(options)
}

/// What `pattern` names for `item`: itself for `#`, a string for `a:*`, or a field for `a:*->f`.
fn look_up(tx: &Txn<'_>, pattern: &[u8], item: &Blob, budget: Budget) -> Outcome<Option<Blob>> {
    let Some(star) = pattern.iter().position(|&byte| byte == b'*') else {
        return Ok((pattern == b"#").then(|| item.clone()));
    };
    let (before, after) = (&pattern[..star], &pattern[star + 1..]);
    let arrow = after.windows(2).position(|pair| pair == b"->").filter(|at| at + 2 < after.len());
    let key = [before, item, &after[..arrow.unwrap_or(after.len())]].concat();
    let value = match arrow {
        Some(arrow) => tx.hash(key).get(&after[arrow + 2..]),
        None => {
            budget.check_strings(tx, &[&key])?;
            tx.string(key).get()
        }
    };
    match value {
        Err(error) if error.kind() == ErrorKind::WrongType => Ok(None),
        value => Ok(value?),
    }
}

#[derive(PartialEq, PartialOrd)]
enum Weight {
    Number(f64),
    Text(Option<Blob>),
}

fn sorted(
    tx: &Txn<'_>,
    items: Vec<Blob>,
    options: &Options<'_>,
    mut budget: Budget,
) -> Outcome<Vec<Blob>> {
    let weigh = |item: Blob| {
        let text = look_up(tx, options.by.unwrap_or(b"#"), &item, budget)?;
        // What `BY` finds is kept until the end, and a sparse string is written out for each item.
        let kept = text.as_ref().filter(|_| options.alphabetic && options.by.is_some());
        budget.spend(kept.map_or(0, |text| text.len()))?;
        let weight = match text {
            text if options.alphabetic => Weight::Text(text),
            text => {
                let number = text.map_or(Some(0.0), |text| parse_float(&text));
                Weight::Number(
                    number.ok_or("ERR One or more scores can't be converted into double")?,
                )
            }
        };
        Ok((weight, item))
    };
    let mut weighed = items.into_iter().map(weigh).collect::<Outcome<Vec<_>>>()?;
    weighed.sort_by(|left, right| {
        // Equal numbers go by their items, and equal texts stay as they were.
        let order =
            if options.alphabetic { left.0.partial_cmp(&right.0) } else { left.partial_cmp(right) };
        let order = order.unwrap_or(Ordering::Equal);
        if options.descending { order.reverse() } else { order }
    });
    Ok(weighed.into_iter().map(|(_, item)| item).collect())
}

fn sort(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    let (key, options) = (args.bytes()?, options(args)?);
    let mut items = match tx.key(key).kind()? {
        Some(Kind::Set) => {
            // A set has no order of its own, and what is stored should not depend on a hash seed.
            let mut members = tx.set(key).members()?;
            members.sort_unstable();
            members
        }
        Some(Kind::Zset) => tx.zset(key).range(..)?.into_iter().map(|(member, _)| member).collect(),
        _ => tx.list(key).range(..)?,
    };
    if !options.unsorted {
        items = sorted(tx, items, &options, *args.budget)?;
    } else if options.descending {
        items.reverse();
    }

    let (offset, count) = options.limit.unwrap_or((0, -1));
    let page = items.iter().skip(clamped(offset)).take(if count < 0 {
        usize::MAX
    } else {
        clamped(count)
    });
    let gets = if options.gets.is_empty() { &[&b"#"[..]][..] } else { &options.gets };
    let mut budget = *args.budget;
    budget.check_count(page.len().saturating_mul(gets.len()))?;
    let mut values = Vec::new();
    for (item, pattern) in page.flat_map(|item| gets.iter().map(move |pattern| (item, pattern))) {
        let value = look_up(tx, pattern, item, budget)?;
        budget.spend_elements([value.as_ref().map_or(0, |value| value.len())])?;
        values.push(value);
    }
    let Some(target) = options.target.map(|target| tx.list(target)) else {
        return Ok(Reply::array(values));
    };
    let len = target.key().notify_as("sortstore", || {
        target.delete()?;
        target.push_back_many(values.into_iter().map(Option::unwrap_or_default))
    });
    Ok(len?.into())
}
