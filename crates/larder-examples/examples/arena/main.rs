//! A game server's day, for a million players on all cores.
//!
//! Each part has the players use the store at once, asks it questions, and checks the answers
//! against plain Rust. Run it with `cargo run --release --example arena`, and add `-- --help` for
//! the options.

mod check_ins;
mod cities;
mod crowd;
mod frames;
mod leaderboard;
mod logins;
mod nearby;
mod players;
mod shop;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use crowd::Crowd;
use indicatif::{HumanBytes, HumanCount};
use larder::{Expiry, ManualClock, Store};
use larder_persist::Durable;
use players::Player;
use std::path::PathBuf;
use std::process::ExitCode;

/// A game server's day on Larder, with every answer checked
#[derive(Parser)]
#[command(name = "arena")]
struct Arguments {
    /// How many players there are
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=20_000_000))]
    players: u32,
    /// Where the players live: tab-separated UTF-8, whose header names the columns name,
    /// longitude, latitude and population [default: made-up towns]
    #[arg(long, value_name = "FILE")]
    cities: Option<PathBuf>,
    /// Keep the store in this directory, and carry on from where an earlier run stopped
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

fn main() -> ExitCode {
    match play(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("arena: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn play(arguments: &Arguments) -> Result<()> {
    let cities = match &arguments.cities {
        Some(path) => {
            cities::read(path).with_context(|| format!("cannot use {}", path.display()))?
        }
        None => cities::made_up(),
    };
    let players = players::settle(arguments.players, &cities);
    println!(
        "{} players in {} cities, on {} threads. I am player {}.",
        HumanCount(players.len() as u64),
        HumanCount(cities.len() as u64),
        rayon::current_num_threads(),
        players::ME,
    );

    let bytes_before = resident_bytes()?;
    // A manual clock lets the day pass in seconds.
    let clock = ManualClock::new();
    let settings = Store::builder().clock(clock.clone());
    let db = arguments
        .dir
        .as_ref()
        .map(|dir| Durable::builder().store(settings.clone()).open(dir))
        .transpose()?;
    let store = db.as_ref().map_or_else(|| settings.build(), |db| db.store().clone());
    let crowd = play_day(&store, &clock, &players)?;

    frames::play(&players)?;

    println!("\nEvery answer was checked.\n\n{crowd}");
    let grown = resident_bytes()?.saturating_sub(bytes_before);
    println!(
        "Memory: the process grew by {}, or {} bytes a player.",
        HumanBytes(grown),
        grown / players.len() as u64,
    );
    Ok(db.map_or(Ok(()), Durable::close)?)
}

/// Plays the parts of the day that `store` has not seen to the end.
///
/// A crash leaves some whole commit, so a part that was cut short can tell how far it had come.
fn play_day(store: &Store, clock: &ManualClock, players: &[Player]) -> Result<Crowd> {
    let cast = format!("{} players, with me in {}", players.len(), players[players::ME].city.name);
    store.string("cast").set_if_absent(&cast, Expiry::Never)?;
    let stored: String = store.string("cast").get_as()?.unwrap_or_default();
    ensure!(stored == cast, "the directory holds the day of {stored:?}, not of {cast:?}");

    type Part<'a> = &'a dyn Fn(&Store, &[Player], &mut Crowd) -> Result<()>;
    let parts: [(&str, Part); 5] = [
        ("Logins", &|store, players, crowd| logins::play(store, clock, players, crowd)),
        ("Leaderboard", &leaderboard::play),
        ("Check-ins", &check_ins::play),
        ("Nearby", &nearby::play),
        ("Purchases", &shop::play),
    ];
    let (finished, mut crowd) = (store.set("finished"), Crowd::default());
    for (name, play) in parts {
        if finished.contains(name)? {
            println!("\n{name}: finished in an earlier run.");
        } else {
            play(store, players, &mut crowd)?;
            finished.add(name)?;
        }
    }
    Ok(crowd)
}

fn resident_bytes() -> Result<u64> {
    Ok(memory_stats::memory_stats().context("cannot read the resident size")?.physical_mem as u64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use larder_persist::Durability;
    use larder_persist::simulation::{self, SimulatedDisk};

    #[test]
    fn the_day_carries_on_after_a_crash_in_any_part() -> Result<()> {
        let cities = cities::made_up();
        let players = players::settle(40, &cities);
        let play = |disk: &SimulatedDisk| {
            let clock = ManualClock::new();
            let settings = Durable::builder().store(Store::builder().clock(clock.clone()));
            let db = simulation::open(settings.durability(Durability::EveryWrite), disk)?;
            play_day(db.store(), &clock, &players).map(drop)
        };
        let disk = SimulatedDisk::new(1);
        disk.record_steps();
        play(&disk)?;
        let crashes = disk.take_recorded();
        crashes.iter().step_by(crashes.len() / 30).try_for_each(|at| play(&at.after_power_loss()))
    }
}
