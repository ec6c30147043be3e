//! Geo sets.

mod search;

use crate::failure::{Outcome, SYNTAX, require};
use crate::table::Args;
use crate::{Command, Reply};
use larder::{Distance, GeoOptions, Point, Scope};
use search::{Form, search};

pub(super) const ROWS: &[Command] = commands! { "geo":
    "GEOADD" -5 [Write] One, direct(add) "key [NX|XX] [CH] longitude latitude member [longitude latitude member ...]" "Adds or moves members." "Geo::add_many_with";
    "GEOPOS" -2 [Read] One, direct(positions) "key [member ...]" "Gives the positions of members." "Geo::position_many";
    "GEOHASH" -2 [Read] One, direct(geohashes) "key [member ...]" "Gives the geohashes of members." "Geo::geohash_many";
    "GEODIST" -4 [Read] One, direct(distance) "key member1 member2 [M|KM|FT|MI]" "Gives the distance between two members." "Geo::distance";
    "GEOSEARCH" -7 [Read; Part] One, direct(search, Form::Search)
        "key FROMMEMBER member|FROMLONLAT longitude latitude BYRADIUS radius unit|BYBOX width height unit [ASC|DESC] [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]"
        "Finds the members in a circle or a box." "Geo::search" "With no order given, the nearest come first.";
    "GEOSEARCHSTORE" -8 [Write; StoresFirst] Range(1, 2, 1), direct(search, Form::SearchAndStore)
        "destination source FROMMEMBER member|FROMLONLAT longitude latitude BYRADIUS radius unit|BYBOX width height unit [ASC|DESC] [COUNT count [ANY]] [STOREDIST]"
        "Stores the members in a circle or a box." "Geo::store_search Geo::store_distances";
    "GEORADIUS" -6 [Write; StoresLast] Storing(6), direct(search, Form::AroundPoint)
        "key longitude latitude radius unit [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC] [STORE key|STOREDIST key]"
        "Finds or stores the members near a point." "Geo::within";
    "GEORADIUS_RO" -6 [Read; Part] One, direct(search, Form::AroundPoint)
        "key longitude latitude radius unit [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC]" "Finds the members near a point." "Geo::within";
    "GEORADIUSBYMEMBER" -5 [Write; StoresLast] Storing(5), direct(search, Form::AroundMember)
        "key member radius unit [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC] [STORE key|STOREDIST key]"
        "Finds or stores the members near another." "Geo::search";
    "GEORADIUSBYMEMBER_RO" -5 [Read; Part] One, direct(search, Form::AroundMember)
        "key member radius unit [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC|DESC]" "Finds the members near another." "Geo::search";
};

const METER: Distance = Distance::meters(1.0);

fn unit(args: &mut Args<'_>) -> Outcome<Distance> {
    let units = [
        ("M", METER),
        ("KM", Distance::km(1.0)),
        ("FT", Distance::feet(1.0)),
        ("MI", Distance::miles(1.0)),
    ];
    args.accept_any(&units).ok_or("ERR unsupported unit provided. please use M, KM, FT, MI".into())
}

fn point(args: &mut Args<'_>) -> Outcome<Point> {
    let (lon, lat) = (args.float()?, args.float()?);
    let point = Some(Point::lon_lat(lon, lat)).filter(|point| point.is_valid());
    point.ok_or_else(|| format!("ERR invalid longitude,latitude pair {lon:.6},{lat:.6}").into())
}

fn point_reply(point: Point) -> Reply {
    (point.lon(), point.lat()).into()
}

fn distance_reply(distance: Distance, unit: Distance) -> Reply {
    format!("{:.4}", distance.as_meters() / unit.as_meters()).into()
}

fn add(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let geo = db.geo(args.bytes()?);
    let mut flags = [false; 3];
    while let Some(flag) = args.accept_any(&[("NX", 0), ("XX", 1), ("CH", 2)]) {
        flags[flag] = true;
    }
    let [absent, present, count_updates] = flags;
    require(!args.is_empty() && args.len().is_multiple_of(3), SYNTAX)?;
    let options = match (absent, present) {
        (true, true) => return Err(SYNTAX),
        (true, false) => GeoOptions::new().if_absent(),
        (false, true) => GeoOptions::new().if_present(),
        (false, false) => GeoOptions::new(),
    };
    let members =
        (0..args.len() / 3).map(|_| point(&mut args).and_then(|point| Ok((args.bytes()?, point))));
    let changes = geo.add_many_with(members.collect::<Outcome<Vec<_>>>()?, options)?;
    Ok((changes.added + if count_updates { changes.updated } else { 0 }).into())
}

fn positions(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let points = db.geo(args.bytes()?).position_many(args.rest())?;
    Ok(Reply::array(points.into_iter().map(|point| point.map_or(Reply::NilArray, point_reply))))
}

fn geohashes(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.geo(args.bytes()?).geohash_many(args.rest())?.into())
}

fn distance(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (geo, from, to) = (db.geo(args.bytes()?), args.bytes()?, args.bytes()?);
    let unit = args.last(unit)?.unwrap_or(METER);
    Ok(geo.distance(from, to)?.map(|distance| distance_reply(distance, unit)).into())
}
