//! Counters on a disk that fails and loses power.

use super::{Database, flushed, views};
use crate::support::{failure, open, seeded};
use larder::{ManualClock, Result};
use larder_persist::simulation::{self, SimulatedDisk};
use proptest::prelude::*;

#[derive(Clone, Debug)]
enum Step {
    Incr,
    Sync,
    /// The log reaches the disk, but is not synced.
    Write,
    Flush(Sink),
    PowerLoss,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sink {
    Works,
    IsDown,
    LosesItsReply,
    CommitsAsThePowerFails,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let sinks = &[Sink::Works, Sink::IsDown, Sink::LosesItsReply, Sink::CommitsAsThePowerFails];
    let step = prop_oneof![
        4 => Just(Step::Incr),
        1 => Just(Step::Sync),
        1 => Just(Step::Write),
        3 => prop::sample::select(sinks).prop_map(Step::Flush),
        1 => Just(Step::PowerLoss),
    ];
    prop::collection::vec(step, 0..60)
}

proptest! {
    #![proptest_config(seeded())]

    /// Each increment is a bit of its own, so the total tells which were lost or doubled.
    #[test]
    fn no_synced_increment_is_lost_and_none_is_applied_twice(steps in steps(), seed: u64) {
        let (clock, mut disk) = (ManualClock::new(), SimulatedDisk::new(seed));
        let (mut db, mut database) = (open(&disk, &clock), Database::default());
        let (mut made, mut unsynced, mut may_be_lost) = (0_i64, 0, 0);
        for (index, step) in steps.into_iter().enumerate() {
            let (views, mut crashed) = (views(db.store()), None);
            match step {
                Step::Incr => {
                    views.incr("k", 1 << index)?;
                    made |= 1 << index;
                    unsynced |= 1 << index;
                }
                Step::Sync => unsynced = db.store().sync().map(|()| 0)?,
                Step::Write => simulation::write_log(&db)?,
                Step::PowerLoss => crashed = Some(disk.after_power_loss()),
                Step::Flush(sink) => {
                    _ = views.flush(|batch| {
                        unsynced = 0;
                        if sink != Sink::IsDown {
                            database.apply(batch)?;
                        }
                        crashed = (sink == Sink::CommitsAsThePowerFails).then(|| disk.after_power_loss());
                        if sink == Sink::Works { Ok(()) } else { failure() }
                    });
                }
            }
            if let Some(crashed) = crashed {
                may_be_lost |= std::mem::take(&mut unsynced);
                disk = crashed;
                db = open(&disk, &clock);
            }
        }
        views(db.store()).flush(|batch| database.apply(batch))?;
        prop_assert_eq!(database.total("k") | may_be_lost, made);
        let sent: u32 = database.batches.values().map(|batch| batch.counts()[0].1.count_ones()).sum();
        prop_assert_eq!(sent, database.total("k").count_ones());
        prop_assert!(db.store().is_empty());
    }
}

#[test]
fn a_batch_that_cannot_be_synced_does_not_reach_the_sink() -> Result<()> {
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(1));
    let db = open(&disk, &clock);
    let counters = views(db.store());
    counters.incr("k", 3)?;
    db.store().sync()?;
    disk.fail_when(|_| true);
    for _ in 0..2 {
        assert!(counters.flush(|_| -> Result<()> { panic!("it was not synced") }).is_err());
    }
    let db = open(&disk.after_power_loss(), &clock);
    assert_eq!(flushed(&views(db.store()))?[0].counts(), [("k".into(), 3)]);
    Ok(())
}
