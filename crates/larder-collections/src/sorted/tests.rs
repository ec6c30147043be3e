use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, RangeBounds};

use fastrand::Rng;
use proptest::prelude::*;

use super::*;

/// The obvious implementation.
#[derive(Clone, Default)]
struct Model(BTreeMap<Vec<u8>, i64>);

impl Model {
    fn sorted(&self) -> Vec<(&[u8], i64)> {
        let mut all: Vec<_> = self.0.iter().map(|(name, &score)| (&name[..], score)).collect();
        all.sort_by_key(|&(_, score)| score);
        all
    }
}

/// Names that are empty, inline and on the heap, some with long prefixes in common.
fn name(number: u32) -> Vec<u8> {
    match number % 4 {
        _ if number == 0 => Vec::new(),
        0 => format!("a name that is too long to be kept inline {number}").into_bytes(),
        1 => format!("{number:018}").into_bytes(),
        _ => number.to_string().into_bytes(),
    }
}

fn filled(scores: impl Iterator<Item = i64>) -> SortedSet<i64> {
    let mut set = SortedSet::new(Seed::new(1));
    for (number, score) in scores.enumerate() {
        set.insert(format!("player:{number:07}").as_bytes(), score);
    }
    set
}

fn bound<T>(rng: &mut Rng, value: T) -> Bound<T> {
    match rng.u8(..5) {
        0 => Bound::Unbounded,
        1 | 2 => Bound::Included(value),
        _ => Bound::Excluded(value),
    }
}

fn assert_agrees(set: &SortedSet<i64>, model: &Model, rng: &mut Rng, names: u32, scores: i64) {
    set.check_invariants();
    let all = model.sorted();
    assert!(set.iter().eq(all.iter().copied()));
    assert!(set.iter().rev().eq(all.iter().rev().copied()));
    assert_eq!((set.first(), set.last()), (all.first().copied(), all.last().copied()));
    for _ in 0..4 {
        let member = name(rng.u32(..names));
        let rank = all.iter().position(|&(other, _)| other == member);
        assert_eq!(set.rank_and_score(&member), rank.map(|rank| (rank, all[rank].1)));

        let n = rng.usize(..all.len() + 2);
        assert_eq!(set.iter().nth(n), all.get(n).copied());
        assert_eq!(set.iter().nth_back(n), all.iter().nth_back(n).copied());

        let ranks = [n, rng.usize(..all.len() + 2)].map(|rank| bound(rng, rank)).into();
        let ranks: (Bound<usize>, Bound<usize>) = ranks;
        let within = all.iter().enumerate().filter(|(rank, _)| ranks.contains(rank));
        assert!(set.range(ranks).eq(within.map(|(_, &pair)| pair)));
        let mut rest = set.range(ranks);
        let _ = if rng.bool() { rest.next() } else { rest.next_back() };
        let owned = rest.clone().collect_owned(|member, score| (member, score));
        assert!(rest.eq(owned.iter().map(|(member, score)| (&member[..], *score))));

        let range: (_, _) = [0, 1].map(|_| rng.i64(-1..=scores)).map(|s| bound(rng, s)).into();
        let within = all.iter().copied().filter(|(_, score)| range.contains(score));
        assert!(set.range_by_score(range).rev().eq(within.rev()));

        if scores == 1 {
            let [low, high] = [0, 1].map(|_| name(rng.u32(..names)));
            let range = (bound(rng, &low[..]), bound(rng, &high[..]));
            let within =
                all.iter().filter(|(name, _)| RangeBounds::<[u8]>::contains(&range, *name));
            assert!(set.range_by_lex(range.0, range.1).eq(within.copied()));
        }
    }
}

/// Grows a set, churns it and empties it, comparing it and an earlier clone with the model.
fn agrees_with_the_model(seed: u64, names: u32, scores: i64, checks: u32) {
    let mut rng = Rng::with_seed(seed);
    let (mut set, mut model) = (SortedSet::new(Seed::new(seed)), Model::default());
    let mut earlier = (set.clone(), model.clone());
    for insert_percent in [95, 50, 0] {
        for step in 0..2 * names {
            let mut member = name(rng.u32(..names));
            if rng.u8(..100) < insert_percent {
                let score = rng.i64(0..scores);
                let old = match rng.bool() {
                    true => set.insert(&member, score),
                    false => set.update(&member, |_| Some(score)),
                };
                assert_eq!(old, model.0.insert(member, score));
            } else {
                let end = [set.first(), set.last(), None, None][rng.usize(..4)];
                member = end.map_or(member, |(name, _)| name.to_vec());
                assert_eq!(set.remove(&member), model.0.remove(&member));
            }
            if step % (2 * names / checks) == 0 {
                assert_agrees(&set, &model, &mut rng, names, scores);
                assert!(earlier.0.iter().eq(earlier.1.sorted()), "a clone saw a later write");
                earlier = (set.clone(), model.clone());
            }
        }
    }
}

fn score_counts() -> impl Strategy<Value = i64> {
    prop::sample::select(vec![1, 3, 200, 1 << 40])
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(12))]

    #[test]
    fn a_packed_set_agrees_with_the_model(seed: u64, names in 4..60_u32, scores in score_counts()) {
        agrees_with_the_model(seed, names, scores, names);
    }

    #[test]
    fn a_set_that_changes_encoding_agrees_with_the_model(
        seed: u64,
        names in 150..700_u32,
        scores in score_counts(),
    ) {
        agrees_with_the_model(seed, names, scores, 8);
    }
}

proptest! {
    #[test]
    fn scores_order_as_their_numbers_do(a: f64, b in prop::num::f64::ANY) {
        let order = Score::new(a).zip(Score::new(b)).map(|(a, b)| a.cmp(&b));
        prop_assert_eq!(order, a.partial_cmp(&b));
        prop_assert_eq!(Score::new(b).map(Score::get), Some(b).filter(|b| !b.is_nan()));
    }
}

#[test]
fn a_set_with_two_upper_lanes_agrees_with_the_model() {
    for scores in [1, 1 << 40] {
        agrees_with_the_model(7, 9_000, scores, 3);
    }
}

#[test]
fn a_set_with_three_upper_lanes_shrinks_to_nothing() {
    const LEN: usize = 140_000;
    let mut set = filled(0..LEN as i64);
    set.check_invariants();
    // The stride is coprime with the length, so every member is met once.
    for step in 0..LEN {
        let number = step * 7_919 % LEN;
        assert_eq!(set.remove(format!("player:{number:07}").as_bytes()), Some(number as i64));
        if [LEN / 2, LEN - 20_000, LEN - 2_000, LEN - 100].contains(&step) {
            set.check_invariants();
        }
    }
    assert!(set.is_empty() && set.heap_bytes() < 500);
}

#[test]
fn negative_zero_is_zero() {
    assert_eq!(Score::new(-0.0), Score::new(0.0));
    assert!(Score::new(-0.0).unwrap().get().is_sign_positive());
}

#[test]
fn an_update_that_declines_changes_nothing() {
    let mut set = filled(0..3);
    assert_eq!(set.update(b"player:0000001", |_| None), Some(1));
    assert_eq!(set.update(b"other", |_| None), None);
    assert_eq!(set.insert_if(b"player:0000002", 9, |old| old.is_none()), Some(2));
    assert!(set.iter().eq(&filled(0..3)));
}

#[test]
fn lex_ranges_work_where_names_ascend_with_scores() {
    for len in [20, 500] {
        let set = filled(0..len);
        let (start, end) = (&b"player:0000004"[..], &b"player:0000011"[..]);
        assert_eq!(set.range_by_lex(Bound::Included(start), Bound::Excluded(end)).ranks(), 4..11);
        assert_eq!(set.range_by_lex(Bound::Excluded(start), Bound::Included(end)).ranks(), 5..12);
    }
}

#[test]
fn a_scan_meets_every_lasting_member_while_the_set_grows_and_shrinks() {
    let mut set = filled(0..300);
    let (mut cursor, mut seen) = (0, BTreeSet::new());
    for round in 0.. {
        let Some(next) = set.scan(cursor, 10, |_, score| _ = seen.insert(score)) else { break };
        cursor = next;
        for number in 0..400 {
            let member = name(round % 8 * 400 + number);
            let _ = if round % 16 < 8 { set.insert(&member, -1) } else { set.remove(&member) };
        }
    }
    assert!(seen.range(0..).copied().eq(0..300));
}

#[test]
fn random_picks_are_uniform_and_samples_distinct() {
    let mut rng = Rng::with_seed(3);
    for len in [10, 200] {
        let set = filled(0..len as i64);
        let mut picks = vec![[0; 2]; len];
        for _ in 0..len * 200 {
            picks[set.random(&mut rng).unwrap().1 as usize][0] += 1;
            picks[set.sample(&mut rng, 3)[2].1 as usize][1] += 1;
        }
        assert!(picks.iter().flatten().all(|count| (140..260).contains(count)), "{picks:?}");
        let mut all = set.sample(&mut rng, usize::MAX);
        all.sort();
        assert!(set.iter().eq(all));
    }
    assert_eq!(filled(0..0).random(&mut rng), None);
}

#[test]
fn a_short_member_takes_about_sixty_bytes_in_any_order_of_arrival() {
    const LEN: i64 = 12_000;
    let mut rng = Rng::with_seed(5);
    let random = (0..LEN).map(|_| rng.i64(..));
    let in_streams = (0..LEN).map(|number| number % 10);
    for set in [filled(0..LEN), filled((0..LEN).rev()), filled(random), filled(in_streams)] {
        set.check_invariants();
        assert!((45..=61).contains(&(set.heap_bytes() / set.len())), "{}", set.heap_bytes());
    }
}

#[test]
fn shedding_takes_many_steps_and_spares_a_clone() {
    let mut set = filled(0..5_000);
    let clone = set.clone();
    assert_eq!(set.clone().shed(), Shed::Done);
    set.insert(b"unshared", 1);
    let steps = std::iter::repeat_with(|| set.shed()).take_while(|&shed| shed == Shed::More);
    assert!(steps.count() > 20);
    clone.check_invariants();
}

#[test]
fn debug_shows_escaped_members_and_the_ranks_that_are_left() {
    let mut set = SortedSet::new(Seed::new(1));
    set.insert(b"b\n", 2);
    set.insert(b"a", 1);
    assert_eq!(format!("{set:?}"), r#"{"a": 1, "b\n": 2}"#);
    assert_eq!(format!("{:?}", set.range(1..).entries()), "Entries { ranks: 1..2, .. }");
}

#[test]
fn a_paged_vector_sheds_one_page_at_a_time_until_none_is_left() {
    let mut items = paged::PagedVec::<u64, 256>::new();
    (0..1_100).for_each(|item| _ = items.push(item));
    assert_eq!((0..99).take_while(|_| items.shed() == Shed::More).count(), 4);
}

/// A score whose ordinal leaves out its low bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Wide(i64);

impl Ordinal for Wide {
    fn ordinal(self) -> i64 {
        [i64::MIN, -1, 0, i64::MAX][self.0 as usize / 256]
    }

    fn from_ordinal(_: i64) -> Option<Self> {
        None
    }
}

#[test]
fn scores_that_share_an_ordinal_keep_their_order() {
    let (mut rng, mut set) = (Rng::with_seed(1), SortedSet::new(Seed::new(1)));
    let mut model = BTreeMap::new();
    for _ in 0..12_000 {
        let (member, score) = (name(rng.u32(..9_000)), Wide(rng.i64(0..1_024)));
        assert_eq!(set.insert(&member, score), model.insert(member, score));
    }
    set.check_invariants();
    let mut all = Vec::from_iter(model.into_iter().map(|(member, score)| (score, member)));
    all.sort();
    assert_eq!(set.iter().collect_owned(|member, score| (score, member.to_vec())), all);
    for score in (0..1_024).map(Wide) {
        let ranks = all.partition_point(|at| at.0 < score)..all.partition_point(|at| at.0 <= score);
        assert_eq!(set.range_by_score(score..=score).ranks(), ranks);
    }
}

#[test]
fn a_paged_vector_frees_its_pages_as_it_empties() {
    let mut items = paged::PagedVec::<u64, 256>::new();
    (0..10_000).for_each(|item| _ = items.push(item));
    let full = items.heap_bytes();
    (1_000..10_000).for_each(|_| _ = items.swap_remove(0));
    assert!(items.heap_bytes() < full / 5, "{} of {full}", items.heap_bytes());
}

#[test]
fn a_range_counts_the_members_that_are_left() {
    let set = filled(0..10);
    let mut members = set.iter();
    members.next();
    assert_eq!(members.count(), 9);
}

/// Four of these share an ordinal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Tiered(i64);

impl Ordinal for Tiered {
    const HAS_TIERS: bool = true;

    fn ordinal(self) -> i64 {
        self.0 / 4
    }

    fn from_ordinal(_: i64) -> Option<Self> {
        None
    }
}

#[track_caller]
fn assert_tiers_are_counted(set: &SortedSet<Tiered>, tiers: Tiers) {
    set.check_invariants();
    assert!(set.counts_tiers(tiers));
    let divisor = if tiers == Tiers::ByOrdinal { 4 } else { 1 };
    let mut seen = BTreeSet::new();
    for (rank, (_, score)) in set.iter().enumerate() {
        seen.insert(score.0 / divisor);
        if rank % (1 + set.len() / 200) == 0 {
            assert_eq!(set.tier_at(rank, tiers), Some(seen.len()));
        }
    }
    assert_eq!(set.tier_at(set.len(), tiers), None);
}

/// Grows a set, churns it and empties it, and checks it and an earlier clone.
fn tiers_stay_counted(seed: u64, names: u32, scores: i64, tiers: Tiers, checks: u32) {
    let (mut rng, mut set) = (Rng::with_seed(seed), SortedSet::new(Seed::new(seed)));
    let mut earlier = set.clone();
    for insert_percent in [95, 50, 10] {
        for step in 0..2 * names {
            // Taking from one place empties blocks, both by removing and by moving.
            let near = set.range(set.len() / 3..).next().filter(|_| rng.u8(..3) == 0);
            let member = near.map_or_else(|| name(rng.u32(..names)), |(name, _)| name.to_vec());
            if rng.u8(..100) < insert_percent {
                set.insert(&member, Tiered(rng.i64(0..scores)));
                set.count_tiers(tiers);
            } else {
                set.remove(&member);
            }
            if step % (2 * names / checks) == 0 {
                assert_tiers_are_counted(&set, tiers);
                assert_tiers_are_counted(&std::mem::replace(&mut earlier, set.clone()), tiers);
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(16))]

    #[test]
    fn tiers_are_counted_in_both_encodings(
        seed: u64,
        names in 150..700_u32,
        scores in score_counts(),
        tiers in prop::sample::select(vec![Tiers::ByOrdinal, Tiers::ByScore]),
    ) {
        tiers_stay_counted(seed, names, 4 * scores, tiers, 6);
    }
}

#[test]
fn tiers_are_counted_under_two_upper_lanes() {
    tiers_stay_counted(7, 12_000, 8_000, Tiers::ByOrdinal, 2);
    tiers_stay_counted(8, 12_000, 300, Tiers::ByScore, 2);
}

#[test]
fn a_member_that_empties_its_block_as_it_moves_finds_its_tier() {
    for (score, tiers) in [(0, 2), (4, 3), (12, 3), (16, 2)] {
        // Members that arrive in order make three blocks of 63. The middle one is left with one.
        let mut set = SortedSet::new(Seed::new(1));
        let member = |number: i64| format!("{number:03}").into_bytes();
        (0..189).for_each(|number| _ = set.insert(&member(number), Tiered(number / 63 * 8)));
        (63..100).chain(101..126).for_each(|number| _ = set.remove(&member(number)));
        set.insert(&member(100), Tiered(score));
        assert_tiers_are_counted(&set, Tiers::ByOrdinal);
        assert_eq!(set.tier_at(set.len() - 1, Tiers::ByOrdinal), Some(tiers));
    }
}

#[test]
fn tiers_that_are_not_counted_are_walked() {
    let set = filled((0..500).map(|number| number / 5));
    assert!(!set.counts_tiers(Tiers::ByScore));
    assert_eq!(set.tier_at(499, Tiers::ByScore), Some(100));
}
