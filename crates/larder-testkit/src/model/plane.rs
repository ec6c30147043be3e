//! Planes, searched by looking at every id.

use super::members::Members;
use super::{Model, Outcome, done, require};
use crate::Reply;
use crate::op::{MemberOp, PlaneOp};
use crate::reply::{ToReply, list};
use larder::{Blob, ErrorKind, FromBytes, ToBytes};

/// The bits of a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Spot([u32; 2]);

impl ToReply for Spot {
    fn to_reply(self) -> Reply {
        self.0.map(f32::from_bits).to_reply()
    }
}

/// A member is an id in decimal.
type Plane = Members<Spot>;

fn require_finite(numbers: &[f32]) -> Outcome<()> {
    require(!numbers.iter().any(|number| number.is_nan()), ErrorKind::NotANumber)?;
    require(numbers.iter().all(|number| number.is_finite()), ErrorKind::OutOfRange)
}

fn squared_distance(a: [f32; 2], b: [f32; 2]) -> f64 {
    let [dx, dy] = [0, 1].map(|axis| f64::from(a[axis]) - f64::from(b[axis]));
    dx * dx + dy * dy
}

impl Model {
    pub(super) fn on_plane(&mut self, key: &Blob, op: &PlaneOp) -> Outcome {
        let now = self.now();
        let mut on_members =
            |op| self.edit(key, |plane| Plane::apply(plane, &op, now, Spot::to_reply));
        match *op {
            PlaneOp::Len => on_members(MemberOp::Len),
            PlaneOp::Contains { id } => on_members(MemberOp::Contains { member: id.to_blob() }),
            PlaneOp::Persist { id } => on_members(MemberOp::Persist { member: id.to_blob() }),
            PlaneOp::Ttl { id } => on_members(MemberOp::Ttl { member: id.to_blob() }),
            PlaneOp::Expire { id, expiry, when } => {
                on_members(MemberOp::Expire { member: id.to_blob(), expiry, when })
            }
            PlaneOp::Remove { ref ids } => {
                on_members(MemberOp::Remove { members: ids.iter().map(u64::to_blob).collect() })
            }
            PlaneOp::Set { ref entries, expiry } => {
                entries.iter().try_for_each(|(_, at)| require_finite(at))?;
                let bits = |value: f32| if value == 0.0 { 0 } else { value.to_bits() };
                self.edit(key, |plane: &mut Plane| {
                    let is_new = |(id, at): &&(u64, [f32; 2])| {
                        plane.set(&id.to_blob(), Spot(at.map(bits)), expiry, now)
                    };
                    done(entries.iter().filter(is_new).count())
                })
            }
            PlaneOp::Position { id } => done(self.get_or_empty::<Plane>(key)?.get(&id.to_blob())),
            PlaneOp::GetAll => done(self.by_id(key)?),
            PlaneOp::Within { centre, radius } => {
                require_finite(&centre)?;
                require_finite(&[radius])?;
                require(radius >= 0.0, ErrorKind::OutOfRange)?;
                let limit = f64::from(radius) * f64::from(radius);
                self.ids_where(key, |at| squared_distance(at, centre) <= limit)
            }
            PlaneOp::InBox { corner: a, opposite: b } => {
                require_finite(&a)?;
                require_finite(&b)?;
                let span = |axis: usize| a[axis].min(b[axis])..=a[axis].max(b[axis]);
                self.ids_where(key, |[x, y]| span(0).contains(&x) && span(1).contains(&y))
            }
            PlaneOp::Nearest { centre, count } => {
                require_finite(&centre)?;
                let measure = |(id, at)| (id, squared_distance(at, centre));
                let mut all = Vec::from_iter(self.by_id(key)?.into_iter().map(measure));
                all.sort_by(|one, other| one.1.total_cmp(&other.1));
                Ok(list(all.into_iter().take(count).map(|(id, square)| (id, square.sqrt()))))
            }
        }
    }

    fn by_id(&self, key: &Blob) -> Outcome<Vec<(u64, [f32; 2])>> {
        let entry = |(member, Spot(bits)): (Blob, Spot)| {
            (u64::from_bytes(&member).expect("a member is an id"), bits.map(f32::from_bits))
        };
        let mut all = Vec::from_iter(self.get_or_empty::<Plane>(key)?.iter().map(entry));
        all.sort_by_key(|&(id, _)| id);
        Ok(all)
    }

    fn ids_where(&self, key: &Blob, is_inside: impl Fn([f32; 2]) -> bool) -> Outcome {
        Ok(list(self.by_id(key)?.into_iter().filter(|&(_, at)| is_inside(at)).map(|(id, _)| id)))
    }
}
