use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{ErrorKind, Result, Ttl};

#[test]
fn a_source_of_another_type_is_named_even_after_an_empty_one() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("text").set("v")?;
    store.set("out").add("kept")?;
    let error = store.set("out").store_intersection(["none", "text"]).unwrap_err();
    assert_eq!((error.kind(), error.key()), (ErrorKind::WrongType, Some(&"text".into())));
    assert_eq!(error_kind(store.set("out").move_to("text", "absent")), ErrorKind::WrongType);
    assert!(!store.set("none").move_to("text", "kept")?);
    assert_eq!(store.set("out").members()?, ["kept"]);
    Ok(())
}

#[test]
fn a_stored_result_replaces_any_type_and_its_deadline() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("out").set_with("v", SECOND)?;
    store.set("a").add_many(0..10)?;
    assert_eq!(store.set("out").store_union(["a"])?, 10);
    assert_eq!(store.set("out").ttl()?, Ttl::Never);
    assert_eq!(store.set("out").count_intersection_up_to(["a"], 4)?, 4);
    Ok(())
}

#[test]
fn adding_a_member_again_does_not_disturb_a_watch() -> Result<()> {
    let (store, _) = store_with_clock();
    store.set("s").add("a")?;
    let watch = store.watch(["s"])?;
    assert!(!store.set("s").add("a")? && !store.set("s").remove("b")?);
    assert!(store.transact(|tx| tx.unchanged(&watch))?);
    Ok(())
}

#[test]
fn a_huge_count_of_picks_allocates_nothing_in_advance() -> Result<()> {
    let (store, _) = store_with_clock();
    let set = store.set("s");
    assert!(set.random()?.is_none() && set.random_with_repeats(3)?.is_empty());
    set.add("a")?;
    assert_eq!(set.random_with_repeats(3)?, ["a", "a", "a"]);
    assert_eq!(error_kind(set.random_with_repeats(usize::MAX)), ErrorKind::TooLarge);
    assert_eq!(set.random_many(usize::MAX)?, ["a"]);
    assert_eq!(set.pop_many(usize::MAX)?, ["a"]);
    Ok(())
}
