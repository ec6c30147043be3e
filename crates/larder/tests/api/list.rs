use crate::model::{Model, check_against};
use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{Blob, End, ErrorKind, ListSearch, Result, Scope, Ttl};
use proptest::{collection::vec, prelude::*};

#[derive(Clone, Debug)]
enum Op {
    Push(End, Vec<Blob>),
    Pop(End, usize),
    Move(usize, End, End),
    Set(i64, Blob),
    Trim(i64, i64),
    Remove(Blob, End, usize, usize),
    Insert(Blob, End, Blob),
}

#[derive(Clone, Default)]
struct Lists([Vec<Blob>; 2]);

fn push(model: &mut Vec<Blob>, end: End, item: Blob) {
    model.insert(if end == End::Front { 0 } else { model.len() }, item);
}

fn pop(model: &mut Vec<Blob>, end: End) -> Option<Blob> {
    if end == End::Back || model.is_empty() { model.pop() } else { Some(model.remove(0)) }
}

impl Lists {
    fn step(&mut self, key: usize, op: Op, db: &impl Scope) -> Result<()> {
        let (list, model) = (db.list(key), &mut self.0[key]);
        let len = model.len() as i64;
        let from_front = |index: i64| if index < 0 { index + len } else { index };
        match op {
            Op::Push(end, items) => {
                items.iter().for_each(|item| push(model, end, item.clone()));
                let len = if end == End::Front {
                    list.push_front_many(items)
                } else {
                    list.push_back_many(items)
                };
                assert_eq!(len?, model.len());
            }
            Op::Pop(end, count) => {
                let items = if end == End::Front {
                    list.pop_front_many(count)
                } else {
                    list.pop_back_many(count)
                };
                assert_eq!(items?, (0..count).filter_map(|_| pop(model, end)).collect::<Vec<_>>());
            }
            Op::Move(target, from, to) => {
                let item = pop(model, from);
                assert_eq!(list.move_to(target, from, to)?, item);
                item.into_iter().for_each(|item| push(&mut self.0[target], to, item));
            }
            Op::Set(index, item) => {
                let place = model.get_mut(from_front(index) as usize);
                assert_eq!(list.get(index)?.as_ref(), place.as_deref());
                assert_eq!(
                    list.set(index, &item).ok(),
                    place.map(|place| std::mem::replace(place, item))
                );
            }
            Op::Trim(first, last) => {
                let mut kept =
                    (0..).map(|index| (from_front(first)..=from_front(last)).contains(&index));
                model.retain(|_| kept.next() == Some(true));
                assert_eq!(list.range(first..=last)?, *model);
                assert_eq!(list.trim(first..=last)?, len as usize - model.len());
            }
            Op::Remove(item, end, skip, limit) => {
                let mut found: Vec<_> =
                    (0..model.len()).filter(|&index| model[index] == item).collect();
                if end == End::Back {
                    found.reverse();
                }
                found = found.into_iter().skip(skip).take(limit).collect();
                let search = ListSearch::new().starting_at(end).skip(skip).limit(limit);
                assert_eq!(list.positions(&item, search)?, found);
                assert_eq!(list.remove_with(&item, search)?, found.len());
                found.sort_unstable();
                found.iter().rev().for_each(|&index| _ = model.remove(index));
            }
            Op::Insert(pivot, side, item) => {
                let at = model.iter().position(|other| *other == pivot);
                assert_eq!(list.position(&pivot)?, at);
                at.inspect(|at| model.insert(at + usize::from(side == End::Back), item.clone()));
                let len = if side == End::Front {
                    list.insert_before(pivot, item)
                } else {
                    list.insert_after(pivot, item)
                };
                assert_eq!(len?, at.map(|_| model.len()));
            }
        }
        for (key, model) in self.0.iter().enumerate() {
            assert_eq!(db.list(key).range(..)?, *model);
            assert_eq!(db.list(key).exists()?, !model.is_empty());
        }
        Ok(())
    }
}

impl Model for Lists {
    type Op = (usize, Op);

    fn check(&mut self, (key, op): &Self::Op, db: &impl Scope) {
        self.step(*key, op.clone(), db).unwrap();
    }
}

#[test]
fn lists_agree_with_vecs() {
    let item = || (0..5_usize).prop_map(|size| Blob::from("abcdefgh".repeat(size)));
    let end = || prop_oneof![Just(End::Front), Just(End::Back)];
    let index = || prop_oneof![4 => -4..4_i64, 4 => -300..300_i64, 1 => Just(i64::MIN), 1 => Just(i64::MAX)];
    let count = || prop_oneof![0..3_usize, 0..200_usize];
    let op = prop_oneof![
        (end(), vec(item(), 0..3)).prop_map(|(end, items)| Op::Push(end, items)),
        (end(), vec(item(), 0..300)).prop_map(|(end, items)| Op::Push(end, items)),
        (end(), count()).prop_map(|(end, count)| Op::Pop(end, count)),
        (0..2_usize, end(), end()).prop_map(|(target, from, to)| Op::Move(target, from, to)),
        (index(), item()).prop_map(|(index, item)| Op::Set(index, item)),
        (index(), index()).prop_map(|(first, last)| Op::Trim(first, last)),
        (item(), end(), 0..2_usize, count())
            .prop_map(|(item, end, skip, limit)| Op::Remove(item, end, skip, limit)),
        (item(), end(), item()).prop_map(|(pivot, side, item)| Op::Insert(pivot, side, item)),
    ];
    check_against::<Lists>(24, 50, (0..2_usize, op));
}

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
