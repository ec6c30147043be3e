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

use anyhow::{Context, Result};
use clap::Parser;
use crowd::Crowd;
use indicatif::{HumanBytes, HumanCount};
use larder::{ManualClock, Store};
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
    let store = Store::builder().clock(clock.clone()).build();
    let mut crowd = Crowd::default();
    logins::play(&store, &clock, &players, &mut crowd)?;
    leaderboard::play(&store, &players, &mut crowd)?;
    check_ins::play(&store, &players, &mut crowd)?;
    nearby::play(&store, &players, &mut crowd)?;
    shop::play(&store, &players, &mut crowd)?;

    frames::play(&players)?;

    println!("\nEvery answer was checked.\n\n{crowd}");
    let grown = resident_bytes()?.saturating_sub(bytes_before);
    println!(
        "Memory: the process grew by {}, or {} bytes a player.",
        HumanBytes(grown),
        grown / players.len() as u64,
    );
    Ok(())
}

fn resident_bytes() -> Result<u64> {
    Ok(memory_stats::memory_stats().context("cannot read the resident size")?.physical_mem as u64)
}
