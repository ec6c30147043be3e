//! The shapes that a search can have.

use super::grid::{Cover, Patch};
use super::position::{EARTH_RADIUS_METERS, Origin, SLACK, quick_cos, quick_sin};
use super::{MAX_LATITUDE, Position};

/// Far more than rounding can shift a place by.
const SPARE_METERS: f64 = 1e-3;

/// A part of the Earth, with a centre that distances are measured from.
///
/// No length may be negative or NaN. Any may be infinite.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub(super) origin: Origin,
    shape: Shape,
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    // An estimated haversine below `surely_inside` needs no exact check.
    Circle { radius_meters: f64, surely_inside: f64 },
    Box { half_width_meters: f64, half_height_meters: f64 },
    Cells { half_width_degrees: f64, half_height_degrees: f64 },
}

/// Which cells of the standard geohash grid make up an [`Area::cell`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cells {
    /// The named cell.
    One,
    /// The named cell and the eight around it, or five beside a pole.
    WithNeighbors,
}

impl Area {
    /// The places at most `radius_meters` from `centre`.
    pub fn circle(centre: Position, radius_meters: f64) -> Self {
        let surely_inside = half_angle_sine(radius_meters - SPARE_METERS).powi(2) * (1.0 - SLACK);
        Self { origin: Origin::new(centre), shape: Shape::Circle { radius_meters, surely_inside } }
    }

    /// Redis's box: the places at most half the height north or south of `centre`, and at most half
    /// the width from where its meridian crosses their own latitude.
    pub fn rectangle(centre: Position, width_meters: f64, height_meters: f64) -> Self {
        let (half_width_meters, half_height_meters) = (width_meters / 2.0, height_meters / 2.0);
        let shape = Shape::Box { half_width_meters, half_height_meters };
        Self { origin: Origin::new(centre), shape }
    }

    /// A standard geohash cell, or `None` unless `name` is 1 to 12 characters of its alphabet.
    pub fn cell(name: &str, cells: Cells) -> Option<Self> {
        // The geohash crate overflows a shift on an empty name.
        if name.is_empty() {
            return None;
        }
        let (centre, half_width, half_height) = geohash::decode(name).ok()?;
        let across = match cells {
            Cells::One => 1.0,
            Cells::WithNeighbors => 3.0,
        };
        let shape = Shape::Cells {
            half_width_degrees: half_width * across,
            half_height_degrees: half_height * across,
        };
        Some(Self { origin: Origin::new(Position { lon: centre.x, lat: centre.y }), shape })
    }

    /// The distance from the centre to `place`, if it is in the area.
    #[inline]
    pub fn meters_to(&self, place: Position) -> Option<f64> {
        let meters = self.has_between_sides(place).then(|| self.origin.meters_to(place))?;
        match self.shape {
            Shape::Circle { radius_meters, .. } if meters > radius_meters => None,
            _ => Some(meters),
        }
    }

    /// Whether the square `code` is in the area, given the estimate of its haversine.
    #[inline]
    pub(super) fn holds(&self, code: u64, haversine: f64) -> bool {
        matches!(self.shape, Shape::Circle { surely_inside, .. } if haversine < surely_inside)
            || self.meters_to(Position::from_code(code)).is_some()
    }

    /// Whether `place` is on the inner side of every straight edge. A circle has none.
    #[inline]
    fn has_between_sides(&self, place: Position) -> bool {
        let centre = self.origin.position;
        match self.shape {
            Shape::Circle { .. } => true,
            Shape::Box { half_width_meters, half_height_meters } => {
                let abeam = Position { lon: centre.lon, lat: place.lat };
                self.origin.meters_to(abeam) <= half_height_meters
                    && place.meters_to(abeam) <= half_width_meters
            }
            // A cell owns its western and southern edges, and longitude 180 counts as -180.
            Shape::Cells { half_width_degrees, half_height_degrees } => {
                let (west, south) =
                    (centre.lon - half_width_degrees, centre.lat - half_height_degrees);
                (place.lon - west).rem_euclid(360.0) < 2.0 * half_width_degrees
                    && (south..centre.lat + half_height_degrees).contains(&place.lat)
            }
        }
    }

    /// A haversine that no estimate for a place in the area exceeds.
    pub(super) fn reach(&self) -> f64 {
        match self.shape {
            Shape::Circle { radius_meters, .. } => half_angle_sine_above(radius_meters).powi(2),
            Shape::Box { .. } | Shape::Cells { .. } => f64::INFINITY,
        }
    }

    /// Patches over all of the area whose haversine is at most `reach`.
    pub(super) fn cover(&self, reach: f64) -> Cover {
        let Position { lon, lat } = self.origin.position;
        let half_height = angle_above(reach.sqrt()).min(match self.shape {
            Shape::Circle { .. } => 180.0,
            Shape::Box { half_height_meters, .. } => {
                (half_height_meters / EARTH_RADIUS_METERS).to_degrees()
            }
            Shape::Cells { half_height_degrees, .. } => half_height_degrees,
        });
        // A degree of longitude is shortest on the side nearest a pole.
        let least_cos = quick_cos((lat.abs() + half_height).min(MAX_LATITUDE));
        let half_width = angle_above((reach / (least_cos * self.origin.cos_lat)).sqrt());
        let half_width = half_width.min(match self.shape {
            Shape::Circle { .. } => 180.0,
            Shape::Box { half_width_meters, .. } => {
                angle_above(half_angle_sine_above(half_width_meters) / least_cos)
            }
            Shape::Cells { half_width_degrees, .. } => half_width_degrees,
        });
        Patch::cover([lon - half_width, lon + half_width], [lat - half_height, lat + half_height])
    }
}

/// An estimated haversine past which every place is farther than one estimated at `haversine`.
#[inline]
pub(super) fn haversine_beyond(haversine: f64) -> f64 {
    (haversine.sqrt() * (1.0 + SLACK) + SPARE_METERS / (2.0 * EARTH_RADIUS_METERS)).powi(2)
}

/// A little more than the sine of half the angle that an arc of `meters` spans.
fn half_angle_sine_above(meters: f64) -> f64 {
    half_angle_sine(meters + SPARE_METERS) * (1.0 + SLACK)
}

fn half_angle_sine(meters: f64) -> f64 {
    quick_sin((meters / (2.0 * EARTH_RADIUS_METERS)).to_degrees().clamp(0.0, 90.0))
}

/// A little more than the angle, in degrees up to 180, half of which has this sine.
fn angle_above(half_angle_sine: f64) -> f64 {
    2.0 * (half_angle_sine * (1.0 + SLACK)).min(1.0).asin().to_degrees()
}
