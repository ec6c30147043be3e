use crate::support::{SECOND, abort, received, store_with_clock};
use larder::{Blob, Event, EventKind, Eviction, Result, Store, Subscription, When};
use std::time::Duration;

fn told(events: &Subscription<Event>) -> Vec<String> {
    let show = |bytes: Option<Blob>| bytes.map_or("-".into(), |bytes| bytes.to_string());
    let line = |event: Event| {
        format!("{:?} {} {} {}", event.kind, event.key, show(event.member), show(event.value))
    };
    received(events).into_iter().map(line).collect()
}

#[test]
fn a_string_tells_its_new_and_last_values() -> Result<()> {
    let (store, clock) = store_with_clock();
    let events = store.events("k").subscribe();
    store.string("other").set(0)?;
    store.string("k").set_with("a", SECOND)?;
    store.key("k").expire(SECOND / 2)?;
    clock.advance(SECOND);
    store.counter("k").incr(2)?;
    store.string("k").append("0".repeat(23))?;
    store.key("k").rename("moved")?;
    store.clear()?;
    let long = format!("2{}", "0".repeat(23));
    let (set, deleted) = (format!("Set k - {long}"), format!("Deleted k - {long}"));
    assert_eq!(
        told(&events),
        ["Set k - a", "Expired k - a", "Set k - 2", &set, &deleted, "Cleared  - -"]
    );
    Ok(())
}

#[test]
fn members_tell_their_own_and_the_key_goes_with_the_last() -> Result<()> {
    let (store, clock) = store_with_clock();
    let events = store.events("*").subscribe();
    store.zset("z").add_with("never", 1.0, When::Present)?;
    store.zset("z").add("ann", 1.5)?;
    store.zset("z").remove("ann")?;
    store.list("l").push_back_many([1, 2])?;
    store.hash("h").set_with("f", "v", SECOND)?;
    clock.advance(SECOND);
    store.tick(Duration::MAX);
    assert_eq!(
        told(&events),
        [
            "Set z ann 1.5",
            "Deleted z ann 1.5",
            "Deleted z - -",
            "Set l - -",
            "Set h f v",
            "Expired h f v",
            "Expired h - -"
        ]
    );
    Ok(())
}

#[test]
fn a_board_tells_the_new_score() -> Result<()> {
    let (store, _) = store_with_clock();
    store.board("b").incr("ann", 5)?;
    let events = store.events("b").subscribe();
    store.board("b").incr("ann", -7)?;
    assert_eq!(told(&events), ["Set b ann -2"]);
    Ok(())
}

#[test]
fn a_rollback_sends_nothing_and_an_expiry_that_it_met_is_told_later() -> Result<()> {
    let (store, clock) = store_with_clock();
    store.string("k").set_with("old", SECOND)?;
    clock.advance(SECOND);
    let events = store.events("*").subscribe();
    assert!(store.transact(|tx| tx.string("k").set("new").and(abort::<()>())).is_err());
    assert_eq!(told(&events), [""; 0]);
    store.tick(Duration::MAX);
    assert_eq!(told(&events), ["Expired k - old"]);
    Ok(())
}

#[test]
fn an_eviction_tells_the_last_value() -> Result<()> {
    let store = Store::builder().max_keys(1).eviction(Eviction::AnyKey).build();
    let events = store.events("*").only([EventKind::Evicted]).subscribe();
    store.string("a").set(1).and(store.string("b").set(2))?;
    assert_eq!(told(&events), ["Evicted a - 1"]);
    Ok(())
}

#[test]
fn racing_writers_are_told_in_the_order_of_each_key() {
    let store = Store::new();
    let events = store.events("n").subscribe();
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| (0..1_000).for_each(|_| _ = store.counter("n").incr(1)));
        }
    });
    assert!(told(&events).into_iter().eq((1..=4_000).map(|count| format!("Set n - {count}"))));
}
