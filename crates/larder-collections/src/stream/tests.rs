use std::cell::Cell;
use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

type Pairs = Vec<(Vec<u8>, Vec<u8>)>;
type GroupModel = (Cursor, BTreeMap<Blob, Activity>, BTreeMap<StreamId, Delivery>);
type Undo = Box<dyn FnOnce(&mut Stream)>;

#[derive(Clone, Debug, Default, PartialEq)]
struct Model {
    entries: BTreeMap<StreamId, Pairs>,
    history: History,
    groups: BTreeMap<Blob, GroupModel>,
}

thread_local!(pub(super) static VISITS: Cell<usize> = const { Cell::new(0) });

const START: Cursor = Cursor { last_delivered: StreamId::MIN, entries_read: None };
const SEEN: Activity = Activity { seen_millis: 1, active_millis: None };

fn id(number: u64) -> StreamId {
    StreamId::new(number / 3, number % 3)
}

fn pairs(fields: Fields<'_>) -> Pairs {
    fields.map(|(name, value)| (name.to_vec(), value.to_vec())).collect()
}

fn packed(pairs: &Pairs) -> FieldsBuilder {
    let mut builder = FieldsBuilder::default();
    pairs.iter().for_each(|(name, value)| builder.push(name, value));
    builder
}

fn contents(stream: &Stream) -> Model {
    stream.check_invariants();
    let groups = stream.groups().map(|(name, group)| {
        let consumers = group.consumers().map(|(name, one)| (name.clone(), one.activity()));
        let pending = group.pending(Span::ALL).map(|(id, delivery)| (id, delivery.clone()));
        (name.clone(), (group.cursor(), consumers.collect(), pending.collect()))
    });
    Model {
        entries: stream.range(Span::ALL).map(|(id, fields)| (id, pairs(fields))).collect(),
        history: stream.history(),
        groups: groups.collect(),
    }
}

/// The entries `1..=len`, all pending for one consumer.
fn delivered(len: u64) -> Stream {
    let mut stream = Stream::new();
    stream.set_group(b"g", Some(Group::new(START)));
    stream.set_consumer(b"g", b"c", Some(SEEN)).unwrap();
    for number in 1..=len {
        stream.append(id(number), packed(&vec![(vec![1], vec![2])]).fields()).unwrap();
        let delivery = Delivery { consumer: Blob::from(&b"c"[..]), at_millis: 1, count: 1 };
        stream.set_pending(b"g", id(number), Some(delivery)).unwrap();
    }
    stream
}

#[test]
fn a_group_reads_on_from_its_cursor_however_the_entries_change() {
    let (mut rng, mut stream) = (fastrand::Rng::with_seed(1), delivered(400));
    let mut model = contents(&stream);
    for _ in 0..600 {
        let group = stream.group(b"g").unwrap();
        let after = model.entries.keys().filter(|&&id| id > group.cursor().last_delivered);
        let new = Vec::from_iter(stream.new_to(group).map(|(id, _)| id));
        assert!(new.iter().eq(after));
        let count = rng.usize(1..4);
        if let Some(&last_delivered) = new.get(count - 1) {
            stream.pass(b"g", count, Cursor { last_delivered, ..START }).unwrap();
        }
        if rng.bool() {
            drop(change_entries(&mut rng, &mut stream, &mut model));
        }
    }
}

fn random_pairs(rng: &mut fastrand::Rng) -> Pairs {
    let size = |rng: &mut fastrand::Rng| if rng.u8(..12) == 0 { rng.usize(..300) } else { 1 };
    let pair = |rng: &mut fastrand::Rng| (vec![7; size(rng)], vec![rng.u8(..); size(rng)]);
    (0..rng.usize(1..3)).map(|_| pair(rng)).collect()
}

fn change_entries(rng: &mut fastrand::Rng, stream: &mut Stream, model: &mut Model) -> Undo {
    let last = model.history.last_id.millis() * 3 + model.history.last_id.sequence();
    let (target, fields) = (id(rng.u64(..=last + 1)), random_pairs(rng));
    match rng.u8(..20) {
        0 => {
            let count = rng.usize(..16);
            let trimmed = stream.trim(count);
            (0..count).for_each(|_| _ = model.entries.pop_first());
            Box::new(|stream| stream.untrim(trimmed))
        }
        1..8 => {
            let fits = target > StreamId::MIN && target <= model.history.last_id;
            if let Some(old) = model.entries.remove(&target) {
                assert!(stream.insert(target, packed(&fields).fields()).is_err());
                stream.remove(target).unwrap();
                return Box::new(move |s| s.insert(target, packed(&old).fields()).unwrap());
            }
            assert_eq!(stream.remove(target), Err(Misfit::NoEntry));
            assert_eq!(stream.insert(target, packed(&fields).fields()).is_ok(), fits);
            model.entries.extend(fits.then_some((target, fields)));
            Box::new(move |stream| assert_eq!(stream.remove(target).is_ok(), fits))
        }
        _ => {
            let new = id(last + rng.u64(1..3));
            let old = stream.append(new, packed(&fields).fields()).unwrap();
            model.entries.insert(new, fields);
            model.history.last_id = new;
            model.history.entries_added += 1;
            Box::new(move |stream| {
                stream.remove(new).unwrap();
                stream.set_history(old).unwrap();
            })
        }
    }
}

fn change_groups(rng: &mut fastrand::Rng, stream: &mut Stream, model: &mut Model) -> Undo {
    let name = Blob::from(&[b'g'; 30][..rng.usize(..2) * 30]);
    let consumer = Blob::from(&[b'c'; 30][..rng.usize(..7) * 5]);
    let target = id(rng.u64(..80));
    let Some((cursor, consumers, pending)) = model.groups.get_mut(&name).filter(|_| rng.u8(..) > 0)
    else {
        let new = model.groups.remove(&name).is_none().then(|| Group::new(START));
        model.groups.extend(new.as_ref().map(|_| (name.clone(), (START, [].into(), [].into()))));
        let old = stream.set_group(&name, new);
        return Box::new(move |stream| drop(stream.set_group(&name, old)));
    };
    let expected = match rng.u8(..12) {
        0 => {
            *cursor = Cursor { last_delivered: target, entries_read: Some(rng.u64(..)) };
            let old = stream.set_cursor(&name, *cursor).unwrap();
            return Box::new(move |stream| assert!(stream.set_cursor(&name, old).is_ok()));
        }
        1..3 => {
            let new = (rng.u8(..4) > 0).then(|| Activity { seen_millis: rng.u64(..), ..SEEN });
            let result = stream.set_consumer(&name, &consumer, new);
            let old = match new {
                Some(new) => consumers.insert(consumer.clone(), new),
                None if pending.values().any(|delivery| delivery.consumer == consumer) => {
                    assert_eq!(result, Err(Misfit::ConsumerHasPending));
                    return Box::new(|_| ());
                }
                None => consumers.remove(&consumer),
            };
            assert_eq!(result, Ok(old));
            return Box::new(move |s| assert_eq!(s.set_consumer(&name, &consumer, old), Ok(new)));
        }
        3..6 => pending.remove(&target),
        _ => {
            let new = Delivery { consumer, at_millis: rng.u64(..9), count: rng.u64(..) };
            if !consumers.contains_key(&new.consumer) {
                assert_eq!(stream.set_pending(&name, target, Some(new)), Err(Misfit::NoConsumer));
                return Box::new(|_| ());
            }
            pending.insert(target, new)
        }
    };
    let old = stream.set_pending(&name, target, pending.get(&target).cloned()).unwrap();
    assert_eq!(old, expected);
    Box::new(move |stream| assert!(stream.set_pending(&name, target, old).is_ok()))
}

fn compare_reads(rng: &mut fastrand::Rng, stream: &Stream, model: &Model) {
    let end = model.history.last_id.millis() * 3 + 6;
    let (low, high) = (id(rng.u64(..end)), id(rng.u64(..end)));
    let mut expected: Vec<_> = model.entries.keys().filter(|id| (low..high).contains(id)).collect();
    assert!(stream.range(Span::new(low..high)).map(|e| e.0).eq(expected.iter().map(|id| **id)));
    expected.reverse();
    assert!(stream.range_rev(Span::new(low..high)).map(|e| e.0).eq(expected.into_iter().copied()));
    assert_eq!(stream.get(low).map(pairs).as_ref(), model.entries.get(&low));
    assert_eq!(stream.first_id().as_ref(), model.entries.keys().next());
    assert_eq!(
        stream.excess(TrimThreshold::MinId(low), TrimPrecision::Exact),
        model.entries.range(..low).count()
    );
}

fn compare_searches(rng: &mut fastrand::Rng, stream: &mut Stream, model: &Model) {
    let (start, latest) = (id(rng.u64(..80)), rng.u64(..9));
    for (name, (_, _, pending)) in &model.groups {
        stream.index_pending(name).unwrap();
        let group = stream.group(name).unwrap();
        let is_there = |id| model.entries.contains_key(id);
        let mut by_time: Vec<_> = pending.keys().filter(|id| is_there(*id)).copied().collect();
        by_time.sort_by_key(|id| pending[id].at_millis);
        assert_eq!(Vec::from_iter(group.longest_idle()), by_time);
        let first =
            pending.range(start..).find(|(id, held)| held.at_millis <= latest || !is_there(*id));
        assert_eq!(group.next_claimable(start, |at| at <= latest), first.map(|(id, _)| *id));
    }
    let free = Vec::from_iter(model.entries.keys().copied().filter(|id| !stream.is_needed(*id)));
    let before = Vec::from_iter(free.iter().copied().filter(|id| *id < start));
    let most = rng.usize(..=stream.len());
    let newest = TrimThreshold::MaxLen(stream.len() - most);
    assert_eq!(
        stream.acknowledged_excess(newest, TrimPrecision::Exact),
        free[..most.min(free.len())]
    );
    assert_eq!(
        stream.acknowledged_excess(TrimThreshold::MinId(start), TrimPrecision::Exact),
        before
    );
}

/// Checks that ten times the entries cost `work` about ten times the visits.
#[track_caller]
fn assert_linear(work: impl Fn(&mut Stream, u64)) {
    let [few, many] = [200, 2_000].map(|len| {
        let mut stream = delivered(len);
        stream.set_cursor(b"g", Cursor { last_delivered: id(len), ..START }).unwrap();
        VISITS.set(0);
        work(&mut stream, len);
        VISITS.get()
    });
    assert!(few > 0 && many < 16 * few, "{few} visits, and then {many}");
}

#[test]
fn claims_do_not_rescan_the_pending_list() {
    let claim = |stream: &mut Stream, id| {
        let delivery = Delivery { consumer: Blob::from(&b"c"[..]), at_millis: 2, count: 2 };
        stream.set_pending(b"g", id, Some(delivery)).unwrap();
    };
    assert_linear(|stream, len| {
        stream.trim(len as usize / 2);
        for number in len / 2 + 1..=len {
            stream.index_pending(b"g").unwrap();
            assert_eq!(stream.group(b"g").unwrap().longest_idle().next(), Some(id(number)));
            claim(stream, id(number));
        }
    });
    assert_linear(|stream, len| {
        for number in 1..=len {
            stream.index_pending(b"g").unwrap();
            let is_idle = |at| (count_visit(), at < 2).1;
            let found = stream.group(b"g").unwrap().next_claimable(StreamId::MIN, is_idle);
            assert_eq!(found, Some(id(number)));
            claim(stream, id(number));
        }
    });
}

#[test]
fn trims_do_not_rescan_what_is_not_acknowledged() {
    assert_linear(|stream, len| {
        for number in (1..=len).map(|step| step * 7 % len + 1) {
            stream.set_pending(b"g", id(number), None).unwrap();
            assert_eq!(
                stream.acknowledged_excess(TrimThreshold::MaxLen(0), TrimPrecision::Exact),
                [id(number)]
            );
            stream.remove(id(number)).unwrap();
        }
    });
}

#[test]
fn the_index_takes_the_least_and_the_greatest_id() {
    let mut index = idle::IdleIndex::default();
    let ids = [StreamId::MIN, StreamId::new(1 << 63, 0), StreamId::MAX];
    ids.iter().for_each(|id| index.set(*id, Some(u64::MAX)));
    index.check_invariants();
    assert!(index.by_time().eq(ids));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn primitives_match_a_model_and_are_undone_and_leave_clones_alone(seed: u64) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let (mut stream, mut model) = (Stream::new(), Model::default());
        for _ in 0..20 {
            let before = model.clone();
            let clone = rng.bool().then(|| stream.clone());
            let mut undo = Vec::new();
            for _ in 0..rng.usize(..50) {
                let change = if rng.bool() { change_entries } else { change_groups };
                undo.push(change(rng, &mut stream, &mut model));
                stream.check_invariants();
                compare_reads(rng, &stream, &model);
                if rng.u8(..4) == 0 {
                    compare_searches(rng, &mut stream, &model);
                }
            }
            prop_assert_eq!(&contents(&stream), &model);
            if let Some(clone) = clone {
                prop_assert_eq!(&contents(&clone), &before);
            }
            if rng.u8(..3) == 0 {
                undo.into_iter().rev().for_each(|step| step(&mut stream));
                model = before;
                prop_assert_eq!(&contents(&stream), &model);
            }
        }
    }

    #[test]
    fn a_tree_matches_a_btree_map_as_it_fills_and_drains(seed: u64) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let (mut tree, mut model) = (Tree::default(), BTreeMap::new());
        for step in 0..1_000 {
            let key = rng.u8(..100);
            if rng.u8(..10) < [9, 0][step / 250 % 2] {
                prop_assert_eq!(tree.insert(key, step), model.insert(key, step));
            } else {
                prop_assert_eq!(tree.remove(&key), model.remove(&key));
            }
            tree.check_invariants();
            prop_assert!(tree.starting_at(key).map(|(k, v)| (k, v)).eq(model.range(key..)));
            prop_assert!(tree.before(key).map(|(k, v)| (k, v)).eq(model.range(..key).rev()));
            prop_assert_eq!(tree.last().map(|(k, v)| (k, v)), model.last_key_value());
        }
    }
}

#[test]
fn ids_parse_as_they_print() {
    assert_eq!(StreamId::MAX.to_string().parse(), Ok(StreamId::MAX));
    assert_eq!("5".parse(), Ok(StreamId::new(5, 0)));
    for text in ["", "-", "-1", "1-", "1-2-3", "1-x", "18446744073709551616-0"] {
        assert!(text.parse::<StreamId>().is_err(), "{text:?}");
    }
}

#[test]
fn approximate_trims_remove_as_many_as_redis_does() {
    let stream = delivered(250);
    for (keep, limit, in_batches, one_by_one) in [
        (TrimThreshold::MaxLen(0), 10_000, 250, 250),
        (TrimThreshold::MaxLen(20), 10_000, 200, 230),
        (TrimThreshold::MaxLen(0), 120, 100, 100),
        (TrimThreshold::MaxLen(200), 70, 0, 0),
        (TrimThreshold::MinId(id(131)), 10_000, 100, 130),
    ] {
        let precision = TrimPrecision::Approximate { limit };
        assert_eq!(stream.excess_in_batches(keep, precision), in_batches, "{keep:?} {limit}");
        assert_eq!(stream.excess(keep, precision), one_by_one, "{keep:?} {limit}");
    }
}

#[test]
fn memory_follows_what_is_left() {
    let mut stream = delivered(2_000);
    let full = stream.heap_bytes();
    stream.trim(1_990);
    for number in (1..=2_000).filter(|number| number % 200 != 0) {
        stream.set_pending(b"g", id(number), None).unwrap();
    }
    assert!(stream.heap_bytes() < full / 20, "{} of {full}", stream.heap_bytes());
}

#[test]
fn shedding_takes_many_steps_and_spares_a_clone() {
    let mut stream = delivered(400);
    let clone = stream.clone();
    let before = contents(&clone);
    stream.trim(7);
    while stream.shed() == Shed::More {}
    assert_eq!(contents(&clone), before);
    stream = clone;
    assert!((0..).take_while(|_| stream.shed() == Shed::More).count() > 200);
}

#[test]
fn pending_entries_count_as_memory() {
    let mut stream = delivered(1_000);
    let with_group = stream.heap_bytes();
    stream.set_group(b"g", None);
    assert!(with_group - stream.heap_bytes() > 1_000 * size_of::<(StreamId, Delivery)>());
}

#[test]
fn a_tree_that_is_thinned_out_merges_its_nodes() {
    let (mut thinned, mut fresh) = (Tree::default(), Tree::default());
    (0..4_096).for_each(|key| _ = thinned.insert(key, key));
    for key in 0..4_096 {
        _ = if key % 4 == 0 { fresh.insert(key, key) } else { thinned.remove(&key) };
    }
    let (thinned, fresh) = (thinned.heap_bytes(), fresh.heap_bytes());
    assert!(thinned < 3 * fresh, "{thinned} and {fresh}");
}
