//! Choices, from a seed or from a fuzzer's bytes.

use arbitrary::Unstructured;
use fastrand::Rng;
use larder::Blob;
use std::ops::Range;

pub(crate) trait Entropy {
    /// A number below `bound`, which is not zero. It is zero once the entropy has run out.
    fn below(&mut self, bound: usize) -> usize;
}

impl Entropy for Rng {
    fn below(&mut self, bound: usize) -> usize {
        self.u32(..bound as u32) as usize
    }
}

impl Entropy for Unstructured<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.choose_index(bound).unwrap_or(0)
    }
}

/// A generator, and how often it is picked beside others.
pub(crate) type Weighted<T> = (usize, fn(&mut Dice<'_>) -> T);

pub(crate) struct Dice<'a> {
    entropy: &'a mut dyn Entropy,
    /// The keys that the operation being made mostly uses, so that it finds its own type there.
    pub(super) usual_keys: &'a [Blob],
    pub(super) all_keys: &'a [Blob],
    /// Every other key gets values of a second sort: equal scores, or ids from the clock.
    pub(super) is_odd_key: bool,
    /// Whether this is one of hundreds of items, which should differ and be short.
    pub(super) is_bulk: bool,
}

impl<'a> Dice<'a> {
    pub(super) fn new(entropy: &'a mut dyn Entropy, keys: &'a [Blob]) -> Self {
        Self { entropy, usual_keys: keys, all_keys: keys, is_odd_key: false, is_bulk: false }
    }

    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.entropy.below(bound)
    }

    pub(super) fn within(&mut self, range: Range<i64>) -> i64 {
        range.start + self.below((range.end - range.start) as usize) as i64
    }

    pub(super) fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == times - 1
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub(super) fn weighted<T: Copy>(&mut self, choices: &[(usize, T)]) -> T {
        let mut roll = self.below(choices.iter().map(|(weight, _)| weight).sum());
        let is_hit =
            |(weight, _): &&(usize, T)| roll.checked_sub(*weight).map(|left| roll = left).is_none();
        choices.iter().find(is_hit).expect("the roll is below the sum of the weights").1
    }

    pub(super) fn one_of<T>(&mut self, choices: &[Weighted<T>]) -> T {
        self.weighted(choices)(self)
    }

    /// `len` items, for which a fuzzer pays one byte.
    pub(super) fn bulk<T>(&mut self, len: usize, draw: impl Fn(&mut Dice<'_>) -> T) -> Vec<T> {
        let entropy = &mut Rng::with_seed(self.below(256) as u64);
        let mut dice = Dice { entropy, is_bulk: true, ..*self };
        (0..len).map(|_| draw(&mut dice)).collect()
    }
}
