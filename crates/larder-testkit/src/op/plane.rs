//! Operations on planes.

use super::dice::Dice;
use super::draw::{both, count, deadline, expiry, many, when};
use super::{Expiry, When};

variants! {
    /// A call on a [`Plane`](larder::Plane).
    PlaneOp {
        /// Adds or moves ids.
        12 Set { entries: Vec<(u64, [f32; 2])> = many(both(id, position)), expiry: Expiry = expiry },
        /// Removes ids.
        4 Remove { ids: Vec<u64> = many(id) },
        /// How many ids there are.
        1 Len,
        /// Whether one is there.
        1 Contains { id: u64 = id },
        /// Where one is.
        2 Position { id: u64 = id },
        /// Every id with its position.
        1 GetAll,
        /// The ids in a circle.
        3 Within { centre: [f32; 2] = position, radius: f32 = radius },
        /// The ids in a rectangle.
        2 InBox { corner: [f32; 2] = position, opposite: [f32; 2] = position },
        /// The nearest ids.
        3 Nearest { centre: [f32; 2] = position, count: usize = count },
        /// Sets an id's deadline.
        3 Expire { id: u64 = id, expiry: Expiry = deadline, when: When = when },
        /// Removes an id's deadline.
        1 Persist { id: u64 = id },
        /// How long an id has left.
        1 Ttl { id: u64 = id },
    }
}

fn id(dice: &mut Dice<'_>) -> u64 {
    if dice.is_bulk || dice.one_in(6) {
        return dice.below(400) as u64;
    }
    dice.pick(&[0, 1, 1, 2, 2, 3, 4, u64::MAX])
}

/// On every other key, ids crowd into four spots.
fn coordinate(dice: &mut Dice<'_>) -> f32 {
    if !dice.is_bulk && dice.one_in(12) {
        return dice.pick(&[-0.0, 0.1, 1e-45, 2e19, f32::MAX, f32::MIN, f32::INFINITY, f32::NAN]);
    }
    dice.within(if dice.is_odd_key { 0..2 } else { -20..21 }) as f32 / 2.0
}

fn position(dice: &mut Dice<'_>) -> [f32; 2] {
    [coordinate(dice), coordinate(dice)]
}

fn radius(dice: &mut Dice<'_>) -> f32 {
    if dice.one_in(8) { coordinate(dice) } else { coordinate(dice).abs() }
}
