use crate::Outcome;
use fastrand::Rng;
use larder::{Distance, GeoSearch, Point, Store};
use larder_test_servers::Server;
use larder_test_servers::redis::{Commands, cmd};

const MAX_LATITUDE: f64 = 85.051_128_78;

/// A member, its distance as Redis prints it, its score and its position.
type Row = (usize, String, u64, (f64, f64));

fn scatter(rng: &mut Rng, (lon, lat): (f64, f64), degrees: f64) -> (f64, f64) {
    let [east, north] = [(); 2].map(|()| (rng.f64() * 2.0 - 1.0) * degrees);
    ((lon + east + 180.0).rem_euclid(360.0) - 180.0, (lat + north).clamp(-85.05, 85.05))
}

fn point((lon, lat): (f64, f64)) -> Point {
    Point::lon_lat(lon, lat)
}

#[test]
fn members_read_back_bit_for_bit() -> Outcome {
    let (server, store, mut rng) = (Server::redis(), Store::new(), Rng::with_seed(1));
    let (mut redis, map) = (server.connect(), store.geo("map"));
    let edges =
        [-180.0, 0.0, 180.0].map(|lon| [-MAX_LATITUDE, 0.0, MAX_LATITUDE].map(|lat| (lon, lat)));
    let anywhere = (0..2_000).map(|_| (rng.f64() * 360.0 - 180.0, rng.f64() * 170.0 - 85.0));
    for (id, place) in edges.into_iter().flatten().chain(anywhere).enumerate() {
        map.add(id, point(place))?;
        cmd("GEOADD").arg(("map", place, id)).exec(&mut redis)?;
        assert_eq!(store.zset("map").score(id)?, redis.zscore("map", id)?);
        let [position] = cmd("GEOPOS").arg(("map", id)).query(&mut redis)?;
        assert_eq!(map.position(id)?, Some(point(position)));
        let [geohash]: [String; 1] = cmd("GEOHASH").arg(("map", id)).query(&mut redis)?;
        assert_eq!(map.geohash(id)?, Some(geohash));
        let feet: String = cmd("GEODIST").arg(("map", id / 2, id, "ft")).query(&mut redis)?;
        assert_eq!(format!("{:.4}", map.distance(id / 2, id)?.unwrap().as_feet()), feet);
    }
    Ok(())
}

#[test]
fn searches_find_what_redis_finds() -> Outcome {
    let (server, store, mut rng) = (Server::redis(), Store::new(), Rng::with_seed(1));
    let (mut redis, map) = (server.connect(), store.geo("map"));
    let towns =
        [((114.0, 22.5), 0.05), ((0.0, 0.0), 1.0), ((180.0, -17.0), 3.0), ((20.0, 84.0), 1.0)];
    for (id, &(town, degrees)) in towns.iter().cycle().take(4_000).enumerate() {
        let place = scatter(&mut rng, town, degrees);
        map.add(id, point(place))?;
        cmd("GEOADD").arg(("map", place, id)).exec(&mut redis)?;
    }
    let mut found = 0;
    for &(town, degrees) in towns.iter().cycle().take(200) {
        let centre = scatter(&mut rng, town, degrees);
        let [width, height] = [(); 2].map(|()| rng.f64() * degrees * 50.0);
        let mut options = cmd("GEOSEARCH");
        options.arg(("map", "FROMLONLAT", centre, "WITHDIST", "WITHHASH", "WITHCOORD"));
        let mut search = GeoSearch::around(point(centre));
        if rng.bool() {
            options.arg(("BYRADIUS", width, "mi"));
            search = search.radius(Distance::miles(width));
        } else {
            options.arg(("BYBOX", width, height, "mi"));
            search = search.rectangle(Distance::miles(width), Distance::miles(height));
        }
        let is_reversed = rng.bool();
        options.arg(if is_reversed { "DESC" } else { "ASC" });
        search = if is_reversed { search.farthest_first() } else { search };
        if rng.bool() {
            options.arg(("COUNT", 10));
            search = search.limit(10);
        }
        let rows = map.search(&search)?.into_iter().map(|hit| -> Row {
            let (at, miles) = (hit.position(), format!("{:.4}", hit.distance.as_miles()));
            (
                hit.member.to_string().parse().unwrap(),
                miles,
                hit.score() as u64,
                (at.lon(), at.lat()),
            )
        });
        found += rows.len();
        assert_eq!(rows.collect::<Vec<_>>(), options.query::<Vec<Row>>(&mut redis)?, "{search:?}");
    }
    assert!(found > 2_000, "the searches found only {found} members");

    let search = GeoSearch::around_member(2).radius(Distance::km(50_000.0));
    assert_eq!(store.geo("far").store_distances("map", &search, Distance::km(1.0))?, 4_000);
    let options = ("FROMMEMBER", 2, "BYRADIUS", 50_000, "km", "STOREDIST");
    cmd("GEOSEARCHSTORE").arg(("far", "map", options)).exec(&mut redis)?;
    for (id, km) in redis.zrange_withscores::<_, Vec<(usize, f64)>>("far", 0, -1)? {
        assert_eq!(store.zset("far").score(id)?, Some(km));
    }
    Ok(())
}
