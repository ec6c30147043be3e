//! Arguments that collide often and reach the edges.

use larder::{Blob, End, Expiry, Timestamp, When};
use std::ops::Bound;
use std::time::Duration;

pub(super) struct Dice {
    rng: fastrand::Rng,
    /// Each deadline is whole hours from every other, so that the two sides order them alike.
    hours: u64,
}

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed), hours: 0 }
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub(super) fn fraction(&mut self) -> f64 {
        self.rng.f64()
    }

    pub(super) fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    pub(super) fn several<T>(&mut self, mut draw: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.pick(&[0, 1, 2, 3, 6])).map(|_| draw(self)).collect()
    }

    /// The keys share a slot.
    pub(super) fn key(&mut self, kind: &str) -> String {
        format!("{{v}}{kind}{}", self.rng.u8(..3))
    }

    pub(super) fn word(&mut self) -> Blob {
        self.pick(&[
            "",
            "a",
            "b",
            "c",
            "(a",
            "7",
            "-3",
            "10",
            "x\r\ny\0",
            "a longer word than most of them",
        ])
        .into()
    }

    pub(super) fn count(&mut self) -> usize {
        self.pick(&[0, 1, 2, 3, 5, usize::MAX])
    }

    pub(super) fn index(&mut self) -> i64 {
        self.pick(&[0, 1, 2, 5, 40, -1, -2, -5, -40, i64::MAX, i64::MIN])
    }

    pub(super) fn score(&mut self) -> f64 {
        self.pick(&[0.0, 1.0, 1.0, 2.5, -4.0, 0.1, 1e300, f64::INFINITY, f64::NEG_INFINITY])
    }

    pub(super) fn end(&mut self) -> End {
        self.pick(&[End::Front, End::Back])
    }

    pub(super) fn range<T: Clone>(
        &mut self,
        mut draw: impl FnMut(&mut Self) -> T,
    ) -> (Bound<T>, Bound<T>) {
        let mut bound = || {
            let value = draw(self);
            self.pick(&[Bound::Included(value.clone()), Bound::Excluded(value), Bound::Unbounded])
        };
        (bound(), bound())
    }

    pub(super) fn when(&mut self) -> When {
        use When::{Absent, Always, Greater, Less, Present, PresentAndGreater, PresentAndLess};
        self.pick(&[Always, Absent, Present, Greater, Less, PresentAndGreater, PresentAndLess])
    }

    pub(super) fn expiry(&mut self) -> Expiry {
        self.hours += 1;
        let after = Expiry::After(Duration::from_hours(self.hours * 7_919 % 100_003));
        let past = self.pick(&[Expiry::After(Duration::ZERO), Expiry::At(Timestamp::EPOCH)]);
        self.pick(&[
            Expiry::Never,
            Expiry::Never,
            Expiry::Keep,
            Expiry::Keep,
            after,
            after,
            after,
            past,
        ])
    }
}
