use super::*;
use crate::Seed;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::{HashMap, HashSet};

fn at(lon: f64, lat: f64) -> Position {
    Position::new(lon, lat).unwrap()
}

fn stored(lon: f64, lat: f64) -> Position {
    Position::from_score(at(lon, lat).score())
}

fn set_of(scores: impl IntoIterator<Item = f64>) -> SortedSet<Score> {
    let mut set = SortedSet::new(Seed::new(1));
    for (id, score) in scores.into_iter().enumerate() {
        set.insert(id.to_string().as_bytes(), Score::new(score).unwrap());
    }
    set
}

fn answers<'a>(hits: &[Hit<'a>]) -> Vec<(&'a [u8], f64)> {
    hits.iter().map(|hit| (hit.entry.member(), hit.meters)).collect()
}

/// Redis 8.8 gave the expected values.
#[test]
fn scores_positions_and_texts_are_those_of_redis() {
    let edge = MAX_LATITUDE;
    for (place, score, centre, text) in [
        (
            at(2.3522, 48.8566),
            3663832779122514_u64,
            (2.35219806432724, 48.8565995303493),
            "u09tvw0f640",
        ),
        (at(-180.0, -edge), 0, (-179.99999731779099, -85.05112751263943), "00bh0hbj200"),
        (at(0.0, edge), 6755399441055744, (2.682209014892578e-6, edge), "up05b5048p0"),
        (at(180.0, 0.0), 10133099161583616, (180.0, 1.2673605809254695e-6), "80000000000"),
        (at(180.0, edge), 13510798882111488, (180.0, edge), "bp05b5048p0"),
    ] {
        assert_eq!(place.score(), score as f64);
        let decoded = Position::from_score(place.score());
        assert_eq!((decoded.lon(), decoded.lat()), centre);
        assert_eq!(decoded.geohash(), text);
    }
    let meters = stored(2.3522, 48.8566).meters_to(stored(-0.1276, 51.5072));
    assert_eq!(format!("{meters:.4}"), "343626.8434");
}

#[test]
fn places_off_the_map_are_refused() {
    for (lon, lat) in [(180.1, 0.0), (0.0, -85.06), (f64::NAN, 0.0), (0.0, f64::NAN)] {
        assert_eq!(Position::new(lon, lat), None);
    }
}

#[test]
fn only_geohash_text_names_a_cell() {
    for name in ["", "a", "U09", "é", "u09tvw0f640bc"] {
        assert!(Area::cell(name, Cells::One).is_none(), "{name}");
    }
    assert!(Area::cell("u09tvw0f640b", Cells::One).is_some());
}

#[test]
fn scores_that_are_no_place_are_never_found() {
    let strays = [f64::NEG_INFINITY, -5.0, -0.5, 1.7e16, 1e19, f64::INFINITY];
    let set = set_of([at(1.0, 1.0).score()].into_iter().chain(strays));
    for centre in [at(-180.0, -MAX_LATITUDE), at(180.0, MAX_LATITUDE)] {
        let world = Area::circle(centre, f64::INFINITY);
        for hits in [within(&set, &world), nearest(&set, &world, 1), nearest(&set, &world, 3)] {
            assert_eq!(hits.iter().map(|hit| hit.entry.member()).collect::<Vec<_>>(), [b"0"]);
        }
    }
}

#[test]
fn antipodes_are_half_the_equator_apart() {
    for lat in 0..85 {
        let meters = at(10.0, f64::from(lat)).meters_to(at(-170.0, -f64::from(lat)));
        assert!((meters - 20_020_734.0).abs() < 1.0, "{meters}");
    }
}

/// Places scattered around a point. A wide scatter wraps at the date line and piles up at the edges.
#[derive(Clone, Debug)]
struct Cloud {
    lon: f64,
    lat: f64,
    spread_degrees: f64,
    seed: u64,
}

impl Cloud {
    fn places(&self) -> impl Iterator<Item = Position> {
        let mut rng = fastrand::Rng::with_seed(self.seed);
        std::iter::repeat_with(move || {
            let [east, north] = [(); 2].map(|()| (rng.f64() * 2.0 - 1.0) * self.spread_degrees);
            let lon = match rng.u8(..10) {
                0 => (self.lon + east).clamp(-180.0, 180.0),
                _ => (self.lon + east + 180.0).rem_euclid(360.0) - 180.0,
            };
            at(lon, (self.lat + north).clamp(-MAX_LATITUDE, MAX_LATITUDE))
        })
    }
}

fn cloud() -> impl Strategy<Value = Cloud> {
    let axis = |limit: f64| prop_oneof![-limit..limit, Just(limit), Just(-limit), Just(0.0)];
    (axis(180.0), axis(MAX_LATITUDE), -6.0..2.3, any::<u64>()).prop_map(
        |(lon, lat, power, seed)| Cloud { lon, lat, spread_degrees: 10_f64.powf(power), seed },
    )
}

fn size() -> impl Strategy<Value = usize> {
    prop_oneof![1..100_usize, 100..1500_usize]
}

fn brute_force<'a>(set: &'a SortedSet<Score>, area: &Area) -> Vec<(&'a [u8], f64)> {
    let measure = |score: Score| area.meters_to(Position::from_score(score.get()));
    let mut hits: Vec<_> =
        set.iter().filter_map(|(member, score)| Some((member, measure(score)?))).collect();
    hits.sort_by(|a, b| a.1.total_cmp(&b.1));
    hits
}

fn check_searches(set: &SortedSet<Score>, area: &Area, count: usize) -> Result<(), TestCaseError> {
    let expected = brute_force(set, area);
    prop_assert_eq!(&answers(&within(set, area)), &expected, "{:?}", area);

    let first = &expected[..count.min(expected.len())];
    prop_assert_eq!(answers(&nearest(set, area, count)), first, "{:?}", area);

    let meters: HashMap<_, _> = expected.iter().copied().collect();
    let any = answers(&any_within(set, area, count));
    let distinct: HashSet<_> = any.iter().map(|hit| hit.0).collect();
    prop_assert_eq!([any.len(), distinct.len()], [first.len(); 2]);
    prop_assert!(any.iter().all(|hit| hit.1 == meters[hit.0]));
    Ok(())
}

#[test]
fn of_mirror_images_the_last_place_goes_to_the_one_that_a_whole_search_puts_first() {
    for (lon, lat) in [(179.3125, 83.8125), (-180.0, MAX_LATITUDE), (0.0, 0.0), (22.5, -40.0)] {
        let mirrored = (1..40).flat_map(|step| {
            let east = f64::from(step).powi(4) / 262_144.0;
            [-east, east].map(|east| (lon + east + 180.0_f64).rem_euclid(360.0) - 180.0)
        });
        let set = set_of(mirrored.map(|lon| at(lon, lat - 0.015625).score()));
        for count in 1..set.len() {
            check_searches(&set, &Area::circle(at(lon, lat), f64::INFINITY), count).unwrap();
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn circles_and_boxes_find_what_brute_force_finds(
        (near, far) in (cloud(), cloud()),
        sizes in (size(), size()),
        scales in [0.0..3.0, 0.0..3.0],
        count in prop_oneof![0..12_usize, 0..200_usize],
    ) {
        let places = near.places().take(sizes.0).chain(far.places().take(sizes.1 / 4));
        let set = set_of(places.map(Position::score));
        let [width, height] = scales.map(|scale: f64| scale * near.spread_degrees * 111e3);
        let member = Position::from_score(near.places().next().unwrap().score());
        for centre in [at(near.lon, near.lat), member, at(near.lon / 2.0, -near.lat)] {
            for radius in [0.0, width, centre.meters_to(member), 3e7, f64::INFINITY] {
                check_searches(&set, &Area::circle(centre, radius), count)?;
            }
            for (width, height) in [(width, height), (f64::INFINITY, height), (width, 5e7)] {
                check_searches(&set, &Area::rectangle(centre, width, height), count)?;
            }
        }
    }

    #[test]
    fn a_cell_holds_the_members_whose_geohash_starts_with_its_name(
        cloud in cloud(),
        size in size(),
        length in 1..=10_usize,
    ) {
        let set = set_of(cloud.places().take(size).map(Position::score));
        let cell_of = |score: Score| Position::from_score(score.get()).geohash()[..length].to_owned();
        let name = cell_of(set.score(b"0").unwrap());
        let geohash::Neighbors { sw, s, se, w, e, nw, n, ne } = geohash::neighbors(&name).unwrap();
        let mut around = vec![sw, s, se, w, e, nw, n, ne, name.clone()];
        // The geohash crate wraps latitudes too, from one pole to the other.
        let lat = |name: &str| geohash::decode(name).unwrap().0.y;
        around.retain(|other| (lat(other) - lat(&name)).abs() < 90.0);
        for (cells, names) in [(Cells::One, vec![name.clone()]), (Cells::WithNeighbors, around)] {
            let area = Area::cell(&name, cells).unwrap();
            let mut found = within(&set, &area);
            found.sort_by_key(|hit| hit.rank);
            let expected = set.iter().filter(|&(_, score)| names.contains(&cell_of(score)));
            prop_assert!(found.iter().map(|hit| hit.entry.member()).eq(expected.map(|pair| pair.0)));
            check_searches(&set, &area, 5)?;
        }
    }
}
