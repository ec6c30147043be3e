//! Lists. Pops that block or look at several keys are in `pop`.

use crate::failure::{NO_SUCH_KEY, Outcome, Reword, SYNTAX, require};
use crate::number::{indexes, is_short_span, saturated, zero_as_unlimited};
use crate::table::Args;
use crate::{Command, Reply};
use larder::{End, ErrorKind, ListSearch, Scope, Txn};

pub(super) const ROWS: &[Command] = commands! { "list":
    "LPUSH" -3 [Write] One, direct(push, End::Front) "key item [item ...]" "Adds items at the front." "List::push_front List::push_front_many";
    "RPUSH" -3 [Write] One, direct(push, End::Back) "key item [item ...]" "Adds items at the back." "List::push_back List::push_back_many";
    "LPUSHX" -3 [Write] One, direct(push_if_present, End::Front) "key item [item ...]" "Adds items at the front of a list that exists." "List::push_many_if_present";
    "RPUSHX" -3 [Write] One, direct(push_if_present, End::Back) "key item [item ...]" "Adds items at the back of a list that exists." "List::push_many_if_present";
    "LPOP" -2 [Write] One, direct(pop, End::Front) "key [count]" "Removes items from the front." "List::pop_front List::pop_front_many";
    "RPOP" -2 [Write] One, direct(pop, End::Back) "key [count]" "Removes items from the back." "List::pop_back List::pop_back_many";
    "LLEN" 2 [Read] One, direct(len) "key" "Counts the items." "List::len";
    "LINDEX" 3 [Read] One, direct(get) "key index" "Gives the item at an index." "List::get";
    "LRANGE" 4 [Read; Ranks] One, direct(range) "key start stop" "Gives the items between two indexes." "List::range";
    "LSET" 4 [Write] One, direct(set) "key index item" "Replaces the item at an index." "List::set";
    "LTRIM" 4 [Write] One, direct(trim) "key start stop" "Keeps only the items between two indexes." "List::trim";
    "LREM" 4 [Write] One, direct(remove) "key count item" "Removes equal items." "List::remove_with";
    "LINSERT" 5 [Write] One, atomic(insert) "key BEFORE|AFTER pivot item" "Puts an item next to another." "List::insert_before List::insert_after";
    "LPOS" -3 [Read; Part] One, direct(positions) "key item [RANK rank] [COUNT count] [MAXLEN len]" "Finds the indexes of equal items." "List::positions";
};

fn push(db: &impl Scope, mut args: Args<'_>, end: End) -> Outcome {
    let list = db.list(args.bytes()?);
    let len = match (end, args.rest()) {
        (End::Front, [item]) => list.push_front(item),
        (End::Back, [item]) => list.push_back(item),
        (End::Front, items) => list.push_front_many(items),
        (End::Back, items) => list.push_back_many(items),
    };
    Ok(len?.into())
}

fn push_if_present(db: &impl Scope, mut args: Args<'_>, end: End) -> Outcome {
    Ok(db.list(args.bytes()?).push_many_if_present(end, args.rest())?.into())
}

fn pop(db: &impl Scope, mut args: Args<'_>, end: End) -> Outcome {
    let list = db.list(args.bytes()?);
    if args.len() > 1 {
        return Err(args.wrong_arity());
    }
    let items = match (end, args.last(Args::count)?) {
        (End::Front, None) => return Ok(list.pop_front()?.into()),
        (End::Back, None) => return Ok(list.pop_back()?.into()),
        (_, Some(0)) => {
            return Ok(Reply::or_nil_array((!list.is_empty()?).then(Vec::<Reply>::new)));
        }
        (End::Front, Some(count)) => list.pop_front_many(count)?,
        (End::Back, Some(count)) => list.pop_back_many(count)?,
    };
    Ok(Reply::or_nil_array(Some(items).filter(|items| !items.is_empty())))
}

fn len(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.list(args.bytes()?).len()?.into())
}

fn get(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let list = db.list(args.bytes()?);
    match args.integer() {
        Err(_) if list.is_empty()? => Ok(Reply::Nil),
        index => Ok(list.get(index?)?.into()),
    }
}

fn range(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (key, start, stop) = (args.bytes()?, args.integer()?, args.integer()?);
    let list = db.list(key);
    if !is_short_span(start, stop) {
        args.budget.check_ahead(db, key, |budget| {
            list.read(|items| {
                let span = indexes(start, stop, items.len());
                budget.spend_elements(span.map_while(|at| items.get(at)).map(<[u8]>::len))
            })
        })?;
    }
    Ok(list.range(start..=stop)?.into())
}

fn set(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let list = db.list(args.bytes()?);
    let index = args.integer().after(|| require(!list.is_empty()?, NO_SUCH_KEY))?;
    let old = list.set(index, args.bytes()?).on(ErrorKind::NotFound, NO_SUCH_KEY);
    old.on(ErrorKind::OutOfRange, "ERR index out of range").map(|_| Reply::ok())
}

fn trim(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    db.list(args.bytes()?).trim(args.integer()?..=args.integer()?)?;
    Ok(Reply::ok())
}

/// A search from the front, or from the back if `number` is negative, and the size of `number`.
fn directed(number: i64) -> (ListSearch, usize) {
    let end = if number < 0 { End::Back } else { End::Front };
    (ListSearch::new().starting_at(end), saturated(number.unsigned_abs()))
}

fn remove(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (list, (search, count)) = (db.list(args.bytes()?), directed(args.negatable()?));
    Ok(list.remove_with(args.bytes()?, search.limit(zero_as_unlimited(count)))?.into())
}

fn insert(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    let list = tx.list(args.bytes()?);
    let len = match args.one_of(&[("BEFORE", End::Front), ("AFTER", End::Back)])? {
        End::Front => list.insert_before(args.bytes()?, args.bytes()?)?,
        End::Back => list.insert_after(args.bytes()?, args.bytes()?)?,
    };
    Ok(match len {
        Some(len) => len.into(),
        None => Reply::Integer(if list.is_empty()? { 0 } else { -1 }),
    })
}

fn positions(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (list, item) = (db.list(args.bytes()?), args.bytes()?);
    let (mut rank, mut count, mut within) = (1, None, 0);
    while let Some(keyword) = args.keyword() {
        match &*keyword {
            b"RANK" => rank = args.negatable()?,
            b"COUNT" => count = Some(args.at_least(0, "ERR COUNT can't be negative")?),
            b"MAXLEN" => within = args.at_least(0, "ERR MAXLEN can't be negative")?,
            _ => return Err(SYNTAX),
        }
        require(
            rank != 0,
            "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... \
             or use negative to start from the end of the list",
        )?;
    }
    let (search, nth) = directed(rank);
    let search = search.skip(nth - 1).limit(args.budget.clip(count.map_or(1, zero_as_unlimited)));
    let mut found = list.positions(item, search.within(zero_as_unlimited(within)))?;
    Ok(if count.is_some() { found.into() } else { found.pop().into() })
}
