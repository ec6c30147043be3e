//! Saying in which namespace changes are, and where the clocks of namespaces stand.
//!
//! A commit and a record of an image each start in the root. A namespace exists only while it has
//! keys, so its clock is given after them.

use super::tag;
use crate::base::ClockState;
use crate::engine::features::Feature;
use crate::engine::namespace::Pin;
use crate::engine::shared::Shared;
use larder_collections::portable::Sink;

const ROOT_PATH: &[u8] = &[0];

/// The changes after this are in the namespace at `path`.
pub(crate) fn put_namespace(path: &[u8], out: &mut impl Sink) {
    out.byte(tag::NAMESPACE);
    out.raw(path);
}

/// The namespace at `path` has a clock of its own, in `state`.
pub(crate) fn put_clock(path: &[u8], state: &ClockState, out: &mut impl Sink) {
    put_namespace(path, out);
    out.byte(tag::CLOCK);
    out.text(&state.to_bytes());
}

/// Makes `changes`, which are in `shared`, a commit that starts and ends in the root.
pub(in crate::engine::slot) fn name_namespace(shared: &Shared, changes: &mut Vec<u8>) {
    let Some(nesting) = &shared.nesting else { return };
    changes.splice(..0, [tag::NAMESPACE].into_iter().chain(nesting.path.iter().copied()));
    for given in shared.timeline.given_clocks() {
        put_clock(&given.owner_path, &given.clock.state(), changes);
    }
    put_namespace(ROOT_PATH, changes);
}

impl Shared {
    /// Tells the journal, if there is one, where the clocks of it and the namespaces around it stand.
    pub(in crate::engine) fn journal_clocks(&self) {
        let is_needed = self.features.get().has(Feature::Journal) && !self.timeline.is_roots();
        let Some(journal) = self.family.journal.get().filter(|_| is_needed) else { return };
        // Or its name could pass to another namespace, which replay would give this clock.
        let Some(_pin) = Pin::upgrade(&self.this) else { return };
        let mut commit = Vec::new();
        name_namespace(self, &mut commit);
        // If the disk has failed, the next write says so.
        journal.append(&commit).inspect(|&position| _ = journal.wait_until_written(position));
    }
}
