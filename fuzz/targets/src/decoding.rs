//! Damaged records are refused or give a sound store, and damaged files never give other data.

use crate::model::draw;
use arbitrary::Arbitrary;
use larder::journal::{Image, Loader};
use larder::{ManualClock, Store, StoreBuilder};
use larder_persist::Durable;
use larder_persist::simulation::{self, SimulatedDisk};
use larder_testkit::{Family, Ops, Simulation};
use std::convert::Infallible;

#[derive(Arbitrary, Debug)]
pub(crate) struct Input<'a> {
    is_of_files: bool,
    damage: Vec<(u16, u8)>,
    ops: &'a [u8],
    /// Read as a commit on top of the snapshot.
    commit: &'a [u8],
}

fn settings() -> StoreBuilder {
    Store::builder().clock(ManualClock::new()).stripes(2).seed(0)
}

fn harm(bytes: &mut [u8], damage: &[(u16, u8)]) {
    let len = bytes.len().max(1);
    for &(place, flips) in damage {
        bytes.get_mut(usize::from(place) % len).into_iter().for_each(|byte| *byte ^= flips);
    }
}

pub(crate) fn check(input: Input<'_>) {
    let sim = Simulation::new(0);
    draw(&Ops::new().without([Family::Time]), input.ops).iter().for_each(|op| _ = sim.apply(op));
    if input.is_of_files { files(sim.store(), &input) } else { records(sim.store(), &input) }
}

/// Below the checksums, which would stop nearly all damage.
fn records(store: &Store, input: &Input<'_>) {
    let mut image = Vec::new();
    let Ok(()) = Image::take(store, || {}).write::<Infallible>(&mut |piece| {
        image.extend(piece.bytes);
        Ok(())
    });
    harm(&mut image, &input.damage);
    let loader = Loader::new(settings());
    if loader.apply_whole(image).and_then(|_| loader.apply_whole(input.commit.into())).is_ok() {
        let loaded = loader.finish(None);
        loaded.check_invariants();
        assert_eq!(saved_and_loaded(&loaded, &[]).unwrap().digest(), loaded.digest());
    }
}

fn saved_and_loaded(store: &Store, damage: &[(u16, u8)]) -> larder_persist::Result<Store> {
    let mut file = Vec::new();
    larder_persist::save(store, &mut file)?;
    harm(&mut file, damage);
    larder_persist::load(settings(), &file[..])
}

fn files(store: &Store, input: &Input<'_>) {
    if let Ok(loaded) = saved_and_loaded(store, &input.damage) {
        assert_eq!(loaded.digest(), store.digest());
    }

    let (disk, durable) = (SimulatedDisk::new(0), || Durable::builder().store(settings()));
    let db = simulation::open(durable(), &disk).unwrap();
    let mut states = vec![db.store().digest()];
    for item in input.commit.chunks(8).take(16) {
        db.store().list(item[0] % 3).push_back(item).unwrap();
        states.push(db.store().digest());
        if item[0] % 4 == 0 { db.snapshot() } else { db.sync() }.unwrap();
    }
    let mut files = disk.files();
    let count = files.len();
    for damage in &input.damage {
        harm(&mut files[usize::from(damage.1) % count].1, &[*damage]);
    }
    if let Ok(db) = simulation::open(durable(), &SimulatedDisk::holding(files, 0)) {
        assert!(states.contains(&db.store().digest()), "the store never was in this state");
    }
}
