//! Making what was recovered durable, and readying a log.

use super::Engine;
use crate::Result;
use crate::frame::{Format, HEADER_BYTES, Role};
use crate::log::{LogFile, repair};
use crate::manifest::Listed;
use crate::recover::Replayed;

impl Engine {
    /// `logs` are those of the manifest that the replay reached.
    pub(super) fn resume(&self, logs: &[Replayed]) -> Result<()> {
        let (directory, old) = (&self.directory, self.manifest());
        directory.sync()?;
        directory.tidy(&old)?;
        logs.iter().try_for_each(|log| repair(directory, log.file, log.unproven.clone()))?;

        let mut manifest = old.clone();
        let listed = |log: &Replayed| Listed { generation: log.file.generation, bytes: log.end() };
        manifest.logs = logs.iter().map(listed).collect();
        if logs.len() < old.logs.len() || !self.policy.keeps_log() && manifest.logs != old.logs {
            // A log that was not reached must be gone before the one in front of it grows.
            self.publish(manifest.clone())?;
            directory.tidy(&manifest)?;
        }
        if !self.policy.keeps_log() {
            return Ok(());
        }
        let file = match logs.last() {
            Some(last) if last.format == Format::LATEST => {
                self.state.lock().manifest = manifest;
                LogFile::open(directory, last.file, last.end())?
            }
            last => {
                let generation = manifest.last_generation() + u64::from(last.is_some());
                let file = LogFile::create(directory, manifest.identity(Role::Log, generation))?;
                manifest.logs.push(Listed { generation, bytes: HEADER_BYTES });
                self.publish(manifest)?;
                last.iter().fold(file, |file, last| file.following(last.end()))
            }
        };
        self.log.start(file);
        Ok(())
    }
}
