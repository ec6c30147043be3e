//! Leaderboards, which Redis does not have.

use super::string::OVERFLOW;
use crate::args::Args;
use crate::failure::{Outcome, Reword, SYNTAX};
use crate::{Command, Reply};
use larder::{Board, BoardOptions, ErrorKind, Row, Scope};

pub(super) const ROWS: &[Command] = commands! { "board":
    "BOARD.SET" -4 [Write] One, direct(set) "key member score [LOWESTFIRST] [SUBSCORE subscore]" "Sets a member's score, and says whether it joined." "Board::set_with";
    "BOARD.SUBMIT" -4 [Write] One, direct(submit) "key member score [LOWESTFIRST] [SUBSCORE subscore]" "Keeps a member's better score, and says whether that is the new one." "Board::submit_with";
    "BOARD.INCRBY" 4 [Write] One, direct(incr) "key member increment" "Adds to a member's score." "Board::incr";
    "BOARD.REM" -3 [Write] One, direct(remove) "key member [member ...]" "Removes members." "Board::remove_many";
    "BOARD.CARD" 2 [Read] One, direct(len) "key" "Counts the members." "Board::len";
    "BOARD.SCORE" 3 [Read] One, direct(score) "key member" "Gives a member's score." "Board::score";
    "BOARD.STANDING" 3 [Read] One, direct(standing) "key member" "Gives a member's score, rank, place and percentile." "Board::standing";
    "BOARD.TOP" -3 [Read] One, direct(top) "key count [offset]" "Gives the place, name and score of the best members." "Board::top Board::range";
    "BOARD.AROUND" 4 [Read] One, direct(around) "key member count" "Gives a member's row, with count rows above and below." "Board::around";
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
    let Some(standing) = db.board(args.bytes()?).standing(args.bytes()?)? else {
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
    let offset = args.last(Args::count)?.unwrap_or(0);
    Ok(rows(board.range(offset..offset.saturating_add(count))?))
}

fn around(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(rows(db.board(args.bytes()?).around(args.bytes()?, args.count()?)?))
}
