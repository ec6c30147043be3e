use crate::support::{DAY, HOUR, SECOND, error_kind, open, seeded, store_with_clock};
use larder::{ErrorKind, ManualClock, Result, Store, Txn};
use larder_patterns::{Leaderboard, Period};
use larder_persist::simulation::SimulatedDisk;
use proptest::prelude::*;
use std::collections::BTreeMap;

fn arena(store: &Store) -> Result<Leaderboard> {
    Leaderboard::builder(store, "arena").build()
}

#[test]
fn a_day_that_daylight_saving_shortens_turns_over_at_its_local_hour() -> Result<()> {
    let (store, clock) = store_with_clock();
    let arena =
        Leaderboard::builder(&store, "arena").time_zone("Europe/Paris").turnover_hour(5).build()?;
    // To 05:00 in Paris on 29 March, the day before its clocks go forward.
    clock.advance(87 * DAY + 4 * HOUR);
    arena.incr("ann", 1)?;
    clock.advance(23 * HOUR - SECOND);
    arena.incr("ann", 2)?;
    clock.advance(SECOND);
    arena.incr("ann", 4)?;
    let board = |period, back| {
        let board = arena.previous(period, back).unwrap();
        format!("{} {}", board.label(), board.score("ann").unwrap().unwrap())
    };
    assert_eq!([board(Period::Day, 1), board(Period::Day, 0)], ["2025-03-29 3", "2025-03-30 4"]);
    assert_eq!([board(Period::Week, 0), board(Period::Month, 0)], ["2025-W13 7", "2025-03 7"]);
    Ok(())
}

fn ladder(store: &Store) -> Result<Leaderboard> {
    Leaderboard::builder(store, "ladder").periods([Period::Season]).build()
}

#[test]
fn seasons_survive_a_crash_and_a_rollback_and_never_expire() -> Result<()> {
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(1));
    let db = open(&disk, &clock);
    let cup = ladder(db.store())?;
    cup.submit("ann", 7)?;
    let unpaid = db.store().transact(|tx| {
        cup.within(tx).end_season(1)?;
        tx.counter("prizes").take(1)
    });
    assert_eq!((error_kind(unpaid), cup.season_number()?), (ErrorKind::Insufficient, 1));
    assert!(cup.end_season(1)?);
    db.sync().unwrap();
    let disk = disk.after_power_loss();
    clock.advance(1_000 * DAY);
    let db = open(&disk, &clock);
    let cup = ladder(db.store())?;
    assert_eq!((cup.season_number()?, cup.season(1)?.score("ann")?), (2, Some(7)));
    assert_eq!(db.store().string("larder:leaderboard:ladder:v1:seasons").get()?.unwrap(), "2:1");
    assert_eq!(db.store().board("larder:leaderboard:ladder:v1:season-1").len()?, 1);
    Ok(())
}

#[test]
fn threads_that_end_seasons_end_each_once_and_lose_no_point() -> Result<()> {
    let store = Store::new();
    let cup = ladder(&store)?;
    let play = || {
        let has_ended = |&season: &u64| {
            (0..5).for_each(|_| cup.incr("ann", 1).unwrap());
            cup.end_season(season).unwrap()
        };
        (1..=50).filter(has_ended).count()
    };
    let ended: usize = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(play)).map(|it| it.join().unwrap()).iter().sum()
    });
    assert_eq!((ended, cup.season_number()?), (50, 51));
    let points = (1..=51).map(|season| Ok(cup.season(season)?.score("ann")?.unwrap_or(0)));
    assert_eq!(points.sum::<Result<i64>>()?, 4 * 50 * 5);
    Ok(())
}

#[test]
fn by_default_a_hundred_seasons_are_kept() -> Result<()> {
    let store = Store::new();
    let cup = ladder(&store)?;
    for season in 1..=150 {
        cup.incr("ann", 1)?;
        cup.end_season(season)?;
    }
    assert_eq!((store.len(), cup.season(50)?.len()?, cup.season(51)?.len()?), (102, 0, 1));
    for foreign in ["", "0:0", "3:4", "+3:1", "3"] {
        store.string("larder:leaderboard:ladder:v1:seasons").set(foreign)?;
        assert_eq!(error_kind(cup.incr("ann", 1)), ErrorKind::Parse);
    }
    Ok(())
}

#[test]
fn an_archive_survives_a_crash_until_it_expires() -> Result<()> {
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(1));
    let daily =
        |store: &_| Leaderboard::builder(store, "arena").periods([Period::Day]).keep(DAY).build();
    let db = open(&disk, &clock);
    daily(db.store())?.submit("ann", 7)?;
    db.sync().unwrap();
    let db = open(&disk.after_power_loss(), &clock);
    clock.advance(2 * DAY - SECOND);
    assert_eq!(daily(db.store())?.previous(Period::Day, 1)?.score("ann")?, Some(7));
    clock.advance(SECOND);
    assert_eq!(db.store().scan("*").count(), 0);
    Ok(())
}

#[test]
fn a_score_that_overflows_on_one_board_changes_none() -> Result<()> {
    let (store, clock) = store_with_clock();
    let arena = arena(&store)?;
    arena.incr("ann", i64::MAX)?;
    clock.advance(DAY);
    assert_eq!(error_kind(arena.incr("ann", 1)), ErrorKind::Overflow);
    assert!(arena.current(Period::Day)?.is_empty()?);
    Ok(())
}

#[test]
fn readers_never_see_a_write_on_only_some_boards() -> Result<()> {
    let (store, _) = store_with_clock();
    let arena = arena(&store)?;
    std::thread::scope(|threads| {
        let writer = threads.spawn(|| (0..2_000).for_each(|turn| arena.incr(turn % 3, 1).unwrap()));
        while !writer.is_finished() {
            let top = |tx: &Txn<'_>, period| arena.within(tx).current(period)?.top(3);
            let (day, ever) =
                store.transact(|tx| Ok((top(tx, Period::Day)?, top(tx, Period::AllTime)?)))?;
            assert_eq!(day, ever);
            let view = arena.current(Period::Week)?.top_and_standing(3, 1)?;
            let own_row = view.top.iter().find(|row| row.member == "1");
            assert_eq!(
                own_row.map(|row| (row.score, row.place)),
                view.standing.map(|own| (own.score, own.place))
            );
        }
        Ok(())
    })
}

#[test]
fn boards_without_stored_settings_still_refuse_the_other_direction() -> Result<()> {
    let (store, _) = store_with_clock();
    store.board("larder:leaderboard:arena:v1:all-time").lowest_first().set("ann", 61)?;
    assert_eq!(error_kind(arena(&store)?.submit("ann", 99)), ErrorKind::InvalidArgument);
    assert!(Leaderboard::builder(&store, "arena").lowest_first().build()?.submit("ann", 59)?);
    Ok(())
}

#[test]
fn the_settings_last_as_long_as_the_last_board() -> Result<()> {
    let (store, clock) = store_with_clock();
    let daily = || Leaderboard::builder(&store, "arena").periods([Period::Day]).keep(DAY);
    let (ours, theirs) = (daily().build()?, daily().turnover_hour(5).build()?);
    for _ in 0..3 {
        ours.incr("ann", 1)?;
        clock.advance(DAY);
    }
    clock.advance(DAY - SECOND);
    assert_eq!(error_kind(theirs.incr("ann", 1)), ErrorKind::InvalidArgument);
    clock.advance(SECOND);
    theirs.incr("ann", 1)
}

#[test]
fn the_settings_of_an_emptied_leaderboard_go_with_its_earlier_boards() -> Result<()> {
    let (store, clock) = store_with_clock();
    let arena = Leaderboard::builder(&store, "arena").periods([Period::Day, Period::AllTime]);
    let arena = arena.keep(DAY).build()?;
    arena.incr("ann", 1)?;
    clock.advance(DAY);
    arena.remove("ann")?;
    assert_eq!(store.scan("*").count(), 2, "yesterday's board and the settings");
    clock.advance(2 * DAY);
    assert_eq!(store.scan("*").count(), 0);
    Ok(())
}

#[test]
fn a_bad_setting_is_named() -> Result<()> {
    let (store, _) = store_with_clock();
    let builder = || Leaderboard::builder(&store, "arena");
    for (builder, cause) in [
        (builder().time_zone("Mars/Olympus"), "Mars/Olympus"),
        (builder().turnover_hour(24), "hour"),
        (builder().periods([]), "periods"),
    ] {
        assert!(builder.build().unwrap_err().to_string().contains(cause));
    }
    assert_eq!(error_kind(arena(&store)?.previous(Period::AllTime, 1)), ErrorKind::InvalidArgument);
    assert_eq!(error_kind(arena(&store)?.previous(Period::Day, u32::MAX)), ErrorKind::OutOfRange);
    Ok(())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn boards_agree_with_a_log_of_scores(
        steps in prop::collection::vec((0..30_u32, 0..4_u8, -5..9_i64), 0..24),
    ) {
        let (store, clock) = store_with_clock();
        // In hours since Monday, 30 December.
        let (arena, mut now, mut log) = (arena(&store)?, 2 * 24, Vec::new());
        for (hours, player, points) in steps {
            now += hours;
            clock.advance(hours * HOUR);
            arena.incr(player, points)?;
            log.push((now, player.to_string(), points));
            for (period, length) in [(Period::Day, 24), (Period::Week, 7 * 24), (Period::AllTime, u32::MAX)] {
                let mut sums = BTreeMap::new();
                for (_, player, points) in log.iter().filter(|(time, ..)| time / length == now / length) {
                    *sums.entry(player.clone()).or_insert(0) += points;
                }
                let rows = arena.current(period)?.top(9)?;
                prop_assert!(rows.is_sorted_by_key(|row| -row.score));
                prop_assert_eq!(BTreeMap::from_iter(rows.iter().map(|row| (row.member.to_string(), row.score))), sums);
            }
        }
    }
}
