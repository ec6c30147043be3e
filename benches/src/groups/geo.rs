use super::Group;
use anyhow::Result;
use larder::{Distance, Point, Store};
use larder_benches::redis_server::Redis;
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{checksum, name, places};
use larder_test_servers::redis::cmd;

pub const GROUP: Group = Group {
    name: "geo",
    about: "All points within 500 m (about 70) and 5 km (about 6,600), nearest first, in one square degree",
    run,
    jobs: &[],
};

const POINTS: usize = 1_000_000;
const ROUNDS: usize = 5;

fn run(bench: &mut Bench) -> Result<()> {
    let store = Store::new();
    let mut redis = Redis::start();
    let points = (0..).map(name).zip(places(POINTS, u64::MAX));
    for (member, (lon, lat)) in points.clone() {
        store.geo("map").add(member.as_slice(), Point::lon_lat(lon, lat))?;
    }
    redis.load(points.map(|(member, place)| cmd("GEOADD").arg(("map", place, &member)).take()))?;

    for (km, radius, searches) in [(0.5, "500 m", 2_000), (5.0, "5 km", 50)] {
        bench
            .row(format!("geo search of {radius}, 1,000,000 points"), |round| {
                Ok(search_larder(&store, &places(searches, round), km))
            })
            .peer("Redis", 4.0, |round| search_redis(&mut redis, &places(searches, round), km))
            .run(ROUNDS)?;
    }
    Ok(())
}

fn search_larder(store: &Store, centres: &[(f64, f64)], km: f64) -> Sample {
    time(centres, |&(lon, lat)| {
        let hits = store.geo("map").within(Point::lon_lat(lon, lat), Distance::km(km)).unwrap();
        hits.iter().map(|hit| checksum(&hit.member)).fold(0, u64::wrapping_add)
    })
}

/// Asks for what `within` gives, nearest first, but spares Redis from printing the distances.
fn search_redis(redis: &mut Redis, centres: &[(f64, f64)], km: f64) -> Result<Sample> {
    let searches = centres.iter().map(|centre| {
        cmd("GEOSEARCH").arg(("map", "FROMLONLAT", centre, "BYRADIUS", km, "km", "ASC")).take()
    });
    redis.time("GEOSEARCH", searches, |hits: Vec<Vec<u8>>| {
        hits.iter().map(|member| checksum(member)).fold(0, u64::wrapping_add)
    })
}
