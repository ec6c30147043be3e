use crate::support::{
    DAY, HOUR, SECOND, crowd, crowded_store, error_kind, failure, open, seeded, store_with_clock,
};
use larder::{ErrorKind, ManualClock, Result, Store};
use larder_patterns::{Attendance, Day};
use larder_persist::simulation::SimulatedDisk;
use proptest::prelude::*;
use std::collections::BTreeSet;
use std::time::Duration;

fn logins(store: &Store) -> Result<Attendance> {
    Attendance::builder(store, "logins").keep(7 * DAY).build()
}

#[test]
fn a_streak_lasts_until_a_whole_day_is_missed_and_can_be_mended() -> Result<()> {
    let (store, clock) = store_with_clock();
    let logins = logins(&store)?;
    for streak in 1..=3 {
        logins.check_in(7)?;
        clock.advance(DAY);
        assert_eq!(logins.streak(7)?, streak);
    }
    clock.advance(DAY);
    assert_eq!(logins.streak(7)?, 0);
    logins.check_in(7)?;
    assert_eq!(logins.streak(7)?, 1);
    logins.check_in_on(7, logins.today()?.before(1))?;
    assert_eq!(logins.streak(7)?, 5);
    Ok(())
}

#[test]
fn days_follow_the_zone_and_the_hour_through_daylight_saving() -> Result<()> {
    let (store, clock) = store_with_clock();
    let builder = Attendance::builder(&store, "logins");
    let logins = builder.time_zone("America/New_York").turnover_hour(5).build()?;
    // To 05:00 on 8 March, when a day of 23 hours starts.
    clock.advance(66 * DAY + 10 * HOUR);
    assert!(logins.check_in(7)?);
    clock.advance(23 * HOUR - SECOND);
    assert_eq!((logins.today()?, logins.check_in(7)?), (Day::new(2025, 3, 8)?, false));
    clock.advance(SECOND);
    assert_eq!((logins.check_in(7)?, logins.streak(7)?), (true, 2));
    Ok(())
}

#[test]
fn one_of_many_racing_check_ins_earns_the_reward() -> Result<()> {
    let (store, _) = store_with_clock();
    let logins = logins(&store)?;
    let claim = |user| {
        store.transact(|tx| tx.counter("gold").incr(logins.within(tx).check_in(user)?.into()))
    };
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| (0..200).for_each(|user| _ = claim(user).unwrap()));
        }
    });
    assert_eq!(store.counter("gold").get()?, 200);
    assert!(store.transact(|tx| logins.within(tx).check_in(999).and(failure::<()>())).is_err());
    assert_eq!(logins.count(logins.today()?)?, 200);
    Ok(())
}

#[test]
fn thousands_of_users_are_intersected() -> Result<()> {
    let logins = logins(&store_with_clock().0)?;
    let days = [logins.today()?, logins.today()?.before(3)];
    for user in 0..1_500 {
        logins.check_in_on(user * 2, days[0])?;
        logins.check_in_on(user * 3, days[1])?;
    }
    assert_eq!(logins.users_on_all(days)?, Vec::from_iter((0..3_000).step_by(6)));
    Ok(())
}

#[test]
fn check_ins_survive_a_crash_with_their_deadline_and_are_never_evicted() -> Result<()> {
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(1));
    let db = open(&disk, &clock);
    logins(db.store())?.check_in(u64::MAX)?;
    db.store().sync()?;
    let db = open(&disk.after_power_loss(), &clock);
    assert_eq!(logins(db.store())?.streak(u64::MAX)?, 1);
    clock.advance(8 * DAY - SECOND);
    let keys = std::collections::BTreeSet::from_iter(db.store().scan("*"));
    assert_eq!(
        Vec::from_iter(keys),
        ["larder:attendance:logins:v1:2025-01-01", "larder:attendance:logins:v1:settings"]
    );
    clock.advance(SECOND);
    assert_eq!(db.store().scan("*").count(), 0);

    let store = crowded_store();
    logins(&store)?.check_in(7)?;
    crowd(&store)?;
    assert_eq!(logins(&store)?.streak(7)?, 1);
    Ok(())
}

#[test]
fn bad_settings_and_days_are_named() -> Result<()> {
    let (store, clock) = store_with_clock();
    let builder = || Attendance::builder(&store, "logins");
    let bad = [
        (builder().time_zone("Mars/Olympus"), "Mars/Olympus"),
        (builder().turnover_hour(24), "hour 24"),
        (builder().keep(Duration::ZERO), "keep"),
    ];
    for (builder, cause) in bad {
        let error = builder.build().unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(cause));
    }
    let logins = logins(&store)?;
    let today = logins.today()?;
    let refusal = |day| logins.check_in_on(7, day).unwrap_err().to_string();
    assert_eq!(refusal(today.after(1)), "the day 2025-01-02 has not begun");
    assert_eq!(refusal(today.before(8)), "the day 2024-12-24 is no longer kept");
    assert_eq!(error_kind(logins.count_on_all([])), ErrorKind::InvalidArgument);
    assert_eq!(error_kind(logins.users_on_all([])), ErrorKind::InvalidArgument);
    assert_eq!(error_kind(logins.count_on_any(std::iter::repeat(today))), ErrorKind::TooLarge);
    assert_eq!(logins.count_on_any([today.before(u32::MAX), today.after(u32::MAX)])?, 0);
    assert!(store.is_empty());
    assert!(builder().keep(Duration::MAX).build()?.check_in_on(7, today.before(u32::MAX))?);
    clock.advance(Duration::MAX);
    assert_eq!(error_kind(logins.check_in(7)), ErrorKind::OutOfRange);
    Ok(())
}

#[test]
fn a_day_is_a_real_date_and_stops_at_the_ends_of_its_range() -> Result<()> {
    let leap: Day = "2024-02-29".parse()?;
    assert_eq!(leap.after(366).to_string(), "2025-03-01");
    assert_eq!(leap.before(u32::MAX), Day::new(1969, 1, 1)?);
    assert_eq!(leap.after(u32::MAX), Day::new(9998, 12, 31)?);
    assert_eq!(leap.through(leap.before(1)).count(), 0);
    for text in ["", "2025-02-29", "1968-12-31", "2025-01-01T00:00", &"9".repeat(10_000)] {
        let error = text.parse::<Day>().unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidArgument && error.to_string().len() < 120);
    }
    let error = "\x1b[2J\n".parse::<Day>().unwrap_err();
    assert!(error.to_string().contains(r#""\u{1b}[2J\n""#), "{error}");
    for (year, month, day) in [(2025, 0, 1), (2025, 1, 255), (u16::MAX, 1, 1), (9999, 1, 1)] {
        assert_eq!(error_kind(Day::new(year, month, day)), ErrorKind::InvalidArgument);
    }
    Ok(())
}

const USERS: [u64; 3] = [0, 1 << 40, u64::MAX];

#[test]
fn one_name_has_one_zone() -> Result<()> {
    let (store, _) = store_with_clock();
    let builder = || Attendance::builder(&store, "logins");
    assert!(builder().build()?.check_in(7)?);
    // It is still yesterday there, so this would be a second reward.
    let elsewhere = builder().time_zone("America/Lima").build()?;
    assert_eq!(error_kind(elsewhere.check_in(7)), ErrorKind::InvalidArgument);
    assert_eq!(error_kind(elsewhere.streak(7)), ErrorKind::InvalidArgument);
    Ok(())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn attendance_agrees_with_a_set_of_users_and_days(
        steps in prop::collection::vec((0..10_u32, 0..USERS.len(), 0..10_u32, 1..4_u32), 0..50),
    ) {
        let (store, clock) = store_with_clock();
        let logins = logins(&store)?;
        let (first_day, mut hours, mut model) = (Day::new(2025, 1, 1)?, 0, BTreeSet::new());
        for (hours_later, user, days_ago, span) in steps {
            clock.advance(hours_later * HOUR);
            hours += hours_later;
            let (user, today) = (USERS[user], first_day.after(hours / 24));
            model.retain(|&(_, day)| day >= today.before(7));
            let day = today.before(days_ago);
            let is_new = (days_ago <= 7).then(|| model.insert((user, day)));
            prop_assert_eq!(logins.check_in_on(user, day).ok(), is_new);

            let came = |user, day| model.contains(&(user, day));
            let run_from = |ago| (ago..).take_while(|&ago| came(user, today.before(ago))).count();
            prop_assert_eq!(logins.streak(user)? as usize, run_from(0).max(run_from(1)));
            let days = || day.through(day.after(span - 1));
            let on_all = Vec::from_iter(USERS.into_iter().filter(|&user| days().all(|day| came(user, day))));
            let on_any = USERS.into_iter().filter(|&user| days().any(|day| came(user, day))).count();
            prop_assert_eq!(logins.count_on_all(days())?, on_all.len() as u64);
            prop_assert_eq!(logins.users_on_all(days())?, on_all);
            prop_assert_eq!(logins.count_on_any(days())?, on_any as u64);
            prop_assert_eq!(logins.count(day)?, model.iter().filter(|seen| seen.1 == day).count() as u64);
            prop_assert_eq!(logins.days_present(user, days())?, Vec::from_iter(days().filter(|&day| came(user, day))));
        }
    }
}

#[test]
fn scattered_ids_take_memory_by_their_number_and_not_their_size() -> Result<()> {
    const USERS: u64 = 2_000;
    let store = Store::builder().clock(ManualClock::new()).max_memory(1 << 20).build();
    let logins = Attendance::builder(&store, "logins").build()?;
    let mut users = Vec::from_iter((0..USERS).map(|n| n.wrapping_mul(0x9E37_79B9_7F4A_7C15)));
    users.iter().try_for_each(|&user| logins.check_in(user).map(drop))?;
    assert!(store.stats().memory_bytes < 100 * users.len(), "{:?}", store.stats());
    users.sort_unstable();
    assert_eq!(logins.users_on_all([logins.today()?])?, users);
    assert_eq!(logins.count_on_any([logins.today()?; 2])?, USERS);
    Ok(())
}
