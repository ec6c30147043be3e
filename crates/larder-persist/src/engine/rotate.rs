//! Taking a snapshot. At each step the manifest in place lists files that give a real state.
//!
//! 1. Make the next log, empty, and list it after the present one.
//! 2. Under all stripes, fork the store and switch logs, so that fork and old log end at one commit.
//! 3. Finish and sync the old log. Commits go on in the new one meanwhile.
//! 4. Write the fork, list it in place of the older files, and remove those.
//!
//! A log that has failed cannot be finished. Then the next one is not listed before step 4, step 3
//! is left out, and commits wait until the end.

use super::{Engine, data_bytes, refuse_reentry};
use crate::frame::{HEADER_BYTES, Role};
use crate::log::LogFile;
use crate::manifest::{Listed, Manifest};
use crate::recover::Taken;
use crate::{Result, snapshot};
use larder::Store;
use parking_lot::MutexGuard;

impl Engine {
    /// `meanwhile` runs between steps 3 and 4, where a simulation makes its concurrent writes.
    pub(crate) fn snapshot(&self, store: &Store, meanwhile: impl FnOnce()) -> Result<()> {
        refuse_reentry(store);
        self.snapshot_holding(store, self.changing_files.lock(), meanwhile)
    }

    pub(super) fn snapshot_holding(
        &self,
        store: &Store,
        _changing: MutexGuard<'_, ()>,
        meanwhile: impl FnOnce(),
    ) -> Result<()> {
        let result = self.replace_files(store, meanwhile);
        if let Err(error) = &result
            && !self.policy.keeps_log()
        {
            self.log.fail(error);
        }
        let tidied = self.directory.tidy(&self.manifest());
        self.state.lock().last_error = result.clone().and(tidied).err();
        result
    }

    fn replace_files(&self, store: &Store, meanwhile: impl FnOnce()) -> Result<()> {
        let old = self.manifest();
        let generation = old.last_generation() + 1;
        let new_log = self.policy.keeps_log().then_some(Listed { generation, bytes: HEADER_BYTES });
        let create = |_| LogFile::create(&self.directory, old.identity(Role::Log, generation));
        let file = new_log.map(create).transpose()?;
        let memory_bytes = data_bytes(store);

        let continued = new_log.filter(|_| self.log.failure().is_none());
        if let Some(new_log) = continued {
            self.publish(Manifest { logs: [&old.logs[..], &[new_log]].concat(), ..old })?;
        }

        let (image, switch) = self.log.switch(store, file);
        let (clock, mut not_started) = (image.clock(), None);
        if continued.is_some() {
            let bytes = switch.finish()?;
            self.state.lock().manifest.logs[old.logs.len() - 1].bytes = bytes;
        } else {
            not_started = Some(switch.abandon());
        }
        meanwhile();

        let mut plain_bytes = 0;
        let written = self.directory.put(old.identity(Role::Snapshot, generation), |frames| {
            snapshot::write(image, frames).map(|bytes| plain_bytes = bytes)
        })?;
        let snapshot = Some(Listed { generation, bytes: written.len() });
        self.publish(Manifest { clock, snapshot, logs: Vec::from_iter(new_log), ..old })?;
        not_started.into_iter().for_each(|next| self.log.restart(next));
        let mut state = self.state.lock();
        state.snapshot = Some(Taken { time: clock.date(), plain_bytes });
        (state.measured_at, state.memory_bytes) = (clock.steady(), memory_bytes);
        Ok(())
    }
}
