//! The writer, the readers, and the rule that they hold L1 to.
//!
//! A read must see every version that was acknowledged before the reader's last barrier began, and
//! every one acknowledged more than the bound before the read began. It may find the key absent only
//! if a fault has destroyed data since that version was sent.

use crate::support::{BOUND, connect};
use larder_redis::{RemoteBuilder, Tiered};
use larder_test_servers::{redis, wait_until};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

const KEYS: usize = 24;
const READERS: u64 = 3;
const READS_A_ROUND: usize = 16;
const READS_BETWEEN_FAULTS: u64 = 500;

pub(super) struct Trial<'a> {
    pub(super) remote: RemoteBuilder,
    pub(super) write: Write<'a>,
    pub(super) faults: &'a [Fault<'a>],
}

/// Returns whether the version was acknowledged and will not be rolled back.
type Write<'a> = Box<dyn FnMut(&Key, u64) -> bool + Send + 'a>;

pub(super) enum Fault<'a> {
    /// The data survives.
    Keeping(&'a dyn Fn()),
    /// Keys may vanish.
    Losing(&'a dyn Fn()),
}

pub(super) struct Key {
    number: usize,
    name: String,
    acknowledged: Mutex<Vec<Version>>,
}

#[derive(Clone, Copy, Debug)]
struct Version {
    number: u64,
    acknowledged_at: Instant,
    sent_in_era: u64,
}

#[derive(Default)]
struct Run {
    keys: Vec<Key>,
    /// Odd while a fault may be destroying data.
    era: AtomicU64,
    reads: AtomicU64,
    failed_reads: AtomicU64,
    barriers: AtomicU64,
    is_over: AtomicBool,
}

impl Key {
    fn new(number: usize) -> Self {
        Self {
            number,
            name: format!("{{{}}}:{number}", number % 4),
            acknowledged: Mutex::default(),
        }
    }

    pub(super) fn write(&self, version: u64) -> redis::Cmd {
        match self.number % 3 {
            0 => redis::Cmd::set(&self.name, version),
            1 => redis::Cmd::hset(&self.name, "version", version),
            _ => redis::Cmd::zadd(&self.name, "version", version),
        }
    }

    async fn read(&self, l1: &Tiered) -> larder_redis::Result<Option<u64>> {
        Ok(match self.number % 3 {
            0 => l1.string(&self.name).get_as().await?,
            1 => l1.hash(&self.name).get_as("version").await?,
            _ => l1.zset(&self.name).score("version").await?.map(|score| score as u64),
        })
    }

    fn newest_before(&self, time: Instant) -> Option<Version> {
        let versions = self.acknowledged.lock();
        let count = versions.partition_point(|version| version.acknowledged_at < time);
        versions[..count].last().copied()
    }
}

impl Trial<'_> {
    /// Goes through the faults until `least_reads` have been checked, and says what happened.
    pub(super) fn run(self, least_reads: u64) -> String {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let l1 = Tiered::builder(&runtime.block_on(connect(self.remote))).build();
        let run = Run { keys: (0..KEYS).map(Key::new).collect(), ..Run::default() };
        let mut faults = 0;
        std::thread::scope(|scope| {
            let (run, l1, runtime) = (&run, &l1, &runtime);
            let _end = End(run);
            scope.spawn(move || run.write(self.write));
            for seed in 0..READERS {
                scope.spawn(move || runtime.block_on(run.read(l1, seed)));
            }
            while !run.is_over.load(SeqCst) && (faults == 0 || run.reads.load(SeqCst) < least_reads)
            {
                for fault in self.faults {
                    run.settle(l1);
                    run.inflict(fault);
                    faults += 1;
                }
            }
            run.settle(l1);
        });
        let [reads, failed, barriers] =
            [run.reads, run.failed_reads, run.barriers].map(AtomicU64::into_inner);
        format!(
            "{reads} reads checked, {failed} failed, {barriers} barriers, {faults} faults, {:?}",
            l1.stats()
        )
    }
}

/// Stops the others when one thread ends, as it does by a panic.
struct End<'a>(&'a Run);

impl Drop for End<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, SeqCst);
    }
}

impl Run {
    fn inflict(&self, fault: &Fault<'_>) {
        match fault {
            Fault::Keeping(fault) => fault(),
            Fault::Losing(fault) => {
                self.era.fetch_add(1, SeqCst);
                fault();
                self.era.fetch_add(1, SeqCst);
            }
        }
    }

    /// Waits until L1 is at work again, and the readers have had a chance to catch it out.
    fn settle(&self, l1: &Tiered) {
        let start = Instant::now();
        let is_rewritten = |key: &Key| {
            key.acknowledged.lock().last().is_some_and(|last| last.acknowledged_at > start)
        };
        wait_until("every key is written", || {
            self.is_over.load(SeqCst) || self.keys.iter().all(is_rewritten)
        });
        let served = || match l1.stats() {
            stats if stats.off.is_some() => stats.pass_throughs,
            stats => stats.hits,
        };
        let (hits, barriers) = (served(), self.barriers.load(SeqCst));
        wait_until("L1 serves reads", || {
            self.is_over.load(SeqCst)
                || served() > hits + READS_BETWEEN_FAULTS
                    && self.barriers.load(SeqCst) > barriers + 2
        });
    }

    fn write(&self, mut write: Write<'_>) {
        let _end = End(self);
        let versions = (1..).take_while(|_| !self.is_over.load(SeqCst));
        for (number, key) in versions.zip(self.keys.iter().cycle()) {
            let sent_in_era = self.era.load(SeqCst);
            if write(key, number) {
                let acknowledged_at = Instant::now();
                key.acknowledged.lock().push(Version { number, acknowledged_at, sent_in_era });
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Only the first reader uses barriers, which would keep the others from reading in an outage.
    async fn read(&self, l1: &Tiered, seed: u64) {
        let _end = End(self);
        let mut random = fastrand::Rng::with_seed(seed);
        let mut caught_up_to = None;
        while !self.is_over.load(SeqCst) {
            let began = Instant::now();
            if seed == 0 && l1.barrier().await.is_ok() {
                caught_up_to = Some(began);
                self.barriers.fetch_add(1, SeqCst);
            }
            for _ in 0..READS_A_ROUND {
                let key = &self.keys[random.usize(..KEYS)];
                let horizon = caught_up_to.max(Instant::now().checked_sub(BOUND)).unwrap();
                // The last reader never waits for Redis, so it goes on reading copies in a silence.
                let outcome = match seed + 1 {
                    READERS => l1.peek(key.read(l1)).transpose(),
                    _ => Some(key.read(l1).await),
                };
                match outcome {
                    Some(Ok(found)) => self.judge(key, found, horizon),
                    Some(Err(error)) => {
                        assert!(error.is_outage(), "{error:?}");
                        self.failed_reads.fetch_add(1, SeqCst);
                    }
                    None => {}
                }
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    fn judge(&self, key: &Key, found: Option<u64>, horizon: Instant) {
        if let Some(due) = key.newest_before(horizon) {
            let may_be_gone = due.sent_in_era % 2 == 1 || self.era.load(SeqCst) != due.sent_in_era;
            assert!(
                found.map_or(may_be_gone, |found| found >= due.number),
                "{} was read as {found:?}, {:?} after version {} was written",
                key.name,
                due.acknowledged_at.elapsed(),
                due.number,
            );
        }
        self.reads.fetch_add(1, SeqCst);
    }
}
