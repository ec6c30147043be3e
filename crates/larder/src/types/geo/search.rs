//! Searches, and what they find.

use super::{Distance, Geo, Point};
use crate::base::{Action, Quoted};
use crate::engine::View;
use crate::scope::Access;
use crate::value::{Stored, ZsetValue};
use crate::{Blob, Error, ErrorKind, Result, Scope, SetOptions, ToBytes};
use larder_collections::geo::{self, Area, Cells, Hit, Position};
use larder_collections::sorted::{Score, SortedSet};

/// What [`Geo::search`] looks for. At first that is every member, nearest first.
///
/// # Examples
/// ```
/// use larder::{Distance, GeoSearch, Point, Store};
///
/// let store = Store::new();
/// let cities = store.geo("cities");
/// cities.add("paris", Point::lon_lat(2.35, 48.86))?;
/// cities.add("london", Point::lon_lat(-0.13, 51.51))?;
/// cities.add("berlin", Point::lon_lat(13.40, 52.52))?;
/// let search = GeoSearch::around_member("paris").radius(Distance::km(400.0));
/// assert_eq!(cities.search(&search.farthest_first().limit(1))?[0].member, "london");
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct GeoSearch {
    /// What distances are measured from.
    pub centre: GeoCentre,
    /// The area around the centre.
    pub shape: GeoShape,
    /// The order of the hits.
    pub order: GeoOrder,
    /// How many hits it keeps.
    pub limit: GeoLimit,
}

/// The middle of a [`GeoSearch`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum GeoCentre {
    /// This place.
    Point(Point),
    /// Wherever this member is.
    Member(Blob),
}

/// The area that a [`GeoSearch`] covers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum GeoShape {
    /// A circle with this radius, which may be infinite.
    Circle(Distance),
    /// See [`GeoSearch::rectangle`].
    Rectangle {
        /// From west to east.
        width: Distance,
        /// From south to north.
        height: Distance,
    },
}

/// The order of what a [`GeoSearch`] finds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GeoOrder {
    /// By rising distance.
    NearestFirst,
    /// By falling distance.
    FarthestFirst,
}

/// How many hits a [`GeoSearch`] keeps.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum GeoLimit {
    /// All of them.
    None,
    /// This many, from the start of the search's order.
    First(usize),
    /// This many, whichever are found first.
    Any(usize),
}

impl GeoSearch {
    /// A search around `point`.
    #[doc(alias = "FROMLONLAT")]
    pub fn around(point: Point) -> Self {
        Self::new(GeoCentre::Point(point))
    }

    /// A search around `member`, which it finds too.
    #[doc(alias = "FROMMEMBER")]
    pub fn around_member(member: impl ToBytes) -> Self {
        Self::new(GeoCentre::Member(member.to_blob()))
    }

    fn new(centre: GeoCentre) -> Self {
        let shape = GeoShape::Circle(Distance::meters(f64::INFINITY));
        Self { centre, shape, order: GeoOrder::NearestFirst, limit: GeoLimit::None }
    }

    /// Finds only members at most `radius` away. Replaces a rectangle.
    #[doc(alias = "BYRADIUS")]
    pub fn radius(self, radius: Distance) -> Self {
        Self { shape: GeoShape::Circle(radius), ..self }
    }

    /// Finds only members at most half of `width` east or west, and half of `height` north or
    /// south. The width is measured at each member's own latitude. Replaces a radius.
    #[doc(alias = "BYBOX")]
    pub fn rectangle(self, width: Distance, height: Distance) -> Self {
        Self { shape: GeoShape::Rectangle { width, height }, ..self }
    }

    /// Reverses the order.
    #[doc(alias = "DESC")]
    pub fn farthest_first(self) -> Self {
        Self { order: GeoOrder::FarthestFirst, ..self }
    }

    /// Keeps the first `count` in the search's order.
    #[doc(alias = "COUNT")]
    pub fn limit(self, count: usize) -> Self {
        Self { limit: GeoLimit::First(count), ..self }
    }

    /// Stops as soon as any `count` members are found, and puts only those in order.
    #[doc(alias = "ANY")]
    pub fn limit_any(self, count: usize) -> Self {
        Self { limit: GeoLimit::Any(count), ..self }
    }

    fn area_around(&self, centre: Position) -> Result<Area> {
        Ok(match self.shape {
            GeoShape::Circle(radius) => Area::circle(centre, radius.checked("radius")?),
            GeoShape::Rectangle { width, height } => {
                Area::rectangle(centre, width.checked("width")?, height.checked("height")?)
            }
        })
    }

    fn run<'a>(&self, view: View<'a>) -> Result<Vec<Hit<'a>>> {
        let set = view.get::<ZsetValue>()?;
        let area = self.area_around(match (&self.centre, set) {
            (GeoCentre::Point(point), _) => point.checked()?,
            (GeoCentre::Member(member), Some(set)) => position_of(set, member)?,
            // Any centre will do to check the shape.
            (GeoCentre::Member(_), None) => Position::from_score(0.0),
        })?;
        let Some(set) = set else { return Ok(Vec::new()) };
        let mut hits = match (self.limit, self.order) {
            (GeoLimit::First(count), GeoOrder::NearestFirst) => geo::nearest(set, &area, count),
            (GeoLimit::Any(count), _) => geo::any_within(set, &area, count),
            _ => geo::within(set, &area),
        };
        if self.order == GeoOrder::FarthestFirst {
            hits.reverse();
        }
        if let GeoLimit::First(count) = self.limit {
            hits.truncate(count);
        }
        Ok(hits)
    }
}

fn position_of(set: &ZsetValue, member: &[u8]) -> Result<Position> {
    let missing =
        || Error::new(ErrorKind::NotFound, format!("it has no member {}", Quoted(member)));
    Ok(Position::from_score(set.score(member).ok_or_else(missing)?.get()))
}

/// A member that a search found.
#[derive(Clone, Debug, PartialEq)]
pub struct GeoHit {
    /// Its name.
    pub member: Blob,
    /// How far it is from the centre of the search.
    #[doc(alias = "WITHDIST")]
    pub distance: Distance,
    score: Score,
}

impl GeoHit {
    /// Where it is.
    #[doc(alias = "WITHCOORD")]
    pub fn position(&self) -> Point {
        Point::from_score(self.score())
    }

    /// Its score in the sorted set.
    #[doc(alias = "WITHHASH")]
    pub fn score(&self) -> f64 {
        self.score.get()
    }
}

fn to_owned(hits: &[Hit<'_>]) -> Vec<GeoHit> {
    let owned = |hit: &Hit<'_>| GeoHit {
        member: hit.entry.member().into(),
        distance: Distance::meters(hit.meters),
        score: hit.entry.score(),
    };
    hits.iter().map(owned).collect()
}

/// Searches. For n members, each typically takes O(log n + m log m) time to return m of them.
///
/// Members that are equally far come in the order of the sorted set.
impl<S: Scope> Geo<'_, S> {
    /// The members that `search` describes. With `farthest_first`, a `limit` saves no time.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds another type, [`ErrorKind::OutOfRange`] or
    /// [`ErrorKind::NotANumber`] for an invalid centre or a length that is negative or NaN, and
    /// [`ErrorKind::NotFound`] if the key exists but lacks the member at the centre.
    #[doc(alias = "GEOSEARCH", alias = "GEORADIUS", alias = "GEORADIUSBYMEMBER")]
    #[doc(alias = "GEORADIUS_RO", alias = "GEORADIUSBYMEMBER_RO")]
    pub fn search(&self, search: &GeoSearch) -> Result<Vec<GeoHit>> {
        self.key.read(|view| Ok(to_owned(&search.run(view)?)))
    }

    /// The members at most `radius` from `centre`, nearest first.
    ///
    /// # Errors
    /// As for [`search`](Self::search).
    pub fn within(&self, centre: Point, radius: Distance) -> Result<Vec<GeoHit>> {
        self.search(&GeoSearch::around(centre).radius(radius))
    }

    /// The `count` members nearest to `centre`, however far they are, nearest first.
    ///
    /// # Errors
    /// As for [`search`](Self::search).
    pub fn nearest(&self, centre: Point, count: usize) -> Result<Vec<GeoHit>> {
        self.search(&GeoSearch::around(centre).limit(count))
    }

    /// The members in the standard geohash cell `name`, nearest to its centre first.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds another type, and [`ErrorKind::InvalidArgument`]
    /// unless `name` is 1 to 12 digits and lower-case letters other than a, i, l and o.
    pub fn in_cell(&self, name: &str) -> Result<Vec<GeoHit>> {
        self.key.read(|view| in_cells(view, name, Cells::One))
    }

    /// [`in_cell`](Self::in_cell), with the members of the eight cells that touch it.
    ///
    /// Cells touch across the date line, but not across a pole.
    ///
    /// # Errors
    /// As for `in_cell`.
    pub fn in_cell_and_neighbors(&self, name: &str) -> Result<Vec<GeoHit>> {
        self.key.read(|view| in_cells(view, name, Cells::WithNeighbors))
    }

    /// Makes this key a geo set of what `search` finds in `source`, and returns how many that is.
    ///
    /// Whatever the key held goes, with its deadline. Members' deadlines are not copied.
    ///
    /// # Errors
    /// As for [`search`](Self::search) on `source`.
    #[doc(alias = "GEOSEARCHSTORE")]
    pub fn store_search(&self, source: impl ToBytes, search: &GeoSearch) -> Result<usize> {
        self.store(source, search, |hit| hit.entry.score())
    }

    /// [`store_search`](Self::store_search), but as a plain sorted set whose scores are the
    /// distances in multiples of `unit`, such as `Distance::km(1.0)`.
    ///
    /// # Errors
    /// As for `store_search`, and [`ErrorKind::OutOfRange`] if `unit` is not above zero.
    #[doc(alias = "STOREDIST")]
    pub fn store_distances(
        &self,
        source: impl ToBytes,
        search: &GeoSearch,
        unit: Distance,
    ) -> Result<usize> {
        let unit = self.key.about(match unit.checked("unit") {
            Ok(0.0) => Err(Error::new(ErrorKind::OutOfRange, "the unit is zero")),
            checked => checked,
        })?;
        self.store(source, search, |hit| {
            Score::new(hit.meters / unit).expect("distances are finite, and the unit is not zero")
        })
    }

    fn store(
        &self,
        source: impl ToBytes,
        search: &GeoSearch,
        score: impl Fn(&Hit<'_>) -> Score,
    ) -> Result<usize> {
        let keys = self.key.and([source]);
        self.key.scope().write_many(&keys, |tx| {
            let found = tx.read(&keys[1], |view| {
                let mut found = SortedSet::new(view.seed());
                for hit in search.run(view)? {
                    found.insert(hit.entry.member(), score(&hit));
                }
                Ok(found)
            })?;
            let (len, value) = (found.len(), ZsetValue::new(found).into_value());
            tx.write(&keys[0], |slot| {
                slot.stand_for(Action::GeoSearchStore);
                slot.put_value(value.clone(), SetOptions::new());
                Ok(len)
            })
        })
    }
}

fn in_cells(view: View<'_>, name: &str, cells: Cells) -> Result<Vec<GeoHit>> {
    let area = Area::cell(name, cells).ok_or_else(|| {
        let rule = "1 to 12 digits and lower-case letters other than a, i, l and o";
        let cause = format!("{} is no geohash, which has {rule}", Quoted(name.as_bytes()));
        Error::new(ErrorKind::InvalidArgument, cause)
    })?;
    Ok(view.get::<ZsetValue>()?.map_or_else(Vec::new, |set| to_owned(&geo::within(set, &area))))
}
