//! Reading a directory into a store. Nothing here writes.

mod logs;
#[cfg(test)]
mod tests;

pub(crate) use logs::Replayed;

use crate::directory::{Directory, FileReader};
use crate::frame::{Format, Identity, Role};
use crate::manifest::Manifest;
use crate::snapshot::SnapshotReader;
use crate::upgrade::upgrade;
use crate::{Error, ErrorKind, Loss, Progress, Recovery, Result};
use larder::journal::{ClockState, Loader};
use larder::{StoreBuilder, Timestamp};
use std::mem;
use std::ops::Range;

/// A smaller snapshot is not worth starting threads for.
const PARALLEL_BYTES: u64 = 1 << 20;

/// What is done about damage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Damage {
    Refuse,
    /// Note it as a loss, and keep what does not depend on it.
    Skip,
}

/// A snapshot that has been written or read.
#[derive(Clone, Copy)]
pub(crate) struct Taken {
    pub(crate) time: Timestamp,
    pub(crate) plain_bytes: u64,
}

pub(crate) struct Recovered {
    pub(crate) loader: Loader,
    /// The last that the files record.
    pub(crate) clock: ClockState,
    pub(crate) report: Recovery,
    pub(crate) losses: Vec<Loss>,
    pub(crate) snapshot: Option<Taken>,
    /// The logs that were reached, oldest first.
    pub(crate) logs: Vec<Replayed>,
}

struct Replay<'a> {
    directory: &'a Directory,
    damage: Damage,
    on_progress: &'a mut dyn FnMut(Progress),
    /// As of the start of the file being read.
    progress: Progress,
    /// That of the file being read.
    format: Format,
    found: Recovered,
}

/// A file as the manifest lists it, and as it is.
#[derive(Clone, Copy)]
struct Extent {
    file: Identity,
    listed_bytes: u64,
    len: u64,
}

impl Extent {
    fn until_end(self, start: u64) -> Range<u64> {
        start..self.len.max(self.listed_bytes)
    }
}

pub(crate) fn recover(
    directory: &Directory,
    manifest: &Manifest,
    settings: StoreBuilder,
    damage: Damage,
    on_progress: &mut dyn FnMut(Progress),
) -> Result<Recovered> {
    // A missing file is found before the long work starts.
    let mut extents = Vec::new();
    for (file, listed_bytes) in manifest.files() {
        let len = match directory.read(file) {
            Ok((_, len)) => len,
            Err(error) if damage == Damage::Skip && error.kind() == ErrorKind::MissingFile => 0,
            Err(error) => return Err(error),
        };
        extents.push(Extent { file, listed_bytes, len });
    }
    let total_bytes = extents.iter().map(|extent| extent.len).sum();
    let (loader, report) = (Loader::new(settings), Recovery::default());
    let found = Recovered {
        loader,
        clock: manifest.clock,
        report,
        losses: Vec::new(),
        snapshot: None,
        logs: Vec::new(),
    };
    let progress = Progress { done_bytes: 0, total_bytes };
    let mut replay =
        Replay { directory, damage, on_progress, progress, format: Format::LATEST, found };
    replay.all(&extents)?;
    replay.go_on_in(Format::LATEST);
    replay.found.loader.note_clock(replay.found.clock);
    Ok(replay.found)
}

impl Replay<'_> {
    fn all(&mut self, extents: &[Extent]) -> Result<()> {
        let snapshot = extents.first().filter(|extent| extent.file.role == Role::Snapshot);
        if let Some(&extent) = snapshot {
            self.snapshot(extent).or_else(|error| self.lose(extent, extent.until_end(0), error))?;
            self.report_done(&[extent]);
        }
        self.logs(&extents[usize::from(snapshot.is_some())..])
    }

    fn report_done(&mut self, extents: &[Extent]) {
        self.progress.done_bytes += extents.iter().map(|extent| extent.len).sum::<u64>();
        self.report(0);
    }

    fn report(&mut self, bytes_of_file: u64) {
        let done_bytes = self.progress.done_bytes + bytes_of_file;
        (self.on_progress)(Progress { done_bytes, ..self.progress });
    }

    fn loss(&self, extent: Extent, bytes: Range<u64>, cause: Error) -> Loss {
        Loss { path: self.directory.path_of(extent.file), bytes, cause }
    }

    /// Gives back `cause`, unless damage is being skipped.
    fn lose(&mut self, extent: Extent, bytes: Range<u64>, cause: Error) -> Result<()> {
        if self.damage == Damage::Refuse
            || matches!(cause.kind(), ErrorKind::NewerFormat | ErrorKind::Io)
        {
            return Err(cause);
        }
        self.found.loader.tolerate_missing_keys();
        self.found.losses.push(self.loss(extent, bytes, cause));
        Ok(())
    }

    fn read(&self, file: Identity) -> Result<FileReader> {
        let opened = match self.damage {
            Damage::Refuse => self.directory.read(file),
            Damage::Skip => self.directory.read_patched(file),
        };
        Ok(opened?.0)
    }

    fn open(&mut self, extent: Extent) -> Result<FileReader> {
        let mut frames = self.read(extent.file)?;
        let header = frames.expect_header(extent.file);
        header.or_else(|error| self.lose(extent, 0..frames.end(), error))?;
        self.go_on_in(frames.format);
        Ok(frames)
    }

    fn go_on_in(&mut self, format: Format) {
        upgrade(&self.found.loader, mem::replace(&mut self.format, format), format);
    }

    fn snapshot(&mut self, extent: Extent) -> Result<()> {
        let mut reader = SnapshotReader::new(self.open(extent)?);
        let loader = &self.found.loader;
        if self.damage == Damage::Refuse && extent.len > PARALLEL_BYTES && loader.allows_any_order()
        {
            // The snapshot is the first file.
            let report = |done_bytes| (self.on_progress)(Progress { done_bytes, ..self.progress });
            reader.load_in_parallel(loader, report)?;
        }
        let mut start = reader.frames.end();
        let clock = loop {
            match reader.load_record(&self.found.loader) {
                Ok(Some(clock)) => break clock,
                Ok(None) => start = reader.frames.end(),
                Err(error)
                    if self.damage == Damage::Skip
                        && error.kind() != ErrorKind::Io
                        && reader.skip_damage()? =>
                {
                    let end = reader.frames.start();
                    self.lose(extent, mem::replace(&mut start, end)..end, error)?;
                }
                Err(error) => return self.lose(extent, extent.until_end(start), error),
            }
            self.report(start);
        };
        self.found.clock.keep_later(clock);
        self.found.report.snapshot_keys = reader.keys;
        self.found.snapshot = Some(Taken { time: clock.date(), plain_bytes: reader.plain_bytes });
        let end = reader.frames.end();
        if end < extent.len {
            let error = reader.frames.damaged("bytes follow its last frame");
            self.lose(extent, end..extent.len, error)?;
        }
        Ok(())
    }
}
