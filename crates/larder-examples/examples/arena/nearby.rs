//! Who is nearby: one geo set of everyone's home.

use crate::crowd::Crowd;
use crate::players::{self, ME, Player};
use anyhow::{Result, ensure};
use indicatif::HumanCount;
use larder::{Distance, Point, Store};
use rayon::prelude::*;

const RADIUS_KM: f64 = 5.0;
/// The nearest to a home includes its own player.
const NEAREST: usize = 6;
/// Measuring from one player to all is slow, so only this many searches are checked that way.
const MEASURED: usize = 5;
/// A geo set rounds each position by less than a metre.
const TOLERANCE_KM: f64 = 0.001;
/// The radius that Larder and Redis use.
const EARTH_KM: f64 = 6_372.797_560_856;

pub(crate) fn play(store: &Store, players: &[Player], crowd: &mut Crowd) -> Result<()> {
    println!("\nWho is nearby");
    let map = store.geo("homes");
    crowd.each("put a home on the map", players, |player| map.add(player.id, home(player)))?;

    let searchers = &players[..players.len().div_ceil(10)];
    let searches = crowd.each("find the nearest", searchers, |player| {
        let hits = map.nearest(home(player), NEAREST)?;
        Ok((hits.len(), hits.first().map(|hit| hit.distance.as_km())))
    })?;
    for (player, (found, first_km)) in searchers.iter().zip(searches) {
        let at_home = first_km.is_some_and(|km| km < TOLERANCE_KM);
        let complete = found == NEAREST.min(players.len());
        ensure!(at_home && complete, "player {} found {found}, from {first_km:?} km", player.id);
    }
    for player in players.iter().take(MEASURED) {
        check_by_measuring(store, players, player)?;
    }

    let me = &players[ME];
    let others = map.within(home(me), Distance::km(RADIUS_KM))?.len() as u64 - 1;
    println!(
        "  I live in {}, with {} others within {RADIUS_KM} km.",
        me.city.name,
        HumanCount(others)
    );
    for hit in map.nearest(home(me), NEAREST)?.iter().skip(1) {
        let Player { id, city, .. } = players::named(players, &hit.member)?;
        println!("  {:>10.3} km  player {id:<9}{}", hit.distance.as_km(), city.name);
    }
    Ok(())
}

fn check_by_measuring(store: &Store, players: &[Player], centre: &Player) -> Result<()> {
    let (map, id) = (store.geo("homes"), centre.id);
    let mut distances: Vec<_> = players.par_iter().map(|other| km_between(centre, other)).collect();
    distances.par_sort_unstable_by(f64::total_cmp);

    let within = map.within(home(centre), Distance::km(RADIUS_KM))?;
    let count_up_to = |limit| distances.partition_point(|&km| km <= limit);
    let right = count_up_to(RADIUS_KM - TOLERANCE_KM)..=count_up_to(RADIUS_KM + TOLERANCE_KM);
    ensure!(right.contains(&within.len()), "{} live near player {id}, not {right:?}", within.len());

    for hits in [within, map.nearest(home(centre), NEAREST)?] {
        for (hit, next_km) in hits.iter().zip(&distances) {
            let own_km = km_between(centre, players::named(players, &hit.member)?);
            let agrees = |km: f64| (hit.distance.as_km() - km).abs() < TOLERANCE_KM;
            ensure!(agrees(own_km) && agrees(*next_km), "{hit:?} is wrong for player {id}");
        }
    }
    Ok(())
}

fn home(player: &Player) -> Point {
    Point::lon_lat(player.lon, player.lat)
}

fn km_between(a: &Player, b: &Player) -> f64 {
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let narrowing = a.lat.to_radians().cos() * b.lat.to_radians().cos();
    let arc = haversine(a.lat - b.lat) + narrowing * haversine(a.lon - b.lon);
    2.0 * EARTH_KM * arc.sqrt().min(1.0).asin()
}
