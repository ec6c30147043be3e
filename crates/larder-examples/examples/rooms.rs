//! Many matches in one store at 60 frames a second, with rollback.
//!
//! Each match is a namespace on a clock of its own. Twice a second it goes back some frames, as it
//! would for a late input, plays them again, and checks that it arrives at the same state. Run it with
//! `cargo run --release --example rooms`.

use anyhow::{Result, ensure};
use larder::{Checkpoint, ManualClock, Store};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 60);
/// How far a match's clock moves in a frame. A store counts whole milliseconds.
const STEP: Duration = Duration::from_millis(16);
const PLAYERS: u64 = 10;
const ROLLED_BACK_FRAMES: usize = 6;

#[derive(Default, Deserialize, Serialize)]
struct Player {
    hits_taken: u32,
    bag: Vec<String>,
}

struct Match {
    number: u64,
    room: Store,
    clock: ManualClock,
    /// The state before each of the latest frames.
    history: VecDeque<(u64, Checkpoint)>,
}

impl Match {
    fn start(store: &Store, number: u64) -> Result<Self> {
        let clock = ManualClock::new();
        let room = store.namespace_with(("match", number), clock.clone())?;
        room.set("loot").add_many(["sword", "bow", "potion", "cloak"])?;
        for id in 0..PLAYERS {
            room.value(("player", id)).set(&Player::default())?;
        }
        Ok(Self { number, room, clock, history: VecDeque::new() })
    }

    /// Everyone moves, and one player strikes the nearest other, who then has a shield for a while.
    fn play(&self, frame: u64) -> larder::Result<()> {
        let position = |id: u64| {
            let angle = (frame + self.number) as f32 / 50.0 * (1 + id % 3) as f32 + id as f32;
            [angle.cos() * 100.0, angle.sin() * 60.0]
        };
        let striker = frame % PLAYERS;
        self.room.transact(|tx| {
            tx.plane("map").set_many((0..PLAYERS).map(|id| (id, position(id))))?;
            let near = tx.plane("map").nearest(position(striker), 2)?;
            let target = near.into_iter().find(|&(id, distance)| id != striker && distance < 30.0);
            let Some((target, _)) = target else { return Ok(()) };
            if tx.set("shielded").contains(target)? {
                return Ok(());
            }
            tx.set("shielded").add_with(target, 20 * STEP)?;
            tx.value::<Player>(("player", target)).update(|player| player.hits_taken += 1)?;
            let prize = tx.set("loot").random()?.map(|item| item.to_string());
            tx.value::<Player>(("player", striker))
                .update(|player| player.bag.extend(prize.clone()))?;
            tx.board("hits").incr(striker, 1).map(drop)
        })?;
        self.clock.advance(STEP);
        Ok(())
    }

    /// Plays `frame`, and returns whether it has also played earlier ones again.
    fn advance(&mut self, frame: u64) -> Result<bool> {
        if self.history.len() == ROLLED_BACK_FRAMES {
            self.history.pop_front();
        }
        self.history.push_back((frame, self.room.checkpoint()));
        self.play(frame)?;
        if !(frame + self.number).is_multiple_of(30) {
            return Ok(false);
        }
        let (digest, (first, checkpoint)) = (self.room.digest(), &self.history[0]);
        self.clock.set_wall(checkpoint.taken_at());
        self.room.restore(checkpoint)?;
        (*first..=frame).try_for_each(|frame| self.play(frame))?;
        ensure!(self.room.digest() == digest, "match {} went another way", self.number);
        Ok(true)
    }

    /// Adds the hits to the store's ladder and closes the room, in one commit.
    fn finish(self, store: &Store) -> larder::Result<()> {
        store.transact(|tx| {
            let room = tx.namespace(("match", self.number));
            for row in room.board("hits").top(PLAYERS as usize)? {
                tx.board("ladder").incr(("match", self.number, &row.member), row.score)?;
            }
            room.clear()
        })
    }
}

/// Returns how long each frame took, and the number of rollbacks. `rest` gets a frame's spare time.
fn run(
    store: &Store,
    matches: u64,
    frames: u64,
    rest: impl Fn(Duration),
) -> Result<(Vec<Duration>, usize)> {
    let mut matches =
        (0..matches).map(|number| Match::start(store, number)).collect::<Result<Vec<_>>>()?;
    let (mut times, mut rollbacks) = (Vec::new(), 0);
    for frame in 0..frames {
        let start = Instant::now();
        for one in &mut matches {
            rollbacks += usize::from(one.advance(frame)?);
        }
        times.push(start.elapsed());
        rest(FRAME.saturating_sub(start.elapsed()));
    }
    matches.into_iter().try_for_each(|one| one.finish(store))?;
    ensure!(store.namespaces().is_empty(), "a room was left open");
    Ok((times, rollbacks))
}

fn main() -> Result<()> {
    const MATCHES: u64 = 300;
    let store = Store::builder().seed(1).build();
    let (mut times, rollbacks) = run(&store, MATCHES, 300, std::thread::sleep)?;
    println!("{MATCHES} matches played {} frames each on one thread.", times.len());
    println!(
        "All {rollbacks} rollbacks of up to {ROLLED_BACK_FRAMES} frames gave the same digest."
    );
    times.sort_unstable();
    let [median, high, longest] =
        [50, 99, 100].map(|percent| times[(times.len() - 1) * percent / 100]);
    println!("A frame took {median:.1?} at the median, {high:.1?} at the 99th percentile and");
    println!("{longest:.1?} at most, of the {FRAME:.1?} that it has.");
    let ladder = store.board("ladder").dense_places();
    println!("{} players landed ten hits or more. The best were:", ladder.count_by_score(10..)?);
    for row in ladder.top(3)? {
        println!("{}. {} with {}", row.place, row.member, row.score);
    }
    Ok(())
}

#[test]
fn every_rollback_gives_the_same_digest_and_the_ladder_gets_the_hits() -> Result<()> {
    let store = Store::builder().seed(1).build();
    let (_, rollbacks) = run(&store, 5, 120, |_| ())?;
    assert_eq!(rollbacks, 20);
    assert!(store.board("ladder").count_by_score(2..)? > 5);
    Ok(())
}
