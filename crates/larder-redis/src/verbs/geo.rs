//! Members with positions.
//!
//! A search that L1 cannot answer asks Redis for the members, and then runs on those alone. So its
//! order and distances are a store's, where Redis's own are rounded.

use super::{Zset, words};
use crate::tiered::scratch_store;
use crate::{Command, Error, Result};
use larder::{
    Blob, Changes, Distance, GeoCentre, GeoHit, GeoLimit, GeoOptions, GeoOrder, GeoSearch,
    GeoShape, Point, ScoreOptions, ToBytes,
};

/// More than any two places are apart. Redis takes no infinite length.
const FARTHEST_METERS: f64 = 41e6;
const METERS_A_DEGREE: f64 = 111_300.0;
const MOST_LATITUDE: f64 = 85.0;

handle! {
    /// Its members have no deadlines.
    ///
    /// # Examples
    /// ```
    /// use larder::{Distance, Point};
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
    /// # let l1 = larder_redis::Tiered::builder(&larder_redis::Remote::in_process(&larder::Store::new())).build();
    /// l1.geo("shops").add("bakery", Point::lon_lat(2.35, 48.86)).await?;
    /// let near = l1.geo("shops").within(Point::lon_lat(2.36, 48.86), Distance::km(1.0)).await?;
    /// assert_eq!(near[0].member, "bakery");
    /// # Ok(()) }
    /// ```
    Geo, geo, Zset
}

impl Geo<'_> {
    /// Adds or moves `member`, and returns whether it is new.
    #[doc(alias = "GEOADD")]
    pub async fn add(&self, member: impl ToBytes, point: Point) -> Result<bool> {
        Ok(self.add_many([(member, point)]).await? > 0)
    }

    /// [`add`](Self::add), on a condition.
    pub async fn add_with(
        &self,
        member: impl ToBytes,
        point: Point,
        options: impl Into<GeoOptions>,
    ) -> Result<Changes> {
        self.add_many_with([(member, point)], options).await
    }

    /// [`add`](Self::add) for each of `members` in one step. Returns how many are new.
    pub async fn add_many(
        &self,
        members: impl IntoIterator<Item = (impl ToBytes, Point)>,
    ) -> Result<usize> {
        self.zset().add_many(self.key.about(scored(members))?).await
    }

    /// [`add_with`](Self::add_with) for each of `members` in one step.
    pub async fn add_many_with(
        &self,
        members: impl IntoIterator<Item = (impl ToBytes, Point)>,
        options: impl Into<GeoOptions>,
    ) -> Result<Changes> {
        let options = ScoreOptions::from(options.into());
        self.zset().add_many_with(self.key.about(scored(members))?, options).await
    }

    /// Removes `member`, and returns whether it was there.
    pub async fn remove(&self, member: impl ToBytes) -> Result<bool> {
        self.zset().remove(member).await
    }

    /// Removes `members` in one step, and returns how many were there.
    pub async fn remove_many(&self, members: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.zset().remove_many(members).await
    }

    /// How many members there are.
    pub async fn len(&self) -> Result<usize> {
        self.zset().len().await
    }

    /// Whether there are no members.
    pub async fn is_empty(&self) -> Result<bool> {
        self.zset().is_empty().await
    }

    /// Whether `member` is there.
    pub async fn contains(&self, member: impl ToBytes) -> Result<bool> {
        self.zset().contains(member).await
    }

    /// Where `member` is.
    #[doc(alias = "GEOPOS")]
    pub async fn position(&self, member: impl ToBytes) -> Result<Option<Point>> {
        Ok(self.zset().score(member).await?.map(Point::from_score))
    }

    /// Where each of `members` is.
    pub async fn position_many(
        &self,
        members: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<Option<Point>>> {
        let scores = self.zset().score_many(members).await?;
        Ok(scores.into_iter().map(|score| score.map(Point::from_score)).collect())
    }

    /// The standard geohash of `member`.
    #[doc(alias = "GEOHASH")]
    pub async fn geohash(&self, member: impl ToBytes) -> Result<Option<String>> {
        Ok(self.geohash_many([member]).await?.pop().flatten())
    }

    /// The standard geohash of each of `members`.
    pub async fn geohash_many(
        &self,
        members: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<Option<String>>> {
        let members = words::blobs(members);
        read!(self, |geo| geo.geohash_many(&members), self.key.command("GEOHASH").args(&members))
    }

    /// How far apart two members are, unless one is missing.
    #[doc(alias = "GEODIST")]
    pub async fn distance(&self, from: impl ToBytes, to: impl ToBytes) -> Result<Option<Distance>> {
        let members = [from.to_blob(), to.to_blob()];
        let measure = |geo: larder::Geo<'_>| geo.distance(&members[0], &members[1]);
        let through = || async {
            let scores: Vec<Option<f64>> =
                self.key.ask(self.key.command("ZMSCORE").args(&members)).await?;
            let found = members
                .iter()
                .zip(scores)
                .filter_map(|(member, score)| Some((member.clone(), score?)));
            self.among(found.collect(), measure)
        };
        self.read_or(measure, through).await
    }

    fn zset(&self) -> Zset<'_> {
        self.l1.zset(self.key.name())
    }

    /// What `query` says of a set that has only `members`.
    fn among<T>(
        &self,
        members: Vec<(Blob, f64)>,
        query: impl Fn(larder::Geo<'_>) -> larder::Result<T>,
    ) -> Result<T> {
        let store = scratch_store();
        store.zset(self.key.name()).add_many(members)?;
        Ok(query(store.geo(self.key.name()))?)
    }
}

fn scored(members: impl IntoIterator<Item = (impl ToBytes, Point)>) -> Result<Vec<(Blob, f64)>> {
    members.into_iter().map(|(member, point)| Ok((member.to_blob(), point.to_score()?))).collect()
}

/// Searches. One that passes through to Redis can miss members at the map's top, bottom and 180° east.
impl Geo<'_> {
    /// The members that `search` describes.
    #[doc(alias = "GEOSEARCH", alias = "GEORADIUS")]
    pub async fn search(&self, search: &GeoSearch) -> Result<Vec<GeoHit>> {
        self.read_or(|geo| geo.search(search), || self.ask_for_hits(search)).await
    }

    /// The members at most `radius` from `centre`, nearest first.
    pub async fn within(&self, centre: Point, radius: Distance) -> Result<Vec<GeoHit>> {
        self.search(&GeoSearch::around(centre).radius(radius)).await
    }

    /// The `count` members nearest to `centre`, nearest first. Without a copy, Redis measures them all.
    pub async fn nearest(&self, centre: Point, count: usize) -> Result<Vec<GeoHit>> {
        self.search(&GeoSearch::around(centre).limit(count)).await
    }

    /// The members in the standard geohash cell `name`, nearest to its centre first.
    pub async fn in_cell(&self, name: &str) -> Result<Vec<GeoHit>> {
        self.near_cell(name, 1.0, |geo| geo.in_cell(name)).await
    }

    /// [`in_cell`](Self::in_cell), with the members of the eight cells that touch it.
    pub async fn in_cell_and_neighbors(&self, name: &str) -> Result<Vec<GeoHit>> {
        self.near_cell(name, 3.0, |geo| geo.in_cell_and_neighbors(name)).await
    }

    /// Makes this key a geo set of what `search` finds in `source`, and returns how many that is.
    #[doc(alias = "GEOSEARCHSTORE")]
    pub async fn store_search(&self, source: impl ToBytes, search: &GeoSearch) -> Result<usize> {
        // A store's own errors for a bad centre or length.
        self.among(Vec::new(), |geo| geo.search(search))?;
        if matches!(search.limit, GeoLimit::First(0) | GeoLimit::Any(0)) {
            return self.delete().await.map(|_| 0);
        }
        self.key.run(with_search(self.key.command("GEOSEARCHSTORE").key(source), search)?).await
    }

    async fn ask_for_hits(&self, search: &GeoSearch) -> Result<Vec<GeoHit>> {
        let mut search = search.clone();
        let find = with_search(self.key.command("GEOSEARCH"), &search)?.arg("WITHHASH").read_only();
        let found = match &search.centre {
            GeoCentre::Member(member) => {
                let locate = self.key.command("ZSCORE").arg(member).read_only();
                let (found, score): (_, Option<f64>) = self.key.atomic([find, locate]).await?;
                let Some(score) = score else { return Ok(Vec::new()) };
                search.centre = GeoCentre::Point(Point::from_score(score));
                found
            }
            _ => self.key.run(find).await?,
        };
        self.among(found, |geo| geo.search(&search))
    }

    /// `query` looks at a square that is `cells` wide.
    async fn near_cell(
        &self,
        name: &str,
        cells: f64,
        query: impl Fn(larder::Geo<'_>) -> larder::Result<Vec<GeoHit>>,
    ) -> Result<Vec<GeoHit>> {
        let through = || async {
            let (centre, half_width, half_height) =
                geohash::decode(name).map_err(|error| Error::invalid(error.to_string()))?;
            let lat = centre.y.clamp(-MOST_LATITUDE, MOST_LATITUDE);
            let degrees = cells * (half_width + half_height) + (centre.y - lat).abs();
            let around = GeoSearch::around(Point::lon_lat(centre.x, lat));
            let around = around.radius(Distance::meters(degrees * METERS_A_DEGREE + 1.0));
            let find = with_search(self.key.command("GEOSEARCH"), &around)?.arg("WITHHASH");
            self.among(self.key.ask(find).await?, &query)
        };
        self.read_or(&query, through).await
    }
}

fn with_search(command: Command, search: &GeoSearch) -> Result<Command> {
    let meters = |length: Distance| length.as_meters().min(FARTHEST_METERS);
    let command = match &search.centre {
        GeoCentre::Point(point) => command.arg("FROMLONLAT").args([point.lon(), point.lat()]),
        GeoCentre::Member(member) => command.arg("FROMMEMBER").arg(member),
        _ => return Err(words::unsupported("this centre of a search")),
    };
    let command = match search.shape {
        GeoShape::Circle(radius) => command.arg("BYRADIUS").arg(meters(radius)),
        GeoShape::Rectangle { width, height } => {
            command.arg("BYBOX").args([width, height].map(meters))
        }
        _ => return Err(words::unsupported("this shape of a search")),
    };
    let command =
        command.arg("m").arg(if search.order == GeoOrder::NearestFirst { "ASC" } else { "DESC" });
    Ok(match search.limit {
        GeoLimit::None => command,
        GeoLimit::First(count) => command.arg("COUNT").arg(words::count(count).max(1)),
        GeoLimit::Any(count) => command.arg("COUNT").arg(words::count(count).max(1)).arg("ANY"),
        _ => return Err(words::unsupported("this limit on a search")),
    })
}
