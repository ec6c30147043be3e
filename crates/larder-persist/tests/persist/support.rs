use larder::{ManualClock, Store, StoreBuilder};
use larder_persist::simulation::{self, SimulatedDisk};
use larder_persist::{Durability, Durable, DurableBuilder};
use std::fs;
use std::path::Path;

pub(crate) type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub(crate) fn small_store(clock: &ManualClock) -> StoreBuilder {
    Store::builder().clock(clock.clone()).stripes(2).seed(1)
}

pub(crate) fn settings(clock: &ManualClock) -> DurableBuilder {
    Durable::builder().store(small_store(clock))
}

/// A store on `disk` with a fresh manual clock.
pub(crate) fn open(disk: &SimulatedDisk, durability: Durability) -> Durable {
    simulation::open(settings(&ManualClock::new()).durability(durability), disk).unwrap()
}

/// A disk with a copy of the files in `tests/<directory>`.
pub(crate) fn fixture(directory: &str, seed: u64) -> SimulatedDisk {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(directory);
    let files = fs::read_dir(path)
        .unwrap()
        .map(Result::unwrap)
        .map(|file| (file.file_name().to_string_lossy().into(), fs::read(file.path()).unwrap()));
    let mut files: Vec<_> = files.collect();
    files.sort();
    SimulatedDisk::holding(files, seed)
}

/// Bytes that do not compress.
pub(crate) fn noise(len: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
