use super::{Job, builder, explore, store_with_clock};
use crate::{AllKeys, ErrorKind, Eviction, ManualClock, NamespaceOptions, Store};

#[test]
fn a_write_is_not_lost_to_a_namespace_that_is_being_retired() {
    explore(|| {
        let (store, _) = store_with_clock();
        let jobs = [
            Job::on(&store, |store| store.namespace("room").key("key").exists().map(drop)),
            Job::on(&store, |store| {
                store.transact(|tx| tx.namespace("room").namespace(1).len()).map(drop)
            }),
        ];
        store.namespace("room").namespace(1).counter("n").incr(1)?;
        jobs.into_iter().try_for_each(Job::join)?;
        assert_eq!(store.stats().keys, 1);
        store.clear()?;
        assert!(!store.0.has_children());
        Ok(())
    });
}

#[test]
fn transfers_in_both_directions_finish_and_no_fork_sees_half_of_one() {
    explore(|| {
        let (store, _) = store_with_clock();
        store.namespace("a").counter("gold").set(1)?;
        let transfer = |from: &'static str, to: &'static str| {
            Job::on(&store, move |store| {
                store.transact(|tx| {
                    tx.namespace(from).counter("gold").incr(-5)?;
                    tx.namespace(to).counter("gold").incr(5).and(tx.counter("moves").incr(1))
                })
            })
        };
        let jobs = [transfer("a", "b"), transfer("b", "a")];
        let total = |store: &Store| {
            ["a", "b"].iter().map(|name| store.namespace(name).counter("gold").get()).sum()
        };
        assert_eq!(Ok(1), total(&store.fork()));
        jobs.into_iter().try_for_each(|job| job.join().map(drop))?;
        assert_eq!(Ok(1), total(&store));
        Ok(())
    });
}

#[test]
fn no_one_writes_in_a_new_namespace_while_all_keys_are_held() {
    explore(|| {
        let (store, _) = store_with_clock();
        let writer = Job::on(&store, |store| store.namespace("new").counter("n").incr(1));
        store.transact_on(AllKeys, |tx| {
            let read = || tx.namespace("new").counter("n").get();
            assert_eq!(read()?, read()?);
            Ok(())
        })?;
        writer.join().map(drop)
    });
}

#[test]
fn a_write_is_not_lost_to_a_change_of_stripes() {
    explore(|| {
        let store = builder(&ManualClock::new()).max_keys(10).build();
        store.namespace("room").counter("n").set(1)?;
        let writer =
            Job::on(&store, |store| store.transact(|tx| tx.namespace("room").counter("n").incr(1)));
        let changed = store.namespace_with("room", NamespaceOptions::new().stripes(2));
        writer.join()?;
        assert!(changed.err().is_none_or(|error| error.kind() == ErrorKind::InvalidArgument));
        assert_eq!(store.namespace("room").counter("n").get()?, 2);
        store.check_invariants();
        Ok(())
    });
}

#[test]
fn writes_that_evict_from_other_namespaces_keep_the_limit_and_its_count() {
    explore(|| {
        let store = builder(&ManualClock::new()).max_keys(2).eviction(Eviction::AnyKey).build();
        store.namespace("old").set_many([(1, 1), (2, 2)])?;
        let writer = Job::on(&store, |store| store.namespace("a").string("key").set(0));
        store.transact(|tx| tx.namespace("b").string("key").set(0).and(tx.key("key").exists()))?;
        writer.join()?;
        assert!(store.stats().keys <= 2);
        store.check_invariants();
        Ok(())
    });
}
