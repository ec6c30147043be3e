//! Brings the data of Redis or Valkey into Larder, from an RDB file.
//!
//! ```no_run
//! use larder::Store;
//! use std::fs::File;
//!
//! let store = Store::new();
//! let summary = larder_rdb::load(&store, File::open("dump.rdb")?)?;
//! println!("{} keys, and {} that had expired", summary.keys(), summary.expired_keys);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It reads what Redis writes up to 8.8 and Valkey up to 9.1, with the deadlines of keys and fields,
//! and streams with their groups. Database 0 becomes the store itself, and database n its namespace
//! `("db", n)`. [`Import`] has the options, and writes a new directory without holding the data in
//! memory.

mod batch;
mod error;
mod import;
mod item;
mod lzf;
mod packed;
mod pipeline;
mod read;
mod stage;
mod summary;

pub use error::{Error, ErrorKind, Result};
pub use import::{Import, load};
pub use summary::Summary;
