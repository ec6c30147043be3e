//! What a sorted set and a geo search would cost if libraries did their work.

use super::Group;
use crate::sides::zsets::{SkipList, SortedSet};
use anyhow::Result;
use larder::{Distance, Point, Store};
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{
    Name, checksum, name, places, random_names, score_changes, scored_members,
};
use std::collections::BTreeMap;

pub const GROUP: Group = Group {
    name: "libraries",
    about: "A sorted set on crossbeam-skiplist, and a search of nine cells from the geohash crate. \
        That set is so slow to rank that a turn has only ten ranks, which find no cache warm",
    run: |bench| sorted_sets(bench).and_then(|()| searches(bench)),
    jobs: &[],
};

const MEMBERS: u64 = 1_000_000;
const ROUNDS: usize = 3;

fn sorted_sets(bench: &mut Bench) -> Result<()> {
    fn filled<S: SortedSet>() -> S {
        let set = S::open();
        scored_members(MEMBERS).for_each(|(member, score)| set.add(&member, score));
        set
    }
    fn ranks(set: &impl SortedSet, round: u64) -> Result<Sample> {
        Ok(time(&random_names(10, MEMBERS, round), |member| set.rank(member) as u64))
    }
    fn moves(set: &impl SortedSet, round: u64) -> Result<Sample> {
        let changes = score_changes(50_000, MEMBERS, round);
        Ok(time(&changes, |(member, delta)| set.incr(member, *delta).to_bits()))
    }

    const PEER: &str = "crossbeam-skiplist with a map";
    let (larder, peer) = (filled::<Store>(), filled::<SkipList>());
    bench
        .row("rank, 1,000,000 members", |round| ranks(&larder, round))
        .peer(PEER, None, |round| ranks(&peer, round))
        .run(ROUNDS)?;
    bench
        .row("incr, 1,000,000 members", |round| moves(&larder, round))
        .peer(PEER, None, |round| moves(&peer, round))
        .run(ROUNDS)
}

fn searches(bench: &mut Bench) -> Result<()> {
    let store = Store::new();
    let (map, mut points) = (store.geo("map"), Vec::new());
    for (member, (lon, lat)) in (0..).map(name).zip(places(MEMBERS as usize, u64::MAX)) {
        map.add(member.as_slice(), Point::lon_lat(lon, lat))?;
        // The rounded position, so that both sides agree at the rim.
        points.extend(map.position(member.as_slice())?.map(|point| (member, point)));
    }
    // The longest names whose cells are no narrower than the radius.
    for (meters, radius, letters, count) in [(500.0, "500 m", 6, 1_000), (5_000.0, "5 km", 4, 10)] {
        let cells = Cells::of(&points, letters)?;
        let search = |round, within: &dyn Fn(Point) -> u64| {
            Ok(time(&places(count, round), |&(lon, lat)| within(Point::lon_lat(lon, lat))))
        };
        let in_larder = |centre| {
            let hits = map.within(centre, Distance::meters(meters)).unwrap();
            hits.iter().map(|hit| checksum(&hit.member)).fold(0, u64::wrapping_add)
        };
        bench
            .row(format!("search of {radius}, 1,000,000 points"), |round| search(round, &in_larder))
            .peer("nine geohash cells", None, |round| {
                search(round, &|centre| cells.within(centre, meters).unwrap())
            })
            .run(ROUNDS)?;
    }
    Ok(())
}

/// Points by the name of their cell. It serves one radius only, which is to its advantage.
struct Cells {
    letters: usize,
    points: BTreeMap<String, Vec<(Name, Point)>>,
}

impl Cells {
    fn of(points: &[(Name, Point)], letters: usize) -> Result<Self> {
        let mut cells = Self { letters, points: BTreeMap::new() };
        for &(member, point) in points {
            cells.points.entry(cells.name_of(point)?).or_default().push((member, point));
        }
        Ok(cells)
    }

    fn name_of(&self, point: Point) -> Result<String> {
        Ok(geohash::encode(geohash::Coord { x: point.lon(), y: point.lat() }, self.letters)?)
    }

    fn within(&self, centre: Point, meters: f64) -> Result<u64> {
        let own = self.name_of(centre)?;
        let geohash::Neighbors { n, ne, e, se, s, sw, w, nw } = geohash::neighbors(&own)?;
        let names = [own, n, ne, e, se, s, sw, w, nw];
        let near = names.iter().filter_map(|name| self.points.get(name)).flatten();
        let measured = near.map(|(member, point)| (meters_between(centre, *point), member));
        let mut hits = Vec::from_iter(measured.filter(|&(distance, _)| distance <= meters));
        hits.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        Ok(hits.iter().map(|(_, member)| checksum(*member)).fold(0, u64::wrapping_add))
    }
}

/// The haversine formula, with Redis's radius of the earth.
fn meters_between(a: Point, b: Point) -> f64 {
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let narrowing = a.lat().to_radians().cos() * b.lat().to_radians().cos();
    let sum = haversine(b.lat() - a.lat()) + narrowing * haversine(b.lon() - a.lon());
    2.0 * 6_372_797.560_856 * sum.sqrt().asin()
}
