//! Planes, which Redis does not have.
//!
//! Ids are given back as strings, since RESP's integers are signed.

use super::time::{TIMES, millis};
use crate::failure::{NOT_A_FLOAT, Outcome, require};
use crate::table::Args;
use crate::{Command, Reply};
use larder::{Expiry, FromBytes, Scope, ToBytes, Ttl};

pub(super) const ROWS: &[Command] = commands! { "plane":
    "PLANE.SET" -5 [Write] One, direct(set) "key [EX seconds|PX milliseconds|EXAT time|PXAT time|KEEPTTL] id x y [id x y ...]" "Adds or moves ids, and counts those that are new." "Plane::set_many_with";
    "PLANE.REM" -3 [Write] One, direct(remove) "key id [id ...]" "Removes ids." "Plane::remove_many";
    "PLANE.CARD" 2 [Read] One, direct(len) "key" "Counts the ids." "Plane::len";
    "PLANE.POS" 3 [Read] One, direct(position) "key id" "Gives an id's x and y." "Plane::position";
    "PLANE.PTTL" 3 [Read] One, direct(ttl) "key id" "Gives the milliseconds that an id has left: -1 for no deadline, and -2 for no such id." "Plane::member_ttl";
    "PLANE.WITHIN" 5 [Read; Part] One, direct(within) "key x y radius" "Gives the ids in a circle." "Plane::within";
    "PLANE.INBOX" 6 [Read; Part] One, direct(in_box) "key x1 y1 x2 y2" "Gives the ids in the rectangle that has these opposite corners." "Plane::in_box";
    "PLANE.NEAREST" 5 [Read; Part] One, direct(nearest) "key x y count" "Gives the nearest ids, each with its distance." "Plane::nearest";
};

fn id(args: &mut Args<'_>) -> Outcome<u64> {
    u64::from_bytes(args.bytes()?).or(Err("ERR id is not an unsigned 64-bit integer".into()))
}

/// Read as an `f32` at once, since by way of an `f64` it would be rounded twice.
fn number(args: &mut Args<'_>) -> Outcome<f32> {
    f32::from_bytes(args.bytes()?).or(Err(NOT_A_FLOAT))
}

fn point(args: &mut Args<'_>) -> Outcome<[f32; 2]> {
    Ok([number(args)?, number(args)?])
}

/// The double that prints as `number` does: 0.1, and not 0.10000000149011612.
fn shortest(number: f32) -> f64 {
    number.with_bytes(f64::from_bytes).unwrap_or(number.into())
}

fn ids(ids: Vec<u64>) -> Reply {
    Reply::array(ids.into_iter().map(|id| id.to_blob()))
}

fn set(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let plane = db.plane(args.bytes()?);
    let expiry = match args.accept_any(&TIMES) {
        Some(time) => time.expiry(&mut args, db.now())?,
        None if args.accept("KEEPTTL") => Expiry::Keep,
        None => Expiry::Never,
    };
    require(!args.is_empty() && args.len().is_multiple_of(3), args.wrong_arity())?;
    let entries = (0..args.len() / 3).map(|_| Ok((id(&mut args)?, point(&mut args)?)));
    Ok(plane.set_many_with(entries.collect::<Outcome<Vec<_>>>()?, expiry)?.into())
}

fn remove(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let plane = db.plane(args.bytes()?);
    let ids = (0..args.len()).map(|_| id(&mut args)).collect::<Outcome<Vec<_>>>()?;
    Ok(plane.remove_many(ids)?.into())
}

fn len(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.plane(args.bytes()?).len()?.into())
}

fn position(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let position = db.plane(args.bytes()?).position(id(&mut args)?)?;
    Ok(position.map_or(Reply::Nil, |at| Reply::array(at.map(shortest))))
}

fn ttl(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(match db.plane(args.bytes()?).member_ttl(id(&mut args)?)? {
        Ttl::Missing => Reply::from(-2_i64),
        Ttl::Never => Reply::from(-1_i64),
        Ttl::In(left) => millis(left).into(),
    })
}

fn within(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(ids(db.plane(args.bytes()?).within(point(&mut args)?, number(&mut args)?)?))
}

fn in_box(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(ids(db.plane(args.bytes()?).in_box(point(&mut args)?, point(&mut args)?)?))
}

fn nearest(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let hits = db.plane(args.bytes()?).nearest(point(&mut args)?, args.count()?)?;
    Ok(Reply::array(hits.into_iter().map(|(id, distance)| (id.to_blob(), distance))))
}
