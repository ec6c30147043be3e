//! Runs whose dates are wrong, or are set while they run.

use crate::support::{Outcome, fixture, settings};
use larder::{ManualClock, Store, Timestamp, Ttl};
use larder_persist::simulation::{self, SimulatedDisk};
use larder_persist::{Durability, Durable, load, save};
use std::time::{Duration, SystemTime};

const HOUR: Duration = Duration::from_secs(3_600);
const DAY: Duration = Duration::from_secs(86_400);

fn today() -> Timestamp {
    ManualClock::new().now()
}

/// Each way in which a run can end and have its clock recorded.
#[derive(Clone, Copy, Debug)]
enum End {
    Close,
    Crash,
    Snapshot,
    CloseWithoutLog,
}

const ENDS: [End; 4] = [End::Close, End::Crash, End::Snapshot, End::CloseWithoutLog];

impl End {
    /// Opens `disk` on `date`, and leaves in it what the run's end does.
    fn run(
        self,
        disk: &mut SimulatedDisk,
        date: Timestamp,
        work: impl FnOnce(&Store, &ManualClock) -> larder::Result<()>,
    ) -> Outcome {
        let clock = ManualClock::starting_at(date);
        let durability = match self {
            Self::CloseWithoutLog => Durability::Snapshots,
            _ => Durability::EverySecond,
        };
        let db = simulation::open(settings(&clock).durability(durability), disk)?;
        assert_eq!((clock.now(), db.store().now()), (date, date), "{self:?}");
        work(db.store(), &clock)?;
        match self {
            Self::Close | Self::CloseWithoutLog => db.close()?,
            Self::Crash => db.sync().map(|()| *disk = disk.after_power_loss())?,
            Self::Snapshot => db.snapshot().map(|()| *disk = disk.after_power_loss())?,
        }
        Ok(())
    }
}

#[test]
fn one_run_with_a_wrong_clock_does_not_spoil_later_ones() -> Outcome {
    let dir = tempfile::tempdir()?;
    let next_year = ManualClock::starting_at(SystemTime::now() + 365 * DAY);
    Durable::builder().store(Store::builder().clock(next_year)).open(&dir)?.close()?;

    let db = Durable::open(&dir)?;
    let voucher = db.store().string("voucher");
    voucher.set_with("tea", Timestamp::from(SystemTime::now() + 90 * DAY))?;
    assert!(voucher.exists()?);
    assert!(db.store().now() < Timestamp::from(SystemTime::now() + DAY));
    Ok(())
}

#[test]
fn what_a_run_that_is_dated_ahead_found_expired_stays_so() -> Outcome {
    for end in ENDS {
        let (disk, mut steady) = (&mut SimulatedDisk::new(0), None);
        end.run(disk, today(), |store, _| store.string("sale").set_with("on", today() + DAY))?;
        end.run(disk, today() + 365 * DAY, |store, clock| {
            store.string("token").set_with("v", HOUR)?;
            store.string("offer").set_with("v", store.now() + HOUR)?;
            store.string("lease").set_with("v", 3 * HOUR)?;
            clock.advance(HOUR);
            steady = Some(store.steady_now());
            Ok(())
        })?;
        end.run(disk, today() + HOUR, |store, _| {
            assert_eq!((store.len(), Some(store.steady_now())), (1, steady), "{end:?}");
            assert_eq!(store.key("lease").ttl()?, Ttl::In(2 * HOUR));
            store.string("voucher").set_with("tea", today() + 2 * DAY)
        })?;
        end.run(disk, today() + DAY, |store, clock| {
            assert_eq!(store.key("voucher").deadline()?, Some(today() + 2 * DAY), "{end:?}");
            clock.set_wall(today() + 2 * DAY);
            assert!(!store.key("voucher").exists()?);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_run_in_1970_does_not_expire_everything_at_the_next_opening() -> Outcome {
    for end in ENDS {
        let disk = &mut SimulatedDisk::new(0);
        end.run(disk, today(), |store, _| {
            store.string("sale").set_with("on", today() + 2 * DAY)?;
            store.hash("user").set_with("session", "v", DAY).map(drop)
        })?;
        for _ in 0..2 {
            end.run(disk, Timestamp::EPOCH, |store, clock| {
                clock.advance(HOUR);
                store.counter("runs").incr(1).map(drop)
            })?;
        }
        end.run(disk, today() + 5 * HOUR, |store, _| {
            assert_eq!(store.hash("user").field_ttl("session")?, Ttl::In(19 * HOUR), "{end:?}");
            assert_eq!(store.key("sale").deadline()?, Some(today() + 2 * DAY));
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_step_within_a_run_does_not_count_as_time_at_the_next_opening() -> Outcome {
    for (end, date) in
        ENDS.into_iter().flat_map(|end| [(end, today() + 9 * DAY), (end, today() - DAY)])
    {
        let disk = &mut SimulatedDisk::new(0);
        end.run(disk, today(), |store, clock| {
            store.string("lease").set_with("v", 3 * HOUR)?;
            store.sync()?;
            clock.set_wall(date);
            Ok(())
        })?;
        end.run(disk, date + HOUR, |store, _| {
            assert_eq!(store.key("lease").ttl()?, Ttl::In(2 * HOUR), "{end:?}");
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_directory_of_format_1_that_is_ahead_heals() -> Outcome {
    let last_year = today() - 365 * DAY;
    for end in ENDS {
        let disk = &mut fixture("format-1", 0);
        end.run(disk, last_year, |store, _| {
            assert_eq!((store.len(), store.key("log:digits").ttl()?), (30, Ttl::In(HOUR)));
            let latest = store.stream("log:stream").add([("job", 6)])?;
            assert!(latest > larder::StreamId::new(today().as_unix_millis(), 5));
            store.string("voucher").set_with("tea", last_year + 90 * DAY)
        })?;
        end.run(disk, last_year + HOUR, |store, _| {
            assert_eq!(store.key("voucher").deadline()?, Some(last_year + 90 * DAY), "{end:?}");
            assert!(!store.key("log:digits").exists()?);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_saved_store_is_loaded_on_any_date() -> Outcome {
    let (store, mut saved) = (Store::builder().clock(ManualClock::new()).build(), Vec::new());
    store.string("lease").set_with("v", 3 * HOUR)?;
    store.set("sales").add_with("tea", today() + 3 * HOUR)?;
    save(&store, &mut saved)?;
    for (date, lease, sale) in [(today() + HOUR, 2, 2), (today() - HOUR, 3, 4)] {
        let loaded = load(Store::builder().clock(ManualClock::starting_at(date)), &saved[..])?;
        assert_eq!((loaded.now(), loaded.key("lease").ttl()?), (date, Ttl::In(lease * HOUR)));
        assert_eq!(loaded.set("sales").member_ttl("tea")?, Ttl::In(sale * HOUR));
    }
    Ok(())
}

#[test]
fn a_run_that_finds_the_date_set_back_records_that_before_it_is_killed() -> Outcome {
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(0));
    let (date, minute) = (clock.now(), Duration::from_secs(60));
    clock.set_wall(date + 1_000 * minute);
    simulation::open(settings(&clock), &disk)?.store().string("old").set_with("v", 3 * minute)?;

    let clock = ManualClock::starting_at(date);
    let db = simulation::open(settings(&clock), &disk)?;
    let idle = disk.after_kill();
    db.store().string("new").set_with("v", 3 * minute)?;
    clock.advance(minute);
    for (disk, key) in [(idle, "old"), (disk.after_kill(), "new")] {
        let db = simulation::open(settings(&clock), &disk)?;
        assert_eq!(db.store().key(key).ttl()?, Ttl::In(2 * minute), "{key}");
    }
    Ok(())
}

#[test]
fn of_many_wrong_dates_those_that_lie_far_apart_are_remembered() -> Outcome {
    let (mut disk, end) = (SimulatedDisk::new(0), End::Close);
    end.run(&mut disk, today(), |store, _| store.string("lease").set_with("ann", DAY))?;
    for behind in [HOUR, 100 * DAY, 200 * DAY, 300 * DAY, 400 * DAY] {
        end.run(&mut disk, today() - behind, |_, _| Ok(()))?;
    }
    for passed in [Duration::ZERO, HOUR] {
        end.run(&mut disk, today() - 300 * DAY + passed, |store, _| {
            assert_eq!(store.key("lease").ttl()?, Ttl::In(DAY - passed));
            Ok(())
        })?;
    }
    Ok(())
}
