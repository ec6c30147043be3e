//! A table and its clones hold what plain maps do, however hashes collide. Entries own memory, so a
//! sanitizer sees one that is dropped twice, never, or read after it has moved.

use arbitrary::Arbitrary;
use larder_collections::Seed;
use larder_collections::table::{Table, prepare_huge_page};
use std::collections::BTreeMap;

#[derive(Arbitrary, Debug)]
pub(crate) struct Input {
    /// The bits that no hash has.
    lost_bits: Option<u64>,
    steps: Vec<Step>,
}

#[derive(Arbitrary, Debug)]
enum Step {
    Add { first: u8, count: u8 },
    Remove { first: u8, count: u8, stride: u8 },
    Change(u16),
    Clone,
    Swap,
    Shed,
    Scan(u8),
}

type Entry = (u32, Box<u32>);

#[derive(Clone, Default)]
struct Pair {
    table: Table<Entry>,
    model: BTreeMap<u32, u32>,
}

pub(crate) fn check(Input { lost_bits, steps }: Input) {
    let hash = |key: u32| Seed::new(1).hash(&key.to_le_bytes()) & !lost_bits.unwrap_or(0);
    let hasher = |entry: &Entry| hash(entry.0);
    let run = |first: u8, count: u8| (u32::from(first) * 8..).take(usize::from(count) * 4);
    let (mut own, mut clone) = (Pair::default(), Pair::default());
    for step in steps.into_iter().take(24) {
        let Pair { table, model } = &mut own;
        match step {
            Step::Add { first, count } => {
                for key in run(first, count).filter(|&key| *model.entry(key).or_insert(0) == 0) {
                    if table.find(hash(key), |entry| entry.0 == key).is_none() {
                        let place = table.insert(hash(key), (key, Box::new(0)), hasher);
                        assert_eq!(table.at(place).0, key);
                    }
                }
            }
            Step::Remove { first, count, stride } => {
                for key in run(first, count).step_by(usize::from(stride % 4) + 1) {
                    let removed = table.remove(hash(key), |entry| entry.0 == key, hasher);
                    assert_eq!(removed.map(|entry| *entry.1), model.remove(&key));
                }
            }
            Step::Change(key) => {
                let key = u32::from(key % 2_048);
                table
                    .find_mut(hash(key), |entry| entry.0 == key)
                    .into_iter()
                    .for_each(|entry| *entry.1 += 1);
                model.get_mut(&key).into_iter().for_each(|value| *value += 1);
            }
            Step::Clone => clone = own.clone(),
            Step::Swap => std::mem::swap(&mut own, &mut clone),
            Step::Shed => {
                let mut table = std::mem::take(&mut clone).table;
                while let Some(segment) = table.pop_segment() {
                    segment.into_unshared().into_iter().flatten().take(100).for_each(drop);
                }
                prepare_huge_page();
            }
            Step::Scan(count) => {
                let (mut cursor, mut seen) = (Some(0), Vec::new());
                while let Some(from) = cursor {
                    cursor = table
                        .scan(from, usize::from(count) + 64, hasher, |entry| seen.push(entry.0));
                }
                seen.sort_unstable();
                assert!(seen.iter().eq(model.keys()));
            }
        }
    }
    for Pair { table, model } in [own, clone] {
        table.check_invariants(hasher);
        assert_eq!(BTreeMap::from_iter(table.iter().map(|entry| (entry.0, *entry.1))), model);
        for &key in model.keys().take(20) {
            let candidates = table.segment_for(hash(key)).unwrap().candidates(hash(key));
            assert_eq!(candidates.filter(|entry| entry.0 == key).count(), 1);
        }
    }
}
