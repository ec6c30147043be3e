use super::{Job, builder, explore, key_of_each_stripe, store_with_clock};
use crate::{ErrorKind, Eviction, Limits, ManualClock, Result, Store};

const LIMIT: usize = 8_000;

#[test]
fn large_writes_that_evict_from_other_stripes_keep_the_limit_and_its_count() {
    explore(|| {
        let store = builder(&ManualClock::new()).max_memory(LIMIT).eviction(Eviction::AnyKey);
        let (store, large) = (store.build(), [1_u8; LIMIT * 3 / 10]);
        let [low, high] = key_of_each_stripe(&store);
        // All in one stripe, so that a write to the other has to come back with credit.
        let crowded = (100..).filter(|key| store.0.stripe_of(store.key(key).name.hash()) == 0);
        crowded.take(7).try_for_each(|key| store.string(key).set([0_u8; 1_000]))?;
        let jobs = [
            Job::on(&store, move |store| store.string(high).set(large)),
            Job::on(&store, move |store| {
                store.transact(|tx| tx.key(high).exists().and(tx.string(low).set(large)))
            }),
        ];
        store.transact_on(["once"], |tx| tx.string("once").set(large))?;
        jobs.into_iter().try_for_each(Job::join)?;
        assert!(store.stats().memory_bytes <= LIMIT);
        store.check_invariants();
        Ok(())
    });
}

#[test]
fn the_last_place_goes_to_exactly_one_writer() {
    explore(|| {
        let store = builder(&ManualClock::new()).max_keys(1).build();
        let jobs = key_of_each_stripe(&store)
            .map(|key| Job::on(&store, move |store| store.string(key).set(0)));
        let mine = store.transact_on(["once"], |tx| tx.string("once").set(0));
        let outcomes = jobs.into_iter().map(Job::join).chain([mine]);
        let refusals: Vec<_> = outcomes.filter_map(Result::err).map(|error| error.kind()).collect();
        assert_eq!((refusals, store.len()), (vec![ErrorKind::OutOfMemory; 2], 1));
        store.check_invariants();
        Ok(())
    });
}

#[test]
fn a_limit_that_comes_and_goes_during_writes_counts_each_once() {
    explore(|| {
        let (store, _) = store_with_clock();
        let limits = Limits { max_keys: Some(1), eviction: Eviction::AnyKey, ..Limits::default() };
        let [low, high] = key_of_each_stripe(&store);
        let write = move |store: &Store| store.string(low).set(0).and(store.string(high).set(0));
        let writer = Job::on(&store, write);
        [limits, Limits::default(), limits].into_iter().for_each(|limits| store.set_limits(limits));
        writer.join()?;
        store.check_invariants();
        Ok(())
    });
}

#[test]
fn room_that_other_threads_have_reserved_in_advance_refuses_no_write_that_fits() {
    const LIMIT: usize = 1 << 20;
    explore(|| {
        let store = builder(&ManualClock::new()).max_memory(LIMIT).build();
        let jobs = key_of_each_stripe(&store).map(|key| {
            Job::on(&store, move |store| {
                (0..2).try_for_each(|_| store.list(key).push_back("x").map(drop))
            })
        });
        store.string("large").set(vec![0_u8; LIMIT - 2_000])?;
        jobs.into_iter().try_for_each(Job::join)?;
        let refused = store.string("more").set(vec![0_u8; 2_000]).map_err(|error| error.kind());
        assert_eq!(refused, Err(ErrorKind::OutOfMemory));
        store.check_invariants();
        Ok(())
    });
}

#[test]
fn room_that_is_being_recalled_costs_no_key() {
    const LIMIT: usize = 1 << 20;
    explore(|| {
        let store = builder(&ManualClock::new()).max_memory(LIMIT).eviction(Eviction::AnyKey);
        let store = store.build();
        // These leave this thread with credit, and no room beside that for the next two.
        (100..120).try_for_each(|key| store.string(key).set(0))?;
        store.string("large").set(vec![0_u8; LIMIT - (140 << 10)])?;
        let jobs = key_of_each_stripe(&store)
            .map(|key| Job::on(&store, move |store| store.string(key).set(vec![0_u8; 40 << 10])));
        jobs.into_iter().try_for_each(Job::join)?;
        assert_eq!((store.stats().evicted, store.len()), (0, 23));
        store.check_invariants();
        Ok(())
    });
}
