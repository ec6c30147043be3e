//! Pending entries: listing and claiming them.

use super::group::no_key_or_group;
use super::{id, spend};
use crate::budget::Budget;
use crate::commands::time::millis;
use crate::failure::{Failure, Outcome, SYNTAX, require};
use crate::number::clamped;
use crate::table::{Args, Keyword};
use crate::{Command, Reply};
use larder::{
    ClaimIdleOptions, ClaimOptions, ConsumerGroup, Deliveries, PendingOptions, PendingSummary,
    Stream, StreamEntry, StreamId, Timestamp, Txn,
};
use std::time::Duration;

pub(crate) const ROWS: &[Command] = commands! { "stream":
    "XPENDING" -3 [Read; Part] One, atomic(pending) "key group [[IDLE ms] start end count [consumer]]" "Lists the entries that are not acknowledged." "ConsumerGroup::pending_summary ConsumerGroup::pending_with";
    "XCLAIM" -6 [Write] One, atomic(claim) "key group consumer min-idle-ms id [id ...] [IDLE ms] [TIME time-ms] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]"
        "Hands pending entries to a consumer." "ConsumerGroup::claim_with";
    "XAUTOCLAIM" -6 [Write] One, atomic(claim_idle) "key group consumer min-idle-ms start [COUNT count] [JUSTID]" "Hands idle entries to a consumer." "ConsumerGroup::claim_idle_with";
};

/// The group that the two `names` give, which must exist.
fn existing<'a, 's>(tx: &'a Txn<'s>, mut names: Args<'_>) -> Outcome<ConsumerGroup<'a, Txn<'s>>> {
    let (key, name) = (names.bytes()?, names.bytes()?);
    let group = tx.stream(key).group(name);
    group.info()?.map(|_| group).ok_or_else(|| no_key_or_group(key, name, ""))
}

fn idle_time(millis: i64) -> Duration {
    Duration::from_millis(millis.try_into().unwrap_or(0))
}

fn summary(summary: PendingSummary) -> Reply {
    let consumers = summary.consumers.into_iter().map(|(name, count)| (name, Reply::bulk(count)));
    let consumers = Reply::or_nil_array((summary.len > 0).then(|| Reply::array(consumers)));
    Reply::Array(vec![
        summary.len.into(),
        summary.first_id.into(),
        summary.last_id.into(),
        consumers,
    ])
}

fn pending(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    let (names, mut options) = (args.split(2)?, PendingOptions::new());
    if args.is_empty() {
        return Ok(summary(existing(tx, names)?.pending_summary()?));
    }
    require((3..=6).contains(&args.len()), SYNTAX)?;
    if args.accept("IDLE") {
        options = options.min_idle(idle_time(args.integer()?));
    }
    let (mut bounds, limit) = (args.split(2)?, args.budget.clip(clamped(args.integer()?)));
    let ids = id::range(&mut bounds)?;
    if let Some(consumer) = args.optional() {
        options = options.consumer(consumer);
    }
    let entries = existing(tx, names)?.pending_with(ids, limit, options)?;
    Ok(Reply::array(entries.into_iter().map(|entry| {
        Reply::Array(vec![
            entry.id.into(),
            entry.consumer.into(),
            millis(entry.idle).into(),
            entry.deliveries.into(),
        ])
    })))
}

fn entries_or_ids(entries: Vec<StreamEntry>, only_ids: bool) -> Reply {
    if only_ids { Reply::array(entries.iter().map(|entry| entry.id)) } else { entries.into() }
}

/// An entry is copied each time that it is named.
fn check_repeats(
    stream: &Stream<'_, Txn<'_>>,
    ids: &[StreamId],
    mut budget: Budget,
) -> Outcome<()> {
    let mut ids = ids.to_vec();
    ids.sort_unstable();
    for same in ids.chunk_by(PartialEq::eq).filter(|same| same.len() > 1) {
        for entry in stream.range(same[0]..=same[0], 1)? {
            same.iter().try_for_each(|_| spend(&mut budget, entry.fields()))?;
        }
    }
    Ok(())
}

fn claim(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    let stream = tx.stream({ args }.bytes()?);
    let (group, consumer) = (existing(tx, args.split(2)?)?, args.bytes()?);
    let min_idle = idle_time(args.integer_or("ERR Invalid min-idle-time argument for XCLAIM")?);
    let ids: Vec<_> = { args }.rest().iter().map_while(|text| id::exact(text).ok()).collect();
    args.take(ids.len());
    check_repeats(&stream, &ids, *args.budget)?;

    let (mut options, mut only_ids, mut count) = (ClaimOptions::new(), false, None);
    while let Some(word) = args.optional() {
        match (&*Keyword::new(word), args.len()) {
            (b"FORCE", _) => options = options.force(),
            (b"JUSTID", _) => only_ids = true,
            (b"IDLE", 1..) => {
                options = options.idle(idle_time(
                    args.integer_or("ERR Invalid IDLE option argument for XCLAIM")?,
                ))
            }
            (b"TIME", 1..) => {
                let time = args.integer_or("ERR Invalid TIME option argument for XCLAIM")?;
                options = options
                    .delivered_at(time.try_into().map_or(tx.now(), Timestamp::from_unix_millis));
            }
            (b"RETRYCOUNT", 1..) => {
                count = args
                    .integer_or("ERR Invalid RETRYCOUNT option argument for XCLAIM")?
                    .try_into()
                    .ok()
            }
            (b"LASTID", 1..) => options = options.last_delivered(id::exact(args.bytes()?)?),
            _ => return Err(Failure::quoting("ERR Unrecognized XCLAIM option '", word, "'")),
        }
    }
    let deliveries = count
        .map_or(if only_ids { Deliveries::Keep } else { Deliveries::Increment }, Deliveries::Set);
    Ok(entries_or_ids(
        group.claim_with(consumer, min_idle, ids, options.deliveries(deliveries))?,
        only_ids,
    ))
}

fn claim_idle(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    const BAD_COUNT: &str = "ERR COUNT must be > 0";
    let (names, consumer) = (args.split(2)?, args.bytes()?);
    let min_idle = idle_time(args.integer_or("ERR Invalid min-idle-time argument for XAUTOCLAIM")?);
    let mut options = ClaimIdleOptions::new().start(id::start(args.bytes()?)?);
    let (mut limit, mut only_ids) = (100, false);
    while let Some(keyword) = args.keyword() {
        match &*keyword {
            b"COUNT" => limit = args.at_least(1, BAD_COUNT)?,
            b"JUSTID" => (only_ids, options) = (true, options.deliveries(Deliveries::Keep)),
            _ => return Err(SYNTAX),
        }
        require(limit <= clamped(i64::MAX / 16), BAD_COUNT)?;
    }
    let claimed = existing(tx, names)?.claim_idle_with(consumer, min_idle, limit, options)?;
    let next = claimed.next.unwrap_or(StreamId::MIN);
    Ok(Reply::Array(vec![
        next.into(),
        entries_or_ids(claimed.entries, only_ids),
        claimed.missing.into(),
    ]))
}
