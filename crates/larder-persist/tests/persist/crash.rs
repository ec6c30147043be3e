//! Seeded histories, crashed before every step that touches the disk, recovery's own included.
//!
//! `LARDER_HISTORIES=0..10000` picks the seeds.

use crate::support::{settings, small_store};
use crate::workload;
use fastrand::Rng;
use larder::{Digest, ErrorKind, ManualClock, Store};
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

    fn check_crash(&mut self, disk: &SimulatedDisk, possible: &[Digest]) {
        if self.rng.u8(..RECOVERIES_A_CRASHED_ONE) == 0 {
            disk.record_steps();
        }
        let db = self.reopen(disk);
        let digest = db.store().digest();
        db.store().check_invariants();
        assert!(possible.contains(&digest), "a state that never was, or one too old: {disk:?}");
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
                self.check_crash(&killed.after_power_loss(), &possible);
                self.check_crash(&killed, &possible);
            }
        }
        if is_acknowledged {
            self.possible.drain(..self.possible.len() - 1);
            self.check_crash(&self.disk.after_power_loss(), &[store.digest()]);
        }
    }

    fn commit(&mut self, db: &Durable) {
        let before = db.store().digest();
        let result = workload::commit(db.store(), &mut self.rng).map_err(|error| error.kind());
        let has_changed = db.store().digest() != before;
        assert!(
            !has_changed || matches!(result, Ok(()) | Err(ErrorKind::NotDurable)),
            "{result:?}"
        );
        let waits = self.durability == Durability::EveryWrite;
        self.check_steps(db.store(), waits && has_changed && result.is_ok());
    }

    /// Goes on from `disk`, which may then fail now and then.
    fn open(&mut self, disk: SimulatedDisk) -> Durable {
        self.durability = LEVELS[self.rng.usize(..5) / 2];
        self.disk = disk;
        self.disk.record_steps();
        let db = simulation::open(settings(&self.clock).durability(self.durability), &self.disk);
        let db = db.unwrap();
        assert!(self.possible.iter().any(|state| state.digest() == db.store().digest()));
        self.check_steps(db.store(), true);
        let (mut rng, is_faulty) = (self.rng.fork(), self.rng.bool());
        self.disk.fail_when(move |_| is_faulty && rng.u8(..20) == 0);
        db
    }

    fn act(&mut self, db: Durable) -> Durable {
        let store = db.store().clone();
        match self.rng.u8(..100) {
            0..68 => self.commit(&db),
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
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(seed));
    let mut oracle = Oracle {
        rng: Rng::with_seed(seed),
        possible: vec![small_store(&clock).build()],
        clock,
        disk: disk.clone(),
        durability: Durability::default(),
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
