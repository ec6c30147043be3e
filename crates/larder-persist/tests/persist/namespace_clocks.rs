//! Namespaces with a clock of their own, through a restart.

use crate::support::{Outcome, noise, settings, small_store};
use larder::journal::{Image, Journal, Loader, Position};
use larder::{ManualClock, Store, Ttl};
use larder_persist::simulation::{self, SimulatedDisk};
use larder_persist::{Durability, Durable};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);
const DAY: Duration = Duration::from_secs(86_400);

/// Does `write`, and then `check` a day later, after each way in which a store can end.
fn across_restarts(
    write: impl Fn(&Durable, &ManualClock) -> Outcome,
    check: impl Fn(&Store, &ManualClock) -> Outcome,
) -> Outcome {
    for ending in ["kill", "sync", "snapshot", "close", "close without a log"] {
        let (disk, outer, own) = (SimulatedDisk::new(0), ManualClock::new(), ManualClock::new());
        let level = match ending {
            "close without a log" => Durability::Snapshots,
            _ => Durability::EverySecond,
        };
        let db = simulation::open(settings(&outer).durability(level), &disk)?;
        write(&db, &own)?;
        let disk = match ending {
            "kill" => Ok(disk.after_kill()),
            "sync" => db.sync().map(|()| disk.after_power_loss()),
            "snapshot" => db.snapshot().map(|()| disk.after_power_loss()),
            _ => db.close().map(|()| disk.after_power_loss()),
        }?;
        println!("after a {ending}");
        outer.advance(DAY);
        // The snapshot is of a store in which nobody has given the clocks again.
        let between = simulation::open(settings(&outer), &disk)?;
        let first = disk.after_kill();
        between.snapshot()?;
        for disk in [first, disk.after_kill()] {
            let db = simulation::open(settings(&outer), &disk)?;
            check(db.store(), &own)?;
            db.store().check_invariants();
        }
    }
    Ok(())
}

#[test]
fn time_stands_still_until_a_clock_is_given_again() -> Outcome {
    let write = |db: &Durable, clock: &ManualClock| {
        let team = db.store().namespace_with("room", clock.clone())?.namespace("team");
        team.string("buff").set_with("up", 9 * SECOND)?;
        clock.advance(2 * SECOND);
        Ok(())
    };
    across_restarts(write, |store, old| {
        let ttl = || store.namespace("room").namespace("team").key("buff").ttl();
        assert_eq!((ttl()?, store.namespace("room").now()), (Ttl::In(7 * SECOND), old.now()));
        let clock = ManualClock::starting_at(old.now() + SECOND);
        drop(store.namespace_with("room", clock.clone())?);
        assert_eq!(ttl()?, Ttl::In(6 * SECOND));
        clock.advance(6 * SECOND);
        assert_eq!(ttl()?, Ttl::Missing);
        Ok(())
    })
}

#[test]
fn what_has_expired_never_returns_although_nothing_reclaimed_it() -> Outcome {
    let write = |db: &Durable, clock: &ManualClock| {
        let room = db.store().namespace_with("room", clock.clone())?;
        room.string("ttl").set_with("", SECOND)?;
        room.string("date").set_with("", room.now() + SECOND)?;
        room.set("set").add("stays")?;
        room.set("set").add_with("goes", SECOND)?;
        clock.advance(SECOND);
        Ok(())
    };
    across_restarts(write, |store, _| {
        // This clock stands before the deadlines.
        let room = store.namespace_with("room", ManualClock::new())?;
        assert_eq!(room.scan("*").collect::<Vec<_>>(), ["set"]);
        assert_eq!(room.set("set").members()?, ["stays"]);
        Ok(())
    })
}

#[test]
fn a_clock_goes_with_its_namespace_and_stays_with_a_handle() -> Outcome {
    for takes_snapshot in [false, true] {
        let write = |db: &Durable, clock: &ManualClock| {
            let store = db.store();
            let [remade, kept] =
                ["remade", "kept"].map(|name| store.namespace_with(name, clock.clone()));
            let (remade, kept) = (remade?, kept?);
            [&remade, &kept].iter().try_for_each(|one| one.namespace(0).counter("n").set(1))?;
            if takes_snapshot {
                db.snapshot()?;
            }
            store.clear()?;
            drop(remade);
            for name in ["remade", "kept"] {
                store.namespace(name).string("key").set_with("", 2 * DAY)?;
            }
            Ok(())
        };
        across_restarts(write, |store, _| {
            let ttls = ["remade", "kept"].map(|name| store.namespace(name).key("key").ttl());
            assert_eq!(ttls, [Ok(Ttl::In(DAY)), Ok(Ttl::In(2 * DAY))]);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn clocks_inside_clocks_stay_apart_through_a_restore() -> Outcome {
    let write = |db: &Durable, clock: &ManualClock| {
        db.store().namespace("zone").namespace("room").string("key").set_with("", 9 * SECOND)?;
        let (zone, inner) = (db.store().namespace_with("zone", clock.clone())?, ManualClock::new());
        let room = zone.namespace_with("room", inner.clone())?;
        zone.string("key").set_with("", 9 * SECOND)?;
        inner.advance(SECOND);
        let checkpoint = room.checkpoint();
        inner.advance(20 * SECOND);
        clock.advance(4 * SECOND);
        Ok(room.restore(&checkpoint)?)
    };
    across_restarts(write, |store, _| {
        let zone = store.namespace("zone");
        let ttls = [zone.key("key").ttl()?, zone.namespace("room").key("key").ttl()?];
        assert_eq!(ttls, [Ttl::In(5 * SECOND), Ttl::In(8 * SECOND)]);
        Ok(())
    })
}

#[test]
fn a_record_that_is_salvaged_alone_has_its_clock() -> Outcome {
    let (outer, own) = (ManualClock::new(), ManualClock::new());
    let store = small_store(&outer).build();
    let room = store.namespace_with("room", own)?;
    room.set_many_with((0..100).map(|key| (key, noise(4_000, key))), SECOND)?;
    outer.advance(DAY);
    let mut keys = Vec::new();
    Image::take(&store, || {}).write(&mut |record| {
        let loader = Loader::new(small_store(&outer));
        loader.apply_whole(record.bytes.into())?;
        keys.push(loader.finish(None).namespace("room").len());
        Ok::<(), larder::journal::Malformed>(())
    })?;
    assert!(keys.len() > 1 && keys.iter().sum::<usize>() == 100, "{keys:?}");
    Ok(())
}

/// A journal in which something else happens just before a commit gets in.
#[derive(Default)]
struct Overtaken {
    commits: Mutex<Vec<u8>>,
    before_next: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Journal for Overtaken {
    fn admit(&self) -> larder::Result<()> {
        Ok(())
    }

    fn append(&self, commit: &[u8]) -> Option<Position> {
        let other = self.before_next.lock().unwrap().take();
        other.into_iter().for_each(|other| other());
        self.commits.lock().unwrap().extend(commit);
        None
    }

    fn wait(&self, _: Position) -> larder::Result<()> {
        Ok(())
    }

    fn wait_until_written(&self, _: Position) -> larder::Result<()> {
        Ok(())
    }

    fn sync(&self) -> larder::Result<()> {
        Ok(())
    }
}

#[test]
fn the_move_of_a_clock_is_not_logged_for_the_next_namespace_of_that_name() -> Outcome {
    let (outer, own, journal) =
        (ManualClock::new(), ManualClock::new(), Arc::<Overtaken>::default());
    let store = Loader::new(small_store(&outer)).finish(Some(journal.clone()));
    store.namespace_with("room", own.clone())?.string("key").set_with("", 2 * DAY)?;
    let other = store.clone();
    *journal.before_next.lock().unwrap() = Some(Box::new(move || {
        other.clear().unwrap();
        other.namespace("room").string("key").set("").unwrap();
    }));
    own.advance(DAY);
    let loader = Loader::new(small_store(&outer));
    loader.apply_whole(journal.commits.lock().unwrap().clone())?;
    assert_eq!(loader.finish(None).namespace("room").now(), store.namespace("room").now());
    Ok(())
}
