//! Bloom filters.

use crate::failure::{Outcome, Reword, require};
use crate::table::Args;
use crate::{Command, Protocol, Reply};
use larder::{BloomOptions, ErrorKind, Scope};

pub(super) const ROWS: &[Command] = commands! { "bloom":
    "BF.RESERVE" -4 [Write] One, direct(create) "key error_rate capacity [EXPANSION factor] [NONSCALING]" "Creates a filter." "Bloom::create";
    "BF.ADD" 3 [Write] One, direct(add) "key item" "Adds an item, and says whether it is new." "Bloom::add";
    "BF.MADD" -3 [Write] One, direct(add_many) "key item [item ...]" "Adds items." "Bloom::add_many" "If they do not all fit, none is added.";
    "BF.INSERT" -4 [Write] One, direct(insert) "key [CAPACITY capacity] [ERROR error_rate] [EXPANSION factor] [NOCREATE] [NONSCALING] ITEMS item [item ...]"
        "Adds items, with settings for a new filter." "Bloom::add_many_with Bloom::add_many_if_present" "As for BF.MADD.";
    "BF.EXISTS" 3 [Read] One, direct(contains) "key item" "Says whether an item may have been added." "Bloom::contains";
    "BF.MEXISTS" -3 [Read] One, direct(contains_many) "key item [item ...]" "Says whether each item may have been added." "Bloom::contains_many";
    "BF.CARD" 2 [Read] One, direct(len) "key" "Counts the items that were new." "Bloom::len";
    "BF.INFO" -2 [Read] One, direct(info) "key [CAPACITY|SIZE|FILTERS|ITEMS|EXPANSION]" "Gives a filter's size and settings." "Bloom::info";
    "BF.SCANDUMP" 3 [Read; Part] One, direct(dump) "key iterator" "Gives a chunk of a filter, and the next iterator." "Bloom::dump_page" "The chunks are not Redis's.";
    "BF.LOADCHUNK" 4 [Write] One, direct(load) "key iterator chunk" "Takes a chunk from BF.SCANDUMP." "Bloom::load_chunk";
};

const NOT_FOUND: &str = "ERR not found";

/// The iterator that comes with the last chunk. Zero would tell a client that there is no chunk.
const AFTER_LAST_CHUNK: i64 = i64::MAX;

fn answers(truths: Vec<bool>) -> Reply {
    Reply::array(truths.into_iter().map(Reply::Bool))
}

fn error_rate(options: BloomOptions, args: &mut Args<'_>) -> Outcome<BloomOptions> {
    Ok(options.error_rate(args.float_or("ERR bad error rate")?))
}

fn capacity(options: BloomOptions, args: &mut Args<'_>) -> Outcome<BloomOptions> {
    Ok(options.capacity(args.at_least(1, "ERR bad capacity")? as u64))
}

/// Reads `EXPANSION` or `NONSCALING`.
fn growth(options: BloomOptions, args: &mut Args<'_>) -> Outcome<BloomOptions> {
    const BAD: &str = "ERR bad expansion";
    if args.accept("NONSCALING") {
        return Ok(options.fixed());
    }
    require(args.accept("EXPANSION"), "ERR Unknown argument received")?;
    Ok(options.expansion(u32::try_from(args.integer_or(BAD)?).or(Err(BAD))?))
}

fn create(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let bloom = db.bloom(args.bytes()?);
    let mut options = capacity(error_rate(BloomOptions::new(), &mut args)?, &mut args)?;
    while !args.is_empty() {
        options = growth(options, &mut args)?;
    }
    Ok(bloom.create(options).on(ErrorKind::AlreadyExists, "ERR item exists")?.into())
}

fn add(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(Reply::Bool(db.bloom(args.bytes()?).add(args.bytes()?)?))
}

fn add_many(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(answers(db.bloom(args.bytes()?).add_many(args.rest())?))
}

fn insert(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (bloom, mut options, mut create) = (db.bloom(args.bytes()?), BloomOptions::new(), true);
    while !args.is_empty() && !args.accept("ITEMS") {
        if args.accept("NOCREATE") {
            create = false;
        } else if args.accept("CAPACITY") {
            options = capacity(options, &mut args)?;
        } else if args.accept("ERROR") {
            options = error_rate(options, &mut args)?;
        } else {
            options = growth(options, &mut args)?;
        }
    }
    match args.rest() {
        [] => Err(args.wrong_arity()),
        items if create => Ok(answers(bloom.add_many_with(items, options)?)),
        items => Ok(answers(bloom.add_many_if_present(items)?.ok_or(NOT_FOUND)?)),
    }
}

fn contains(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(Reply::Bool(db.bloom(args.bytes()?).contains(args.bytes()?)?))
}

fn contains_many(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(answers(db.bloom(args.bytes()?).contains_many(args.rest())?))
}

fn len(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.bloom(args.bytes()?).len()?.into())
}

fn info(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let info = db.bloom(args.bytes()?).info()?.ok_or(NOT_FOUND)?;
    let fields: [(_, _, Reply); 5] = [
        ("CAPACITY", "Capacity", info.capacity.into()),
        ("SIZE", "Size", info.memory_bytes.into()),
        ("FILTERS", "Number of filters", info.layers.into()),
        ("ITEMS", "Number of items inserted", info.len.into()),
        ("EXPANSION", "Expansion rate", info.expansion.map(i64::from).into()),
    ];
    let Some(asked) = args.last(Args::bytes)? else {
        return Ok(Reply::map(fields.map(|(_, name, value)| (Reply::status(name), value))));
    };
    let field = fields.into_iter().find(|field| asked.eq_ignore_ascii_case(field.0.as_bytes()));
    let (_, name, value) = field.ok_or("ERR Invalid information value")?;
    Ok(match args.protocol {
        Protocol::Resp2 => Reply::array([value]),
        Protocol::Resp3 => Reply::map([(Reply::status(name), value)]),
    })
}

fn dump(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (bloom, iterator) = (db.bloom(args.bytes()?), args.integer()?);
    if iterator == AFTER_LAST_CHUNK {
        return Ok((0_i64, "").into());
    }
    let mut page = bloom.dump_page(iterator.cast_unsigned().into())?;
    let next = page.next.map_or(AFTER_LAST_CHUNK, |cursor| u64::from(cursor).cast_signed());
    Ok((next, page.items.pop().ok_or(NOT_FOUND)?).into())
}

fn load(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    // A chunk knows its own place.
    let (bloom, _iterator) = (db.bloom(args.bytes()?), args.integer()?);
    Ok(bloom.load_chunk(args.bytes()?).on(ErrorKind::NotFound, NOT_FOUND)?.into())
}
