use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{Distance, ErrorKind, GeoHit, GeoSearch, Kind, Point, Result, Store, Ttl};

const PARIS: Point = Point::lon_lat(2.3522, 48.8566);

fn cities() -> Result<Store> {
    let (store, _) = store_with_clock();
    store.geo("cities").add_many([
        ("paris", PARIS),
        ("london", Point::lon_lat(-0.1276, 51.5072)),
        ("brussels", Point::lon_lat(4.3517, 50.8503)),
        ("berlin", Point::lon_lat(13.405, 52.52)),
    ])?;
    Ok(store)
}

fn names(hits: Result<Vec<GeoHit>>) -> Vec<String> {
    hits.unwrap().iter().map(|hit| hit.member.to_string()).collect()
}

/// Redis 8.8 gave the expected values.
#[test]
fn members_read_back_as_in_redis() -> Result<()> {
    let store = cities()?;
    let cities = store.geo("cities");
    let paris = Point::lon_lat(2.35219806432724, 48.8565995303493);
    assert_eq!(cities.position_many(["paris", "oz"])?, [Some(paris), None]);
    assert_eq!(cities.geohash_many(["oz", "london"])?, [None, Some("gcpvj0e54w0".into())]);
    let apart = cities.distance("paris", "london")?.unwrap();
    let units = [apart.as_meters(), apart.as_km(), apart.as_miles(), apart.as_feet()];
    let expected = ["343626.8434", "343.6268", "213.5204", "1127384.6568"];
    assert_eq!(units.map(|length| format!("{length:.4}")), expected);
    assert_eq!(cities.distance("paris", "oz")?, None);
    assert_eq!(cities.key().kind()?, Some(Kind::Zset));
    let hit = &cities.nearest(PARIS, 1)?[0];
    assert_eq!((hit.position(), hit.score()), (paris, 3_663_832_779_122_514.0));
    assert_eq!(store.zset("cities").score("paris")?, Some(hit.score()));
    Ok(())
}

#[test]
fn a_search_has_a_shape_an_order_and_a_limit() -> Result<()> {
    let store = cities()?;
    let find = |search: GeoSearch| names(store.geo("cities").search(&search));
    let (all, km) = (|| GeoSearch::around_member("brussels"), Distance::km);
    assert_eq!(find(all()), ["brussels", "paris", "london", "berlin"]);
    assert_eq!(find(all().radius(km(0.0))), ["brussels"]);
    assert_eq!(find(all().rectangle(km(1400.0), km(400.0))), ["brussels", "london", "berlin"]);
    assert_eq!(find(all().rectangle(km(1400.0), km(400.0)).limit(2)), ["brussels", "london"]);
    assert_eq!(find(all().farthest_first().limit(2)), ["berlin", "london"]);
    assert_eq!(find(all().limit_any(3)).len(), 3);
    assert_eq!(find(all().limit(usize::MAX)), find(all().limit_any(usize::MAX)));
    assert!(find(all().limit(0)).is_empty() && find(all().limit_any(0)).is_empty());
    Ok(())
}

#[test]
fn a_missing_centre_is_an_error_unless_the_key_is_missing_too() -> Result<()> {
    let (store, search) = (cities()?, GeoSearch::around_member("oz"));
    let error = store.geo("cities").search(&search).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert_eq!(error.to_string(), r#"key "cities": it has no member "oz""#);
    assert_eq!(store.geo("nowhere").search(&search)?, []);
    Ok(())
}

#[test]
fn cells_have_standard_names_and_touch_across_the_date_line() -> Result<()> {
    let store = cities()?;
    let map = store.geo("cities");
    assert_eq!(names(map.in_cell("u09")), ["paris"]);
    assert_eq!(names(map.in_cell("u0")), ["paris"]);
    assert_eq!(names(map.in_cell_and_neighbors("u0")), ["paris", "brussels", "london", "berlin"]);
    map.add_many([("west", Point::lon_lat(179.9, 0.1)), ("east", Point::lon_lat(-179.9, 0.1))])?;
    assert_eq!(names(map.in_cell("800")), ["east"]);
    assert_eq!(names(map.in_cell_and_neighbors("800")), ["east", "west"]);
    assert_eq!(names(map.in_cell_and_neighbors("zzzz")), [""; 0]);
    for name in ["", "paris", "U09", "0123456789bcd"] {
        assert_eq!(error_kind(map.in_cell(name)), ErrorKind::InvalidArgument);
    }
    Ok(())
}

#[test]
fn a_stored_search_replaces_any_value_and_its_deadline() -> Result<()> {
    let store = cities()?;
    let (near, search) = (store.geo("near"), GeoSearch::around_member("paris").limit(2));
    store.string("near").set_with("text", SECOND)?;
    assert_eq!(near.store_distances("cities", &search, Distance::km(1.0))?, 2);
    assert_eq!(store.zset("near").score("brussels")?.map(f64::round), Some(264.0));
    assert_eq!(near.ttl()?, Ttl::Never);
    assert_eq!(near.store_search("cities", &search)?, 2);
    assert_eq!(near.position("brussels")?, store.geo("cities").position("brussels")?);
    assert_eq!(near.store_search("nowhere", &search)?, 0);
    assert!(!near.exists()?);
    Ok(())
}

#[test]
fn an_expired_member_is_found_by_nothing() -> Result<()> {
    let (store, clock) = store_with_clock();
    let taxis = store.geo("taxis");
    taxis.add_with("near", PARIS, SECOND)?;
    taxis.add("far", Point::lon_lat(3.0, 49.0))?;
    taxis.expire_member("far", 2 * SECOND)?;
    clock.advance(SECOND);
    assert_eq!(names(taxis.nearest(PARIS, 1)), ["far"]);
    assert_eq!((taxis.len()?, taxis.contains("near")?), (1, false));
    assert_eq!(taxis.member_ttl("far")?, Ttl::In(SECOND));
    clock.advance(SECOND);
    assert!(taxis.is_empty()? && !taxis.exists()?);
    Ok(())
}

#[test]
fn bad_input_is_refused_and_changes_nothing() -> Result<()> {
    let store = cities()?;
    store.string("text").set("tea")?;
    let (before, all) = (store.digest(), GeoSearch::around(PARIS));
    for geo in [store.geo("cities"), store.geo("nowhere")] {
        for (lon, lat, kind) in [
            (180.1, 0.0, ErrorKind::OutOfRange),
            (0.0, -85.06, ErrorKind::OutOfRange),
            (f64::INFINITY, 0.0, ErrorKind::OutOfRange),
            (0.0, f64::NAN, ErrorKind::NotANumber),
        ] {
            let point = Point::lon_lat(lon, lat);
            assert!(!point.is_valid());
            assert_eq!(error_kind(geo.add("x", point)), kind);
            assert_eq!(error_kind(geo.add_many([("good", PARIS), ("x", point)])), kind);
            assert_eq!(error_kind(geo.nearest(point, 1)), kind);
        }
        for (meters, kind) in [(-1.0, ErrorKind::OutOfRange), (f64::NAN, ErrorKind::NotANumber)] {
            let length = Distance::meters(meters);
            assert_eq!(error_kind(geo.within(PARIS, length)), kind);
            assert_eq!(
                error_kind(geo.search(&all.clone().rectangle(Distance::km(1.0), length))),
                kind
            );
            assert_eq!(error_kind(geo.store_distances("cities", &all, length)), kind);
        }
        let no_unit = geo.store_distances("cities", &all, Distance::default());
        assert_eq!(error_kind(no_unit), ErrorKind::OutOfRange);
        assert_eq!(error_kind(geo.store_search("text", &all)), ErrorKind::WrongType);
    }
    assert_eq!(error_kind(store.geo("text").add("x", PARIS)), ErrorKind::WrongType);
    assert_eq!(error_kind(store.geo("text").distance("x", "y")), ErrorKind::WrongType);
    assert_eq!(store.digest(), before);
    Ok(())
}
