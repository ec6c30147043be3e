//! Who the players are and what they will do. It follows from a seed, so every run is the same.

use crate::cities::{City, MAX_LATITUDE};
use anyhow::{Context, Result};
use fastrand::Rng;

/// The player whose answers are printed.
pub(crate) const ME: usize = 0;
pub(crate) const HOURS: u8 = 24;
pub(crate) const DAYS: usize = 7;
pub(crate) const MATCHES: usize = 3;

pub(crate) struct Player<'a> {
    /// Also the player's index in the list.
    pub(crate) id: u64,
    pub(crate) login_hour: u8,
    pub(crate) points_by_match: [u32; MATCHES],
    /// The last day is today.
    pub(crate) came_by_day: [bool; DAYS],
    pub(crate) gold: i64,
    pub(crate) city: &'a City,
    pub(crate) lon: f64,
    pub(crate) lat: f64,
}

/// Spreads `count` players over the cities, by population. Someone must live in one of them.
pub(crate) fn settle(count: u32, cities: &[City]) -> Vec<Player<'_>> {
    let mut everyone = 0;
    let mut people_so_far = Vec::new();
    for city in cities {
        everyone += u64::from(city.population);
        people_so_far.push(everyone);
    }
    let mut rng = Rng::with_seed(7);
    let player = |id| {
        let person = rng.u64(..everyone);
        let city = &cities[people_so_far.partition_point(|&people| people <= person)];
        // Homes lie within about ten kilometres of the centre, and closer together near it.
        let mut offset = || (rng.f64() - rng.f64()) * 0.1;
        let (lon, lat) = (city.lon + offset(), city.lat + offset());
        let keenness = rng.f64();
        Player {
            id,
            login_hour: rng.u8(..HOURS),
            points_by_match: std::array::from_fn(|_| rng.u32(..1_000_000)),
            came_by_day: std::array::from_fn(|day| day == DAYS - 1 || rng.f64() < keenness),
            gold: rng.i64(0..200),
            city,
            lon: (lon + 180.0).rem_euclid(360.0) - 180.0,
            lat: lat.clamp(-MAX_LATITUDE, MAX_LATITUDE),
        }
    };
    (0..u64::from(count)).map(player).collect()
}

/// The player whom the store knows as `member`: numbers go into it in decimal.
pub(crate) fn named<'a>(players: &'a [Player<'a>], member: &[u8]) -> Result<&'a Player<'a>> {
    let id: usize = str::from_utf8(member)?.parse()?;
    players.get(id).with_context(|| format!("there is no player {id}"))
}
