use super::kernel::{self, Block};
use super::*;
use fastrand::Rng;
use std::collections::BTreeSet;

const PAGE: u64 = PAGE_BITS as u64;
const OPERATIONS: [BitOp; 7] = {
    use BitOp::*;
    [And, Or, Xor, OnlyFirst, OnlyRest, FirstAndAny, ExactlyOne]
};

#[derive(Clone, Default)]
struct Model {
    ones: BTreeSet<u64>,
    len_bytes: u64,
}

impl Model {
    fn set(&mut self, offset: u64, value: bool) -> bool {
        self.len_bytes = self.len_bytes.max(offset / 8 + 1);
        if value { !self.ones.insert(offset) } else { self.ones.remove(&offset) }
    }

    fn field(&self, offset: u64, width: u32) -> u64 {
        let bits = (0..width.into()).map(|at| self.ones.contains(&(offset + at)));
        bits.fold(0, |field, bit| field << 1 | u64::from(bit))
    }

    fn set_field(&mut self, offset: u64, width: u32, value: u64) {
        for at in 0..width {
            self.set(offset + u64::from(at), value >> (width - 1 - at) & 1 == 1);
        }
    }

    fn assert_matches(&self, bitmap: &Bitmap) {
        bitmap.check_invariants();
        assert_eq!((bitmap.len_bytes(), bitmap.count()), (self.len_bytes, self.ones.len() as u64));
        assert!(bitmap.ones_in(0..=u64::MAX).eq(self.ones.iter().copied()));
    }
}

fn filled(offsets: impl IntoIterator<Item = u64>) -> (Bitmap, Model) {
    let (mut bitmap, mut model) = (Bitmap::new(), Model::default());
    for offset in offsets {
        assert_eq!(bitmap.set(offset, true), model.set(offset, true));
    }
    (bitmap, model)
}

fn encoding(bitmap: &Bitmap) -> &'static str {
    match bitmap.pages.get(0) {
        None => "absent",
        Some(Page::Inline { .. }) => "inline",
        Some(Page::Listed(_)) => "listed",
        Some(Page::Sparse(_)) => "sparse",
        Some(Page::Dense(_)) => "dense",
    }
}

/// Offsets that crowd the start of a page, straddle two, spread over one, or scatter over many.
fn some_offset(rng: &mut Rng, shape: u64) -> u64 {
    match if rng.u8(..20) == 0 { rng.u64(..5) } else { shape % 5 } {
        0 => rng.u64(..6_000),
        1 => rng.u64(PAGE - 3_000..PAGE + 3_000),
        2 => rng.u64(..PAGE),
        3 => rng.u64(..60) * PAGE + rng.u64(..4),
        _ => u64::MAX - 2_000 - rng.u64(..300),
    }
}

fn change(rng: &mut Rng, offset: u64, bitmap: &mut Bitmap, model: &mut Model) {
    match rng.u8(..100) {
        0..35 => assert_eq!(bitmap.set(offset, true), model.set(offset, true)),
        35..70 => {
            let offset = model.ones.range(offset..).next().copied().unwrap_or(offset);
            assert_eq!(bitmap.set(offset, false), model.set(offset, false));
        }
        70..97 => {
            let bytes = vec![rng.choice([0, 0, 0xff, 0x41]).unwrap(); rng.usize(1..100)];
            bitmap.write_bytes(offset / 8, &bytes);
            for (at, byte) in (offset / 8..).zip(bytes) {
                model.set_field(at * 8, 8, byte.into());
            }
        }
        _ => {
            bitmap.resize(offset / 8);
            model.len_bytes = offset / 8;
            model.ones.split_off(&(offset / 8 * 8));
        }
    }
}

fn compare_reads(first: u64, last: u64, bitmap: &Bitmap, model: &Model) {
    let ones = || model.ones.range(first..).copied().take_while(|&one| one <= last);
    assert_eq!(bitmap.get(first), model.ones.contains(&first));
    assert_eq!(bitmap.count_in(first..=last), ones().count() as u64);
    assert_eq!(bitmap.find(true, first..=last), ones().next());
    let zero = (first..=last).find(|offset| !model.ones.contains(offset));
    assert_eq!(bitmap.find(false, first..=last), zero);
    assert_eq!(u64::from_be_bytes(bitmap.to_array(first / 8)), model.field(first / 8 * 8, 64));
    let bytes = (first / 8..model.len_bytes).take(12).map(|at| model.field(at * 8, 8) as u8);
    assert_eq!(bitmap.to_bytes(first / 8..first / 8 + 12), bytes.collect::<Vec<_>>());
}

#[test]
fn it_agrees_with_a_set_of_offsets_and_its_clones_never_change() {
    let mut encodings = BTreeSet::new();
    for seed in 0..20 {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let (mut bitmap, mut model) = filled((0..seed * seed).map(|_| some_offset(rng, seed)));
        let mut earlier = (bitmap.clone(), model.clone());
        for step in 0..150 {
            let [offset, first, last] = [(); 3].map(|()| some_offset(rng, seed));
            change(rng, offset, &mut bitmap, &mut model);
            bitmap.check_invariants();
            compare_reads(first, last, &bitmap, &model);
            compare_reads(offset, offset + 700, &bitmap, &model);
            encodings.insert(encoding(&bitmap));
            if step % 30 == 29 {
                model.assert_matches(&bitmap);
                earlier.1.assert_matches(&earlier.0);
                earlier = (bitmap.clone(), model.clone());
            }
        }
    }
    assert_eq!(encodings.len(), 5, "{encodings:?}");
}

#[test]
fn a_page_passes_through_each_encoding_as_it_fills_and_empties() {
    let mut bitmap = Bitmap::new();
    let mut seen = Vec::new();
    for value in [true, false] {
        for step in 0..40_000 {
            assert_eq!(bitmap.set((step + 1) * 611_953 % PAGE, value), !value);
            if seen.last() != Some(&encoding(&bitmap)) {
                bitmap.check_invariants();
                seen.push(encoding(&bitmap));
            }
        }
    }
    let there_and_back = "inline listed sparse dense sparse listed inline absent";
    assert_eq!(seen.join(" "), there_and_back);
    assert_eq!(bitmap.heap_bytes(), 0);
}

#[test]
fn operations_agree_with_their_definitions_between_all_encodings() {
    for seed in 0..40 {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let sources: Vec<_> = (0..rng.usize(1..5))
            .map(|_| {
                let shapes =
                    [(0, 1), (2, 97), (60, 97), (400, 97), (1_200, 97), (700, 1), (40, PAGE / 8)];
                let (ones, stride) = rng.choice(shapes).unwrap();
                filled((0..ones).map(|_| rng.u64(..ones * 2) * stride))
            })
            .collect();
        let bitmaps: Vec<_> = sources.iter().map(|source| &source.0).collect();
        let any: BTreeSet<_> = sources.iter().flat_map(|source| &source.1.ones).collect();
        let len_bytes = sources.iter().map(|source| source.1.len_bytes).max().unwrap();
        for operation in OPERATIONS {
            let kept = any.iter().map(|&&one| one).filter(|one| {
                let first = sources[0].1.ones.contains(one);
                let all = sources.iter().filter(|source| source.1.ones.contains(one)).count();
                match operation {
                    BitOp::And => all == sources.len(),
                    BitOp::Or => true,
                    BitOp::Xor => all % 2 == 1,
                    BitOp::OnlyFirst => first && all == 1,
                    BitOp::OnlyRest => !first,
                    BitOp::FirstAndAny => first && all > 1,
                    BitOp::ExactlyOne => all == 1,
                }
            });
            let expected = Model { ones: kept.collect(), len_bytes };
            expected.assert_matches(&Bitmap::combine(operation, &bitmaps));
            assert_eq!(Bitmap::count_combined(operation, &bitmaps), expected.ones.len() as u64);
        }
    }
}

#[test]
fn vector_and_portable_loops_agree() {
    let mut rng = Rng::with_seed(1);
    let sources: [Vec<Block>; 4] =
        [9, 7, 0, 9].map(|len| (0..len).map(|_| [(); _].map(|()| rng.u64(..))).collect());
    let sources = sources.each_ref().map(Vec::as_slice);
    for len in 0..70 {
        let words = &sources[0].as_flattened()[1..][..len];
        assert_eq!(kernel::count(words), kernel::portable::count(words));
    }
    for operation in OPERATIONS {
        for sources in (1..=4).map(|len| &sources[..len]) {
            let (mut vector, mut portable) = (Vec::new(), Vec::new());
            let ones = kernel::portable::combine(operation, sources, 9, Some(&mut portable));
            assert_eq!(kernel::combine(operation, sources, 9, Some(&mut vector)), ones);
            assert_eq!(kernel::combine(operation, sources, 9, None), ones);
            assert_eq!(vector, portable);
        }
    }
}

#[test]
fn bytes_survive_the_round_trip_and_inversion() {
    let mut bytes = vec![0; PAGE_BYTES * 4 + 5];
    Rng::with_seed(2).fill(&mut bytes[..PAGE_BYTES + 100]);
    bytes[PAGE_BYTES * 4 - 1] = 1;
    let bitmap = Bitmap::from_bytes(&bytes);
    assert!(bitmap.to_bytes(0..u64::MAX) == bytes);
    assert!(bitmap.nonzero_bytes().eq((0..).zip(bytes.iter().copied()).filter(|byte| byte.1 != 0)));
    let inverted = bitmap.inverted();
    inverted.check_invariants();
    assert!(inverted.to_bytes(0..u64::MAX).into_iter().eq(bytes.iter().map(|byte| !byte)));
    assert_eq!(inverted.find(false, PAGE + 800..=u64::MAX), Some(PAGE * 4 - 1));
    assert_eq!(inverted.find(false, PAGE * 4..=u64::MAX), Some(PAGE * 4 + 40));
}

#[test]
fn the_last_offset_is_usable() {
    let (bitmap, model) = filled([u64::MAX - 1, u64::MAX]);
    model.assert_matches(&bitmap);
    assert_eq!(bitmap.len_bytes(), Bitmap::MAX_BYTES);
    assert_eq!(bitmap.find(false, u64::MAX - 1..=u64::MAX), None);
    assert_eq!(bitmap.count_in(0..=u64::MAX - 1), 1);
    assert_eq!(bitmap.to_bytes(Bitmap::MAX_BYTES - 1..u64::MAX), [3]);
    assert_eq!(bitmap.to_bytes(u64::MAX..u64::MAX), []);
}

#[test]
fn a_small_crowded_bitmap_is_about_as_small_as_its_string() {
    assert!(filled(0..40_000).0.heap_bytes() < 6_000);
}

#[test]
fn shedding_goes_in_slices_and_spares_a_clone() {
    let (mut bitmap, model) = filled((0..500).map(|page| page * PAGE));
    let clone = bitmap.clone();
    bitmap.set(7, true);
    while bitmap.shed() == Shed::More {}
    model.assert_matches(&clone);
    drop(bitmap);
    let mut alone = clone;
    assert!(
        std::iter::repeat_with(|| alone.shed()).take_while(|&shed| shed == Shed::More).count() > 50
    );
}

#[test]
fn a_plain_string_answers_as_its_bitmap_does() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..500 {
        let bytes: Vec<u8> =
            (0..rng.usize(..40)).map(|_| rng.choice([0, 0, 255, 255, 0x24]).unwrap()).collect();
        let (bitmap, offsets) = (Bitmap::from_bytes(&bytes), rng.u64(..200)..=rng.u64(..400));
        assert_eq!(plain::count_in(&bytes, offsets.clone()), bitmap.count_in(offsets.clone()));
        for value in [false, true] {
            assert_eq!(
                plain::find(&bytes, value, offsets.clone()),
                bitmap.find(value, offsets.clone())
            );
        }
    }
}
