//! Persistence for a Larder [`Store`](larder::Store): the same store, opened on a directory.
//!
//! ```
//! use larder_persist::Durable;
//!
//! # let dir = tempfile::tempdir()?;
//! let db = Durable::open(&dir)?;
//! db.store().counter("visits").incr(1)?;
//! db.close()?;
//!
//! let db = Durable::open(&dir)?;
//! assert_eq!(db.store().counter("visits").get()?, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! After a crash, what reopens is the state after some whole commit; [`Durability`] says how
//! recent a one. [`save`] and [`load`] copy a store to and from any stream, with no directory.
//! [`create`] writes a new directory in bulk, and [`simulation`] crashes a store in a test.

mod backup;
mod builder;
mod create;
mod directory;
mod disk;
mod durable;
mod engine;
mod error;
mod frame;
mod log;
mod manifest;
mod recover;
mod report;
mod salvage;
pub mod simulation;
mod snapshot;
mod upgrade;

pub use backup::{load, save};
pub use builder::{Durability, DurableBuilder};
pub use create::{Parts, create};
pub use durable::Durable;
pub use error::{Error, ErrorKind, Result};
pub use report::{Health, Loss, Progress, Recovery, Salvage};
