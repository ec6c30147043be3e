//! Operations on streams and their consumer groups.

use super::dice::Dice;
use super::draw::{
    BEAT, both, bounds, count, duration, few, filler, limit, maybe, member, rarely, time, value,
};
use super::{Blob, Bounds, Deliveries, Duration, References, StreamId, StreamStart, Timestamp};
use crate::simulation::START;

variants! {
    /// A call on a [`Stream`](larder::Stream).
    StreamOp {
        /// Adds an entry.
        12 Add {
            fields: Vec<(Blob, Blob)> = few(both(member, entry_value)),
            id: NewId = new_id,
            trim: Option<Trimming> = seldom(Trimming::draw),
            existing_only: bool = rarely,
        },
        /// Adds `count` entries of one field, in one transaction.
        6 AddMany { count: u32 = batch, value: Blob = value, id: NewId = new_id },
        /// Its length.
        1 Len,
        /// Reads an entry.
        1 Get { id: StreamId = id },
        /// Reads entries.
        3 Range {
            ids: Bounds<StreamId> = bounds(id),
            limit: usize = limit,
            is_reversed: bool = super::draw::flag,
        },
        /// Reads the entries after a point.
        2 Since { start: StreamStart = start, limit: usize = limit },
        /// Removes entries.
        4 Remove {
            ids: Vec<StreamId> = few(id),
            references: Option<References> = maybe(references),
        },
        /// Removes old entries.
        3 Trim { trim: Trimming = Trimming::draw },
        /// Sets what it remembers.
        1 SetHistory {
            last_id: StreamId = id,
            entries_added: Option<u64> = maybe(tally),
            max_deleted_id: Option<StreamId> = maybe(id),
        },
        /// The stream in brief.
        1 Info,
        /// The stream with its entries and groups.
        1 Details { limit: usize = count },
        /// Its groups.
        2 Groups,
    }

    /// How a new entry gets its id.
    #[derive(Copy)]
    NewId {
        /// From the clock.
        1 FromClock,
        /// The next one with this first part.
        1 Within { millis: u64 = millis },
        /// This one.
        1 Exactly { id: StreamId = id },
    }

    /// What a [`Trimming`] keeps.
    #[derive(Copy)]
    Kept {
        /// So many of the newest entries.
        1 MaxLen { len: usize = count },
        /// Those from an id on.
        1 MinId { id: StreamId = id },
    }

    /// When a claimed entry counts as delivered.
    #[derive(Copy)]
    Delivered {
        /// Now.
        3 Now,
        /// So long ago.
        1 Ago { idle: Duration = duration },
        /// At a time.
        1 At { time: Timestamp = time },
    }

    /// A call on a [`ConsumerGroup`](larder::ConsumerGroup).
    GroupOp {
        /// Creates it.
        9 Create {
            start: StreamStart = start,
            entries_read: Option<u64> = seldom(tally),
            on_existing: bool = rarely,
        },
        /// Deletes it.
        1 Delete,
        /// Moves it.
        1 Seek { start: StreamStart = start, entries_read: Option<u64> = maybe(tally) },
        /// Adds a consumer.
        1 AddConsumer { consumer: Blob = consumer },
        /// Removes a consumer.
        1 RemoveConsumer { consumer: Blob = consumer },
        /// Gives a consumer new entries, and idle ones first if there is a `min_idle`.
        12 Fetch {
            consumer: Blob = consumer,
            limit: usize = count,
            acknowledged: bool = rarely,
            min_idle: Option<Duration> = maybe(min_idle),
        },
        /// Gives a consumer its own entries again.
        2 Redeliver { consumer: Blob = consumer, after: StreamId = id, limit: usize = limit },
        /// Hands entries to a consumer.
        4 Claim {
            consumer: Blob = consumer,
            min_idle: Duration = min_idle,
            ids: Vec<StreamId> = few(id),
            delivered: Delivered = Delivered::draw,
            deliveries: Deliveries = deliveries,
            force: bool = rarely,
            last_delivered: Option<StreamId> = seldom(id),
        },
        /// Hands idle entries to a consumer.
        2 ClaimIdle {
            consumer: Blob = consumer,
            min_idle: Duration = min_idle,
            limit: usize = count,
        },
        /// One bounded step of that.
        2 ClaimIdleStep {
            consumer: Blob = consumer,
            min_idle: Duration = min_idle,
            limit: usize = count,
            start: StreamId = id,
            deliveries: Deliveries = deliveries,
        },
        /// Marks entries as done.
        3 Ack { ids: Vec<StreamId> = few(id) },
        /// Marks entries as done, and removes them.
        2 AckAndRemove { ids: Vec<StreamId> = few(id), references: References = references },
        /// The group in brief.
        2 Info,
        /// Its consumers.
        1 Consumers,
        /// Its pending entries in brief.
        1 PendingSummary,
        /// Its pending entries.
        2 Pending {
            ids: Bounds<StreamId> = bounds(id),
            limit: usize = limit,
            consumer: Option<Blob> = maybe(consumer),
            min_idle: Duration = min_idle,
        },
    }
}

records! {
    /// A [`Trim`](larder::Trim).
    Trimming {
        /// What stays.
        kept: Kept = Kept::draw,
        /// If it is approximate, the most entries that it removes.
        approximate_up_to: Option<usize> = maybe(limit),
        /// What is done about groups that refer to an entry.
        references: References = references,
    }
}

fn seldom<T>(draw: impl Fn(&mut Dice<'_>) -> T) -> impl Fn(&mut Dice<'_>) -> Option<T> {
    move |dice| dice.one_in(8).then(|| draw(dice))
}

/// Every other key takes its ids from the clock. The rest count up from `1-0`, and are easy to hit.
fn millis(dice: &mut Dice<'_>) -> u64 {
    match dice.is_odd_key {
        true => (START + BEAT * dice.pick(&[0, 0, 0, 1, 2, 3, 4, 6])).as_unix_millis(),
        false => 1,
    }
}

fn new_id(dice: &mut Dice<'_>) -> NewId {
    match (dice.one_in(16), dice.is_odd_key) {
        (true, _) => NewId::draw(dice),
        (false, true) => NewId::FromClock,
        (false, false) => NewId::Within { millis: 1 },
    }
}

fn id(dice: &mut Dice<'_>) -> StreamId {
    dice.one_of(&[
        (14, |dice| StreamId::new(millis(dice), dice.below(8) as u64)),
        (4, |dice| StreamId::new(millis(dice), dice.below(300) as u64)),
        (1, |_| StreamId::MIN),
        (1, |dice| dice.pick(&[StreamId::MAX, StreamId::new(1, u64::MAX), StreamId::new(0, 1)])),
    ])
}

fn start(dice: &mut Dice<'_>) -> StreamStart {
    dice.one_of(&[
        (4, |_| StreamStart::After(StreamId::MIN)),
        (2, |dice| StreamStart::After(id(dice))),
        (1, |_| StreamStart::Newest),
        (1, |_| StreamStart::End),
    ])
}

/// Now and then large enough to fill a chunk by itself, or with a few others.
fn entry_value(dice: &mut Dice<'_>) -> Blob {
    if dice.one_in(6) { filler(dice.pick(&[1_500, 9_000])) } else { value(dice) }
}

fn batch(dice: &mut Dice<'_>) -> u32 {
    dice.weighted(&[(8, 3), (4, 8), (1, 40), (1, 130), (1, 250)])
}

fn tally(dice: &mut Dice<'_>) -> u64 {
    count(dice) as u64
}

fn consumer(dice: &mut Dice<'_>) -> Blob {
    dice.pick(&["ann", "bo", "cy"]).into()
}

fn min_idle(dice: &mut Dice<'_>) -> Duration {
    if super::draw::flag(dice) { duration(dice) } else { Duration::ZERO }
}

fn references(dice: &mut Dice<'_>) -> References {
    dice.pick(&[References::Keep, References::Remove, References::Respect])
}

fn deliveries(dice: &mut Dice<'_>) -> Deliveries {
    use Deliveries::{Increment, Keep, Set};
    dice.pick(&[Increment, Increment, Increment, Keep, Set(5), Set(u64::MAX)])
}
