//! Members with positions: a sorted set whose scores name squares of a map.

mod search;
mod units;

pub use search::{GeoCentre, GeoHit, GeoLimit, GeoOrder, GeoSearch, GeoShape};
pub use units::{Distance, Point};

use crate::base::Pages;
use crate::{
    Blob, Changes, Cursor, Expiry, Page, Result, Scope, ScoreOptions, Timestamp, ToBytes, When,
    Zset,
};
use larder_collections::geo::Position;
use larder_collections::sorted::{Score, SortedSet};
use std::time::Duration;

handle! {
    /// Members with positions on Earth, each of which can have a deadline.
    ///
    /// As in Redis, it is a [`Zset`] whose scores are 52-bit geohashes. A position moves by up to
    /// 0.35 m when it is stored. Distances are measured on a sphere, and are up to 0.6% off.
    ///
    /// # Errors
    /// Every method of its own fails with [`WrongType`](crate::ErrorKind::WrongType) if the key
    /// holds another type, and with [`OutOfRange`](crate::ErrorKind::OutOfRange) or
    /// [`NotANumber`](crate::ErrorKind::NotANumber) for a point that is not
    /// [valid](Point::is_valid). Adding has the size limits of a `Zset`.
    ///
    /// # Examples
    /// ```
    /// use larder::{Distance, Point, Store};
    ///
    /// let store = Store::new();
    /// let bikes = store.geo("bikes");
    /// bikes.add("red", Point::lon_lat(8.540, 47.378))?;
    /// bikes.add("blue", Point::lon_lat(8.548, 47.366))?;
    /// let here = Point::lon_lat(8.545, 47.367);
    /// assert_eq!(bikes.nearest(here, 1)?[0].member, "blue");
    /// assert_eq!(bikes.within(here, Distance::km(2.0))?.len(), 2);
    /// # Ok::<(), larder::Error>(())
    /// ```
    Geo
}

member_expiry!(Geo, SortedSet<Score>);

/// Which members a [`Geo`] set takes, and when they then expire.
///
/// An [`Expiry`], a [`Duration`] or a [`Timestamp`] converts into one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct GeoOptions(ScoreOptions);

impl GeoOptions {
    /// Adds or moves any member, and removes its deadline.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only adds new members.
    #[doc(alias = "NX")]
    pub fn if_absent(self) -> Self {
        Self(self.0.when(When::Absent))
    }

    /// Only moves members that are there.
    #[doc(alias = "XX")]
    pub fn if_present(self) -> Self {
        Self(self.0.when(When::Present))
    }

    /// Sets when a member that is written expires.
    pub fn expiry(self, expiry: impl Into<Expiry>) -> Self {
        Self(self.0.expiry(expiry))
    }
}

converts!(GeoOptions => ScoreOptions: |options: GeoOptions| options.0);
converts!(Expiry, Duration, Timestamp, crate::SteadyTime => GeoOptions: |at| Self::new().expiry(at));

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl<S: Scope> Geo<'_, S> {
    /// Adds or moves `member`, with no deadline, and returns whether it is new.
    ///
    /// Takes O(log n) time for n members.
    #[doc(alias = "GEOADD")]
    pub fn add(&self, member: impl ToBytes, point: Point) -> Result<bool> {
        Ok(self.add_with(member, point, GeoOptions::new())?.added > 0)
    }

    /// [`add`](Self::add), on a condition or with a deadline.
    pub fn add_with(
        &self,
        member: impl ToBytes,
        point: Point,
        options: impl Into<GeoOptions>,
    ) -> Result<Changes> {
        self.zset().add_with(member, self.key.about(point.checked())?.score(), options.into().0)
    }

    /// [`add`](Self::add) for each of `members` in one step. Returns how many are new.
    pub fn add_many(
        &self,
        members: impl IntoIterator<Item = (impl ToBytes, Point)>,
    ) -> Result<usize> {
        Ok(self.add_many_with(members, GeoOptions::new())?.added)
    }

    /// [`add_with`](Self::add_with) for each of `members` in one step.
    pub fn add_many_with(
        &self,
        members: impl IntoIterator<Item = (impl ToBytes, Point)>,
        options: impl Into<GeoOptions>,
    ) -> Result<Changes> {
        let scored =
            members.into_iter().map(|(member, point)| Ok((member, point.checked()?.score())));
        let scored = self.key.about(scored.collect::<Result<Vec<_>>>())?;
        self.zset().add_many_with(scored, options.into().0)
    }

    /// Removes `member`, and returns whether it was there. Takes O(log n) time.
    pub fn remove(&self, member: impl ToBytes) -> Result<bool> {
        self.zset().remove(member)
    }

    /// [`remove`](Self::remove) for each of `members` in one step. Returns how many were there.
    pub fn remove_many(&self, members: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.zset().remove_many(members)
    }

    /// How many members there are. Takes O(1) time.
    pub fn len(&self) -> Result<usize> {
        self.zset().len()
    }

    /// Whether there are no members, which is when the key is missing. Takes O(1) time.
    pub fn is_empty(&self) -> Result<bool> {
        self.zset().is_empty()
    }

    /// Whether `member` is in the set. Takes O(1) time.
    pub fn contains(&self, member: impl ToBytes) -> Result<bool> {
        self.zset().contains(member)
    }

    /// Where `member` is. Takes O(1) time.
    #[doc(alias = "GEOPOS")]
    pub fn position(&self, member: impl ToBytes) -> Result<Option<Point>> {
        Ok(self.zset().score(member)?.map(Point::from_score))
    }

    /// [`position`](Self::position) for each of `members`, at one instant.
    pub fn position_many(
        &self,
        members: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<Option<Point>>> {
        self.show_many(members, Point::from_score)
    }

    /// The standard geohash of `member`: ten characters, and a zero as in Redis. Takes O(1) time.
    #[doc(alias = "GEOHASH")]
    pub fn geohash(&self, member: impl ToBytes) -> Result<Option<String>> {
        Ok(self.zset().score(member)?.map(geohash))
    }

    /// [`geohash`](Self::geohash) for each of `members`, at one instant.
    pub fn geohash_many(
        &self,
        members: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<Option<String>>> {
        self.show_many(members, geohash)
    }

    /// How far apart two members are, unless one is missing. Takes O(1) time.
    #[doc(alias = "GEODIST")]
    pub fn distance(&self, from: impl ToBytes, to: impl ToBytes) -> Result<Option<Distance>> {
        let members = [from.to_blob(), to.to_blob()];
        self.key.peek(|view| {
            let live = view.live::<SortedSet<Score>>()?;
            let [from, to] = members.map(|member| {
                Some(Position::from_score(live.as_ref()?.about(&member)?.score(&member)?.get()))
            });
            Ok(from.zip(to).map(|(from, to)| Distance::meters(from.meters_to(to))))
        })
    }

    /// Every member with its position, in no particular order, read a page at a time.
    ///
    /// It yields each member that is there throughout.
    pub fn iter(&self) -> impl Iterator<Item = Result<(Blob, Point)>> {
        Pages::new(|cursor, count| self.scan_page(cursor, count))
    }

    /// About `count` members from `cursor` on, as for [`iter`](Self::iter). Takes O(count) time.
    pub fn scan_page(&self, cursor: Cursor, count: usize) -> Result<Page<(Blob, Point)>> {
        let Page { items, next } = self.zset().scan_page(cursor, count)?;
        let items = items.into_iter().map(|(member, score)| (member, Point::from_score(score)));
        Ok(Page { items: items.collect(), next })
    }

    #[inline]
    fn zset(&self) -> Zset<'_, S> {
        Zset::new(self.key.clone())
    }

    fn show_many<T>(
        &self,
        members: impl IntoIterator<Item: ToBytes>,
        show: fn(f64) -> T,
    ) -> Result<Vec<Option<T>>> {
        Ok(self.zset().score_many(members)?.into_iter().map(|score| score.map(show)).collect())
    }
}

fn geohash(score: f64) -> String {
    Position::from_score(score).geohash()
}
