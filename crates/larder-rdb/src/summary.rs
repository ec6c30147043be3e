//! What an import brought, and what it left out.

use std::collections::BTreeMap;

/// What an import brought, and what it left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How many keys were imported, by the number of their database.
    pub databases: BTreeMap<u64, u64>,
    /// How many keys had expired, as a whole or in every field.
    pub expired_keys: u64,
    /// How many libraries of functions were skipped.
    pub skipped_functions: u64,
    /// How many cached scripts were skipped.
    pub skipped_scripts: u64,
    /// How many keys and other records of modules were skipped, by the name of the module's type.
    pub skipped_modules: BTreeMap<String, u64>,
    /// How many arrays were skipped.
    pub skipped_arrays: u64,
    /// How many ids were skipped that streams kept for `XADD .. IDMP`, to recognize a retry.
    pub skipped_idempotent_ids: u64,
}

impl Summary {
    /// How many keys were imported, in all databases.
    pub fn keys(&self) -> u64 {
        self.databases.values().sum()
    }

    pub(crate) fn add(&mut self, other: Self) {
        for (database, keys) in other.databases {
            *self.databases.entry(database).or_default() += keys;
        }
        for (module, records) in other.skipped_modules {
            *self.skipped_modules.entry(module).or_default() += records;
        }
        self.expired_keys += other.expired_keys;
        self.skipped_functions += other.skipped_functions;
        self.skipped_scripts += other.skipped_scripts;
        self.skipped_arrays += other.skipped_arrays;
        self.skipped_idempotent_ids += other.skipped_idempotent_ids;
    }
}
