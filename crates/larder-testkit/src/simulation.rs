//! A store whose every run can be repeated.

use crate::perform::{Checkpoints, Company, perform, state_of};
use crate::stand_in::Server;
use crate::{AsyncRedisConnection, Fault, Op, RedisConnection, Reply, State};
use larder::{ManualClock, Store, StoreBuilder, Timestamp};
use larder_persist::simulation::{self, SimulatedDisk};
use larder_persist::{Durability, Durable};
use std::sync::{Arc, OnceLock};

/// Where the clocks of simulations and models start: at the start of 2025, as a `ManualClock` does.
pub(crate) const START: Timestamp = Timestamp::from_unix_millis(1_735_689_600_000);

/// Few, so that a store is cheap to make and its keys share locks as those of a large one do.
const STRIPES: usize = 4;

/// A [`Store`] with a seed, a [`ManualClock`] and no thread.
///
/// On one build, the same seed and the same calls give the same run: random picks, jitter, eviction
/// and the order of iteration included. Timeouts follow the clock too, so a wait with one ends only
/// when another thread advances it.
///
/// # Examples
/// ```
/// use larder_testkit::Simulation;
///
/// let sim = Simulation::new(7);
/// sim.store().counter("gold").set(5)?;
/// let what_if = sim.fork();
/// what_if.store().counter("gold").take(2)?;
/// let diff = sim.state().diff(&what_if.state());
/// assert_eq!(diff.to_string(), "\"gold\" bytes from \"0\": \"5\" -> \"3\"\n");
/// # Ok::<(), larder::Error>(())
/// ```
#[derive(Debug)]
pub struct Simulation {
    store: Store,
    clock: ManualClock,
    /// With the seed, and without the clock.
    settings: StoreBuilder,
    disk: Option<Box<Disk>>,
    checkpoints: Checkpoints,
    /// It is made when it is first needed, since most simulations have no use for it.
    server: OnceLock<Arc<Server>>,
}

#[derive(Debug)]
struct Disk {
    platter: SimulatedDisk,
    durability: Durability,
    open: Durable,
}

impl Disk {
    fn open(platter: SimulatedDisk, durability: Durability, store: StoreBuilder) -> Box<Self> {
        let settings = Durable::builder().store(store).durability(durability);
        let open = simulation::open(settings, &platter).expect("a crash leaves a disk that opens");
        Box::new(Self { platter, durability, open })
    }
}

/// Settings for a [`Simulation`].
#[derive(Clone, Debug)]
#[must_use]
pub struct SimulationBuilder {
    seed: u64,
    store: StoreBuilder,
    durability: Option<Durability>,
}

impl SimulationBuilder {
    /// Changes the store's own settings, such as its limits. The seed and the clock stay the
    /// simulation's. There are 4 stripes unless this says otherwise.
    pub fn store(self, configure: impl FnOnce(StoreBuilder) -> StoreBuilder) -> Self {
        Self { store: configure(self.store), ..self }
    }

    /// Puts the store on a simulated disk, for [`Simulation::crash_and_recover`].
    pub fn durability(self, durability: Durability) -> Self {
        Self { durability: Some(durability), ..self }
    }

    /// Makes the simulation.
    pub fn build(self) -> Simulation {
        let disk = self.durability.map(|durability| (SimulatedDisk::new(self.seed), durability));
        Simulation::start(self.store.seed(self.seed), ManualClock::starting_at(START), disk)
    }
}

impl Simulation {
    /// An empty store in memory.
    pub fn new(seed: u64) -> Self {
        Self::builder(seed).build()
    }

    /// Settings for a simulation with limits, or with a disk.
    pub fn builder(seed: u64) -> SimulationBuilder {
        SimulationBuilder { seed, store: Store::builder().stripes(STRIPES), durability: None }
    }

    fn start(
        settings: StoreBuilder,
        clock: ManualClock,
        disk: Option<(SimulatedDisk, Durability)>,
    ) -> Self {
        let clocked = settings.clone().clock(clock.clone());
        let disk =
            disk.map(|(platter, durability)| Disk::open(platter, durability, clocked.clone()));
        let store = disk.as_ref().map_or_else(|| clocked.build(), |disk| disk.open.store().clone());
        let (checkpoints, server) = Default::default();
        Self { store, clock, settings, disk, checkpoints, server }
    }

    /// The store, for the code under test.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The store's clock, which starts at the start of 2025 and stands until it is advanced.
    pub fn clock(&self) -> &ManualClock {
        &self.clock
    }

    /// The store on its simulated disk, to take a snapshot or to see what was recovered.
    pub fn durable(&self) -> Option<&Durable> {
        self.disk.as_ref().map(|disk| &disk.open)
    }

    /// Does `op`, and gives its reply in the form that [`Model::apply`](crate::Model::apply) does.
    pub fn apply(&self, op: &Op) -> Reply {
        self.apply_in(op, Company::Alone)
    }

    pub(crate) fn apply_in(&self, op: &Op, company: Company) -> Reply {
        perform(&self.store, &self.clock, &self.checkpoints, op, company)
    }

    /// A simulation that goes on from here by itself, with a clock of its own and no disk.
    ///
    /// It takes microseconds whatever the size, as [`Store::fork`] does.
    #[must_use]
    pub fn fork(&self) -> Self {
        let clock = ManualClock::starting_at(self.clock.now());
        let store = self.store.fork_with_clock(clock.clone());
        let (disk, checkpoints, server) = Default::default();
        Self { store, clock, settings: self.settings.clone(), disk, checkpoints, server }
    }

    /// All that the store holds, to compare with another's or a model's. It does not disturb the
    /// run. Takes O(n log n) time in the size of the data.
    pub fn state(&self) -> State {
        state_of(&self.store)
    }

    /// Checks every structure in the store. No other thread may be in a call.
    ///
    /// # Panics
    /// If one is broken, which is a bug in Larder.
    pub fn check_invariants(&self) {
        self.store.check_invariants();
    }

    /// Cuts the power, and starts a new store from what the disk has kept. The clock goes on.
    ///
    /// What comes back is the state after some whole commit, which the seed picks: the last one
    /// under [`Durability::EveryWrite`], and otherwise one no older than the last [`Store::sync`].
    /// No thread syncs meanwhile. Without a [disk](SimulationBuilder::durability) nothing comes back.
    ///
    /// Clones of the old store are cut off from the new one, and Redis connections are reset.
    pub fn crash_and_recover(&mut self) {
        let disk = self.disk.as_ref().map(|disk| {
            // So the power fails while the log is on its way. A failure to write is a crash too.
            _ = simulation::write_log(&disk.open);
            (disk.platter.after_power_loss(), disk.durability)
        });
        self.server.get().into_iter().for_each(|server| server.stop());
        *self = Self::start(self.settings.clone(), self.clock.clone(), disk);
    }

    /// A connection for the `redis` crate, on which this store answers.
    pub fn redis_connection(&self) -> RedisConnection {
        RedisConnection::new(self.server())
    }

    /// [`redis_connection`](Self::redis_connection) for async code, on any runtime.
    pub fn async_redis_connection(&self) -> AsyncRedisConnection {
        AsyncRedisConnection::new(self.server())
    }

    /// Makes the next requests on its Redis connections fail: each takes one of `faults`, and goes
    /// through if that is `None`. A pipeline is one request. It replaces any faults that are left.
    pub fn inject(&self, faults: impl IntoIterator<Item: Into<Option<Fault>>>) {
        self.server().inject(faults.into_iter().map(Into::into).collect());
    }

    fn server(&self) -> &Arc<Server> {
        self.server.get_or_init(|| Arc::new(Server::new(&self.store)))
    }
}
