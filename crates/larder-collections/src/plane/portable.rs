//! A plane as a list of ids with their positions, which may come in any order.

use super::{Plane, Position};
use crate::portable::{Malformed, Portable, Sink, Source};

impl Portable for Position {
    #[inline]
    fn encode(&self, out: &mut impl Sink) {
        out.raw(self.0.map(f32::to_le_bytes).as_flattened());
    }

    #[inline]
    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let bytes = input.raw(8)?;
        let at = [0, 4].map(|start| f32::from_le_bytes(std::array::from_fn(|n| bytes[start + n])));
        Self::new(at).ok_or(Malformed("a position is not finite"))
    }
}

impl Portable for Plane {
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.len());
        self.for_each(|id, at| {
            out.put(&id);
            out.put(&Position(at));
        });
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let mut plane = Self::new(input.seed());
        for _ in 0..input.get::<u64>()? {
            let is_new = plane.insert(input.get()?, input.get()?).is_none();
            Malformed::unless(is_new, "an id occurs twice")?;
        }
        Ok(plane)
    }
}
