//! Places and lengths.

use crate::{Error, ErrorKind, Result};
use larder_collections::geo::{MAX_LATITUDE, Position};

/// A place on Earth, in degrees east and north.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    lon: f64,
    lat: f64,
}

impl Point {
    /// The place at longitude `lon` and latitude `lat`. A call that is given it checks it.
    pub const fn lon_lat(lon: f64, lat: f64) -> Self {
        Self { lon, lat }
    }

    /// Degrees east.
    pub const fn lon(self) -> f64 {
        self.lon
    }

    /// Degrees north.
    pub const fn lat(self) -> f64 {
        self.lat
    }

    /// Whether calls accept it: the longitude is within ±180, and the latitude within ±85.05112878.
    pub fn is_valid(self) -> bool {
        Position::new(self.lon, self.lat).is_some()
    }

    /// The score under which a [`Geo`](crate::Geo) set keeps it, which is Redis's 52-bit geohash.
    ///
    /// # Errors
    /// [`ErrorKind::OutOfRange`] or [`ErrorKind::NotANumber`] if it is not [valid](Self::is_valid).
    pub fn to_score(self) -> Result<f64> {
        Ok(self.checked()?.score())
    }

    /// The middle of the square that `score` names.
    pub fn from_score(score: f64) -> Self {
        let position = Position::from_score(score);
        Self::lon_lat(position.lon(), position.lat())
    }

    #[inline]
    pub(crate) fn checked(self) -> Result<Position> {
        Position::new(self.lon, self.lat).ok_or_else(|| self.invalid())
    }

    #[cold]
    fn invalid(self) -> Error {
        let Self { lon, lat } = self;
        let is_nan = lon.is_nan() || lat.is_nan();
        let kind = if is_nan { ErrorKind::NotANumber } else { ErrorKind::OutOfRange };
        let limits = format_args!("±180 and ±{MAX_LATITUDE}");
        Error::new(kind, format!("longitude {lon:?} and latitude {lat:?} are not within {limits}"))
    }
}

/// A length along the Earth's surface.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Distance {
    meters: f64,
}

macro_rules! units {
    ($($what:literal: $from:ident, $to:ident = $meters:literal;)*) => {
        impl Distance {$(
            #[doc = concat!("A length in ", $what, ".")]
            pub const fn $from($from: f64) -> Self {
                Self { meters: $from * $meters }
            }

            #[doc = concat!("The length in ", $what, ".")]
            pub const fn $to(self) -> f64 {
                self.meters / $meters
            }
        )*}
    };
}

units! {
    "meters": meters, as_meters = 1.0;
    "kilometers": km, as_km = 1000.0;
    "miles of 1,609.34 meters, as in Redis": miles, as_miles = 1609.34;
    "feet": feet, as_feet = 0.3048;
}

impl Distance {
    /// The meters of a `what` ("radius", "width"), which may be infinite but not negative.
    pub(super) fn checked(self, what: &str) -> Result<f64> {
        match self.meters {
            meters @ 0.0.. => Ok(meters),
            meters @ ..0.0 => Err(Error::new(
                ErrorKind::OutOfRange,
                format!("a {what} of {meters:?} m is negative"),
            )),
            _ => Err(Error::new(ErrorKind::NotANumber, format!("the {what} is NaN"))),
        }
    }
}
