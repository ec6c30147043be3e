use super::{Deque, End};
use crate::blob::Blob;
use crate::{Shed, Structure};
use proptest::{collection::vec, prelude::*};

fn item(number: usize) -> Blob {
    Blob::from(format!("{number:0width$}", width = number % 40).as_bytes())
}

fn items(deque: &Deque) -> Vec<Blob> {
    deque.iter().map(Blob::from).collect()
}

/// Applies the operation that `kind` names to both, and compares what they return.
fn step(deque: &mut Deque, model: &mut Vec<Blob>, kind: u8, end: End, number: usize) {
    let (len, new) = (model.len(), item(number));
    let at_end = |count: usize| {
        if end == End::Front { 0..count.min(len) } else { len - count.min(len)..len }
    };
    let some_of = |span| {
        (0..span).filter(move |index| (index + number).is_multiple_of(23)).collect::<Vec<_>>()
    };
    match kind {
        0 => assert_eq!(deque.pop(end), model.drain(at_end(1)).next()),
        1 => {
            let index = number % (len + 2);
            let old = model.get_mut(index).map(|old| std::mem::replace(old, new.clone()));
            assert_eq!(deque.replace(index, new), old);
        }
        2 => {
            let count = number % (len + 2);
            let removed = deque.split_off(end, count);
            removed.check_invariants();
            assert_eq!(items(&removed), model[at_end(count)]);
            if number.is_multiple_of(4) {
                model.drain(at_end(count));
            } else {
                deque.join(end, removed);
            }
        }
        3 => {
            let indices = some_of(len + 1);
            deque.insert_at(&indices, &new);
            indices.iter().for_each(|&index| model.insert(index, new.clone()));
        }
        4 => {
            let indices = some_of(len);
            deque.remove_at(&indices);
            indices.iter().rev().for_each(|&index| drop(model.remove(index)));
        }
        _ => {
            deque.push(end, new.clone());
            model.insert(at_end(0).start, new);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]
    #[test]
    fn agrees_with_a_vec_and_leaves_clones_alone(
        steps in vec((0..10_u8, prop_oneof![Just(End::Front), Just(End::Back)], 0..1000_usize), 0..200),
    ) {
        let (mut deque, mut model) = (Deque::new(), Vec::new());
        let mut clones = Vec::new();
        for (kind, end, number) in steps {
            if number.is_multiple_of(17) {
                clones.push((deque.clone(), model.clone()));
            }
            step(&mut deque, &mut model, kind, end, number);
            deque.check_invariants();
            prop_assert_eq!(&items(&deque), &model);
            prop_assert_eq!(deque.get(model.len()), None);
        }
        while deque.shed() == Shed::More {}
        for (clone, model) in clones {
            prop_assert!(clone.range(0..usize::MAX).rev().eq(model.iter().rev()));
        }
    }
}

#[test]
fn a_drained_list_gives_its_memory_back() {
    let mut deque = Deque::new();
    (0..10_000).for_each(|number| deque.push(End::Back, item(number)));
    assert!(deque.heap_bytes() > 240_000);
    while deque.pop(End::Front).is_some() {}
    assert!(deque.heap_bytes() < 500);
}
