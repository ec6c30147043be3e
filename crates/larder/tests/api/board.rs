use crate::support::{error_kind, store_with_clock};
use larder::{BoardOptions, ErrorKind, Kind, Result, Row, Store};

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
    assert!(!board.exists()?);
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
