//! Leaderboards, which Redis does not have.

use super::string::OVERFLOW;
use crate::failure::{Outcome, Reword, SYNTAX};
use crate::number::parse_integer;
use crate::table::Args;
use crate::{Command, Reply};
use larder::{Board, BoardOptions, ErrorKind, Row, Scope};
use std::ops::Bound;

pub(super) const ROWS: &[Command] = commands! { "board":
    "BOARD.SET" -4 [Write] One, direct(set) "key member score [LOWESTFIRST] [SUBSCORE subscore]" "Sets a member's score, and says whether it is new." "Board::set_with";
    "BOARD.SUBMIT" -4 [Write] One, direct(submit) "key member score [LOWESTFIRST] [SUBSCORE subscore]" "Keeps a member's better score, and says whether that is the new one." "Board::submit_with";
    "BOARD.INCRBY" 4 [Write] One, direct(incr) "key member increment" "Adds to a member's score." "Board::incr";
    "BOARD.REM" -3 [Write] One, direct(remove) "key member [member ...]" "Removes members." "Board::remove_many";
    "BOARD.CARD" 2 [Read] One, direct(len) "key" "Counts the members." "Board::len";
    "BOARD.SCORE" 3 [Read] One, direct(score) "key member" "Gives a member's score." "Board::score";
    "BOARD.STANDING" -3 [Read] One, direct(standing) "key member [DENSE]" "Gives a member's score, rank, place and percentile." "Board::standing";
    "BOARD.TOP" -3 [Read; Part] One, direct(top) "key count [offset] [DENSE]" "Gives the place, name and score of the best members." "Board::top Board::range";
    "BOARD.AROUND" -4 [Read; Part] One, direct(around) "key member count [DENSE]" "Gives a member's row, with count rows above and below." "Board::around";
    "BOARD.COUNT" 4 [Read] One, direct(count_by_score) "key min max" "Counts members by score. A bound is an integer, one after `(` to leave it out, `-inf` or `+inf`." "Board::count_by_score";
    "BOARD.RANGEBYSCORE" -5 [Read; Part] One, direct(range_by_score) "key min max count [DENSE]" "Gives the rows of the best members with these scores. With `DENSE`, no place is skipped after a tie." "Board::range_by_score Board::dense_places";
};

/// Reads the rules of the board, which must be its own unless the write creates it.
fn rules<'a, S: Scope>(
    mut board: Board<'a, S>,
    mut args: Args<'_>,
) -> Outcome<(Board<'a, S>, BoardOptions)> {
    let mut options = BoardOptions::new();
    while let Some(keyword) = args.keyword() {
        match &*keyword {
            b"LOWESTFIRST" => board = board.lowest_first(),
            b"SUBSCORE" => {
                (board, options) = (board.ties_by_subscore(), options.subscore(args.integer()?))
            }
            _ => return Err(SYNTAX),
        }
    }
    Ok((board, options))
}

/// Reads the last option, which says how places are numbered.
fn places<'a, S: Scope>(board: Board<'a, S>, mut args: Args<'_>) -> Outcome<Board<'a, S>> {
    let board = if args.accept("DENSE") { board.dense_places() } else { board };
    args.end().map(|()| board)
}

/// Reads `min` and `max`, which are written as for `ZCOUNT` but are exact.
fn scores(args: &mut Args<'_>) -> Outcome<(Bound<i64>, Bound<i64>)> {
    let bound = |text: &[u8], outermost: i64| {
        let number = text.strip_prefix(b"(").unwrap_or(text);
        let infinity = match &number.to_ascii_lowercase()[..] {
            b"-inf" => i64::MIN,
            b"+inf" | b"inf" => i64::MAX,
            _ if number.len() < text.len() => return parse_integer(number).map(Bound::Excluded),
            _ => return parse_integer(number).map(Bound::Included),
        };
        Some(if infinity == outermost { Bound::Unbounded } else { Bound::Excluded(infinity) })
    };
    let (min, max) = (bound(args.bytes()?, i64::MIN), bound(args.bytes()?, i64::MAX));
    min.zip(max).ok_or("ERR min or max is not an integer".into())
}

fn rows(rows: Vec<Row>) -> Reply {
    Reply::array(rows.into_iter().map(|row| {
        let cells = [Reply::from(row.place), row.member.into(), row.score.into()];
        Reply::array(cells.into_iter().chain(row.subscore.map(Reply::from)))
    }))
}

fn set(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (key, member, score) = (args.bytes()?, args.bytes()?, args.integer()?);
    let (board, options) = rules(db.board(key), args)?;
    Ok(board.set_with(member, score, options)?.into())
}

fn submit(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (key, member, score) = (args.bytes()?, args.bytes()?, args.integer()?);
    let (board, options) = rules(db.board(key), args)?;
    Ok(board.submit_with(member, score, options)?.into())
}

fn incr(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let score = db.board(args.bytes()?).incr(args.bytes()?, args.integer()?);
    Ok(score.on(ErrorKind::Overflow, OVERFLOW)?.into())
}

fn remove(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.board(args.bytes()?).remove_many(args.rest())?.into())
}

fn len(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.board(args.bytes()?).len()?.into())
}

fn score(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.board(args.bytes()?).score(args.bytes()?)?.into())
}

fn standing(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (board, member) = (db.board(args.bytes()?), args.bytes()?);
    let Some(standing) = places(board, args)?.standing(member)? else {
        return Ok(Reply::Nil);
    };
    Ok(Reply::map([
        ("score", Reply::from(standing.score)),
        ("subscore", standing.subscore.into()),
        ("rank", standing.rank.into()),
        ("place", standing.place.into()),
        ("total", standing.total.into()),
        ("percentile", standing.percentile.into()),
    ]))
}

fn top(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (board, count) = (db.board(args.bytes()?), args.count()?);
    let has_offset = !args.is_empty() && !{ args }.accept("DENSE");
    let offset = if has_offset { args.count()? } else { 0 };
    Ok(rows(places(board, args)?.range(offset..offset.saturating_add(count))?))
}

fn around(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (board, member, count) = (db.board(args.bytes()?), args.bytes()?, args.count()?);
    Ok(rows(places(board, args)?.around(member, count)?))
}

fn count_by_score(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.board(args.bytes()?).count_by_score(scores(&mut args)?)?.into())
}

fn range_by_score(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let (board, scores, count) = (db.board(args.bytes()?), scores(&mut args)?, args.count()?);
    Ok(rows(places(board, args)?.range_by_score(scores, count)?))
}
