//! Places, their scores and the distance between them, with the same rounding as in Redis.

use super::grid::{self, LAT, LON};

/// The latitude at which the Web Mercator map, and with it Redis's grid, ends.
pub const MAX_LATITUDE: f64 = 85.051_128_78;
/// The radius of the sphere on which Redis measures.
pub(super) const EARTH_RADIUS_METERS: f64 = 6_372_797.560_856;

/// A longitude and a latitude, in degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    pub(super) lon: f64,
    pub(super) lat: f64,
}

impl Position {
    /// `None` unless `lon` is within ±180 and `lat` within ±[`MAX_LATITUDE`].
    #[inline]
    pub fn new(lon: f64, lat: f64) -> Option<Self> {
        (lon.abs() <= LON.limit && lat.abs() <= LAT.limit).then_some(Self { lon, lat })
    }

    /// The centre of the grid square that `score` names. Any other score gives a place on the edge.
    #[inline]
    pub fn from_score(score: f64) -> Self {
        Self::from_code(score as u64)
    }

    #[inline]
    pub(super) fn from_code(code: u64) -> Self {
        let (column, row) = grid::split(code);
        Self { lon: LON.centre(column), lat: LAT.centre(row) }
    }

    /// Degrees east.
    pub fn lon(self) -> f64 {
        self.lon
    }

    /// Degrees north.
    pub fn lat(self) -> f64 {
        self.lat
    }

    /// The score that `GEOADD` gives this place.
    #[inline]
    pub fn score(self) -> f64 {
        self.code() as f64
    }

    #[inline]
    pub(super) fn code(self) -> u64 {
        grid::join(LON.step_at(self.lon) as u32, LAT.step_at(self.lat) as u32)
    }

    /// The text of `GEOHASH`: ten characters of a standard geohash, and a zero.
    pub fn geohash(self) -> String {
        const ALPHABET: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";
        let row = grid::STANDARD_LAT.step_at(self.lat);
        let code = grid::join(LON.step_at(self.lon) as u32, row as u32);
        let letter = |place| char::from(ALPHABET[(code >> (52 - 5 * place)) as usize % 32]);
        (1..=10).map(letter).chain(['0']).collect()
    }

    /// The length of the shortest way to `other`.
    pub fn meters_to(self, other: Self) -> f64 {
        Origin::new(self).meters_to(other)
    }
}

/// A place that many distances are measured from.
///
/// Searches compare *haversines*, sin²(angle / 2), which grow with distance and are quick to
/// estimate. Only a point that is returned pays for exact trigonometry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    pub(super) position: Position,
    pub(super) cos_lat: f64,
}

/// A generous bound on the relative error of an estimated haversine.
pub(super) const SLACK: f64 = 1e-9;

impl Origin {
    pub(super) fn new(position: Position) -> Self {
        Self { position, cos_lat: position.lat.to_radians().cos() }
    }

    #[inline]
    pub(super) fn meters_to(&self, other: Position) -> f64 {
        let east = other.lon.to_radians() - self.position.lon.to_radians();
        let north = other.lat.to_radians() - self.position.lat.to_radians();
        if east == 0.0 {
            return EARTH_RADIUS_METERS * north.abs();
        }
        let (east, north) = ((east / 2.0).sin(), (north / 2.0).sin());
        let haversine = north * north + self.cos_lat * other.lat.to_radians().cos() * east * east;
        // Rounding can take an antipode's haversine past one.
        2.0 * EARTH_RADIUS_METERS * haversine.min(1.0).sqrt().asin()
    }

    /// Estimates the haversine to the grid square `code`.
    #[inline]
    pub(super) fn haversine_to(&self, code: u64) -> f64 {
        let (column, row) = grid::split(code);
        let lat = LAT.rough_centre(row);
        self.haversine(self.lon_gap(LON.rough_centre(column)), lat - self.position.lat, lat)
    }

    /// A haversine that no square of `patch` falls below.
    pub(super) fn haversine_below(&self, patch: grid::Patch) -> f64 {
        let [(west, south), (east, north)] = [patch.first, patch.last].map(|code| {
            let (column, row) = grid::split(code);
            (LON.rough_centre(column), LAT.rough_centre(row))
        });
        let Position { lon, lat } = self.position;
        let beside = !(west..=east).contains(&lon);
        let lon_gap = if beside { self.lon_gap(west).min(self.lon_gap(east)) } else { 0.0 };
        self.haversine(lon_gap, lat.clamp(south, north) - lat, north.max(-south)) * (1.0 - SLACK)
    }

    /// Degrees to the meridian `lon`, the short way round.
    #[inline]
    fn lon_gap(&self, lon: f64) -> f64 {
        let gap = (lon - self.position.lon).abs();
        gap.min(360.0 - gap)
    }

    #[inline]
    fn haversine(&self, lon_gap: f64, lat_gap: f64, lat: f64) -> f64 {
        let (east, north) = (quick_sin(lon_gap / 2.0), quick_sin(lat_gap / 2.0));
        north * north + self.cos_lat * quick_cos(lat) * east * east
    }
}

#[inline]
pub(super) fn quick_cos(degrees: f64) -> f64 {
    quick_sin(90.0 - degrees.abs())
}

/// The sine of at most ±90 degrees, to 13 digits, by its Taylor series: no call and no branch.
#[inline]
pub(super) fn quick_sin(degrees: f64) -> f64 {
    const TERMS: [f64; 9] = {
        let mut terms = [1.0; 9];
        let mut k = 1;
        while k < terms.len() {
            terms[k] = -terms[k - 1] / (2 * k * (2 * k + 1)) as f64;
            k += 1;
        }
        terms
    };
    let x = degrees.to_radians();
    let [a, b, c, d, e, f, g, h, i] = TERMS;
    // Grouped in pairs, so that the multiplications need not wait for each other.
    let x2 = x * x;
    let x4 = x2 * x2;
    let x8 = x4 * x4;
    x * (a + b * x2 + (c + d * x2) * x4 + (e + f * x2 + (g + h * x2) * x4 + i * x8) * x8)
}
