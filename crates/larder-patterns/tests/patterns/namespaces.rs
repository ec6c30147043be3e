//! Patterns that are built on a namespace.

use crate::support::{SECOND, error_kind, failure, store_with_clock};
use larder::{ErrorKind, ManualClock, Result, Store, Txn};
use larder_patterns::{
    Attendance, Cache, Counters, Latest, Leaderboard, Lock, Once, Period, Queue, Quota,
    RateLimiter, Sessions, Uniques,
};
use std::sync::Arc;

type Use = Box<dyn Fn(&Txn<'_>) -> Result<bool>>;

/// One for each pattern. It writes, and says whether it then reads what it wrote.
fn uses(room: &Store) -> Result<Vec<Use>> {
    macro_rules! uses {
        ($($pattern:expr => |$within:ident| $body:expr;)*) => {vec![$({
            let pattern = $pattern;
            Box::new(move |tx: &Txn<'_>| {
                let $within = pattern.within(tx);
                Ok($body)
            })
        }),*]};
    }
    let limiter = |quota| RateLimiter::new(room, "calls", quota);
    Ok(uses! {
        Attendance::builder(room, "days").build()? => |days|
            days.check_in(7)? && days.streak(7)? == 1 && days.count_on_all([days.today()?])? == 1;
        Cache::<u8, u8>::builder(room, "rows").build() => |rows|
            rows.insert(&1, 2).and_then(|()| rows.get(&1))?.is_some();
        Counters::builder(room, "views").build() => |views|
            views.incr("home", 2).and_then(|()| views.pending("home"))? == 2;
        Latest::builder(room, "news").build() => |news|
            news.push("item").and_then(|()| news.newest(1))? == ["item"];
        Leaderboard::builder(room, "arena").build()? => |arena|
            arena.incr("ann", 1).and_then(|()| arena.current(Period::Day)?.len())? == 1;
        Lock::builder(room, "job").build() => |lock|
            lock.try_acquire().map(|_| lock.try_acquire())?.is_err();
        Once::builder(room, "pay").build() => |pay|
            pay.run("id", |_| Ok(5)).and_then(|_| pay.get("id"))? == Some(5);
        Queue::builder(room, "jobs").build() => |jobs|
            jobs.push("job").and_then(|_| jobs.try_claim())?.is_some();
        limiter(Quota::fixed_window(1, SECOND)) => |calls|
            calls.check(1)?.is_allowed() && !calls.check(1)?.is_allowed();
        limiter(Quota::sliding_window(1, SECOND)) => |calls|
            calls.check(1)?.is_allowed() && !calls.check(1)?.is_allowed();
        limiter(Quota::token_bucket(1, SECOND)) => |calls|
            calls.check(1)?.is_allowed() && !calls.check(1)?.is_allowed();
        Sessions::builder(room, "web").build() => |web|
            web.open(web.create_empty()?.id())?.is_some();
        Sessions::builder(room, "app").build().create_empty()? => |session|
            session.set("tea", 1).and_then(|()| session.get("tea"))?.is_some();
        Uniques::builder(room, "site").build()? => |site|
            site.add("ann").and_then(|()| site.count(site.today()?))? == 1;
    })
}

#[test]
fn every_pattern_is_reached_from_a_store_around_it_and_from_no_other() -> Result<()> {
    for depth in 0..3 {
        let (store, clock) = store_with_clock();
        let zone = store.namespace("zone");
        let room = zone.namespace_with("room", ManualClock::new())?;
        // By the date around it, every day and period of the room is long over.
        clock.advance(100_000_000 * SECOND);
        let others = [store.namespace("room"), room.namespace("team"), room.fork(), Store::new()];
        let outer = [&store, &zone, &room][depth];
        for (nth, pattern) in uses(&room)?.iter().enumerate() {
            let before = (room.stats().keys, room.digest());
            for other in &others {
                assert_eq!(
                    error_kind(other.transact(pattern)),
                    ErrorKind::InvalidArgument,
                    "{nth}"
                );
            }
            assert!(outer.transact(|tx| pattern(tx).and(failure::<()>())).is_err());
            assert_eq!((room.stats().keys, room.digest()), before, "{nth}");
            assert!(outer.transact(pattern)?, "{nth}");
            assert_ne!((room.stats().keys, room.digest()), before, "{nth}");
        }
        assert_eq!(store.stats().keys, room.stats().keys);
    }
    Ok(())
}

#[test]
fn the_body_of_a_once_works_in_the_callers_store() -> Result<()> {
    let (store, _) = store_with_clock();
    let once = Once::builder(&store.namespace("room"), "pay").build();
    let pay = |tx: &Txn<'_>| tx.counter("paid").incr(1);
    once.within(&store).run("first", pay)?;
    store.transact(|tx| once.within(tx).try_run("second", pay))?;
    assert!(once.within(&store).run("second", pay)?.is_repeat());
    assert_eq!((store.counter("paid").get()?, store.len(), once.get("first")?), (2, 1, Some(1)));
    Ok(())
}

#[test]
fn caches_of_one_name_in_two_rooms_share_neither_loads_nor_their_bound() -> anyhow::Result<()> {
    let (store, _) = store_with_clock();
    let [one, other] = [1, 2].map(|room| {
        Cache::<u8, u8>::builder(&store.namespace(room), "rows").max_entries(2).build()
    });
    let loaded = one.get_or_load(&0, || {
        assert_eq!(other.get_or_load(&0, || anyhow::Ok(Some(2)))?, Some(Arc::new(2)));
        anyhow::Ok(Some(1))
    })?;
    assert_eq!(loaded, Some(Arc::new(1)));
    for key in 1..10 {
        one.insert(&key, 0).and(other.insert(&(key + 100), 0))?;
    }
    assert_eq!([1, 2].map(|room| store.namespace(room).stats().keys), [2, 2]);
    Ok(())
}

#[test]
fn a_lease_runs_on_its_rooms_clock() -> Result<()> {
    let ((store, outer), clock) = (store_with_clock(), ManualClock::new());
    let room = store.namespace_with("room", clock.clone())?;
    let lease = |renews| Lock::builder(&room, u8::from(renews)).lease(SECOND).renew(renews).build();
    let [renewed, left] = [lease(true).try_acquire()?, lease(false).try_acquire()?];
    outer.advance(10 * SECOND);
    assert!(renewed.is_held() && left.is_held());
    clock.advance(10 * SECOND);
    assert!(renewed.is_held() && !left.is_held());
    Ok(())
}

#[test]
fn no_pattern_keeps_a_room_that_has_been_cleared() -> Result<()> {
    let (store, _) = store_with_clock();
    let room = store.namespace_with("room", ManualClock::new())?;
    uses(&room)?.iter().try_for_each(|pattern| room.transact(pattern).map(drop))?;
    Cache::<u8, Vec<u64>>::builder(&room, "bounded").max_entries(5).build().insert(&1, vec![1])?;
    let id = room.id();
    room.clear()?;
    drop(room);
    assert_ne!(store.namespace("room").id(), id);
    Ok(())
}
