use crate::model::{Model, check_against};
use crate::support::{SECOND, error_kind, store_with_clock};
use larder::{
    Blob, Board, BoardOptions, ErrorKind, Kind, Result, Row, Scope, Store, Timestamp, ToBytes,
};
use proptest::prelude::*;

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

#[derive(Clone, Debug)]
enum Op {
    Set { id: u16, score: i64, subscore: i64, expires: bool },
    Submit { id: u16, score: i64, subscore: i64 },
    SetMany(Vec<(u16, i64)>),
    Incr(u16, i64),
    Remove(u16),
    Truncate(usize),
    Read(u16, usize),
}

#[derive(Clone)]
struct Player {
    member: Blob,
    result: (i64, i64),
    deadline: Option<Timestamp>,
}

/// The players in order, best first. At most `CAP` stay.
#[derive(Clone, Default)]
struct Players<const LOWEST_FIRST: bool, const BY_SUBSCORE: bool, const CAP: usize>(Vec<Player>);

impl<const LOWEST_FIRST: bool, const BY_SUBSCORE: bool, const CAP: usize>
    Players<LOWEST_FIRST, BY_SUBSCORE, CAP>
{
    fn board<S: Scope>(db: &S) -> Board<'_, S> {
        let board = db.board("b").capped(CAP);
        let board = if LOWEST_FIRST { board.lowest_first() } else { board };
        if BY_SUBSCORE { board.ties_by_subscore() } else { board }
    }

    fn beats(one: (i64, i64), other: (i64, i64)) -> bool {
        if LOWEST_FIRST { one < other } else { one > other }
    }

    fn rank(&self, id: u16) -> Option<usize> {
        self.0.iter().position(|player| player.member == id.to_blob())
    }

    fn put(&mut self, id: u16, result: (i64, i64), deadline: Option<Timestamp>) {
        let new = Player { member: id.to_blob(), result, deadline };
        match self.rank(id) {
            Some(rank) if self.0[rank].result == result => return self.0[rank] = new,
            Some(rank) => _ = self.0.remove(rank),
            None => {}
        }
        let stays_ahead = |other: &Player| match other.result == result {
            true => !BY_SUBSCORE || other.member < new.member,
            false => Self::beats(other.result, result),
        };
        self.0.insert(self.0.partition_point(stays_ahead), new);
    }

    fn assert_rows(&self, rows: &[Row], ranks: std::ops::Range<usize>) {
        assert!(rows.iter().map(|row| row.rank).eq(ranks));
        for row in rows {
            let Player { member, result, .. } = &self.0[row.rank];
            let place = 1 + self.0.partition_point(|other| Self::beats(other.result, *result));
            assert_eq!((&row.member, row.score, row.place), (member, result.0, place));
            assert_eq!(row.subscore, BY_SUBSCORE.then_some(result.1));
        }
    }

    fn run(&mut self, op: &Op, db: &impl Scope) -> Result<()> {
        let board = Self::board(db);
        let with = |subscore| match BY_SUBSCORE {
            true => (BoardOptions::new().subscore(subscore), subscore),
            false => (BoardOptions::new(), 0),
        };
        let made_the_cut = |players: &Self, id| players.rank(id).is_some_and(|rank| rank < CAP);
        match *op {
            Op::Set { id, score, subscore, expires } => {
                let ((options, subscore), is_new) = (with(subscore), self.rank(id).is_none());
                self.put(id, (score, subscore), expires.then(|| db.now() + SECOND));
                let options = if expires { options.expiry(SECOND) } else { options };
                assert_eq!(board.set_with(id, score, options)?, is_new && made_the_cut(self, id));
            }
            Op::Submit { id, score, subscore } => {
                let (options, subscore) = with(subscore);
                let better = self
                    .rank(id)
                    .is_none_or(|rank| Self::beats((score, subscore), self.0[rank].result));
                if better {
                    self.put(id, (score, subscore), None);
                }
                assert_eq!(
                    board.submit_with(id, score, options)?,
                    better && made_the_cut(self, id)
                );
            }
            Op::SetMany(ref scores) => {
                scores.iter().for_each(|&(id, score)| self.put(id, (score, 0), None));
                board.set_many(scores.iter().copied())?;
            }
            Op::Incr(id, delta) => {
                let old = self.rank(id).map(|rank| (self.0[rank].result, self.0[rank].deadline));
                let ((score, subscore), deadline) = old.unwrap_or_default();
                self.put(id, (score + delta, subscore), deadline);
                assert_eq!(board.incr(id, delta)?, score + delta);
            }
            Op::Remove(id) => assert_eq!(
                board.remove(id)?,
                self.rank(id).map(|rank| self.0.remove(rank)).is_some()
            ),
            Op::Truncate(len) => {
                assert_eq!(board.truncate(len)?, self.0.split_off(len.min(self.0.len())).len());
            }
            Op::Read(id, each_side) => {
                let (rank, rows) = (self.rank(id), board.around(id, each_side)?);
                let around = |rank: usize| {
                    rank.saturating_sub(each_side)..self.0.len().min(rank + each_side + 1)
                };
                self.assert_rows(&rows, rank.map_or(0..0, around));
                let own = rows.iter().find(|row| Some(row.rank) == rank);
                let standing = board.standing(id)?.map(|standing| (standing.rank, standing.place));
                assert_eq!(standing, own.map(|row| (row.rank, row.place)));
            }
        }
        self.0.truncate(CAP);
        self.assert_rows(&board.range(..)?, 0..self.0.len());
        Ok(())
    }
}

impl<const LOWEST_FIRST: bool, const BY_SUBSCORE: bool, const CAP: usize> Model
    for Players<LOWEST_FIRST, BY_SUBSCORE, CAP>
{
    type Op = Op;

    fn check(&mut self, op: &Op, db: &impl Scope) {
        self.run(op, db).unwrap();
    }

    fn expire(&mut self, now: Timestamp) {
        self.0.retain(|player| player.deadline.is_none_or(|deadline| deadline > now));
    }
}

fn op(members: u16) -> impl Strategy<Value = Op> {
    let (id, score, count) = (|| 0..members, || -2..3_i64, || 0..usize::from(members));
    prop_oneof![
        3 => (id(), score(), score(), any::<bool>())
            .prop_map(|(id, score, subscore, expires)| Op::Set { id, score, subscore, expires }),
        3 => (id(), score(), score()).prop_map(|(id, score, subscore)| Op::Submit { id, score, subscore }),
        2 => prop::collection::vec((id(), score()), count()).prop_map(Op::SetMany),
        3 => (id(), score()).prop_map(|(id, delta)| Op::Incr(id, delta)),
        2 => id().prop_map(Op::Remove),
        1 => count().prop_map(Op::Truncate),
        3 => (id(), 0..4_usize).prop_map(|(id, each_side)| Op::Read(id, each_side)),
    ]
}

#[test]
fn a_board_with_ties_by_arrival_agrees_with_the_model() {
    check_against::<Players<false, false, 99>>(32, 40, op(8));
    check_against::<Players<true, false, 200>>(6, 40, op(300));
}

#[test]
fn a_board_with_ties_by_subscore_agrees_with_the_model() {
    check_against::<Players<true, true, 5>>(32, 40, op(8));
    check_against::<Players<false, true, 999>>(6, 40, op(300));
}
