//! Each fuzz target, as a function of any bytes that panics if it finds a fault.

mod blob;
mod commands;
mod decoding;
mod glob;
mod hll_bytes;
mod lock;
mod mapped_log;
mod model;
mod rdb;
mod recovery;
mod resp;
mod table;

use arbitrary::{Arbitrary, Unstructured};

macro_rules! targets {
    ($($(#[$meta:meta])* $name:ident => $check:path,)*) => {
        $($(#[$meta])* pub fn $name(bytes: &[u8]) {
            if let Ok(input) = Arbitrary::arbitrary_take_rest(Unstructured::new(bytes)) {
                $check(input);
            }
        })*

        /// Every target, with its name.
        pub const ALL: &[(&str, fn(&[u8]))] = &[$((stringify!($name), $name)),*];
    };
}

targets! {
    /// Operations of every type against the model.
    operations => model::operations,
    /// One collection, which the first byte picks, against the model.
    collections => model::collections,
    /// Transactions with rollback, under a memory limit that refuses some.
    transactions => model::transactions,
    /// The parser of typed lines, and every command with any arguments.
    commands => commands::check,
    /// A client's bytes, however they are cut up.
    resp => resp::check,
    /// Glob patterns.
    glob => glob::check,
    /// The bytes of a HyperLogLog.
    hll_bytes => hll_bytes::check,
    /// Damaged snapshots and logs.
    decoding => decoding::check,
    /// RDB files, damaged or not.
    rdb => rdb::check,
    /// Crashes between operations, syncs and snapshots.
    recovery => recovery::check,
    /// Commits of any size to a real log, whose end is mapped into memory.
    mapped_log => mapped_log::check,
    /// The table, with its segments and their allocator.
    table => table::check,
    /// `Blob`, inline and shared.
    blob => blob::check,
    /// A stripe's lock, on real threads.
    lock => lock::check,
}
