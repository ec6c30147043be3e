//! Larder and each peer behind one trait per kind of work, with the peers' best settings.
//!
//! Every side can be shared between threads, so its locks are part of what is measured. A call that
//! fails panics, since a benchmark has nothing to go on with.

pub mod caches;
pub mod collections;
pub mod streams;
pub mod strings;
pub mod zsets;
