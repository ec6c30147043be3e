//! Many members that expire together, and that upkeep has not reached.

use crate::support::{SECOND, abort, received, store_with_clock};
use larder::{AllKeys, EventKind, Expiry, Maintenance, ManualClock, Point, Result, Scope};
use larder::{Store, Ttl};
use larder_persist::Durable;
use std::time::Duration;

const CROWD: u32 = 400;
const KEYS: [&str; 5] = ["hash", "set", "zset", "board", "geo"];

fn join(store: &impl Scope, member: u32, expiry: Expiry) -> Result<()> {
    store.hash("hash").set_with(member, 5, expiry)?;
    store.set("set").add_with(member, expiry)?;
    store.zset("zset").add_with(member, 5.0, expiry)?;
    store.board("board").set_with(member, 5, expiry)?;
    store.geo("geo").add_with(member, Point::lon_lat(5.0, 5.0), expiry).map(drop)
}

/// Each of `KEYS` holds the members below `CROWD`, which have expired, and `CROWD` itself.
fn after_the_crowd() -> Result<Store> {
    let (store, clock) = store_with_clock();
    (0..CROWD).try_for_each(|member| join(&store, member, SECOND.into()))?;
    join(&store, CROWD, Expiry::Never)?;
    clock.advance(SECOND);
    Ok(store)
}

#[test]
fn one_lookup_does_not_pay_for_all_expired_members() -> Result<()> {
    let clock = ManualClock::new();
    let store = Store::builder().clock(clock.clone()).maintenance(Maintenance::Manual).build();
    let online = store.set("online");
    online.add_many_with(0..50_000, SECOND)?;
    online.add("admin")?;
    clock.advance(2 * SECOND);
    assert!(online.contains("admin")? && !online.contains(7)?);
    assert_eq!(online.len()?, 1);
    assert!(store.stats().expired_members < 1_000);
    Ok(())
}

fn look_up_and_count(db: &impl Scope) -> Result<()> {
    let (hash, set, zset) = (db.hash("hash"), db.set("set"), db.zset("zset"));
    let (board, geo) = (db.board("board"), db.geo("geo"));
    assert_eq!([hash.len()?, set.len()?, zset.len()?, board.len()?, geo.len()?], [1; 5]);
    for (member, is_there) in [(99, false), (CROWD, true)] {
        let found = [
            hash.get(member)?.is_some(),
            hash.contains(member)?,
            hash.get_many([member])?[0].is_some(),
            hash.value_len(member)? > 0,
            hash.field_ttl(member)? != Ttl::Missing,
            set.contains(member)?,
            set.contains_many([member])?[0],
            zset.score(member)?.is_some(),
            zset.score_many([member])?[0].is_some(),
            board.score(member)?.is_some(),
            geo.position(member)?.is_some(),
            geo.distance(CROWD, member)?.is_some(),
        ];
        assert_eq!(found, [is_there; 12]);
        assert_eq!(hash.field_deadline(member)?, None);
    }
    assert!(set.exists()? && set.ttl()? == Ttl::Never && set.key().kind()?.is_some());
    assert_eq!((db.count_existing(KEYS)?, db.get_many(KEYS)?.len()), (5, 5));
    Ok(())
}

#[test]
fn no_lookup_or_count_removes_any() -> Result<()> {
    let store = after_the_crowd()?;
    look_up_and_count(&store)?;
    store.transact(|tx| look_up_and_count(tx))?;
    store.wait_for(|tx| look_up_and_count(tx).map(Some)).wait()?;
    assert_eq!(store.transact_on(AllKeys, |tx| tx.len())?, 5);
    assert_eq!(store.stats().expired_members, 0);
    assert_eq!(store.tick(Duration::MAX).expired_members, u64::from(CROWD) * 5);
    Ok(())
}

#[test]
fn a_write_removes_a_few_and_finds_its_own_member_gone() -> Result<()> {
    let store = after_the_crowd()?;
    let writes: [fn(&Store) -> Result<bool>; 16] = [
        |store| store.hash("hash").set(99, 1),
        |store| Ok(store.hash("hash").incr(99, 1)? == 1),
        |store| store.hash("hash").set_if_absent(99, 1, Expiry::Keep),
        |store| Ok(store.hash("hash").get_and_expire(99, Expiry::Never)?.is_none()),
        |store| Ok(!store.hash("hash").persist_field(99)?),
        |store| store.set("set").add(99),
        |store| Ok(!store.set("set").remove(99)?),
        |store| Ok(!store.set("set").move_to("other", 99)?),
        |store| Ok(store.set("set").remove(CROWD)? && !store.set("set").exists()?),
        |store| Ok(store.zset("zset").incr(99, 1.0)? == 1.0),
        |store| store.board("board").submit(99, 1),
        |store| Ok(store.board("board").incr(99, 1)? == 1),
        |store| store.geo("geo").add(99, Point::lon_lat(1.0, 1.0)),
        |store| store.key("set").rename("new").and(store.set("new").len()).map(|len| len == 1),
        |store| store.key("set").delete(),
        |store| store.string("set").set(0).map(|()| true),
    ];
    for (number, write) in writes.into_iter().enumerate() {
        let store = store.fork();
        assert!(write(&store)?, "write {number}");
        assert!(store.stats().expired_members < 50, "write {number}");
        store.check_invariants();
    }
    Ok(())
}

#[test]
fn a_full_board_makes_way_with_those_that_have_expired() -> Result<()> {
    let (store, clock) = store_with_clock();
    let board = store.board("top").capped(CROWD as usize);
    (1..CROWD).try_for_each(|member| board.set_with(member, 9, SECOND).map(drop))?;
    board.set("ann", 2)?;
    clock.advance(SECOND);
    assert!(board.set("bo", 1)? && board.incr("cy", 1)? == 1 && board.len()? == 3);
    assert!(store.stats().expired_members < 50);
    assert_eq!((board.truncate(1)?, board.rank("ann")?), (2, Some(0)));
    Ok(())
}

#[test]
fn a_rank_pays_once_even_if_its_transaction_rolls_back() -> Result<()> {
    let store = after_the_crowd()?;
    let events = store.events("*").subscribe();
    let rolled_back = store.transact(|tx| {
        tx.zset("zset").add("new", 0.0)?;
        assert!(tx.transact(|tx| tx.zset("zset").rank(CROWD).and(abort::<()>())).is_err());
        assert_eq!(tx.zset("zset").rank(CROWD)?, Some(1));
        abort::<()>()
    });
    assert!(rolled_back.is_err());
    assert_eq!(store.stats().expired_members, u64::from(CROWD));
    let kinds: Vec<_> = received(&events).iter().map(|event| event.kind).collect();
    assert_eq!(kinds, [EventKind::Expired; CROWD as usize]);
    assert_eq!(store.zset("zset").rank(CROWD)?, Some(0));
    store.check_invariants();
    Ok(())
}

#[test]
fn a_count_of_keys_reclaims_them_once_even_if_its_transaction_rolls_back() -> Result<()> {
    let (store, clock) = store_with_clock();
    (0..CROWD).try_for_each(|key| store.string(key).set_with(0, SECOND))?;
    clock.advance(SECOND);
    assert!(store.transact(|tx| tx.len().and(abort::<()>())).is_err());
    assert_eq!((store.len(), store.stats().expired), (0, CROWD.into()));
    Ok(())
}

#[test]
fn each_has_its_one_event_even_if_the_key_goes_first() -> Result<()> {
    let store = after_the_crowd()?;
    let events = store.events("*").only([EventKind::Expired]).subscribe();
    store.key("hash").delete()?;
    store.string("set").set(0)?;
    store.key("zset").rename("board")?;
    store.tick(Duration::MAX);
    assert_eq!(received(&events).len(), CROWD as usize * 5);
    Ok(())
}

#[test]
fn bulk_writes_alone_keep_up() -> Result<()> {
    let (store, clock) = store_with_clock();
    store.set("set").add("lasting")?;
    let mut sizes = (0..20).map(|round| {
        store.set("set").add_many_with((0..CROWD).map(|member| (round, member)), SECOND).unwrap();
        clock.advance(SECOND);
        store.stats().memory_bytes
    });
    let first = sizes.next().unwrap();
    assert!(sizes.all(|size| size < 2 * first));
    Ok(())
}

fn random_call(db: &impl Scope, rng: &mut fastrand::Rng) -> Result<String> {
    let (member, ttl) = (rng.u32(..200), SECOND * rng.u32(..3));
    let (hash, set, zset) = (db.hash("hash"), db.set("set"), db.zset("zset"));
    let board = db.board("board");
    Ok(match rng.u8(..40) {
        0..4 => format!("{:?}", join(db, member, ttl.into())),
        4..6 => format!("{:?}", join(db, member, Expiry::Keep)),
        6..10 => format!("{:?}", (hash.incr(member, 1)?, zset.incr(member, 1.0)?)),
        10..14 => format!("{:?}", (board.incr(member, 1)?, set.expire_member(member, ttl)?)),
        14..20 => format!("{:?}", (hash.remove(member)?, set.remove(member)?)),
        20..24 => format!("{:?}", (zset.remove(member)?, board.remove(member)?)),
        24..30 => format!("{:?}", (hash.get(member)?, zset.score(member)?, board.score(member)?)),
        30..36 => format!("{:?}", (hash.len()?, set.len()?, zset.len()?, board.len()?)),
        36 => format!("{:?}", (zset.pop_min()?, board.truncate(20)?)),
        37 => format!("{:?}", (zset.remove_range(1..3)?, board.rank(member)?)),
        38 => format!("{:?}", set.pop_many(usize::MAX)?.len()),
        _ => format!("{:?}", (hash.get_all()?.len(), zset.count_by_score(..)?)),
    })
}

#[test]
fn every_answer_is_that_of_a_store_whose_upkeep_is_never_behind() -> anyhow::Result<()> {
    for seed in 0..4 {
        let ((swept, clock), mut rng) = (store_with_clock(), fastrand::Rng::with_seed(seed));
        let (dir, settings) = (tempfile::tempdir()?, Store::builder().clock(clock.clone()));
        let open = || Durable::builder().store(settings.clone()).open(&dir);
        let db = open()?;
        let behind = db.store().clone();
        for _ in 0..4 {
            for store in [&behind, &swept] {
                (0..150).try_for_each(|member| join(store, member, SECOND.into()))?;
                join(store, 199, (SECOND * 2).into())?;
            }
            clock.advance(SECOND);
            for _ in 0..40 {
                swept.tick(Duration::MAX);
                let (call, is_aborted) = (rng.fork(), rng.u8(..4) == 0);
                let [one, other] = [&behind, &swept].map(|store| {
                    if !is_aborted {
                        return random_call(store, &mut call.clone()).unwrap();
                    }
                    let reply = store.try_transact(|tx| -> anyhow::Result<()> {
                        anyhow::bail!(random_call(tx, &mut call.clone())?)
                    });
                    reply.unwrap_err().to_string()
                });
                assert_eq!(one, other, "seed {seed}");
            }
            assert_eq!(behind.digest(), swept.digest(), "seed {seed}");
            behind.check_invariants();
        }
        drop(behind);
        db.close()?;
        assert_eq!(open()?.store().digest(), swept.digest(), "seed {seed}");
    }
    Ok(())
}
