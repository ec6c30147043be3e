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
