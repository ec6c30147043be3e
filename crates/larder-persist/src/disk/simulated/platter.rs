//! What a simulated disk holds, and what of that would survive a loss of power.

use fastrand::Rng;
use std::collections::BTreeMap;

/// Smaller than any real sector, so that short frames tear too.
const TORN_BYTES: usize = 16;

/// A value as programs see it, as the disk has it, and the changes between the two.
#[derive(Clone)]
pub(super) struct Cached<T, C> {
    pub(super) seen: T,
    stored: T,
    unsynced: Vec<C>,
}

pub(super) trait Change<T>: Clone {
    fn make(&self, target: &mut T);

    /// Makes as much of it as a loss of power leaves.
    fn make_by_chance(&self, target: &mut T, rng: &mut Rng) {
        if rng.bool() {
            self.make(target);
        }
    }
}

impl<T: Clone, C: Change<T>> Cached<T, C> {
    pub(super) fn holding(value: T) -> Self {
        Self { seen: value.clone(), stored: value, unsynced: Vec::new() }
    }

    pub(super) fn change(&mut self, change: C) {
        change.make(&mut self.seen);
        self.unsynced.push(change);
    }

    pub(super) fn sync(&mut self) {
        self.unsynced.drain(..).for_each(|change| change.make(&mut self.stored));
    }

    /// Stores some of the changes and forgets the rest, which programs go on seeing, as on Linux.
    pub(super) fn fail_sync(&mut self, rng: &mut Rng) {
        let whole = rng.usize(..=self.unsynced.len());
        for (nth, change) in self.unsynced.drain(..).enumerate() {
            if nth < whole {
                change.make(&mut self.stored);
            } else {
                change.make_by_chance(&mut self.stored, rng);
            }
        }
    }

    pub(super) fn lose_power(&mut self, rng: &mut Rng) {
        self.fail_sync(rng);
        self.seen = self.stored.clone();
    }
}

#[derive(Clone)]
pub(super) enum Edit {
    Write { at: usize, bytes: Vec<u8> },
    Truncate(usize),
}

fn write(file: &mut Vec<u8>, at: usize, bytes: &[u8]) {
    file.resize(file.len().max(at + bytes.len()), 0);
    file[at..][..bytes.len()].copy_from_slice(bytes);
}

impl Change<Vec<u8>> for Edit {
    fn make(&self, file: &mut Vec<u8>) {
        match self {
            Self::Write { at, bytes } => write(file, *at, bytes),
            Self::Truncate(len) => file.resize(*len, 0),
        }
    }

    fn make_by_chance(&self, file: &mut Vec<u8>, rng: &mut Rng) {
        match (self, rng.u8(..5)) {
            (_, 0) => {}
            (Self::Write { at, bytes }, 1) => write(file, *at, &bytes[..rng.usize(..=bytes.len())]),
            (Self::Write { at, bytes }, 2) => {
                let parts = (*at..).step_by(TORN_BYTES).zip(bytes.chunks(TORN_BYTES));
                parts.filter(|_| rng.u8(..4) > 0).for_each(|(at, part)| write(file, at, part));
            }
            // The length arrives and the data does not.
            (Self::Write { at, bytes }, 3) => {
                file.resize_with(file.len().max(at + bytes.len()), || rng.u8(..));
            }
            _ => self.make(file),
        }
    }
}

/// Names, with the index of the file that each stands for.
pub(super) type Names = BTreeMap<String, usize>;

/// Takes one name away and gives another, atomically.
#[derive(Clone)]
pub(super) struct Naming {
    pub(super) from: Option<String>,
    pub(super) to: Option<(String, usize)>,
}

impl Change<Names> for Naming {
    fn make(&self, names: &mut Names) {
        if let Some(from) = &self.from {
            names.remove(from);
        }
        names.extend(self.to.clone());
    }
}

#[derive(Clone)]
pub(super) struct Platter {
    pub(super) names: Cached<Names, Naming>,
    pub(super) files: Vec<Cached<Vec<u8>, Edit>>,
}

impl Platter {
    pub(super) fn holding(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Self {
        let (names, files): (Vec<_>, _) =
            files.into_iter().map(|(name, bytes)| (name, Cached::holding(bytes))).unzip();
        Self { names: Cached::holding(names.into_iter().zip(0..).collect()), files }
    }

    pub(super) fn used_bytes(&self) -> usize {
        self.names.seen.values().map(|&index| self.files[index].seen.len()).sum()
    }

    pub(super) fn lose_power(&mut self, rng: &mut Rng) {
        self.names.lose_power(rng);
        self.files.iter_mut().for_each(|file| file.lose_power(rng));
    }
}
