//! `XINFO`.

use super::group::no_group;
use crate::commands::help;
use crate::commands::time::millis;
use crate::failure::{NO_SUCH_KEY, Outcome, Reword};
use crate::number::{clamped, zero_as_unlimited};
use crate::table::Args;
use crate::{Command, Reply};
use larder::{
    ConsumerInfo, ErrorKind, GroupDetails, PendingEntry, StreamId, StreamInfo, Timestamp, Txn,
};

pub(crate) const ROWS: &[Command] = commands! { "stream":
    "XINFO" -2 [] None, container(XINFO) "subcommand" "Describes streams, groups and consumers." "";
};

const XINFO: &[Command] = commands! { sub "stream":
    "XINFO STREAM" -3 [Read; Part] Range(2, 2, 1), atomic(stream) "key [FULL [COUNT count]]" "Describes a stream." "Stream::info Stream::details"
        "The fields on Redis's radix tree are 0, and those on IDMP and XNACK are left out.";
    "XINFO GROUPS" 3 [Read; Part] Range(2, 2, 1), atomic(groups) "key" "Describes a stream's groups." "Stream::groups";
    "XINFO CONSUMERS" 4 [Read; Part] Range(2, 2, 1), atomic(consumers) "key group" "Describes a group's consumers." "ConsumerGroup::consumers";
    "XINFO HELP" 2 [] None, direct(help, XINFO) "" "Lists the subcommands." "";
};

fn existing(tx: &Txn<'_>, key: &[u8]) -> Outcome<StreamInfo> {
    tx.stream(key).info()?.ok_or(NO_SUCH_KEY)
}

fn time_or_never(millis: Option<u64>) -> Reply {
    millis.map_or(Reply::Integer(-1), Reply::from)
}

fn consumer_details((consumer, pending): (ConsumerInfo, Vec<PendingEntry>)) -> Reply {
    let pending = pending.iter().map(|entry| {
        Reply::Array(vec![
            entry.id.into(),
            entry.delivered_at.as_unix_millis().into(),
            entry.deliveries.into(),
        ])
    });
    Reply::map([
        ("name", Reply::from(consumer.name)),
        ("seen-time", consumer.seen_at.as_unix_millis().into()),
        ("active-time", time_or_never(consumer.active_at.map(Timestamp::as_unix_millis))),
        ("pel-count", consumer.pending_len.into()),
        ("pending", Reply::array(pending)),
    ])
}

fn group_details(group: GroupDetails) -> Reply {
    let pending = group.pending.into_iter().map(|entry| {
        let delivered = entry.delivered_at.as_unix_millis();
        Reply::Array(vec![
            entry.id.into(),
            entry.consumer.into(),
            delivered.into(),
            entry.deliveries.into(),
        ])
    });
    Reply::map([
        ("name", Reply::from(group.info.name)),
        ("last-delivered-id", group.info.last_delivered.into()),
        ("entries-read", group.info.entries_read.into()),
        ("lag", group.info.lag.into()),
        ("pel-count", group.info.pending_len.into()),
        ("pending", Reply::array(pending)),
        ("consumers", Reply::array(group.consumers.into_iter().map(consumer_details))),
    ])
}

fn stream(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    const DEFAULT_LIMIT: usize = 10;
    let key = args.bytes()?;
    let info = existing(tx, key)?;
    let limit = match (args.len(), args.accept("FULL"), args.accept("COUNT")) {
        (0, ..) => None,
        (1, true, _) => Some(DEFAULT_LIMIT),
        (3, true, true) => Some(match args.integer()? {
            ..0 => DEFAULT_LIMIT,
            count => zero_as_unlimited(clamped(count)),
        }),
        _ => return Err(args.unknown_options()),
    };
    let mut fields = vec![
        ("length", Reply::from(info.len)),
        // Clients expect these two.
        ("radix-tree-keys", Reply::Integer(0)),
        ("radix-tree-nodes", Reply::Integer(0)),
        ("last-generated-id", info.last_id.into()),
        ("max-deleted-entry-id", info.max_deleted_id.into()),
        ("entries-added", info.entries_added.into()),
        (
            "recorded-first-entry-id",
            info.first.as_ref().map_or(StreamId::MIN, |entry| entry.id).into(),
        ),
    ];
    if let Some(limit) = limit {
        let details = tx.stream(key).details(limit)?.ok_or(NO_SUCH_KEY)?;
        fields.push(("entries", details.entries.into()));
        fields.push(("groups", Reply::array(details.groups.into_iter().map(group_details))));
    } else {
        fields.extend([
            ("groups", info.group_count.into()),
            ("first-entry", info.first.into()),
            ("last-entry", info.last.into()),
        ]);
    }
    Ok(Reply::map(fields))
}

fn groups(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    let key = args.bytes()?;
    existing(tx, key)?;
    Ok(Reply::array(tx.stream(key).groups()?.into_iter().map(|group| {
        Reply::map([
            ("name", Reply::from(group.name)),
            ("consumers", group.consumer_count.into()),
            ("pending", group.pending_len.into()),
            ("last-delivered-id", group.last_delivered.into()),
            ("entries-read", group.entries_read.into()),
            ("lag", group.lag.into()),
        ])
    })))
}

fn consumers(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    let (key, name) = (args.bytes()?, args.bytes()?);
    existing(tx, key)?;
    let consumers =
        tx.stream(key).group(name).consumers().on(ErrorKind::NotFound, no_group(key, name))?;
    let since = |time| millis(tx.now().duration_since(time));
    Ok(Reply::array(consumers.into_iter().map(|consumer| {
        Reply::map([
            ("name", Reply::from(consumer.name)),
            ("pending", consumer.pending_len.into()),
            ("idle", since(consumer.seen_at).into()),
            ("inactive", time_or_never(consumer.active_at.map(since))),
        ])
    })))
}
