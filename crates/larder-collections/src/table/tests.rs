use super::*;
use crate::Seed;
use proptest::prelude::*;
use std::collections::BTreeSet;

fn hash(entry: &u32) -> u64 {
    Seed::new(1).hash(&entry.to_le_bytes())
}

fn table_of(entries: impl IntoIterator<Item = u32>) -> Table<u32> {
    let mut table = Table::new();
    for entry in entries {
        table.insert(hash(&entry), entry, hash);
    }
    table
}

fn remove(table: &mut Table<u32>, entry: u32) -> bool {
    table.remove(hash(&entry), |&other| other == entry, hash).is_some()
}

fn contents(table: &Table<u32>) -> BTreeSet<u32> {
    table.iter().copied().collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(16))]

    #[test]
    fn agrees_with_a_set_and_leaves_clones_alone(
        runs in prop::collection::vec((any::<bool>(), 0..3_000_u32, 0..3_000_u32), 1..12),
    ) {
        let (mut table, mut model) = (Table::new(), BTreeSet::new());
        for (adding, first, len) in runs {
            let before = (len % 2 == 0).then(|| (table.clone(), model.clone()));
            for entry in first..first + len {
                if !adding {
                    prop_assert_eq!(remove(&mut table, entry), model.remove(&entry));
                } else if model.insert(entry) {
                    let place = table.insert(hash(&entry), entry, hash);
                    prop_assert_eq!(*table.at(place), entry);
                }
            }
            for (table, model) in before.iter().map(|(a, b)| (a, b)).chain([(&table, &model)]) {
                table.check_invariants(hash);
                prop_assert_eq!(&contents(table), model);
            }
        }
    }
}

#[test]
fn a_scan_returns_each_lasting_entry_once_while_the_table_grows_and_shrinks() {
    for count in [1, 10, 700] {
        let mut table = table_of(0..1_000);
        let (mut cursor, mut seen, mut crowded) = (Some(0), Vec::new(), false);
        for page in 0.. {
            let Some(from) = cursor else { break };
            let before = seen.len();
            cursor = table.scan(from, count, hash, |&entry| seen.push(entry));
            assert!(seen.len() - before <= count);
            if page % (500 / count).max(1) == 0 {
                crowded = !crowded;
                for entry in 1_000..4_000 {
                    if crowded {
                        table.insert(hash(&entry), entry, hash);
                    } else {
                        remove(&mut table, entry);
                    }
                }
            }
        }
        seen.retain(|&entry| entry < 1_000);
        seen.sort_unstable();
        assert!(seen.into_iter().eq(0..1_000));
    }
}

#[test]
fn memory_per_entry_stays_level_between_doublings_and_is_given_back() {
    let mut table = Table::new();
    for entry in 0..60_000_u32 {
        table.insert(hash(&entry), [entry; 12], |entry| hash(&entry[0]));
        if entry >= 20_000 {
            let ratio = table.heap_bytes() as f64
                / (table.len() * Table::<[u32; 12]>::BYTES_PER_ENTRY) as f64;
            assert!((0.92..1.08).contains(&ratio), "{ratio} at {entry}");
        }
    }
    for entry in 10..60_000 {
        table.remove(hash(&entry), |other| other[0] == entry, |entry| hash(&entry[0]));
    }
    table.check_invariants(|entry| hash(&entry[0]));
    assert!(table.heap_bytes() < 2_000);
}

#[test]
fn churn_at_a_steady_size_keeps_memory_steady() {
    let mut table = table_of(0..3_000);
    let before = table.heap_bytes();
    for entry in 3_000..60_000 {
        remove(&mut table, entry - 3_000);
        table.insert(hash(&entry), entry, hash);
    }
    table.check_invariants(hash);
    assert!(table.heap_bytes() < before * 3 / 2);
}

#[test]
fn colliding_positions_grow_a_segment_instead_of_the_directory() {
    let collide = |entry: &u32| u64::from(*entry);
    let mut table = Table::new();
    for entry in 0..5_000 {
        table.insert(collide(&entry), entry, collide);
    }
    table.check_invariants(collide);
    assert!(table.heap_bytes() < 100_000);
}

#[test]
fn random_picks_are_uniform() {
    let (table, mut rng) = (table_of(0..1_000), fastrand::Rng::with_seed(1));
    let mut picks = [0; 1_000];
    for _ in 0..200_000 {
        picks[*table.random(&mut rng).unwrap() as usize] += 1;
    }
    assert!(picks.iter().all(|count| (140..270).contains(count)));
    assert_eq!(Table::<u32>::new().random(&mut rng), None);
}

#[test]
fn shedding_frees_a_segment_a_call_and_spares_clones() {
    let mut table = table_of(0..5_000);
    assert_eq!(table.clone().shed(), Shed::Done);
    let segments = table.clone().into_segments();
    let calls = std::iter::repeat_with(|| table.shed()).take_while(|&shed| shed == Shed::More);
    assert_eq!(calls.count(), segments.len());
    assert_eq!(segments.iter().flat_map(Segment::iter).count(), 5_000);
}
