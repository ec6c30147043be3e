//! `GEOSEARCH`, `GEORADIUS` and their kin.

use super::{METER, distance_reply, point, point_reply, unit};
use crate::failure::{Outcome, Reword, SYNTAX, require};
use crate::number::clamped;
use crate::table::Args;
use crate::{Flag, Reply};
use larder::{Distance, ErrorKind, Geo, GeoHit, GeoSearch, Point, Scope};

const NO_SUCH_MEMBER: &str = "ERR could not decode requested zset member";

/// How a command lays out its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Search,
    SearchAndStore,
    AroundPoint,
    AroundMember,
}

#[derive(Clone, Copy)]
enum Shape {
    Circle(Distance),
    Rectangle(Distance, Distance),
}

#[derive(Default)]
struct Query<'a> {
    member: Option<&'a [u8]>,
    point: Option<Point>,
    /// With the unit that it was given in, which is also that of the results.
    shape: Option<(Shape, Distance)>,
    count: Option<usize>,
    any: bool,
    farthest_first: bool,
    with_distance: bool,
    with_hash: bool,
    with_position: bool,
    target: Option<&'a [u8]>,
    stores_distances: bool,
}

fn scaled(length: f64, unit: Distance) -> Distance {
    Distance::meters(length * unit.as_meters())
}

fn circle(args: &mut Args<'_>) -> Outcome<(Shape, Distance)> {
    let radius = args.float_or("ERR need numeric radius")?;
    require(radius >= 0.0, "ERR radius cannot be negative")?;
    unit(args).map(|unit| (Shape::Circle(scaled(radius, unit)), unit))
}

fn rectangle(args: &mut Args<'_>) -> Outcome<(Shape, Distance)> {
    let (width, height) =
        (args.float_or("ERR need numeric width")?, args.float_or("ERR need numeric height")?);
    require(width >= 0.0 && height >= 0.0, "ERR height or width cannot be negative")?;
    unit(args).map(|unit| (Shape::Rectangle(scaled(width, unit), scaled(height, unit)), unit))
}

impl<'a> Query<'a> {
    fn read(
        &mut self,
        mut args: Args<'a>,
        form: Form,
        geo: &Geo<'_, impl Scope>,
    ) -> Outcome<GeoSearch> {
        let by_keywords = matches!(form, Form::Search | Form::SearchAndStore);
        if !by_keywords {
            match form {
                Form::AroundPoint => self.point = Some(point(&mut args)?),
                _ => self.member = Some(args.bytes()?),
            }
            self.shape = Some(match circle(&mut args.split(2)?) {
                // Redis reads no radius around a member of a missing key.
                Err(_) if form == Form::AroundMember && geo.is_empty()? => {
                    (Shape::Circle(METER), METER)
                }
                circle => circle?,
            });
        }
        while let Some(keyword) = args.keyword() {
            let shape = self.shape.map(|(shape, _)| shape);
            match (&*keyword, args.len()) {
                (b"WITHDIST", _) => self.with_distance = true,
                (b"WITHHASH", _) => self.with_hash = true,
                (b"WITHCOORD", _) => self.with_position = true,
                (b"ANY", _) => self.any = true,
                (b"ASC", _) => self.farthest_first = false,
                (b"DESC", _) => self.farthest_first = true,
                (b"COUNT", _) => {
                    self.count = Some(clamped(args.integer()?));
                    require(self.count != Some(0), "ERR COUNT must be > 0")?;
                }
                (b"STOREDIST", _) if form == Form::SearchAndStore => self.stores_distances = true,
                (b"STORE" | b"STOREDIST", _) if !by_keywords && args.command.has(Flag::Write) => {
                    (self.target, self.stores_distances) =
                        (Some(args.bytes()?), &*keyword == b"STOREDIST");
                }
                _ if !by_keywords => return Err(SYNTAX),
                (b"FROMMEMBER", 1..) if self.point.is_none() => {
                    self.check_centre(geo)?;
                    self.member = Some(args.bytes()?);
                }
                (b"FROMLONLAT", 2..) if self.member.is_none() => {
                    self.point = Some(point(&mut args)?)
                }
                (b"BYRADIUS", 2..) if !matches!(shape, Some(Shape::Rectangle(..))) => {
                    self.shape = Some(circle(&mut args)?)
                }
                (b"BYBOX", 3..) if !matches!(shape, Some(Shape::Circle(_))) => {
                    self.shape = Some(rectangle(&mut args)?)
                }
                _ => return Err(SYNTAX),
            }
        }
        if self.target.is_some() && self.has_details() {
            let what = if by_keywords { "GEOSEARCHSTORE" } else { "STORE option in GEORADIUS" };
            return Err(format!(
                "ERR {what} is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
            )
            .into());
        }
        self.search(args.command.name)
    }

    fn search(&self, command: &str) -> Outcome<GeoSearch> {
        let needs = |what| format!("ERR exactly one of {what} can be specified for {command}");
        let centre =
            self.point.map(GeoSearch::around).or(self.member.map(GeoSearch::around_member));
        let centre = centre.ok_or_else(|| needs("FROMMEMBER or FROMLONLAT"))?;
        let search = match self.shape.ok_or_else(|| needs("BYRADIUS and BYBOX"))?.0 {
            Shape::Circle(radius) => centre.radius(radius),
            Shape::Rectangle(width, height) => centre.rectangle(width, height),
        };
        let search = if self.farthest_first { search.farthest_first() } else { search };
        match (self.count, self.any) {
            (None, true) => Err("ERR the ANY argument requires COUNT argument".into()),
            (None, false) => Ok(search),
            (Some(count), true) => Ok(search.limit_any(count)),
            (Some(count), false) => Ok(search.limit(count)),
        }
    }

    /// Fails if the member read so far is missing, which Redis notices before what follows it.
    fn check_centre(&self, geo: &Geo<'_, impl Scope>) -> Outcome<()> {
        let has_centre =
            geo.is_empty()? || self.member.map_or(Ok(true), |member| geo.contains(member))?;
        require(has_centre, NO_SUCH_MEMBER)
    }

    fn unit(&self) -> Distance {
        self.shape.map_or(METER, |(_, unit)| unit)
    }

    fn has_details(&self) -> bool {
        self.with_distance || self.with_hash || self.with_position
    }

    fn describe(&self, hit: GeoHit) -> Reply {
        if !self.has_details() {
            return hit.member.into();
        }
        let details = [
            self.with_distance.then(|| distance_reply(hit.distance, self.unit())),
            self.with_hash.then(|| Reply::Integer(hit.score() as i64)),
            self.with_position.then(|| point_reply(hit.position())),
        ];
        Reply::array([hit.member.into()].into_iter().chain(details.into_iter().flatten()))
    }
}

pub(super) fn search(db: &impl Scope, mut args: Args<'_>, form: Form) -> Outcome {
    let target = if form == Form::SearchAndStore { Some(args.bytes()?) } else { None };
    let (source, mut query) = (args.bytes()?, Query { target, ..Query::default() });
    let geo = db.geo(source);
    let search = query.read(args, form, &geo).after(|| query.check_centre(&geo))?;
    let reply = match query.target {
        None => geo
            .search(&search)
            .map(|hits| Reply::array(hits.into_iter().map(|hit| query.describe(hit)))),
        Some(target) => db.transact(|tx| {
            let name =
                if form == Form::SearchAndStore { "geosearchstore" } else { "georadiusstore" };
            let target = tx.geo(target);
            let len = target.key().notify_as(name, || match query.stores_distances {
                true => target.store_distances(source, &search, query.unit()),
                false => target.store_search(source, &search),
            });
            len.map(Reply::from)
        }),
    };
    reply.on(ErrorKind::NotFound, NO_SUCH_MEMBER)
}
