use super::{Job, SECOND, explore, key_of_each_stripe, store_with_clock};
use crate::{AllKeys, Error, ErrorKind, Result, Txn};
use std::sync::atomic::{AtomicU64, Ordering};

fn transfer(tx: &Txn<'_>, [from, to]: [u32; 2], amount: i64) -> Result<()> {
    tx.counter(from).incr(-amount)?;
    tx.counter(to).incr(amount).map(drop)
}

#[test]
fn transfers_in_opposite_orders_all_finish_and_no_one_sees_half_of_one() {
    static RERUNS: AtomicU64 = AtomicU64::new(0);
    explore(|| {
        let (store, _) = store_with_clock();
        let [low, high] = key_of_each_stripe(&store);
        let jobs = [
            Job::on(&store, move |store| store.transact(|tx| transfer(tx, [low, high], 1))),
            Job::on(&store, move |store| store.transact(|tx| transfer(tx, [high, low], 10))),
            Job::on(&store, move |store| {
                store.transact_on([high, low], |tx| transfer(tx, [high, low], 100))
            }),
        ];
        let sum = |tx: &Txn<'_>| Ok(tx.counter(high).get()? + tx.counter(low).get()?);
        assert_eq!([store.transact(sum)?, store.fork().transact_on(AllKeys, sum)?], [0, 0]);
        jobs.into_iter().try_for_each(Job::join)?;
        assert_eq!([store.counter(low).get()?, store.counter(high).get()?], [109, -109]);
        RERUNS.fetch_add(store.stats().transaction_reruns, Ordering::Relaxed);
        Ok(())
    });
    assert!(RERUNS.load(Ordering::Relaxed) > 0, "no schedule made two transactions meet");
}

#[test]
fn a_watch_lets_only_one_of_two_updates_through_and_ignores_a_rollback() {
    explore(|| {
        let (store, _) = store_with_clock();
        let updates = [(); 2].map(|()| {
            Job::on(&store, |store| {
                let (watch, seen) = (store.watch(["n"])?, store.counter("n").get()?);
                store.transact(|tx| {
                    let unchanged = tx.unchanged(&watch)?;
                    unchanged.then(|| tx.counter("n").set(seen + 1)).transpose()?;
                    Ok(i64::from(unchanged))
                })
            })
        });
        let undone = store.transact(|tx| {
            tx.counter("n").set(100).and(Err::<(), _>(Error::new(ErrorKind::Busy, "on purpose")))
        });
        let applied = updates.into_iter().map(Job::join).sum::<Result<i64>>()?;
        assert!(undone.is_err() && applied > 0);
        assert_eq!(store.counter("n").get()?, applied);
        Ok(())
    });
}

#[test]
fn keys_with_one_deadline_are_seen_to_expire_together() {
    explore(|| {
        let (store, clock) = store_with_clock();
        let keys = key_of_each_stripe(&store);
        store.set_many_with(keys.map(|key| (key, 0)), SECOND)?;
        let upkeep = Job::on(&store, move |store| {
            clock.advance(SECOND);
            Ok(store.tick(std::time::Duration::MAX))
        });
        let reader = Job::on(&store, move |store| store.count_existing(keys));
        assert!(store.transact(|tx| Ok(tx.key(keys[0]).exists()? == tx.key(keys[1]).exists()?))?);
        assert_ne!(reader.join()?, 1);
        upkeep.join().map(drop)
    });
}
