use crate::support::{SECOND, abort, error_kind, received, store_with_clock};
use larder::journal::{Image, Loader};
use larder::{BoardOptions, ErrorKind, Kind, NotificationClass, Notifications, Result, Row, Store};

/// Each row as "place member".
fn shown(rows: Vec<Row>) -> String {
    rows.iter().map(|row| format!("{} {}", row.place, row.member)).collect::<Vec<_>>().join(", ")
}

#[test]
fn scores_are_exact_to_the_ends_of_their_range() -> Result<()> {
    let store = Store::new();
    let scores = [("a", i64::MAX), ("b", i64::MAX - 1), ("c", i64::MIN + 1), ("d", i64::MIN)];
    let (high, low) = (store.board("high"), store.board("low").lowest_first());
    high.set_many(scores)?;
    low.set_many(scores)?;
    assert_eq!(shown(high.top(usize::MAX)?), "1 a, 2 b, 3 c, 4 d");
    assert_eq!(shown(low.around("b", usize::MAX)?), "1 d, 2 c, 3 b, 4 a");
    assert_eq!(error_kind(high.incr("a", 1)), ErrorKind::Overflow);
    assert_eq!(error_kind(low.incr("d", -1)), ErrorKind::Overflow);
    assert_eq!((high.score("a")?, low.score("d")?), (Some(i64::MAX), Some(i64::MIN)));
    assert_eq!(high.page(usize::MAX, usize::MAX)?, []);
    Ok(())
}

#[test]
fn a_tie_goes_to_whoever_reached_the_score_first() -> Result<()> {
    let store = Store::new();
    let board = store.board("b");
    board.set_many([("amy", 5), ("zed", 9), ("kit", 9), ("bo", 1)])?;
    board.incr("amy", 4)?;
    board.set("zed", 9)?;
    board.incr("kit", 0)?;
    assert_eq!(shown(board.top(9)?), "1 zed, 1 kit, 1 amy, 4 bo");
    assert_eq!(shown(board.page(1, 2)?), "1 amy, 4 bo");
    assert_eq!(shown(board.among(["bo", "nobody", "amy", "bo"])?), "1 amy, 2 bo");
    let [amy, bo] = [board.standing("amy")?.unwrap(), board.standing("bo")?.unwrap()];
    assert_eq!((amy.rank, amy.place, amy.total, amy.percentile), (2, 1, 4, 100.0));
    assert_eq!(bo.percentile, 25.0);
    Ok(())
}

#[test]
fn a_board_keeps_the_rules_that_it_was_created_with() -> Result<()> {
    let store = Store::new();
    store.board("laps").lowest_first().set("ann", 61)?;
    assert!(store.board("laps").submit("bo", 59)?);
    assert_eq!(shown(store.board("laps").top(2)?), "1 bo, 2 ann");

    store.board("arena").set("ann", 1)?;
    let upside_down = store.board("arena").lowest_first();
    assert_eq!(error_kind(upside_down.set("bo", 2)), ErrorKind::InvalidArgument);
    assert_eq!(error_kind(upside_down.top(1)), ErrorKind::InvalidArgument);
    for key in ["arena", "new"] {
        let with_subscore = store.board(key).set_with("bo", 2, BoardOptions::new().subscore(1));
        assert_eq!(error_kind(with_subscore), ErrorKind::InvalidArgument);
    }
    assert_eq!((store.board("arena").len()?, store.key("new").exists()?), (1, false));
    Ok(())
}

#[test]
fn a_board_is_not_a_sorted_set() -> Result<()> {
    let store = Store::new();
    store.board("b").set("ann", 1)?;
    store.zset("z").add("ann", 1.0)?;
    assert_eq!(store.key("b").kind()?, Some(Kind::Board));
    assert_eq!(error_kind(store.zset("b").len()), ErrorKind::WrongType);
    assert_eq!(error_kind(store.board("z").incr("ann", 1)), ErrorKind::WrongType);
    Ok(())
}

#[test]
fn a_capped_board_says_who_made_the_cut() -> Result<()> {
    let store = Store::new();
    let board = store.board("b").capped(2).into_owned();
    assert_eq!(board.set_many([("a", 1), ("b", 2), ("c", 3)])?, 2);
    assert!(!board.submit("late", 2)?);
    assert!(board.submit("new", 4)?);
    assert_eq!(shown(board.top(9)?), "1 new, 2 c");
    assert_eq!(board.truncate(0)?, 2);
    assert!(board.is_empty()?);
    Ok(())
}

#[test]
fn a_cap_holds_for_every_handle_until_a_write_names_another() -> Result<()> {
    let store = Store::new();
    let podium = store.board("podium");
    podium.clone().capped(3).set("ann", 1)?;
    podium.set_many((0..10).map(|player| (player, 5)))?;
    assert_eq!((podium.len()?, podium.cap()?), (3, Some(3)));

    let undone = store.transact(|tx| {
        tx.board("podium").capped(1).set("bo", 9)?;
        tx.counter("gold").take(1)
    });
    assert_eq!(
        (error_kind(undone), podium.len()?, podium.cap()?),
        (ErrorKind::Insufficient, 3, Some(3))
    );

    podium.clone().capped(2).set("bo", 9)?;
    assert_eq!((shown(podium.top(9)?), podium.cap()?), ("1 bo, 2 0".into(), Some(2)));
    podium.clone().capped(usize::MAX).set("cy", 0)?;
    assert_eq!((podium.len()?, podium.cap()?), (3, None));
    Ok(())
}

#[test]
fn settings_outlast_the_last_member_but_not_the_key() -> Result<()> {
    let (store, clock) = store_with_clock();
    let laps = store.board("laps");
    laps.clone().lowest_first().capped(2).set("cheat", 1)?;
    laps.remove("cheat")?;
    assert_eq!(laps.read(|board| board.len())?, None);
    laps.set_with("guest", 1, SECOND)?;
    clock.advance(SECOND);
    assert_eq!((laps.exists()?, laps.len()?, laps.cap()?), (true, 0, Some(2)));
    laps.submit("ann", 61)?;
    laps.submit("ann", 99)?;
    assert_eq!(laps.score("ann")?, Some(61));
    assert_eq!(error_kind(laps.clone().highest_first().len()), ErrorKind::InvalidArgument);

    laps.expire(SECOND)?;
    clock.advance(SECOND);
    laps.clone().highest_first().set("ann", 61)?;
    assert_eq!(laps.cap()?, None);
    laps.remove("ann")?;
    assert!(store.is_empty());
    store.check_invariants();
    Ok(())
}

#[test]
fn a_call_that_writes_no_score_creates_no_board() -> Result<()> {
    let store = Store::new();
    let laps = store.board("laps").lowest_first().capped(2);
    assert_eq!((laps.truncate(1)?, laps.set_many([("ann", 1); 0])?), (0, 0));
    assert!(laps.set_with("ann", 1, BoardOptions::new().subscore(1)).is_err());
    assert!(laps.capped(0).incr("ann", 1).is_err());
    assert!(store.is_empty());
    Ok(())
}

#[test]
fn points_that_a_full_board_would_drop_are_refused() -> Result<()> {
    let store = Store::new();
    let board = store.board("top").capped(2);
    board.set_many([("ann", 100), ("bo", 90)])?;
    for points in [50, 90] {
        assert_eq!(error_kind(board.incr("cy", points)), ErrorKind::OutOfRange);
    }
    assert_eq!(error_kind(board.clone().capped(1).incr("ann", -20)), ErrorKind::OutOfRange);
    assert_eq!(error_kind(board.clone().capped(1).incr("bo", 5)), ErrorKind::OutOfRange);
    assert_eq!((shown(board.top(9)?), board.cap()?), ("1 ann, 2 bo".into(), Some(2)));
    assert_eq!((board.incr("bo", -80)?, board.incr("cy", 11)?), (10, 11));
    assert_eq!(shown(board.top(9)?), "1 ann, 2 cy");
    Ok(())
}

#[test]
fn members_that_have_expired_keep_no_points_off_a_capped_board() -> Result<()> {
    let (store, clock) = store_with_clock();
    let board = store.board("top");
    board.set_many([("bo", 9), ("cy", 1)])?;
    board.set_many((0..30).map(|member| (member, 100)))?;
    (0..30).try_for_each(|member| board.expire_member(member, SECOND).map(drop))?;
    clock.advance(SECOND);
    assert_eq!(board.clone().capped(2).incr("ann", 5)?, 5);
    assert_eq!(shown(board.top(9)?), "1 bo, 2 ann");
    Ok(())
}

#[test]
fn a_write_of_no_scores_still_gives_a_board_its_cap() -> Result<()> {
    let (store, _) = store_with_clock();
    let board = store.board("top");
    board.set_many([("ann", 2), ("bo", 1)])?;
    board.clone().capped(1).set_many([("", 0); 0])?;
    assert_eq!((shown(board.top(9)?), board.cap()?), ("1 ann".into(), Some(1)));
    Ok(())
}

#[test]
fn a_stored_board_may_have_every_setting_and_no_unknown_one() -> anyhow::Result<()> {
    let ((store, _), mut image) = (store_with_clock(), Vec::new());
    store.board("laps").lowest_first().capped(2).set("ann", 61)?;
    Image::take(&store, || {})
        .write(&mut |piece| std::io::Write::write_all(&mut image, piece.bytes))?;
    let load = |image: &[u8]| {
        let loader = Loader::new(Store::builder().stripes(1));
        loader.apply_whole(image.into()).ok().map(|_| loader.finish(None).digest())
    };
    assert_eq!(load(&image), Some(store.digest()));
    let settings = image.windows(5).position(|bytes| bytes == b"laps\x03").unwrap() + 4;
    image[settings] |= 4;
    assert_eq!(load(&image), None);
    Ok(())
}

#[test]
fn each_write_has_its_name_in_a_notification() -> Result<()> {
    let (store, _) = store_with_clock();
    let _notifier = store.notify(Notifications::new([NotificationClass::Module]).by_key("key:"));
    let (board, heard) = (store.board("top"), store.subscribe("key:top"));
    board.set("ann", 1)?;
    board.submit("bo", 2)?;
    board.incr("ann", 5)?;
    board.truncate(1)?;
    let names = Vec::from_iter(received(&heard).into_iter().map(|message| message.payload));
    assert_eq!(names, ["board.set", "board.submit", "board.incrby", "board.rem"]);
    Ok(())
}

#[test]
fn digests_see_the_order_of_ties_but_not_how_it_came_about() -> Result<()> {
    let digest = |writes: &[(&str, i64)]| {
        let (store, _) = store_with_clock();
        store.board("b").set_many(writes.iter().copied()).map(|_| store.digest())
    };
    assert_eq!(digest(&[("a", 1), ("b", 1)])?, digest(&[("b", 0), ("a", 1), ("b", 1)])?);
    assert_ne!(digest(&[("a", 1), ("b", 1)])?, digest(&[("b", 1), ("a", 1)])?);
    Ok(())
}

#[test]
fn iterating_meets_each_member_once_while_scores_change() -> Result<()> {
    let store = Store::new();
    let board = store.board("b");
    board.set_many((0..2_000).map(|id| (id, 7)))?;
    for entry in board.iter() {
        let (member, score) = entry?;
        board.set(member, score + 1)?;
    }
    let last = board.read(|board| (board.top(1)[0].score, board.range(1_999..)[0].place))?;
    assert_eq!(last, Some((8, 1)));
    Ok(())
}

fn places(rows: Vec<Row>) -> Vec<usize> {
    rows.iter().map(|row| row.place).collect()
}

#[test]
fn dense_places_skip_nothing_and_leave_the_percentile_alone() -> Result<()> {
    let (store, clock) = store_with_clock();
    let (plain, dense) = (store.board("b"), store.board("b").dense_places());
    plain.set_many([("ann", 9), ("bo", 9), ("cy", 5), ("di", 5), ("ed", 1)])?;
    plain.set_with("guest", 7, SECOND)?;
    assert_eq!(places(dense.top(9)?), [1, 1, 2, 3, 3, 4]);
    clock.advance(SECOND);
    assert_eq!(places(dense.range(3..)?), [2, 3]);
    assert_eq!(places(dense.among(["ed", "cy", "di"])?), [1, 1, 2]);
    assert_eq!(places(plain.top(9)?), [1, 1, 3, 3, 5]);
    let [plain, dense] = [plain, dense].map(|board| board.standing("ed").unwrap().unwrap());
    assert_eq!((plain.place, dense.place, dense.percentile), (5, 3, plain.percentile));
    Ok(())
}

#[test]
fn a_range_of_scores_goes_upwards_whichever_leads() -> Result<()> {
    use std::ops::Bound::{Excluded, Unbounded};
    let store = Store::new();
    for (board, best) in [(store.board("high"), i64::MAX), (store.board("low").lowest_first(), 0)] {
        board.set_many([("min", i64::MIN), ("a", 0), ("b", 0), ("c", 7), ("max", i64::MAX)])?;
        assert_eq!([board.count_by_score(0..7)?, board.count_by_score(0..=7)?], [2, 3]);
        assert_eq!([board.count_by_score(..)?, board.count_by_score(..i64::MIN)?], [5, 0]);
        assert_eq!(board.count_by_score((Excluded(i64::MAX), Unbounded))?, 0);
        assert_eq!(board.range_by_score(0.., 1)?[0].score, best);
        assert_eq!(board.range_by_score(0..=0, usize::MAX)?.len(), 2);
    }
    Ok(())
}

#[test]
fn dense_places_of_a_big_board_survive_a_rollback_a_fork_and_a_restart() -> anyhow::Result<()> {
    let dir = tempfile::tempdir()?;
    let db = larder_persist::Durable::open(&dir)?;
    // Each score has ten members, and each of its subscores five.
    let fill = |key: &str| {
        (0..1_000).try_for_each(|member: i64| {
            db.store().board((key, "plain")).set(member, -member / 10)?;
            let subscore = BoardOptions::new().subscore(-member / 5);
            let board = db.store().board((key, "sub")).ties_by_subscore();
            board.set_with(member, -member / 10, subscore).map(drop)
        })
    };
    let assert_places = |store: &Store| {
        store.check_invariants();
        for key in ["saved", "logged"] {
            let place = |rule| {
                store.board((key, rule)).dense_places().standing(999).unwrap().unwrap().place
            };
            assert_eq!(["plain", "sub"].map(place), [100, 200]);
        }
    };
    fill("saved")?;
    db.snapshot()?;
    fill("logged")?;
    let fork = db.store().fork();
    let emptied = db.store().transact(|tx| {
        tx.board("saved:plain").truncate(1)?;
        tx.board("saved:sub").truncate(1)?;
        abort::<()>()
    });
    assert!(emptied.is_err());
    assert_places(db.store());
    assert_places(&fork);
    db.close()?;
    assert_places(larder_persist::Durable::open(&dir)?.store());
    Ok(())
}
