//! What the shared patterns do as a manual clock passes their deadlines.

use crate::store_with_clock;
use crate::suite::tags::{index_members, tagged};
use crate::suite::{Time, kind};
use anyhow::Result;
use larder::{Eviction, ManualClock, Store};
use larder_redis::{Attendance, ErrorKind, Once, Remote, Tiered, Uniques};
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);
const DAY: Duration = Duration::from_hours(24);

#[tokio::test]
async fn days_turn_over_and_leave_no_key_behind() -> Result<()> {
    let (store, clock) = store_with_clock();
    let remote = Remote::in_process(&store);
    let logins = Attendance::builder(&remote, "logins").keep(2 * DAY).build()?;
    let visitors = Uniques::builder(&remote, "site").keep(2 * DAY).build()?;
    let first = logins.today().await?;
    for _ in 0..4 {
        assert!(logins.check_in(7).await?);
        visitors.add("ann").await?;
        clock.advance(DAY);
    }
    assert_eq!(logins.today().await?, first.after(4));
    assert_eq!(logins.streak(7).await?, 2);
    assert_eq!((visitors.count(first).await?, visitors.count(first.after(2)).await?), (0, 1));
    clock.advance(8 * DAY);
    assert_eq!(store.scan("*").count(), 0);
    Ok(())
}

#[tokio::test]
async fn an_operation_may_outlast_many_leases() -> Result<()> {
    let (store, clock) = store_with_clock();
    let (remote, time) = (Remote::in_process(&store), Time::Manual(clock));
    let once = Once::builder(&remote, "pay").lease(SECOND).max_wait(5 * SECOND).build();
    let slow = async {
        let repeat = once.run("k", async { Ok(2) });
        assert_eq!(kind(time.during(repeat).await), ErrorKind::Busy);
        anyhow::Ok(1)
    };
    assert_eq!(once.run("k", slow).await?.into_value(), 1);
    Ok(())
}

#[test]
fn the_operation_of_a_machine_that_stalls_is_taken_over_after_its_lease() -> Result<()> {
    let (store, clock) = store_with_clock();
    let machine = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    let once = Once::builder(&Remote::in_process(&store), "pay").max_wait(Duration::ZERO).build();
    let (stalled, other) = (machine()?, machine()?);
    let (has_started, may_end) = (tokio::sync::Notify::new(), tokio::sync::Notify::new());
    let mut first = Box::pin(once.run("k", async {
        has_started.notify_one();
        may_end.notified().await;
        Ok(1)
    }));
    stalled.block_on(async {
        tokio::select! {
            outcome = &mut first => panic!("{outcome:?}"),
            () = has_started.notified() => {}
        }
    });
    clock.advance(9 * SECOND);
    assert_eq!(kind(other.block_on(once.run("k", async { Ok(2) }))), ErrorKind::Busy);
    clock.advance(SECOND);
    assert!(!other.block_on(once.run("k", async { anyhow::Ok(2) }))?.is_repeat());

    may_end.notify_one();
    assert_eq!(kind(stalled.block_on(first)), ErrorKind::LeaseLost);
    assert_eq!(other.block_on(once.get("k"))?, Some(2));
    Ok(())
}

#[tokio::test]
async fn results_that_must_not_expire_by_themselves_are_removed_by_later_calls() -> Result<()> {
    let clock = ManualClock::new();
    let store = Store::builder().clock(clock.clone()).eviction(Eviction::Expiring).build();
    let once = Once::builder(&Remote::in_process(&store), "pay").keep(SECOND).build();
    for key in 0..100 {
        clock.advance(SECOND / 10);
        once.run(key, async { anyhow::Ok(key) }).await?;
    }
    assert_eq!((once.get::<u32>(89).await?, once.get(90).await?), (None, Some(90)));
    assert_eq!(store.len(), 11, "ten results and their register");
    Ok(())
}

#[tokio::test]
async fn the_index_of_tags_expires_with_the_values() -> Result<()> {
    let (store, clock) = store_with_clock();
    let l1 = Tiered::new(&Remote::in_process(&store));
    let names = tagged(&l1, "name").ttl(SECOND).build();
    for id in 0..40 {
        clock.advance(SECOND / 10);
        names.get_or_load(&id, async { anyhow::Ok(Some(format!("all tag{id}"))) }).await?;
        assert!(names.get(&id).await?.is_some());
        names.invalidate_tag(("unused", id)).await?;
    }
    // A shard's old rows go at its next write, or with the last of its values.
    assert_eq!(index_members(&l1, "name", "r").await?, 10);
    assert_eq!(index_members(&l1, "name", "x").await?, 0);
    clock.advance(SECOND);
    assert_eq!(store.scan("*").count(), 0);
    Ok(())
}

#[tokio::test]
async fn a_tag_of_more_values_than_one_step_takes_drops_them_all() -> Result<()> {
    let (store, _clock) = store_with_clock();
    let names = tagged(&Tiered::new(&Remote::in_process(&store)), "name").build();
    let in_one_shard = |id: &u64| {
        xxhash_rust::xxh3::xxh3_64(format!("larder:cache:{{name:v1:{id}}}").as_bytes())
            .is_multiple_of(16)
    };
    for id in (0..).filter(in_one_shard).take(150) {
        names.insert(&id, "all".to_owned()).await?;
    }
    assert_eq!(store.scan("*:index").count(), 1);
    names.invalidate_tag("all").await?;
    assert_eq!(store.len(), 0);
    Ok(())
}
