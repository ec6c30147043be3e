//! The seam for `larder-redis`.

use larder::{Point, Result, Store, ZsetRange, parts};

#[test]
fn results_made_from_parts_equal_those_of_a_store() -> Result<()> {
    let store = Store::new();
    let id = store.stream("log").add([("a", "1"), ("a", "2")])?;
    let fields = [("a".into(), "1".into()), ("a".into(), "2".into())];
    assert_eq!(store.stream("log").get(id)?, Some(parts::stream_entry(id, &fields)));

    let point = Point::lon_lat(13.4, 52.5);
    store.geo("places").add("berlin", point)?;
    let score = parts::score_of(point)?;
    assert_eq!(store.zset("places").score("berlin")?, Some(score));
    assert_eq!(store.geo("places").position("berlin")?, Some(parts::point_of(score)));
    Ok(())
}

#[test]
fn opened_options_show_what_was_set() {
    let range = parts::ZsetRange::from(ZsetRange::by_index(1, -2).rev().skip(3).take(4));
    let opened = (range.bounds, range.reversed, range.skip, range.take);
    assert_eq!(opened, (parts::Bounds::Index(1, -2), true, 3, 4));
}
