//! `XREAD` and `XREADGROUP`.

use super::group::no_key_or_group;
use super::{Side, check_entries, fields, id, spend};
use crate::budget::Budget;
use crate::commands::time::{millis, timeout_millis};
use crate::failure::{Failure, Outcome, SYNTAX, require};
use crate::number::{clamped, zero_as_unlimited};
use crate::table::{Args, Words};
use crate::{Blocked, Command, Flag, Protocol, Reply, Step};
use larder::{Blob, FetchOptions, Fetched, Scope, Store, StreamId, StreamStart, Timestamp, Txn};
use std::ops::Bound;
use std::time::Duration;

pub(crate) const ROWS: &[Command] = commands! { "stream":
    "XREAD" -4 [Read Blocking; Part] Streams(1), split(read, read_in) "[COUNT count] [BLOCK ms] STREAMS key [key ...] id [id ...]"
        "Gives the entries after an id in each stream, or waits for some." "Stream::since Store::next_in_streams" "With BLOCK, it may name a stream at most 8 times.";
    "XREADGROUP" -7 [Write Blocking] Streams(4), split(consume, consume_in) "GROUP group consumer [COUNT count] [BLOCK ms] [CLAIM min-idle-ms] [NOACK] STREAMS key [key ...] id [id ...]"
        "Gives a consumer entries, or waits for some." "ConsumerGroup::fetch_with ConsumerGroup::redeliver Store::next_in_groups" "As for XREAD.";
};

#[derive(Default)]
struct Request<'a> {
    keys: &'a [&'a [u8]],
    ids: &'a [&'a [u8]],
    limit: usize,
    /// `Some(None)` waits for ever.
    block: Option<Option<Duration>>,
    group: &'a [u8],
    consumer: &'a [u8],
    options: FetchOptions,
    claims: bool,
}

fn request(mut args: Args<'_>, now: Timestamp) -> Outcome<Request<'_>> {
    let (for_group, mut has_group) = (args.command.has(Flag::Write), false);
    let mut request = Request { limit: usize::MAX, ..Request::default() };
    loop {
        let keyword = args.keyword().ok_or(SYNTAX)?;
        match (&*keyword, args.len()) {
            (b"STREAMS", 1..) => break,
            (b"COUNT", _) => request.limit = zero_as_unlimited(clamped(args.integer()?)),
            (b"BLOCK", _) => request.block = Some(timeout_millis(&mut args, now)?),
            (b"GROUP", 2..) | (b"CLAIM", 1..) | (b"NOACK", _) if !for_group => {
                let after = " option is only supported by XREADGROUP. You called XREAD instead.";
                return Err(Failure::quoting("ERR The ", &keyword, after));
            }
            (b"GROUP", 2..) => {
                (request.group, request.consumer, has_group) = (args.bytes()?, args.bytes()?, true)
            }
            (b"NOACK", _) => request.options = request.options.acknowledged(),
            (b"CLAIM", _) => {
                let idle =
                    args.integer_or("ERR min-idle-time is not an integer or out of range")?;
                let idle =
                    idle.try_into().or(Err("ERR min-idle-time must be a positive integer"))?;
                (request.options, request.claims) =
                    (request.options.claim_idle(Duration::from_millis(idle)), true);
            }
            _ => return Err(SYNTAX),
        }
    }
    if !args.len().is_multiple_of(2) {
        let (name, ids) = (
            args.command.lower_name(),
            if for_group { "an ID or '>'" } else { "an ID, '+', or '$'" },
        );
        return Err(format!(
            "ERR Unbalanced '{name}' list of streams: for each stream key {ids} must be specified."
        )
        .into());
    }
    require(has_group == for_group, "ERR Missing GROUP option for XREADGROUP")?;
    let half = args.len() / 2;
    (request.keys, request.ids) = args.rest().split_at(half);
    if request.block.is_some() {
        check_repeats(request.keys)?;
    }
    Ok(request)
}

/// What a wait will find is not known, and it is copied each time that its stream is named.
fn check_repeats(keys: &[&[u8]]) -> Outcome<()> {
    const MAX_REPEATS: usize = 8;
    let mut keys = Words::from(keys);
    keys.sort_unstable();
    let fits = keys.chunk_by(PartialEq::eq).all(|same| same.len() <= MAX_REPEATS);
    require(fits, "ERR a read with BLOCK names a stream more than the limit of 8 times")
}

fn by_stream(streams: Vec<(Blob, impl Into<Reply>)>, protocol: Protocol) -> Reply {
    match protocol {
        _ if streams.is_empty() => Reply::NilArray,
        Protocol::Resp2 => Reply::array(streams),
        Protocol::Resp3 => Reply::map(streams),
    }
}

/// Each key with where to start in it.
fn starts<'a>(db: &impl Scope, request: &Request<'a>) -> Outcome<Vec<(&'a [u8], StreamStart)>> {
    let start = |(&key, &id): (&&'a [u8], &&[u8])| {
        db.stream(key).len()?;
        match id {
            b"$" => Ok((key, StreamStart::End)),
            b"+" => Ok((key, StreamStart::Newest)),
            b">" => Err("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.".into()),
            _ => Ok((key, id::exact(id)?.into())),
        }
    };
    request.keys.iter().zip(request.ids).map(start).collect()
}

/// Refuses, before they are copied, the entries from `start` on if they do not fit.
fn check_since(
    db: &impl Scope,
    key: &[u8],
    start: StreamStart,
    limit: usize,
    budget: Budget,
) -> Outcome<()> {
    let StreamStart::After(id) = start else { return Ok(()) };
    check_entries(db, key, (Bound::Excluded(id), Bound::Unbounded), limit, Side::Min, budget)
}

fn read_now(db: &impl Scope, request: &Request<'_>, args: Args<'_>) -> Outcome {
    let (mut found, mut budget) = (Vec::new(), *args.budget);
    for (key, start) in starts(db, request)? {
        check_since(db, key, start, request.limit, budget)?;
        let entries = db.stream(key).since(start, request.limit)?;
        entries.iter().try_for_each(|entry| spend(&mut budget, entry.fields()))?;
        found.extend((!entries.is_empty()).then(|| (key.into(), entries)));
    }
    Ok(by_stream(found, args.protocol))
}

fn read_in(tx: &Txn<'_>, args: Args<'_>) -> Outcome {
    read_now(tx, &request(args, tx.now())?, args)
}

fn read(store: &Store, args: Args<'_>) -> Outcome<Step> {
    let (request, protocol) = (request(args, store.now())?, args.protocol);
    match (request.block, request.keys) {
        (None, [_]) => read_now(store, &request, args).map(Step::Done),
        (None, _) => store.try_transact(|tx| read_now(tx, &request, args)).map(Step::Done),
        (Some(timeout), _) => {
            let starts = starts(store, &request)?;
            for &(key, start) in &starts {
                check_since(store, key, start, request.limit, *args.budget)?;
            }
            let wait = store.next_in_streams(starts, request.limit);
            Ok(Blocked::start(wait.map(move |found| by_stream(found, protocol)), timeout))
        }
    }
}

fn fetched(entries: Vec<Fetched>, claims: bool) -> Reply {
    Reply::array(entries.into_iter().map(|Fetched { entry, idle, earlier_deliveries, .. }| {
        match claims {
            true => Reply::Array(vec![
                entry.id.into(),
                fields(&entry),
                millis(idle).into(),
                earlier_deliveries.into(),
            ]),
            false => entry.into(),
        }
    }))
}

/// For each stream, the id after which the consumer's history is wanted, or `None` for new entries.
fn histories(tx: &Txn<'_>, request: &Request<'_>) -> Outcome<Vec<Option<StreamId>>> {
    let history = |(&key, &id): (&&[u8], &&[u8])| {
        if tx.stream(key).group(request.group).info()?.is_none() {
            return Err(no_key_or_group(key, request.group, " in XREADGROUP with GROUP option"));
        }
        match id {
            b">" => Ok(None),
            [mark @ (b'$' | b'+')] => Err(Failure::from(format!(
                "ERR The {0} ID is meaningless in the context of XREADGROUP: you want to read the \
                 history of this consumer by specifying a proper ID, or use the > ID to get new \
                 messages. The {0} ID would just return an empty result set.",
                char::from(*mark)
            ))),
            // To Redis, the greatest id is another way to write `>`.
            _ => id::exact(id).map(|id| (id != StreamId::MAX).then_some(id)),
        }
    };
    request.keys.iter().zip(request.ids).map(history).collect()
}

fn consume_now(tx: &Txn<'_>, request: &Request<'_>, args: Args<'_>) -> Outcome {
    let (mut found, mut budget) = (Vec::new(), *args.budget);
    let limit = budget.clip(request.limit);
    for (&key, history) in request.keys.iter().zip(histories(tx, request)?) {
        let group = tx.stream(key).group(request.group);
        if let Some(after) = history {
            let entries = group.redeliver(request.consumer, after, limit)?.into_iter();
            let entries =
                entries.map(|(id, entry)| (id, Reply::or_nil_array(entry.as_ref().map(fields))));
            found.push((key.into(), budget.spend_on(Reply::array(entries))?));
        } else {
            let entries = group.fetch_with(request.consumer, limit, request.options)?;
            if !entries.is_empty() {
                found.push((key.into(), budget.spend_on(fetched(entries, request.claims))?));
            }
        }
    }
    Ok(by_stream(found, args.protocol))
}

fn consume_in(tx: &Txn<'_>, args: Args<'_>) -> Outcome {
    let request = request(args, tx.now())?;
    tx.try_transact(|tx| consume_now(tx, &request, args))
}

fn consume(store: &Store, args: Args<'_>) -> Outcome<Step> {
    let (request, protocol) = (request(args, store.now())?, args.protocol);
    let reply = store.try_transact(|tx| consume_now(tx, &request, args))?;
    let (Reply::NilArray, Some(timeout)) = (&reply, request.block) else {
        return Ok(Step::Done(reply));
    };
    let Request { keys, group, consumer, limit, options, claims, .. } = request;
    let wait = store.next_in_groups(keys, group, consumer, limit, options).map(move |found| {
        by_stream(
            found.into_iter().map(|(key, entries)| (key, fetched(entries, claims))).collect(),
            protocol,
        )
    });
    Ok(Blocked::start(wait, timeout))
}
