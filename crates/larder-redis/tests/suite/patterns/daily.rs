use super::{Attendance, Machines, Uniques, go};
use crate::suite::kind;
use anyhow::Result;
use futures_util::future::try_join_all;
use larder_redis::ErrorKind;
use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

const DAY: Duration = Duration::from_hours(24);

pub(super) async fn check_all(machines: Machines<'_>) -> Result<()> {
    // The day of a real server must not turn over during the test.
    let hours = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() / 3_600;
    let hour = ((hours + 12) % 24) as u8;
    check_ins_make_streaks(machines, hour).await?;
    days_combine_as_sets_do(machines, hour).await?;
    visitors_count_once(machines, hour).await
}

async fn check_ins_make_streaks(machines: Machines<'_>, hour: u8) -> Result<()> {
    let logins =
        |machine| Attendance::builder(machine, "logins").turnover_hour(hour).keep(50 * DAY);
    let both = [logins(machines[0]).build()?, logins(machines[1]).build()?];
    let ([here, there], user) = (&both, u64::MAX);
    let today = go(here.today()).await?;
    for day in today.before(40).through(today.before(1)) {
        assert!(go(here.check_in_on(user, day)).await?);
    }
    assert_eq!((go(there.streak(user)).await?, go(there.streak(user - 1)).await?), (40, 0));
    let firsts = try_join_all((0..10).map(|call| go(both[call % 2].check_in(user)))).await?;
    assert_eq!(firsts.iter().filter(|&&is_first| is_first).count(), 1);
    assert_eq!(go(there.streak(user)).await?, 41);
    let asked = [today.after(1), today, today.before(41), today.before(40)];
    assert_eq!(go(there.days_present(user, asked)).await?, [today, today.before(40)]);

    for day in [today.after(1), today.before(51)] {
        assert_eq!(kind(go(here.check_in_on(7, day)).await), ErrorKind::OutOfRange);
    }
    let ages = today.before(3_660).through(today);
    assert_eq!(kind(go(here.count_on_any(ages)).await), ErrorKind::TooLarge);
    assert_eq!(kind(go(here.count_on_all([])).await), ErrorKind::InvalidArgument);
    assert_eq!(go(here.count_on_any([])).await?, 0);

    let abroad = logins(machines[1]).time_zone("Asia/Shanghai").build()?;
    assert_eq!(kind(go(abroad.check_in(7)).await), ErrorKind::InvalidArgument);
    assert_eq!(kind(go(abroad.streak(7)).await), ErrorKind::InvalidArgument);

    let for_good = logins(machines[0]).keep(Duration::MAX).build()?;
    assert!(go(for_good.check_in_on(7, today.before(u32::MAX))).await?);
    assert!(go(there.was_present(7, today.before(u32::MAX))).await?);
    Ok(())
}

async fn days_combine_as_sets_do(machines: Machines<'_>, hour: u8) -> Result<()> {
    let plays = Attendance::builder(machines[0], "plays").turnover_hour(hour).build()?;
    let today = go(plays.today()).await?;
    let (days, mut dice) = ([today, today.before(1)], fastrand::Rng::with_seed(7));
    let mut models = [BTreeSet::new(), BTreeSet::new()];
    for (day, model) in days.into_iter().zip(&mut models) {
        for _ in 0..150 {
            let near = [0, 1_000, 1 << 53, u64::MAX - 49][dice.usize(..4)];
            let user = if dice.u8(..5) == 0 { dice.u64(..4_096) } else { near + dice.u64(..50) };
            assert_eq!(go(plays.check_in_on(user, day)).await?, model.insert(user), "{user}");
        }
        assert_eq!(go(plays.count(day)).await?, model.len() as u64);
        assert_eq!(go(plays.users_on_all([day, day])).await?, Vec::from_iter(model.clone()));
    }
    let on_both = Vec::from_iter(&models[0] & &models[1]);
    assert_eq!(go(plays.users_on_all(days)).await?, on_both);
    assert_eq!(go(plays.count_on_all(days)).await?, on_both.len() as u64);
    assert_eq!(go(plays.count_on_any(days)).await?, (&models[0] | &models[1]).len() as u64);
    assert_eq!(go(plays.count_on_all(today.before(2).through(today))).await?, 0);
    for user in 1_015..1_035 {
        assert_eq!(go(plays.was_present(user, today)).await?, models[0].contains(&user));
    }
    Ok(())
}

async fn visitors_count_once(machines: Machines<'_>, hour: u8) -> Result<()> {
    let site = |machine| Uniques::builder(machine, "site").turnover_hour(hour).keep(30 * DAY);
    let (here, there) = (site(machines[0]).build()?, site(machines[1]).build()?);
    let today = go(here.today()).await?;
    for visitor in ["ann", "bo", "ann"] {
        go(here.add(visitor)).await?;
    }
    for back in 7..21 {
        go(there.add_on("ann", today.before(back))).await?;
        go(there.add_on(back, today.before(back))).await?;
    }
    assert_eq!((go(there.count(today)).await?, go(there.count_week(today)).await?), (2, 2));
    assert_eq!(go(here.count_week(today.before(14))).await?, 8);
    assert_eq!(go(here.count_on_any(today.before(29).through(today))).await?, 16);
    assert_eq!((go(here.count(today.after(1))).await?, go(here.count_on_any([])).await?), (0, 0));
    assert_eq!(kind(go(here.add_on("cy", today.before(31))).await), ErrorKind::OutOfRange);
    let other = site(machines[1]).turnover_hour((hour + 1) % 24).build()?;
    assert_eq!(kind(go(other.add("cy")).await), ErrorKind::InvalidArgument);
    Ok(())
}
