//! A second of live play at 60 frames a second: upkeep within a budget, matchmaking by a wait, and
//! a chat channel.

use crate::players::Player;
use anyhow::{Context, Result, ensure};
use indicatif::HumanCount;
use larder::{ErrorKind, Maintenance, Store, Subscription};
use std::thread;
use std::time::{Duration, Instant};

const FRAMES: usize = 60;
const FRAME: Duration = Duration::from_nanos(1_000_000_000 / FRAMES as u64);
const UPKEEP_BUDGET: Duration = Duration::from_micros(500);
const ARRIVALS_A_FRAME: usize = 200;
const SHIELD: Duration = Duration::from_millis(100);
const TEAM: usize = 4;

pub(crate) fn play(players: &[Player]) -> Result<()> {
    println!("\nLive play");
    let players = &players[..players.len().min(FRAMES * ARRIVALS_A_FRAME)];
    // This store runs on real time, and does its upkeep only when the loop gives it a turn.
    let store = Store::builder().maintenance(Maintenance::Manual).build();
    let chat = store.subscribe("chat");
    let (frames, matchmaker, heard) = thread::scope(|threads| {
        let listener = threads.spawn(|| listen(&chat));
        // The matchmaker has no clone of the store, so dropping that ends both threads.
        let weak = store.downgrade();
        let matchmaker = threads.spawn(move || {
            while let Some(team) = weak.upgrade().map(|store| next_team(&store)) {
                team.wait()?;
            }
            Ok(())
        });
        let frames = run_frames(store, players);
        (frames, matchmaker.join(), listener.join())
    });
    let mut upkeep = frames?;
    until_closed(matchmaker.ok().context("the matchmaker panicked")?)?;
    let heard = heard.ok().context("the listener panicked")??;

    let teams = players.chunks_exact(TEAM);
    let expected = teams.map(|team| announcement(team.iter().map(|player| player.id)));
    ensure!(expected.eq(heard.iter().cloned()), "the chat did not name each team once, in order");
    upkeep.sort_unstable();
    println!(
        "  {} players arrived and formed {} teams, each announced in the chat.",
        HumanCount(players.len() as u64),
        HumanCount(heard.len() as u64),
    );
    println!(
        "  All their shields expired in {} frames. With {UPKEEP_BUDGET:?} a frame, upkeep took {:.0?} \
         at the median and {:.0?} at most.",
        upkeep.len(),
        upkeep[upkeep.len() / 2],
        upkeep[upkeep.len() - 1],
    );
    Ok(())
}

/// Lets `players` in, and runs until each is in a team or left over and every shield has been
/// reclaimed. Returns how long each frame's upkeep took.
fn run_frames(store: Store, players: &[Player]) -> Result<Vec<Duration>> {
    const PATIENCE: Duration = Duration::from_secs(60);
    let mut arrivals = players.chunks(ARRIVALS_A_FRAME);
    let (start, mut upkeep, mut expired) = (Instant::now(), Vec::new(), 0);
    while expired < players.len() as u64 || store.list("lobby").len()? >= TEAM {
        ensure!(start.elapsed() < PATIENCE, "only {expired} shields expired, or no team forms");
        for player in arrivals.next().unwrap_or_default() {
            store.string(("shield", player.id)).set_with(1, SHIELD)?;
            store.list("lobby").push_back(player.id)?;
        }
        let before = Instant::now();
        store.tick(UPKEEP_BUDGET);
        upkeep.push(before.elapsed());
        expired = store.stats().expired;
        thread::sleep((FRAME * upkeep.len() as u32).saturating_sub(start.elapsed()));
    }
    let left_over = store.list("lobby").len()?;
    ensure!(left_over == players.len() % TEAM, "{left_over} players are left in the lobby");
    ensure!(store.len() == usize::from(left_over > 0), "{} keys are left", store.len());
    Ok(upkeep)
}

/// Sleeps until the lobby has a team, then takes and announces it in one transaction.
fn next_team(store: &Store) -> larder::Wait<usize> {
    store.wait_for(|tx| {
        if tx.list("lobby").len()? < TEAM {
            return Ok(None);
        }
        let team = tx.list("lobby").pop_front_many(TEAM)?;
        tx.channel("chat").publish(announcement(team)).map(Some)
    })
}

fn announcement(team: impl IntoIterator<Item: ToString>) -> String {
    let names: Vec<_> = team.into_iter().map(|id| id.to_string()).collect();
    format!("Good luck, {}!", names.join(", "))
}

/// Everything that is said until the store closes.
fn listen(chat: &Subscription) -> Result<Vec<String>> {
    let mut heard = Vec::new();
    let mut hear = || loop {
        heard.push(chat.recv().wait()?.payload.to_string());
    };
    until_closed(hear())?;
    Ok(heard)
}

fn until_closed(outcome: larder::Result<()>) -> larder::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::Closed { Ok(()) } else { Err(error) })
}

#[test]
fn everyone_but_the_last_few_gets_a_team() -> Result<()> {
    play(&crate::players::settle(1_003, &crate::cities::made_up()))
}
