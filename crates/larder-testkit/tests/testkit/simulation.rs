use larder::{Eviction, Expiry, Result};
use larder_testkit::{Durability, Simulation};
use std::collections::BTreeSet;
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);

/// Everything about a run that is left to chance.
fn chances(seed: u64) -> Result<String> {
    let limited =
        Simulation::builder(seed).store(|store| store.max_keys(40).eviction(Eviction::AnyKey));
    let sim = limited.build();
    let store = sim.store();
    for key in 0..200 {
        store.string(key).set_with(0, Expiry::jittered(SECOND, 100 * SECOND))?;
    }
    store.set("set").add_many(0..300)?;
    let survivors = Vec::from_iter(store.scan("*").map(|key| (store.key(&key).ttl(), key)));
    Ok(format!(
        "{survivors:?} {:?} {:?}",
        store.set("set").pop_many(5)?,
        store.set("set").members()?
    ))
}

#[test]
fn a_seed_repeats_picks_jitter_eviction_and_order() -> Result<()> {
    assert_eq!(chances(1)?, chances(1)?);
    assert_ne!(chances(1)?, chances(2)?);
    Ok(())
}

#[test]
fn a_fork_has_its_own_data_and_time_and_a_diff_shows_both() -> Result<()> {
    let sim = Simulation::new(1);
    sim.store().string("code").set_with("1234", SECOND)?;
    sim.store().hash("ann").set_many([("gold", 5), ("level", 2)])?;
    let fork = sim.fork();
    assert!(sim.state().diff(&fork.state()).is_empty());
    fork.clock().advance(SECOND);
    fork.store().hash("ann").incr("gold", 1)?;
    let diff = sim.state().diff(&fork.state());
    assert_eq!(Vec::from_iter(diff.keys().cloned()), ["ann", "code"]);
    assert!(
        diff.to_string().contains(r#""gold": "5" -> "6""#) && !diff.to_string().contains("level"),
        "{diff}"
    );
    Ok(())
}

#[test]
fn a_crash_keeps_what_the_durability_promises() -> Result<()> {
    let survivor = |seed, durability: Option<Durability>| {
        let mut sim = durability
            .into_iter()
            .fold(Simulation::builder(seed), |sim, level| sim.durability(level))
            .build();
        for count in 1..=6 {
            sim.store().counter("n").incr(1).unwrap();
            if count == 3 {
                sim.store().sync().unwrap();
            }
        }
        sim.crash_and_recover();
        sim.store().counter("n").get().unwrap()
    };
    let survivors =
        |durability| BTreeSet::from_iter((0..40).map(|seed| survivor(seed, durability)));
    assert_eq!(survivors(None), [0].into());
    assert_eq!(survivors(Some(Durability::EveryWrite)), [6].into());
    assert_eq!(survivors(Some(Durability::EverySecond)), (3..=6).collect());
    Ok(())
}

#[test]
fn a_crash_can_fall_after_any_commit() -> Result<()> {
    let mut outcomes = BTreeSet::new();
    for seed in 0..200 {
        let mut sim = Simulation::builder(seed).durability(Durability::EverySecond).build();
        (0..5).try_for_each(|_| sim.store().counter("steps").incr(1).map(drop))?;
        sim.crash_and_recover();
        outcomes.insert(sim.store().counter("steps").get()?);
    }
    assert_eq!(outcomes, (0..=5).collect());
    Ok(())
}
