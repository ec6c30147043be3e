//! A leaderboard: the top ten, my rank and my neighbours.

use crate::crowd::Crowd;
use crate::players::{MATCHES, ME, Player};
use anyhow::{Context, Result, ensure};
use indicatif::HumanCount;
use larder::{Row, Store};

const NEIGHBOURS: usize = 2;

pub(crate) fn play(store: &Store, players: &[Player], crowd: &mut Crowd) -> Result<()> {
    println!("\nLeaderboard");
    let board = store.board("arena");
    let is_resumed = !board.is_empty()?;
    for round in 0..MATCHES {
        crowd.each("score a match", players, |player| {
            if is_resumed && board.score(player.id)? >= Some(points(player, round + 1)) {
                return Ok(());
            }
            board.incr(player.id, player.points_by_match[round].into()).map(drop)
        })?;
    }

    let expected = Ranking::of(players);
    let places = crowd.each("ask for my rank", players, |player| {
        Ok(board.standing(player.id)?.map(|standing| standing.place))
    })?;
    for (player, place) in players.iter().zip(places) {
        let right = expected.place_of(total(player));
        ensure!(place == Some(right), "player {} is placed {place:?}, not {right}", player.id);
    }

    println!("  The top ten:");
    expected.check_and_print(&board.top(10)?, 0..10)?;
    let me = board.standing(ME)?.context("I am not on the board")?;
    println!("  I am in place {}, between:", HumanCount(me.place as u64));

    let around_me = me.rank.saturating_sub(NEIGHBOURS)..me.rank + NEIGHBOURS + 1;
    expected.check_and_print(&board.around(ME, NEIGHBOURS)?, around_me)
}

fn total(player: &Player) -> i64 {
    points(player, MATCHES)
}

fn points(player: &Player, matches: usize) -> i64 {
    player.points_by_match.into_iter().take(matches).map(i64::from).sum()
}

/// The right answers, by sorting. It leaves ties unordered, since the threads' race decides them.
struct Ranking<'a> {
    players: &'a [Player<'a>],
    descending_scores: Vec<i64>,
}

impl<'a> Ranking<'a> {
    fn of(players: &'a [Player]) -> Self {
        let mut descending_scores: Vec<_> = players.iter().map(total).collect();
        descending_scores.sort_unstable_by(|a, b| b.cmp(a));
        Self { players, descending_scores }
    }

    fn place_of(&self, score: i64) -> usize {
        1 + self.descending_scores.partition_point(|&better| better > score)
    }

    fn check_and_print(&self, rows: &[Row], ranks: std::ops::Range<usize>) -> Result<()> {
        let scores = self.descending_scores.iter().copied().take(ranks.end).skip(ranks.start);
        ensure!(rows.iter().map(|row| row.score).eq(scores), "ranks {ranks:?} hold {rows:?}");
        for row in rows {
            let player = crate::players::named(self.players, &row.member)?;
            let right = (total(player), self.place_of(row.score));
            ensure!((row.score, row.place) == right, "{row:?} should have {right:?}");
            println!(
                "  {:>10}. player {:<9}{:>10} points  {}",
                HumanCount(row.place as u64).to_string(),
                player.id,
                HumanCount(row.score as u64).to_string(),
                player.city.name,
            );
        }
        Ok(())
    }
}
