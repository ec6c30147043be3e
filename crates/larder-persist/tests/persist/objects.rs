//! Objects cannot be stored, so only those that may vanish are taken.

use crate::support::{Outcome, open};
use larder::{ErrorKind, ObjectOptions, Retention, Store};
use larder_persist::simulation::SimulatedDisk;
use larder_persist::{Durability, load, save};
use std::sync::Arc;
use std::time::Duration;

#[test]
fn a_purchase_is_never_half_there_after_reopening() -> Outcome {
    for durability in [Durability::EveryWrite, Durability::EverySecond, Durability::Snapshots] {
        let disk = SimulatedDisk::new(0);
        let db = open(&disk, durability);
        db.store().counter("gold").set(100)?;
        let purchase = db.store().transact(|tx| {
            tx.counter("gold").take(60)?;
            tx.object("bag").set(vec!["sword"])
        });
        let error = purchase.unwrap_err();
        assert_eq!((error.kind(), error.key()), (ErrorKind::NotStorable, Some(&"bag".into())));
        db.close()?;
        assert_eq!(open(&disk, durability).store().counter("gold").get()?, 100);
    }
    Ok(())
}

#[test]
fn an_evictable_object_cannot_become_one_that_must_stay() -> Outcome {
    let db = open(&SimulatedDisk::new(0), Durability::EverySecond);
    let page = db.store().object("page");
    page.set_with(Arc::new(1), Retention::Evictable)?;
    page.set(2)?;
    let refusals = [
        page.key().pin().map(drop),
        page.key().set_retention(Retention::Normal).map(drop),
        page.set_with(Arc::new(3), Retention::Pinned),
    ];
    assert!(
        refusals
            .iter()
            .all(|refused| refused.as_ref().unwrap_err().kind() == ErrorKind::NotStorable)
    );
    assert_eq!(
        (page.get()?, page.key().retention()?),
        (Some(2.into()), Some(Retention::Evictable))
    );
    page.set_with(Arc::new(4), ObjectOptions::new().transient())?;
    assert!(page.key().pin()?);
    Ok(())
}

#[test]
fn a_transient_object_is_not_kept_and_neither_is_what_it_replaced() -> Outcome {
    let disk = SimulatedDisk::new(0);
    let db = open(&disk, Durability::EverySecond);
    let set = |value| db.store().object("page").set_with(value, ObjectOptions::new().transient());
    db.store().string("page").set("stale")?;
    set(Arc::new(vec![1, 2, 3]))?;
    db.sync()?;
    set(Arc::new(vec![4]))?;
    db.store().key("page").expire(Duration::from_secs(60))?;
    assert_eq!(db.health().unsynced_bytes, 0);
    db.close()?;
    assert!(open(&disk, Durability::EverySecond).store().is_empty());
    Ok(())
}

#[test]
fn save_refuses_an_object_that_would_be_missed_and_writes_nothing() -> Outcome {
    let (store, mut saved) = (Store::new(), Vec::new());
    store.counter("gold").set(40)?;
    store.object("page").set_with(Arc::new(1), Retention::Evictable)?;
    store.object("socket").set_with(Arc::new(2), ObjectOptions::new().transient())?;
    store.object("bag").set(vec!["sword"])?;
    let error = save(&store, &mut saved).unwrap_err();
    assert_eq!((error.kind(), saved.len()), (larder_persist::ErrorKind::NotStorable, 0));
    assert!(error.to_string().contains("\"bag\""), "{error}");
    store.key("bag").delete()?;
    save(&store, &mut saved)?;
    assert_eq!(load(Store::builder(), &saved[..])?.len(), 1);
    Ok(())
}
