//! Lists.

use super::text::places;
use super::{Model, Outcome, and, done, require};
use crate::Reply;
use crate::op::ListOp;
use crate::reply::list;
use larder::{Blob, End, ErrorKind};

impl Model {
    pub(super) fn on_list(&mut self, key: &Blob, op: &ListOp) -> Outcome {
        match *op {
            ListOp::PopOr { end, ref others, count } => {
                for key in and(key, others) {
                    let popped = self.edit(&key, |items| Ok(pop(items, end, count)))?;
                    if !popped.is_empty() {
                        return done((key, popped));
                    }
                }
                Ok(Reply::Nil)
            }
            ListOp::MoveTo { ref target, from, to } => {
                let item = self.edit(key, |items| Ok(pop(items, from, 1)))?.pop();
                if let Some(item) = &item {
                    self.edit(target, |items| done(push(items, to, std::slice::from_ref(item))))?;
                }
                done(item)
            }
            _ => self.edit(key, |items| apply(items, op)),
        }
    }
}

/// Returns the new length.
fn push(items: &mut Vec<Blob>, end: End, new: &[Blob]) -> usize {
    for item in new {
        items.insert(if end == End::Front { 0 } else { items.len() }, item.clone());
    }
    items.len()
}

fn pop(items: &mut Vec<Blob>, end: End, count: usize) -> Vec<Blob> {
    let count = count.min(items.len());
    match end {
        End::Front => items.drain(..count).collect(),
        End::Back => items.drain(items.len() - count..).rev().collect(),
    }
}

fn apply(items: &mut Vec<Blob>, op: &ListOp) -> Outcome {
    let len = items.len();
    let place =
        |index: i64| usize::try_from(if index < 0 { index + len as i64 } else { index }).ok();
    let part = |items: &[Blob], indices| {
        let places = places(indices, len as u128);
        items[places.start as usize..places.end as usize].to_vec()
    };
    match *op {
        ListOp::Push { if_present: true, .. } if len == 0 => done(len),
        ListOp::Push { end, items: ref new, .. } => done(push(items, end, new)),
        ListOp::Pop { end, count } => done(pop(items, end, count)),
        ListOp::Len => done(len),
        ListOp::Get { index } => done(place(index).and_then(|at| items.get(at).cloned())),
        ListOp::Range { indices } => done(part(items, indices)),
        ListOp::IterBack => Ok(list(items.iter().rev().cloned())),
        ListOp::Set { index, ref item } => {
            require(len > 0, ErrorKind::NotFound)?;
            let old = place(index).and_then(|at| items.get_mut(at)).ok_or(ErrorKind::OutOfRange)?;
            done(std::mem::replace(old, item.clone()))
        }
        ListOp::Trim { indices } => {
            *items = part(items, indices);
            done(len - items.len())
        }
        ListOp::Search { ref item, start, skip, limit, within, removes } => {
            let compared =
                (0..len.min(within)).map(|n| if start == End::Front { n } else { len - 1 - n });
            let mut found =
                Vec::from_iter(compared.filter(|&at| items[at] == *item).skip(skip).take(limit));
            if !removes {
                return done(found);
            }
            found.sort_unstable();
            done(found.into_iter().rev().map(|at| items.remove(at)).collect::<Vec<_>>().len())
        }
        ListOp::Insert { side, ref pivot, ref item } => {
            let Some(at) = items.iter().position(|other| other == pivot) else {
                return Ok(Reply::Nil);
            };
            items.insert(if side == End::Front { at } else { at + 1 }, item.clone());
            done(len + 1)
        }
        ListOp::PopOr { .. } | ListOp::MoveTo { .. } => unreachable!("they use several keys"),
    }
}
