//! A plane as a value. To deadlines, the log and events, a member is its id in decimal.

use super::{Beside, Digester, Editor, Keyed, Members, Recording};
use crate::{Blob, Expiry, Kind, ToBytes};
use larder_collections::plane::{Plane, Position};

pub(crate) type PlaneValue = Members<Plane>;

/// The id that prints as exactly `member`.
fn id_of(member: &[u8]) -> Option<u64> {
    matches!(member, [b'0'] | [b'1'..=b'9', ..])
        .then(|| str::from_utf8(member).ok()?.parse().ok())?
}

impl Keyed for Plane {
    const KIND: Kind = Kind::Plane;

    type Item = Position;
    type Settings = ();
    type Parts = Beside<Self>;

    #[inline]
    fn len(&self) -> usize {
        self.len()
    }

    fn contains(&self, member: &[u8]) -> bool {
        id_of(member).is_some_and(|id| self.contains(id))
    }

    fn put(&mut self, member: &[u8], position: Position) -> Option<Position> {
        self.insert(id_of(member).expect("only an id is admitted"), position)
    }

    fn take(&mut self, member: &[u8]) -> Option<Position> {
        self.remove(id_of(member)?)
    }

    fn admits_member(member: &[u8]) -> bool {
        id_of(member).is_some()
    }

    fn show(position: &Position) -> Option<Blob> {
        let [x, y] = position.get();
        Some((x, y).to_blob())
    }

    fn digest(&self, digester: &mut Digester) {
        // A plane's order depends on its contents alone.
        self.for_each(|id, [x, y]| {
            digester.number(id);
            digester.number(u64::from(x.to_bits()) << 32 | u64::from(y.to_bits()));
        });
    }
}

impl<R: Recording> Editor<'_, PlaneValue, R> {
    /// Puts `id` at `position` until `expiry`, and returns whether it is new.
    #[inline]
    pub(crate) fn place(&mut self, id: u64, position: Position, expiry: Expiry) -> bool {
        let is_timed = self.has_deadlines() || !matches!(expiry, Expiry::Never | Expiry::Keep);
        if is_timed || self.recorder.records_anything() {
            return id.with_bytes(|member| self.place_member(id, member, position, expiry));
        }
        // Nothing needs the id as text.
        let old = self.items.items_mut().insert(id, position);
        self.recorder.open_key().changed |= old != Some(position);
        old.is_none()
    }

    #[inline(never)]
    fn place_member(&mut self, id: u64, member: &[u8], position: Position, expiry: Expiry) -> bool {
        self.prepare(member);
        let old = self.items.items_mut().insert(id, position);
        if old != Some(position) {
            self.record_item(member, Some(&position), old.as_ref());
        }
        self.expire_member(member, expiry);
        old.is_none()
    }
}
