use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{End, ErrorKind, ListSearch, Result, Ttl};

#[test]
fn rotating_a_single_item_keeps_the_deadline() -> Result<()> {
    let (store, _) = store_with_clock();
    store.list("l").push_back("a")?;
    store.list("l").expire(SECOND)?;
    assert_eq!(store.list("l").move_to("l", End::Front, End::Back)?.unwrap(), "a");
    assert_eq!(store.list("l").ttl()?, Ttl::In(SECOND));
    Ok(())
}

#[test]
fn a_move_onto_another_type_fails_only_if_there_is_an_item_and_keeps_it() -> Result<()> {
    let (store, _) = store_with_clock();
    store.string("text").set("v")?;
    assert_eq!(store.list("l").move_to("text", End::Front, End::Front)?, None);
    store.list("l").push_front("a")?;
    let error = store.list("l").move_to("text", End::Front, End::Front).unwrap_err();
    assert_eq!((error.kind(), error.key()), (ErrorKind::WrongType, Some(&"text".into())));
    assert_eq!(store.list("l").pop_back()?.unwrap(), "a");
    assert_eq!(error_kind(store.list("text").iter().next().unwrap()), ErrorKind::WrongType);
    Ok(())
}

#[test]
fn popping_from_several_lists_takes_from_the_first_with_items() -> Result<()> {
    let (store, _) = store_with_clock();
    store.list("b").push_back_many([1, 2])?;
    store.list("c").push_back(3)?;
    let (key, items) = store.list("a").pop_back_or(["b", "c"], usize::MAX)?.unwrap();
    assert!(key == "b" && items == ["2", "1"]);
    assert_eq!(store.list("a").pop_front_or(["b"], 1)?, None);
    Ok(())
}

#[test]
fn a_missing_list_is_not_created_by_what_needs_one() -> Result<()> {
    let (store, _) = store_with_clock();
    let list = store.list("l");
    assert_eq!(list.push_many_if_present(End::Back, ["a"])?, 0);
    assert_eq!(error_kind(list.set(0, "a")), ErrorKind::NotFound);
    assert!(list.is_empty()?);
    list.push_back(1)?;
    assert_eq!(list.push_many_if_present(End::Front, [2, 3])?, 3);
    assert_eq!(error_kind(list.set(-4, "a")), ErrorKind::OutOfRange);
    assert_eq!(list.get_as::<u8>(0)?, Some(3));
    Ok(())
}

#[test]
fn a_search_looks_no_further_than_it_is_told() -> Result<()> {
    let (store, _) = store_with_clock();
    let list = store.list("l");
    list.push_back_many(["a", "b", "x", "a", "x"])?;
    assert_eq!(list.positions("x", ListSearch::new().within(3))?, [2]);
    assert_eq!(list.positions("x", ListSearch::new().starting_at(End::Back).within(2))?, [4]);
    assert_eq!(
        list.read(|view| (view.len(), view.iter().rposition(|item| item == b"a")))?,
        Some((5, Some(3)))
    );
    Ok(())
}

#[test]
fn an_iterator_does_not_see_later_writes() -> Result<()> {
    let (store, _) = store_with_clock();
    let list = store.list("l");
    list.push_back_many(0..1_000)?;
    for item in list.iter() {
        assert_eq!(list.pop_front()?, Some(item?));
        list.push_back("later")?;
    }
    assert_eq!(list.remove("later")?, 1_000);
    Ok(())
}
