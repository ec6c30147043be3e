//! The process's resident memory, under work that leaves little in the store.

use larder::{ErrorKind, Eviction, Maintenance, Store};
use larder_persist::Durable;
use std::time::Duration;
use std::{env, fs, process, thread};

type Result = anyhow::Result<()>;
const MIB: usize = 1 << 20;

fn in_own_process(work: impl FnOnce() -> Result) -> Result {
    if env::var("IN_OWN_PROCESS").is_ok() {
        return work();
    }
    let _turn = super::take_turn();
    let mut child = process::Command::new(env::current_exe()?);
    child.args(["--exact", thread::current().name().unwrap()]).env("IN_OWN_PROCESS", "1");
    let output = child.output()?;
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
    Ok(())
}

fn status_mib(field: &str) -> anyhow::Result<usize> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    Ok(line.split_whitespace().nth(1).unwrap().parse::<usize>()? / 1024)
}

fn peak_grows_by_at_most(most_mib: usize, work: impl FnOnce() -> Result) -> Result {
    in_own_process(|| {
        let before = status_mib("VmHWM")?;
        work()?;
        let growth = status_mib("VmHWM")? - before;
        assert!(growth <= most_mib, "the process grew by {growth} MiB");
        Ok(())
    })
}

/// Runs `work` in a process of its own, whose peak must stay within twice the store's 32 MiB.
fn stays_near_the_limit(work: impl FnOnce(&Store) -> Result) -> Result {
    let builder = Store::builder().max_memory(32 * MIB).maintenance(Maintenance::Manual);
    peak_grows_by_at_most(64, || work(&builder.build()))
}

#[test]
fn values_that_wait_to_be_freed() -> Result {
    stays_near_the_limit(|store| {
        store.tick(Duration::from_micros(500));
        let frame = vec![1_u8; 2 * MIB];
        Ok((0..200).try_for_each(|_| store.string("frame").set(&frame))?)
    })
}

fn fill_and_empty(store: &Store) -> Result {
    let item = vec![1_u8; MIB / 16];
    for round in 0..12 {
        (0..400).try_for_each(|_| store.list("list").push_back(&item).map(drop))?;
        if round % 2 == 0 { store.clear()? } else { _ = store.key("list").delete()? }
    }
    Ok(())
}

#[test]
fn collections_that_wait_for_a_tick_that_never_comes() -> Result {
    stays_near_the_limit(fill_and_empty)
}

#[test]
fn collections_that_wait_in_a_store_without_a_limit() -> Result {
    let builder = Store::builder().maintenance(Maintenance::Manual);
    peak_grows_by_at_most(128, || fill_and_empty(&builder.build()))
}

#[test]
fn one_key_overwritten_in_a_transaction() -> Result {
    stays_near_the_limit(|store| {
        let draft = vec![1_u8; MIB];
        Ok(store.transact(|tx| (0..300).try_for_each(|_| tx.string("draft").set(&draft)))?)
    })
}

#[test]
fn anything_else_done_again_and_again_in_a_transaction() -> Result {
    stays_near_the_limit(|store| {
        let (draft, _events) = (vec![1_u8; MIB], store.events("*").subscribe());
        let _messages = store.subscribe("channel");
        store.hash("hash").set("kept", 0)?;
        store.list("list").push_back(0)?;
        store.stream("stream").add([("kept", 0)])?;
        type Step<'a> = &'a dyn Fn(&larder::Txn<'_>) -> larder::Result<()>;
        let steps: [Step<'_>; 8] = [
            &|tx| tx.hash("hash").set("field", &draft).map(drop),
            &|tx| tx.list("list").push_back(&draft).and(tx.list("list").pop_front()).map(drop),
            &|tx| tx.set("set").add(&draft).and(tx.set("set").remove(&draft)).map(drop),
            &|tx| tx.stream("stream").remove(tx.stream("stream").add([(0, &draft)])?).map(drop),
            &|tx| tx.channel("channel").publish(&draft).map(drop),
            &|tx| tx.transact(|tx| tx.string("nested").set(&draft)),
            &|tx| {
                let failed = tx.transact(|tx| tx.string(0).set(&draft).and(tx.list(0).len()));
                assert!(failed.is_err());
                Ok(())
            },
            &|tx| tx.string("cleared").set(&draft).and(tx.clear()),
        ];
        for step in steps {
            store.transact(|tx| (0..80).try_for_each(|_| step(tx)))?;
        }
        Ok(())
    })
}

#[test]
fn the_log_record_of_a_transaction_that_overwrites() -> Result {
    peak_grows_by_at_most(64, || {
        let (dir, draft) = (tempfile::tempdir()?, vec![1_u8; MIB]);
        let db = Durable::open(&dir)?;
        db.store().set_many([("gone", 0), ("kept", 0)])?;
        db.store().transact(|tx| {
            tx.key("gone").delete().and(tx.key("kept").copy_to("copy"))?;
            (0..100).try_for_each(|round| tx.hash("hash").set(round % 2, &draft).map(drop))
        })?;
        let digest = db.store().digest();
        db.close()?;
        assert_eq!(Durable::open(&dir)?.store().digest(), digest);
        Ok(())
    })
}

#[test]
fn a_transaction_that_can_never_fit() -> Result {
    stays_near_the_limit(|store| {
        let draft = vec![1_u8; MIB];
        let refused = store.transact(|tx| (0..300).try_for_each(|key| tx.string(key).set(&draft)));
        assert_eq!((refused.unwrap_err().kind(), store.len()), (ErrorKind::OutOfMemory, 0));
        Ok(())
    })
}

#[test]
fn many_subscribers_that_never_read() -> Result {
    stays_near_the_limit(|store| {
        let _subscriptions: Vec<_> = (0..20).map(|channel| store.subscribe(channel)).collect();
        let text = vec![1_u8; MIB / 4];
        Ok((0..800).try_for_each(|sent| store.channel(sent % 20).publish(&text).map(drop))?)
    })
}

#[test]
fn it_falls_after_clear() -> Result {
    in_own_process(|| {
        let store = Store::builder().maintenance(Maintenance::Manual).build();
        let before = status_mib("VmRSS")?;
        // What the program allocates meanwhile keeps the heap from shrinking at its end.
        let mut others = Vec::new();
        for key in 0..50_000 {
            store.string(key).set([1_u8; 2_000])?;
            others.extend((key % 1_000 == 999).then(|| vec![1_u8; 2_000]));
        }
        let full = status_mib("VmRSS")? - before;
        store.clear()?;
        while store.tick(Duration::from_millis(1)).has_more() {}
        let left = status_mib("VmRSS")?.saturating_sub(before);
        assert!(full > 90 && left < 10, "{left} of {full} MiB are left");
        Ok(())
    })
}

#[test]
fn segments_in_huge_pages_keep_to_the_limit_and_go_back_after_clear() -> Result {
    in_own_process(|| {
        let builder = Store::builder().max_memory(32 * MIB).eviction(Eviction::AnyKey);
        let store = builder.maintenance(Maintenance::Manual).build();
        let before = status_mib("VmRSS")?;
        // Such keys lie wholly in their segments.
        for key in 0..600_000 {
            store.string(key).set("value")?;
            if key % 1_000 == 0 {
                store.tick(Duration::from_millis(1));
            }
        }
        let peak = status_mib("VmHWM")? - before;
        assert!(store.stats().evicted > 100_000 && (28..=42).contains(&peak), "{peak} MiB");
        store.clear()?;
        while store.tick(Duration::from_millis(1)).has_more() {}
        let left = status_mib("VmRSS")?.saturating_sub(before);
        assert!(left < 8, "{left} of {peak} MiB are left");
        Ok(())
    })
}
