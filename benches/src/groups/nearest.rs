use super::Group;
use ahash::{AHashMap, AHashSet};
use anyhow::{Context, Result};
use larder::{Point, Store};
use larder_benches::runner::{Bench, time};
use larder_benches::workload::{Name, checksum, name, places, random_names};
use rstar::RTree;
use rstar::primitives::GeomWithData;

pub const GROUP: Group = Group {
    name: "nearest",
    about: "The nearest ten of those points, and moving one to a random place",
    run,
    jobs: &[],
};

const POINTS: usize = 1_000_000;
const CALLS: usize = 20_000;
const ROUNDS: usize = 5;

/// rstar measures straight lines. Between points on a sphere, they rank as the way over it does.
fn on_sphere(point: Point) -> [f64; 3] {
    let (lon, lat) = (point.lon().to_radians(), point.lat().to_radians());
    [lat.cos() * lon.cos(), lat.cos() * lon.sin(), lat.sin()]
}

fn points(count: usize, seed: u64) -> Vec<Point> {
    places(count, seed).into_iter().map(|(lon, lat)| Point::lon_lat(lon, lat)).collect()
}

fn run(bench: &mut Bench) -> Result<()> {
    let store = Store::new();
    let map = store.geo("map");
    let mut whereabouts = AHashMap::<Name, [f64; 3]>::new();
    let mut taken = AHashSet::new();
    let mut candidates = points(2 * POINTS, u64::MAX).into_iter();
    for member in (0..POINTS as u64).map(name) {
        // Both sides get the position as Larder rounds it. No two share one, since the sides
        // would break a tie for tenth place differently.
        for point in candidates.by_ref() {
            map.add(member.as_slice(), point)?;
            let at = on_sphere(map.position(member.as_slice())?.context("it was just added")?);
            if taken.insert(at.map(f64::to_bits)) {
                whereabouts.insert(member, at);
                break;
            }
        }
    }
    let mut tree = RTree::bulk_load(
        whereabouts.iter().map(|(&member, &at)| GeomWithData::new(at, member)).collect(),
    );

    bench
        .row("geo nearest 10, 1,000,000 points", |round| {
            Ok(time(&points(CALLS, round), |&centre| {
                let hits = store.geo("map").nearest(centre, 10).unwrap();
                hits.iter().map(|hit| checksum(&hit.member)).fold(0, u64::wrapping_add)
            }))
        })
        .peer("rstar", 0.5, |round| {
            Ok(time(&points(CALLS, round), |&centre| {
                let hits = tree.nearest_neighbor_iter(&on_sphere(centre)).take(10);
                hits.map(|hit| checksum(&hit.data)).fold(0, u64::wrapping_add)
            }))
        })
        .run(ROUNDS)?;

    let moves = |round| -> Vec<(Name, Point)> {
        random_names(CALLS, POINTS as u64, round)
            .into_iter()
            .zip(points(CALLS, ROUNDS as u64 + round))
            .collect()
    };
    bench
        .row("geo move, 1,000,000 points", |round| {
            Ok(time(&moves(round), |(member, to)| {
                store.geo("map").add(member.as_slice(), *to).unwrap().into()
            }))
        })
        .peer("rstar", 2.0, |round| {
            Ok(time(&moves(round), |&(member, to)| {
                let to = on_sphere(to);
                let from = whereabouts.insert(member, to);
                let old = from.and_then(|from| tree.remove(&GeomWithData::new(from, member)));
                tree.insert(GeomWithData::new(to, member));
                old.is_none().into()
            }))
        })
        .run(ROUNDS)
}
