use super::Group;
use crate::sides::strings::{Strings, time_gets, time_sets};
use anyhow::{Result, ensure};
use larder::{NamespaceOptions, Store};
use larder_benches::child::{Job, resident_bytes};
use larder_benches::results::{Comparison, Role, Unit};
use larder_benches::runner::{Bench, Sample, time};
use larder_benches::workload::{checksum, name, random_ids, value};
use std::collections::HashMap;
use std::time::Duration;

pub const GROUP: Group = Group {
    name: "rooms",
    about: "Namespaces and checkpoints. A room has 10,000 keys, unless the row says otherwise",
    run: |bench| [calls, rollback, memory].iter().try_for_each(|rows| rows(bench)),
    jobs: &[MEMORY],
};

const KEYS: u64 = 10_000;
const CALLS: usize = 500_000;
const ROUNDS: usize = 9;

fn calls(bench: &mut Bench) -> Result<()> {
    let (root, parent) = (Store::new().filled(KEYS), Store::new());
    let options = NamespaceOptions::new().stripes(root.stripes());
    let (room, striped) = (parent.namespace("room"), parent.namespace_with("striped", options)?);
    let (room, striped) = (room.filled(KEYS), striped.filled(KEYS));
    let keys = |round| Vec::from_iter(random_ids(CALLS, KEYS, round).map(name));
    for verb in ["get", "set"] {
        let turn = |store: &Store, threads, round| match verb {
            "get" => time_gets(store, threads, &keys(round)),
            _ => time_sets(store, threads, &keys(round), &value(round)),
        };
        bench
            .row(format!("{verb} in a room"), |round| turn(&room, 1, round))
            .also(format!("{verb} in a room with the root's stripes"), |round| {
                turn(&striped, 1, round)
            })
            .baseline("Larder's root", 0.95, |round| turn(&root, 1, round))
            .run(ROUNDS)?;
        bench
            .row(format!("{verb} in a room with the root's stripes, 2 threads"), |round| {
                turn(&striped, 2, round)
            })
            .baseline("Larder's root", 0.95, |round| turn(&root, 2, round))
            .run(ROUNDS)?;
    }
    Ok(())
}

/// The answer is what the first key of each frame reads as, once the frame has been undone.
fn rollback(bench: &mut Bench) -> Result<()> {
    const FRAMES: usize = 200;
    let frames = |round| {
        let keys = Vec::from_iter(random_ids(FRAMES * 100, KEYS, round).map(name));
        Vec::from_iter(keys.chunks(100).map(<[_]>::to_vec))
    };
    let (plain, timed) =
        (Store::new().namespace("room").filled(KEYS), Store::new().namespace("room").filled(KEYS));
    (0..KEYS)
        .step_by(100)
        .try_for_each(|id| timed.key(name(id)).expire(Duration::from_secs(3_600)).map(drop))?;
    let turn = |room: &Store, round| -> Result<Sample> {
        Ok(time(&frames(round), |keys| {
            let checkpoint = room.checkpoint();
            keys.iter().for_each(|key| Strings::set(room, key, &value(KEYS)));
            room.restore(&checkpoint).unwrap();
            Strings::get(room, &keys[0])
        }))
    };
    let text = |id| String::from_utf8_lossy(&name(id)).into_owned();
    let map: HashMap<String, Vec<u8>> = (0..KEYS).map(|id| (text(id), value(id).into())).collect();
    bench
        .row("checkpoint, 100 writes and restore", |round| turn(&plain, round))
        .also("the same with a TTL on one key in 100", |round| turn(&timed, round))
        .peer("cloning a HashMap", 3.0, |round| {
            Ok(time(&frames(round), |keys| {
                checksum(&map.clone()[&*String::from_utf8_lossy(&keys[0])])
            }))
        })
        .run(ROUNDS)
}

const ROOMS: u64 = 10_000;

const MEMORY: Job = Job {
    name: "memory of rooms",
    work: || {
        let (store, empty) = (Store::new(), resident_bytes()?);
        (0..ROOMS).for_each(|room| drop(store.namespace(("room", room)).filled(20)));
        let growth = resident_bytes()? - empty;
        ensure!(store.stats().keys as u64 == 20 * ROOMS, "the rooms have {:?}", store.stats());
        Ok(vec![growth])
    },
};

fn memory(bench: &mut Bench) -> Result<()> {
    let work = "memory of a room of 20 keys";
    if bench.wants(work) {
        bench.record(Comparison {
            work: work.into(),
            unit: Unit::Bytes,
            larder_cost: MEMORY.run_in_child()?[0] as f64 / ROOMS as f64,
            peer: "4 KiB".into(),
            role: Role::Baseline,
            peer_cost: 4_096.0,
            target: Some(1.0),
        });
    }
    Ok(())
}
