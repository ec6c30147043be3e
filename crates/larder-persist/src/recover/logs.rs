//! Replaying the logs, and telling the end that a crash has torn from damage.

use super::{Extent, Replay};
use crate::error::Origin;
use crate::frame::{Format, HEADER_BYTES, Identity, Role};
use crate::log::{Contents, LogReader};
use crate::{Error, ErrorKind, Loss, Result};
use std::mem;
use std::ops::{ControlFlow, Range};

/// Commits are applied this many bytes at a time, since most are tiny.
const BATCH_BYTES: usize = 64 << 10;

/// A log that has been replayed.
pub(crate) struct Replayed {
    pub(crate) file: Identity,
    pub(crate) format: Format,
    /// Its intact end that no sync is known to have covered.
    pub(crate) unproven: Range<u64>,
}

impl Replayed {
    pub(crate) fn end(&self) -> u64 {
        self.unproven.end
    }
}

impl Replay<'_> {
    pub(super) fn logs(&mut self, mut extents: &[Extent]) -> Result<()> {
        while let [extent, later @ ..] = extents {
            let mut intact_bytes = 0;
            match self.log(*extent, later, &mut intact_bytes) {
                Ok(ControlFlow::Continue(())) => self.report_done(&[*extent]),
                Ok(ControlFlow::Break(())) => break,
                Err(error) => {
                    self.lose(*extent, extent.until_end(intact_bytes), error.clone())?;
                    for &extent in later {
                        self.lose(extent, extent.until_end(0), error.clone())?;
                    }
                    break;
                }
            }
            extents = later;
        }
        self.report_done(extents);
        Ok(())
    }

    /// Replays a log, keeps in `end` how far it has come, and says whether the next continues it.
    fn log(&mut self, extent: Extent, later: &[Extent], end: &mut u64) -> Result<ControlFlow<()>> {
        let mut reader = LogReader::new(self.open(extent)?);
        let mut contents = Contents { synced_bytes: extent.listed_bytes, ..Contents::default() };
        let fault = self.records(&mut reader, &mut contents, end)?;
        let ends_early = |bytes| format!("it had {bytes} bytes, and ends here");
        let synced_bytes = contents.synced_bytes.max(reader.synced_bytes_beyond()?);
        if *end < synced_bytes {
            return Err(fault.unwrap_or_else(|| reader.damaged_at(*end, ends_early(synced_bytes))));
        }
        let unproven = contents.synced_bytes..*end;
        self.found.logs.push(Replayed { file: extent.file, format: reader.format(), unproven });

        let follows = later.first().map_or(Ok(None), |next| self.follows(next.file))?;
        if follows == Some(*end) {
            return Ok(ControlFlow::Continue(()));
        }
        let fault = fault.or(follows.map(|bytes| reader.damaged_at(*end, ends_early(bytes))));
        for &extent in later {
            if self.proves_earlier_logs(extent)? {
                return fault.map_or(Ok(ControlFlow::Continue(())), Err);
            }
        }
        let torn_tail = fault.map(|fault| self.loss(extent, *end..extent.len, fault));
        self.found.report.torn_tail = torn_tail.or_else(|| self.torn_start(later));
        Ok(ControlFlow::Break(()))
    }

    /// The first of these logs that was written to, though no record ties it to the one before.
    fn torn_start(&self, later: &[Extent]) -> Option<Loss> {
        let &extent = later.iter().find(|extent| extent.len > HEADER_BYTES)?;
        let origin = Origin::File(self.directory.path_of(extent.file));
        let fault = origin.damaged(HEADER_BYTES, "it does not say which log it continues");
        Some(self.loss(extent, HEADER_BYTES..extent.len, fault))
    }

    /// Applies every intact record, and gives what is wrong with the one after them.
    fn records(
        &mut self,
        reader: &mut LogReader,
        contents: &mut Contents,
        end: &mut u64,
    ) -> Result<Option<Error>> {
        *end = reader.end();
        loop {
            let next = reader.next(contents);
            if matches!(next, Ok(true)) && contents.commits.len() < BATCH_BYTES {
                continue;
            }
            self.found.clock.keep_later(contents.clock);
            let applied = self.found.loader.apply_whole(mem::take(&mut contents.commits));
            self.found.report.log_changes +=
                applied.map_err(|fault| reader.damaged_at(*end, fault))?;
            *end = reader.end();
            self.report(*end);
            match next {
                Ok(true) => {}
                Ok(false) => return Ok(None),
                Err(error) if error.kind() == ErrorKind::Damaged => return Ok(Some(error)),
                Err(error) => return Err(error),
            }
        }
    }

    /// What `look` finds in a later log, or `None` if that is damaged or missing.
    ///
    /// A read that fails may succeed the next time, so it must not decide which logs are replayed.
    fn peek<T>(
        &self,
        file: Identity,
        look: impl FnOnce(LogReader) -> Result<T>,
    ) -> Result<Option<T>> {
        let found = self.read(file).and_then(|mut frames| {
            frames.header(Role::Log)?;
            look(LogReader::new(frames))
        });
        match found {
            Err(error) if error.kind() == ErrorKind::Io => Err(error),
            found => Ok(found.ok()),
        }
    }

    /// The length of the log before it, as the first record of `file` gives it.
    fn follows(&self, file: Identity) -> Result<Option<u64>> {
        let mut contents = Contents::default();
        self.peek(file, |mut reader| reader.next(&mut contents))?;
        Ok(contents.follows)
    }

    /// Whether the logs before this one must be whole, since a log is synced only after them.
    ///
    /// Format 1 listed a log only then. One that is damaged counts too, so that it is reported.
    fn proves_earlier_logs(&self, extent: Extent) -> Result<bool> {
        let was_synced = |mut reader: LogReader| {
            Ok(reader.format() == Format::One || reader.synced_bytes_beyond()? > 0)
        };
        Ok(extent.listed_bytes > HEADER_BYTES
            || self.peek(extent.file, was_synced)?.unwrap_or(true))
    }
}
