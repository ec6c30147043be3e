//! Transactions that record enough for their undo log to be compacted.

use crate::support::{SECOND, abort, error_kind, store_with_clock};
use larder::{AllKeys, ErrorKind, ManualClock, Result, Store, Txn, WeakStore};
use larder_persist::Durable;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A few dozen of these make a compaction due.
static FILLER: [u8; 200_000] = [7; _];

fn step(tx: &Txn<'_>, rng: &mut fastrand::Rng) -> Result<()> {
    let (key, item) = (rng.u8(..2), rng.u8(..4));
    let big = &FILLER[..rng.usize(100_000..FILLER.len())];
    let (string, list) = (tx.string(("string", key)), tx.list(("list", key)));
    match rng.u8(..60) {
        0..8 => string.set(big),
        8..12 => string.append(big).map(drop),
        12..24 => tx.hash(("hash", key)).set_with(item, big, SECOND).map(drop),
        24..28 => tx.hash(("hash", key)).remove(item).map(drop),
        28..34 => list.push_back(big).map(drop),
        34..40 => list.pop_front().map(drop),
        40..44 => tx.counter(("counter", key)).incr(1).map(drop),
        44..48 => tx.zset(("zset", key)).incr(item, 1.0).map(drop),
        48..52 => tx.board(("board", key)).capped(3).set(item, rng.i64(..9)).map(drop),
        52..54 => list.expire(SECOND).map(drop),
        54..56 => tx.key(("hash", key)).copy_to(("hash", 1 - key)).map(drop),
        56..59 => {
            tx.key((["string", "hash", "list", "zset"][item as usize], key)).delete().map(drop)
        }
        _ if item == 0 => tx.clear(),
        _ => Ok(()),
    }
}

/// Runs steps and nested transactions, and gives the seeds of the steps that were not rolled back.
fn run(tx: &Txn<'_>, rng: &mut fastrand::Rng, depth: u32) -> Result<Vec<u64>> {
    let mut kept = Vec::new();
    for round in 0..150 {
        let seed = rng.u64(..);
        step(tx, &mut fastrand::Rng::with_seed(seed))?;
        kept.push(seed);
        if depth > 0 && round % 70 == 60 {
            let is_kept = rng.bool();
            let nested = tx.transact(|tx| {
                run(tx, rng, depth - 1).and_then(|seeds| if is_kept { Ok(seeds) } else { abort() })
            });
            kept.extend(nested.unwrap_or_default());
        }
    }
    Ok(kept)
}

#[test]
fn they_commit_roll_back_and_replay_as_their_steps_would_one_by_one() -> anyhow::Result<()> {
    for seed in 0..3 {
        let (dir, (model, clock)) = (tempfile::tempdir()?, store_with_clock());
        let settings = Store::builder().stripes(4).max_memory(1 << 30).clock(clock);
        let open = || Durable::builder().store(settings.clone()).open(&dir);
        let (db, mut rng) = (open()?, fastrand::Rng::with_seed(seed));
        for is_kept in [true, false, true] {
            let seeds = db.store().transact_on(AllKeys, |tx| {
                run(tx, &mut rng, 1).and_then(|seeds| if is_kept { Ok(seeds) } else { abort() })
            });
            assert_eq!(seeds.is_ok(), is_kept);
            for seed in seeds.unwrap_or_default() {
                model.transact(|tx| step(tx, &mut fastrand::Rng::with_seed(seed)))?;
            }
            assert_eq!(db.store().digest(), model.digest(), "seed {seed}");
            db.store().check_invariants();
        }
        db.close()?;
        assert_eq!(open()?.store().digest(), model.digest(), "seed {seed}");
    }
    Ok(())
}

#[test]
fn overwritten_objects_count_against_the_limit_and_are_dropped_outside_the_locks() {
    static DROPPED: AtomicUsize = AtomicUsize::new(0);
    struct Frame(WeakStore, #[expect(dead_code, reason = "it gives the weight")] [u8; 60_000]);
    impl Drop for Frame {
        fn drop(&mut self) {
            self.0.upgrade().unwrap().key("frame").exists().unwrap();
            DROPPED.fetch_add(1, Ordering::Relaxed);
        }
    }
    let (store, mut made) = (Store::builder().clock(ManualClock::new()), 0);
    let store = store.max_memory(1 << 20).build();
    let refused = store.transact_on(["frame"], |tx| {
        (0..1_000).try_for_each(|_| {
            made += 1;
            tx.object("frame").set(Frame(store.downgrade(), [0; _]))
        })
    });
    assert_eq!(error_kind(refused), ErrorKind::OutOfMemory);
    assert!(made < 200 && DROPPED.load(Ordering::Relaxed) == made);
}

#[test]
fn a_rollback_puts_back_a_small_collection_that_was_edited_again_and_again() -> Result<()> {
    let (store, clock) = store_with_clock();
    let hash = store.hash("hash");
    hash.set_many([("kept", "old"), ("draft", "old")])?;
    hash.set_many_with((0..20).map(|field| (field, "")), SECOND)?;
    clock.advance(SECOND);
    let failed = store.transact(|tx| {
        assert_eq!(tx.hash("hash").get_all()?.len(), 2);
        tx.hash("hash").remove("kept")?;
        (0..60).try_for_each(|round| tx.hash("hash").set("draft", &FILLER[round..]).map(drop))?;
        abort::<()>()
    });
    assert_eq!(error_kind(failed), ErrorKind::InvalidArgument);
    assert_eq!(store.stats().expired_members, 20, "what has expired is removed all the same");
    assert_eq!([hash.get("kept")?, hash.get("draft")?], [Some("old".into()), Some("old".into())]);
    store.check_invariants();
    Ok(())
}

#[test]
fn a_clearing_stays_in_the_log_however_much_follows_it() -> anyhow::Result<()> {
    let dir = tempfile::tempdir()?;
    let open = || Durable::builder().store(Store::builder().stripes(4)).open(&dir);
    let db = open()?;
    db.store().set_many((0..10).map(|key| (key, "old")))?;
    db.store().transact_on(AllKeys, |tx| {
        tx.clear()?;
        tx.string("first").set("new")?;
        (0..30).try_for_each(|round| tx.string("draft").set(&FILLER[round..]))
    })?;
    assert!(db.health().log_bytes < 20 * FILLER.len() as u64, "early drafts are left out");
    let digest = db.store().digest();
    db.close()?;
    let db = open()?;
    assert_eq!((db.store().len(), db.store().digest()), (2, digest));
    Ok(())
}

#[test]
fn one_transaction_may_fill_most_of_the_limit() -> Result<()> {
    let store = Store::builder().stripes(4).max_memory(8 << 20).build();
    store.transact_on(AllKeys, |tx| (0..35).try_for_each(|key| tx.string(key).set(&FILLER[..])))?;
    assert_eq!(store.len(), 35);
    Ok(())
}

#[test]
fn a_watch_sees_the_first_write_however_much_follows_it() -> Result<()> {
    let (store, _) = store_with_clock();
    let watch = store.watch(["first"])?;
    store.transact_on(AllKeys, |tx| {
        tx.string("first").set("new")?;
        (0..30).try_for_each(|round| tx.string("draft").set(&FILLER[round..]))
    })?;
    assert!(!store.transact(|tx| tx.unchanged(&watch))?);
    Ok(())
}
