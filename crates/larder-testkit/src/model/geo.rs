//! Geo sets, which measure the way to every member.
//!
//! The arithmetic is in Redis's order, since the last bit of a distance decides ties and edges.

use super::zset::{Score, Zset};
use super::{Model, Outcome, done, require};
use crate::Reply;
use crate::op::{Centre, Extreme, GeoOp, Search, Shape};
use crate::reply::{ToReply, list, record};
use larder::{Blob, ErrorKind, Point, When};

const EARTH_RADIUS_METERS: f64 = 6_372_797.560_856;
const LAT_LIMIT: f64 = 85.051_128_78;
const STEPS: u64 = 1 << 26;
const ALPHABET: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";

struct Hit {
    member: Blob,
    meters: f64,
    score: Score,
}

impl ToReply for Hit {
    fn to_reply(self) -> Reply {
        record![self.member, self.meters, position(self.score)]
    }
}

impl Model {
    pub(super) fn on_geo(&mut self, key: &Blob, op: &GeoOp) -> Outcome {
        let (now, set) = (self.now(), self.get_or_empty::<Zset>(key));
        match *op {
            GeoOp::Members { ref op } => {
                self.edit(key, |set| Zset::apply(set, op, now, |score| position(score).to_reply()))
            }
            GeoOp::Add { ref members, present, expiry } => {
                members.iter().try_for_each(|&(_, point)| check_point(point))?;
                let scored = members
                    .iter()
                    .map(|(member, point)| (member.clone(), code(*point, LAT_LIMIT) as f64));
                let when = present
                    .map_or(When::Always, |is| if is { When::Present } else { When::Absent });
                self.edit(key, |set| Zset::add(set, scored, when, expiry, now))
            }
            GeoOp::Position { ref members } => {
                set.map(|set| list(members.iter().map(|member| set.get(member).map(position))))
            }
            GeoOp::Geohash { ref members } => {
                set.map(|set| list(members.iter().map(|member| set.get(member).map(geohash))))
            }
            GeoOp::Distance { ref from, ref to } => {
                let ends = set.map(|set| set.get(from).zip(set.get(to)))?;
                done(ends.map(|(from, to)| meters(position(from), position(to))))
            }
            GeoOp::Search { ref search } => done(run(&set?, search)?),
            GeoOp::SearchAny { ref search, count } => {
                done(run(&set?, &Search { limit: Some(count), ..search.clone() })?.len())
            }
            GeoOp::InCell { ref name, with_neighbors } => {
                let (centre, [width, height]) = cell(name).ok_or(ErrorKind::InvalidArgument)?;
                let reach = if with_neighbors { 1.5 } else { 0.5 };
                let (west, south) = (centre.lon() - reach * width, centre.lat() - reach * height);
                done(hits(&set?, centre, |point| {
                    (point.lon() - west).rem_euclid(360.0) < 2.0 * reach * width
                        && (south..south + 2.0 * reach * height).contains(&point.lat())
                }))
            }
            GeoOp::StoreSearch { ref source, ref search, unit_meters } => {
                unit_meters.into_iter().try_for_each(check_length)?;
                require(unit_meters != Some(0.0), ErrorKind::OutOfRange)?;
                let found = run(&self.get_or_empty(source)?, search)?.into_iter().map(|hit| {
                    (
                        hit.member,
                        unit_meters.map_or(hit.score, |unit| Score::new(hit.meters / unit)),
                    )
                });
                done(self.store_zset(key, found.collect()))
            }
        }
    }
}

fn check_point(point: Point) -> Outcome<()> {
    require(!point.lon().is_nan() && !point.lat().is_nan(), ErrorKind::NotANumber)?;
    require(point.lon().abs() <= 180.0 && point.lat().abs() <= LAT_LIMIT, ErrorKind::OutOfRange)
}

fn check_length(meters: f64) -> Outcome<()> {
    require(!meters.is_nan(), ErrorKind::NotANumber)?;
    require(meters >= 0.0, ErrorKind::OutOfRange)
}

/// The bits of a column and a row in turn.
fn code(point: Point, lat_limit: f64) -> u64 {
    let step = |degrees: f64, limit: f64| ((degrees + limit) / (2.0 * limit) * STEPS as f64) as u64;
    let (column, row) = (step(point.lon(), 180.0), step(point.lat(), lat_limit));
    (0..32).map(|bit| ((column >> bit & 1) * 2 + (row >> bit & 1)) << (2 * bit)).sum()
}

fn column_and_row(score: Score) -> [u64; 2] {
    let code = score.get() as u64;
    [code / 2, code].map(|bits| (0..32).map(|bit| (bits >> (2 * bit) & 1) << bit).sum())
}

fn position(score: Score) -> Point {
    let centre = |step: u64, limit: f64| {
        let edge = |step: u64| step as f64 / STEPS as f64 * (2.0 * limit) - limit;
        ((edge(step) + edge(step + 1)) / 2.0).min(limit)
    };
    let [column, row] = column_and_row(score);
    Point::lon_lat(centre(column, 180.0), centre(row, LAT_LIMIT))
}

fn geohash(score: Score) -> Vec<u8> {
    let code = code(position(score), 90.0);
    let letters = (0..10).map(|place| ALPHABET[(code >> (47 - 5 * place)) as usize % 32]);
    letters.chain(*b"0").collect()
}

/// The centre of a standard cell, and its width and height in degrees.
fn cell(name: &[u8]) -> Option<(Point, [f64; 2])> {
    let (mut centre, mut size) = ([0.0; 2], [360.0, 180.0]);
    for bit in 0..5 * name.len() {
        let digit = ALPHABET.iter().position(|&letter| letter == name[bit / 5])?;
        let (axis, is_upper) = (bit % 2, digit >> (4 - bit % 5) & 1 == 1);
        size[axis] /= 2.0;
        centre[axis] += if is_upper { size[axis] / 2.0 } else { -size[axis] / 2.0 };
    }
    (1..=12).contains(&name.len()).then_some((Point::lon_lat(centre[0], centre[1]), size))
}

fn meters(from: Point, to: Point) -> f64 {
    let (from_lat, to_lat) = (from.lat().to_radians(), to.lat().to_radians());
    let across = ((to.lon().to_radians() - from.lon().to_radians()) / 2.0).sin();
    if across == 0.0 {
        return EARTH_RADIUS_METERS * (to_lat - from_lat).abs();
    }
    let up = ((to_lat - from_lat) / 2.0).sin();
    let haversine = up * up + from_lat.cos() * to_lat.cos() * across * across;
    2.0 * EARTH_RADIUS_METERS * haversine.min(1.0).sqrt().asin()
}

/// Nearest first. A score that names no square of the grid is nowhere.
fn hits(set: &Zset, centre: Point, is_inside: impl Fn(Point) -> bool) -> Vec<Hit> {
    let is_square = |score: Score| {
        score.get() >= 0.0 && column_and_row(score).iter().all(|&step| step <= STEPS)
    };
    let mut inside = set.sorted(Extreme::Min);
    inside.retain(|&(_, score)| is_square(score) && is_inside(position(score)));
    let hit = |(member, score)| Hit { member, meters: meters(centre, position(score)), score };
    let mut hits = Vec::from_iter(inside.into_iter().map(hit));
    hits.sort_by(|one, other| one.meters.total_cmp(&other.meters));
    hits
}

fn run(set: &Zset, search: &Search) -> Outcome<Vec<Hit>> {
    let centre = match search.centre {
        Centre::Point { point } => check_point(point).map(|()| point)?,
        Centre::Member { .. } if set.is_empty() => Point::lon_lat(0.0, 0.0),
        Centre::Member { ref member } => position(set.get(member).ok_or(ErrorKind::NotFound)?),
    };
    let mut hits = match search.shape {
        Shape::Radius { meters: radius } => {
            check_length(radius)?;
            hits(set, centre, |point| meters(centre, point) <= radius)
        }
        Shape::Rectangle { width_meters, height_meters } => {
            check_length(width_meters).and(check_length(height_meters))?;
            hits(set, centre, |point| {
                let corner = Point::lon_lat(centre.lon(), point.lat());
                meters(centre, corner) <= height_meters / 2.0
                    && meters(point, corner) <= width_meters / 2.0
            })
        }
    };
    if search.farthest_first {
        hits.reverse();
    }
    hits.truncate(search.limit.unwrap_or(usize::MAX));
    Ok(hits)
}
