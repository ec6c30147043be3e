//! The list of files that make up a store. Replacing it is what makes a change of files count.

use crate::frame::{Format, Identity, Role, pop_words, put_words};
use larder::Timestamp;
use larder::journal::ClockState;

/// A snapshot or a log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Listed {
    pub(crate) generation: u64,
    /// Its length; of a log, the length that is known to be synced.
    pub(crate) bytes: u64,
}

#[derive(Clone)]
pub(crate) struct Manifest {
    pub(crate) store_id: u64,
    /// The store's clock at the last snapshot or clean close.
    pub(crate) clock: ClockState,
    /// The state from which the logs start; without one, they start from nothing.
    pub(crate) snapshot: Option<Listed>,
    /// Oldest first.
    pub(crate) logs: Vec<Listed>,
}

impl Manifest {
    pub(crate) fn empty(store_id: u64) -> Self {
        Self { store_id, clock: ClockState::default(), snapshot: None, logs: Vec::new() }
    }

    pub(crate) fn identity(&self, role: Role, generation: u64) -> Identity {
        Identity { role, store_id: self.store_id, generation }
    }

    /// Every file, in the order of replay.
    pub(crate) fn files(&self) -> impl Iterator<Item = (Identity, u64)> {
        let snapshot = self.snapshot.iter().map(|file| (Role::Snapshot, file));
        let files = snapshot.chain(self.logs.iter().map(|file| (Role::Log, file)));
        files.map(|(role, file)| (self.identity(role, file.generation), file.bytes))
    }

    pub(crate) fn last_generation(&self) -> u64 {
        self.files().map(|(file, _)| file.generation).max().unwrap_or(0)
    }

    pub(crate) fn encode(&self, body: &mut Vec<u8>) {
        for (file, bytes) in self.files() {
            put_words(body, &[file.role as u64, file.generation, bytes]);
        }
        let clock = self.clock.to_bytes();
        body.extend_from_slice(&clock);
        put_words(body, &[clock.len() as u64]);
    }

    pub(crate) fn decode(store_id: u64, format: Format, mut body: Vec<u8>) -> Option<Self> {
        let [last] = pop_words(&mut body)?;
        let clock = match format {
            Format::One => Timestamp::from_unix_millis(last).into(),
            Format::Two => {
                let start = body.len().checked_sub(last.try_into().ok()?)?;
                ClockState::from_bytes(&body.split_off(start)).ok()?
            }
        };
        let mut manifest = Self { clock, ..Self::empty(store_id) };
        while !body.is_empty() {
            let [role, generation, bytes] = pop_words(&mut body)?;
            let file = Listed { generation, bytes };
            if role == Role::Log as u64 {
                manifest.logs.push(file);
            } else if role == Role::Snapshot as u64 && body.is_empty() {
                manifest.snapshot = Some(file);
            } else {
                return None;
            }
        }
        manifest.logs.reverse();
        (manifest.last_generation() <= u64::MAX / 2).then_some(manifest)
    }
}
