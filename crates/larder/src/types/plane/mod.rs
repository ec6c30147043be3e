//! Ids at positions on a flat map.

mod deadlines;
mod search;
mod view;

pub use view::PlaneView;

use super::rows::{self, look_up};
use crate::base::{Action, blobs};
use crate::engine::Slot;
use crate::value::PlaneValue;
use crate::{Error, ErrorKind, Expiry, Result, Scope, ToBytes};
use larder_collections::plane::{Plane as PlainPlane, Position};

handle! {
    /// `u64` ids at `[x, y]` positions on a flat map, each of which can have a deadline. The key goes
    /// with its last id.
    ///
    /// The map has no bounds and no cell size: its cells are as small as the crowd in them needs.
    /// Unless a method says otherwise, it takes O(log n) time for n ids. A position comes back
    /// exactly as it was set, except that `-0.0` becomes `0.0`. Distances are worked out in `f64`, so
    /// none overflows.
    ///
    /// Ids that are found come in an order that depends only on which ids are where. It is the same
    /// after a rollback, a recovery or a replay, but may change between versions of Larder.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds another type. [`ErrorKind::NotANumber`] if a
    /// coordinate or a radius is NaN, and [`ErrorKind::OutOfRange`] if it is infinite.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let map = store.plane("map");
    /// map.set_many([(1, [0.0, 0.0]), (2, [30.0, 40.0]), (3, [-9e4, 0.5])])?;
    /// assert_eq!(map.within([25.0, 40.0], 10.0)?, [2]);
    /// assert_eq!(map.nearest([0.0, 0.0], 2)?, [(1, 0.0), (2, 50.0)]);
    /// # Ok::<(), larder::Error>(())
    /// ```
    Plane
}

#[expect(clippy::missing_errors_doc, reason = "the type's docs give the errors")]
impl<S: Scope> Plane<'_, S> {
    /// Adds or moves `id`, with no deadline, and returns whether it is new.
    #[doc(alias = "PLANE.SET")]
    #[inline]
    pub fn set(&self, id: u64, position: [f32; 2]) -> Result<bool> {
        self.set_with(id, position, Expiry::Never)
    }

    /// [`set`](Self::set) with a deadline for the id. [`Expiry::Keep`] leaves the one that it has.
    #[inline]
    pub fn set_with(&self, id: u64, position: [f32; 2], expiry: impl Into<Expiry>) -> Result<bool> {
        let (entry, expiry) = ((id, self.checked(position)?), expiry.into());
        Ok(self.key.add(size_of_val(&entry), |slot| place(slot, &[entry], expiry))? == 1)
    }

    /// [`set`](Self::set) for each of `entries` in turn, in one step. Returns how many ids are new.
    pub fn set_many(&self, entries: impl IntoIterator<Item = (u64, [f32; 2])>) -> Result<usize> {
        self.set_many_with(entries, Expiry::Never)
    }

    /// [`set_many`](Self::set_many) with a deadline for each id.
    pub fn set_many_with(
        &self,
        entries: impl IntoIterator<Item = (u64, [f32; 2])>,
        expiry: impl Into<Expiry>,
    ) -> Result<usize> {
        let (entries, expiry) = (entries.into_iter(), expiry.into());
        // Collecting results would lose the length.
        let mut checked = Vec::with_capacity(entries.size_hint().0);
        for (id, position) in entries {
            checked.push((id, self.checked(position)?));
        }
        self.key.write(|slot| place(slot, &checked, expiry))
    }

    /// Removes `id`, and returns whether it was there.
    #[doc(alias = "PLANE.REM")]
    pub fn remove(&self, id: u64) -> Result<bool> {
        id.with_bytes(
            |id| Ok(self.key.remove(|slot| rows::remove::<PlainPlane>(slot, &[id]))? == 1),
        )
    }

    /// Removes `ids`, and returns how many were there.
    pub fn remove_many(&self, ids: impl IntoIterator<Item = u64>) -> Result<usize> {
        let ids = blobs(ids);
        self.key.remove(|slot| rows::remove::<PlainPlane>(slot, &ids))
    }

    /// Where `id` is.
    #[doc(alias("PLANE.POS", "get"))]
    pub fn position(&self, id: u64) -> Result<Option<[f32; 2]>> {
        look_up(&self.key, id, |plane: &PlaneValue, _| plane.position(id).map(Position::get))
    }

    /// Whether `id` is there.
    pub fn contains(&self, id: u64) -> Result<bool> {
        look_up(&self.key, id, |plane: &PlaneValue, _| plane.contains(id))
    }

    /// The number of ids.
    #[doc(alias = "PLANE.CARD")]
    pub fn len(&self) -> Result<usize> {
        self.key.peek(rows::len::<PlainPlane>)
    }

    /// Whether there are no ids, which is to say that the key is missing.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    #[inline]
    fn checked(&self, position: [f32; 2]) -> Result<Position> {
        Position::new(position).ok_or_else(|| self.not_finite("position", &position))
    }

    #[cold]
    fn not_finite(&self, what: &str, numbers: &[f32]) -> Error {
        let is_nan = numbers.iter().any(|number| number.is_nan());
        let kind = if is_nan { ErrorKind::NotANumber } else { ErrorKind::OutOfRange };
        let numbers = Vec::from_iter(numbers.iter().map(|number| format!("{number:?}"))).join(", ");
        Error::new(kind, format!("the {what} {numbers} is not finite")).on_key(self.key.name())
    }
}

fn place(slot: &mut Slot<'_>, entries: &[(u64, Position)], expiry: Expiry) -> Result<usize> {
    slot.stand_for(Action::PlaneSet);
    let mut plane = slot.edit_or_create(|seed| PlaneValue::new(PlainPlane::new(seed)))?;
    Ok(entries.iter().filter(|&&(id, position)| plane.place(id, position, expiry)).count())
}
