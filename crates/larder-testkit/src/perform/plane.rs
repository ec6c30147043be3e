//! Calls on planes.

use super::{Answer, sorted};
use crate::Reply;
use crate::op::PlaneOp;
use larder::{Blob, Expiry, Result, Scope};

pub(super) fn on_plane(db: &impl Scope, key: &Blob, op: &PlaneOp) -> Result<Reply> {
    let plane = db.plane(key);
    match *op {
        PlaneOp::Set { ref entries, expiry } => match (&entries[..], expiry) {
            (&[(id, at)], Expiry::Never) => plane.set(id, at).map(usize::from),
            (&[(id, at)], _) => plane.set_with(id, at, expiry).map(usize::from),
            (_, Expiry::Never) => plane.set_many(entries.clone()),
            _ => plane.set_many_with(entries.clone(), expiry),
        }
        .reply(),
        PlaneOp::Remove { ref ids } => match ids[..] {
            [id] => plane.remove(id).map(usize::from).reply(),
            _ => plane.remove_many(ids.clone()).reply(),
        },
        PlaneOp::Len => plane.len().reply(),
        PlaneOp::Contains { id } => plane.contains(id).reply(),
        PlaneOp::Position { id } => plane.position(id).reply(),
        PlaneOp::GetAll => {
            let mut all = plane.get_all()?;
            all.sort_by_key(|&(id, _)| id);
            Ok(all).reply()
        }
        PlaneOp::Within { centre, radius } => plane.within(centre, radius).map(sorted).reply(),
        PlaneOp::InBox { corner, opposite } => plane.in_box(corner, opposite).map(sorted).reply(),
        PlaneOp::Nearest { centre, count } => plane.nearest(centre, count).reply(),
        PlaneOp::Expire { id, expiry, when } => plane.expire_member_with(id, expiry, when).reply(),
        PlaneOp::Persist { id } => plane.persist_member(id).reply(),
        PlaneOp::Ttl { id } => plane.member_ttl(id).reply(),
    }
}
