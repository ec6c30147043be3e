//! Hashes.

use super::members::Members;
use super::string::{minus, plus, plus_float};
use super::time::Now;
use super::{Model, Outcome, done};
use crate::Reply;
use crate::op::HashOp;
use crate::reply::list;
use larder::{Blob, Expiry, When};

type Hash = Members<Blob>;

impl Model {
    pub(super) fn on_hash(&mut self, key: &Blob, op: &HashOp) -> Outcome {
        let now = self.now();
        self.edit(key, |hash| apply(hash, op, now))
    }
}

fn apply(hash: &mut Hash, op: &HashOp, now: Now) -> Outcome {
    match *op {
        HashOp::Members { ref op } => hash.apply(op, now, Reply::Bytes),
        HashOp::Get { ref fields } => Ok(list(fields.iter().map(|field| hash.get(field)))),
        HashOp::GetAll => Ok(list(hash.iter())),
        HashOp::Fields => Ok(list(hash.iter().map(|(field, _)| field))),
        HashOp::Values => {
            let mut values = Vec::from_iter(hash.iter().map(|(_, value)| value));
            values.sort();
            done(values)
        }
        HashOp::ValueLen { ref field } => done(hash.get(field).unwrap_or_default().len()),
        HashOp::FieldDeadline { ref field } => done(hash.deadline(field)),
        HashOp::Set { ref pairs, expiry } => done(set(hash, pairs, expiry, now)),
        HashOp::SetIf { present, ref pairs, expiry } => {
            let sets = pairs.iter().all(|(field, _)| hash.contains(field) == present);
            if sets {
                set(hash, pairs, expiry, now);
            }
            done(sets)
        }
        HashOp::GetAndDelete { ref fields } => {
            Ok(list(fields.iter().map(|field| hash.remove(field))))
        }
        HashOp::GetAndExpire { ref fields, expiry } => Ok(list(fields.iter().map(|field| {
            hash.get(field).inspect(|_| _ = hash.expire(field, expiry, When::Always, now))
        }))),
        HashOp::Incr { ref field, if_present: true, .. } if !hash.contains(field) => Ok(Reply::Nil),
        HashOp::Incr { ref field, delta, .. } => update(hash, field, now, |old| plus(old, delta)),
        HashOp::IncrFloat { ref field, delta } => {
            update(hash, field, now, |old| plus_float(old, delta))
        }
        HashOp::Take { ref field, amount: 0 } => {
            Ok(minus(&hash.get(field).unwrap_or("0".into()), 0)?.1)
        }
        HashOp::Take { ref field, amount } => update(hash, field, now, |old| minus(old, amount)),
        HashOp::Random { picks } => hash.pick(picks),
    }
}

fn set(hash: &mut Hash, pairs: &[(Blob, Blob)], expiry: Expiry, now: Now) -> usize {
    pairs.iter().filter(|(field, value)| hash.set(field, value.clone(), expiry, now)).count()
}

fn update(
    hash: &mut Hash,
    field: &Blob,
    now: Now,
    change: impl FnOnce(&[u8]) -> Outcome<(String, Reply)>,
) -> Outcome {
    let (text, reply) = change(&hash.get(field).unwrap_or("0".into()))?;
    hash.set(field, text.into(), Expiry::Keep, now);
    Ok(reply)
}
