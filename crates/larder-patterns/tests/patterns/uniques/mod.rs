use crate::support::{
    DAY, HOUR, SECOND, crowd, crowded_store, error_kind, failure, open, seeded, store_with_clock,
};
use larder::{ErrorKind, ManualClock, Result, Store};
use larder_patterns::{Day, Uniques};
use larder_persist::simulation::SimulatedDisk;
use proptest::prelude::*;
use std::collections::BTreeSet;

fn visitors(store: &Store) -> Result<Uniques> {
    Uniques::builder(store, "site").keep(2 * DAY).build()
}

#[test]
fn a_week_turns_over_on_monday_in_the_zone_and_outlasts_its_days() -> Result<()> {
    let (store, clock) = store_with_clock();
    let visitors = Uniques::builder(&store, "site").time_zone("Asia/Shanghai").keep(DAY).build()?;
    let wednesday = visitors.today()?;
    visitors.add("ann")?;
    clock.advance(4 * DAY + 16 * HOUR - SECOND);
    visitors.add("bo")?;
    clock.advance(SECOND);
    visitors.add("cy")?;
    let monday = visitors.today()?;
    assert_eq!(monday, Day::new(2025, 1, 6)?);
    assert_eq!(visitors.count(wednesday)?, 0);
    assert_eq!((visitors.count_week(wednesday)?, visitors.count_week(monday)?), (2, 1));
    Ok(())
}

#[test]
fn racing_threads_count_a_crowd_within_three_standard_errors() -> Result<()> {
    let visitors = visitors(&store_with_clock().0)?;
    let (today, visitors) = (visitors.today()?, &visitors);
    std::thread::scope(|threads| {
        for (day, ids) in [(today.before(1), 0..5_000), (today, 2_500..7_500)] {
            threads.spawn(move || ids.for_each(|id| visitors.add_on(id, day).unwrap()));
        }
    });
    assert!(visitors.count(today)?.abs_diff(5_000) < 122);
    assert!(visitors.count_week(today)?.abs_diff(7_500) < 183);
    assert_eq!(visitors.count_week(today)?, visitors.count_on_any([today.before(1), today])?);
    Ok(())
}

#[test]
fn visits_survive_a_crash_with_their_deadlines_and_are_never_evicted() -> Result<()> {
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(1));
    let (db, day) = (open(&disk, &clock), Day::new(2025, 1, 1)?);
    visitors(db.store())?.add("ann")?;
    db.store().sync()?;
    let db = open(&disk.after_power_loss(), &clock);
    visitors(db.store())?.add("bo")?;
    assert_eq!(db.store().hll("larder:uniques:site:v1:2025-01-01").count()?, 2);
    clock.advance(7 * DAY - SECOND);
    let keys = BTreeSet::from_iter(db.store().scan("*"));
    assert_eq!(
        Vec::from_iter(keys),
        ["larder:uniques:site:v1:2025-W01", "larder:uniques:site:v1:settings"]
    );
    clock.advance(SECOND);
    assert_eq!(db.store().scan("*").count(), 0);

    let store = crowded_store();
    let visitors = visitors(&store)?;
    visitors.add("ann")?;
    crowd(&store)?;
    assert_eq!((visitors.count(day)?, visitors.count_week(day)?), (1, 1));
    Ok(())
}

#[test]
fn a_visit_that_is_refused_or_rolled_back_leaves_nothing() -> Result<()> {
    let (store, _) = store_with_clock();
    assert!(Uniques::builder(&store, "site").time_zone("Mars/Olympus").build().is_err());
    let visitors = visitors(&store)?;
    let today = visitors.today()?;
    for day in [today.after(1), today.before(3)] {
        assert_eq!(error_kind(visitors.add_on("ann", day)), ErrorKind::OutOfRange);
    }
    assert_eq!(error_kind(visitors.count_on_any(std::iter::repeat(today))), ErrorKind::TooLarge);
    assert!(store.transact(|tx| visitors.within(tx).add("ann").and(failure::<()>())).is_err());
    assert_eq!(visitors.count_week(today.after(u32::MAX))?, 0);
    assert_eq!((visitors.count_on_any([])?, store.len()), (0, 0));
    Ok(())
}

#[test]
fn one_name_has_one_turnover_hour() -> Result<()> {
    let (store, _) = store_with_clock();
    Uniques::builder(&store, "site").build()?.add("ann")?;
    let later = Uniques::builder(&store, "site").turnover_hour(5).build()?;
    assert_eq!(error_kind(later.add("ann")), ErrorKind::InvalidArgument);
    Ok(())
}

proptest! {
    #![proptest_config(seeded())]

    /// A sketch of so few is exact.
    #[test]
    fn counts_agree_with_a_log_of_visits(
        steps in prop::collection::vec((0..20_u32, 0..12_u8, 0..3_u32), 0..30),
    ) {
        let (store, clock) = store_with_clock();
        let visitors = Uniques::builder(&store, "site").build()?;
        // In days since Monday, 30 December.
        let (monday, mut hours, mut log) = (Day::new(2024, 12, 30)?, 2 * 24, Vec::new());
        for (hours_later, visitor, days_ago) in steps {
            clock.advance(hours_later * HOUR);
            hours += hours_later;
            let day = hours / 24 - days_ago;
            visitors.add_on(visitor, monday.after(day))?;
            log.push((day, visitor));
            let distinct = |first: u32, len: u32| {
                let visits = log.iter().filter(|(day, _)| (first..first + len).contains(day));
                BTreeSet::from_iter(visits.map(|(_, visitor)| visitor)).len() as u64
            };
            let date = monday.after(day);
            prop_assert_eq!(visitors.count(date)?, distinct(day, 1));
            prop_assert_eq!(visitors.count_week(date)?, distinct(day - day % 7, 7));
            prop_assert_eq!(visitors.count_on_any(date.through(date.after(1)))?, distinct(day, 2));
        }
    }
}
