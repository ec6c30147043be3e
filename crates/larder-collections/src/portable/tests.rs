use super::{Malformed, Portable, Sink, Source};
use crate::bitmap::Bitmap;
use crate::blob::Blob;
use crate::bloom::{Bloom, Shape};
use crate::deque::{Deque, End};
use crate::dict::Dict;
use crate::hll::Hll;
use crate::plane::{Plane, Position};
use crate::set::Set;
use crate::sorted::{Score, SortedSet};
use crate::stream::{Activity, Cursor, Delivery, FieldsBuilder, Group, Stream, StreamId};
use crate::{Seed, Structure};
use fastrand::Rng;
use std::collections::BTreeSet;
use std::fmt::Debug;

fn encoded(value: &impl Portable) -> Vec<u8> {
    let mut bytes = Vec::new();
    bytes.put(value);
    bytes
}

/// Decodes from pieces of `piece_bytes`, under another seed than the original's.
fn decoded<T: Portable>(bytes: &[u8], piece_bytes: usize) -> Result<T, Malformed> {
    let mut pieces = bytes.chunks(piece_bytes);
    let mut refill = |buffer: &mut Vec<u8>| pieces.next().map(|piece| buffer.raw(piece)).is_some();
    let mut input = Source::new(&mut refill, Seed::new(2));
    let value = input.get()?;
    Malformed::unless(input.is_exhausted(), "bytes are left").map(|()| value)
}

/// Values of each size come back the same; cut or altered bytes give an error or a sound value.
fn check<T: Portable + Structure, V: PartialEq + Debug>(
    make: impl Fn(usize, &mut Rng) -> T,
    contents: impl Fn(&T) -> V,
) {
    let rng = &mut Rng::with_seed(1);
    for size in [0, 1, 7, 40, 700] {
        let value = make(size, rng);
        let bytes = encoded(&value);
        for piece_bytes in [1, 13, usize::MAX] {
            let back: T = decoded(&bytes, piece_bytes).unwrap();
            back.check_invariants();
            assert_eq!(contents(&back), contents(&value), "size {size}");
        }
        for _ in 0..if size < 10 { 300 } else { 10 } {
            let at = rng.usize(..bytes.len());
            assert!(decoded::<T>(&bytes[..at], 13).is_err());
            let mut altered = bytes.clone();
            match rng.bool() {
                true => altered[at] = rng.u8(..),
                false => _ = altered.splice(at..=at, encoded(&(u64::MAX >> rng.u32(..40)))),
            }
            decoded::<T>(&altered, 13).iter().for_each(T::check_invariants);
        }
    }
}

fn text(rng: &mut Rng) -> Blob {
    match rng.u8(..3) {
        0 => (rng.u64(..) >> rng.u32(..64)).to_string().as_bytes().into(),
        _ => (0..rng.usize(..40)).map(|_| rng.u8(..)).collect::<Vec<_>>()[..].into(),
    }
}

fn filled<T>(mut value: T, size: usize, mut add: impl FnMut(&mut T)) -> T {
    (0..size).for_each(|_| add(&mut value));
    value
}

#[test]
fn numbers_and_texts_that_look_like_them_come_back_exactly() {
    for text in ["", "0", "00", "07", "-7", "7x", "999999999999999999", "9999999999999999999"] {
        let text = Blob::from(text.as_bytes());
        assert_eq!(decoded(&encoded(&text), 1), Ok(text));
    }
    for number in [0, -1, 64, i64::MIN, i64::MAX] {
        assert_eq!(decoded(&encoded(&number), 1), Ok(number));
    }
    for number in [0.0, -0.0, -3.0, 0.1, 9e15, 1e16, -1e300, f64::INFINITY] {
        assert_eq!(decoded(&encoded(&number), 1).map(f64::to_bits), Ok(number.to_bits()));
    }
    assert!(decoded::<u64>(&[[0xff; 9].as_slice(), &[2]].concat(), 1).is_err());
    assert!(decoded::<Score>(&encoded(&f64::NAN), 1).is_err());
}

#[test]
fn hashes_sets_and_lists_come_back() {
    let seed = Seed::new(1);
    check(
        |size, rng| filled(Dict::new(seed), size, |dict| _ = dict.insert(&text(rng), &text(rng))),
        |dict| {
            dict.iter().map(|(field, value)| [field, value].map(Vec::from)).collect::<BTreeSet<_>>()
        },
    );
    check(
        |size, rng| filled(Set::new(seed), size, |set| _ = set.insert(&text(rng))),
        |set| set.iter().map(Vec::from).collect::<BTreeSet<_>>(),
    );
    check(
        |size, rng| filled(Deque::new(), size, |list| list.push(End::Front, text(rng))),
        |list| list.iter().map(Vec::from).collect::<Vec<_>>(),
    );
}

#[test]
fn sorted_sets_come_back() {
    let score = |rng: &mut Rng| Score::new(f64::from(rng.i8(..)) / 2.0).unwrap();
    check(
        |size, rng| {
            filled(SortedSet::new(Seed::new(1)), size, |set| _ = set.insert(&text(rng), score(rng)))
        },
        |set| set.iter().map(|(member, score)| (member.to_vec(), score)).collect::<Vec<_>>(),
    );
}

#[test]
fn bitmaps_and_sketches_come_back() {
    for span in [3_000, 1 << 21, u64::MAX] {
        check(
            |size, rng| filled(Bitmap::new(), size, |bits| _ = bits.set(rng.u64(..=span), true)),
            |bits| (bits.len_bytes(), bits.nonzero_bytes().collect::<Vec<_>>()),
        );
    }
    check(|size, rng| filled(Hll::new(), size, |hll| _ = hll.add(&text(rng))), Hll::to_bytes);
    let blank = Bloom::new(Shape { capacity: 20, error_rate: 0.01, expansion: 2 }).unwrap();
    check(
        |size, rng| filled(blank.clone(), size, |bloom| _ = bloom.add(&text(rng))),
        |bloom| (bloom.shape(), bloom.len(), bloom.bits().nonzero_bytes().collect::<Vec<_>>()),
    );
}

#[test]
fn planes_come_back_in_the_same_order() {
    let add = |plane: &mut Plane, rng: &mut Rng| {
        plane.insert(rng.u64(..) >> rng.u8(..64), Position::new([rng.f32(), -1e30]).unwrap());
    };
    check(
        |size, rng| filled(Plane::new(Seed::new(1)), size, |plane| add(plane, rng)),
        |plane| format!("{plane:?}"),
    );
}

#[test]
fn streams_come_back_with_their_groups() {
    let add = |stream: &mut Stream, rng: &mut Rng| {
        let last = stream.history().last_id;
        let id = StreamId::new(last.millis() + rng.u64(..3), last.sequence() + 1);
        let mut fields = FieldsBuilder::default();
        fields.push(&text(rng), &text(rng));
        stream.append(id, fields.fields()).unwrap();
        let (group, consumer) = ([rng.u8(..3)], [rng.u8(..3)]);
        if stream.group(&group).is_none() {
            let cursor = Cursor { last_delivered: StreamId::MIN, entries_read: Some(3) };
            stream.set_group(&group, Some(Group::new(cursor)));
        }
        let activity = Activity { seen_millis: rng.u64(..), active_millis: None };
        stream.set_consumer(&group, &consumer, Some(activity)).unwrap();
        let delivery = Delivery { consumer: consumer[..].into(), at_millis: 5, count: 2 };
        stream.set_pending(&group, id, Some(delivery)).unwrap();
    };
    check(
        |size, rng| filled(Stream::new(), size, |stream| add(stream, rng)),
        |stream| format!("{stream:?}"),
    );
}

#[test]
fn a_crowded_bitmap_is_stored_in_no_more_bytes_than_its_string() {
    let bytes = [0x55; 4_096];
    assert!(encoded(&Bitmap::from_bytes(&bytes)).len() < bytes.len() + 16);
}

#[test]
fn a_plain_page_of_a_bitmap_may_be_full_but_no_longer() {
    const PAGE_BYTES: usize = 1 << 17;
    let count_with_page_of = |len: usize| {
        let (len_bytes, plain, page_number, end) = (2 * PAGE_BYTES, 2, 0, 0);
        let parts =
            [encoded(&len_bytes), vec![plain, page_number], encoded(&len), vec![1; len], vec![end]];
        decoded::<Bitmap>(&parts.concat(), usize::MAX).map(|bitmap| bitmap.count())
    };
    assert_eq!(count_with_page_of(PAGE_BYTES), Ok(PAGE_BYTES as u64));
    assert!(count_with_page_of(PAGE_BYTES + 1).is_err());
}
