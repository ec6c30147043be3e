//! Streams and their groups.

use super::Answer;
use crate::Reply;
use crate::op::{Delivered, GroupOp, Kept, NewId, StreamOp, Trimming};
use crate::reply::{ToReply, list, record};
use larder::{
    Blob, ClaimIdleOptions, ClaimOptions, Claimed, ConsumerInfo, FetchOptions, Fetched,
    GroupDetails, GroupInfo, GroupStart, PendingEntry, PendingOptions, PendingSummary, Result,
    Scope, StreamAddOptions, StreamDetails, StreamEntry, StreamHistory, StreamInfo, Trim,
};
use std::time::Duration;

macro_rules! records {
    ($($type:ty: $($field:ident),+;)*) => {$(
        impl ToReply for $type {
            fn to_reply(self) -> Reply {
                record![$(self.$field),+]
            }
        }
    )*};
}

records! {
    Claimed: entries, missing, next;
    ConsumerInfo: name, pending_len, seen_at, active_at;
    Fetched: entry, idle, earlier_deliveries;
    GroupDetails: info, pending, consumers;
    GroupInfo: name, consumer_count, pending_len, last_delivered, entries_read, lag;
    PendingEntry: id, consumer, delivered_at, idle, deliveries;
    PendingSummary: len, first_id, last_id, consumers;
    StreamDetails: info, entries, groups;
    StreamInfo: len, last_id, max_deleted_id, entries_added, group_count, first, last;
}

impl ToReply for StreamEntry {
    fn to_reply(self) -> Reply {
        record![self.id, list(self.fields())]
    }
}

fn trim_of(&Trimming { kept, approximate_up_to, references }: &Trimming) -> Trim {
    let exact = match kept {
        Kept::MaxLen { len } => Trim::max_len(len),
        Kept::MinId { id } => Trim::min_id(id),
    };
    approximate_up_to.into_iter().fold(exact, Trim::approximate_up_to).references(references)
}

fn with_id(id: NewId) -> StreamAddOptions {
    match id {
        NewId::FromClock => StreamAddOptions::new(),
        NewId::Within { millis } => StreamAddOptions::new().id_millis(millis),
        NewId::Exactly { id } => id.into(),
    }
}

pub(super) fn on_stream(db: &impl Scope, key: &Blob, op: &StreamOp) -> Result<Reply> {
    let stream = db.stream(key);
    match *op {
        StreamOp::Add { ref fields, id, ref trim, existing_only } => {
            let options = trim.iter().map(trim_of).fold(with_id(id), StreamAddOptions::trim);
            let options = if existing_only { options.existing_only() } else { options };
            stream.add_with(fields.clone(), options).reply()
        }
        StreamOp::AddMany { count, ref value, id } => db.transact(|tx| {
            (0..count)
                .try_for_each(|_| {
                    tx.stream(key).add_with([("field", value)], with_id(id)).map(drop)
                })
                .reply()
        }),
        StreamOp::Len => stream.len().reply(),
        StreamOp::Get { id } => stream.get(id).reply(),
        StreamOp::Range { ids, limit, is_reversed: true } => stream.rev_range(ids, limit).reply(),
        StreamOp::Range { ids, limit, .. } => stream.range(ids, limit).reply(),
        StreamOp::Since { start, limit } => stream.since(start, limit).reply(),
        StreamOp::Remove { ref ids, references: None } => stream.remove_many(ids.clone()).reply(),
        StreamOp::Remove { ref ids, references: Some(references) } => {
            stream.remove_many_with(ids.clone(), references).reply()
        }
        StreamOp::Trim { ref trim } => stream.trim(trim_of(trim)).reply(),
        StreamOp::SetHistory { last_id, entries_added, max_deleted_id } => {
            let history =
                entries_added.into_iter().fold(last_id.into(), StreamHistory::entries_added);
            stream
                .set_history(
                    max_deleted_id.into_iter().fold(history, StreamHistory::max_deleted_id),
                )
                .reply()
        }
        StreamOp::Info => stream.info().reply(),
        StreamOp::Details { limit } => stream.details(limit).reply(),
        StreamOp::Groups => stream.groups().reply(),
    }
}

pub(super) fn fetch_options(acknowledged: bool, min_idle: Option<Duration>) -> FetchOptions {
    let options = min_idle.into_iter().fold(FetchOptions::new(), FetchOptions::claim_idle);
    if acknowledged { options.acknowledged() } else { options }
}

pub(super) fn on_group(db: &impl Scope, key: &Blob, name: &Blob, op: &GroupOp) -> Result<Reply> {
    let group = db.stream(key).group(name);
    let place = |start, read: Option<u64>| {
        read.into_iter().fold(GroupStart::new(start), GroupStart::entries_read)
    };
    match *op {
        GroupOp::Create { start, entries_read, on_existing: true } => {
            group.create_on_existing(place(start, entries_read)).reply()
        }
        GroupOp::Create { start, entries_read, .. } => {
            group.create(place(start, entries_read)).reply()
        }
        GroupOp::Delete => group.delete().reply(),
        GroupOp::Seek { start, entries_read } => group.seek(place(start, entries_read)).reply(),
        GroupOp::AddConsumer { ref consumer } => group.add_consumer(consumer).reply(),
        GroupOp::RemoveConsumer { ref consumer } => group.remove_consumer(consumer).reply(),
        GroupOp::Fetch { ref consumer, limit, acknowledged: false, min_idle: None } => {
            let new = group.fetch(consumer, limit)?.into_iter();
            Ok(list(new.map(|entry| record![entry, Duration::ZERO, 0_u64])))
        }
        GroupOp::Fetch { ref consumer, limit, acknowledged, min_idle } => {
            group.fetch_with(consumer, limit, fetch_options(acknowledged, min_idle)).reply()
        }
        GroupOp::Redeliver { ref consumer, after, limit } => {
            group.redeliver(consumer, after, limit).reply()
        }
        GroupOp::Claim {
            ref consumer,
            min_idle,
            ref ids,
            delivered,
            deliveries,
            force,
            last_delivered,
        } => {
            let options = match delivered {
                Delivered::Now => ClaimOptions::new(),
                Delivered::Ago { idle } => ClaimOptions::new().idle(idle),
                Delivered::At { time } => ClaimOptions::new().delivered_at(time),
            };
            let options = last_delivered
                .into_iter()
                .fold(options.deliveries(deliveries), ClaimOptions::last_delivered);
            let options = if force { options.force() } else { options };
            group.claim_with(consumer, min_idle, ids.clone(), options).reply()
        }
        GroupOp::ClaimIdle { ref consumer, min_idle, limit } => {
            group.claim_idle(consumer, min_idle, limit).reply()
        }
        GroupOp::ClaimIdleStep { ref consumer, min_idle, limit, start, deliveries } => {
            let options = ClaimIdleOptions::new().start(start).deliveries(deliveries);
            group.claim_idle_with(consumer, min_idle, limit, options).reply()
        }
        GroupOp::Ack { ref ids } => group.ack_many(ids.clone()).reply(),
        GroupOp::AckAndRemove { ref ids, references } => {
            group.ack_and_remove(ids.clone(), references).reply()
        }
        GroupOp::Info => group.info().reply(),
        GroupOp::Consumers => group.consumers().reply(),
        GroupOp::PendingSummary => group.pending_summary().reply(),
        GroupOp::Pending { ids, limit, ref consumer, min_idle } => {
            let options = consumer
                .iter()
                .fold(PendingOptions::new().min_idle(min_idle), PendingOptions::consumer);
            group.pending_with(ids, limit, options).reply()
        }
    }
}
