//! Test your own code against a Larder store, quickly and repeatably.
//!
//! ```
//! use larder_testkit::{Model, Ops, Simulation};
//!
//! let (sim, mut model) = (Simulation::new(7), Model::new());
//! for op in Ops::new().seeded(7).take(100) {
//!     assert_eq!(sim.apply(&op), model.apply(&op), "{op:?}");
//! }
//! ```
//!
//! - A [`Simulation`] is a store with a seed, a manual clock and no thread. It can fork, crash, and
//!   [stand in for Redis](Simulation::redis_connection).
//! - An [`Op`] is a call as plain data. [`Ops`] generates them, for proptest, `arbitrary` or a seed.
//! - A [`Model`] answers them slowly and obviously.
//! - A [`History`] checks what real threads saw against the model.

mod agreement;
mod history;
mod model;
pub mod op;
mod perform;
mod reply;
mod simulation;
mod stand_in;
mod state;

pub use agreement::assert_agrees;
pub use history::History;
pub use larder_persist::Durability;
pub use model::Model;
pub use op::Op;
pub use op::generate::{Family, Ops};
pub use reply::Reply;
pub use simulation::{Simulation, SimulationBuilder};
pub use stand_in::{AsyncRedisConnection, Fault, RedisConnection};
pub use state::{Diff, State};
