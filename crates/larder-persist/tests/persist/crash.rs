//! Seeded histories, crashed before every step that touches the disk, recovery's own included.
//! One in four starts from a directory of format 1.
//!
//! `LARDER_HISTORIES=0..10000` picks the seeds.

use crate::support::{fixture, settings, small_store};
use crate::workload;
use fastrand::Rng;
use larder::{Checkpoint, Digest, ErrorKind, ManualClock, Store};
use larder_persist::simulation::{self, SimulatedDisk};
use larder_persist::{Durability, Durable};
use std::time::Duration;

const ACTIONS: usize = 40;
/// One recovery from a crash in this many is itself crashed at each of its steps.
const RECOVERIES_A_CRASHED_ONE: u8 = 8;
const LEVELS: [Durability; 3] =
    [Durability::EveryWrite, Durability::EverySecond, Durability::Snapshots];

/// What a crash may leave.
struct Oracle {
    rng: Rng,
    clock: ManualClock,
    disk: SimulatedDisk,
    durability: Durability,
    /// The state after each commit, from the last that was acknowledged as durable.
    possible: Vec<Store>,
    /// How many of those are older than the last commit that must outlive the process.
    superseded: usize,
    /// The latest of this opening, with the store or namespace that it was taken of.
    checkpoint: Option<(Store, Checkpoint)>,
    crashes: u64,
}

impl Oracle {
    /// Opens `disk` with a seed, stripes and level of its own.
    fn reopen(&mut self, disk: &SimulatedDisk) -> Durable {
        let store = small_store(&self.clock).seed(self.rng.u64(..)).stripes(self.rng.usize(1..5));
        self.crashes += 1;
        let settings = Durable::builder().store(store).durability(LEVELS[self.rng.usize(..3)]);
        simulation::open(settings, disk).unwrap_or_else(|error| panic!("{error} in {disk:?}"))
    }

    /// The first `too_old` states are possible only if the power fails during the recovery.
    fn check_crash(&mut self, disk: &SimulatedDisk, possible: &[Digest], too_old: usize) {
        if self.rng.u8(..RECOVERIES_A_CRASHED_ONE) == 0 {
            disk.record_steps();
        }
        let db = self.reopen(disk);
        let digest = db.store().digest();
        db.store().check_invariants();
        assert!(
            possible[too_old..].contains(&digest),
            "a state that never was, or one too old: {disk:?}"
        );
        for during_recovery in disk.take_recorded() {
            let again = self.reopen(&during_recovery.after_power_loss());
            assert!(possible.contains(&again.store().digest()), "after a crash in recovery");
        }
        let again = self.reopen(&disk.after_power_loss());
        assert_eq!(again.store().digest(), digest, "what was recovered has to stay");
    }

    /// Crashes at each step since the last call. Then `store`'s state may be known to be durable.
    fn check_steps(&mut self, store: &Store, is_acknowledged: bool) {
        self.possible.push(store.fork());
        let steps = self.disk.take_recorded();
        if !steps.is_empty() {
            let possible: Vec<_> = self.possible.iter().map(Store::digest).collect();
            for killed in steps {
                self.check_crash(&killed.after_power_loss(), &possible, 0);
                self.check_crash(&killed, &possible, self.superseded);
            }
        }
        if is_acknowledged {
            self.possible.drain(..self.possible.len() - 1);
            self.superseded = 0;
            self.check_crash(&self.disk.after_power_loss(), &[store.digest()], 0);
        }
    }

    fn commit(&mut self, db: &Durable) {
        let before = db.store().digest();
        if self.checkpoint.is_none() || self.rng.u8(..10) == 0 {
            let store = workload::anywhere(db.store(), &mut self.rng);
            self.checkpoint = Some((store.clone(), store.checkpoint()));
        }
        let result = match self.checkpoint.as_ref().filter(|_| self.rng.u8(..10) == 0) {
            Some((store, checkpoint)) => store.restore(checkpoint),
            None => workload::commit(db.store(), &mut self.rng),
        };
        let result = result.map_err(|error| error.kind());
        let has_changed = db.store().digest() != before;
        assert!(
            !has_changed || matches!(result, Ok(()) | Err(ErrorKind::NotDurable)),
            "{result:?}"
        );
        let waits = self.durability == Durability::EveryWrite;
        self.check_steps(db.store(), waits && has_changed && result.is_ok());
        if self.durability == Durability::EverySecond && has_changed && result.is_ok() {
            self.superseded = self.possible.len() - 1;
            let possible: Vec<_> = self.possible.iter().map(Store::digest).collect();
            self.check_crash(&self.disk.after_kill(), &possible, self.superseded);
        }
    }

    /// Sets the date by whole days, and has that recorded. Until then, a step forward would rightly
    /// count as time that has passed.
    fn set_date(&mut self, db: &Durable) {
        let day = Duration::from_secs(86_400);
        self.disk.fail_when(|_| false);
        self.clock.set_wall(self.clock.now() + self.rng.u32(..5) * day - 2 * day);
        if self.durability == Durability::Snapshots
            || db.sync().is_err()
            || db.health().refuses_writes
        {
            db.snapshot().unwrap();
        }
        self.disk.take_recorded();
        self.check_steps(db.store(), true);
        self.fail_now_and_then();
    }

    fn fail_now_and_then(&mut self) {
        let (mut rng, is_faulty) = (self.rng.fork(), self.rng.bool());
        self.disk.fail_when(move |_| is_faulty && rng.u8(..20) == 0);
    }

    /// Goes on from `disk`, which may then fail now and then.
    fn open(&mut self, disk: SimulatedDisk) -> Durable {
        self.durability = LEVELS[self.rng.usize(..5) / 2];
        (self.disk, self.checkpoint) = (disk, None);
        self.disk.record_steps();
        let db = simulation::open(settings(&self.clock).durability(self.durability), &self.disk);
        let db = db.unwrap();
        assert!(self.possible.iter().any(|state| state.digest() == db.store().digest()));
        self.superseded = 0;
        self.check_steps(db.store(), true);
        self.fail_now_and_then();
        db
    }

    fn act(&mut self, db: Durable) -> Durable {
        let store = db.store().clone();
        match self.rng.u8(..100) {
            0..66 => self.commit(&db),
            66..68 => self.set_date(&db),
            68..74 => self.clock.advance(Duration::from_secs(self.rng.u64(..8))),
            74..77 => _ = store.tick(Duration::MAX),
            77..85 => {
                _ = simulation::write_log(&db);
                self.check_steps(&store, false);
            }
            85..91 => self.check_steps(&store, db.sync().is_ok()),
            91..96 => {
                let commits = self.rng.usize(..3);
                let taken =
                    simulation::snapshot(&db, || (0..commits).for_each(|_| self.commit(&db)));
                self.check_steps(&store, taken.is_ok() && commits == 0);
            }
            96 => {
                self.check_steps(&store, db.close().is_ok());
                return self.open(self.disk.after_kill());
            }
            97 => return self.open(self.disk.after_kill()),
            _ => return self.open(self.disk.after_power_loss()),
        }
        db
    }
}

/// Returns how many crashed disks were opened.
fn run(seed: u64) -> u64 {
    let (clock, mut disk) = (ManualClock::new(), SimulatedDisk::new(seed));
    let mut first = small_store(&clock).build();
    if seed % 4 == 3 {
        disk = fixture("format-1", seed);
        first = simulation::check(settings(&clock), &disk).unwrap().0;
    }
    let mut oracle = Oracle {
        rng: Rng::with_seed(seed),
        possible: vec![first],
        superseded: 0,
        clock,
        disk: disk.clone(),
        durability: Durability::default(),
        checkpoint: None,
        crashes: 0,
    };
    (0..ACTIONS).fold(oracle.open(disk), |db, _| oracle.act(db));
    oracle.crashes
}

#[test]
fn every_crash_leaves_a_whole_commit_and_all_that_were_acknowledged() {
    let seeds = std::env::var("LARDER_HISTORIES").unwrap_or_else(|_| "0..12".into());
    let (first, end) = seeds.split_once("..").expect("a range of seeds, such as 0..100");
    let crashes = (first.parse().unwrap()..end.parse().unwrap()).map(|seed: u64| {
        std::panic::catch_unwind(|| run(seed))
            .unwrap_or_else(|_| panic!("replay with LARDER_HISTORIES={seed}..{}", seed + 1))
    });
    println!("histories {seeds}: {} crashes", crashes.sum::<u64>());
}
