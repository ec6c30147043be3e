//! A plane that is lent to a reader.

use larder_collections::plane::{Plane, Position};

/// What [`Plane::read`](crate::Plane::read) lends. It is never empty, and allocates nothing.
///
/// Its searches match those of the handle, but cannot fail: a coordinate or a radius that the
/// handle refuses finds nothing.
#[derive(Clone, Copy, Debug)]
pub struct PlaneView<'a>(pub(super) &'a Plane);

#[expect(clippy::len_without_is_empty, reason = "it is never empty")]
impl PlaneView<'_> {
    /// The number of ids.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether `id` is there.
    #[inline]
    pub fn contains(&self, id: u64) -> bool {
        self.0.contains(id)
    }

    /// Where `id` is.
    #[inline]
    pub fn position(&self, id: u64) -> Option<[f32; 2]> {
        self.0.position(id).map(Position::get)
    }

    /// Calls `visit` with every id and its position.
    pub fn for_each(&self, visit: impl FnMut(u64, [f32; 2])) {
        self.0.for_each(visit);
    }

    /// Calls `visit` with each id that is at most `radius` from `centre`, and its position.
    #[inline]
    pub fn for_each_within(&self, centre: [f32; 2], radius: f32, visit: impl FnMut(u64, [f32; 2])) {
        if let Some(centre) = Position::new(centre).filter(|_| radius.is_finite()) {
            self.0.for_each_within(centre, radius, visit);
        }
    }

    /// Calls `visit` with each id in the rectangle that has these opposite corners, and its position.
    #[inline]
    pub fn for_each_in_box(
        &self,
        corner: [f32; 2],
        opposite: [f32; 2],
        visit: impl FnMut(u64, [f32; 2]),
    ) {
        if let (Some(corner), Some(opposite)) = (Position::new(corner), Position::new(opposite)) {
            self.0.for_each_in_box(corner, opposite, visit);
        }
    }

    /// [`Plane::nearest`](crate::Plane::nearest) for as many ids as `buffer` holds. Returns the
    /// part of it that has been filled.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// store.plane("map").set(7, [3.0, 4.0])?;
    /// let mut buffer = [(0, 0.0); 10];
    /// let hits = store.plane("map").read(|map| map.nearest_into([0.0, 0.0], &mut buffer))?;
    /// assert_eq!(hits.unwrap_or_default(), [(7, 5.0)]);
    /// # Ok::<(), larder::Error>(())
    /// ```
    pub fn nearest_into<'b>(
        &self,
        centre: [f32; 2],
        buffer: &'b mut [(u64, f64)],
    ) -> &'b [(u64, f64)] {
        let found = Position::new(centre).map_or(0, |centre| self.0.nearest(centre, buffer));
        &buffer[..found]
    }
}
