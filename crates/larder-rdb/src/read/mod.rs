//! Reading a file from start to end, into batches of keys.
//!
//! This is the part of an import that only one thread can do, so it expands and unpacks no value.

mod envelope;
mod foreign;
mod input;
mod seen;
mod stream;
mod value;

pub(crate) use self::foreign::{Foreign, Treatment};
pub(crate) use self::seen::SeenKeys;

use self::envelope::Format;
use self::input::Input;
use self::value::{ValueReader, encoding, unknown_type};
use crate::batch::{Batch, Record, Shape};
use crate::error::{Error, ErrorKind, Result};
use crate::item::date;
use crate::summary::Summary;
use larder::Timestamp;
use std::io::Read;

/// A batch ends once it has this much of the file, so that its keys stay in the processor's cache.
const BATCH_BYTES: u64 = 64 << 10;

/// The numbers of the records that are no keys.
mod opcode {
    /// In Redis's files, what modules attach to a key. In Valkey's, slots that are being imported.
    pub(super) const OWN: u8 = 243;
    pub(super) const SLOT_SIZES: u8 = 244;
    pub(super) const FUNCTIONS: u8 = 245;
    pub(super) const EARLY_FUNCTIONS: u8 = 246;
    pub(super) const MODULE: u8 = 247;
    pub(super) const IDLE_TIME: u8 = 248;
    pub(super) const FREQUENCY: u8 = 249;
    pub(super) const SETTING: u8 = 250;
    pub(super) const DATABASE_SIZES: u8 = 251;
    pub(super) const DEADLINE_MILLIS: u8 = 252;
    pub(super) const DEADLINE_SECONDS: u8 = 253;
    pub(super) const DATABASE: u8 = 254;
    pub(super) const END: u8 = 255;
}

pub(crate) struct Reader<'a, R> {
    input: Input<R>,
    format: Format,
    foreign: Foreign,
    /// A key whose deadline is no later has expired.
    now: Timestamp,
    seen: &'a mut SeenKeys,
    database: u64,
    /// That of the next key.
    deadline: Option<Timestamp>,
    has_ended: bool,
    /// What it has left out.
    pub(crate) summary: Summary,
}

impl<'a, R: Read> Reader<'a, R> {
    /// Reads the header.
    pub(crate) fn start(
        source: R,
        foreign: Foreign,
        now: Timestamp,
        seen: &'a mut SeenKeys,
    ) -> Result<Self> {
        let mut input = Input::new(source);
        let (format, summary) = (envelope::header(&mut input)?, Summary::default());
        let (database, deadline) = (0, None);
        Ok(Self {
            input,
            format,
            foreign,
            now,
            seen,
            database,
            deadline,
            has_ended: false,
            summary,
        })
    }

    /// Whether it has read and checked the whole file.
    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Puts the next keys in `batch`, in place of those that it has.
    pub(crate) fn fill(&mut self, batch: &mut Batch) -> Result<()> {
        batch.records.clear();
        batch.pieces.clear();
        batch.bytes.clear();
        self.read_records(batch)?;
        let Some(Record { key, database, offset, .. }) = self.seen.add(batch) else {
            return Ok(());
        };
        let cause = format_args!("it occurs twice in database {database}");
        Err(Error::new(ErrorKind::DuplicateKey, cause)
            .on_key(&batch.bytes[key.clone()])
            .at(*offset))
    }

    fn read_records(&mut self, batch: &mut Batch) -> Result<()> {
        let end = self.input.offset() + BATCH_BYTES;
        while self.input.offset() < end {
            let offset = self.input.offset();
            match self.input.byte()? {
                opcode::END => {
                    self.has_ended = true;
                    return envelope::trailer(&mut self.input, self.format);
                }
                opcode::SETTING => self.setting()?,
                opcode @ opcode::OWN.. => self.other(opcode).map_err(|error| error.at(offset))?,
                encoding => self.key(encoding, offset, batch).map_err(|error| error.at(offset))?,
            }
        }
        Ok(())
    }

    fn setting(&mut self) -> Result<()> {
        match &self.input.blob()?[..] {
            b"aof-base" if self.input.blob()? == "0" => Ok(()),
            b"aof-base" => Err(envelope::append_only(
                "this is only the base of an append-only file, whose later writes are in other files",
            )),
            name => {
                self.summary.skipped_scripts += u64::from(name == b"lua");
                self.input.skip_string()
            }
        }
    }

    #[inline]
    fn other(&mut self, opcode: u8) -> Result<()> {
        let (input, summary) = (&mut self.input, &mut self.summary);
        match opcode {
            opcode::DEADLINE_MILLIS => {
                self.deadline = Some(input.millis()?).filter(|&millis| millis != -1).map(date);
            }
            opcode::DEADLINE_SECONDS => {
                self.deadline = Some(date(i64::from(i32::from_le_bytes(input.array()?)) * 1_000));
            }
            opcode::DATABASE => self.database = input.length()?,
            opcode::DATABASE_SIZES => input.skip_lengths(2)?,
            opcode::SLOT_SIZES => input.skip_lengths(3)?,
            opcode::IDLE_TIME => input.skip_lengths(1)?,
            opcode::FREQUENCY => _ = input.byte()?,
            opcode::FUNCTIONS => {
                input.skip_string()?;
                summary.skipped_functions += 1;
            }
            opcode::EARLY_FUNCTIONS => {
                // A name, an engine, perhaps a description, and the code.
                (0..2).try_for_each(|_| input.skip_string())?;
                (0..=input.length()?.min(1)).try_for_each(|_| input.skip_string())?;
                summary.skipped_functions += 1;
            }
            opcode::MODULE => self.foreign.module(input, summary)?,
            opcode::OWN if self.format == Format::Valkey => {
                let cause = "the server was importing slots, and has only a part of their keys; \
                             take another snapshot once the migration has ended";
                return Err(Error::new(ErrorKind::Unsupported, cause));
            }
            opcode::OWN => self.foreign.key_metadata(input, summary)?,
            _ => return Err(unknown_type(opcode)),
        }
        Ok(())
    }

    #[inline]
    fn key(&mut self, encoding: u8, offset: u64, batch: &mut Batch) -> Result<()> {
        let last = match self.format {
            Format::Redis { .. } => encoding::ARRAY,
            Format::Valkey => encoding::EARLY_TIMED_HASH,
        };
        if encoding > last {
            return Err(unknown_type(encoding));
        }
        let (start, first_piece) = (batch.bytes.len(), batch.pieces.len());
        self.input.plain_string(&mut batch.bytes)?;
        let (key, database, deadline) =
            (start..batch.bytes.len(), self.database, self.deadline.take());
        let value = self.value(encoding, batch);
        let name = &batch.bytes[key.clone()];
        match value.map_err(|error| error.on_key(name))? {
            Some(_) if deadline.is_some_and(|deadline| deadline <= self.now) => {
                self.summary.expired_keys += 1;
            }
            Some(shape) => {
                let pieces = first_piece..batch.pieces.len();
                batch.records.push(Record { offset, database, key, deadline, shape, pieces });
            }
            None => {}
        }
        Ok(())
    }

    /// `None` if it is skipped.
    #[inline]
    fn value(&mut self, encoding: u8, batch: &mut Batch) -> Result<Option<Shape>> {
        let (input, summary, format) = (&mut self.input, &mut self.summary, self.format);
        match encoding {
            encoding::EARLY_MODULE => foreign::early_module(input).map(|()| None),
            encoding::MODULE => self.foreign.module(input, summary).map(|()| None),
            encoding::ARRAY => self.foreign.array(input, summary).map(|()| None),
            _ => ValueReader { input, batch, summary, format }.read(encoding).map(Some),
        }
    }
}
