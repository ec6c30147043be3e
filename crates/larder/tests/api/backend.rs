//! What another backend needs: reading options, and making results.

use larder::{
    BitField, BitRange, ErrorKind, Point, Result, Store, StreamEntry, ZsetBounds, ZsetRange,
};
use std::ops::Bound;

#[test]
fn results_made_outside_a_store_equal_those_of_a_store() -> Result<()> {
    let store = Store::new();
    let fields = [("a", "1"), ("a", "2")];
    let id = store.stream("log").add(fields)?;
    assert_eq!(store.stream("log").get(id)?, Some(StreamEntry::new(id, fields)));

    let point = Point::lon_lat(13.4, 52.5);
    store.geo("places").add("berlin", point)?;
    let score = point.to_score()?;
    assert_eq!(store.zset("places").score("berlin")?, Some(score));
    assert_eq!(store.geo("places").position("berlin")?, Some(Point::from_score(score)));
    Ok(())
}

#[test]
fn options_show_what_was_set() {
    let ZsetRange { bounds, is_reversed, skip, take, .. } =
        ZsetRange::by_index(1, -2).rev().skip(3).take(4);
    assert_eq!((bounds, is_reversed, skip, take), (ZsetBounds::Index(1, -2), true, 3, 4));
}

#[test]
fn a_bit_range_resolves_against_any_length() {
    assert_eq!(BitRange::bytes(-1..).offsets(2), Some(8..=15));
    assert_eq!(BitRange::bits(..).offsets(0), None);
    assert_eq!(BitRange::bytes(..).offsets(u64::MAX), Some(0..=u64::MAX));
    assert_eq!(BitRange::from(3..).offsets(0), Some(3..=u64::MAX));
    assert_eq!(BitRange::from(..0).offsets(1), None);
    assert_eq!(BitRange::from((Bound::Excluded(u64::MAX), Bound::Unbounded)).offsets(1), None);
}

#[test]
fn a_field_at_the_greatest_offset_is_refused() {
    let mut field = BitField::unsigned(8);
    field.offset = u128::MAX;
    let refused = Store::new().bitmap("b").get_field(field).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::OutOfRange);
}
