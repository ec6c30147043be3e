//! Every key of a store and its namespaces at one instant, without the locks.

use crate::Blob;
use crate::base::{ClockState, Reading};
use crate::engine::{Pins, Shared};
use crate::keyspace::Entry;
use larder_collections::table::{Segment, Table};
use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) struct Frozen {
    /// The store's own first, and then those of the namespaces that have keys.
    pub(crate) keyspaces: Vec<Keyspace>,
}

pub(crate) struct Keyspace {
    /// The names that lead to it.
    pub(crate) path: Vec<Blob>,
    pub(crate) clock: ClockState,
    /// For each namespace on its path that has a clock of its own: its depth, and that clock.
    pub(crate) own_clocks: Vec<(usize, ClockState)>,
    tables: Vec<Table<Entry>>,
}

impl Frozen {
    pub(crate) fn new(shared: &Shared) -> Self {
        Self::with(shared, || {})
    }

    /// Calls `at_instant` while every stripe is held.
    pub(crate) fn with(base: &Shared, at_instant: impl FnOnce()) -> Self {
        let pins = Pins::default();
        let tree = base.read_tree(&pins);
        at_instant();
        let mut clocks = BTreeMap::new();
        let mut state_of = |shared: &Shared| {
            *clocks.entry(Arc::as_ptr(&shared.clock)).or_insert_with(|| shared.clock.state())
        };
        let taken = tree.iter().map(|(shared, stripes)| {
            let tables =
                stripes.iter().map(|stripe| stripe.table()).filter(|table| !table.is_empty());
            (*shared, state_of(shared), tables.cloned().collect::<Vec<_>>())
        });
        let taken: Vec<_> = taken.collect();
        drop(tree);
        let wanted = taken
            .into_iter()
            .filter(|(shared, _, tables)| shared.id == base.id || !tables.is_empty());
        let keyspaces = wanted.map(|(shared, clock, tables)| {
            let path = shared.path_from(base.id);
            let levels = (1..=path.len()).rev().zip(shared.lineage());
            let owners = levels.filter(|(_, level)| level.has_own_clock());
            let own_clocks = owners.map(|(depth, level)| (depth, state_of(&level))).collect();
            Keyspace { path, clock, own_clocks, tables }
        });
        Self { keyspaces: keyspaces.collect() }
    }
}

impl Keyspace {
    pub(crate) fn now(&self) -> Reading {
        self.clock.into()
    }

    /// The live keys, which it goes on holding.
    pub(crate) fn live(&self) -> impl Iterator<Item = &Entry> {
        self.tables.iter().flat_map(Table::iter).filter(|entry| entry.is_live_at(self.now()))
    }

    /// Takes out every key, expired or not. Letting go of each segment at once spares writers a copy.
    pub(crate) fn take_segments(&mut self) -> impl Iterator<Item = Segment<Entry>> + use<> {
        std::mem::take(&mut self.tables).into_iter().flat_map(Table::into_segments)
    }

    /// Takes out every key, and visits the live ones.
    pub(crate) fn drain(&mut self, mut visit: impl FnMut(&[Blob], &Entry)) {
        let now = self.now();
        for segment in self.take_segments() {
            let live = segment.iter().filter(|entry| entry.is_live_at(now));
            live.for_each(|entry| visit(&self.path, entry));
        }
    }
}
