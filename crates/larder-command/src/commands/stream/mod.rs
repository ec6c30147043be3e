//! Streams: adding, listing and removing entries.

pub(super) mod claim;
pub(super) mod group;
mod id;
pub(super) mod info;
pub(super) mod read;
mod trim;

use super::zset::Side;
use crate::budget::Budget;
use crate::failure::{NO_SUCH_KEY, Outcome, Reword, SYNTAX, require};
use crate::number::{FEW_ELEMENTS, clamped, parse_unsigned};
use crate::table::Args;
use crate::{Command, Reply};
use larder::{
    ErrorKind, References, Removal, Scope, StreamAddOptions, StreamEntry, StreamHistory, StreamId,
    Txn,
};
use std::ops::RangeBounds;
use trim::TrimOptions;

pub(super) const ROWS: &[Command] = commands! { "stream":
    "XADD" -5 [Write] One, direct(add) "key [NOMKSTREAM] [KEEPREF|DELREF|ACKED] [MAXLEN|MINID [=|~] threshold [LIMIT count]] *|id field value [field value ...]"
        "Adds an entry." "Stream::add_with" "Has no IDMP or IDMPAUTO. With `~`, it may keep more or fewer entries than Redis.";
    "XTRIM" -4 [Write] One, direct(trim) "key MAXLEN|MINID [=|~] threshold [LIMIT count] [KEEPREF|DELREF|ACKED]" "Removes the oldest entries." "Stream::trim"
        "With `~`, it may keep more or fewer entries than Redis.";
    "XLEN" 2 [Read] One, direct(len) "key" "Counts the entries." "Stream::len";
    "XRANGE" -4 [Read; Part] One, direct(range, Side::Min) "key start end [COUNT count]" "Gives the entries between two ids." "Stream::range";
    "XREVRANGE" -4 [Read; Part] One, direct(range, Side::Max) "key end start [COUNT count]" "Gives the entries between two ids, newest first." "Stream::rev_range";
    "XDEL" -3 [Write] One, direct(remove) "key id [id ...]" "Removes entries." "Stream::remove_many";
    "XDELEX" -5 [Write] One, direct(remove_with) "key [KEEPREF|DELREF|ACKED] IDS numids id [id ...]" "Removes entries, with a rule for pending ones." "Stream::remove_many_with";
    "XACK" -4 [Write] One, direct(ack) "key group id [id ...]" "Marks entries as done." "ConsumerGroup::ack_many";
    "XACKDEL" -6 [Write] One, direct(ack_and_remove) "key group [KEEPREF|DELREF|ACKED] IDS numids id [id ...]" "Marks entries as done and removes them." "ConsumerGroup::ack_and_remove";
    "XSETID" -3 [Write] One, atomic(set_history) "key last-id [ENTRIESADDED count] [MAXDELETEDID id]" "Sets the id that new entries must follow." "Stream::set_history";
};

const REFERENCES: [(&str, References); 3] =
    [("KEEPREF", References::Keep), ("DELREF", References::Remove), ("ACKED", References::Respect)];

fn fields(entry: &StreamEntry) -> Reply {
    Reply::array(entry.fields().flat_map(<[_; 2]>::from))
}

impl From<StreamEntry> for Reply {
    fn from(entry: StreamEntry) -> Self {
        (entry.id, fields(&entry)).into()
    }
}

fn add_options(args: &mut Args<'_>) -> Outcome<StreamAddOptions> {
    let (mut options, mut trim) = (StreamAddOptions::new(), TrimOptions::default());
    loop {
        if args.accept("NOMKSTREAM") {
            options = options.existing_only();
        } else if !trim.read(args)? {
            break;
        }
    }
    let mut is_zero = false;
    options = match args.optional() {
        None | Some(b"*") => options,
        Some([millis @ .., b'-', b'*']) => {
            options.id_millis(parse_unsigned(millis).ok_or(id::INVALID_ID)?)
        }
        Some(text) => options.id(id::exact(text).inspect(|&id| is_zero = id == StreamId::MIN)?),
    };
    let options = trim.finish(false)?.map_or(options, |trim| options.trim(trim));
    if args.is_empty() || !args.len().is_multiple_of(2) {
        return Err(args.wrong_arity());
    }
    require(!is_zero, "ERR The ID specified in XADD must be greater than 0-0")?;
    Ok(options)
}

fn add(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (stream, options) = (db.stream(args.bytes()?), add_options(&mut args)?);
    match stream.add_with(args.pairs()?, options) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Reply::Nil),
        added => added
            .on(
                ErrorKind::OutOfRange,
                "ERR The ID specified in XADD is equal or smaller than the target stream top item",
            )
            .on(
                ErrorKind::Overflow,
                "ERR The stream has exhausted the last possible ID, unable to add more items",
            )
            .map(Reply::from),
    }
}

fn trim(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (stream, mut options) = (db.stream(args.bytes()?), TrimOptions::default());
    while options.read(&mut args)? {}
    args.end()?;
    Ok(stream.trim(options.finish(true)?.ok_or(SYNTAX)?)?.into())
}

fn len(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.stream(args.bytes()?).len()?.into())
}

/// Refuses, before they are copied, the `limit` entries at `side` of `ids` if they do not fit.
fn check_entries(
    db: &impl Scope,
    key: &[u8],
    ids: impl RangeBounds<StreamId>,
    limit: usize,
    side: Side,
    budget: Budget,
) -> Outcome<()> {
    if limit <= FEW_ELEMENTS {
        return Ok(());
    }
    budget.check_ahead(db, key, |budget| {
        db.stream(key).read(|entries| {
            Some(match side {
                Side::Min => {
                    entries.range(ids).take(limit).try_for_each(|entry| spend(budget, entry.1))
                }
                Side::Max => {
                    entries.rev_range(ids).take(limit).try_for_each(|entry| spend(budget, entry.1))
                }
            })
        })
    })
}

/// Spends what an entry with `fields` takes, but for its id.
fn spend<'a>(
    budget: &mut Budget,
    fields: impl Iterator<Item = (&'a [u8], &'a [u8])>,
) -> Outcome<()> {
    budget.spend_elements(fields.flat_map(|(name, value)| [name.len(), value.len()]))
}

fn range(db: &impl Scope, mut args: Args<'_>, side: Side) -> Outcome {
    let (key, first, second) = (args.bytes()?, args.bytes()?, args.bytes()?);
    let (start, end) = if side == Side::Min { (first, second) } else { (second, first) };
    let (ids, mut limit) = (id::start(start)?..=id::end(end)?, usize::MAX);
    while !args.is_empty() {
        require(args.accept("COUNT"), SYNTAX)?;
        limit = clamped(args.integer()?);
    }
    check_entries(db, key, ids.clone(), limit, side, *args.budget)?;
    let stream = db.stream(key);
    let entries =
        if side == Side::Min { stream.range(ids, limit)? } else { stream.rev_range(ids, limit)? };
    Ok(if limit == 0 && stream.exists()? { Reply::NilArray } else { entries.into() })
}

/// Parses `texts`. Redis finds no fault in them if there is nothing to look them up in.
fn ids_in<T>(
    texts: &[&[u8]],
    holder: impl FnOnce() -> larder::Result<Option<T>>,
) -> Outcome<Vec<StreamId>> {
    match id::all_exact(texts) {
        Err(_) if holder()?.is_none() => Ok(vec![StreamId::MIN; texts.len()]),
        ids => ids,
    }
}

fn remove(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let stream = db.stream(args.bytes()?);
    Ok(stream.remove_many(ids_in(args.rest(), || stream.info())?)?.into())
}

fn ack(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let group = db.stream(args.bytes()?).group(args.bytes()?);
    Ok(group.ack_many(ids_in(args.rest(), || group.info())?)?.into())
}

fn removal_options<'a>(mut args: Args<'a>) -> Outcome<(&'a [&'a [u8]], References)> {
    let (mut ids, mut references) = (None, None);
    while !args.is_empty() {
        if args.len() >= 2 && args.accept("IDS") {
            let count = args.at_least(1, "ERR Number of IDs must be a positive integer")?;
            ids = Some(
                args.take(count)
                    .ok_or("ERR The `numids` parameter must match the number of arguments")?,
            );
        } else {
            require(references.replace(args.one_of(&REFERENCES)?).is_none(), SYNTAX)?;
        }
    }
    Ok((ids.ok_or("ERR IDS option is required")?, references.unwrap_or(References::Keep)))
}

fn removals(removals: Vec<Removal>) -> Reply {
    Reply::array(removals.into_iter().map(|removal| match removal {
        Removal::Removed => 1_i64,
        Removal::Needed => 2,
        _ => -1,
    }))
}

fn remove_with(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let stream = db.stream(args.bytes()?);
    let (ids, references) = removal_options(args).after(|| stream.len())?;
    Ok(removals(stream.remove_many_with(ids_in(ids, || stream.info())?, references)?))
}

fn ack_and_remove(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let group = db.stream(args.bytes()?).group(args.bytes()?);
    let (ids, references) = removal_options(args).after(|| group.info())?;
    Ok(removals(group.ack_and_remove(ids_in(ids, || group.info())?, references)?))
}

fn set_history(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    let (stream, last_id) = (tx.stream(args.bytes()?), id::exact(args.bytes()?)?);
    let mut history = StreamHistory::new(last_id);
    while let Some(keyword) = args.keyword() {
        history = match &*keyword {
            b"ENTRIESADDED" => history.entries_added(
                args.integer()?.try_into().or(Err("ERR entries_added must be positive"))?,
            ),
            b"MAXDELETEDID" => {
                let deleted = id::exact(args.bytes()?)?;
                require(
                    deleted <= last_id,
                    "ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id",
                )?;
                history.max_deleted_id(deleted)
            }
            _ => return Err(SYNTAX),
        };
    }
    let deleted = stream.info()?.ok_or(NO_SUCH_KEY)?.max_deleted_id;
    require(
        deleted <= last_id,
        "ERR The ID specified in XSETID is smaller than current max_deleted_entry_id",
    )?;
    stream
        .set_history(history)
        .on(
            ErrorKind::OutOfRange,
            "ERR The ID specified in XSETID is smaller than the target stream top item",
        )
        .on(
            ErrorKind::InvalidArgument,
            "ERR The entries_added specified in XSETID is smaller than the target stream length",
        )
        .map(Reply::from)
}
