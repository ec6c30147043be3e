//! The week up to today: streaks from a bitmap for each day, and unique players from HyperLogLogs.

use crate::crowd::Crowd;
use crate::players::{DAYS, ME, Player};
use anyhow::{Result, ensure};
use indicatif::HumanCount;
use larder::Store;

const TODAY: usize = DAYS - 1;
/// Five times a HyperLogLog's standard error.
const TOLERANCE: f64 = 0.04;

pub(crate) fn play(store: &Store, players: &[Player], crowd: &mut Crowd) -> Result<()> {
    let visits: Vec<(u64, usize)> = players
        .iter()
        .flat_map(|player| {
            (0..DAYS).filter(|&day| player.came_by_day[day]).map(|day| (player.id, day))
        })
        .collect();
    streaks(store, players, &visits, crowd)?;
    unique_players(store, players, &visits, crowd)
}

fn streaks(
    store: &Store,
    players: &[Player],
    visits: &[(u64, usize)],
    crowd: &mut Crowd,
) -> Result<()> {
    println!("\nCheck-in streaks");
    crowd.each("check in", visits, |&(id, day)| store.bitmap(("came", day)).set(id, true))?;

    for days in [2, 4, DAYS] {
        let earlier = (DAYS - days..TODAY).map(|day| ("came", day));
        let count = store.bitmap(("came", TODAY)).count_and(earlier)?;
        let right = players.iter().filter(|player| streak(player) >= days).count();
        ensure!(count == right as u64, "{count} players have a streak of {days}, not {right}");
        println!("  {} players came on each of the last {days} days.", HumanCount(count));
    }

    let mut mine = 0;
    while mine < DAYS && store.bitmap(("came", TODAY - mine)).get(players[ME].id)? {
        mine += 1;
    }
    ensure!(mine == streak(&players[ME]), "my streak is not {mine}");
    println!("  My streak is {mine}.");
    Ok(())
}

fn streak(player: &Player) -> usize {
    player.came_by_day.iter().rev().take_while(|&&came| came).count()
}

fn unique_players(
    store: &Store,
    players: &[Player],
    visits: &[(u64, usize)],
    crowd: &mut Crowd,
) -> Result<()> {
    println!("\nUnique players");
    crowd.each("count a visitor", visits, |&(id, day)| store.hll(("visitors", day)).add(id))?;

    for (period, days) in [("yesterday", TODAY - 1..TODAY), ("this week", 0..DAYS)] {
        let visitors = store.hll(("visitors", period));
        visitors.merge_from(days.clone().map(|day| ("visitors", day)))?;
        let estimate = visitors.count()?;
        let came = |player: &&Player| player.came_by_day[days.clone()].contains(&true);
        let exact = players.iter().filter(came).count() as u64;
        // In a tiny crowd, two players who share a register already exceed the tolerance.
        let close = estimate.abs_diff(exact) as f64 <= 1.0 + exact as f64 * TOLERANCE;
        ensure!(close, "{estimate} is too far from the {exact} players who came {period}");
        println!("  About {} came {period}; exactly {}.", HumanCount(estimate), HumanCount(exact));
    }
    Ok(())
}
