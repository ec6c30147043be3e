use crate::support::{SECOND, abort, error_kind, panic_message, store_with_clock};
use larder::{ErrorKind, ObjectOptions, Result, Store, Ttl, WeakStore};
use std::sync::Arc;

#[test]
fn an_object_is_shared_and_keeps_its_type() -> Result<()> {
    let (store, _) = store_with_clock();
    let (object, value) = (store.object("o"), Arc::new(String::from("ann")));
    object.set_with(value.clone(), ObjectOptions::from(SECOND).weight_bytes(1_000))?;
    assert!(Arc::ptr_eq(&object.get()?.unwrap(), &value));
    assert_eq!(object.read(|name: &String| name.len())?, Some(3));
    assert!(object.key().memory_bytes()? > Some(1_000));
    assert!(object.get::<u8>().unwrap_err().to_string().contains("not a `u8`"));
    assert_eq!(error_kind(store.string("o").get()), ErrorKind::WrongType);
    assert!(!object.set_if_absent(Arc::new(1), SECOND)?);
    object.get_and_expire::<String>(2 * SECOND)?;
    assert_eq!(object.ttl()?, Ttl::In(2 * SECOND));
    assert!(store.transact(|tx| tx.object("o").set(1).and(abort::<()>())).is_err());
    assert_eq!(object.get_and_delete()?, Some(value.clone()));
    assert_eq!(Arc::strong_count(&value), 1);
    assert_eq!(
        error_kind(object.set_with(value, ObjectOptions::new().weight_bytes(usize::MAX))),
        ErrorKind::TooLarge
    );
    Ok(())
}

struct CountsItsDrop(WeakStore);

impl Drop for CountsItsDrop {
    fn drop(&mut self) {
        self.0.upgrade().unwrap().counter("drops").incr(1).unwrap();
    }
}

#[test]
fn an_object_is_dropped_outside_the_locks_however_it_goes() -> Result<()> {
    let clock = larder::ManualClock::new();
    let store = Store::builder().stripes(1).clock(clock.clone()).build();
    let put = || store.object("o").set_with(Arc::new(CountsItsDrop(store.downgrade())), SECOND);
    put()?;
    put()?;
    store.key("o").delete()?;
    put()?;
    store.transact(|tx| tx.string("o").set(1))?;
    put()?;
    clock.advance(SECOND);
    store.tick(SECOND);
    let weak = store.downgrade();
    assert!(
        store
            .transact(|tx| tx.object("o").set(CountsItsDrop(weak.clone())).and(abort::<()>()))
            .is_err()
    );
    assert_eq!(store.counter("drops").get()?, 5);
    Ok(())
}

#[test]
fn a_panic_in_a_drop_leaves_the_write_done_and_the_store_usable() -> Result<()> {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("boom");
        }
    }
    let (store, _) = store_with_clock();
    store.object("o").set(Bomb)?;
    assert_eq!(panic_message(|| store.string("o").set("text")), "boom");
    store.object("o").set(Bomb)?;
    assert_eq!(panic_message(|| store.transact(|tx| tx.string("o").set("again"))), "boom");
    assert_eq!(store.string("o").get()?.unwrap(), "again");
    store.check_invariants();
    Ok(())
}

#[test]
fn an_object_of_any_type_comes_with_its_deadline() -> Result<()> {
    let (store, _) = store_with_clock();
    assert!(store.object("o").get_any()?.is_none());
    store.object("o").set_with(Arc::new(7_u8), SECOND)?;
    let (value, deadline) = store.object("o").get_any()?.unwrap();
    assert_eq!((value.downcast_ref(), deadline), (Some(&7_u8), Some(store.steady_now() + SECOND)));
    store.string("o").set("text")?;
    assert_eq!(error_kind(store.object("o").get_any()), ErrorKind::WrongType);
    Ok(())
}
