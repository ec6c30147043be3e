use super::Dice;
use larder::{
    GroupStart, PendingEntry, References, Store, StreamAddOptions, StreamId, StreamStart, Trim,
};
use larder_redis::Remote;
use larder_test_servers::Release;
use std::time::Duration;

/// A stream is reached through the `Remote`.
struct Pair<'a> {
    store: &'a Store,
    l1: &'a Remote,
}

pub(super) async fn streams(pair: &super::Pair, dice: &mut Dice) {
    let release = pair.release;
    let pair = Pair { store: &pair.store, l1: pair.l1.remote() };
    let key = &dice.key("stream");
    let last = pair.store.stream(key).info().unwrap().map_or(1, |info| info.last_id.millis());
    let id = |dice: &mut Dice| {
        StreamId::new(last.saturating_sub(dice.pick(&[0, 0, 1])), dice.pick(&[0, 1, 2]))
    };
    let (one, ids, range) = (id(dice), dice.several(id), dice.range(id));
    let (limit, consumer) = (dice.count().max(1), dice.pick(&["ann", "bo"]).to_owned());
    for _ in 0..2 {
        let fields = [(dice.word(), dice.word()), (dice.word(), dice.word())];
        let next = StreamAddOptions::new().id_millis(last + dice.pick(&[0, 1]));
        let options =
            dice.pick(&[next, next, next.trim(Trim::max_len(6)), next.existing_only(), one.into()]);
        same!(pair, stream(key).add_with(fields, options));
    }
    same!(pair, stream(key).len());
    same!(pair, stream(key).get(one));
    same!(pair, stream(key).range(range, limit));
    same!(pair, stream(key).rev_range(range, limit));
    let start = dice.pick(&[one.into(), StreamStart::End]);
    same!(pair, stream(key).since(start, limit));
    same!(pair, stream(key).since(StreamStart::Newest, limit));
    let trim = Trim::max_len(9).references(References::Remove);
    same_if!(release == Release::Redis8_8, "8.2", pair, stream("{v}none").trim(trim));
    let counted = GroupStart::from(start).entries_read(0);
    same_if!(release >= Release::Redis7_0, "7.0", pair, stream(key).group(8).create(counted));

    let untimed = |entries: Vec<PendingEntry>| {
        Vec::from_iter(
            entries.into_iter().map(|entry| (entry.id, entry.consumer, entry.deliveries)),
        )
    };
    same!(pair, stream(key).group(7).create(start));
    same!(pair, stream(key).group(7).fetch(consumer, limit));
    match dice.pick(&[0, 1, 2, 3, 4, 5, 6, 7]) {
        0 => same!(pair, stream(key).remove_many(ids)),
        1 => same!(pair, stream(key).trim(Trim::min_id(one))),
        2 => same!(pair, stream(key).group(7).ack_many(ids)),
        3 => same!(pair, stream(key).group(7).claim(consumer, Duration::ZERO, ids)),
        4 => same!(pair, stream(key).group(7).claim_idle(consumer, Duration::ZERO, usize::MAX)),
        5 => same!(pair, stream(key).group(7).remove_consumer(consumer)),
        6 => same!(pair, stream(key).group(7).seek(start)),
        _ => same!(pair, stream(key).group(7).delete()),
    }
    same!(pair, stream(key).group(7).redeliver(consumer, StreamId::MIN, limit));
    same!(pair, stream(key).group(7).pending(range, limit) => untimed);
    same!(pair, stream(key).group(7).pending_summary());
    same!(pair, stream(key).group(7).info() => |info| info.map(|info| (info.pending_len, info.last_delivered)));
}
