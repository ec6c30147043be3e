//! What comes back after a crash is the state after some whole commit, no older than the last sync.

use crate::model::draw;
use larder_testkit::{Durability, Family, Ops, Simulation};

pub(crate) fn check((seed, events, bytes): (u8, [u8; 16], &[u8])) {
    let mut sim = Simulation::builder(seed.into()).durability(Durability::EverySecond).build();
    let mut possible = vec![sim.store().digest()];
    // A wait can commit twice.
    let ops = draw(&Ops::new().without([Family::Time, Family::Wait]), bytes);
    for (op, event) in ops.iter().zip(events.into_iter().cycle()) {
        sim.apply(op);
        possible.push(sim.store().digest());
        match event % 8 {
            0 => sim.store().sync().unwrap(),
            1 => sim.durable().unwrap().snapshot().unwrap(),
            2 => sim.crash_and_recover(),
            _ => continue,
        }
        sim.check_invariants();
        assert!(possible.contains(&sim.store().digest()), "after {op:?}");
        possible = vec![sim.store().digest()];
    }
}
