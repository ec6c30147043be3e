//! Finding ids by where they are.

use super::{PlainPlane, Plane, PlaneView};
use crate::types::rows::look;
use crate::{Error, ErrorKind, Result, Scope};

/// A search takes O(log n) time, and more for each id in or close to the area.
#[expect(clippy::missing_errors_doc, reason = "the type's docs give the common errors")]
impl<S: Scope> Plane<'_, S> {
    /// The ids that are at most `radius` from `centre`.
    ///
    /// # Errors
    /// [`ErrorKind::OutOfRange`] if `radius` is negative.
    #[doc(alias = "PLANE.WITHIN")]
    pub fn within(&self, centre: [f32; 2], radius: f32) -> Result<Vec<u64>> {
        let centre = self.checked(centre)?;
        if !radius.is_finite() {
            return Err(self.not_finite("radius", &[radius]));
        }
        if radius < 0.0 {
            let cause = format!("the radius {radius:?} is negative");
            return self.key.about(Err(Error::new(ErrorKind::OutOfRange, cause)));
        }
        self.collect(|plane, ids| plane.for_each_within(centre, radius, |id, _| ids.push(id)))
    }

    /// The ids in the rectangle that has these opposite corners, edges included.
    #[doc(alias = "PLANE.INBOX")]
    pub fn in_box(&self, corner: [f32; 2], opposite: [f32; 2]) -> Result<Vec<u64>> {
        let (corner, opposite) = (self.checked(corner)?, self.checked(opposite)?);
        self.collect(|plane, ids| plane.for_each_in_box(corner, opposite, |id, _| ids.push(id)))
    }

    /// The `count` ids nearest to `centre`, or all if there are fewer, with their distances.
    ///
    /// The nearest comes first, and of two that are equally far, the lower id.
    #[doc(alias = "PLANE.NEAREST")]
    pub fn nearest(&self, centre: [f32; 2], count: usize) -> Result<Vec<(u64, f64)>> {
        let centre = self.checked(centre)?;
        self.collect(|plane, hits| {
            hits.resize(count.min(plane.len()), (0, 0.0));
            plane.nearest(centre, hits);
        })
    }

    /// Every id with its position, at one instant. Takes O(n) time.
    pub fn get_all(&self) -> Result<Vec<(u64, [f32; 2])>> {
        self.collect(|plane, all| {
            all.reserve_exact(plane.len());
            plane.for_each(|id, position| all.push((id, position)));
        })
    }

    /// Lends the plane to `reader`, if the key exists. Its writers wait meanwhile.
    ///
    /// This is the quick way to make many searches: it locks once, and allocates nothing.
    ///
    /// # Panics
    /// If `reader` uses the store.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.plane("map").set_many([(1, [0.0, 0.0]), (2, [3.0, 4.0]), (3, [90.0, 0.0])])?;
    /// let mut pairs = 0;
    /// store.plane("map").read(|map| {
    ///     map.for_each(|id, at| map.for_each_within(at, 5.0, |other, _| pairs += u32::from(id < other)))
    /// })?;
    /// assert_eq!(pairs, 1);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn read<R>(&self, reader: impl FnOnce(PlaneView<'_>) -> R) -> Result<Option<R>> {
        self.key.lend(|view| look(view, |plane| Some(reader(PlaneView(plane)))))
    }

    fn collect<T>(&self, search: impl FnOnce(&PlainPlane, &mut Vec<T>)) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.key.read(|view| look(view, |plane| search(plane, &mut found)))?;
        Ok(found)
    }
}
